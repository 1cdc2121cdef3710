"""Groups of flags. A command declares one parameter of a group's type to take all of them."""

import inspect
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, is_dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import genomekit as gk
from genomekit.cli import console
from genomekit.cli.arguments import define_option, parse_assignments
from genomekit.errors import UsageError
from genomekit.files import read_chunks

if TYPE_CHECKING:
    from genomekit.model import Model
    from genomekit.model.arrays import FloatArray

FILE_KEYWORDS = {"config", "format", "functions"}
"""The keys of `ReadArguments.parse_keywords` that are not options of a format."""
_RESERVED_KEYWORDS = {*FILE_KEYWORDS, "select", "path", "subject", "structure_only"}


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` for Typer, with the fields of each dataclass parameter in its place."""
    parameters, groups = list[inspect.Parameter](), {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(group := parameter.annotation) and isinstance(group, type):
            groups[name] = group, inspect.signature(group).parameters
            parameters += groups[name][1].values()
        else:
            parameters.append(parameter)

    # Typer reads this annotation too, so no command may have a parameter named `keywords`.
    def run_command(**keywords: Any) -> None:
        for name, (group, fields) in groups.items():
            keywords[name] = group(**{field: keywords.pop(field) for field in fields})
        command(**keywords)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(run_command)["__signature__"] = inspect.Signature(parameters)
    run_command.__doc__ = command.__doc__
    return run_command


def _list_reader_names() -> list[str]:
    from genomekit.formats.registry import get_readers

    return list(get_readers())


ReadOptions = Annotated[
    list[str] | None,
    define_option("--option", "NAME=VALUE", "A value that the file lacks. May be repeated."),
]
FunctionOptions = Annotated[
    list[str] | None,
    define_option(
        "--function",
        "NAME=FORMULA",
        "A custom activation, such as swish='x / (1 + exp(-x))'. May be repeated.",
    ),
]


def parse_function_flags(flags: list[str] | None) -> dict[str, str] | None:
    """Return the argument `functions` for the values of `--function`, or raise `UsageError`."""
    if not flags:
        return None
    from genomekit.formats.custom_functions import parse_functions

    functions: dict[str, str] = {}
    for flag in flags:
        name, separator, formula = map(str.strip, flag.partition("="))
        if not separator:
            raise UsageError(f"--function expects NAME=FORMULA, got {flag!r}")
        if functions.setdefault(name, formula) != formula:
            raise UsageError(f"--function gives {name!r} two different formulas")
    parse_functions(functions)  # A batch must fail once, not for each file.
    return functions


@dataclass(frozen=True)
class ReadArguments:
    """How to read a network from a file."""

    config: Annotated[
        Path | None, define_option("--config", "FILE", "The neat-python config file.")
    ] = None
    select: Annotated[
        int | None,
        define_option(
            "--select",
            "KEY",
            "One network of many: a neat-python key, or else an index from 0. "
            "The default is the fittest.",
        ),
    ] = None
    from_format: Annotated[
        str | None,
        define_option(
            "--from",
            "FORMAT",
            "Read as this format instead of detecting it; `genomekit formats` lists them.",
            autocompletion=_list_reader_names,
        ),
    ] = None
    option: ReadOptions = None
    function: FunctionOptions = None

    def parse_keywords(self) -> dict[str, Any]:
        """Return the keywords for `open_file`; `load` and `validate` also take `select`."""
        options = parse_assignments(self.option)
        for name in options.keys() & _RESERVED_KEYWORDS:
            raise UsageError(f"{name!r} cannot be set with --option; see --help")
        functions = parse_function_flags(self.function)
        return {
            "config": self.config,
            "format": self.from_format,
            "functions": functions,
            **options,
        }

    def load_model(self, path: Path, *, structure_only: bool = False) -> Model:
        """Load the selected network from `path`."""
        keywords = self.parse_keywords()
        return gk.load(path, select=self.select, structure_only=structure_only, **keywords)


@dataclass(frozen=True)
class CsvArguments:
    """The syntax of a CSV file, where its content is ambiguous."""

    has_header: Annotated[
        bool | None,
        define_option(
            "--has-header/--no-has-header",
            None,
            "Whether the CSV starts with a header, where its content is ambiguous.",
        ),
    ] = None
    decimal: Annotated[
        str | None,
        define_option(
            "--decimal", "point|comma", "The CSV's decimal mark, where its content is ambiguous."
        ),
    ] = None
    encoding: Annotated[
        str | None,
        define_option(
            "--encoding", "NAME", "The CSV's encoding, such as cp1252, if not UTF-8 or UTF-16."
        ),
    ] = None

    def read_input_rows(self, path: Path, model: Model) -> FloatArray:
        """Return all the rows of `iterate_input_rows` in one array."""
        import numpy as np

        return np.concatenate(list(self.iterate_input_rows(path, model)))

    def iterate_input_rows(self, path: Path, model: Model) -> Iterator[FloatArray]:
        """Stream `path`, or standard input for "-", with columns in the order of `model.inputs`."""
        from genomekit.tasks.data.encoding import CHUNK_SIZE, create_row_reader

        if str(path) == "-":
            name, chunks = "the input", iter(partial(sys.stdin.buffer.read, CHUNK_SIZE), b"")
        else:
            name, chunks = str(path), read_chunks(path, CHUNK_SIZE)
        reader = create_row_reader(model, chunks, name, **asdict(self))
        if reader.head.header and any(model.input_labels) and not reader.encoder.has_named_input:
            console.print_notice(f"note: {name} names no input, so its columns are taken in order")
        return reader.iterate_rows()


@dataclass(frozen=True)
class PulseArguments:
    """Random pulses on a pendulum."""

    pulse_strength: Annotated[
        float | None,
        define_option("--pulse-strength", "M/S", "Push the tip at random, up to this strength."),
    ] = None
    pulse_seed: Annotated[
        int | None, define_option("--pulse-seed", "N", "The seed of the random pulses.")
    ] = None


@dataclass(frozen=True)
class TaskArguments:
    """The options of any task."""

    fitness: Annotated[
        str | None,
        define_option("--fitness", "NAME", "On the pendulum: upright, steady or centred."),
    ] = None
    task_option: Annotated[
        list[str] | None,
        define_option(
            "--task-option",
            "NAME=VALUE",
            "An option of the task, such as episodes=100. May be repeated.",
        ),
    ] = None

    def parse_options(
        self, task_name: str | None, *groups: PulseArguments | CsvArguments
    ) -> dict[str, Any]:
        """Return the task's options, with the flags of `groups`; make `task_name` importable."""
        if task_name and ":" in task_name:
            sys.path.append(str(Path.cwd()))
        assignments = parse_assignments(self.task_option)
        flags = {"fitness": self.fitness}
        for group in groups:
            flags |= asdict(group)
        options = {name: _parse_literal(text) for name, text in assignments.items()}
        return options | {name: value for name, value in flags.items() if value is not None}


def _parse_literal(text: str) -> Any:
    """Parse numbers, booleans and lists, since a user's task class has no model that could."""
    for candidate in (text, text.lower(), f"[{text}]"):
        with suppress(ValueError):
            return json.loads(candidate)
    return text
