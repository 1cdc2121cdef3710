"""Read the `.out` weight matrices of WANN and prettyNEAT.

Row i has the weights from node i, and then its activation code. The nodes are in evaluation order:
the bias, the inputs, the hidden nodes and the outputs. NaN marks a disabled connection.
"""

import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from genomekit.errors import InvalidError
from genomekit.formats.activations import build_activation_table
from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import FieldValidator, parse_float, parse_token
from genomekit.formats.plugin import Contents, Entry, Format, ImportContext, IoCountOptions
from genomekit.model import Activation, Genome
from genomekit.model.arrays import FloatArray
from genomekit.options import CaseInsensitive, Number

_ACTIVATIONS = build_activation_table(
    linear="identity",
    step="step",
    sin=Activation("sin", in_scale=math.pi),
    gaussian=Activation("gaussian", in_scale=math.sqrt(0.5)),
    tanh="tanh",
    sigmoid="sigmoid",
    inverse=Activation("identity", in_scale=-1.0),
    abs="abs",
    relu="relu",
    cos=Activation("sin", in_scale=math.pi, in_shift=math.pi / 2),
    square="square",
)
_ACTIVATION_BY_CODE = dict(enumerate(_ACTIVATIONS.values(), 1))

# No connection ends at the bias or an input, so the first row begins with two empty cells.
_FIRST_ROW = re.compile(r"(?:(?:0(?:[.,]0*)?(?:e[+-]0+)?|nan)[,;\s]+){2}", re.IGNORECASE)


class WannOptions(IoCountOptions):
    """What the matrix does not store."""

    shared_weight: Number | Annotated[Literal["none"], CaseInsensitive] | None = Field(
        None,
        description="One weight for every connection, as WANN uses; none for the stored weights.",
    )


def _iterate_data_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line's number and text, without comments or a title above the numbers."""
    lines = enumerate((line.strip(", \t") for line in text.splitlines()), 1)
    data_lines = (
        (line_number, line)
        for line_number, line in lines
        if line and not line.startswith(("#", "```"))
    )
    return dropwhile(lambda item: not re.match(r"(?i)[-+.\d]|nan\b", item[1]), data_lines)


def _split_rows(source: Source) -> dict[int, list[str]]:
    """Return the cells of each row by line number. Spreadsheets save with other separators."""
    text = source.text.replace('"', "")
    if ";" in source.head or ("\t" in source.head and "." not in source.head):
        text = text.replace(",", ".").replace(";", ",")
    return {
        line_number: line.split("," if "," in line else None)
        for line_number, line in _iterate_data_lines(text)
    }


def _parse_matrix(source: Source) -> FloatArray:
    rows, validator = source.parse_once(_split_rows), FieldValidator()
    column_count = len(next(iter(rows.values()), ()))
    if len(rows) != column_count - 1 or column_count < 4:
        message = f"the matrix has {len(rows)} rows and {column_count} columns"
        hint = "It must have one more column than rows. If it is truncated, copy it again."
        validator.add_error("count-mismatch", f"line {max(rows, default=1)}", message, hint)
    values = []
    for line_number, cells in rows.items():
        path = f"line {line_number}"
        if len(cells) != column_count:
            message = f"this row has {len(cells)} numbers, but the first has {column_count}"
            validator.add_error("count-mismatch", path, message, "Copy the file again.")
        values.append(_parse_cells(validator, cells, path))
    validator.raise_problems()
    return np.array(values)


def _parse_cells(validator: FieldValidator, cells: list[str], path: str) -> FloatArray:
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        for column_number, cell in enumerate(cells, 1):
            if parse_float(parse_token(cell.strip())) is None:
                validator.add_type_error(f"{path}, column {column_number}", "a number", cell)
        return np.zeros(0)


def _is_weight_matrix(source: Source) -> bool:
    _, first_row = next(_iterate_data_lines(source.head.replace('"', "")), (0, ""))
    if not _FIRST_ROW.match(first_row):
        return False
    try:
        matrix = source.parse_once(_parse_matrix)
    except InvalidError:
        return False
    is_triangular = not np.tril(np.nan_to_num(matrix[:, :-1])).any()
    return is_triangular and bool(np.isin(matrix[:, -1], range(100)).all())


