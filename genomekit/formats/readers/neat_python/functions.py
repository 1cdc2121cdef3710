"""neat-python's built-in activations, and the identification of the functions of a script."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from genomekit.errors import UsageError
from genomekit.formats.activations import CLIP, SELU, build_activation_table
from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.custom_functions import find_function, sanitize_name
from genomekit.formats.custom_functions.derivation import (
    derive_activation,
    describe_activation_mismatch,
)
from genomekit.formats.custom_functions.symbols import DerivationError
from genomekit.formats.fields import Fields, truncate_repr
from genomekit.formats.readers.neat_python.objects import get_function_name
from genomekit.model import Activation

ACTIVATIONS = build_activation_table(
    sigmoid=Activation("sigmoid", in_scale=5.0, low=-60.0, high=60.0),
    tanh=Activation("tanh", in_scale=2.5),  # Clamping at 60 would not change the result.
    sin=Activation("sin", in_scale=5.0, low=-60.0, high=60.0),
    gauss=Activation("gaussian", in_scale=5**0.5, low=-3.4 * 5**0.5, high=3.4 * 5**0.5),
    relu="relu",
    softplus=Activation("softplus", in_scale=5.0, low=-60.0, high=60.0, out_scale=0.2),
    elu="elu",
    lelu=Activation("leaky_relu", parameter=0.005),
    selu=SELU,
    identity="identity",
    clamped=CLIP,
    inv="reciprocal",
    log=Activation("log", low=1e-7),
    exp=Activation("exp", low=-60.0, high=60.0),
    abs="abs",
    hat=Activation("abs", low=-1.0, high=1.0, out_scale=-1.0, out_shift=1.0),
    square="square",
    cube="cube",
)
"""neat-python's activations, by name. Its aggregations have the names in `AGGREGATIONS`."""


def resolve_function(builder: GenomeBuilder, name: str, function: Any, path: str) -> Activation:
    """Return the activation for `function`, which a script registered as `name`.

    `function` is live or a `PickleStub`. If it has no formula, `builder` records that at `path`.
    Raises `UsageError` if the formula in `builder.functions` differs from a live `function`.
    """
    is_live = callable(function)
    if supplied := find_function(builder.functions, name, f"{name}_activation"):
        if is_live and (mismatch := describe_activation_mismatch(function, supplied)):
            raise UsageError(
                f"functions[{supplied.name!r}] differs from the script's function: {mismatch}"
            )
        return supplied
    if builtin := _find_builtin_activation(function):
        return builtin
    if not is_live:
        actual_name = truncate_repr(get_function_name(function, "activation").lstrip("."))
        return builder.add_missing_function(name, f"is a custom function ({actual_name})", path)
    try:
        return derive_activation(function, sanitize_name(name))
    except DerivationError as error:
        return builder.add_missing_function(name, f"has no derivable formula: {error}", path)


def _find_builtin_activation(function: Any) -> Activation | None:
    activation = ACTIVATIONS.get(get_function_name(function, "activation"))
    if activation is None or not callable(function):
        return activation
    # A script's module may be named like neat-python's, and a wrapper copies `__module__`.
    is_original = getattr(function, "__globals__", {}).get("__name__") == "neat.activations"
    return (
        activation
        if is_original or not describe_activation_mismatch(function, activation)
        else None
    )


def assign_function_names(functions: Mapping[Any, Any], registered: Fields) -> dict[Any, str]:
    """Return a name for each node's function in `functions`, since a network stores no names.

    It is the name in `registered`, or else the function's own without `_activation`. If several
    custom functions have one name, as lambdas do, each gets `@` and the id of its first node.
    """
    registered_names = {id(function): name for name, function in registered.items()}
    node_ids: dict[str, dict[object, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for node_id, function in functions.items():
        name = registered_names.get(id(function)) or _get_short_name(function)
        is_global = isinstance(function, PickleStub) and function.args is None
        identity = (function.module, function.name) if is_global else id(function)
        node_ids[str(name)][identity].append(node_id)
    names: dict[Any, str] = {}
    for name, groups in node_ids.items():
        custom_groups = [
            group for group in groups.values() if not _find_builtin_activation(functions[group[0]])
        ]
        for group in groups.values():
            is_unique = len(groups) == 1 or custom_groups == [group]
            names |= dict.fromkeys(group, name if is_unique else f"{name}@{group[0]}")
    return names


def _get_short_name(function: Any) -> str:
    match function:
        case PickleStub(args=None):
            names = [function.name]
        case PickleStub(args=(PickleStub(args=tuple(code_arguments)), *_)):
            # dill and cloudpickle save the code object, whose name follows its file name.
            names = [item for item in code_arguments[:20] if isinstance(item, str)][1:]
        case _:
            names = [str(getattr(function, "__name__", "function"))]
    return next(iter(names), "function")[:200].removesuffix("_activation")
