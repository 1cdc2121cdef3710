"""Reading and writing CSV in any dialect. Ambiguous content is an error, never a guess."""

from genomekit.tasks.data.tables.headers import normalize_label, normalize_spelling
from genomekit.tasks.data.tables.parsing import parse_table
from genomekit.tasks.data.tables.streaming import InputRowReader
from genomekit.tasks.data.tables.table import CsvTable
from genomekit.tasks.data.tables.writing import format_csv_line, format_number_rows

__all__ = [
    "CsvTable",
    "InputRowReader",
    "format_csv_line",
    "format_number_rows",
    "normalize_label",
    "normalize_spelling",
    "parse_table",
]
