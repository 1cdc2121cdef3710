"""Search spaces of a fixed topology, whose items are vectors of weights and biases."""

import base64
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from genomekit.errors import UsageError
from genomekit.graph.columns import BIAS, ID, WEIGHT
from genomekit.graph.conversion import to_genome
from genomekit.graph.table import GenomeTable
from genomekit.model import Genome, Layer, LayeredModel, Model
from genomekit.model.activation import IDENTITY
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.training.spaces import ColumnScaling, SearchSpace

_CellMap = tuple[IntArray, IntArray]
"""Indices into a flat buffer of a `GenomeTable`, and the vector index of each."""


class WeightSpace(SearchSpace[FloatArray]):
    kind = "weights"
    is_bias: NDArray[np.bool_]
    """One flag for each element of a vector."""

    @property
    def is_linear(self) -> NDArray[np.bool_]:
        """Whether each element is a weight from an input to an output, or an output's bias."""
        return np.zeros_like(self.is_bias)

    def make_table(self, items: Sequence[FloatArray]) -> GenomeTable:
        template, ancestor, cell_maps = self._template
        table = template.repeat_genomes(len(items), ancestor)
        vectors = self._fold_scaling(np.array(items))
        for rows, (cells, indices) in zip((table.nodes, table.connections), cell_maps, strict=True):
            rows.reshape(len(items), -1)[:, cells] = vectors[:, indices]
        return table

    def compute_mean_size(self, items: Sequence[FloatArray]) -> tuple[float, float]:
        bias_count = int(self.is_bias.sum())
        return float(bias_count - self.start.output_count), float(len(self.is_bias) - bias_count)

    def is_equal(self, first: FloatArray, second: FloatArray) -> bool:
        return np.array_equal(first, second)

    def serialize_item(self, item: FloatArray) -> str:
        return encode_array(item)

    def deserialize_item(self, data: Any) -> FloatArray:
        return decode_array(data).reshape(self.is_bias.shape)

    def _fold_scaling(self, vectors: FloatArray) -> FloatArray:
        """Return the parameters for raw rows. `vectors` is one vector, or has one in each row."""
        return vectors

    @abstractmethod
    def _build_table(self, parameters: FloatArray) -> GenomeTable:
        """Return a table of the one genome with `parameters`, a result of `_fold_scaling`."""

    @cached_property
    def _template(self) -> tuple[GenomeTable, Genome, list[_CellMap]]:
        """A table of the topology, its ancestor, and the maps for its nodes and connections."""
        # Two genomes that differ in every parameter show which cell holds each of them.
        markers = np.arange(1.0, len(self.is_bias) + 1)
        table, negated = (self._build_table(sign * markers) for sign in (1, -1))
        cell_maps = []
        for rows, others in (table.nodes, negated.nodes), (table.connections, negated.connections):
            cells = np.flatnonzero(rows != others)
            cell_maps.append((cells, rows.take(cells).astype(np.int64) - 1))
        return table, to_genome(self.start), cell_maps


class GenomeWeightSpace(WeightSpace):
    """A vector has the enabled connections' weights, then the non-input nodes' biases."""

    start: Genome

    def __init__(self, start: Genome) -> None:
        self.start, input_ids = start, set(start.inputs)
        self.connection_indices = [index for index, c in enumerate(start.connections) if c.enabled]
        self.node_ids = [node.id for node in start.nodes if node.id not in input_ids]
        self.is_bias = np.repeat([False, True], [len(self.connection_indices), len(self.node_ids)])

    @property
    def is_linear(self) -> NDArray[np.bool_]:
        inputs, outputs = set(self.start.inputs), set(self.start.outputs)
        connections = [self.start.connections[index] for index in self.connection_indices]
        is_direct = [c.source in inputs and c.target in outputs for c in connections]
        return np.array(is_direct + [node_id in outputs for node_id in self.node_ids])

    def decode_item(self, item: FloatArray) -> Genome:
        return self.make_table([item])[0]

    def encode_model(self, model: Model) -> FloatArray:
        genome = to_genome(model)
        weights = [genome.connections[index].weight for index in self.connection_indices]
        return np.array(weights + [genome.node_by_id[node_id].bias for node_id in self.node_ids])

    def _build_table(self, parameters: FloatArray) -> GenomeTable:
        table = GenomeTable.from_genome(self.start)
        rows = {node_id: row for row, node_id in enumerate(table.nodes[:, ID].tolist())}
        table.connections[self.connection_indices, WEIGHT] = parameters[~self.is_bias]
        table.nodes[[rows[node_id] for node_id in self.node_ids], BIAS] = parameters[self.is_bias]
        return table


