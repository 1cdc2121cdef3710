"""The exception hierarchy, validation problems, and argument checks."""

import difflib
import importlib
import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from types import ModuleType
from typing import Any, Literal, Self

type ProblemCode = Literal[
    "ambiguous-format", "assumed", "bad-checkpoint", "bad-config", "bad-formula", "bad-json",
    "bad-option", "bad-value", "bad-xml", "connection-into-input", "count-mismatch", "cycle",
    "damaged", "dead-node", "duplicate-id", "duplicate-key", "example-mismatch", "ignored",
    "misleading-name", "missing-field", "never-evaluated", "no-network", "no-such-layer",
    "no-such-network", "not-a-checkpoint", "not-a-number", "not-finite", "not-replayed",
    "shape-mismatch", "too-large", "unknown-field", "unknown-format", "unknown-function",
    "unknown-node", "unreachable-output", "unreadable", "unsettled", "unsupported",
    "version-too-new", "wrong-config", "wrong-type",
]  # fmt: skip
"""Every code that docs/validation.md lists."""

_MAX_PRINTED_PROBLEMS = 20


@dataclass(frozen=True, slots=True)
class Problem:
    """One defect in a file or a network.

    Attributes:
        code: A stable identifier, such as `unknown-node`.
        path: The location in the file, such as `$.nodes[2].bias`.
        message: What is wrong.
        hint: How to fix it.
        severity: A warning does not prevent loading.
    """

    code: ProblemCode
    path: str
    message: str
    hint: str
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        return f"{self.path}: {self.message} [{self.code}]\n    {self.hint}"


class GenomekitError(Exception):
    """The base class of every error that genomekit raises."""


class UsageError(GenomekitError, ValueError):
    """An argument is invalid: an unknown name, or a value out of range."""


class InputError(GenomekitError, ValueError):
    """Input data, such as rows or a network, has the wrong shape or invalid values."""


class FileError(GenomekitError, OSError):
    """A file cannot be read or written."""


class ExportError(GenomekitError):
    """The target format cannot represent the network, or the export computes different outputs."""


class FitnessError(GenomekitError):
    """A fitness function raised an exception, or did not return a finite number."""

    genome: object = None
    """The network that failed, if several were scored."""
    run: Any = None
    """From `train`: the `Run` up to the last complete generation, if there is one."""


class MissingDependencyError(GenomekitError, ImportError):
    """An optional package or a system library is not installed."""


class InvalidError(GenomekitError, ValueError):
    """A network or its file is invalid.

    Attributes:
        problems: Every `Problem` that was detected.
        file: The name of the file, if there is one.
    """

    def __init__(self, problems: Iterable[Problem], file: str | None = None) -> None:
        self.problems = tuple(problems)
        self.file = file
        super().__init__(self.problems, file)

    @classmethod
    def from_problem(cls, code: ProblemCode, path: str, message: str, hint: str) -> Self:
        """Return an error with the one `Problem` that has these fields."""
        return cls([Problem(code, path, message, hint)])

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:_MAX_PRINTED_PROBLEMS]]
        if len(self.problems) > _MAX_PRINTED_PROBLEMS:
            lines.append(f"... and {len(self.problems) - _MAX_PRINTED_PROBLEMS} more")
        if len(lines) > 1:
            lines.insert(0, f"{len(self.problems)} problems")
        return (f"{self.file}: " if self.file else "") + "\n  ".join(lines)


class UnsettledError(InvalidError):
    """The file does not specify something that affects the outputs, so an option is required."""

    arguments: Sequence[str] = ()
    """Command-line arguments that set every missing option to its most likely value."""
    command: Sequence[str] = ()
    """The failed command line, which the message repeats in front of `arguments`."""

    def __str__(self) -> str:
        if not self.arguments:
            return super().__str__()
        line = shlex.join([*self.command, *self.arguments])
        return f"{super().__str__()}\n  If these values match the training script, use:\n    {line}"


class UnsupportedError(InvalidError):
    """The file uses a feature that the model cannot represent."""


class GenomekitWarning(UserWarning):
    """A notice, such as that a default was assumed for a value that a file does not specify."""


def suggest_name(name: object, choices: Iterable[str]) -> str:
    """Return a hint for an unknown `name`: the closest of `choices`, or else all of them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if matches := difflib.get_close_matches(str(name)[:100].lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[matches[0]]!r}?"
    return f"Use one of: {', '.join(by_lower_case.values())}."


def check_integer_range(name: str, value: object, minimum: int, maximum: int) -> None:
    """Raise `UsageError` for the argument `name` unless `value` is an integer within the bounds."""
    if not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        raise UsageError(f"{name} must be an integer from {minimum} to {maximum}, got {value!r}")


def check_positive_number(name: str, value: object, *, allow_zero: bool = False) -> None:
    """Raise `UsageError` for the argument `name` unless `value` is finite and positive."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or not (value or allow_zero):
        expected = "0 or more" if allow_zero else "above 0"
        raise UsageError(f"{name} must be {expected} and finite, got {value!r}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import the optional `module`, or raise `MissingDependencyError` naming its `extra`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f'{module} is required: in the genomekit checkout, run pip install ".[{extra}]"'
        ) from error
