"""The evaluation order and the terms of the live nodes of every genome in a table.

This is the array form of a topological sort of `upstream(genome, genome.outputs)`, for the inner
loop of trainers. A property test compares it with networkx.
"""

from typing import NamedTuple

import numpy as np

from genomekit.graph import columns
from genomekit.graph.columns import NODE_WIDTH, SHAPE_CODES, encode_nodes
from genomekit.graph.table import GenomeTable
from genomekit.model import Node
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.runtime.simd.compiler import compile_kernel, register_subroutine

DEAD, PASS_THROUGH, _ON_STACK = -1, -2, -3

# A node's features are the bit of its shape, and these. It has each of the first five if a column
# in `_COLUMN_FEATURES` differs from the default, and is an aggregate if it reduces several terms by
# something other than their sum.
ALL_SHAPES = (1 << len(SHAPE_CODES)) - 1
HAS_RESPONSE, HAS_INPUT_SCALING, HAS_CLAMP, HAS_OUTPUT_SCALING, HAS_START = (
    1 << len(SHAPE_CODES) + index for index in range(5)
)
HAS_GATE, HAS_DELAYED_TERM, IS_AGGREGATE, IS_SPARSE = (HAS_START << index for index in range(1, 5))

# A term reads the operand `node * OPERAND_KIND_COUNT + kind`: the node's value in this step or the
# previous one, an input node's raw input, or the constant 1, which is the gate of ungated terms.
CURRENT, PREVIOUS, RAW_INPUT, ONE = range(OPERAND_KIND_COUNT := 4)

DEFAULT_NODE = np.frombuffer(encode_nodes([Node(0)]))
_COLUMN_FEATURES = np.zeros(NODE_WIDTH, np.int64)
_COLUMN_FEATURES[columns.RESPONSE] = HAS_RESPONSE
_COLUMN_FEATURES[[columns.IN_SCALE, columns.IN_SHIFT]] = HAS_INPUT_SCALING
_COLUMN_FEATURES[[columns.LOW, columns.HIGH]] = HAS_CLAMP
_COLUMN_FEATURES[[columns.OUT_SCALE, columns.OUT_SHIFT]] = HAS_OUTPUT_SCALING
_COLUMN_FEATURES[columns.START] = HAS_START


class NodeOrder(NamedTuple):
    """The result of `order_nodes`. Nodes are numbered over the whole table."""

    live_counts: IntArray
    """By genome: the number of nodes that must be evaluated."""
    ranks: IntArray
    """By node: its index in its genome's evaluation order, `DEAD`, or `PASS_THROUGH` for an input
    that needs no evaluation."""
    heights: IntArray
    """By node: the length of its longest path of undelayed connections to another live node."""
    features: IntArray
    term_starts: IntArray
    """Node `n` has the terms from `term_starts[n]` up to `term_starts[n + 1]`."""
    sources: IntArray
    gates: IntArray
    """By term, as are `sources` and `weights`: an operand."""
    weights: FloatArray


def order_nodes(table: GenomeTable, *, sort_terms: bool) -> NodeOrder:
    """Rank the nodes of `table`, and group its enabled connections by target.

    Terms keep their listed order, except that `sort_terms` sorts each sum by the rank of its
    sources. An input that is not the identity gets one term, which reads the raw input.
    """
    node_count, max_term_count = table.node_count, table.connection_count + table.node_count
    node_starts, connection_starts = table.node_starts, table.connection_starts
    order = NodeOrder(
        live_counts=np.empty(len(table), np.int64),
        ranks=np.empty(node_count, np.int64),
        heights=np.zeros(node_count, np.int64),
        features=np.empty(node_count, np.int64),
        term_starts=np.zeros(node_count + 1, np.int64),
        sources=np.empty(max_term_count, np.int64),
        gates=np.empty(max_term_count, np.int64),
        weights=np.empty(max_term_count),
    )
    max_size = np.diff(node_starts + connection_starts).max()
    _fill_order(
        table.nodes,
        table.connections,
        node_starts,
        connection_starts,
        table.input_count,
        table.output_count,
        sort_terms,
        order,
        np.empty((4, max_size + 1), np.int64),
    )
    terms = slice(order.term_starts[-1])
    return order._replace(
        sources=order.sources[terms], gates=order.gates[terms], weights=order.weights[terms]
    )


@compile_kernel
def _fill_order(
    nodes: FloatArray,
    connections: FloatArray,
    node_starts: IntArray,
    connection_starts: IntArray,
    input_count: int,
    output_count: int,
    sort_terms: bool,
    order: NodeOrder,
    scratch: IntArray,
) -> None:
    for genome in range(len(order.live_counts)):
        first_node, end_node = node_starts[genome], node_starts[genome + 1]
        first_output = first_node + input_count
        for node in range(first_node, end_node):
            _classify_node(nodes, node, node < first_output, order)
        rows = connections[connection_starts[genome] : connection_starts[genome + 1]]
        _collect_terms(rows, first_node, first_output, end_node, order, scratch[0])
        live_count = _rank_nodes(first_output, output_count, order, scratch)
        order.live_counts[genome] = live_count
        for rank in range(live_count - 1, -1, -1):
            node = scratch[3, rank]
            start, stop = order.term_starts[node], order.term_starts[node + 1]
            _update_source_heights(node, order)
            if nodes[node, columns.AGGREGATION] != 0 and stop - start > 1:
                order.features[node] |= IS_AGGREGATE
            elif sort_terms:
                _sort_terms(start, stop, order, scratch[0])


