"""A file from `model.save_weights()`, which has neither the activations nor the connections."""

import re
from itertools import pairwise

import numpy as np

from genomekit.errors import InvalidError, UnsupportedError, suggest_name
from genomekit.formats.custom_functions import sanitize_name
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.keras_model.layers import (
    ACTIVATION_CLASSES,
    NEUTRAL_CLASSES,
    SHAPE_CLASSES,
)
from genomekit.formats.readers.keras_model.weights import (
    StoredLayer,
    WeightsFile,
    remove_container,
    split_numbered_name,
)
from genomekit.formats.readers.layered.assembly import build_layers
from genomekit.model import Layer
from genomekit.model.arrays import FloatArray

_CONFIG_HINT = "Pass the result of model.to_json() with --config, or save with model.save()."

_KERNEL_NAME = re.compile(r"(kernel(_\d+)?|_W(_\d+)?|param_0)(:\d+)?$")
_LAYERS_HINT = "Name the Dense layers to use, in order, with --option layers=A,B."
# The default names of the layers whose whole effect the option `activations` can state.
_TRANSPARENT_STEMS = {
    name.lower()
    for name in (*NEUTRAL_CLASSES, *ACTIVATION_CLASSES, *SHAPE_CLASSES, "Sequential", "Functional")
}


def build_dense_layers(file: WeightsFile, context: ImportContext) -> tuple[Layer, ...]:
    """Return the Dense layers of `file`, and record a guess for what the options do not give."""
    stored = {_shorten_name(layer.name, file): layer for layer in file.layers}
    pairs = {
        name: pair
        for name, layer in stored.items()
        if _may_be_dense(layer, file) and (pair := _find_dense_pair(layer))
    }
    for name, layer in stored.items():
        for _, array in layer.weights if name not in pairs else ():
            if array is None or array.squeeze().ndim > 1:
                message = "the arrays are not those of one Dense layer in float32"
                path = f"layer {name!r}"
                raise UnsupportedError.from_problem("unsupported", path, message, _CONFIG_HINT)
    if not pairs:
        message = "the HDF5 file has no Keras model and no weights of a Dense layer"
        raise InvalidError.from_problem("unknown-format", "$", message, "Use model.save().")
    names = context.options.get("layers") or list(pairs)
    for name in names:
        if name not in pairs:
            message, hint = f"there is no Dense layer {name!r}", suggest_name(name, pairs)
            raise InvalidError.from_problem("no-such-layer", "$", message, hint)
        if not all(array.size and np.isfinite(array).all() for array in pairs[name]):
            message, hint = (
                "an array is empty, or has a value that is not finite",
                "Train it again.",
            )
            raise InvalidError.from_problem("not-finite", f"layer {name!r}", message, hint)
    if "layers" not in context.options:
        _record_missing_structure(file, stored, names, context)
    if any(pairs[a][0].shape[1] != len(pairs[b][0]) for a, b in pairwise(names)):
        shapes = ", ".join(f"{name} {pairs[name][0].shape}" for name in names[:12])
        message = f"these layers do not form one chain: {shapes}"
        hint = f"{_LAYERS_HINT} {_CONFIG_HINT}"
        raise InvalidError.from_problem("shape-mismatch", "$", message, hint)
    return build_layers([pairs[name] for name in names], context)


def _shorten_name(name: str, file: WeightsFile) -> str:
    return sanitize_name(name if file.is_legacy else remove_container(name) or name)


def _may_be_dense(layer: StoredLayer, file: WeightsFile) -> bool:
    """Return whether the names allow a Dense layer. An Embedding or a PReLU has a matrix too."""
    if file.is_legacy:
        return bool(layer.weights and _KERNEL_NAME.search(layer.weights[0][0]))
    parent, _, name = layer.name.rpartition("/")
    is_named_by_class = remove_container(f"{parent.rpartition('/')[2]}/{name}") is not None
    return split_numbered_name(name)[0] == "dense" if is_named_by_class else "embed" not in name


def _find_dense_pair(layer: StoredLayer) -> tuple[FloatArray, FloatArray] | None:
    """Return the kernel and the biases of `layer`, if it has just those."""
    arrays = [array for _, array in layer.weights]
    if any(array is None or array.dtype.kind != "f" for array in arrays):
        return None
    match arrays:
        case [np.ndarray(shape=(_, width)) as kernel]:
            return kernel, np.zeros(width)
        case [np.ndarray(shape=(_, width)) as kernel, np.ndarray(shape=(count,)) as biases]:
            return (kernel, biases) if count == width else None
    return None


def _record_missing_structure(
    file: WeightsFile, stored: dict[str, StoredLayer], names: list[str], context: ImportContext
) -> None:
    """Record a guess unless the model is evidently the Dense layers `names`, in that order."""
    others = [name for name in stored if name not in names and not _is_transparent(stored[name])]
    if others:
        context.record_guess(
            f"the file has only weights, which do not determine the effect of the layers "
            f"{', '.join(others[:12])}",
            f"{_CONFIG_HINT} If they are only inputs, dropout or activations: {_LAYERS_HINT}",
        )
    # A subclassed model stores its layers by attribute name, and nested models by class.
    elif not file.is_legacy and len(names) > 1 and not _is_one_list(stored, names):
        message = "the file does not give the order of its layers"
        context.record_guess(message, _LAYERS_HINT, layers=",".join(names))


def _is_one_list(stored: dict[str, StoredLayer], names: list[str]) -> bool:
    return all(
        remove_container(stored[name].name) and split_numbered_name(name)[0] == "dense"
        for name in names
    )


def _is_transparent(layer: StoredLayer) -> bool:
    stem = split_numbered_name(layer.name.rpartition("/")[2])[0].lower()
    is_input = "input" in stem.split("_")
    return not layer.weights and (is_input or stem.replace("_", "") in _TRANSPARENT_STEMS)
