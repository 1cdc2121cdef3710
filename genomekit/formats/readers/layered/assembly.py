"""Construction of a layered model from a file's arrays and activation names."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from genomekit.errors import InvalidError, UnsupportedError, UsageError
from genomekit.formats.activations import normalize_activation_name
from genomekit.formats.custom_functions import find_function
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.layered.activation_names import (
    PRELU,
    get_layer_function,
    resolve_activation_names,
)
from genomekit.formats.readers.layered.array_files import get_array_names
from genomekit.formats.readers.layered.arrays import ArrayCollection, NamedArray
from genomekit.formats.readers.layered.chain import DenseChain, NotDenseError
from genomekit.formats.readers.layered.stacking import extract_integers, infer_layer_stack
from genomekit.formats.readers.layered.unused_arrays import drop_ignored, drop_training_state
from genomekit.formats.readers.native import parse_document
from genomekit.model import Layer, LayeredModel, Model
from genomekit.model.arrays import FloatArray


def assemble_model(collection: ArrayCollection, context: ImportContext) -> Model:
    """Build the layered model in `collection`, recording each guess in `context`.

    Raises `InvalidError` if the arrays are not dense layers, and `UsageError` for a wrong option.
    """
    for array in collection.arrays:
        if array.role and not (array.values.size and np.isfinite(array.values).all()):
            message = "the array is empty, is quantised, or has a value that is not finite"
            raise InvalidError.from_problem("not-finite", array.name, message, "Save valid floats.")
    if collection.record is not None:
        model = _restore_model(collection, collection.record)
        if context.options and not _has_activations(model, context):
            raise UsageError(f"the options {context.options} differ from the model in the file")
        return model
    slopes = _find_slopes(collection, context)
    slope_names = {array.name for array in slopes}
    arrays = [array for array in collection.arrays if array.name not in slope_names]
    stack = infer_layer_stack(replace(collection, arrays=arrays), context)
    pairs = []
    for layer in stack.layers:
        weights = layer.get_weights(stack.orientation)
        biases = layer.biases.values.ravel() if layer.biases else np.zeros(weights.shape[1])
        pairs.append((weights, biases))
    layers = build_layers(pairs, context, collection.activations, [x.values for x in slopes])
    provenance = context.build_provenance(collection.tool)
    return LayeredModel(layers=layers, fitness=collection.fitness, provenance=provenance)


def build_layers(
    pairs: Sequence[tuple[FloatArray, FloatArray]],
    context: ImportContext,
    stored: Mapping[str, str] | None = None,
    slopes: Sequence[FloatArray] = (),
) -> tuple[Layer, ...]:
    """Return dense layers with the activations that the option `activations` or the file gives.

    Args:
        pairs: Each layer's weights, shaped (input_count, output_count), and its biases.
        context: Has the options, and records a guess if the activations are not determined.
        stored: The activation names in the file, by path.
        slopes: The learned slopes of each `prelu` in order, or one array that all of them share.

    Raises:
        UsageError: The option `activations` does not fit `pairs` or `slopes`.
    """
    names = resolve_activation_names(len(pairs), stored or {}, context)
    prelu_indexes = [index for index, name in enumerate(names) if _is_prelu(name, context)]
    if len(slopes) != len(prelu_indexes) and not (len(slopes) == 1 and prelu_indexes):
        raise UsageError(
            f"activations has prelu for {len(prelu_indexes)} layers, but the file has "
            f"{len(slopes)} arrays of learned slopes. For a fixed slope, pass "
            "--function prelu='x if x > 0 else 0.25 * x'."
        )
    slopes_by_index = dict(zip(prelu_indexes, cycle(slopes)))
    chain = DenseChain.from_layers((), len(pairs[0][0]))
    for index, ((weights, biases), name) in enumerate(zip(pairs, names, strict=True)):
        try:
            chain = chain.apply_matrix(weights).apply_scale(1.0, biases)
            if index in slopes_by_index:
                chain = chain.apply_prelu(slopes_by_index[index])
            else:
                activation, softmax = get_layer_function(name, context)
                chain = chain.apply_activation(activation, softmax=softmax)
        except NotDenseError as error:
            message, hint = f"layer {index} {error}", "Check the option activations."
            raise UnsupportedError.from_problem("unsupported", "$", message, hint) from None
    return chain.build_layers()


def _is_prelu(name: str, context: ImportContext) -> bool:
    return normalize_activation_name(name) == PRELU and not find_function(context.functions, name)


def _find_slopes(collection: ArrayCollection, context: ImportContext) -> list[NamedArray]:
    """Return the weight vectors that have no biases, in order, if `activations` has a `prelu`."""
    if not any(_is_prelu(name, context) for name in context.options.get("activations", ())):
        return []
    arrays = drop_ignored(drop_training_state(collection), context.options.get("ignore", ())).arrays
    biased_layers = {array.layer_name for array in arrays if array.role == "bias"}
    vectors = [array for array in arrays if array.role == "weight" and array.values.ndim == 1]
    slopes = [array for array in vectors if array.layer_name not in biased_layers]
    if len({re.sub(r"\d+", "", array.name) for array in slopes}) > 1:
        message = f"the names {[array.name for array in slopes[:8]]} do not order the PReLU slopes"
        raise UnsupportedError.from_problem("unsupported", "$", message, "Export it to ONNX.")
    return sorted(slopes, key=lambda array: extract_integers(array.name))


def _has_activations(model: LayeredModel, context: ImportContext) -> bool:
    """Return whether the options consist only of the activations that `model` already has."""
    if context.options.keys() != {"activations"}:
        return False
    context = ImportContext(context.options, functions=context.functions)
    names = resolve_activation_names(len(model.layers), {}, context)
    functions = (get_layer_function(name, context) for name in names)
    return all(
        (replace(layer.activation, name=activation.name), layer.softmax) == (activation, softmax)
        for layer, (activation, softmax) in zip(model.layers, functions, strict=True)
    )


def _restore_model(collection: ArrayCollection, record: str) -> LayeredModel:
    """Merge the arrays into the JSON `record` that genomekit saved with them."""
    arrays = dict(collection.arrays)
    try:
        document = json.loads(record)
        for index, layer in enumerate(document["layers"]):
            weights, biases = (arrays[name] for name in get_array_names(index, collection.is_torch))
            layer |= {"weights": weights.T if collection.is_torch else weights, "biases": biases}
        document["kind"] = "layered"
    except LookupError, TypeError, ValueError, RecursionError:
        message = "the arrays do not match the description that genomekit stored with them"
        raise InvalidError.from_problem("damaged", "$", message, "Export it again.") from None
    model = parse_document(document)
    assert isinstance(model, LayeredModel)
    return model
