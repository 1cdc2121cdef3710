"""Derive the formula of a Python function by symbolic execution, which needs no source code."""

from collections.abc import Callable
from functools import lru_cache

from genomekit.errors import InvalidError
from genomekit.formats.custom_functions.comparison import evaluate_function, find_mismatch
from genomekit.formats.custom_functions.sandbox import wrap_value
from genomekit.formats.custom_functions.symbols import DerivationError, ExpressionGraph, Symbol
from genomekit.model import Activation
from genomekit.model.activation import make_formula_activation

MAX_PATHS = 200
DERIVED_TOLERANCE = 1e-9
SUPPLIED_TOLERANCE = 1e-6
"""Larger than `DERIVED_TOLERANCE`, since the function may use single precision."""

_FINGERPRINT_ARGUMENTS = -1.7, 0.3, 2.9

type ScalarFunction = Callable[[float], float]


def derive_activation(function: ScalarFunction, name: str) -> Activation:
    """Return the verified formula of `function`, as an activation called `name`.

    Parsing and verification are cached. The trace is not, because a script can change a global
    constant between two calls. Raises `DerivationError` if `function` is not plain arithmetic.
    """
    result = _verify_formula(function, trace_formula(function), name)
    if isinstance(result, str):
        raise DerivationError(result)
    return result


@lru_cache(maxsize=256)
def _verify_formula(function: ScalarFunction, formula: str, name: str) -> Activation | str:
    """Return the activation, or the cause of its rejection, so that both are cached."""
    try:
        activation = make_formula_activation(formula, name=name)
    except InvalidError as error:
        return error.problems[0].message
    mismatch = find_mismatch(function, activation, DERIVED_TOLERANCE)
    return f"{formula} does not match it: {mismatch}" if mismatch else activation


def describe_activation_mismatch(function: ScalarFunction, activation: Activation) -> str | None:
    """Describe an argument at which `activation` differs from `function`, if there is one."""
    try:
        derived = derive_activation(function, "derived")
    except DerivationError:
        derived = None
    fingerprint = evaluate_function(function, _FINGERPRINT_ARGUMENTS).tobytes()
    return _compare_activation(function, activation, derived, fingerprint)


@lru_cache(maxsize=256)
def _compare_activation(
    function: ScalarFunction, activation: Activation, derived: Activation | None, _: bytes
) -> str | None:
    """The last parameter is only a cache key, which changes with the constants of `function`."""
    return find_mismatch(function, activation, SUPPLIED_TOLERANCE, derived)


def trace_formula(function: ScalarFunction) -> str:
    """Run `function` on a symbol once for each path, and return the unverified formula."""
    graph, path_count = ExpressionGraph(), 0

    def run_path(decisions: dict[int, bool]) -> Symbol | None:
        """Return the result, or None if `function` rejects the arguments that take this path."""
        graph.decisions = decisions
        try:
            return graph.convert_value(wrap_value(graph, function)(graph.x))
        except ArithmeticError, ValueError, AssertionError:
            return None
        except Exception as error:
            graph.raise_error(f"it is not plain arithmetic ({type(error).__name__}: {error})")
        finally:
            if graph.error:
                raise graph.error from None

    def explore_paths(prefix: dict[int, bool]) -> Symbol | None:
        """Return the result over all paths that start with the decisions in `prefix`."""
        nonlocal path_count
        path_count += 1
        decisions = dict(prefix)
        result = run_path(decisions)
        if path_count > MAX_PATHS:
            graph.raise_error(f"it has over {MAX_PATHS} combinations of branches")
        while len(decisions) > len(prefix):
            index, _ = decisions.popitem()
            other = explore_paths(decisions | {index: False})
            if result is None:
                result = other
            elif other is not None and other is not result:
                result = graph.apply_operation("where", graph.symbols[index], result, other)
        return result

    result = explore_paths({})
    if result is None:
        graph.raise_error("it raises an exception for every argument")
    try:
        return graph.format_formula(result)
    except RecursionError:
        graph.raise_error("its operations are nested too deeply")
