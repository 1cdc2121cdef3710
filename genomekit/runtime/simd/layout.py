"""The assignment of genomes to blocks, and of their nodes to the cells of a value buffer.

Genomes of similar size share a block, with the inputs of each in one lane. A slot is a row of
lanes whose nodes are evaluated together. Each block takes the cheaper of two layouts:

- Dense, for similar genomes. A genome's nodes stay in its lane, and the evaluation orders are
  aligned at the end. An edge of a slot reads one row for each lane group, so a slot has the union
  of the connections of its nodes.
- Sparse, for dissimilar genomes without state, gates or aggregates. This is the sliced ELLPACK
  format: the nodes of one height, from all genomes, fill slots in descending order of their term
  counts, and each term reads a cell of its own.

Both add a node's terms in the same order, so a result does not depend on the layout.
"""

from typing import NamedTuple

import numpy as np

from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import IntArray
from genomekit.runtime.simd import ordering
from genomekit.runtime.simd.compiler import compile_kernel
from genomekit.runtime.simd.lanes import GROUP_SIZE, WIDTH
from genomekit.runtime.simd.ordering import NodeOrder

# The columns of `BlockLayout.blocks`. Its last row is a sentinel, which has only `FIRST_SLOT`.
FIRST_SLOT, STEPS, WARMUP, HAS_DELAY, LANE_COUNT = range(5)

_DENSE_ONLY_FEATURES = (
    ordering.HAS_GATE | ordering.HAS_DELAYED_TERM | ordering.HAS_START | ordering.IS_AGGREGATE
)

# The time of each item on AVX2, in units of one edge of a dense slot.
_DENSE_SLOT_COST = 2.6
_SPARSE_BLOCK_COST, _SPARSE_SLOT_COST, _SPARSE_TERM_COST = 10.0, 3.0, 0.12
_END_OF_TERMS = np.iinfo(np.int64).max


class BlockLayout(NamedTuple):
    """The result of `lay_out_blocks`."""

    blocks: IntArray
    genome_cells: IntArray
    """By genome: `block * WIDTH + lane`."""
    operand_cells: IntArray
    """By operand: `row * WIDTH + lane` in the value buffer of its block."""
    slot_nodes: IntArray
    """By slot and lane: a node, or -1."""
    features: IntArray
    """By slot: the union of the features of its nodes, and `IS_SPARSE`."""
    edge_counts: IntArray
    """By slot. A sparse slot has no edges."""
    term_edges: IntArray
    """By summed term of a dense slot: the index of its edge within the slot."""

    @property
    def node_cells(self) -> IntArray:
        """A view of the cell of each node's current value."""
        return self.operand_cells[ordering.CURRENT :: ordering.OPERAND_KIND_COUNT]


def lay_out_blocks(table: GenomeTable, order: NodeOrder, width: int) -> BlockLayout:
    """Return the layout of the genomes of `table` in blocks of `width` lanes."""
    genome_cells, blocks = _assign_blocks(table, order.live_counts, width)
    slot_count, node_count = blocks[-1, FIRST_SLOT], table.node_count
    layout = BlockLayout(
        blocks,
        genome_cells,
        operand_cells=np.empty(node_count * ordering.OPERAND_KIND_COUNT, np.int64),
        slot_nodes=np.full((slot_count, width), -1),
        features=np.zeros(slot_count, np.int64),
        edge_counts=np.zeros(slot_count, np.int64),
        term_edges=np.empty(len(order.sources), np.int64),
    )
    term_counts = np.zeros(len(blocks) - 1, np.int64)
    _fill_dense_layout(table.node_starts, table.input_count, order, layout, term_counts)
    _merge_terms(order, layout, np.empty((3, min(width, GROUP_SIZE)), np.int64))
    first_slots, slot_counts = blocks[:-1, FIRST_SLOT], np.diff(blocks[:, FIRST_SLOT])
    features = np.bitwise_or.reduceat(layout.features, first_slots)
    blocks[:-1, HAS_DELAY] = features & ordering.HAS_DELAYED_TERM != 0
    dense_cost = np.add.reduceat(layout.edge_counts, first_slots) + _DENSE_SLOT_COST * slot_counts
    sparse_cost = _SPARSE_TERM_COST * term_counts + _SPARSE_SLOT_COST * slot_counts
    is_sparse = (_SPARSE_BLOCK_COST + sparse_cost < dense_cost) & (
        features & _DENSE_ONLY_FEATURES == 0
    )
    if width == 1 or not is_sparse.any():
        return layout
    return _convert_to_sparse(layout, is_sparse, order, table.input_count)


def _assign_blocks(
    table: GenomeTable, live_counts: IntArray, width: int
) -> tuple[IntArray, IntArray]:
    """Return each genome's `block * WIDTH + lane`, and the block table.

    A block's genomes have equal `steps` and `warmup`, and are sorted by descending size.
    """
    steps, warmup = table.steps, table.warmup
    order = np.lexsort((-live_counts, steps, warmup))
    steps, warmup, index = steps[order], warmup[order], np.arange(len(order))
    is_group_start = np.concatenate(
        [[True], (steps[1:] != steps[:-1]) | (warmup[1:] != warmup[:-1])]
    )
    lane = (index - np.maximum.accumulate(index * is_group_start)) % width
    block, block_starts = np.cumsum(lane == 0) - 1, np.flatnonzero(lane == 0)
    genome_cells = np.empty_like(order)
    genome_cells[order] = block * WIDTH + lane
    blocks = np.zeros((len(block_starts) + 1, 5), np.int64)
    blocks[1:, FIRST_SLOT] = np.cumsum(live_counts[order[block_starts]])
    blocks[:-1, STEPS], blocks[:-1, WARMUP] = steps[block_starts], warmup[block_starts]
    blocks[:-1, LANE_COUNT] = np.bincount(block)
    return genome_cells, blocks


