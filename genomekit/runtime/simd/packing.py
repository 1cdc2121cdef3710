"""Conversion of a `GenomeTable` to the arrays that kernels evaluate, as `layout` arranges it.

A block's value buffer has these rows of lanes: the inputs and the slots; the same for the previous
step; and ones, as the gate of ungated terms. A cell is `row * WIDTH + lane`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genomekit.graph import columns
from genomekit.graph.columns import NODE_WIDTH
from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.runtime.simd import ordering
from genomekit.runtime.simd.compiler import compile_kernel, register_subroutine
from genomekit.runtime.simd.formula_interpreter import count_registers, pack_formulas
from genomekit.runtime.simd.lanes import GROUP_COUNT, GROUP_SIZE, WIDTH, allocate_aligned
from genomekit.runtime.simd.layout import FIRST_SLOT, BlockLayout, lay_out_blocks
from genomekit.runtime.simd.ordering import DEFAULT_NODE, NodeOrder, order_nodes

# The columns of `PackedTables.slots` and `aggregates`. Like `blocks`, each ends in a sentinel row,
# so a row's items end at the FIRST_ column of the next row.
FIRST_EDGE, FIRST_AGGREGATE, FEATURES = range(3)
FIRST_TERM, LANE, AGGREGATION = range(3)

PADDING_WEIGHT = -0.0
"""The weight in a lane that lacks a connection. A connection's own zero weight is stored as 0.0."""


class PackedTables(NamedTuple):
    """The read-only argument of kernels. Arrays with a lane axis are 1-D for a broadcast genome."""

    input_count: int
    blocks: IntArray
    slots: IntArray
    nodes: FloatArray
    """Row `slot * NODE_WIDTH + column` has that column of the slot's node in each lane."""
    sources: NDArray[np.uint32]
    """For dense slots: the first cell to read, by edge and lane group. `gates` is analogous."""
    gates: NDArray[np.uint32]
    weights: FloatArray
    sparse_starts: IntArray
    """Item `slot * GROUP_COUNT + group` is that lane group's first item in the next two arrays."""
    sparse_cells: NDArray[np.uint32]
    """For sparse slots: the cell to read, in rows of `GROUP_SIZE` lanes."""
    sparse_weights: FloatArray
    aggregates: IntArray
    """The nodes whose aggregation is not a sum, evaluated one lane at a time from `terms`."""
    terms: IntArray
    term_weights: FloatArray
    output_cells: NDArray[np.uint32]
    """By block, output and lane."""
    shared_output_rows: IntArray
    """By block and output: the value row if it holds that output in all lanes, otherwise -1."""
    instructions: FloatArray
    """The users' formulas. In `nodes`, the parameter of a formula is its first row here."""


class PackedBatch(NamedTuple):
    """The tables for kernels, and the mapping from genomes and nodes into them."""

    tables: PackedTables
    result_indexes: IntArray
    """For each genome, `block * WIDTH + lane`."""
    value_rows: IntArray
    """For each live node of the `GenomeTable`, its row in the block's value buffer."""
    scratch_size: int
    """The most values that an aggregation's terms or a formula's registers occupy."""

    @property
    def block_count(self) -> int:
        return len(self.tables.blocks) - 1

    def count_rows(self, block: int) -> int:
        """Return the number of inputs and slots in `block`."""
        start, stop = self.tables.blocks[block : block + 2, FIRST_SLOT].tolist()
        return int(self.tables.input_count + stop - start)

    def allocate_buffers(self, block: int) -> tuple[FloatArray, FloatArray]:
        """Return the value buffer of `block` in the reset state, and a scratch buffer."""
        values = allocate_aligned(2 * self.count_rows(block) + 1)
        values[-1] = 1
        return values, np.empty(self.scratch_size)


