"""The activation of each layer, from the option `activations` or the names in a file."""

import re
from collections.abc import Mapping
from typing import Literal

from genomekit.errors import Problem, UsageError, suggest_name
from genomekit.formats.activations import (
    ACTIVATION_NAMES,
    find_activation,
    normalize_activation_name,
)
from genomekit.formats.custom_functions import (
    find_function,
    format_formula_hint,
    format_function_flags,
    sanitize_name,
)
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.layered.stacking import extract_integers
from genomekit.model import Activation
from genomekit.model.activation import IDENTITY, UnknownActivation
from genomekit.model.layered import SoftmaxKind

PRELU = "prelu"
UNKNOWN_ACTIVATION = UnknownActivation("identity")

_SOFTMAX_KINDS: dict[str, Literal[True, "log"]] = {"softmax": True, "log_softmax": "log"}
_KNOWN_NAMES = (*ACTIVATION_NAMES, *_SOFTMAX_KINDS, PRELU)
_CANONICAL_NAMES = {normalize_activation_name(name): name for name in _KNOWN_NAMES}
# Libraries disagree about these, so the name alone does not determine the function.
_AMBIGUOUS_NAMES = {
    "gelu": "gelu is exact, and gelu_tanh is the approximation with tanh",
    "hardsigmoid": "hardsigmoid has the slope 1/6, and another slope needs --function",
}


def resolve_activation_names(
    layer_count: int, stored: Mapping[str, str], context: ImportContext
) -> list[str]:
    """Return one canonical name per layer, from the option `activations` or else from `stored`.

    A name is empty if neither gives it. Each guess is recorded in `context`.
    """
    option = context.options.get("activations")
    ordered = [] if "layers" in context.options else _order_stored_activations(stored, layer_count)
    if option is None and len(ordered) != layer_count:
        example = "relu,identity" if layer_count > 1 else "identity"
        context.record_guess(
            f"the file does not give the activation of each of its {layer_count} layers",
            f"Pass them as in --option activations={example}.",
            activations=example,
        )
        return [""] * layer_count
    names = [_get_canonical_name(name, context) for name in (ordered if option is None else option)]
    _report_unknown_names(names, context)
    if option is None:
        _report_ambiguous_names(names, context)
    if len(names) == 1 < layer_count:
        context.record_guess(
            f"activations has one name for {layer_count} layers, and the last layer often differs",
            f"Pass the last one too, as in --option activations={names[0]},identity "
            f"or {names[0]},{names[0]}.",
            activations=f"{names[0]},identity",
        )
        return names * layer_count
    if len(names) == 2 < layer_count:
        return names[:1] * (layer_count - 1) + names[1:]
    if len(names) != layer_count:
        raise UsageError(f"activations has {len(names)} names for {layer_count} layers")
    return names


def get_layer_function(name: str, context: ImportContext) -> tuple[Activation, SoftmaxKind]:
    """Return the `activation` and the `softmax` of a layer, for the canonical `name`."""
    if custom := find_function(context.functions, name):
        return custom, False
    if name in _SOFTMAX_KINDS:
        return IDENTITY, _SOFTMAX_KINDS[name]
    return find_activation(name) or UNKNOWN_ACTIVATION, False


def report_missing_function(name: str, context: ImportContext, path: str = "$") -> None:
    """Record that the file uses the activation `name` at `path`, and has no formula for it."""
    message, hint = f"there is no activation {name!r}", format_formula_hint(name)
    context.record_missing_function(name, Problem("unknown-function", path, message, hint))


def _order_stored_activations(stored: Mapping[str, str], layer_count: int) -> list[str]:
    """Return the file's activation names in layer order, if their keys determine that order."""
    if len({re.sub(r"\d+", "", key) for key in stored}) == 1:
        return [stored[key] for key in sorted(stored, key=extract_integers)]
    output_keys = [key for key in stored if re.search("(?i)out|final|last", key)]
    hidden_names = [stored[key] for key in stored if key not in output_keys]
    if len(output_keys) == len(hidden_names) == 1:
        return hidden_names * (layer_count - 1) + [stored[output_keys[0]]]
    return []


def _get_canonical_name(name: str, context: ImportContext) -> str:
    """Return the spelling of `name` in `context.functions` or among the built-in functions."""
    if custom := find_function(context.functions, name):
        return str(custom.name)
    return _CANONICAL_NAMES.get(normalize_activation_name(name), sanitize_name(name))


def _report_unknown_names(names: list[str], context: ImportContext) -> None:
    """Raise `UsageError` for unknown names in the option, and record those from the file."""
    known_names = [*_KNOWN_NAMES, *context.functions]
    unknown_names = [name for name in dict.fromkeys(names) if name not in known_names]
    if unknown_names and "activations" in context.options:
        raise UsageError(
            f"there is no activation {' or '.join(map(repr, unknown_names))}. "
            f"{suggest_name(unknown_names[0], known_names)} For a custom one, pass its formula "
            f"in x with functions=, or as {format_function_flags(unknown_names)}."
        )
    for name in unknown_names:
        report_missing_function(name, context)


def _report_ambiguous_names(names: list[str], context: ImportContext) -> None:
    for name, explanation in _AMBIGUOUS_NAMES.items():
        if name in names and name not in context.functions:
            context.record_guess(
                f"the file names the activation {name}, which has several definitions",
                f"Confirm it with the option activations: {explanation}.",
                activations=",".join(names),
            )
