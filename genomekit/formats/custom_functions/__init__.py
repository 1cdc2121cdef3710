"""The argument `functions`: the formulas of activations that a file only names.

`derivation` obtains a formula from a Python function, by running it on the `symbols` in the
namespace that `sandbox` builds. `comparison` checks a formula against a function.
"""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Self

from genomekit.errors import InvalidError, UnsupportedError, UsageError, suggest_name
from genomekit.model import Activation, Genome, Model
from genomekit.model.activation import make_formula_activation

type Functions = Mapping[str, str | Callable[[float], float]]
"""By activation name, a formula in `x`, or a Python function to derive the formula from."""

MAX_NAME_LENGTH = 100
_MAX_PRINTED_NAMES = 50


class MissingFormulaError(UnsupportedError):
    """A network has custom activations whose formulas were not supplied."""

    names: Sequence[str] = ()
    """The keys that `functions` lacks."""
    arguments: Sequence[str] = ()
    """Command-line arguments that set every other missing option to its most likely value."""

    @classmethod
    def merge_errors(cls, errors: Sequence[Self]) -> Self:
        """Return one error with each name and each distinct message of `errors`."""
        problems = {problem.message: problem for error in errors for problem in error.problems}
        merged = cls(problems.values(), errors[0].file)
        merged.names = list(dict.fromkeys(name for error in errors for name in error.names))
        merged.arguments = errors[0].arguments
        return merged

    def __str__(self) -> str:
        if len(self.names) < 2 and not self.arguments:
            return super().__str__()
        function_flags = format_function_flags(self.names[:_MAX_PRINTED_NAMES])
        flags = f"{shlex.join(self.arguments)} {function_flags}".strip()
        return f"{super().__str__()}\n  Replace each FORMULA, and add to the command:\n    {flags}"


def parse_functions(functions: Functions | None) -> dict[str, Activation]:
    """Return the activation for each name in `functions`, or raise `UsageError`."""
    if not isinstance(functions, Mapping | None):
        raise UsageError(
            "functions must be a dict of formulas by name, such as "
            f"{{'swish': 'x / (1 + exp(-x))'}}, got {type(functions).__name__}"
        )
    return {name: _parse_function(name, value) for name, value in (functions or {}).items()}


def _parse_function(name: object, value: object) -> Activation:
    if not (isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise UsageError(
            f"a function's name must be 1 to {MAX_NAME_LENGTH} printable characters, got {name!r}"
        )
    if isinstance(value, str):
        return _parse_formula(name, value)
    if not callable(value):
        actual = type(value).__name__
        raise UsageError(f"functions[{name!r}] must be a formula or a function, got {actual}")
    # Imported here, since every command that reads a file imports this module.
    from genomekit.formats.custom_functions.derivation import derive_activation
    from genomekit.formats.custom_functions.symbols import DerivationError

    try:
        return derive_activation(value, name)
    except DerivationError as error:
        raise UsageError(
            f"no formula can be derived from functions[{name!r}]: {error}. Pass it as a string."
        ) from None


@lru_cache(maxsize=256)
def _parse_formula(name: str, formula: str) -> Activation:
    try:
        return make_formula_activation(formula, name=name)
    except InvalidError as error:
        problem = error.problems[0]
        raise UsageError(
            f"the formula of {name!r} is invalid: {problem.message}. {problem.hint}"
        ) from None


def find_function(functions: Mapping[str, Activation], *names: str) -> Activation | None:
    """Return the entry for the first of `names` that has one, preferring the exact letter case."""
    if not functions:
        return None
    by_lower_case = {name.lower(): activation for name, activation in functions.items()}
    matches = [*map(functions.get, names), *(by_lower_case.get(name.lower()) for name in names)]
    return next(filter(None, matches), None)


def resolve_option(
    option: str, name: str, functions: Mapping[str, Activation], table: Mapping[str, Activation]
) -> Activation:
    """Return the entry of `functions` or `table` that `option` names, or raise `UsageError`."""
    if activation := find_function(functions, name) or find_function(table, name):
        return activation
    hint = f"{suggest_name(name, table)} If it is custom: {format_formula_hint(name)}"
    raise UsageError(f"{option}={name!r} is not a built-in activation. {hint}")


def list_unused_functions(
    functions: Mapping[str, Activation], models: Iterable[Model]
) -> list[str]:
    """Return the names in `functions` whose formula is in none of `models`."""
    if not functions:
        return []
    used_formulas = {
        part.activation.formula
        for model in models
        for part in (model.nodes if isinstance(model, Genome) else model.layers)
    }
    return [name for name, function in functions.items() if function.formula not in used_formulas]


def fill_placeholders(model: Model, functions: Mapping[str, Activation]) -> Model:
    """Return `model` with the formulas of `functions` that its provenance asks for."""
    if not (functions and isinstance(model, Genome) and (provenance := model.provenance)):
        return model
    unresolved, activations = list(provenance.unresolved), {}
    for name, activation in functions.items():
        for guess in [text for text in unresolved if format_function_flags([name]) in text]:
            unresolved.remove(guess)
            activations[Activation("identity", name=name)] = activation
    if not activations:
        return model
    return model.replace(
        nodes=[
            replace(node, activation=activations.get(node.activation, node.activation))
            for node in model.nodes
        ],
        provenance=provenance.replace(unresolved=unresolved),
        fitness=model.fitness,
        task=model.task,
    )


def sanitize_name(name: str) -> str:
    """Return `name` from a file, truncated and with `?` for each unprintable character."""
    return "".join(char if char.isprintable() else "?" for char in name[:MAX_NAME_LENGTH]) or "?"


def format_function_flags(names: Iterable[str]) -> str:
    """Return a `--function` flag for each of `names`, quoted for a shell."""
    return " ".join(f"--function {shlex.quote(name)}='FORMULA'" for name in names)


def format_formula_hint(name: str) -> str:
    """Return the hint that shows how to supply the formula of the activation `name`."""
    return (
        f"Pass its formula in x, as {format_function_flags([name])} "
        f"or functions={{{name!r}: 'FORMULA'}}."
    )
