import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import CsvArguments, ReadArguments
from genomekit.cli.arguments import define_option
from genomekit.errors import InputError, UsageError

if TYPE_CHECKING:
    from genomekit.model import Model
    from genomekit.model.arrays import FloatArray

_BATCH_ROW_COUNT = 100_000
_BATCH_SIZE = 4_000_000  # Input and output values.
_PRINT_SIZE = 20_000  # Output values.


def run_command(
    file: arguments.File,
    *,
    inputs: Annotated[
        Path, define_option("--inputs", "ROWS.csv", "One call per row, or - for standard input.")
    ],
    header: Annotated[bool, define_option("--header", None, "Print the outputs' names.")] = False,
    argmax: Annotated[
        bool, define_option("--argmax", None, "Print the index of the largest output, from 0.")
    ] = False,
    labels: Annotated[
        bool, define_option("--labels", None, "Print the predicted class: that output's name.")
    ] = False,
    csv_syntax: CsvArguments,
    reading: ReadArguments,
) -> None:
    """Run a network on rows of inputs and print its outputs as CSV.

    The rows are consecutive calls, so a recurrent network keeps its state between them. If the
    header names the network's inputs, columns are matched by name. Text and missing cells are
    encoded as they were in training. The input is streamed, so it may have any length.

    \b
    Examples:
      genomekit eval winner.json --inputs rows.csv --header
      genomekit eval penguins.json --inputs penguins.csv --labels
      echo 0.5,1 | genomekit eval winner.pkl --config config.txt --inputs -
    """
    import numpy as np

    from genomekit.model.labels import get_class_names, get_output_names
    from genomekit.tasks.data.tables import format_csv_line, format_number_rows
    from genomekit.tasks.data.tables.headers import decode_escapes
    from genomekit.tasks.data.tables.writing import format_label_line

    if argmax and labels:
        raise UsageError("give --argmax or --labels, not both")
    model = reading.load_model(file)
    class_names = decode_escapes(get_class_names(model)) if labels else []
    class_lines = np.array(list(map(format_label_line, class_names)), object)
    if argmax and model.output_count == 1:
        raise UsageError("--argmax requires at least two outputs, but the network has one output")
    network, row_count = gk.Network(model), 0
    try:
        for rows in _group_rows(csv_syntax.iterate_input_rows(inputs, model), model):
            outputs: np.ndarray = network(rows)
            if argmax or labels:
                for index, _ in np.argwhere(np.isnan(outputs))[:1].tolist():
                    row_number = row_count + index + 1
                    raise InputError(f"row {row_number} gives NaN, so it has no largest output")
                outputs = outputs.argmax(axis=1, keepdims=True)
            if header and not row_count:
                names = ["label"] if labels else ["argmax"] if argmax else get_output_names(model)
                console.print_result(format_csv_line(names))
            for part in np.array_split(outputs, min(len(rows), 1 + outputs.size // _PRINT_SIZE)):
                if labels:
                    console.print_result("\n".join(class_lines[part[:, 0]]))
                else:
                    sys.stdout.write(format_number_rows(part))
            row_count += len(rows)
    except InputError as error:
        if not row_count:
            raise
        raise InputError(f"{error}\nDiscard the {row_count:,} rows already printed.") from None


def _group_rows(arrays: Iterable[FloatArray], model: Model) -> Iterator[FloatArray]:
    """Yield the rows of `arrays` in batches that are large enough for the fastest evaluator."""
    import numpy as np

    size = max(1, min(_BATCH_ROW_COUNT, _BATCH_SIZE // (model.input_count + model.output_count)))
    pending_arrays, row_count = [], 0
    for array in arrays:
        pending_arrays.append(array)
        row_count += len(array)
        if row_count > size:
            rows = np.concatenate(pending_arrays)
            *batches, rest = np.split(rows, range(size, row_count, size))
            yield from batches
            pending_arrays, row_count = [rest], len(rest)
    yield np.concatenate(pending_arrays)
