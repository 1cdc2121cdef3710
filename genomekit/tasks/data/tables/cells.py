"""The cells of one input column, and their encoding as numbers."""

import hashlib
import re
import warnings
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from genomekit.errors import GenomekitWarning, InputError
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.model.input_columns import MISSING_CATEGORY, InputColumn
from genomekit.tasks.data.tables import numerals
from genomekit.tasks.data.tables.headers import normalize_label, normalize_spelling
from genomekit.tasks.data.tables.spellings import (
    are_spellings_equivalent,
    group_case_variants,
    match_spellings,
)
from genomekit.tasks.data.tables.table import CsvTable

MAX_CATEGORY_COUNT = 100
MAX_CATEGORY_LENGTH = 100
_MIN_CATEGORY_ROW_COUNT = 2
_MISSING_KEY = float(np.finfo(np.float64).min)
_INTEGRAL_FLOAT = re.compile(r"\A(-?[0-9]+)[.,]0\Z")


class ColumnCells(ABC):
    """The parsed cells of one column."""

    @abstractmethod
    def compute_keys(self) -> FloatArray:
        """Return a finite number for each cell that depends on no other cell.

        Saved files rely on these values, through the digest and the split.
        """

    @abstractmethod
    def fit_column(self, name: str, row_indices: IntArray) -> InputColumn:
        """Return the encoding of the column `name`, from the cells at `row_indices` alone."""

    @abstractmethod
    def encode_cells(self, column: InputColumn) -> FloatArray:
        """Return the inputs, shaped (row count, `column.input_count`)."""

    @abstractmethod
    def count_unknown_cells(self, column: InputColumn) -> int:
        """Return how many cells are neither a number nor in `column.categories`."""


class NumberCells(ColumnCells):
    """The `values` of a numeric column, with NaN for a missing cell."""

    def __init__(self, values: FloatArray) -> None:
        self.values, self.is_missing = values, np.isnan(values)

    def compute_keys(self) -> FloatArray:
        return np.where(self.is_missing, _MISSING_KEY, self.values)

    def fit_column(self, name: str, row_indices: IntArray) -> InputColumn:
        values = self.values[row_indices[~self.is_missing[row_indices]]]
        has_indicator = len(row_indices) - len(values) >= _MIN_CATEGORY_ROW_COUNT
        fill = float(np.median(values)) if len(values) else 0.0
        return InputColumn(name=name, fill=fill, categories=(MISSING_CATEGORY,) * has_indicator)

    def encode_cells(self, column: InputColumn) -> FloatArray:
        values = np.where(self.is_missing, column.fill or 0.0, self.values)
        return np.column_stack([values, *[self.is_missing] * len(column.categories)])

    def count_unknown_cells(self, column: InputColumn) -> int:
        return 0 if column.categories else int(self.is_missing.sum())


