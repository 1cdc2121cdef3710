"""What the parts of a diagram represent, as `Group.subject` tells the viewer.

The subject of a node's group is its `ViewNode`, and that of an edge's groups is its `ViewEdge`.
The first shape in the group of a bar or a matrix is the rectangle that its cells fill.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from genomekit.model import Layer, Model
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.render.network.view import NetworkView, ViewNode


class DiagramSource(NamedTuple):
    """The stored network that a diagram shows, before any filter or rescaling."""

    model: Model
    """A `LayeredModel` for layer blocks, and otherwise a `Genome`."""
    input_rows: FloatArray | None = None
    """The consecutive calls whose last values the diagram shows."""
    output_index: int | None = None
    """The only output that is drawn."""
    input_centres: FloatArray | None = None
    """The input values that the displayed biases include, if the diagram is standardised."""


class GridSubject(NamedTuple):
    """Square cells of side `pitch`, the first of which is centred on `origin`."""

    inputs: Sequence[ViewNode]
    cells: IntArray
    """The index in `inputs` of each cell, by row and column; -1 for an empty cell."""
    origin: complex
    pitch: float


class BarSubject(NamedTuple):
    """One row for each neuron that `model.sizes[size_index]` counts."""

    size_index: int


class MatrixSubject(NamedTuple):
    """The weights of `model.layers[layer_index]`, with a row for each source."""

    layer_index: int
    layer: Layer
    """That layer as drawn: filtered, and possibly rescaled or holding another measure."""
    tile_indexes: FloatArray | None = None
    """For a mosaic, the index in `layer.weights.flat` of each cell; NaN between the tiles."""


class AdjacencySubject(NamedTuple):
    """The edges of `view` in a matrix of `shape`, with the `rows` and `columns` of each node id."""

    view: NetworkView
    rows: Mapping[int, slice]
    columns: Mapping[int, slice]
    shape: tuple[int, int]
