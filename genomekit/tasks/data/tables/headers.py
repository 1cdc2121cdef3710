"""Locating the header of a CSV file, and normalizing headings."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress, filterfalse, islice
from typing import Any

from genomekit.errors import InputError
from genomekit.tasks.data.tables import numerals

SAMPLE_ROW_COUNT = 60
"""The number of rows in which the separator and the header are detected."""

_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")
_MISSING_VALUES = {"na", "n/a", "#n/a", "nan", "inf", "-inf", "null", "none"}


def locate_header(
    sample: Sequence[list[str]], name: str, expected_names: Sequence[str], has_header: bool | None
) -> tuple[int, int, list[str] | None]:
    """Return the index in `sample` of the first data row, and the index and cells of any header.

    Raises `InputError` about the file `name` if the first row could be either.
    """
    rows = [[cell.strip() for cell in row] for row in sample]
    body = rows[len(rows) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    body = [row for row in body if len(row) == width]
    is_numeric = [
        is_mostly_numeric(sample_filled_cells(cells, len(body)))
        for cells in zip(*body, strict=True)
    ]
    expected = set(map(normalize_heading, expected_names))
    if not any(is_numeric):
        return _locate_text_header(rows, name, expected, has_header)
    # Each row's cells in the numeric columns, which are text only above the data.
    cells = [list(compress(row, is_numeric)) for row in rows]
    data_indices = (i for i, row in enumerate(cells) if row and all(map(_is_value, row)))
    data_index = next(data_indices, len(rows))
    leading_rows = [_strip_comment_marker(row, width) for row in rows[:data_index]]
    headers = {i: row for i, row in enumerate(leading_rows) if _is_header(row, is_numeric)}
    # A row whose numbers are all missing, or are levels such as "more", looks like a unit row.
    first_header = min(headers, default=-1)
    for index in range(first_header + 1, data_index):
        if len(rows[index]) == width and _is_incomplete_row(
            rows, index, cells[index], first_header
        ):
            headers, data_index = {i: row for i, row in headers.items() if i < index}, index
            break
    # A malformed first data row must be reported, not skipped as a title.
    candidates = range(max(headers, default=-1) + 1, data_index)
    start = next((index for index in candidates if _has_values(rows[index])), data_index)
    if headers and has_header is not False:
        # Headings are distinct, whereas a row of units has duplicates.
        headings = {i: set(map(normalize_heading, headers[i])) for i in reversed(headers)}
        header_index = max(headings, key=lambda i: (len(expected & headings[i]), len(headings[i])))
        return start, header_index, headers[header_index]
    if start == len(rows) or has_header is False:
        return start, 0, None
    first_cells, body_cells = cells[start], list(chain.from_iterable(cells[start + 1 :]))
    if has_header or (_is_index_sequence(first_cells[1:]) and not first_cells[0]):
        return start + 1, start, rows[start]
    if expected and expected <= set(map(normalize_heading, first_cells)):
        if body_cells and expected.isdisjoint(map(normalize_heading, body_cells)):
            return start + 1, start, rows[start]
        raise create_ambiguity_error(name, first_cells, "the input names")
    heading_count = get_filled_width(rows[start - 1])
    if start and heading_count > 1 and heading_count in (width / 2, width - 1):
        raise InputError(
            f"{name}: {width} cells under {heading_count} headings. Give each column a heading and "
            "quote decimal commas; or, if that line is a title, pass --no-has-header."
        )
    has_only_floats = len(body_cells) >= 12 and not any(map(str.isdigit, body_cells))
    if has_only_floats and _is_index_sequence(first_cells):
        raise create_ambiguity_error(name, first_cells, "the default header of pandas")
    return start, 0, None


def _locate_text_header(
    rows: Sequence[list[str]], name: str, expected: set[str], has_header: bool | None
) -> tuple[int, int, list[str] | None]:
    """Return the result of `locate_header` for `rows` that have no numeric column."""
    filled_counts = [sum(map(bool, row)) for row in rows]
    # A title fills fewer cells than the header, which pandas leaves empty above its index.
    full_count = max(filled_counts[len(rows) // 2 :])
    index = next(
        i
        for i, row in enumerate(rows)
        if filled_counts[i] + (not row[0]) >= full_count or _count_recurring_cells(rows, i)
    )
    recurring_count = _count_recurring_cells(rows, index)
    if has_header is None and expected.isdisjoint(map(normalize_heading, rows[index])):
        has_header = recurring_count < filled_counts[index] and (len(rows) > 1 or not expected)
        if has_header and 2 * recurring_count >= filled_counts[index]:
            raise create_ambiguity_error(name, rows[index], "the header")
    return (index, 0, None) if has_header is False else (index + 1, index, rows[index])


def _is_incomplete_row(
    rows: Sequence[list[str]], index: int, numeric_cells: Sequence[str], header_index: int
) -> bool:
    """Return whether `rows[index]` is data, although its `numeric_cells` are not all numbers."""
    is_annotation = "".join(rows[index]).startswith(("#", "(", "["))
    has_only_text = header_index >= 0 and not any(numeric_cells) and not is_annotation
    return has_only_text or bool(_count_recurring_cells(rows, index))


def _count_recurring_cells(rows: Sequence[list[str]], index: int) -> int:
    """Return how many words of `rows[index]` a later, different row has in the same column."""
    later_rows = [row for row in rows[index + 1 :] if row != rows[index]]
    return sum(
        any(map(str.isalpha, cell)) and any(row[i : i + 1] == [cell] for row in later_rows)
        for i, cell in enumerate(rows[index])
    )


def create_ambiguity_error(name: str, cells: Sequence[str], alternative: str) -> InputError:
    """Return the error for a first row, `cells`, that may be data or `alternative`."""
    return InputError(
        f"{name}: the first row, {','.join(cells[:4])}, may be data or {alternative}. "
        "Pass --has-header or --no-has-header, or name the columns."
    )


def is_mostly_numeric(cells: Sequence[str]) -> bool:
    """Return whether at least half of the non-empty `cells` are numeric."""
    filled_cells = [cell.strip() for cell in cells if cell.strip()]
    return 0 < len(filled_cells) <= 2 * sum(map(_is_value, filled_cells))


def sample_filled_cells(cells: Sequence[str], count: int) -> list[str]:
    """Return the first `count` of `cells` that are not missing."""
    return list(islice(filterfalse(numerals.is_missing_number, cells), count))


def get_filled_width(row: Sequence[str]) -> int:
    """Return the length of `row` without its trailing empty cells."""
    return max(index + 1 for index, cell in enumerate(row) if cell.strip())


def normalize_label(label: str) -> str:
    """Return `normalize_spelling(label)`, case-folded."""
    return normalize_spelling(label).casefold()


def normalize_spelling(label: str) -> str:
    """Return `label` in Unicode form NFKC, with single spaces and without a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).split()).removesuffix(".")


