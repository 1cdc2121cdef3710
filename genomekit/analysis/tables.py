"""Text tables for reports."""

from collections.abc import Sequence


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Return `rows` as lines, with the first column aligned left and the others right."""
    rows = [[" ".join(cell.splitlines()) for cell in row] for row in rows]
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths, strict=True)]).rstrip()
        for name, *cells in rows
    )
