from pathlib import Path
from typing import Annotated

import typer

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import ReadArguments, TaskArguments
from genomekit.cli.arguments import define_option
from genomekit.cli.progress import show_progress
from genomekit.outputs import check_not_an_input


def run_command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Networks for a pendulum, to compare.")
    ],
    *,
    output: Annotated[
        Path | None, define_option("-o --output", "OUT", "Also plot, as .png, .svg or .pdf.")
    ] = None,
    strengths: Annotated[
        str | None, define_option("--strengths", "A,B", "In m/s. The default runs from 0 to 8.")
    ] = None,
    seeds: Annotated[int, define_option("--seeds", "N", "Episodes for each strength.")] = 20,
    first_seed: Annotated[int, define_option("--first-seed", "N", "The first pulse seed.")] = 1000,
    as_json: arguments.AsJson = False,
    task_name: arguments.TaskName = None,
    theme_name: arguments.ThemeName = "light",
    figure: arguments.FigureArguments,
    task_arguments: TaskArguments,
    reading: ReadArguments,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Apply pulses of increasing strength, and report the score and the pulses survived.

    A pulse is held if the tip never leaves the scoring zone, and recovered from if the tip is
    there for the whole second before the next pulse.

    \b
    Examples:
      genomekit robustness champion.json
      genomekit robustness calm.json pushed.json -o robustness.png --strengths 1,2,4
    """
    from genomekit.analysis.robustness import DEFAULT_STRENGTHS
    from genomekit.render.theme import get_theme
    from genomekit.tasks.registry import resolve_task

    theme, figure_keywords = get_theme(theme_name), figure.parse_keywords()
    if output:
        from genomekit.render.plotting import check_plot_path

        check_not_an_input(output, [*files, reading.config])
        check_plot_path(output)
    pulse_strengths = arguments.parse_numbers(strengths, float, "--strengths", "1,2.5,4")
    options = task_arguments.parse_options(task_name)
    models = {str(file): reading.load_model(file) for file in files}
    tasks = {name: resolve_task(model, task_name, **options) for name, model in models.items()}
    if len({task.fitness for task in tasks.values()}) > 1:
        console.print_notice("note: each network is scored on its own fitness; --fitness sets one")
    reports = {}
    for name, model in models.items():
        with show_progress(f"scoring {name}") as progress:
            reports[name] = gk.robustness(
                model,
                tasks[name],
                strengths=pulse_strengths or DEFAULT_STRENGTHS,
                seeds=seeds,
                first_seed=first_seed,
                progress=progress,
            )
    if as_json:
        console.print_json({name: report.to_rows() for name, report in reports.items()})
    else:
        console.print_result("\n\n".join(f"{name}\n{report}" for name, report in reports.items()))
    if output:
        gk.plot_robustness(reports, output, theme=theme, **figure_keywords)
        console.print_notice(f"wrote {output}")
