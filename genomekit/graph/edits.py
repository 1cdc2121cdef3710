"""In-place mutations of a one-genome `GenomeTable`, for the inner loops of trainers.

Each leaves a valid genome valid.
"""

from array import array
from collections.abc import Callable
from itertools import compress, count
from random import Random

import numpy as np

from genomekit.graph.columns import (
    BIAS,
    CONNECTION_WIDTH,
    DELAYED,
    ENABLED,
    GATE,
    ID,
    INNOVATION,
    NO_GATE,
    NO_INNOVATION,
    NODE_WIDTH,
    SOURCE,
    TARGET,
    WEIGHT,
)
from genomekit.graph.table import GenomeTable
from genomekit.model import Activation
from genomekit.model.base import MAX_INTEGER

_MIN_NUMPY_CONNECTIONS = 120  # Below this, NumPy's cost per call exceeds that of a Python loop.
_NODE_COLUMNS = [SOURCE, TARGET, GATE]

type _NeighbourLookup = Callable[[int], list[int]]


def add_connection(table: GenomeTable, rng: Random, weight: float) -> bool:
    """Connect a random unconnected pair of nodes without creating a cycle; False if none exists.

    This is the array form of `mutation.add_connection`, and a property test holds the two equal.
    Building a networkx graph would take several times as long as the whole function.
    """
    is_small = len(table.connection_cells) < _MIN_NUMPY_CONNECTIONS * CONNECTION_WIDTH
    get_successors, get_predecessors = (_index_in_lists if is_small else _index_in_arrays)(table)
    node_count = table.node_count
    targets = list(range(table.input_count, node_count))
    while targets:
        target = targets.pop(int(rng.random() * len(targets)))
        excluded, stack = {target}, [target]
        while stack:
            for row in get_successors(stack.pop()):
                if row not in excluded:
                    excluded.add(row)
                    stack.append(row)
        excluded.update(get_predecessors(target))
        if source_count := node_count - len(excluded):
            source = int(rng.random() * source_count)
            for row in sorted(excluded):  # Convert an index among the other rows to a row.
                if row > source:
                    break
                source += 1
            table.add_connection(source, target, weight)
            return True
    return False


def _index_in_lists(table: GenomeTable) -> tuple[_NeighbourLookup, _NeighbourLookup]:
    """Return lookups of the rows that read a non-input row in one step, and of those it reads.

    Disabled connections count, so that enabling one later cannot create a cycle.
    """
    successors: list[list[int]] = [[] for _ in range(table.node_count)]
    cells = table.connection_cells
    for offset in range(0, len(cells), CONNECTION_WIDTH):
        target = int(cells[offset + TARGET])
        if not cells[offset + DELAYED]:
            successors[int(cells[offset + SOURCE])].append(target)
        if cells[offset + GATE] != NO_GATE:
            successors[int(cells[offset + GATE])].append(target)
    return (
        successors.__getitem__,
        lambda target: [row for row, targets in enumerate(successors) if target in targets],
    )


def _index_in_arrays(table: GenomeTable) -> tuple[_NeighbourLookup, _NeighbourLookup]:
    """Return what `_index_in_lists` does, without a Python loop over the connections."""
    columns = table.connections.T
    is_immediate, is_gated = columns[DELAYED] == 0, columns[GATE] != NO_GATE
    sources = np.concatenate([columns[SOURCE][is_immediate], columns[GATE][is_gated]])
    targets = np.concatenate([columns[TARGET][is_immediate], columns[TARGET][is_gated]])
    edges = np.flatnonzero(sources >= table.input_count)
    edges = edges[sources[edges].argsort()]
    starts = sources[edges].searchsorted(np.arange(table.node_count + 1.0))
    successors = targets[edges].astype(np.int64)
    return (
        lambda row: successors[starts[row] : starts[row + 1]].tolist(),
        lambda row: sources[targets == row].astype(np.int64).tolist(),
    )


def add_delayed_connection(table: GenomeTable, rng: Random, weight: float) -> bool:
    """Add a delayed connection or self-loop at random; False if the drawn pair already has one."""
    source = int(rng.random() * table.node_count)
    target = table.input_count + int(rng.random() * (table.node_count - table.input_count))
    columns = (table.connection_cells[c::CONNECTION_WIDTH] for c in (SOURCE, TARGET, DELAYED))
    if (source, target, 1) in zip(*columns, strict=True):
        return False
    table.add_connection(source, target, weight, delayed=True)
    return True


def remove_connection(table: GenomeTable, index: int) -> None:
    """Remove the connection at row `index`."""
    del table.connection_cells[index * CONNECTION_WIDTH : (index + 1) * CONNECTION_WIDTH]


def remove_node(table: GenomeTable, index: int) -> None:
    """Remove the hidden node at row `index`, and every connection that refers to it."""
    del table.node_cells[index * NODE_WIDTH : (index + 1) * NODE_WIDTH]
    references = table.connections[:, _NODE_COLUMNS]
    table.connections[:, _NODE_COLUMNS] = references - (references > index)
    rows = table.connections[(references != index).all(axis=1)]
    table.connection_cells[:] = array("d", rows.tobytes())


def split_connection(table: GenomeTable, index: int, activation: Activation) -> None:
    """Insert a node into the connection at row `index`, with weight 1 on its outgoing side."""
    cells, offset = table.connection_cells, index * CONNECTION_WIDTH
    new_row = table.add_node(_find_unused_id(table), activation)
    table.add_connection(new_row, cells[offset + TARGET], 1.0)
    cells[offset + TARGET] = new_row
    cells[offset + INNOVATION] = NO_INNOVATION


def list_enabled_connections(table: GenomeTable) -> list[int]:
    """Return the row indexes of the enabled connections."""
    return list(compress(count(), table.connection_cells[ENABLED::CONNECTION_WIDTH]))


def change_value(table: GenomeTable, rng: Random, delta: float) -> None:
    """Add `delta` to one random weight, or to the bias of one random non-input node."""
    connection_count = table.connection_count
    index = int(rng.random() * (connection_count + table.node_count - table.input_count))
    if index < connection_count:
        table.connection_cells[index * CONNECTION_WIDTH + WEIGHT] += delta
    else:
        row = table.input_count + index - connection_count
        table.node_cells[row * NODE_WIDTH + BIAS] += delta


def _find_unused_id(table: GenomeTable) -> int:
    node_ids = table.node_cells[ID::NODE_WIDTH]
    if (max_id := max(node_ids)) < MAX_INTEGER:
        return int(max_id) + 1
    return min(set(range(len(node_ids) + 1)).difference(node_ids))
