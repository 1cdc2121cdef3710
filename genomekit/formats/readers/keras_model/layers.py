"""The effect of each supported Keras layer at inference, on a chain of dense layers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from genomekit.errors import InvalidError
from genomekit.formats.custom_functions import find_function, sanitize_name
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.keras_model import activations
from genomekit.formats.readers.keras_model.activations import Release, read_numbers
from genomekit.formats.readers.keras_model.architecture import KerasLayer, parse_layer
from genomekit.formats.readers.keras_model.weights import list_weight_roles
from genomekit.formats.readers.layered.activation_names import (
    UNKNOWN_ACTIVATION,
    report_missing_function,
)
from genomekit.formats.readers.layered.chain import DenseChain, NotDenseError
from genomekit.model import Layer
from genomekit.model.activation import IDENTITY
from genomekit.model.arrays import FloatArray
from genomekit.model.base import MAX_NODES
from genomekit.model.input_scale import make_scale_metadata
from genomekit.model.layered import SoftmaxKind

NEUTRAL_CLASSES = (
    *("InputLayer", "Identity", "ActivityRegularization"),
    *("Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise"),
    *("SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D"),
)
"""The layers that return their input at inference."""
ACTIVATION_CLASSES = ("Activation", "ELU", "LeakyReLU", "ReLU", "Softmax", "ThresholdedReLU")
SHAPE_CLASSES = ("Flatten", "Reshape")
_BATCH_NORMALIZATION_CLASSES = tuple(f"BatchNormalization{suffix}" for suffix in ("", "V1", "V2"))
_SUPPORTED_CLASSES = {
    *("Dense", "Normalization", "Rescaling", "PReLU"),
    *(*NEUTRAL_CLASSES, *ACTIVATION_CLASSES, *SHAPE_CLASSES, *_BATCH_NORMALIZATION_CLASSES),
}
_MIN_DEVIATION = 1e-7  # The default of `keras.config.epsilon()`.
_MAX_RANK = 16


def check_supported(layer: KerasLayer) -> None:
    """Raise `UnsupportedError`, naming `layer`, unless dense layers can express its class."""
    if layer.class_name == "Lambda":
        raise layer.make_unsupported_error(
            "is Python code, which is never run",
            "Replace it with Rescaling, Normalization or Activation, and save the model again.",
        )
    if not layer.is_built_in:
        raise layer.make_unsupported_error("is a custom layer, whose code the file does not have")
    if layer.class_name not in _SUPPORTED_CLASSES:
        raise layer.make_unsupported_error("is not a supported layer")


def compose_layers(
    layers: Sequence[KerasLayer], release: Release, context: ImportContext
) -> tuple[tuple[Layer, ...], dict[str, Any]]:
    """Return the dense layers that compute `layers` in turn, and the model's `metadata`.

    Raises `UnsupportedError` that names a layer, and built-in errors for a malformed config.
    """
    composer = _LayerComposer(_infer_input_shape(layers), release, context)
    try:
        for layer in layers:
            composer.apply_layer(layer)
        return composer.chain.build_layers(), composer.metadata
    except NotDenseError as error:
        raise layer.make_unsupported_error(str(error)) from None


def _infer_input_shape(layers: Sequence[KerasLayer]) -> tuple[int, ...]:
    """Return the shape of one sample. An unknown size, such as a sequence's length, becomes 1."""
    config = layers[0].config
    batch_shape = config.get("batch_shape") or config.get("batch_input_shape") or [None, None]
    sizes = list(read_numbers(batch_shape)[1:]) or [1]
    if sizes[-1] is None:
        dense = next((layer for layer in layers if layer.class_name == "Dense"), None)
        if dense is None:
            raise layers[0].make_unsupported_error("has an input of unknown size")
        sizes = [len(_get_weights(dense)["kernel"])]
    shape = tuple(1 if size is None else int(size) for size in sizes)
    if len(shape) > _MAX_RANK or min(shape) < 1 or math.prod(shape) > MAX_NODES:
        cause = f"has the input shape {shape[:_MAX_RANK]}, expected 1 to {MAX_NODES:,} values"
        raise layers[0].make_unsupported_error(cause)
    return shape


