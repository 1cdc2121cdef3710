"""Arguments that several commands take, and parsers for their text."""

import csv
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from genomekit.cli import console
from genomekit.errors import UsageError

if TYPE_CHECKING:
    from genomekit.render.diagram.diagram import Diagram


def define_option(flags: str, metavar: str | None, help_text: str, **settings: Any) -> Any:
    """Return a Typer option with the space-separated `flags`, for use in `Annotated`."""
    return typer.Option(*flags.split(), metavar=metavar, help=help_text, **settings)


File = Annotated[Path, typer.Argument(metavar="FILE", help="A saved network, in any format.")]
Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Saved networks, or directories of them.")
]
Overwrite = Annotated[
    bool,
    define_option(
        "--overwrite", None, "Replace files that would be kept. A path that you type always is."
    ),
]
AsJson = Annotated[bool, define_option("--json", None, "Print JSON.")]
InputNames = Annotated[str | None, define_option("--input-names", "A,B", "Names for the inputs.")]
OutputNames = Annotated[
    str | None, define_option("--output-names", "C,D", "Names for the outputs.")
]
TaskName = Annotated[
    str | None, define_option("--task", "TASK", "The task, if not the one that the file records.")
]
ThemeName = Annotated[str, define_option("--theme", "light|dark", "The colour theme.")]
Title = Annotated[str | None, define_option("--title", "TEXT", "The heading.")]
Seconds = Annotated[float | None, define_option("--seconds", "S", "The simulated duration.")]


@dataclass(frozen=True)
class FigureArguments:
    """The size and legend of a diagram or a plot."""

    width: Annotated[
        str | None,
        define_option("--width", "LENGTH", "Lay out for this printed width: 85mm, 3.5in or 240pt."),
    ] = None
    font_size: Annotated[
        float | None,
        define_option("--font-size", "POINTS", "The size of all text, from 6; 8 with --width."),
    ] = None
    legend: Annotated[
        bool, define_option("--legend/--no-legend", None, "Whether to draw the legend.")
    ] = True

    def parse_keywords(self) -> dict[str, Any]:
        """Return the keywords for `draw` or a plot function, or raise `UsageError`."""
        from genomekit.render.figure_options import parse_figure_options

        parse_figure_options(self.width, self.font_size, self.legend)
        return asdict(self)


@dataclass(frozen=True)
class DiagramArguments(FigureArguments):
    """The options of a figure, and those that only a diagram has."""

    engine: Annotated[
        str, define_option("--engine", "native|dot", "dot is Graphviz's own layout and rendering.")
    ] = "native"
    raw_weights: Annotated[
        bool,
        define_option("--raw-weights", None, "Show the stored weights, not standardised ones."),
    ] = False

    def check_extension(self, extension: str) -> None:
        """Raise `UsageError` if an option is invalid, or does not apply to `extension`."""
        from genomekit.render.diagram.diagram import check_output_format, parse_engine
        from genomekit.render.figure_options import parse_figure_options

        options = parse_figure_options(self.width, self.font_size, self.legend)
        check_output_format(extension.lower(), options, parse_engine(self.engine))

    def print_omitted_notes(self, diagram: Diagram) -> None:
        """Print the notes of `diagram` if its file lacks them, so that a caption can have them."""
        for note in () if self.legend else diagram.notes:
            console.print_notice(f"note: {note}")


def parse_assignments(assignments: list[str] | None) -> dict[str, str]:
    """Return the values of NAME=VALUE `assignments`, by name in snake case."""
    values = {}
    for assignment in assignments or ():
        name, separator, value = assignment.partition("=")
        if not separator:
            raise UsageError(f"expected an option as NAME=VALUE, got {assignment!r}")
        values[name.strip().lower().replace("-", "_")] = value.strip()
    return values


def parse_names(text: str | None) -> list[str] | None:
    """Split `text` at commas. Double quotes keep a comma within a name."""
    if text is None:
        return None
    return [name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row]


def parse_numbers[Number: (int, float)](
    text: str | None, number_type: type[Number], flag: str, example: str, separator: str = ","
) -> list[Number] | None:
    """Split `text` at the pattern `separator`, or raise `UsageError` with `flag` and `example`."""
    try:
        return None if text is None else list(map(number_type, re.split(separator, text)))
    except ValueError:
        raise UsageError(f"{flag} expects numbers such as {example}, got {text!r}") from None


def parse_dimensions(text: str | None, flag: str, example: str) -> list[int] | None:
    """Parse `text` such as "1280x720", as `parse_numbers` does."""
    return parse_numbers(text, int, flag, example, "[,xX×]")