def _read_file(source: Source, context: ImportContext) -> Contents:
    matrix, line_numbers = source.parse_once(_parse_matrix), list(source.parse_once(_split_rows))
    return Contents([Entry(0, partial(_build_genome, matrix, line_numbers))])


def _build_genome(matrix: FloatArray, line_numbers: list[int], context: ImportContext) -> Genome:
    builder, weights, node_count = GenomeBuilder("WANN"), matrix[:, :-1], len(matrix)
    input_count, output_count = _resolve_io_counts(weights, context)
    builder.inputs = list(range(1, input_count + 1))
    builder.outputs = list(range(node_count - output_count, node_count))
    builder.nodes = {0: {"label": "bias", "bias": 1.0}}
    builder.nodes |= {node_id: {} for node_id in builder.inputs}
    for node_id in range(input_count + 1, node_count):
        activation = _ACTIVATION_BY_CODE.get(matrix[node_id, -1], _ACTIVATIONS["linear"])
        builder.nodes[node_id] = {"activation": activation}
    shared_weight = parse_float(context.options.get("shared_weight"))
    for source, target in np.argwhere((weights != 0) & ~np.isnan(weights)).tolist():
        path = f"line {line_numbers[source]}, column {target + 1}"
        weight = builder.read_number({"weight": float(weights[source, target])}, "weight", path)
        if target > source:
            weight = weight if shared_weight is None else shared_weight
            builder.add_connection(source, target, weight, path)
        else:
            message = "weights on or below the diagonal have no effect"
            builder.add_warning("ignored", path, message, "They were omitted.")
    builder.drop_incoming_connections(range(input_count + 1))
    if builder.connections and "shared_weight" not in context.options:
        context.record_guess(
            "the matrix does not show whether its stored weights are used (guessed that they are)",
            "For prettyNEAT, pass --option shared_weight=none. For a WANN, pass its shared weight, "
            "usually -2, -1, -0.5, 0.5, 1 or 2.",
            shared_weight="none",
        )
    return builder.finish_import(context)


def _resolve_io_counts(weights: FloatArray, context: ImportContext) -> tuple[int, int]:
    """Return the numbers of inputs and outputs, from the options or the empty columns and rows."""
    options, node_count = context.options, len(weights) - 1  # Without the bias.
    # A disabled connection (NaN) also shows that a node is hidden.
    sources, targets = np.nonzero(np.triu(weights != 0, 1))
    empty_column_count = int(targets.min(initial=node_count + 1)) - 1
    empty_row_count = node_count - int(sources.max(initial=-1))
    max_input_count = node_count - options.get("num_outputs", 1)
    input_count = options.get("num_inputs", max(1, min(empty_column_count, max_input_count)))
    max_output_count = node_count - input_count
    output_count = options.get("num_outputs", max(1, min(empty_row_count, max_output_count)))
    if output_count > max_output_count:
        message = (
            f"num_inputs={input_count} and num_outputs={output_count} exceed the matrix's "
            f"{node_count} nodes"
        )
        hint = "Correct the options. Neither count includes the bias."
        raise InvalidError.from_problem("count-mismatch", "$", message, hint)
    io_counts = {"num_inputs": input_count, "num_outputs": output_count}
    if guesses := {name: value for name, value in io_counts.items() if name not in options}:
        assignments = " and ".join(f"{name}={value}" for name, value in guesses.items())
        context.record_guess(
            f"the matrix does not store its sizes (guessed {assignments})",
            f"Pass {' and '.join(f'--option {name}=N' for name in guesses)}. "
            "An unconnected hidden node makes the guess too high.",
            "$",
            **guesses,
        )
    return input_count, output_count


FORMATS = [
    Format(
        name="wann",
        summary="a WANN or prettyNEAT .out weight matrix",
        detect=_is_weight_matrix,
        resembles=lambda source: source.head.startswith("0.00e+00,0.00e+00,"),
        read=_read_file,
        read_options=WannOptions,
    )
]
