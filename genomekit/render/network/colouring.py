"""Inputs and connections coloured by a measured number, such as their importance."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from genomekit.errors import UsageError
from genomekit.graph.conversion import get_layer_node_ids, to_genome, to_layered
from genomekit.model import Genome, LayeredModel, Model
from genomekit.model.arrays import FloatArray
from genomekit.render.canvas.shapes import Bitmap, Pixels, Text
from genomekit.render.network.labels import LegendEntry
from genomekit.render.network.view import NetworkView
from genomekit.render.text import format_number
from genomekit.render.theme import Theme, mix_colours, parse_rgb

_BAR_SIZE = 44 + 9j


@dataclass(frozen=True, eq=False)
class Colouring:
    """Numbers by which `draw` colours a diagram. NaN means not measured.

    Attributes:
        label: What the numbers are, for the legend.
        inputs: One number per input.
        connections: One number per connection of `to_genome(model)`, in its order.
    """

    label: str
    inputs: ArrayLike | None = None
    connections: ArrayLike | None = None

    def get_measures(self, name: str, count: int) -> FloatArray | None:
        """Return the attribute `name` as an array, or raise `UsageError` unless it has `count`."""
        if (numbers := getattr(self, name)) is None:
            return None
        measures = np.asarray(numbers, dtype=float)
        if measures.shape != (count,):
            raise UsageError(f"colouring.{name} must have shape ({count},), got {measures.shape}")
        return measures


def colour_view(view: NetworkView, genome: Genome, colouring: Colouring) -> None:
    """Set `measure` on the inputs and edges of the complete `view` of `genome`."""
    view.measure_label = colouring.label
    if (measures := colouring.get_measures("inputs", genome.input_count)) is not None:
        for node_id, measure in zip(genome.inputs, measures.tolist(), strict=True):
            view.nodes[node_id].measure = measure
    if (measures := colouring.get_measures("connections", len(genome.connections))) is not None:
        for edge in view.edges:
            edge.measure = float(measures[edge.connection_index])


def replace_weights_by_measures(model: Model, colouring: Colouring) -> LayeredModel | None:
    """Return the layered `model` with the connections' numbers as weights, if there are any."""
    if colouring.connections is None:
        return None
    genome = to_genome(model)
    measures = colouring.get_measures("connections", len(genome.connections))
    assert measures is not None
    measures = np.nan_to_num(measures).clip(0)
    if isinstance(model, Genome):
        pairs = zip(genome.connections, measures.tolist(), strict=True)
        nodes = [replace(node, response=1.0) for node in genome.nodes]
        connections = [replace(connection, weight=measure) for connection, measure in pairs]
        return to_layered(genome.replace(nodes=nodes, connections=connections, examples=None))
    # The other connections belong to a softmax. Those of a layer are in order of their targets.
    neuron_count = get_layer_node_ids(model)[-1].stop
    measures = measures[[connection.source < neuron_count for connection in genome.connections]]
    blocks = np.split(measures, np.cumsum([layer.weights.size for layer in model.layers]))
    layers = [
        layer.replace(weights=block.reshape(layer.weights.T.shape).T)
        for layer, block in zip(model.layers, blocks, strict=False)
    ]
    return model.replace(layers=tuple(layers), examples=None)


class ColourRamp:
    """Maps 0 to the faint colour of `theme`, and the largest of `measures` to the boldest."""

    def __init__(self, measures: Iterable[float | None], theme: Theme) -> None:
        numbers = [measure for measure in measures if measure is not None]
        self.is_used = bool(numbers)
        self._maximum = max([0.0, *filter(math.isfinite, numbers)])
        self._stops = theme.faint, theme.accent, mix_colours(theme.accent, theme.foreground, 0.7)
        self._theme = theme

    def get_fraction(self, measure: float) -> float:
        """Return the position of `measure` on the ramp, from 0 to 1. NaN gives 0."""
        return min(measure / (self._maximum or 1.0), 1.0) if measure > 0 else 0.0

    def get_colour(self, measure: float) -> str:
        """Return the `#rrggbb` colour of `measure`."""
        return self._interpolate_colour(self.get_fraction(measure))

    def make_legend_entry(self, noun: str) -> LegendEntry:
        """Return a colour bar that is labelled with `noun` and the numbers at its ends."""
        text = Text(0j, f"{noun} 0", self._theme.foreground, anchor="start")
        colours = [parse_rgb(self._interpolate_colour(x)) for x in np.linspace(0, 1, 22).tolist()]
        pixels: Pixels = np.array([colours], np.uint8)
        bar = Bitmap(complex(text.width + 7 + _BAR_SIZE.real / 2), _BAR_SIZE, pixels)
        width = text.width + 7 + _BAR_SIZE.real
        return LegendEntry([text, bar], format_number(self._maximum), width)

    def _interpolate_colour(self, fraction: float) -> str:
        index = int(fraction > 0.5)
        return mix_colours(self._stops[index], self._stops[index + 1], 2 * fraction - index)
