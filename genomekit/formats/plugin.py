"""The interface between genomekit and a file format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from genomekit.errors import Problem, ProblemCode, UnsettledError, UnsupportedError
from genomekit.formats.containers.source import Source
from genomekit.formats.custom_functions import MissingFormulaError
from genomekit.model import Activation, Model, Population, Provenance
from genomekit.model.arrays import FloatArray
from genomekit.model.base import MAX_STEPS
from genomekit.options import CommaSeparated, Options

MAX_IO_COUNT = 250_000
"""The maximum number of inputs, or of outputs, that a file or an option may declare by count."""

IoCount = Annotated[int, Field(ge=1, le=MAX_IO_COUNT)]
StepCount = Annotated[int, Field(ge=1, le=MAX_STEPS)]
Names = Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], CommaSeparated]


class IoCountOptions(Options):
    """Options of a format whose files do not store the numbers of inputs and outputs."""

    num_inputs: IoCount | None = Field(None, description="The number of inputs, without any bias.")
    num_outputs: IoCount | None = Field(None, description="The number of outputs.")


def parse_format_options(
    options_type: type[Options], values: Mapping[str, Any], owner: str
) -> dict[str, Any]:
    """Validate `values` and return those that are not None, as JSON values sorted by name.

    Defaults are not filled in, because a reader must distinguish a supplied value from an assumed
    one. Raises `UsageError`, naming `owner`, for an unknown option or an invalid value.
    """
    supplied = {name: value for name, value in sorted(values.items()) if value is not None}
    if not supplied:
        return {}  # Avoids building the pydantic validator.
    options = options_type.parse(supplied, owner)
    return {name: getattr(options, name) for name in supplied}


@dataclass
class ImportContext:
    """The caller's arguments for one import, and the problems that did not abort it.

    Attributes:
        options: The options that the caller supplied, validated against `Format.read_options`.
        config: The config file that the caller named.
        structure_only: Whether guesses and placeholders are allowed, for display only.
        problems: Assumptions, guesses, unsupported features and warnings, in order of occurrence.
        suggested_options: The most likely value of each option that would resolve a guess.
        sibling_files: Files that the reader opened on its own, such as an adjacent config.
        functions: The custom activations that the caller supplied. They override the tool's own.
        missing_functions: The name of each activation that has no formula.
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    config: Path | None = None
    structure_only: bool = False
    problems: list[Problem] = field(default_factory=list)
    suggested_options: Mapping[str, object] = field(default_factory=dict)
    sibling_files: set[Path] = field(default_factory=set)
    functions: Mapping[str, Activation] = field(default_factory=dict)
    missing_functions: list[str] = field(default_factory=list)

    @property
    def assumptions(self) -> list[str]:
        """The message of each assumption."""
        return [problem.message for problem in self.problems if problem.code == "assumed"]

    @property
    def unresolved(self) -> list[str]:
        """The message of each unsupported feature, and of each guess with its hint."""
        return [
            f"{problem.message}. {problem.hint}"
            if problem.code in ("unsettled", "unknown-function")
            else problem.message
            for problem in self.problems
            if problem.severity == "error" or problem.code == "unsettled"
        ]

    @property
    def notices(self) -> list[str]:
        """The messages that `load` emits as warnings."""
        return self.assumptions + self.unresolved

    def add_warning(self, code: ProblemCode, path: str, message: str, hint: str) -> None:
        """Add a warning about `path` in the file to the validation report."""
        self.problems.append(Problem(code, path, message, hint, "warning"))

    def record_assumption(self, message: str) -> None:
        """Record that the reader used a default of the saving tool that may affect the outputs."""
        self.add_warning("assumed", "$", message, "If that is wrong, override it with the option.")

    def record_guess(self, message: str, hint: str, path: str = "$", **suggestions: object) -> None:
        """Record a guess for a value at `path` that the file does not determine.

        `hint` names the options that resolve it. `suggestions` has the most likely value of each
        of them, or of `select` or `config`.
        """
        self.suggested_options = {**self.suggested_options, **suggestions}
        self.add_warning("unsettled", path, message, hint)

    def report_unsupported(
        self, message: str, hint: str, path: str = "$", code: ProblemCode = "unsupported"
    ) -> None:
        """Raise `UnsupportedError`, or only record the problem if `structure_only` is set."""
        problem = Problem(code, path, message, hint)
        if not self.structure_only:
            raise UnsupportedError([problem])
        self.problems.append(problem)

    def record_missing_function(self, name: str, problem: Problem) -> None:
        """Record `problem`, which is that the activation `name` has no formula."""
        self.missing_functions.append(name)
        self.problems.append(problem)

    def raise_unsettled(self) -> None:
        """Raise one error for all guesses and missing formulas, unless `structure_only` is set.

        It is an `UnsupportedError` if a formula is missing, and otherwise an `UnsettledError`.
        """
        problems = dict.fromkeys(
            replace(problem, severity="error")
            for problem in self.problems
            if problem.code in ("unsettled", "unknown-function")
        )
        if self.structure_only or not problems:
            return
        error: UnsettledError | MissingFormulaError = UnsettledError(problems)
        if self.missing_functions:
            error = MissingFormulaError(problems)
            error.names = self.missing_functions
        arguments: list[str] = []
        for name, value in self.suggested_options.items():
            if name in ("select", "config"):
                arguments += f"--{name}", str(value)
            else:
                arguments += "--option", f"{name}={value}"
        error.arguments = arguments
        raise error

    def build_provenance(self, tool: str, release: str | None = None) -> Provenance:
        """Return the record to store on the network. Call it after the last assumption or guess."""
        return Provenance(
            tool=tool,
            release=release,
            options=dict(self.options),
            assumptions=tuple(dict.fromkeys(self.assumptions)),
            unresolved=tuple(dict.fromkeys(self.unresolved)),
        )


