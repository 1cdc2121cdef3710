"""Variants of a network in which connections or inputs are replaced by their mean values.

Setting them to 0 instead would measure the offset of a signal, and not the information in it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from genomekit.graph import columns
from genomekit.graph.conversion import to_genome
from genomekit.graph.softmax import find_all_softmax_ids
from genomekit.graph.structure import upstream
from genomekit.graph.table import GenomeTable
from genomekit.model import Genome, LayeredModel, Model
from genomekit.model.activation import IDENTITY
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.runtime.network import Network

_MAX_TRACED_OPERATIONS = 20_000_000
_MIN_TRACED_ROWS, _MAX_TRACED_ROWS = 256, 4096


class ConnectionAblator:
    """Removes connections from `model`, whose typical inputs are the consecutive `rows`.

    A removal is an array of indices into `connections`.

    Attributes:
        genome: `model` as a genome.
        connections: The enabled connections of `genome`, except those within a softmax.
        genome_indices: The index of each of `connections` in `genome.connections`.
        is_live: Whether each of `connections` can influence an output.
        rows: The sample of the rows on which the terms were measured.
        term_means: The mean of the term that each of `connections` adds to its target.
        term_deviations: The standard deviation of that term.
    """

    def __init__(self, model: Model, rows: FloatArray) -> None:
        self.model, self.genome = model, to_genome(model)
        self.genome_indices = find_weighted_connections(self.genome)
        self.connections = [self.genome.connections[i] for i in self.genome_indices.tolist()]
        live_ids = find_live_nodes(self.genome)
        self.is_live = np.array([c.target in live_ids for c in self.connections], bool)
        self._table = GenomeTable.from_genome(self.genome)
        self._cells = self._table.connections[self.genome_indices]
        self.target_rows = self._cells[:, columns.TARGET].astype(np.int64)
        self.rows = self._sample_rows(rows)
        self.term_means, self.term_deviations = self._measure_terms()
        targets = self._table.nodes[self.target_rows]
        self._is_summed = targets[:, columns.AGGREGATION] == columns.AGGREGATION_CODES["sum"]
        self._bias_changes = self.term_means * targets[:, columns.RESPONSE] * self._is_summed

    def build_table(self, removals: Sequence[IntArray], *, keeps_terms: bool) -> GenomeTable:
        """Return one genome for each of `removals`.

        The mean of a summed term moves into the bias. Any other aggregation loses the term, or
        with `keeps_terms` reads its mean from an extra constant node.
        """
        base = self._table_with_constant if keeps_terms else self._table
        table = base.repeat_genomes(len(removals), self.genome)
        all_nodes = table.nodes.reshape(len(removals), base.node_count, -1)
        all_cells = table.connections.reshape(len(removals), -1, columns.CONNECTION_WIDTH)
        for nodes, cells, removal in zip(all_nodes, all_cells, removals, strict=True):
            nodes[: self._table.node_count, columns.BIAS] += self._sum_bias_changes(removal)
            cells[self.genome_indices[removal], columns.ENABLED] = 0
            if keeps_terms:
                kept = removal[~self._is_summed[removal]]
                indices = self.genome_indices[kept]
                cells[indices, columns.WEIGHT] = self.term_means[kept]
                names = [columns.SOURCE, columns.DELAYED, columns.GATE, columns.ENABLED]
                cells[np.ix_(indices, names)] = base.node_count - 1, 0, columns.NO_GATE, 1
        return table

    def build_model(self, removal: IntArray) -> Model:
        """Return `model` without the connections in `removal`. In a layer, their weight is 0."""
        if isinstance(self.model, LayeredModel):
            return self._build_layered_model(self.model, removal)
        node_ids = self._table.nodes[:, columns.ID].astype(np.int64).tolist()
        changes = dict(zip(node_ids, self._sum_bias_changes(removal).tolist(), strict=True))
        removed = set(self.genome_indices[removal].tolist())
        return self.genome.replace(
            nodes=[replace(node, bias=node.bias + changes[node.id]) for node in self.genome.nodes],
            connections=[c for i, c in enumerate(self.genome.connections) if i not in removed],
        )

    def _build_layered_model(self, model: LayeredModel, removal: IntArray) -> LayeredModel:
        is_removed = np.zeros(len(self.connections), bool)
        is_removed[removal] = True
        layers, start = [], 0
        for layer in model.layers:
            # `to_genome` lists the connections of a layer by target, and then by source.
            span, shape = slice(start, start + layer.weights.size), layer.weights.T.shape
            mask, start = is_removed[span].reshape(shape), span.stop
            if not mask.any():
                layers.append(layer)
                continue
            biases = layer.biases + (self.term_means[span].reshape(shape) * mask).sum(axis=1)
            layers.append(layer.replace(weights=np.where(mask.T, 0, layer.weights), biases=biases))
        return model.replace(layers=layers)

    def _sum_bias_changes(self, removal: IntArray) -> FloatArray:
        """Return the change of the bias in each node row."""
        rows, changes = self.target_rows[removal], self._bias_changes[removal]
        return np.bincount(rows, changes, self._table.node_count).astype(np.float64)

    @cached_property
    def _table_with_constant(self) -> GenomeTable:
        table = self._table.copy()
        if not self._is_summed.all():
            unused_id = min(set(range(table.node_count + 1)).difference(self.genome.node_by_id))
            row = table.add_node(unused_id, IDENTITY)
            table.nodes[row, columns.BIAS] = 1
        return table

    def _sample_rows(self, rows: FloatArray) -> FloatArray:
        count = _MAX_TRACED_OPERATIONS // max(1, len(self.connections))
        count = min(max(count, _MIN_TRACED_ROWS), _MAX_TRACED_ROWS)
        if self.model.is_recurrent or len(rows) <= count:
            return rows[:count]
        return rows[np.random.default_rng(0).choice(len(rows), count, replace=False)]

    @np.errstate(all="ignore")
    def _measure_terms(self) -> tuple[FloatArray, FloatArray]:
        network = Network(self.model)
        node_ids = self._table.nodes[:, columns.ID].astype(np.int64).tolist()
        traces = map(network.trace, self.rows)
        values = np.array([[trace.get(node_id, 0.0) for node_id in node_ids] for trace in traces])
        sources, gates = self._cells[:, [columns.SOURCE, columns.GATE]].astype(np.int64).T
        means, deviations = values.mean(axis=0)[sources], values.std(axis=0)[sources]
        for index in np.flatnonzero(gates != columns.NO_GATE).tolist():
            source_values = values[:, sources[index]]
            if self.connections[index].delayed:
                source_values = np.concatenate([[0.0], source_values[:-1]])
            products = source_values * values[:, gates[index]]
            means[index], deviations[index] = products.mean(), products.std()
        weights = self._cells[:, columns.WEIGHT]
        statistics = np.stack([means * weights, deviations * np.abs(weights)])
        means, deviations = np.where(np.isfinite(statistics), statistics, 0.0)
        return means, deviations


def find_weighted_connections(genome: Genome) -> IntArray:
    """Return the indices of the enabled connections that are not part of a softmax."""
    softmax_ids = find_all_softmax_ids(genome)
    return np.flatnonzero([c.enabled and c.target not in softmax_ids for c in genome.connections])


def find_live_nodes(genome: Genome) -> set[int]:
    """Return the ids of the nodes that reach an output through weights other than 0."""
    connections = [connection for connection in genome.connections if connection.weight]
    return upstream(genome.replace(connections=connections), genome.outputs)


def build_input_ablations(
    genome: Genome, groups: Sequence[Sequence[int]], means: FloatArray
) -> GenomeTable:
    """Return a genome for each of `groups`, in which the inputs at those indices equal `means`."""
    table = GenomeTable.from_models([genome]).repeat_genomes(len(groups), genome)
    all_nodes = table.nodes.reshape(len(groups), -1, columns.NODE_WIDTH)
    for nodes, indices in zip(all_nodes, map(list, groups), strict=True):
        nodes[indices, columns.BIAS] += nodes[indices, columns.RESPONSE] * means[indices]
        nodes[indices, columns.RESPONSE] = 0
    return table