@compile_kernel
def _fill_dense_layout(
    node_starts: IntArray,
    input_count: int,
    order: NodeOrder,
    layout: BlockLayout,
    term_counts: IntArray,
) -> None:
    """Assign a cell to each node, and count the live terms of each block in `term_counts`."""
    for genome in range(len(layout.genome_cells)):
        block, lane = layout.genome_cells[genome] // WIDTH, layout.genome_cells[genome] % WIDTH
        first_slot, end_slot = (
            layout.blocks[block, FIRST_SLOT],
            layout.blocks[block + 1, FIRST_SLOT],
        )
        row_count = input_count + end_slot - first_slot
        for node in range(node_starts[genome], node_starts[genome + 1]):
            row = local_row = node - node_starts[genome]
            if order.ranks[node] >= 0:
                slot = end_slot - order.live_counts[genome] + order.ranks[node]
                row = input_count + slot - first_slot
                layout.slot_nodes[slot, lane] = node
                layout.features[slot] |= order.features[node]
                term_counts[block] += order.term_starts[node + 1] - order.term_starts[node]
            cells, operand = layout.operand_cells, node * ordering.OPERAND_KIND_COUNT
            cells[operand + ordering.CURRENT] = row * WIDTH + lane
            cells[operand + ordering.PREVIOUS] = (row_count + row) * WIDTH + lane
            cells[operand + ordering.RAW_INPUT] = local_row * WIDTH + lane
            cells[operand + ordering.ONE] = 2 * row_count * WIDTH + lane


@compile_kernel
def _merge_terms(order: NodeOrder, layout: BlockLayout, scratch: IntArray) -> None:
    """Fill `term_edges` and `edge_counts` by a k-way merge of the term lists of each lane group.

    The next terms of several lanes share an edge if they read the same source and gate rows.
    """
    cursors, stops, keys = scratch[0], scratch[1], scratch[2]
    cells, group_size = layout.operand_cells, len(keys)
    for slot in range(len(layout.slot_nodes)):
        for first_lane in range(0, layout.slot_nodes.shape[1], group_size):
            for index in range(group_size):
                node = layout.slot_nodes[slot, first_lane + index]
                cursors[index] = stops[index] = keys[index] = -1
                if node >= 0 and not order.features[node] & ordering.IS_AGGREGATE:
                    cursors[index] = order.term_starts[node] - 1
                    stops[index] = order.term_starts[node + 1]
            edge, edge_key = -1, -1  # The first pass loads the first key of each lane.
            while edge_key != _END_OF_TERMS:
                next_key = _END_OF_TERMS
                for index in range(group_size):
                    if keys[index] == edge_key:
                        if edge >= 0:
                            layout.term_edges[cursors[index]] = edge
                        term = cursors[index] = cursors[index] + 1
                        keys[index] = _END_OF_TERMS
                        if term < stops[index]:
                            source, gate = cells[order.sources[term]], cells[order.gates[term]]
                            keys[index] = source // WIDTH << 32 | gate // WIDTH
                    next_key = keys[index] if keys[index] < next_key else next_key
                edge, edge_key = edge + 1, next_key
            if edge > layout.edge_counts[slot]:
                layout.edge_counts[slot] = edge


def _convert_to_sparse(
    layout: BlockLayout, is_sparse: IntArray, order: NodeOrder, input_count: int
) -> BlockLayout:
    """Return `layout`, which is consumed, with the sparse layout where `is_sparse` by block."""
    blocks, slot_counts = layout.blocks.copy(), np.diff(layout.blocks[:, FIRST_SLOT])
    slot_blocks = np.repeat(np.arange(len(slot_counts)), slot_counts)
    is_kept = ~is_sparse[slot_blocks]
    old_slots, old_lanes = np.nonzero((layout.slot_nodes >= 0) & ~is_kept[:, None])
    nodes, block = layout.slot_nodes[old_slots, old_lanes], slot_blocks[old_slots]

    heights, term_counts = order.heights[nodes], np.diff(order.term_starts)[nodes]
    level = block * (heights.max() + 1) - heights
    permutation = np.argsort(level * (term_counts.max() + 1) - term_counts)
    nodes, block, level = nodes[permutation], block[permutation], level[permutation]
    index = np.arange(len(nodes))
    is_level_start = np.concatenate([[True], level[1:] != level[:-1]])
    lane = (index - np.maximum.accumulate(index * is_level_start)) % WIDTH

    slot_counts[is_sparse] = np.bincount(block[lane == 0], minlength=len(is_sparse))[is_sparse]
    blocks[1:, FIRST_SLOT] = slot_counts.cumsum()
    is_sparse_slot = np.repeat(is_sparse, slot_counts)
    slot = np.flatnonzero(is_sparse_slot)[np.cumsum(lane == 0) - 1]
    slot_nodes = np.full((len(is_sparse_slot), WIDTH), -1)
    features, edge_counts = np.zeros((2, len(is_sparse_slot)), np.int64)
    slot_nodes[~is_sparse_slot], slot_nodes[slot, lane] = layout.slot_nodes[is_kept], nodes
    edge_counts[~is_sparse_slot] = layout.edge_counts[is_kept]
    features[~is_sparse_slot] = layout.features[is_kept]
    features[is_sparse_slot] = ordering.IS_SPARSE | np.bitwise_or.reduceat(
        order.features[nodes], np.flatnonzero(lane == 0)
    )
    layout.node_cells[nodes] = (input_count + slot - blocks[block, FIRST_SLOT]) * WIDTH + lane
    return layout._replace(
        blocks=blocks, slot_nodes=slot_nodes, features=features, edge_counts=edge_counts
    )