class TextCells(ColumnCells):
    """The `cells` of a text column.

    Attributes:
        texts: Each distinct cell without surrounding space, or `MISSING_CATEGORY`.
        codes: The index in `texts` of each cell.
    """

    def __init__(self, cells: Sequence[str]) -> None:
        code_by_cell = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        self.codes = np.fromiter(map(code_by_cell.__getitem__, cells), np.int64, len(cells))
        # pandas writes the code 3 as 3.0 if its column has a missing cell.
        self.texts = [
            MISSING_CATEGORY
            if numerals.is_missing_text(cell)
            else _INTEGRAL_FLOAT.sub(r"\1", cell.strip())
            for cell in code_by_cell
        ]

    def count_texts(self, row_indices: IntArray | slice = slice(None)) -> Counter[str]:
        """Return the number of rows at `row_indices` that have each text."""
        counts: Counter[str] = Counter()
        for text, count in zip(self.texts, np.bincount(self.codes[row_indices]), strict=False):
            counts[text] += int(count)
        return +counts

    def compute_keys(self) -> FloatArray:
        digests = (hashlib.sha256(normalize_label(text).encode()).digest() for text in self.texts)
        return np.array([int.from_bytes(digest[:6]) for digest in digests], np.float64)[self.codes]

    def fit_column(self, name: str, row_indices: IntArray) -> InputColumn:
        row_counts, category_counts = self.count_texts(row_indices), Counter[str]()
        for word, texts in group_case_variants(row_counts).items():
            is_merged, groups = are_spellings_equivalent(word, texts, row_counts), defaultdict(list)
            for text in texts:
                groups[word if is_merged else normalize_spelling(text)].append(text)
            for group in groups.values():
                category_counts[group[0]] = sum(row_counts[text] for text in group)
        categories = [
            text
            for text, count in sorted(category_counts.items(), key=lambda item: (-item[1], item[0]))
            if count >= _MIN_CATEGORY_ROW_COUNT and len(text) <= MAX_CATEGORY_LENGTH
        ][:MAX_CATEGORY_COUNT]
        if not categories:
            raise InputError(
                f"no value of the text column {name!r} is in {_MIN_CATEGORY_ROW_COUNT} training "
                "rows, so it has no categories. Name it in the option exclude."
            )
        categories.sort(key=lambda text: (text == MISSING_CATEGORY, text.casefold(), text))
        return InputColumn(name=name, categories=tuple(categories))

    def encode_cells(self, column: InputColumn) -> FloatArray:
        is_match = self.find_categories(column)[:, None] == np.arange(len(column.categories))
        return np.asarray(is_match[self.codes], np.float64)

    def count_unknown_cells(self, column: InputColumn) -> int:
        return int((self.find_categories(column) < 0)[self.codes].sum())

    def find_categories(self, column: InputColumn) -> IntArray:
        """Return the index in `column.categories` of each of `texts`, or -1."""
        indices = match_spellings(self.texts, column.categories)
        return np.array([indices.get(text, -1) for text in self.texts], np.int64)


def parse_text_cells(table: CsvTable, index: int) -> TextCells:
    """Return the column `index` as text. Raises `InputError` for undecodable bytes."""
    cells = TextCells(table.columns[index])
    check_text_decoding(table, index, cells)
    return cells


def check_text_decoding(table: CsvTable, index: int, cells: TextCells) -> None:
    """Raise `InputError` if `cells`, the column `index` of `table`, has undecodable bytes."""
    if not all(map(str.isprintable, cells.texts)):
        table.get_texts(index)


def parse_recorded_cells(table: CsvTable, index: int, column: InputColumn) -> ColumnCells:
    """Return the column `index` as the kind of `column`, or raise `InputError` if it is not."""
    if column.fill is not None:
        return NumberCells(table.parse_numbers([index], allow_missing=True)[:, 0])
    cells = parse_text_cells(table, index)
    texts = [text for text in cells.texts if text != MISSING_CATEGORY]
    has_only_numbers = texts and all(map(numerals.find_decimal_marks, texts))
    if has_only_numbers and not (
        table.is_continuation or any(map(numerals.find_decimal_marks, column.categories))
    ):
        raise InputError(
            f"{table.name}, {table.describe_column(index)} holds numbers, but the network takes "
            f"{column.name} as text, such as {column.categories[0]!r}"
        )
    return cells


def encode_columns(cells: Sequence[ColumnCells], columns: Sequence[InputColumn]) -> FloatArray:
    """Return the inputs for the `cells` of each of `columns`, shaped (row count, input count)."""
    return np.hstack([part.encode_cells(c) for part, c in zip(cells, columns, strict=True)])


def count_unknown_cells(
    cells: Sequence[ColumnCells], columns: Sequence[InputColumn]
) -> Counter[InputColumn]:
    """Return for each of `columns` how many of its `cells` are of a kind that it did not learn."""
    pairs = zip(cells, columns, strict=True)
    return +Counter({column: part.count_unknown_cells(column) for part, column in pairs})


def warn_of_unknown_cells(name: str, counts: Mapping[InputColumn, int]) -> None:
    """Warn of the `counts` of `count_unknown_cells` in the table `name`."""
    for column, count in counts.items():
        rows = f"{count:,} row{'s' * (count != 1)} of {name}"
        message = f"{column.name} is in no category of the network in {rows}, so its inputs are 0"
        if column.fill is not None:
            message = f"{column.name} is missing in {rows}, and is taken as {column.fill:g}"
        warnings.warn(message, GenomekitWarning, stacklevel=2)
