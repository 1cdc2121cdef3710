"""A layered model as arrays that NumPy or PyTorch loads directly, with its other fields as JSON."""

import io
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from genomekit.errors import ExportError
from genomekit.formats.activations import SELU
from genomekit.formats.containers.source import Source
from genomekit.formats.dropped_fields import RECORD_FIELDS, list_dropped_fields
from genomekit.formats.plugin import Export, Format, ImportContext
from genomekit.formats.readers.layered import NPZ, SAFETENSORS
from genomekit.formats.readers.layered.array_files import RECORD_KEY, get_array_names
from genomekit.graph.conversion import to_layered
from genomekit.model import Activation, LayeredModel, Model
from genomekit.model.arrays import FloatArray
from genomekit.model.numpy_backend import apply_activation
from genomekit.runtime.network import Network

_NEGLIGIBLE_CLAMP_ERROR = 1e-20


def _write_arrays(file_format: Format, model: Model, _: Mapping[str, Any]) -> Export:
    is_safetensors = file_format is SAFETENSORS
    layered = _fold_activation_scales(to_layered(model))
    arrays: dict[str, Any] = {}
    for index, layer in enumerate(layered.layers):
        weights = np.ascontiguousarray(layer.weights.T) if is_safetensors else layer.weights
        weights_name, biases_name = get_array_names(index, is_safetensors)
        arrays |= {weights_name: weights, biases_name: layer.biases}
    fields = layered.model_dump(
        exclude_defaults=True, exclude={"layers": {"__all__": {"weights", "biases"}}}
    )
    header = {"format": layered.format, "version": layered.version, "kind": layered.kind}
    record = json.dumps(header | fields)
    if is_safetensors:
        from safetensors.numpy import save

        data = save(arrays, {RECORD_KEY: record})
    else:
        file = io.BytesIO()
        arrays[RECORD_KEY] = np.array(record)
        np.savez(file, **arrays)
        data = file.getvalue()
    dropped = list_dropped_fields(model, {*RECORD_FIELDS, "labels"})
    return Export(data, dropped=dropped, run=partial(_load_and_run, file_format, data))


def _load_and_run(file_format: Format, data: bytes, rows: FloatArray) -> FloatArray:
    assert file_format.read is not None
    context = ImportContext()
    [entry] = file_format.read(Source(data), context).entries
    return Network(entry.build(context))(rows)


def _fold_activation_scales(model: LayeredModel) -> LayeredModel:
    """Return a model with `model`'s outputs whose activations have no scale, shift or clamp.

    SELU and a clamped identity stay, as PyTorch has modules for them. Raises `ExportError` that
    names a layer whose clamp, or whose scale after its activation, no weight can absorb.
    """
    layers = []
    scale, shift = 1.0, 0.0  # The previous layer's output transform, which is not yet applied.
    for index, layer in enumerate(model.layers):
        activation = layer.activation
        weights = activation.in_scale * scale * layer.weights
        biases = layer.biases + shift * layer.weights.sum(axis=0)
        biases = activation.in_scale * biases + activation.in_shift
        unscaled = _remove_scales(activation, index)
        scale, shift = activation.out_scale / unscaled.out_scale, activation.out_shift
        if (scale, shift) != (1, 0) and (layer.softmax or index == len(model.layers) - 1):
            if (unscaled.shape, unscaled.low, unscaled.high) != ("identity", None, None):
                raise _make_fold_error(index, activation, "scales its outputs")
            weights, biases = scale * weights, scale * biases + shift
            scale, shift = 1.0, 0.0
        layers.append(layer.replace(weights=weights, biases=biases, activation=unscaled))
    return model.replace(layers=layers, fitness=model.fitness, task=model.task)


def _remove_scales(activation: Activation, layer_index: int) -> Activation:
    is_selu = (activation.parameter, activation.out_scale) == (SELU.parameter, SELU.out_scale)
    out_scale = SELU.out_scale if is_selu else 1.0
    unscaled = replace(activation, in_scale=1.0, in_shift=0.0, out_scale=out_scale, out_shift=0.0)
    if unscaled.shape != "identity":
        unscaled = replace(unscaled, low=None, high=None)
        for bound, sign in (activation.low, -1), (activation.high, 1):
            if bound is not None:
                tail = apply_activation(unscaled, bound + sign * np.array([0, 1, 1e3, 1e300]))
                # Samples prove nothing about a formula, which need not be monotonic.
                if activation.formula or not (abs(tail - tail[0]) < _NEGLIGIBLE_CLAMP_ERROR).all():
                    raise _make_fold_error(layer_index, activation, "clamps its inputs")
    # The original tool's name for the function would imply the removed scales.
    return unscaled if unscaled == activation else replace(unscaled, name=None)


def _make_fold_error(layer_index: int, activation: Activation, cause: str) -> ExportError:
    return ExportError(
        f"the activation of layer {layer_index}, {activation}, {cause}, which bare weights and "
        "biases cannot express. Export to .onnx, .py or .json instead."
    )


FORMATS = [
    replace(NPZ, write=partial(_write_arrays, NPZ), extensions=(".npz",)),
    replace(SAFETENSORS, write=partial(_write_arrays, SAFETENSORS), extensions=(".safetensors",)),
]
