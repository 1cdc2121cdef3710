"""The manual's table of formats matches the registry. Run this module to regenerate it."""

import re
from pathlib import Path

from genomekit.formats.registry import get_formats

PAGE = Path(__file__).parents[2] / "docs" / "formats.md"


def format_table():
    rows = [["Format", "Read", "Written as", "What it is", "Options"], ["---"] * 5]
    for file_format in get_formats().values():
        rows.append(
            [
                f"`{file_format.name}`",
                "yes" if file_format.read else "",
                ", ".join(f"`{extension}`" for extension in file_format.extensions),
                file_format.summary,
                ", ".join(f"`{name}`" for name in file_format.get_option_help()),
            ]
        )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def regenerate_page():
    page, count = re.subn(
        r"(?s)(<!-- Generated: .*?-->\n).*?(<!-- End)",
        lambda match: f"{match[1]}\n{format_table()}\n{match[2]}",
        PAGE.read_text(encoding="utf-8"),
    )
    assert count == 1
    return page


def test_format_table_matches_registry():
    assert PAGE.read_text(encoding="utf-8") == regenerate_page(), f"run: python -m {__name__}"


if __name__ == "__main__":
    PAGE.write_text(regenerate_page(), encoding="utf-8")
