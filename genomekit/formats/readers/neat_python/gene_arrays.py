"""Convert the genes of many live genomes straight to a `GenomeTable`.

This is the array form of `genes` and `evaluation`, for a script's inner loop. A property test holds
the two equal. It reports no defects: `genomes` does that, for whatever it declines.
"""

import struct
from array import array
from collections.abc import Sequence
from itertools import chain, count, filterfalse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genomekit.formats.readers.neat_python.genes import NeatPythonBuilder
from genomekit.formats.readers.neat_python.records import ConfigRecord, Release
from genomekit.graph import columns
from genomekit.graph.table import GenomeTable
from genomekit.model import Connection, Node
from genomekit.model.activation import UnknownActivation
from genomekit.model.arrays import FloatArray, IntArray

_DEFAULT_NODE = array("d", columns.encode_nodes([Node(0)]))
_DEFAULT_CONNECTION = array("d", columns.encode_connections([Connection(0, 0, 0.0)], {0: 0}))


class IrregularGenesError(Exception):
    """The genes are invalid, or need a decision that only `convert_genome` makes."""


class _Edges(NamedTuple):
    """The endpoints of connections, as node rows counted over all genomes."""

    sources: IntArray
    targets: IntArray

    def select_edges(self, is_selected: NDArray[np.bool_]) -> _Edges:
        return _Edges(self.sources[is_selected], self.targets[is_selected])

    def reverse_edges(self) -> _Edges:
        return _Edges(self.targets, self.sources)


class GeneArrays:
    """The genes of `genomes`, which have the inputs and outputs of `config`.

    The constructor and `build_table` raise `IrregularGenesError`.
    """

    def __init__(self, genomes: Sequence[Any], config: ConfigRecord) -> None:
        self._io_counts = input_count, output_count = len(config.input_ids), len(config.output_ids)
        try:
            self._read_genes(genomes, [*config.input_ids, *config.output_ids])
        except (AttributeError, KeyError, TypeError, ValueError, struct.error) as error:
            raise IrregularGenesError from error
        self._is_input = self._local_rows < input_count
        self._is_output = ~self._is_input & (self._local_rows < input_count + output_count)
        has_gene = np.zeros_like(self._is_input)
        has_gene[self._gene_rows] = True
        if (has_gene == self._is_input).any() or self._is_input[self._edges.targets].any():
            raise IrregularGenesError

    def _read_genes(self, genomes: Sequence[Any], io_ids: list[int]) -> None:
        io_rows = dict(zip(io_ids, count()))
        node_genes, node_keys, gene_rows = [], [], list[int]()
        connection_genes, connection_keys, endpoint_rows = [], [], list[int]()
        sizes: list[int] = []
        for genome in genomes:
            nodes, connections = genome.nodes, genome.connections
            row_by_id = io_rows.copy()
            row_by_id.update(zip(filterfalse(io_rows.__contains__, nodes), count(len(io_ids))))
            node_genes += nodes.values()
            node_keys += nodes
            gene_rows += map(row_by_id.__getitem__, nodes)
            connection_genes += connections.values()
            connection_keys += connections
            endpoint_rows += map(row_by_id.__getitem__, chain.from_iterable(connections))
            sizes += len(row_by_id), len(nodes), len(connections)
        if [gene.key for gene in node_genes + connection_genes] != node_keys + connection_keys:
            raise IrregularGenesError

        row_counts, node_counts, connection_counts = np.reshape(sizes, (-1, 3)).T
        self._node_starts = starts = row_counts.cumsum() - row_counts
        self._local_rows = np.arange(row_counts.sum()) - starts.repeat(row_counts)
        self._gene_rows = _pack_array(gene_rows, "q") + starts.repeat(node_counts)
        endpoints = _pack_array(endpoint_rows, "q").reshape(len(connection_genes), 2)
        offsets = starts.repeat(connection_counts)
        self._edges = _Edges(endpoints[:, 0] + offsets, endpoints[:, 1] + offsets)
        self._connection_starts = connection_counts.cumsum() - connection_counts

        self._node_genes = node_genes
        self._biases = _convert_numbers([gene.bias for gene in node_genes])
        self._responses = _convert_numbers([gene.response for gene in node_genes])
        self._activations = _factorize_names([gene.activation for gene in node_genes])
        self._aggregations = _factorize_names([gene.aggregation for gene in node_genes])
        self._weights = _convert_numbers([gene.weight for gene in connection_genes])
        enabled = _convert_numbers([gene.enabled for gene in connection_genes])
        self._is_enabled = enabled == 1
        if (enabled != self._is_enabled).any():
            raise IrregularGenesError

    def has_time_constants(self) -> bool:
        """Return whether a node has a time constant other than 1, as only those of a CTRNN do."""
        values = [getattr(gene, "time_constant", 1.0) for gene in self._node_genes]
        return values != [1.0] * len(values)

    def build_table(
        self, builder: NeatPythonBuilder, release: Release, *, is_feed_forward: bool
    ) -> GenomeTable:
        """Return the networks that `release` would create. `builder` identifies the functions."""
        edges, is_enabled = self._edges, self._is_enabled
        if is_feed_forward and _has_cycle(edges.select_edges(is_enabled), len(self._is_input)):
            raise IrregularGenesError
        if release == Release.V1_0:
            is_enabled = is_enabled & self._find_required_edges(is_feed_forward)
        is_sourceless = ~self._is_input
        is_sourceless[edges.targets[is_enabled]] = False
        if not is_feed_forward:
            is_unevaluated = is_sourceless
        elif release < Release.V1_1:
            is_unevaluated = _find_reachable_rows(edges.select_edges(is_enabled), is_sourceless)
        else:
            is_unevaluated = np.zeros_like(is_sourceless)

        steps = np.ones_like(self._node_starts)
        headers = np.stack([self._node_starts, self._connection_starts, steps, 0 * steps], axis=1)
        cells = _DEFAULT_NODE * len(self._is_input), _DEFAULT_CONNECTION * len(is_enabled)
        table = GenomeTable(*cells, headers.tobytes(), *self._io_counts)
        self._write_nodes(table, builder)
        nodes, connections = table.nodes, table.connections
        # neat-python's product of no terms is 1, where genomekit's is 0.
        is_product = nodes[:, columns.AGGREGATION] == columns.AGGREGATION_CODES["product"]
        empty_products = np.flatnonzero(is_product & is_sourceless)
        nodes[empty_products, columns.BIAS] += nodes[empty_products, columns.RESPONSE]
        nodes[is_unevaluated] = _DEFAULT_NODE
        nodes[:, columns.ID] = self._local_rows
        connections[:, columns.SOURCE] = self._local_rows[edges.sources]
        connections[:, columns.TARGET] = self._local_rows[edges.targets]
        connections[:, columns.WEIGHT] = self._weights
        connections[:, columns.ENABLED] = is_enabled & ~is_unevaluated[edges.targets]
        if not is_feed_forward:
            connections[:, columns.DELAYED] = ~self._is_input[edges.sources]
        return table

    def _write_nodes(self, table: GenomeTable, builder: NeatPythonBuilder) -> None:
        names, activation_indexes = self._activations
        activations = [builder.read_activation({"activation": name}, "$") for name in names]
        names, aggregation_indexes = self._aggregations
        aggregations = [builder.read_aggregation_name({"aggregation": name}, "$") for name in names]
        is_unknown = any(isinstance(activation, UnknownActivation) for activation in activations)
        if builder.problems or is_unknown or set(aggregations) - columns.AGGREGATION_CODES.keys():
            raise IrregularGenesError
        activation_cells = np.array(list(map(columns.encode_activation, activations)))
        aggregation_codes = np.array([columns.AGGREGATION_CODES[str(n)] for n in aggregations])
        nodes, rows = table.nodes, self._gene_rows
        nodes[rows, columns.BIAS] = self._biases
        nodes[rows, columns.RESPONSE] = self._responses
        nodes[rows, columns.AGGREGATION] = aggregation_codes[aggregation_indexes]
        nodes[rows, columns.SHAPE :] = activation_cells[activation_indexes]
        table.formulas = frozenset(filter(None, [item.formula for item in activations]))

    def _find_required_edges(self, is_feed_forward: bool) -> NDArray[np.bool_]:
        """Return the edges that 1.0.0 keeps, which lie on a path from an input to an output."""
        edges = self._edges.select_edges(self._is_enabled) if is_feed_forward else self._edges
        is_required = _find_reachable_rows(edges, self._is_input)
        is_required &= _find_reachable_rows(edges.reverse_edges(), self._is_output)
        is_required |= self._is_output
        has_source, has_target = (is_required[rows] for rows in self._edges)
        return has_source & has_target if is_feed_forward else has_source | has_target