@dataclass(frozen=True)
class Entry:
    """One network in a file, built on demand.

    Attributes:
        key: What `select` matches: the genome's key in neat-python files, otherwise its index.
        build: Builds the network. Raises `InvalidError` with paths into the source file.
        fitness: The stored fitness. The best entry is selected by default.
        stored_key: The network's own key, if `key` is an index.
    """

    key: int
    build: Callable[[ImportContext], Model]
    fitness: float | None = None
    stored_key: int | None = None


@dataclass(frozen=True)
class Contents:
    """The result of reading a file.

    Attributes:
        entries: The networks, in file order.
        generation: The generation at which the file was saved.
        population: The complete population, if it has fields that `entries` lack.
        minimize: Whether a lower fitness is better, or None if the file does not specify it.
        champion: A network outside the population, such as a reporter's, that beats all `entries`.
    """

    entries: Sequence[Entry]
    generation: int | None = None
    population: Population | None = None
    minimize: bool | None = False
    champion: Entry | None = None

    @property
    def selectable(self) -> Sequence[Entry]:
        """`entries`, followed by `champion` if there is one."""
        return [*self.entries, self.champion] if self.champion else self.entries


@dataclass(frozen=True)
class Export:
    """The result of a writer. `save` verifies it with `run` before writing any file.

    Attributes:
        data: The content of the output file.
        companions: The content of further files with the output's stem, by extension.
        dropped: Descriptions of what the target cannot store. None of it affects the outputs.
        run: Evaluates consecutive calls from a reset state in the target's own runtime, from
            `(row_count, input_count)` to `(row_count, output_count)`.
        unchecked: The reason that an executable format has no `run`.
        tolerance: The allowed difference of an output; relative for outputs larger than 1.
    """

    data: bytes
    companions: Mapping[str, bytes] = field(default_factory=dict)
    dropped: Sequence[str] = ()
    run: Callable[[FloatArray], FloatArray] | None = None
    unchecked: str | None = None
    tolerance: float = 1e-9


@dataclass(frozen=True)
class Format:
    """A file format. It is readable if it has `read`, and writable if it has `write`.

    Attributes:
        name: The lower-case name that `format`, `--from` and `--to` take.
        summary: One line for `genomekit formats`.
        detect: Returns whether the content is in this format.
        read: Parses the file and lists its networks.
        read_options: The options that `ImportContext.options` may contain.
        write: Exports a network. The second argument has only the options that were supplied.
        write_population: Exports a whole population.
        write_options: The options that `write` may receive.
        extensions: The output extensions that select this format, such as ".json".
        resembles: A weaker test, tried if no format detects the file. It lets `read` report
            corruption, or take a generic file that a specific format has the first claim to.
        selecting_option: A read option that selects this format, unless the detected one has it.
    """

    name: str
    summary: str
    detect: Callable[[Source], bool] | None = None
    read: Callable[[Source, ImportContext], Contents] | None = None
    read_options: type[Options] = Options
    write: Callable[[Model, Mapping[str, Any]], Export] | None = None
    write_population: Callable[[Population], Export] | None = None
    write_options: type[Options] = Options
    extensions: Sequence[str] = ()
    resembles: Callable[[Source], bool] | None = None
    selecting_option: str | None = None

    def get_option_help(self) -> dict[str, str]:
        """Return the help text of the read options and then the write options, by name."""
        return self.read_options.get_help() | self.write_options.get_help()