class LayerWeightSpace(WeightSpace):
    """A vector has each layer's weights row by row, then that layer's biases.

    It is that of a network for standardized columns, which is far easier to train. `decode_item`
    folds `scaling` in, so that its result takes raw rows.
    """

    start: LayeredModel
    scaling: ColumnScaling

    def __init__(self, start: LayeredModel, scaling: ColumnScaling | None = None) -> None:
        identity = ColumnScaling.make_identity(start)
        self.start, self.scaling = start, scaling or identity
        actual, expected = ([array.shape for array in s] for s in (self.scaling, identity))
        if actual != expected:
            raise UsageError(f"expected a scaling with the shapes {expected}, got {actual}")
        if start.layers[-1].activation != IDENTITY or start.layers[-1].softmax:
            self.scaling = ColumnScaling(*self.scaling[:2], *identity[2:])
        sizes = [array.size for layer in start.layers for array in (layer.weights, layer.biases)]
        self._slices = [slice(*bounds) for bounds in pairwise(accumulate(sizes, initial=0))]
        self.is_bias = np.repeat(np.arange(len(sizes)) % 2 == 1, sizes)

    def split_layers(self, vectors: FloatArray) -> list[tuple[FloatArray, FloatArray]]:
        """Return views of each layer's weights and biases in `vectors`, shaped (..., size)."""
        arrays = [vectors[..., indices] for indices in self._slices]
        triples = zip(self.start.layers, arrays[::2], arrays[1::2], strict=True)
        return [
            (weights.reshape(*vectors.shape[:-1], *layer.weights.shape), biases)
            for layer, weights, biases in triples
        ]

    def decode_item(self, item: FloatArray) -> LayeredModel:
        return self._build_model(self._fold_scaling(item))

    def encode_model(self, model: Model) -> FloatArray:
        if not isinstance(model, LayeredModel) or model.sizes != self.start.sizes:
            raise UsageError(f"expected a layered model of sizes {self.start.sizes}, got {model}")
        arrays = [
            array.ravel() for layer in model.layers for array in (layer.weights, layer.biases)
        ]
        vector, scaling = np.concatenate(arrays), self.scaling
        weights, biases = self.split_layers(vector)[-1]
        biases[:] = (biases - scaling.output_mean) / scaling.output_scale
        weights /= scaling.output_scale
        weights, biases = self.split_layers(vector)[0]
        biases += scaling.input_mean @ weights
        weights *= scaling.input_scale[:, None]
        return vector

    def _fold_scaling(self, vectors: FloatArray) -> FloatArray:
        parameters, scaling = vectors.copy(), self.scaling
        weights, biases = self.split_layers(parameters)[0]
        weights /= scaling.input_scale[:, None]
        biases -= (scaling.input_mean[:, None] * weights).sum(axis=-2)
        weights, biases = self.split_layers(parameters)[-1]
        weights *= scaling.output_scale
        biases[:] = biases * scaling.output_scale + scaling.output_mean
        return parameters

    def _build_table(self, parameters: FloatArray) -> GenomeTable:
        return GenomeTable.from_genome(to_genome(self._build_model(parameters)))

    def _build_model(self, parameters: FloatArray) -> LayeredModel:
        start, arrays = self.start, self.split_layers(parameters)
        layers = tuple(
            Layer(activation=old.activation, softmax=old.softmax, weights=weights, biases=biases)
            for old, (weights, biases) in zip(start.layers, arrays, strict=True)
        )
        return LayeredModel(
            layers=layers, input_labels=start.input_labels, output_labels=start.output_labels
        )


def make_weight_space(
    start: Model, scaling: ColumnScaling | None = None
) -> GenomeWeightSpace | LayerWeightSpace:
    """Return the space of `start`. A genome ignores `scaling`, since its nodes carry their own."""
    if isinstance(start, Genome):
        return GenomeWeightSpace(start)
    return LayerWeightSpace(start, scaling)


def encode_array(values: FloatArray) -> str:
    """Return `values` as little-endian doubles in Base64: exact, and half the size of decimals."""
    return base64.b64encode(np.asarray(values, "<f8").tobytes()).decode()


def decode_array(text: str) -> FloatArray:
    """Invert `encode_array`, as a 1-D array. Raises `ValueError` if a value is not finite."""
    values = np.frombuffer(base64.b64decode(text, validate=True), "<f8").astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f"expected finite numbers, got {values[~np.isfinite(values)][0]}")
    return values
