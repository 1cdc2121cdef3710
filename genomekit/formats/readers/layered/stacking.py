"""Inference of each layer's weights and biases, the order of the layers and their orientation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, permutations
from typing import NamedTuple

import numpy as np

from genomekit.errors import InvalidError, UnsupportedError, suggest_name
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.layered import unused_arrays
from genomekit.formats.readers.layered.arrays import ArrayCollection, NamedArray

_MAX_PERMUTED_GROUPS = 7
_RECURRENT_NAME = re.compile("(?i)(?<![a-z])(?:hh|rec|recurrent)(?![a-z])")
_LAYERS_HINT = "Name the layers to use, in order, with --option layers=A,B."


class LayerArrays(NamedTuple):
    weights: NamedArray
    biases: NamedArray | None

    @property
    def name(self) -> str:
        return self.weights.layer_name or self.weights.name

    def get_weights(self, orientation: str) -> np.ndarray:
        """Return the weights as `(input_count, output_count)`, if stored in `orientation`."""
        return self.weights.values if orientation == "in_out" else self.weights.values.T


class LayerStack(NamedTuple):
    """One interpretation of a file's arrays."""

    layers: Sequence[LayerArrays]
    orientation: str

    @property
    def order(self) -> str:
        """The layer names, in the form that the option `layers` takes."""
        return ",".join(layer.name for layer in self.layers)

    @property
    def has_biases(self) -> bool:
        return any(layer.biases for layer in self.layers)

    def has_consistent_shapes(self) -> bool:
        shapes = [layer.get_weights(self.orientation).shape for layer in self.layers]
        return (
            all(len(shape) == 2 and 0 not in shape for shape in shapes)
            and all(previous[1] == current[0] for previous, current in pairwise(shapes))
            and all(
                biases is None or (biases.values.size == width == max(biases.values.shape or [1]))
                for (_, biases), (_, width) in zip(self.layers, shapes, strict=True)
            )
        )


def infer_layer_stack(collection: ArrayCollection, context: ImportContext) -> LayerStack:
    """Return the interpretation with consistent shapes, and record a guess if there are several.

    Raises `InvalidError` if there is none.
    """
    options = context.options
    collection = unused_arrays.drop_training_state(collection)
    collection = unused_arrays.drop_ignored(collection, options.get("ignore", ()))
    if any(array.role == "weight" for array in collection.arrays):
        orders = _list_named_orders(collection, options.get("layers"))
    else:
        orders = _list_unnamed_orders(collection.arrays, options.get("biases"))
    orientations = [options["orientation"]] if "orientation" in options else ["out_in", "in_out"]
    stacks = [LayerStack(layers, orientation) for layers in orders for orientation in orientations]
    stacks = [stack for stack in stacks if stack.has_consistent_shapes()]
    if not stacks:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in collection.arrays[:12])
        message = f"these arrays do not form one chain of dense layers: {shapes or 'none'}"
        hint = f"Check them. {_LAYERS_HINT}"
        raise InvalidError.from_problem("shape-mismatch", "$", message, hint)
    if orientation := _infer_orientation(stacks[0].layers, collection.is_torch):
        conventional = [stack for stack in stacks if stack.orientation == orientation]
        if not collection.is_torch and 0 < len(conventional) < len(stacks):
            message = f"took orientation={orientation}, as the arrays' names suggest"
            context.record_assumption(message)
        stacks = conventional or stacks
    if "layers" not in options:
        used_names = {array.name for layer in stacks[0].layers for array in layer if array}
        unused_arrays.check_unused(collection, used_names, context)
    _record_ambiguities(stacks, context)
    return stacks[0]


def extract_integers(name: str) -> list[int]:
    """Return the integers in `name`, as a key for sorting in natural order."""
    return [int(digits) for digits in re.findall("[0-9]{1,9}", name)]


def _record_ambiguities(stacks: Sequence[LayerStack], context: ImportContext) -> None:
    """Record a guess for each way in which the first of `stacks` differs from the others."""
    first, *others = stacks
    if any(other.has_biases != first.has_biases for other in others):
        message = "the shapes do not determine whether some arrays are biases"
        hint = "Pass --option biases=yes or --option biases=no."
        context.record_guess(message, hint, biases="yes" if first.has_biases else "no")
    elif any(other.order != first.order for other in others):
        orders = " or ".join(list(dict.fromkeys(stack.order for stack in stacks))[:3])
        context.record_guess(f"the layer order can be {orders}", _LAYERS_HINT, layers=first.order)
    matrices = (layer.weights.values for layer in first.layers)
    is_symmetric = all(np.array_equal(matrix, matrix.T) for matrix in matrices)
    if not is_symmetric and any(other.layers is first.layers for other in others):
        message = "the shapes of the weights allow both orientations"
        hint = "Pass --option orientation=in_out for x @ W, or orientation=out_in for W @ x."
        context.record_guess(message, hint, orientation=first.orientation)