def _pack_array(values: list[Any], type_code: str) -> NDArray[Any]:
    """Return `values` as an array. This is twice as fast as NumPy, and rejects text and None."""
    return np.frombuffer(struct.pack(f"{len(values)}{type_code}", *values), type_code)


def _convert_numbers(values: list[Any]) -> FloatArray:
    numbers = _pack_array(values, "d")
    if not np.isfinite(numbers).all():
        raise IrregularGenesError
    return numbers


def _factorize_names(names: list[Any]) -> tuple[list[Any], IntArray]:
    """Return the distinct `names`, and the index of each item of `names` among them."""
    index_by_name = dict(zip(dict.fromkeys(names), count()))
    indexes = np.fromiter(map(index_by_name.__getitem__, names), np.int64, len(names))
    return list(index_by_name), indexes


def _find_reachable_rows(edges: _Edges, is_start: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a mask of the start rows and their descendants."""
    is_reached = is_start.copy()
    while (is_followed := is_reached[edges.sources]).any():
        is_reached[edges.targets[is_followed]] = True
        edges = edges.select_edges(~is_followed)
    return is_reached


def _has_cycle(edges: _Edges, row_count: int) -> bool:
    """Remove the edges from nodes without an incoming edge until none or only cycles remain."""
    while len(edges.sources):
        is_target = np.zeros(row_count, bool)
        is_target[edges.targets] = True
        is_kept = is_target[edges.sources]
        if is_kept.all():
            return True
        edges = edges.select_edges(is_kept)
    return False
