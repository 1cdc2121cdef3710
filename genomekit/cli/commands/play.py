from pathlib import Path
from typing import Annotated

import typer

import genomekit as gk
from genomekit.cli import arguments, console
from genomekit.cli.argument_groups import PulseArguments, ReadArguments, TaskArguments
from genomekit.cli.arguments import define_option
from genomekit.cli.progress import show_progress
from genomekit.outputs import check_not_an_input


def run_command(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="A network to play against. Without one, you drive."),
    ] = None,
    *,
    output: Annotated[
        Path | None,
        define_option("-o --output", "PAGE", "Write the game as an .html page."),
    ] = None,
    record: Annotated[
        Path | None, define_option("--record", "OUT", "Record the game as .gif, .mp4 or .webp.")
    ] = None,
    task_name: arguments.TaskName = None,
    theme: arguments.ThemeName = "dark",
    task_arguments: TaskArguments,
    pulses: PulseArguments,
    reading: ReadArguments,
    overwrite: arguments.Overwrite = False,
) -> None:
    """Balance the pendulum yourself, or disturb a network that balances it.

    When you drive, the cart follows the mouse or the arrow keys. When the network does, a click
    or an arrow key pushes the tip, and you can drag it. Space swaps the driver, R restarts and
    Q quits. With -o, no window opens: the page runs the same game offline, in any browser.

    \b
    Examples:
      genomekit play
      genomekit play champion.json --record game.gif
      genomekit play champion.json -o champion.html
    """
    check_not_an_input(output or record, [file, reading.config])
    model = None if file is None else reading.load_model(file)
    options = task_arguments.parse_options(task_name, pulses)
    with show_progress("rendering") as progress:
        score = gk.play(
            model, output, task=task_name, record=record, theme=theme, progress=progress, **options
        )
    if score is not None:
        console.print_result(f"score {score:.2f}")
    if written_path := output or record:
        console.print_result(f"wrote {written_path}")
