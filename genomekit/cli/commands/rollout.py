import sys
from pathlib import Path
from typing import Annotated

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import PulseArguments, ReadArguments, TaskArguments
from genomekit.cli.arguments import define_option
from genomekit.errors import UsageError
from genomekit.files import check_writable, write_bytes
from genomekit.outputs import check_not_an_input


def run_command(
    file: arguments.File,
    *,
    output: Annotated[
        Path | None,
        define_option(
            "-o --output",
            "OUT",
            "A .csv file, or a plot as .png, .svg or .pdf. The default prints CSV.",
        ),
    ] = None,
    task_name: arguments.TaskName = None,
    seconds: arguments.Seconds = None,
    theme: arguments.ThemeName = "light",
    figure: arguments.FigureArguments,
    task_arguments: TaskArguments,
    pulses: PulseArguments,
    reading: ReadArguments,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Record one episode, step by step, as CSV or as a plot.

    \b
    Examples:
      genomekit rollout champion.json -o episode.csv
      genomekit rollout champion.json -o episode.png --seconds 20 --pulse-strength 2
    """
    from genomekit.tasks.registry import resolve_task

    figure_keywords = figure.parse_keywords()
    if output:
        if output.suffix.lower() not in (".csv", ".png", ".svg", ".pdf"):
            raise UsageError(f"-o must end in .csv, .png, .svg or .pdf, got {output}")
        check_not_an_input(output, [file, reading.config])
        check_writable(output)
    model = reading.load_model(file)
    task = resolve_task(model, task_name, **task_arguments.parse_options(task_name, pulses))
    rollout = gk.rollout(model, task, seconds=seconds)
    if output is None:
        sys.stdout.write(rollout.to_csv())
        return
    if output.suffix.lower() == ".csv":
        write_bytes(output, rollout.to_csv().encode())
    else:
        gk.plot_rollout(rollout, output, theme=theme, **figure_keywords)
    console.print_result(f"wrote {output}")
