from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.analysis_arguments import DataArguments
from genomekit.cli.argument_groups import CsvArguments, PulseArguments, ReadArguments, TaskArguments
from genomekit.cli.arguments import define_option, parse_names
from genomekit.cli.progress import show_progress
from genomekit.errors import UsageError
from genomekit.files import read_chunks
from genomekit.outputs import check_not_an_input


def run_command(
    file: arguments.File,
    *,
    data: DataArguments,
    output: Annotated[
        Path | None, define_option("-o --output", "OUT", "Write a bar chart: .png, .svg or .pdf.")
    ] = None,
    diagram: Annotated[
        Path | None,
        define_option(
            "--diagram", "OUT", "Write a diagram coloured by importance, in any format of `draw`."
        ),
    ] = None,
    connections: Annotated[
        bool | None,
        define_option(
            "--connections/--no-connections",
            None,
            "Measure the connections too, for --json or --diagram. The default with --diagram.",
        ),
    ] = None,
    as_json: arguments.AsJson = False,
    input_names: arguments.InputNames = None,
    output_names: arguments.OutputNames = None,
    title: arguments.Title = None,
    theme_name: arguments.ThemeName = "light",
    figure: arguments.FigureArguments,
    task_arguments: TaskArguments,
    pulses: PulseArguments,
    csv_syntax: CsvArguments,
    reading: ReadArguments,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Measure how much each input and connection matters.

    That is the loss of score, or with --inputs the change of the outputs, when an input is
    shuffled among rows, or is fixed at its mean in episodes.

    \b
    Examples:
      genomekit importance champion.json -o bars.png --diagram network.svg
      genomekit importance model.onnx --inputs rows.csv --json
      genomekit importance winner.pkl --task gym:CartPole-v1
    """
    from genomekit.analysis.importance import MAX_CONNECTIONS, apply_headings, count_connections
    from genomekit.model.labels import apply_labels
    from genomekit.render.theme import get_theme
    from genomekit.tasks.data.encoding import CHUNK_SIZE, create_row_reader

    style = {"title": title, "theme": get_theme(theme_name), **figure.parse_keywords()}
    if connections and not (as_json or diagram):
        raise UsageError("--connections requires --json or --diagram, which show them")
    _check_outputs(output, diagram, [file, reading.config, *data.list_files()])
    model = reading.load_model(file)
    keywords = data.parse_keywords(model, task_arguments, pulses, csv_syntax)
    if data.inputs and data.inputs.is_file():
        chunks = read_chunks(data.inputs, CHUNK_SIZE)
        reader = create_row_reader(model, chunks, str(data.inputs), **asdict(csv_syntax))
        model = apply_headings(model, reader.head.header or ())
    model = apply_labels(model, parse_names(input_names), parse_names(output_names))
    if connections is None and diagram:
        connections = count_connections(model) <= MAX_CONNECTIONS
        if not connections:
            limit = f"{MAX_CONNECTIONS:,} connections"
            console.print_notice(f"note: above {limit}, only the inputs are coloured")
    keywords["connections"] = bool(connections)
    with show_progress("measuring") as progress:
        report = gk.compute_importance(model, progress=progress, **keywords)
    if output:
        gk.plot_importance(report, output, **style)
        console.print_notice(f"wrote {output}")
    if diagram:
        gk.draw_importance(report, diagram, **style)
        console.print_notice(f"wrote {diagram}")
    if as_json:
        console.print_json(report.to_dict())
    else:
        console.print_result(str(report))


def _check_outputs(
    chart: Path | None, diagram: Path | None, inputs: list[str | Path | None]
) -> None:
    if chart and diagram and chart.resolve() == diagram.resolve():
        raise UsageError(f"-o and --diagram must be different files, got {chart} for both")
    if chart:
        from genomekit.render.plotting import check_plot_path

        check_not_an_input(chart, inputs)
        check_plot_path(chart)
    if diagram:
        from genomekit.render.diagram.diagram import check_diagram_path

        check_not_an_input(diagram, inputs)
        check_diagram_path(diagram)