@register_subroutine
def _classify_node(nodes: FloatArray, node: int, is_input: bool, order: NodeOrder) -> None:
    features = 1 << int(nodes[node, columns.SHAPE])
    for column in range(NODE_WIDTH):
        features |= _COLUMN_FEATURES[column] * (nodes[node, column] != DEFAULT_NODE[column])
    is_identity = features == 1 and nodes[node, columns.BIAS] == 0
    order.features[node] = features
    order.ranks[node] = PASS_THROUGH if is_input and is_identity else DEAD


@register_subroutine
def _collect_terms(
    rows: FloatArray,
    first_node: int,
    first_output: int,
    end_node: int,
    order: NodeOrder,
    cursors: IntArray,
) -> None:
    """Sort one genome's enabled connection `rows` by target, with a counting sort."""
    starts = order.term_starts
    for index in range(len(rows)):
        if rows[index, columns.ENABLED]:
            starts[first_node + int(rows[index, columns.TARGET]) + 1] += 1
    for node in range(first_node, end_node):
        term = cursors[node - first_node] = starts[node]
        starts[node + 1] += term
        if node < first_output and order.ranks[node] == DEAD:
            starts[node + 1] += 1
            order.sources[term] = node * OPERAND_KIND_COUNT + RAW_INPUT
            order.gates[term] = node * OPERAND_KIND_COUNT + ONE
            order.weights[term] = 1.0
    for index in range(len(rows)):
        if rows[index, columns.ENABLED]:
            target, gate = int(rows[index, columns.TARGET]), int(rows[index, columns.GATE])
            term = cursors[target]
            cursors[target] += 1
            source = (first_node + int(rows[index, columns.SOURCE])) * OPERAND_KIND_COUNT
            if rows[index, columns.DELAYED]:
                source += PREVIOUS
                order.features[first_node + target] |= HAS_DELAYED_TERM
            if gate == columns.NO_GATE:
                order.gates[term] = first_node * OPERAND_KIND_COUNT + ONE
            else:
                order.gates[term] = (first_node + gate) * OPERAND_KIND_COUNT
                order.features[first_node + target] |= HAS_GATE
            order.sources[term], order.weights[term] = source, rows[index, columns.WEIGHT]


@register_subroutine
def _rank_nodes(first_output: int, output_count: int, order: NodeOrder, scratch: IntArray) -> int:
    """Search depth first from the outputs; list the live nodes in `scratch[3]`, and count them."""
    roots, stack, cursors, live_nodes = scratch[0], scratch[1], scratch[2], scratch[3]
    for index in range(output_count):
        roots[index] = first_output + index
    root_index, root_count, live_count = 0, output_count, 0
    while root_index < root_count:
        node, depth = roots[root_index], 0
        root_index += 1
        while True:
            if node >= 0 and order.ranks[node] == DEAD:
                order.ranks[node] = _ON_STACK
                stack[depth], cursors[depth] = node, 2 * order.term_starts[node]
                depth += 1
            if depth == 0:
                break
            # A cursor visits the source and then the gate of each term.
            target, cursor, node = stack[depth - 1], cursors[depth - 1], -1
            if cursor == 2 * order.term_starts[target + 1]:
                order.ranks[target], live_nodes[live_count] = live_count, target
                live_count += 1
                depth -= 1
                continue
            cursors[depth - 1] += 1 if order.features[target] & HAS_GATE else 2
            operand = order.gates[cursor >> 1] if cursor & 1 else order.sources[cursor >> 1]
            if operand % OPERAND_KIND_COUNT == CURRENT:
                node = operand // OPERAND_KIND_COUNT
            elif operand % OPERAND_KIND_COUNT == PREVIOUS:
                roots[root_count] = operand // OPERAND_KIND_COUNT
                root_count += 1
    return live_count


@register_subroutine
def _update_source_heights(node: int, order: NodeOrder) -> None:
    for term in range(order.term_starts[node], order.term_starts[node + 1]):
        if order.sources[term] % OPERAND_KIND_COUNT == CURRENT:
            source = order.sources[term] // OPERAND_KIND_COUNT
            if order.heights[source] <= order.heights[node]:
                order.heights[source] = order.heights[node] + 1


@register_subroutine
def _sort_terms(start: int, stop: int, order: NodeOrder, keys: IntArray) -> None:
    """Shellsort the terms from `start` to `stop`: delayed last, and inputs before ranked nodes."""
    node_count, count = len(order.ranks), stop - start
    sources, gates, weights = order.sources[start:], order.gates[start:], order.weights[start:]
    is_sorted = True
    for index in range(count):
        node = sources[index] // OPERAND_KIND_COUNT
        key = node - node_count if order.ranks[node] == PASS_THROUGH else order.ranks[node]
        keys[index] = key + 2 * node_count * (sources[index] % OPERAND_KIND_COUNT)
        is_sorted &= index == 0 or keys[index - 1] <= keys[index]
    gap = 1 if is_sorted else count
    while gap > 1:
        gap = (gap + 1) // 3
        for index in range(gap, count):
            a, b = index - gap, index
            while a >= 0 and keys[a] > keys[b]:
                keys[a], keys[b] = keys[b], keys[a]
                sources[a], sources[b] = sources[b], sources[a]
                gates[a], gates[b] = gates[b], gates[a]
                weights[a], weights[b] = weights[b], weights[a]
                a, b = a - gap, a