def decode_escapes(value: Any) -> Any:
    """Return `value`, text or nested lists of it, with escaped Windows-1252 bytes decoded.

    Version 1 saved each byte of a CSV file that is not UTF-8 as such an escape.
    """
    if isinstance(value, list):
        return list(map(decode_escapes, value))
    if not isinstance(value, str):
        return value
    return _ESCAPED_BYTE.sub(lambda m: bytes.fromhex(m[1]).decode("cp1252", "replace"), value)


def normalize_heading(heading: str) -> str:
    """Return `heading` normalized, without spaces, underscores or a formula escape."""
    return re.sub(r"[ _]+", "", normalize_label(heading.removeprefix("'")))


def strip_unit(heading: str) -> str:
    """Return `heading` normalized, without a trailing unit in brackets."""
    return re.sub(r"(?<=.)[(\[][^()\[\]]{1,30}[)\]]$", "", normalize_heading(heading))


def extract_words(text: str) -> str:
    """Return the words of `text` between spaces, so that "v" is in "v_ms" but not in "valve"."""
    words = re.findall(r"[^\W_]+", normalize_label(text))
    return f" {' '.join(words)} " if words else ""


def _is_header(row: Sequence[str], is_numeric: Sequence[bool]) -> bool:
    """Return whether `row` has text in each column that `is_numeric` marks."""
    cells = list(compress(row, is_numeric))
    # pandas leaves the heading of the index column empty.
    headings = cells[1:] if cells[1:] and not cells[0] else cells
    return len(cells) == sum(is_numeric) and all(headings) and not _has_values(headings)


def _is_value(cell: str) -> bool:
    """Return whether `cell` is intended as a number, even a malformed or missing one."""
    return (
        bool(numerals.find_decimal_marks(cell))
        or cell.lower() in _MISSING_VALUES
        or (bool(re.search("[0-9?]", cell)) and not any(map(str.isalpha, cell)))
    )


def _has_values(cells: Sequence[str]) -> bool:
    return any(map(_is_value, cells)) or all(cell.lower() in ("true", "false") for cell in cells)


def _is_index_sequence(cells: Sequence[str]) -> bool:
    return bool(cells) and all(cell == str(index) for index, cell in enumerate(cells))


def _strip_comment_marker(row: list[str], width: int) -> list[str]:
    """Return `row` without the # that `numpy.savetxt` writes before a header."""
    if row[0] == "#":
        return row[1:] if len(row) > width else row
    return [row[0].removeprefix("# "), *row[1:]]
