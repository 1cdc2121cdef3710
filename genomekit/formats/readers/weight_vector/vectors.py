"""Find the flat vectors in a file, and the tables that have one vector in each row."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from genomekit.errors import InvalidError
from genomekit.formats.containers import archives
from genomekit.formats.containers.pickles import has_pickle_signature, read_pickles
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.fields import parse_fitness, parse_float, parse_token, truncate_repr

_MIN_DETECTED_LENGTH = 4
_VECTOR_NAME = re.compile(
    r"(?i)weight|gen(?:ome|es)|chromosome|param|solution|theta|dna|vector|population|best"
)
# What `print` and `repr` put around the numbers of a list, an array or a tensor.
_DECORATION = re.compile(
    r"""\#.*|^\s*```.*|,\s*dtype=[\w.]+|\b(?:np\.|numpy\.|torch\.)?(?:array|tensor|float\d\d)\(
    |^\s*[A-Za-z_][\w ]{0,80}[=:]|[][(){}"]""",
    re.VERBOSE,
)
_PARENTHESIZED_NUMBER = re.compile(r"(?<!\w)\(\d[\d.]*\)")
# A decimal point, or a comma that cannot be a decimal one.
_COMMA_SEPARATOR = re.compile(r"\d\.\d|,[^\d,]|,\d+(?:[eE][-+]?\d+)?,")
_NUMBER_START = re.compile(r"(?i)[-+.\d]|nan$|inf$")


class VectorTable(NamedTuple):
    """One or more vectors of equal length."""

    name: str
    rows: np.ndarray
    """Shaped (vector_count, length)."""
    fitnesses: Sequence[float | None] = ()
    generation: int | None = None
    is_text: bool = False
    """Whether the rows may also be the wrapped lines of one vector."""


def has_weight_vector(source: Source) -> bool:
    """Return whether `source` has a vector of real numbers that is alone, or named like weights."""
    try:
        tables = source.parse_once(find_tables)
    except InvalidError:
        return False
    return any(
        table.rows.dtype.kind == "f"
        and table.rows.shape[1] >= _MIN_DETECTED_LENGTH
        and (table.rows % 1).any()
        and (len(table.rows) == 1 or not table.is_text)
        and (table.name == "$" or _VECTOR_NAME.search(table.name))
        for table in tables
        if np.isfinite(table.rows).all()
    )


def is_pygad_instance(value: object) -> bool:
    """Return whether `value` is the stub of what `pygad.GA.save` pickles."""
    return isinstance(value, PickleStub) and {"population", "num_genes"} <= value.attributes.keys()


def find_tables(source: Source) -> list[VectorTable]:
    """Return the vectors in `source`. Raises `InvalidError` if the file is corrupt."""
    if source.data.startswith(archives.NPY_MAGIC):
        return _collect_tables(archives.parse_npy(source.data))
    if names := archives.list_arrays(source):
        return _collect_tables({name: archives.read_array(source, name) for name in names})
    if has_pickle_signature(source.data):
        values = read_pickles(source)
        if isinstance(values[0], PickleStub) and is_pygad_instance(values[0]):
            return _read_pygad_population(values[0].attributes)
        return _collect_tables(values[0] if len(values) == 1 else values)
    if source.json is not None or re.match(r'\{\s*"', source.head):
        return _collect_tables(source.parse_json())
    return [_parse_text(source.text)] if source.head else []


def _collect_tables(root: Any) -> list[VectorTable]:
    from genomekit.formats.readers.layered.arrays import collect_arrays

    collection, tables = collect_arrays(root, ""), []
    scalars = {name.lower(): parse_fitness(values) for name, values in collection.scalars}
    for name, values in collection.arrays:
        if values.size and values.ndim in (1, 2):
            rows = values.reshape(1, -1) if values.size in values.shape else values
            parent_name = name.rpartition(".")[0].lower()
            fitness = scalars.get(f"{parent_name}.fitness") if parent_name else collection.fitness
            tables.append(VectorTable(name or "$", rows, [fitness] if len(rows) == 1 else ()))
    return tables


def _read_pygad_population(attributes: dict[Any, Any]) -> list[VectorTable]:
    """Return the last population, with its fitness if that is one number for each solution."""
    population, fitness = attributes["population"], attributes.get("last_generation_fitness")
    if not isinstance(population, np.ndarray) or population.ndim != 2 or not population.size:
        message = "expected the population to be a matrix of one numeric type"
        hint = "Save the best solution with numpy.save(path, solution.astype(float))."
        raise InvalidError.from_problem("wrong-type", "population", message, hint)
    has_fitness = isinstance(fitness, list) or (isinstance(fitness, np.ndarray) and fitness.ndim)
    fitnesses = list(map(parse_fitness, fitness)) if has_fitness else []  # type: ignore[arg-type]
    generation = attributes.get("generations_completed")
    return [
        VectorTable(
            "population",
            population,
            fitnesses if len(fitnesses) == len(population) else (),
            generation if type(generation) is int and 0 <= generation < 2**31 else None,
        )
    ]


def _parse_text(text: str) -> VectorTable:
    """Parse numbers between commas, semicolons or whitespace, below any title lines."""
    rows = list[list[Any]]()
    has_decimal_comma = ";" in text or not _COMMA_SEPARATOR.search(text)
    for line_number, raw_line in enumerate(text.splitlines(), 1):
        line = _DECORATION.sub(" ", raw_line)
        tokens = re.findall(r"[^\s,;]+", line.replace(",", ".") if has_decimal_comma else line)
        numbers = [parse_float(parse_token(token)) for token in tokens]
        is_mostly_text = 2 * numbers.count(None) >= len(numbers)
        if not tokens or (not rows and is_mostly_text and not _NUMBER_START.match(tokens[0])):
            continue
        # A spreadsheet may write a negative number in parentheses.
        invalid_tokens = _PARENTHESIZED_NUMBER.findall(raw_line.partition("#")[0])
        invalid_tokens += [tokens[numbers.index(None)]] if None in numbers else []
        if invalid_tokens:
            raise _make_token_error(invalid_tokens[0], f"line {line_number}")
        rows.append(numbers)
    rows = _drop_index_column(rows)
    is_table = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    values = np.array(rows if is_table else [[number for row in rows for number in row]])
    return VectorTable("$", values, is_text=True)


def _drop_index_column(rows: list[list[float]]) -> list[list[float]]:
    """Return only the values if `rows` are pairs of an index and a value, as pandas writes them."""
    pairs = rows[1:] if rows[:1] == [[0]] else rows  # The default header of pandas is 0.
    is_indexed = all(len(row) == 2 and row[0] == index for index, row in enumerate(pairs))
    return [row[1:] for row in pairs] if is_indexed and len(pairs) > 2 else rows


def _make_token_error(token: str, path: str) -> InvalidError:
    if token == "...":
        message, hint = "the printed array is truncated", "Save it with numpy.save."
        return InvalidError.from_problem("damaged", path, message, hint)
    message = f"expected a number, got {truncate_repr(token)}"
    return InvalidError.from_problem("not-a-number", path, message, "Replace it with a number.")