def _get_weights(layer: KerasLayer) -> dict[str, FloatArray]:
    """Return the arrays of `layer` by role."""
    roles = list_weight_roles(layer)
    if len(layer.weights) < len(roles):
        raise ValueError(f"{layer.path} has {len(layer.weights)} arrays, expected {roles}")
    weights = {}
    for role, array in zip(roles, layer.weights, strict=False):
        if role == "count":
            continue
        if array is None or array.dtype.kind != "f":
            cause = f"has a {role} that is quantized or in bfloat16"
            raise layer.make_unsupported_error(cause, "Save the model with float32 weights.")
        if not np.isfinite(array).all():
            message, hint = f"the {role} has a value that is not finite", "Train the model again."
            raise InvalidError.from_problem("not-finite", layer.path, message, hint)
        weights[role] = array.astype(float)
    if len(layer.weights) > len(roles):
        raise layer.make_unsupported_error(
            f"has {len(layer.weights)} arrays, expected only {roles}"
        )
    return weights


class _LayerComposer:
    """The output of the layers so far: its `chain`, and its shape without the batch axis."""

    def __init__(self, shape: tuple[int, ...], release: Release, context: ImportContext) -> None:
        self.chain = DenseChain.from_layers((), math.prod(shape))
        self.metadata: dict[str, Any] = {}
        self._shape = shape
        self._release = release
        self._context = context

    def apply_layer(self, layer: KerasLayer) -> None:
        config, weights = layer.config, _get_weights(layer)
        match layer.class_name:
            case "Dense":
                self._check_sample_axis(-1)
                kernel = weights["kernel"]
                if kernel.shape != (
                    expected := (self.chain.width, config.get("units") or config["output_dim"])
                ):
                    raise ValueError(
                        f"{layer.path} has the kernel {kernel.shape}, expected {expected}"
                    )
                self.chain = self.chain.apply_matrix(kernel).apply_scale(1, weights.get("bias", 0))
                self._shape = (*self._shape[:-1], self.chain.width)
                self._apply_function(config.get("activation"), layer)
            case "Activation":
                self._apply_function(config["activation"], layer)
            case "Softmax":
                self._apply_softmax(True, config.get("axis", -1))
            case "PReLU":
                self.chain = self.chain.apply_prelu(self._broadcast_array(weights["alpha"]))
            case "Flatten":
                is_permuted = self._shape[0] not in (1, self.chain.width)
                if config.get("data_format") == "channels_first" and is_permuted:
                    raise NotDenseError(f"with channels_first permutes the shape {self._shape}")
                self._shape = (self.chain.width,)
            case "Reshape":
                target = read_numbers(config["target_shape"])
                self._shape = np.empty(self.chain.width, bool).reshape(target).shape or (1,)
            case "Rescaling":
                fields = config["scale"], config.get("offset", 0.0)
                scale, offset = (self._broadcast_array(read_numbers(field)) for field in fields)
                self.chain = self.chain.apply_scale(scale, offset)
            case "Normalization":
                self._apply_normalization(config, weights)
            case name if name in _BATCH_NORMALIZATION_CLASSES:
                self._apply_batch_normalization(config, weights)
            case name if activation := activations.find_layer_activation(name, config):
                self.chain = self.chain.apply_activation(activation)

    def _apply_function(self, field: Any, owner: KerasLayer) -> None:
        """Apply the `activation` field of `owner`: a name, a serialized function or a layer."""
        if isinstance(field, dict) and field.get("class_name") in {*ACTIVATION_CLASSES, "PReLU"}:
            layer = parse_layer(field)
            if list_weight_roles(layer):
                raise NotDenseError("has a PReLU as its activation, which must be a separate layer")
            if layer.is_built_in:
                return self.apply_layer(layer)
        name, may_be_built_in = activations.get_function_name(field, owner.name)
        activation = find_function(self._context.functions, sanitize_name(name))
        if activation is None and may_be_built_in:
            if name in (*activations.SOFTMAX_NAMES, *activations.LOG_SOFTMAX_NAMES):
                return self._apply_softmax(name in activations.SOFTMAX_NAMES or "log", -1)
            if name in ("glu", "sparsemax"):
                raise NotDenseError(f"has the activation {name}, which is not elementwise")
            activation = activations.find_function_activation(name, self._release)
        if activation is None:
            if sanitize_name(name) not in self._context.missing_functions:
                report_missing_function(sanitize_name(name), self._context, owner.path)
            activation = UNKNOWN_ACTIVATION
        if activation != IDENTITY:  # A later normalization or activation joins a linear layer.
            self.chain = self.chain.apply_activation(activation)
        return None

    def _apply_softmax(self, kind: SoftmaxKind, axis: Any) -> None:
        self._check_sample_axis(axis)
        self.chain = self.chain.apply_activation(IDENTITY, softmax=kind)

    def _apply_normalization(self, config: dict[str, Any], weights: dict[str, FloatArray]) -> None:
        fields = weights or {role: read_numbers(config[role]) for role in ("mean", "variance")}
        axis = config.get("axis", -1)
        mean, variance = (
            self._broadcast_along_axis(fields[role], axis) for role in ("mean", "variance")
        )
        deviation = np.maximum(np.sqrt(variance), _MIN_DEVIATION)
        if config.get("invert"):
            self.chain = self.chain.apply_scale(deviation, mean)
        else:
            self._record_input_scale(mean, variance)
            self.chain = self.chain.apply_scale(1, -mean).apply_scale(1 / deviation)

    def _apply_batch_normalization(
        self, config: dict[str, Any], weights: dict[str, FloatArray]
    ) -> None:
        if self._release < (2,):
            raise NotDenseError("of Keras 1 is not supported, since its definition varied")
        rows = {
            role: self._broadcast_along_axis(x, config.get("axis", -1))
            for role, x in weights.items()
        }
        mean, variance = rows["moving_mean"], rows["moving_variance"]
        self._record_input_scale(mean, variance)
        scale = rows.get("gamma", 1) / np.sqrt(variance + float(config.get("epsilon", 1e-3)))
        self.chain = self.chain.apply_scale(scale, rows.get("beta", 0) - scale * mean)

    def _record_input_scale(self, mean: FloatArray, variance: FloatArray) -> None:
        """Record the first statistics that were measured on the model's rescaled inputs."""
        layers, scale, shift = self.chain.layers, self.chain.weights, self.chain.biases
        is_measured = mean.any() or (variance != 1).any()
        if is_measured and not (self.metadata or layers) and scale.ndim == 1:
            deviation = np.sqrt(variance) / np.abs(scale)
            self.metadata = make_scale_metadata((mean - shift) / scale, deviation)

    def _resolve_axes(self, axis: Any) -> list[int]:
        """Return the axes of a sample for the `axis` of a config, which counts the batch axis."""
        axis = read_numbers(axis)
        values = [] if axis is None else axis if isinstance(axis, list) else [axis]
        axes = sorted(range(-1, len(self._shape))[value] for value in values)
        if -1 in axes:
            raise NotDenseError("acts along the batch axis")
        return axes

    def _check_sample_axis(self, axis: Any) -> None:
        if math.prod(self._shape[index] for index in self._resolve_axes(axis)) != self.chain.width:
            raise NotDenseError(
                f"acts along axis {axis} of the shape {(None, *self._shape)}, "
                f"not on a sample's {self.chain.width} values"
            )

    def _broadcast_along_axis(self, values: Any, axis: Any) -> FloatArray:
        """Return one of `values` for each value of a sample. They vary along `axis`."""
        axes, array = self._resolve_axes(axis), np.asarray(values, float)
        shape = [size if index in axes else 1 for index, size in enumerate(self._shape)]
        if array.size not in (1, math.prod(shape)):
            raise NotDenseError(
                f"has {array.size} statistics for axis {axis} of the shape {(None, *self._shape)}"
            )
        return self._broadcast_array(array.reshape(shape if array.size > 1 else ()))

    def _broadcast_array(self, values: Any) -> FloatArray:
        return np.broadcast_to(np.asarray(values, float), (1, *self._shape)).ravel()
