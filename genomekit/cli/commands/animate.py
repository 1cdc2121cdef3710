import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import CsvArguments, PulseArguments, ReadArguments, TaskArguments
from genomekit.cli.arguments import define_option, parse_names
from genomekit.cli.progress import show_progress
from genomekit.errors import FileError, UsageError
from genomekit.outputs import check_not_an_input

if TYPE_CHECKING:
    from genomekit.render.animation.api import Subject


def run_command(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="A saved network, or several to put side by side."),
    ],
    *,
    output: Annotated[
        Path | None,
        define_option("-o --output", "OUT", "A .gif, .mp4 or .webp file, or else NAME.gif here."),
    ] = None,
    task_name: arguments.TaskName = None,
    kind: Annotated[
        str | None,
        define_option(
            "--kind",
            "KIND",
            "For a file of many networks: population or comparison. For a run: training, or "
            "topology, which needs no task. The default animates the fittest.",
        ),
    ] = None,
    seconds: arguments.Seconds = None,
    start: Annotated[float, define_option("--start", "S", "The start time in the episode.")] = 0.0,
    speed: Annotated[float, define_option("--speed", "X", "1 is real time, 0.25 slow.")] = 1.0,
    fps: Annotated[
        float | None,
        define_option("--fps", "N", "Frames per second: by default 50, or 25 for a population."),
    ] = None,
    size: Annotated[
        str, define_option("--size", "W[xH]", "The width, or the width and height, in pixels.")
    ] = "800",
    theme: arguments.ThemeName = "dark",
    title: arguments.Title = None,
    hide: Annotated[
        str | None,
        define_option("--hide", "A,B", "Panels to omit: header, network, traces, trail."),
    ] = None,
    labels: Annotated[
        str | None, define_option("--labels", "A,B", "Names for networks side by side.")
    ] = None,
    generations: Annotated[
        str | None, define_option("--generations", "N,N", "The generations of a run to show.")
    ] = None,
    input_names: arguments.InputNames = None,
    output_names: arguments.OutputNames = None,
    task_arguments: TaskArguments,
    pulses: PulseArguments,
    csv_syntax: CsvArguments,
    reading: ReadArguments,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Animate a network on its task, with its activations live beside it.

    \b
    Examples:
      genomekit animate champion.json -o champion.gif --pulse-strength 2
      genomekit animate winner.pkl --task gym:CartPole-v1 -o winner.mp4
      genomekit animate upright.json steady.json -o both.gif
      genomekit animate checkpoint.json --kind training -o learning.gif
      genomekit animate winner.pkl --task my_game:make_env -o game.gif
      genomekit animate run.json --kind topology -o growth.gif
    """
    from genomekit.render.animation.api import RUN_KINDS, parse_animation_kind
    from genomekit.render.animation.encoders import get_encoder

    # Gymnasium renders with SDL, which reports an error if it finds no device.
    for device in ("VIDEO", "AUDIO"):
        os.environ.setdefault(f"SDL_{device}DRIVER", "dummy")
    if output is None:
        output = Path(f"{files[0].resolve().stem}.gif")
        if output.exists() and not overwrite:
            raise FileError(f"{output} exists. Choose an output with -o, or give --overwrite.")
    check_not_an_input(output, [*files, reading.config])
    get_encoder(output)
    keywords = reading.parse_keywords()
    dimensions = arguments.parse_dimensions(size, "--size", "1200 or 1280x720")
    generation_numbers = arguments.parse_numbers(generations, int, "--generations", "1,5,50")
    kind = parse_animation_kind(kind or ("solution" if len(files) == 1 else "comparison"))
    subject: Subject
    if len(files) > 1 or kind == "solution":
        subject = [reading.load_model(file) for file in files]
    elif reading.select is not None:
        raise UsageError(f"--select is for single networks, not for --kind {kind}")
    elif kind in RUN_KINDS:
        del keywords["format"]  # The file of a run is always detected.
        subject = gk.load_run(files[0], **keywords)
    else:
        subject = gk.load_population(files[0], **keywords)
    captions = parse_names(labels)
    if captions is None and kind == "comparison" and len(files) > 1:
        stems = [file.stem for file in files]
        captions = stems if len(set(stems)) == len(stems) else list(map(str, files))
    with show_progress("rendering") as progress:
        animation = gk.animate(
            subject,
            output,
            task=task_name,
            kind=kind,
            seconds=seconds,
            start=start,
            speed=speed,
            fps=fps,
            size=dimensions or (),
            theme=theme,
            title=title,
            hide=parse_names(hide) or (),
            labels=captions,
            generations=generation_numbers,
            input_names=parse_names(input_names),
            output_names=parse_names(output_names),
            progress=progress,
            task_options=task_arguments.parse_options(task_name, pulses, csv_syntax),
        )
    kilobytes = output.stat().st_size / 1000
    console.print_result(f"wrote {output} ({animation.seconds:.4g} s, {kilobytes:,.0f} kB)")
