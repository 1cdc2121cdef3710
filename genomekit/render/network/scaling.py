"""Weights in standardised units, so that the unit of an input does not set its line widths."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from genomekit.model import LayeredModel, Model
from genomekit.model.activation import UnknownActivation
from genomekit.model.arrays import FloatArray
from genomekit.model.input_range import INPUT_RANGE_KEY, get_input_range
from genomekit.model.input_scale import INPUT_SCALE_KEY, get_input_scale
from genomekit.model.numpy_backend import apply_activation
from genomekit.render.network.view import NetworkView, ViewNode
from genomekit.render.text import sanitize_text

_MAX_IGNORED_FACTOR = 20.0
"""A scale that is only estimated is applied if it differs from 1 by more than this factor."""
_MAX_LISTED_UNITS = 3


class InputScale(NamedTuple):
    """The `centres` and `spreads` of the inputs, each shaped (inputs,), and the names of both."""

    centres: FloatArray
    spreads: FloatArray
    centre_name: str
    spread_name: str

    def format_note(self, *, has_biases: bool = True) -> str:
        """Return the note for a diagram in these units."""
        suffix = f", and biases are for inputs at their {self.centre_name}" * has_biases
        return f"Weights are standardised: per {self.spread_name} of each input{suffix}."


def find_input_scale(model: Model) -> InputScale | None:
    """Return the recorded scale of the inputs of `model`, or else one from their recorded range.

    A controller that `train` evolved has none: no scaling is folded into its weights, and the
    spread of its inputs shows how well it controls them, not their units.
    """
    is_trained_here = model.provenance is not None and model.provenance.tool == "genomekit"
    if is_trained_here and model.task is not None and model.task.data is None:
        return None
    pairs = get_input_scale(model)
    if (bounds := get_input_range(model)) is not None:
        low, high = bounds.T / 2
        scale = InputScale(low + high, np.abs(high - low), "midpoint", "half range")
        if pairs is None:
            return scale if _is_far_from_one(scale.spreads[scale.spreads > 0]) else None
        if np.array_equal(pairs.T, [scale.centres, scale.spreads]):  # A min-max scaler.
            return scale
    if pairs is None:
        return None
    return InputScale(pairs[:, 0], pairs[:, 1], "mean", "standard deviation")


def inherit_input_scale(model: Model, source: Model) -> Model:
    """Return `model` with the input scale of `source`, which has the same inputs, if it has one."""
    if find_input_scale(source) is None:
        return model
    keys = source.metadata.keys() & {INPUT_SCALE_KEY, INPUT_RANGE_KEY}
    metadata = model.metadata | {key: source.metadata[key] for key in keys}
    return model.replace(metadata=metadata, task=source.task)


def standardize_view(view: NetworkView, scale: InputScale, *, shift_biases: bool = True) -> None:
    """Set `source_scale` on the edges from the inputs of `view`, and `bias_shift` on their targets.

    The displayed weights and biases are then those of the same function of standardised inputs.
    """
    moments = {}
    inputs = view.get_nodes("input")
    for node, centre, spread in zip(inputs, scale.centres, scale.spreads, strict=False):
        moments[node.id] = _transform_moments(node, float(centre), float(spread))
        node.is_standardized = True
    for edge in view.edges:
        if edge.source in moments:
            centre, edge.source_scale = moments[edge.source]
            target = view.nodes[edge.target]
            is_summand = edge.enabled and edge.gate is None and target.node.aggregation == "sum"
            if shift_biases and is_summand:
                edge.source_centre = centre
                target.bias_shift += target.node.response * edge.weight * centre
    view.is_standardized = True
    _set_output_units(view)


def standardize_layers(model: LayeredModel, scale: InputScale) -> LayeredModel:
    """Return the model that computes the outputs of `model` from standardised inputs."""
    first, *others = model.layers
    with np.errstate(all="ignore"):
        weights = np.nan_to_num(first.weights * scale.spreads[:, None])
        biases = np.nan_to_num(first.biases + scale.centres @ first.weights)
    layers = first.replace(weights=weights, biases=biases), *others
    return model.replace(layers=layers, examples=None)


def _set_output_units(view: NetworkView) -> None:
    """Display the weights into each linear output in a power of 10, if they are far from 1.

    A regression has the scale of its target folded into them, which would set all line widths.
    """
    incoming = defaultdict(list)
    for edge in view.edges:
        incoming[edge.target].append(edge)
    units = []
    for node in view.get_nodes("output"):
        edges = incoming[node.id]
        largest = max((abs(e.standardize_weight(e.weight)) for e in edges if e.enabled), default=0)
        is_linear = node.node.activation.shape == "identity" and not node.softmax_name
        if is_linear and 1e-300 < largest < 1e300 and _is_far_from_one(largest):
            unit = 10.0 ** round(math.log10(largest))
            units.append(f"{sanitize_text(node.name, 40)} are in units of {unit:,g}")
            for edge in edges:
                edge.target_unit = unit
    if len(units) > _MAX_LISTED_UNITS:
        units = [f"each of {len(units):,} linear outputs are in units of its own power of 10"]
    view.notes += [f"Weights into {text}." for text in units]


def _is_far_from_one(values: float | FloatArray) -> bool:
    return bool((np.abs(np.log(values)) > np.log(_MAX_IGNORED_FACTOR)).any())


def _transform_moments(view_node: ViewNode, centre: float, spread: float) -> tuple[float, float]:
    """Return `centre` and `spread` after the input's own function, which may be a scaler."""
    node = view_node.node
    if view_node.is_identity or isinstance(node.activation, UnknownActivation):
        return centre, spread
    with np.errstate(all="ignore"):
        arguments = node.bias + node.response * (centre + spread * np.array([-1.0, 0.0, 1.0]))
        low, middle, high = apply_activation(node.activation, arguments).tolist()
    return middle, (abs(high - middle) + abs(middle - low)) / 2
