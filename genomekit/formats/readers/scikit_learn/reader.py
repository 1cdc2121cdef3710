"""Construction of a layered model from an MLP and the steps around it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from genomekit.errors import InvalidError, UnsupportedError, UsageError
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import truncate_repr
from genomekit.formats.plugin import Contents, Entry, ImportContext
from genomekit.formats.readers.layered.pickled_objects import build_portable_provenance, parse_array
from genomekit.formats.readers.scikit_learn.discovery import SavedEstimators, discover_estimators
from genomekit.formats.readers.scikit_learn.estimators import Estimator, list_steps
from genomekit.formats.readers.scikit_learn.scalers import (
    list_option_steps,
    read_sibling_scalers,
    record_unsettled_scalers,
    record_unsettled_statistics,
)
from genomekit.formats.readers.scikit_learn.transformers import (
    AffineMap,
    check_width,
    get_feature_names,
    read_affine_maps,
)
from genomekit.model import Activation, Layer, LayeredModel
from genomekit.model.activation import IDENTITY, get_default_activation

_MAX_LAYERS = 1000
_MAX_WEIGHTS = 2**26
_SHAPES = {"logistic": "sigmoid", "softmax": "identity"} | {
    name: name for name in ("identity", "relu", "tanh", "exp")
}


class ModelSteps(NamedTuple):
    """An MLP, and the transformers that its inputs and its training targets passed through."""

    inputs: list[Estimator]
    mlp: Estimator
    targets: list[Estimator]


def list_models(source: Source, opened_files: set[Path]) -> Contents:
    """Return the models in the pickle `source`. Raises `InvalidError` if it has none."""
    saved = discover_estimators(source, opened_files)
    if not saved.models:
        _raise_no_model(saved.others)
    builders = (partial(_build_model, key, saved) for key in saved.models)
    return Contents([Entry(index, build) for index, build in enumerate(builders)])


def _raise_no_model(estimators: Sequence[Estimator]) -> NoReturn:
    """Raise the error for the first of `estimators`, none of which ends with a fitted MLP."""
    for estimator in estimators:
        if list_steps(estimator):
            last = _split_steps(estimator).mlp
            if last.is_mlp:
                last.check_fitted("coefs_")
            message = f"{last.name} is not an MLPClassifier or an MLPRegressor"
            hint = "Save the fitted MLP inside it by itself, or in a Pipeline."
            raise UnsupportedError.from_problem("unsupported", last.path, message, hint)
    message = "the pickle contains no fitted MLPClassifier or MLPRegressor"
    raise InvalidError.from_problem("no-network", "$", message, "Save the model after `fit`.")


def _split_steps(estimator: Estimator) -> ModelSteps:
    *inputs, last = list_steps(estimator)
    targets: list[Estimator] = []
    for _ in range(10):
        if last.name != "TransformedTargetRegressor":
            break
        targets += list_steps(last.read_child("transformer_"))
        *inner_inputs, last = list_steps(last.read_child("regressor_")) or [last]
        inputs += inner_inputs
    return ModelSteps(inputs, last, targets)


@np.errstate(all="ignore")
def _build_model(key: str, saved: SavedEstimators, context: ImportContext) -> LayeredModel:
    inputs, mlp, targets = _split_steps(saved.models[key])
    used_ids = {id(step.stub) for step in (*inputs, *targets)}
    separate_transformers = {
        name: transformer
        for name, transformer in saved.transformers.items()
        if not all(id(step.stub) in used_ids for step in list_steps(transformer))
    }
    layers, is_classifier = _read_layers(mlp), mlp.name == "MLPClassifier"
    own_maps = _read_supported_maps(inputs, context)
    input_count = None if own_maps else len(layers[0].weights)
    target_count = None if is_classifier else len(layers[-1].biases)
    if input_count and not saved.transformers and mlp.file.is_file():
        separate_transformers = read_sibling_scalers(mlp.file, {input_count, target_count or 0})
        context.sibling_files.update(map(Path, separate_transformers))
    record_unsettled_scalers(separate_transformers, input_count, target_count, context)
    record_unsettled_statistics(saved.statistics, input_count, target_count, context)
    scalers = list_option_steps("scaler", saved.transformers, context)
    target_scalers = list_option_steps("target_scaler", saved.transformers, context)
    if is_classifier and target_scalers:
        raise UsageError("target_scaler applies to an MLPRegressor, but this is an MLPClassifier")
    maps = read_affine_maps(scalers, context) + own_maps
    layers = _prepend_maps(maps, layers, mlp)
    for target_map in reversed(_read_supported_maps(target_scalers + targets, context)):
        layers = _append_inverse(layers, target_map)
    # Steps after the first map see other columns than the caller's.
    steps = [*scalers, *inputs, mlp]
    steps = steps[: steps.index(maps[0].step) + 1] if maps else steps
    input_labels = next(filter(None, map(get_feature_names, steps)), [])
    output_labels = mlp.get_labels("classes_")
    release = mlp.get_value("_sklearn_version")
    return LayeredModel(
        name=key if len(saved.models) > 1 else None,
        layers=tuple(layers),
        input_labels=tuple(input_labels) if len(input_labels) == len(layers[0].weights) else (),
        output_labels=tuple(output_labels) if len(output_labels) == len(layers[-1].biases) else (),
        metadata=maps[0].metadata if maps else {},
        provenance=build_portable_provenance(context, "scikit-learn", release),
    )


def _read_supported_maps(steps: Sequence[Estimator], context: ImportContext) -> list[AffineMap]:
    """Return the maps of `steps`, or none if one is unsupported and only the structure is read."""
    try:
        return read_affine_maps(steps, context)
    except UnsupportedError as error:
        problem = error.problems[0]
        context.report_unsupported(problem.message, problem.hint, problem.path)
        return []


def _read_layers(mlp: Estimator) -> list[Layer]:
    """Return the layers of `predict_proba` for a classifier, and of `predict` for a regressor."""
    matrices, vectors = mlp.get_items("coefs_"), mlp.get_items("intercepts_")
    if not 0 < len(matrices) == len(vectors) <= _MAX_LAYERS:
        message = f"the MLP has {len(matrices)} coefs_ and {len(vectors)} intercepts_"
        hint = f"Expected equal numbers from 1 to {_MAX_LAYERS:,}. Save the fitted model."
        raise InvalidError.from_problem("count-mismatch", mlp.path, message, hint)
    layers: list[Layer] = []
    weight_count = 0
    for index, (matrix, vector) in enumerate(zip(matrices, vectors, strict=True)):
        shape = len(layers[-1].biases) if layers else None, None
        weights = parse_array(mlp.resolve_array(matrix), f"{mlp.path}.coefs_[{index}]", shape)
        path = f"{mlp.path}.intercepts_[{index}]"
        biases = parse_array(mlp.resolve_array(vector), path, weights.shape[1:])
        weight_count += weights.size
        if weight_count > _MAX_WEIGHTS:  # A pickle can refer to one array many times.
            message = f"the MLP has over {_MAX_WEIGHTS:,} weights"
            raise InvalidError.from_problem("too-large", mlp.path, message, "Save a smaller one.")
        is_last = index == len(matrices) - 1
        name = mlp.get_value("out_activation_" if is_last else "activation")
        if not isinstance(name, str) or name not in _SHAPES:
            message = f"the activation {truncate_repr(name)} is not one of scikit-learn's"
            hint = "Save coefs_ and intercepts_, and read them with the option activations."
            raise UnsupportedError.from_problem("unsupported", mlp.path, message, hint)
        if is_last and mlp.name == "MLPClassifier" and len(biases) == 1:
            # The two columns are 1 - sigmoid(z), which is sigmoid(-z), and sigmoid(z).
            weights, biases = np.hstack([-weights, weights]), np.hstack([-biases, biases])
        activation, softmax = get_default_activation(_SHAPES[name]), name == "softmax"
        layers.append(Layer(weights=weights, biases=biases, activation=activation, softmax=softmax))
    return layers


def _prepend_maps(maps: Sequence[AffineMap], layers: list[Layer], mlp: Estimator) -> list[Layer]:
    """Fold `maps` into the first layer. A map that clips ends a layer of its own."""
    clipping_layers: list[Layer] = []
    pending = None
    for affine_map in (*maps, AffineMap(layers[0].weights, layers[0].biases, mlp)):
        pending = pending.append_map(affine_map) if pending else affine_map
        if pending.bounds:
            if clipping_layers:
                raise pending.step.make_unsupported_error("is the second step that clips")
            clamp = Activation("identity", low=pending.bounds[0], high=pending.bounds[1])
            clipping_layers = [
                Layer(weights=pending.matrix, biases=pending.biases, activation=clamp)
            ]
            pending = AffineMap(np.ones_like(pending.biases), 0 * pending.biases, pending.step)
    assert pending is not None
    first = layers[0].replace(weights=pending.weights, biases=pending.biases)
    return [*clipping_layers, first, *layers[1:]]


def _append_inverse(layers: list[Layer], target_map: AffineMap) -> list[Layer]:
    """Return `layers` followed by the `inverse_transform` of a scaler, which never clips."""
    last = layers[-1]
    if target_map.weights.ndim != 1:
        raise target_map.step.make_unsupported_error("transforms the targets, and is no scaler")
    check_width(len(last.biases), len(target_map.weights), target_map.step)
    scales = 1 / target_map.weights
    inverse = replace(target_map, weights=scales, biases=-target_map.biases * scales)
    if last.activation != IDENTITY or last.softmax:
        return [*layers, Layer(weights=inverse.matrix, biases=inverse.biases)]
    folded = AffineMap(last.weights, last.biases, target_map.step).append_map(inverse)
    return [*layers[:-1], last.replace(weights=folded.weights, biases=folded.biases)]