def pack_table(table: GenomeTable, *, broadcast: bool = False) -> PackedBatch:
    """Assign each genome of `table` to a lane, or with `broadcast` its only genome to all lanes.

    A broadcast genome sums its terms in listed order, exactly as the generated Python does.
    """
    width, group_count = (1, 1) if broadcast else (WIDTH, GROUP_COUNT)
    instructions, nodes = pack_formulas(table.nodes, table.formulas)
    order = order_nodes(table, sort_terms=not broadcast)
    layout = lay_out_blocks(table, order, width)
    slot_count = len(layout.features)
    slots = np.zeros((slot_count + 1, 3), np.int64)
    slots[1:, FIRST_EDGE], slots[:-1, FEATURES] = layout.edge_counts.cumsum(), layout.features
    edge_count = slots[-1, FIRST_EDGE]
    sparse_starts = _compute_sparse_starts(order, layout)
    aggregates, terms, term_weights = _pack_aggregates(nodes, order, layout, slots)
    output_cells, shared_output_rows = _pack_outputs(table, layout)
    tables = PackedTables(
        input_count=table.input_count,
        blocks=layout.blocks,
        slots=slots,
        nodes=allocate_aligned(slot_count * NODE_WIDTH, width),
        sources=np.zeros((edge_count, group_count), np.uint32),
        gates=np.zeros((edge_count, group_count), np.uint32),
        weights=allocate_aligned(edge_count, width, PADDING_WEIGHT),
        sparse_starts=sparse_starts * GROUP_SIZE,
        sparse_cells=np.empty((sparse_starts[-1], GROUP_SIZE), np.uint32),
        sparse_weights=allocate_aligned(sparse_starts[-1], GROUP_SIZE, PADDING_WEIGHT),
        aggregates=aggregates,
        terms=terms,
        term_weights=term_weights,
        output_cells=output_cells,
        shared_output_rows=shared_output_rows,
        instructions=instructions,
    )
    _fill_slots(nodes, order, layout, tables)
    if broadcast:
        aggregates[:, LANE] = -1
        names = "nodes", "sources", "gates", "weights"
        tables = tables._replace(**{name: getattr(tables, name).reshape(-1) for name in names})
    max_term_count = np.diff(aggregates[:, FIRST_TERM]).max(initial=1)
    scratch_size = max(max_term_count, count_registers(instructions))
    return PackedBatch(tables, layout.genome_cells, layout.node_cells // WIDTH, scratch_size)


def _compute_sparse_starts(order: NodeOrder, layout: BlockLayout) -> IntArray:
    row_counts = np.zeros((len(layout.features) + 1, GROUP_COUNT), np.int64)
    slots = np.flatnonzero(layout.features & ordering.IS_SPARSE)
    if len(slots):
        nodes = layout.slot_nodes[slots, ::GROUP_SIZE]  # The first of a group has the most terms.
        row_counts[slots + 1] = (order.term_starts[nodes + 1] - order.term_starts[nodes]) * (
            nodes >= 0
        )
    return row_counts.cumsum()[GROUP_COUNT - 1 :]


def _pack_aggregates(
    nodes: FloatArray, order: NodeOrder, layout: BlockLayout, slots: IntArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return `aggregates`, `terms` and `term_weights`; fill in `FIRST_AGGREGATE`."""
    slot_indexes = np.flatnonzero(layout.features & ordering.IS_AGGREGATE)
    slot_nodes = layout.slot_nodes[slot_indexes]
    is_aggregate = (slot_nodes >= 0) & (order.features[slot_nodes] & ordering.IS_AGGREGATE != 0)
    slots[slot_indexes + 1, FIRST_AGGREGATE] = is_aggregate.sum(axis=1)
    slots[:, FIRST_AGGREGATE] = slots[:, FIRST_AGGREGATE].cumsum()
    aggregate_nodes = slot_nodes[is_aggregate]
    starts = order.term_starts[aggregate_nodes]
    counts = order.term_starts[aggregate_nodes + 1] - starts
    aggregates = np.zeros((len(aggregate_nodes) + 1, 3), np.int64)
    aggregates[1:, FIRST_TERM] = counts.cumsum()
    aggregates[:-1, LANE] = layout.node_cells[aggregate_nodes] % WIDTH
    aggregates[:-1, AGGREGATION] = nodes[aggregate_nodes, columns.AGGREGATION]
    terms = np.arange(counts.sum()) + (starts - aggregates[:-1, FIRST_TERM]).repeat(counts)
    operands = np.stack([order.sources[terms], order.gates[terms]], axis=1)
    return aggregates, layout.operand_cells[operands] // WIDTH, order.weights[terms]


def _pack_outputs(table: GenomeTable, layout: BlockLayout) -> tuple[NDArray[np.uint32], IntArray]:
    """Return `output_cells` and `shared_output_rows`."""
    outputs = table.node_starts[:-1, None] + table.input_count + np.arange(table.output_count)
    cells, (block, lane) = layout.node_cells[outputs], np.divmod(layout.genome_cells, WIDTH)
    rows = np.empty((len(layout.blocks) - 1, table.output_count), np.int64)
    rows[block] = cells // WIDTH  # Unused lanes read the row of a used one.
    row_cells = rows[:, :, None] * WIDTH + np.arange(WIDTH)
    output_cells = row_cells.astype(np.uint32)
    output_cells[block, :, lane] = cells
    return output_cells, np.where((output_cells == row_cells).all(axis=2), rows, -1)


@compile_kernel
def _fill_slots(
    nodes: FloatArray, order: NodeOrder, layout: BlockLayout, packed: PackedTables
) -> None:
    """Copy each node and its summed terms to its slot and lane of `packed`."""
    for block in range(len(packed.blocks) - 1):
        first_slot, end_slot = (
            packed.blocks[block, FIRST_SLOT],
            packed.blocks[block + 1, FIRST_SLOT],
        )
        ones_cell = 2 * (packed.input_count + end_slot - first_slot) * WIDTH
        for slot in range(first_slot, end_slot):
            for lane in range(layout.slot_nodes.shape[1]):
                node = layout.slot_nodes[slot, lane]
                for column in range(NODE_WIDTH):
                    value = DEFAULT_NODE[column] if node < 0 else nodes[node, column]
                    packed.nodes[slot * NODE_WIDTH + column, lane] = value
                if layout.features[slot] & ordering.IS_SPARSE:
                    _fill_sparse_terms(order, layout, packed, slot, lane, ones_cell)
                elif node >= 0 and not order.features[node] & ordering.IS_AGGREGATE:
                    _fill_dense_terms(order, layout, packed, slot, lane)


@register_subroutine
def _fill_dense_terms(
    order: NodeOrder, layout: BlockLayout, packed: PackedTables, slot: int, lane: int
) -> None:
    node = layout.slot_nodes[slot, lane]
    for term in range(order.term_starts[node], order.term_starts[node + 1]):
        edge = packed.slots[slot, FIRST_EDGE] + layout.term_edges[term]
        group, index = divmod(lane, GROUP_SIZE)
        packed.sources[edge, group] = layout.operand_cells[order.sources[term]] - index
        packed.gates[edge, group] = layout.operand_cells[order.gates[term]] - index
        packed.weights[edge, lane] = order.weights[term] + 0.0  # This turns -0.0 into 0.0.


@register_subroutine
def _fill_sparse_terms(
    order: NodeOrder,
    layout: BlockLayout,
    packed: PackedTables,
    slot: int,
    lane: int,
    ones_cell: int,
) -> None:
    node, group = layout.slot_nodes[slot, lane], slot * GROUP_COUNT + lane // GROUP_SIZE
    term, stop = (order.term_starts[node], order.term_starts[node + 1]) if node >= 0 else (0, 0)
    starts = packed.sparse_starts
    for row in range(starts[group] // GROUP_SIZE, starts[group + 1] // GROUP_SIZE):
        cell = ones_cell
        if term < stop:
            cell = layout.operand_cells[order.sources[term]]
            packed.sparse_weights[row, lane % GROUP_SIZE] = order.weights[term]
        packed.sparse_cells[row, lane % GROUP_SIZE] = cell
        term += 1
