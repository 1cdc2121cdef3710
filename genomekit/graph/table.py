"""`GenomeTable`: the array form of genomes, which trainers edit and kernels evaluate."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from struct import Struct
from typing import Any, overload

import numpy as np

from genomekit.errors import InputError
from genomekit.graph import columns
from genomekit.graph.columns import CONNECTION_ROW, CONNECTION_WIDTH, NODE_ROW, NODE_WIDTH
from genomekit.graph.conversion import to_genome
from genomekit.graph.softmax import get_softmax_metadata
from genomekit.model import Activation, Genome, Model
from genomekit.model.arrays import FloatArray, IntArray

_HEADER = Struct("4q")
_FIRST_NODE, _FIRST_CONNECTION, _STEPS, _WARMUP = range(4)


@dataclass(slots=True)
class GenomeTable(Sequence[Genome]):
    """One or more genomes with equal input and output counts, as rows in two flat buffers.

    A genome's node rows are its inputs, then its outputs, then its hidden nodes; `columns` gives
    the row layout. The buffers are `array` objects, because copying, appending and scalar access
    are several times faster on them than on NumPy arrays. `nodes` and `connections` are NumPy
    views of the same memory, and a buffer cannot be resized while a view of it exists.

    Edits are not validated. Indexing builds a `Genome`, which validates it.
    """

    node_cells: array[float]
    connection_cells: array[float]
    headers: bytes
    """For each genome: its first node row, first connection row, `steps` and `warmup`.

    No end offset is stored, so resizing a one-genome table leaves this unchanged.
    """
    input_count: int
    output_count: int
    ancestor: Genome | None = field(default=None, compare=False)
    """The genome from which indexing takes labels; see `to_genome`."""
    first_key: int | None = field(default=None, compare=False)
    """If set, indexing gives genome `index` the key `first_key + index`."""
    formulas: frozenset[str] = field(default=frozenset(), compare=False)
    """The text of every formula whose id is in a node row, and possibly of others."""

    @staticmethod
    def from_genome(genome: Genome) -> GenomeTable:
        """Return a one-genome table. Raises `UnsettledError` if `genome` is not runnable."""
        genome.check_runnable()
        node_by_id = {node.id: node for node in genome.nodes}
        node_ids = dict.fromkeys([*genome.inputs, *genome.outputs, *node_by_id])
        # Packing converts every cell to a float, and a row index is packed many times.
        row_by_id = {node_id: float(row) for row, node_id in enumerate(node_ids)}
        return GenomeTable(
            array("d", columns.encode_nodes([node_by_id[node_id] for node_id in node_ids])),
            array("d", columns.encode_connections(genome.connections, row_by_id)),
            _HEADER.pack(0, 0, genome.steps, genome.warmup),
            genome.input_count,
            genome.output_count,
            formulas=frozenset(filter(None, [node.activation.formula for node in genome.nodes])),
        )

    @staticmethod
    def from_models(models: Iterable[Model]) -> GenomeTable:
        """Return a table of `models`, with layered models converted to genomes.

        Each genome keeps a private copy of its rows, so that converting it again is only a copy.
        """
        return GenomeTable.concatenate(list(map(_get_cached_table, models)))

    @staticmethod
    def concatenate(tables: Sequence[GenomeTable], ancestor: Genome | None = None) -> GenomeTable:
        """Copy `tables` into one. Raises `InputError` if their input or output counts differ."""
        io_counts = {(table.input_count, table.output_count) for table in tables}
        if len(io_counts) != 1:
            raise InputError(
                "all networks must have equal numbers of inputs and outputs, "
                f"got (inputs, outputs) = {sorted(io_counts)}"
            )
        node_cells, node_offsets = _join_buffers([table.node_cells for table in tables])
        connection_cells, connection_offsets = _join_buffers([t.connection_cells for t in tables])
        headers = _view_headers(bytearray().join([table.headers for table in tables]))
        # Usually each table has one genome; otherwise its offsets apply to all of its genomes.
        counts = 1 if len(headers) == len(tables) else list(map(len, tables))
        headers[:, _FIRST_NODE] += node_offsets.repeat(counts) // NODE_WIDTH
        headers[:, _FIRST_CONNECTION] += connection_offsets.repeat(counts) // CONNECTION_WIDTH
        formulas = frozenset[str]().union(*{table.formulas for table in tables})
        return GenomeTable(
            node_cells,
            connection_cells,
            headers.tobytes(),
            *io_counts.pop(),
            ancestor,
            formulas=formulas,
        )

    @property
    def nodes(self) -> FloatArray:
        """A writable view of `node_cells`, shaped (node_count, NODE_WIDTH)."""
        return np.frombuffer(self.node_cells).reshape(-1, NODE_WIDTH)

    @property
    def connections(self) -> FloatArray:
        """A writable view of `connection_cells`, shaped (connection_count, CONNECTION_WIDTH)."""
        return np.frombuffer(self.connection_cells).reshape(-1, CONNECTION_WIDTH)

    @property
    def node_starts(self) -> IntArray:
        """Row offsets: genome `i` has `nodes[node_starts[i] : node_starts[i + 1]]`."""
        return np.concatenate([_view_headers(self.headers)[:, _FIRST_NODE], [self.node_count]])

    @property
    def connection_starts(self) -> IntArray:
        """Row offsets into `connections`, like `node_starts`."""
        starts = _view_headers(self.headers)[:, _FIRST_CONNECTION]
        return np.concatenate([starts, [self.connection_count]])

    @property
    def steps(self) -> IntArray:
        return _view_headers(self.headers)[:, _STEPS]

    @property
    def warmup(self) -> IntArray:
        return _view_headers(self.headers)[:, _WARMUP]

    @property
    def node_count(self) -> int:
        """The total over all genomes, as are the other counts."""
        return len(self.node_cells) // NODE_WIDTH

    @property
    def hidden_count(self) -> int:
        return self.node_count - len(self) * (self.input_count + self.output_count)

    @property
    def connection_count(self) -> int:
        return len(self.connection_cells) // CONNECTION_WIDTH

    def __len__(self) -> int:
        return len(self.headers) // _HEADER.size

    @overload
    def __getitem__(self, index: int) -> Genome: ...
    @overload
    def __getitem__(self, index: slice) -> list[Genome]: ...
    def __getitem__(self, index: int | slice) -> Genome | list[Genome]:
        selection = range(len(self))[index]
        if isinstance(selection, range):
            return [self[genome_index] for genome_index in selection]
        table = self.slice_genomes(selection, selection + 1)
        return table.to_genome(table.ancestor, table.first_key)

    def copy(self) -> GenomeTable:
        """Return a table with buffers of its own, and without `ancestor` or `first_key`."""
        return self._build_table(self.node_cells[:], self.connection_cells[:], self.headers)

    def slice_genomes(self, start: int, stop: int) -> GenomeTable:
        """Return a copy of the genomes from `start` up to `stop`, which keep their keys."""
        size = _HEADER.size
        headers = list(_HEADER.iter_unpack(self.headers[start * size : (stop + 1) * size]))
        first_node, first_connection, _, _ = headers[0]
        end_node, end_connection, *_ = (
            headers.pop() if stop < len(self) else (self.node_count, self.connection_count)
        )
        return self._build_table(
            self.node_cells[first_node * NODE_WIDTH : end_node * NODE_WIDTH],
            self.connection_cells[
                first_connection * CONNECTION_WIDTH : end_connection * CONNECTION_WIDTH
            ],
            b"".join(
                _HEADER.pack(node - first_node, connection - first_connection, steps, warmup)
                for node, connection, steps, warmup in headers
            ),
            self.ancestor,
            None if self.first_key is None else self.first_key + start,
        )

    def select_genomes(self, indexes: IntArray | Sequence[int]) -> GenomeTable:
        """Return a copy of the genomes at `indexes`, which may repeat."""
        indexes = np.asarray(indexes, np.int64)
        headers = _view_headers(self.headers).take(indexes, axis=0)
        node_cells, headers[:, _FIRST_NODE] = _gather_rows(self.nodes, self.node_starts, indexes)
        connection_cells, headers[:, _FIRST_CONNECTION] = _gather_rows(
            self.connections, self.connection_starts, indexes
        )
        return self._build_table(node_cells, connection_cells, headers.tobytes(), self.ancestor)

    def repeat_genomes(self, count: int, ancestor: Genome | None = None) -> GenomeTable:
        """Return `count` consecutive copies of this table's genomes."""
        offsets = np.arange(count)[:, None, None] * (self.node_count, self.connection_count, 0, 0)
        buffers = self.node_cells * count, self.connection_cells * count
        headers = (_view_headers(self.headers) + offsets).tobytes()
        return self._build_table(*buffers, headers, ancestor)

    def split_genomes(self) -> list[GenomeTable]:
        """Return a one-genome copy of each genome."""
        node_cells, connection_cells = self.node_cells, self.connection_cells
        node_spans = pairwise((self.node_starts * NODE_WIDTH).tolist())
        connection_spans = pairwise((self.connection_starts * CONNECTION_WIDTH).tolist())
        headers = (_view_headers(self.headers) * (0, 0, 1, 1)).view(f"V{_HEADER.size}")
        return [
            self._build_table(node_cells[a:b], connection_cells[c:d], header)
            for (a, b), (c, d), header in zip(
                node_spans, connection_spans, headers.ravel().tolist(), strict=True
            )
        ]

    def _build_table(
        self,
        nodes: array[float],
        connections: array[float],
        headers: bytes,
        ancestor: Genome | None = None,
        first_key: int | None = None,
    ) -> GenomeTable:
        """Return a table of these cells, with this one's input and output counts and formulas."""
        inputs, outputs, formulas = self.input_count, self.output_count, self.formulas
        return GenomeTable(
            nodes, connections, headers, inputs, outputs, ancestor, first_key, formulas
        )

    # The methods below require a one-genome table.

    def to_genome(self, ancestor: Genome | None = None, key: int | None = None) -> Genome:
        """Build the genome, with the given `key`. Raises `InvalidError` if it is invalid.

        Nodes that `ancestor` also has take their label, `part_of` and activation name from it.
        Of its records, only the softmax metadata is kept.
        """
        _, _, steps, warmup = _HEADER.unpack(self.headers)
        originals = ancestor.node_by_id if ancestor else {}
        node_ids = [int(node_id) for node_id in self.node_cells[columns.ID :: NODE_WIDTH]]
        id_set = set(node_ids)
        nodes = [
            columns.decode_node(row, originals.get(node_id), id_set, self.formulas)
            for node_id, row in zip(node_ids, NODE_ROW.iter_unpack(self.node_cells), strict=True)
        ]
        connection_rows = CONNECTION_ROW.iter_unpack(self.connection_cells)
        first_output, first_hidden = self.input_count, self.input_count + self.output_count
        # One validation of nested dictionaries is faster than a constructor call for each row.
        fields: dict[str, Any] = {
            "inputs": node_ids[:first_output],
            "outputs": node_ids[first_output:first_hidden],
            "nodes": nodes[:first_output] + nodes[first_hidden:] + nodes[first_output:first_hidden],
            "connections": [columns.decode_connection(row, node_ids) for row in connection_rows],
        }
        if ancestor and ancestor.metadata:
            fields["metadata"] = get_softmax_metadata(ancestor)
        return Genome(steps=steps, warmup=warmup, key=key, **fields)

    def add_node(self, node_id: int, activation: Activation) -> int:
        """Append a summing node with no bias, and return its row index."""
        if activation.formula:
            self.formulas |= {activation.formula}
        cells = columns.encode_activation(activation)
        self.node_cells.frombytes(NODE_ROW.pack(node_id, 0, 1, 0, 0, *cells))
        return self.node_count - 1

    def add_connection(
        self, source: float, target: float, weight: float, delayed: bool = False
    ) -> None:
        """Append an enabled connection between the node rows `source` and `target`."""
        row = source, target, weight, delayed, columns.NO_GATE, 1, columns.NO_INNOVATION
        self.connection_cells.frombytes(CONNECTION_ROW.pack(*row))


