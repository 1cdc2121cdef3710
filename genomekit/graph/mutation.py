"""The public mutation operators. Each returns a new valid genome and leaves its argument unchanged.

The result keeps its parent's labels, but not its fitness, task or examples, which no longer hold.
"""

from random import Random

from genomekit.errors import UsageError
from genomekit.graph import edits
from genomekit.graph.algorithms import build_digraph
from genomekit.graph.structure import iterate_dependencies
from genomekit.graph.table import GenomeTable
from genomekit.model import Activation, Genome
from genomekit.model.activation import get_default_activation


def add_connection(genome: Genome, rng: Random | int, *, weight: float | None = None) -> Genome:
    """Connect a random unconnected pair of nodes without creating a cycle.

    Args:
        genome: The parent.
        rng: A random generator, or a seed.
        weight: The new weight. By default it is drawn from the standard normal distribution.

    Returns:
        The child, or `genome` itself if no such pair exists.
    """
    import networkx as nx

    rng, table = _make_rng(rng), GenomeTable.from_genome(genome)
    weight = rng.gauss() if weight is None else weight
    node_ids = [*genome.inputs, *genome.outputs, *genome.hidden]  # In the table's row order.
    # Disabled connections count, so that enabling one later cannot create a cycle.
    graph = build_digraph(node_ids, iterate_dependencies(genome.connections, delayed=False))
    target_rows = list(range(genome.input_count, len(node_ids)))
    while target_rows:
        target_row = target_rows.pop(int(rng.random() * len(target_rows)))
        target = node_ids[target_row]
        excluded = {target, *nx.descendants(graph, target), *graph.predecessors(target)}
        source_rows = [row for row, node_id in enumerate(node_ids) if node_id not in excluded]
        if source_rows:
            source_row = source_rows[int(rng.random() * len(source_rows))]
            table.add_connection(source_row, target_row, weight)
            return table.to_genome(genome)
    return genome


def split_connection(
    genome: Genome,
    rng: Random | int,
    *,
    index: int | None = None,
    activation: Activation | str = "relu",
) -> Genome:
    """Insert a node into an enabled connection, with weight 1 on its outgoing side.

    Args:
        genome: The parent.
        rng: A random generator, or a seed.
        index: The connection's index in `genome.connections`. By default a random one.
        activation: The new node's activation, or its name.

    Returns:
        The child, or `genome` itself if it has no enabled connection.

    Raises:
        UsageError: `index` is not that of an enabled connection.
    """
    table = GenomeTable.from_genome(genome)
    candidates = edits.list_enabled_connections(table)
    if index is not None and index not in candidates:
        raise UsageError(f"there is no enabled connection at index {index}")
    if not candidates:
        return genome
    index = _make_rng(rng).choice(candidates) if index is None else index
    if isinstance(activation, str):
        activation = get_default_activation(activation)
    edits.split_connection(table, index, activation)
    return table.to_genome(genome)


def change_value(genome: Genome, rng: Random | int, *, scale: float = 0.5) -> Genome:
    """Add normal noise to one random weight, or to the bias of one random non-input node.

    Args:
        genome: The parent.
        rng: A random generator, or a seed.
        scale: The standard deviation of the noise.

    Returns:
        The child.
    """
    rng, table = _make_rng(rng), GenomeTable.from_genome(genome)
    edits.change_value(table, rng, rng.gauss(0, scale))
    return table.to_genome(genome)


def _make_rng(rng: Random | int) -> Random:
    if not isinstance(rng, Random | int):
        raise UsageError(f"rng must be a random.Random or a seed, got {type(rng).__name__}")
    return rng if isinstance(rng, Random) else Random(rng)