def _infer_orientation(layers: Sequence[LayerArrays], is_torch: bool) -> str | None:
    """Return the orientation of PyTorch, Keras or scikit-learn if the names are that library's."""
    names = [layer.weights.name for layer in layers]
    if all(re.search(r"(^|\.)weight$", name) for name in names):
        return "out_in" if is_torch or "." in names[0] else None
    return "in_out" if all(re.search("kernel|coefs_", name) for name in names) else None


def _list_named_orders(
    collection: ArrayCollection, layer_names: Sequence[str] | None
) -> list[list[LayerArrays]]:
    """Return the candidate layer orders for arrays with roles, starting with the saved order."""
    layers = _pair_named_arrays(collection)
    if layer_names is not None:
        return [[_find_layer(name, layers) for name in layer_names]]
    _check_dense(collection, layers)
    # Integers order the layers that share a name; only the shapes can order those groups.
    layers_by_stem = defaultdict(list)
    for layer in layers:
        layers_by_stem[re.sub(r"\d+", "", layer.name)].append(layer)
    groups = [
        sorted(group, key=lambda layer: extract_integers(layer.name))
        for group in layers_by_stem.values()
    ]
    if len(groups) <= _MAX_PERMUTED_GROUPS:
        return [list(chain(*order)) for order in permutations(groups)]
    return [list(chain(*groups))] if collection.is_ordered else []


def _pair_named_arrays(collection: ArrayCollection) -> list[LayerArrays]:
    weights = [array for array in collection.arrays if array.role == "weight"]
    biases = [array for array in collection.arrays if array.role == "bias"]
    bias_by_layer = {array.layer_name: array for array in biases}
    matched_names = bias_by_layer.keys() & {array.layer_name for array in weights}
    if len(matched_names) < len(biases) == len(weights) and collection.is_ordered:
        # The names differ, as with w_input_hidden and b_hidden, so pair by index.
        weights, biases = _sort_naturally(weights), _sort_naturally(biases)
        return list(map(LayerArrays, weights, biases, strict=True))
    return [LayerArrays(array, bias_by_layer.get(array.layer_name)) for array in weights]


def _check_dense(collection: ArrayCollection, layers: Sequence[LayerArrays]) -> None:
    """Raise `UnsupportedError` for a convolution, a normalisation or a recurrent layer."""
    used_names = {array.name for layer in layers for array in layer if array}
    for array in collection.arrays:
        name, is_used = array.name, array.name in used_names
        if is_used and (array.values.ndim == 2 or array.role == "bias"):
            continue
        if is_used or re.search("running_(mean|var)", name):
            message = f"{name} has the shape {array.values.shape}, so its layer is not dense"
            hint = "Only dense layers are supported."
            if is_used and array.values.ndim == 1:
                hint += " If these are the slopes of a PReLU, pass --option activations=prelu,LAST."
            raise UnsupportedError.from_problem("unsupported", name, message, hint)
    if any(_RECURRENT_NAME.search(layer.weights.name) for layer in layers):
        message = "the array names indicate a recurrent layer, and only dense layers are supported"
        raise UnsupportedError.from_problem("unsupported", "$", message, f"If not: {_LAYERS_HINT}")


def _list_unnamed_orders(
    arrays: Sequence[NamedArray], has_biases: bool | None
) -> list[list[LayerArrays]]:
    """Return the distinct interpretations with biases, and then the one without."""
    orders = {}
    for layers in _pair_unnamed_arrays(arrays) if arrays and has_biases is not False else ():
        orders[tuple(array.name for layer in layers for array in layer if array)] = layers
    without_biases = [[LayerArrays(array, None) for array in arrays]]
    return [*orders.values(), *(without_biases if arrays and not has_biases else [])]


def _pair_unnamed_arrays(arrays: Sequence[NamedArray]) -> Iterator[list[LayerArrays]]:
    half, remainder = divmod(len(arrays), 2)
    if not remainder:
        for first, second in (arrays[::2], arrays[1::2]), (arrays[:half], arrays[half:]):
            yield list(map(LayerArrays, first, second, strict=True))
            yield list(map(LayerArrays, second, first, strict=True))
    # A separate list of bias vectors with equal lengths was collected as one matrix.
    for weights, (name, rows) in (arrays[:-1], arrays[-1]), (arrays[1:], arrays[0]):
        if rows.ndim == 2 and len(rows) == len(weights) > 1:
            biases = [NamedArray(name, row) for row in rows]
            yield list(map(LayerArrays, weights, biases, strict=True))


def _find_layer(name: str, layers: Sequence[LayerArrays]) -> LayerArrays:
    for layer in layers:
        if name in (layer.name, layer.weights.name):
            return layer
    hint = suggest_name(name, [layer.name for layer in layers])
    raise InvalidError.from_problem("no-such-layer", "$", f"there is no layer {name!r}", hint)


def _sort_naturally(arrays: list[NamedArray]) -> list[NamedArray]:
    is_numbered = all(extract_integers(array.name) for array in arrays)
    return sorted(arrays, key=lambda array: extract_integers(array.name)) if is_numbered else arrays