def _get_cached_table(model: Model) -> GenomeTable:
    """Return the one-genome table of `model`, which the caller must not edit."""
    try:
        table: GenomeTable = object.__getattribute__(model, "_cached_table")
    except AttributeError:
        genome = to_genome(model)
        table = GenomeTable.from_genome(genome)
        object.__setattr__(genome, "_cached_table", table)
    return table


def _view_headers(headers: bytes | bytearray) -> IntArray:
    return np.frombuffer(headers, np.int64).reshape(-1, 4)


def _join_buffers(buffers: list[array[float]]) -> tuple[array[float], IntArray]:
    """Return the concatenation of `buffers`, and the offset of each in it."""
    offsets = list(accumulate(map(len, buffers), initial=0))
    # One allocation: growing the array, or copying joined bytes, is several times slower.
    cells = array("d", [0]) * offsets[-1]
    for buffer, (start, stop) in zip(buffers, pairwise(offsets), strict=True):
        cells[start:stop] = buffer
    return cells, np.fromiter(offsets, np.int64, len(buffers))


def _gather_rows(
    rows: FloatArray, starts: IntArray, indexes: IntArray
) -> tuple[array[float], IntArray]:
    """Return the cells of the genomes at `indexes`, and the first row of each in those cells."""
    counts = starts[indexes + 1] - starts[indexes]
    new_starts = counts.cumsum() - counts
    row_indexes = np.arange(counts.sum()) + (starts[indexes] - new_starts).repeat(counts)
    cells = array("d")
    cells.frombytes(rows.take(row_indexes, axis=0).view(np.uint8).data)
    return cells, new_starts
