from pathlib import Path
from typing import Annotated

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.analysis_arguments import DataArguments
from genomekit.cli.argument_groups import CsvArguments, PulseArguments, ReadArguments, TaskArguments
from genomekit.cli.arguments import define_option
from genomekit.cli.progress import show_progress
from genomekit.files import check_writable
from genomekit.outputs import check_not_an_input


def run_command(
    file: arguments.File,
    *,
    output: Annotated[
        Path,
        define_option(
            "-o --output", "OUT", "The pruned network; its extension selects the format."
        ),
    ],
    data: DataArguments,
    tolerance: Annotated[
        float,
        define_option(
            "--tolerance",
            "T",
            "A fraction of the absolute score, or with --inputs of each output's range.",
        ),
    ] = 0.01,
    as_json: arguments.AsJson = False,
    task_arguments: TaskArguments,
    pulses: PulseArguments,
    csv_syntax: CsvArguments,
    reading: ReadArguments,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Remove the connections and nodes that a network does not need.

    The result is confirmed on episodes, perturbed starts or rows that the search did not use, and
    removals are undone until it passes.

    \b
    Examples:
      genomekit prune champion.json -o small.json
      genomekit prune model.onnx -o small.json --inputs rows.csv --tolerance 0.05
    """
    from genomekit.formats.load import open_file
    from genomekit.formats.registry import select_writer

    inputs = list(filter(None, [file, reading.config, *data.list_files()]))
    select_writer(output, None)
    check_writable(output)
    parsed_file = open_file(file, **reading.parse_keywords())
    model = parsed_file.load_model(reading.select)
    inputs += parsed_file.context.sibling_files
    check_not_an_input(output, inputs)
    keywords = data.parse_keywords(model, task_arguments, pulses, csv_syntax)
    with show_progress("pruning") as progress:
        report = gk.prune_network(model, tolerance=tolerance, progress=progress, **keywords)
    result = gk.save(report.model, output, keep=inputs, overwrite=overwrite)
    if as_json:
        console.print_json(report.to_dict())
    else:
        console.print_result(str(report))
    if result.dropped:
        console.print_notice(f"note: {output} leaves out {'; '.join(result.dropped)}")
    console.print_notice(str(result))
