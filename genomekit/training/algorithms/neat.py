"""The `neat` trainer, after Stanley and Miikkulainen (2002)."""

from array import array
from collections import defaultdict
from dataclasses import replace
from itertools import count, pairwise
from random import Random
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from genomekit.graph import columns, edits
from genomekit.graph.columns import CONNECTION_WIDTH, ENABLED, ID, INNOVATION, NODE_WIDTH, WEIGHT
from genomekit.graph.conversion import to_genome
from genomekit.graph.table import GenomeTable
from genomekit.model import Connection, Genome, Model
from genomekit.model.activation import ActivationName, get_default_activation
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.model.base import MAX_INTEGER
from genomekit.options import CommaSeparated, Options, Probability
from genomekit.training.algorithms.species import Speciation
from genomekit.training.spaces import GenomeSpace
from genomekit.training.trainer import PopulationSize, Trainer, TrainerState, make_state, read_count


class NeatSettings(Options):
    population: PopulationSize = 150
    species: int = Field(6, ge=1, le=1000, description="Maximum number of species.")
    compatibility: PositiveFloat = Field(2.0, description="Distance that starts a new species.")
    stagnation: PositiveInt = Field(15, description="Stagnant generations that end a species.")
    survival_share: Probability = Field(0.15, description="Fraction of a species that breeds.")
    crossover_rate: Probability = Field(0.5, description="Probability of a second parent.")
    value_rate: Probability = Field(0.6, description="Probability of mutating each weight or bias.")
    large_change: PositiveFloat = Field(1.5, description="Maximum deviation of a mutation.")
    small_change: PositiveFloat = Field(0.1, description="Minimum deviation of a mutation.")
    add_connection_rate: Probability = Field(0.3, description="Probability of a new connection.")
    add_node_rate: Probability = Field(0.1, description="Probability of a new node.")
    remove_connection_rate: Probability = Field(
        0.05, description="Probability of removing a connection."
    )
    remove_node_rate: Probability = Field(0.02, description="Probability of removing a node.")
    toggle_rate: Probability = Field(0.02, description="Probability of toggling a connection.")
    activations: Annotated[tuple[ActivationName, ...], CommaSeparated] = Field(
        ("relu", "tanh"), min_length=1, description="Activations that hidden nodes may have."
    )
    activation_rate: Probability = Field(0.05, description="Probability of a new activation.")
    max_hidden: NonNegativeInt = Field(100, description="Maximum number of hidden nodes.")
    recurrent: bool = Field(False, description="Whether half of the new connections are delayed.")


class NeatTrainer(Trainer[GenomeTable, NeatSettings]):
    """Evolves topology, weights and activations, with speciation and crossover.

    Args:
        start: The ancestor of the first generation. If it has no connections, every input is
            connected to every output with a random weight.
        seed: Determines all random choices.
        **settings: The fields of `NeatSettings`.
    """

    name = "neat"
    settings_type = NeatSettings

    def __init__(self, start: Model, *, seed: int = 0, **settings: Any) -> None:
        genome = to_genome(start)
        space = GenomeSpace(_assign_innovations(genome))
        super().__init__(space, seed, settings)
        self._has_start_weights = bool(genome.connections)
        self._activations = [get_default_activation(name) for name in self.settings.activations]
        self._species = Speciation.make_empty()
        self._parents: GenomeTable | None = None
        self._next_innovation = len(space.start.connections)
        self._next_node_id = _find_first_new_id(genome)

    @property
    def species_sizes(self) -> dict[int, int]:
        return dict(zip(self._species.ids.tolist(), self._species.sizes.tolist(), strict=True))

    def get_state(self) -> TrainerState:
        counters = make_state(next_innovation=self._next_innovation, next_node=self._next_node_id)
        return self._species.get_state() | counters

    def _restore_state(self, state: TrainerState) -> None:
        self._next_innovation = read_count(state, "next_innovation")
        self._next_node_id = read_count(state, "next_node")
        self._species = Speciation.from_state(state, len(self.ranked_items))
        self._parents = self.space.make_table(self.ranked_items)

    def _update_state(self) -> None:
        genomes = self.space.make_table(self.ranked_items)
        self._species = self._species.assign_species(
            self._parents,
            genomes,
            self.scores,
            max_count=min(self.settings.species, max(1, len(genomes) // 4)),
            threshold=self.settings.compatibility,
            max_stagnation=self.settings.stagnation,
        )
        self._parents = genomes

    def _propose_items(self, rng: np.random.Generator) -> tuple[list[int], list[GenomeTable]]:
        if self._parents is None:
            return [], self._make_first_generation(rng)
        survivor_ranks, fitter, mates = self._select_parents(rng)
        table = cross_genomes(self._parents, fitter, mates, rng)
        self._mutate_values(table, rng)
        children = table.split_genomes()
        self._mutate_topology(children, rng)
        return survivor_ranks, children

    def _make_first_generation(self, rng: np.random.Generator) -> list[GenomeTable]:
        start = self.space.encode_model(self.space.start)
        table = start.repeat_genomes(self.settings.population)
        if self._has_start_weights:
            self._mutate_values(table, rng)
            return [start, *table.split_genomes()[1:]]
        table.connections[:, WEIGHT] = rng.standard_normal(table.connection_count)
        return table.split_genomes()

    def _select_parents(self, rng: np.random.Generator) -> tuple[list[int], IntArray, IntArray]:
        """Return the ranks of the survivors, and of each child's fitter parent and mate."""
        settings, species, sizes = self.settings, self._species, self._species.sizes
        # Fitness sharing on ranks, so that the scale of the scores does not matter.
        quantiles = np.searchsorted(self.scores[::-1], self.scores, "right") / len(self.scores)
        is_active = species.compute_active_mask(settings.stagnation)
        weights = np.bincount(species.assignments, quantiles**2) / sizes * is_active
        survivor_ranks = np.sort(species.best_ranks[is_active])
        # Stochastic universal sampling assigns each child to a species.
        child_count = settings.population - len(survivor_ranks)
        pointers = (np.arange(child_count) + rng.random()) / child_count * weights.sum()
        indices = np.minimum(np.searchsorted(weights.cumsum(), pointers, "right"), len(sizes) - 1)

        parent_counts = np.maximum(1, np.ceil(sizes * settings.survival_share))
        ranks_by_species = np.argsort(species.assignments, kind="stable")
        offsets = (rng.random((2, child_count)) * parent_counts[indices]).astype(np.int64)
        pairs = ranks_by_species[(sizes.cumsum() - sizes)[indices] + offsets]
        pairs[1] = np.where(rng.random(child_count) < settings.crossover_rate, pairs[1], pairs[0])
        return survivor_ranks.tolist(), pairs.min(axis=0), pairs.max(axis=0)

    def _mutate_values(self, table: GenomeTable, rng: np.random.Generator) -> None:
        """Add normal noise to weights and biases, with a log-uniform deviation for each genome."""
        settings = self.settings
        ratio = settings.large_change / settings.small_change
        deviations = settings.small_change * ratio ** rng.random(len(table))

        def add_noise(values: FloatArray, starts: IntArray, skipped_row_count: int) -> None:
            genome_by_row = np.repeat(np.arange(len(table)), np.diff(starts))
            rows = np.flatnonzero(rng.random(len(values)) < settings.value_rate)
            rows = rows[rows >= starts[genome_by_row[rows]] + skipped_row_count]
            values[rows] += deviations[genome_by_row[rows]] * rng.standard_normal(len(rows))

        add_noise(table.connections[:, WEIGHT], table.connection_starts, 0)
        add_noise(table.nodes[:, columns.BIAS], table.node_starts, table.input_count)

    def _mutate_topology(self, children: list[GenomeTable], numpy_rng: np.random.Generator) -> None:
        settings, rng = self.settings, Random(numpy_rng.bytes(16))
        # Equal mutations within a generation get equal node ids and innovation numbers.
        node_ids = defaultdict[float, int](count(self._next_node_id).__next__)
        innovations = defaultdict[tuple[float, ...], int](count(self._next_innovation).__next__)

        def sample_children(rate: float) -> list[GenomeTable]:
            indices = np.flatnonzero(numpy_rng.random(len(children)) < rate)
            return [children[index] for index in indices.tolist()]

        def sample_hidden_row(child: GenomeTable) -> int:
            return child.node_count - 1 - int(rng.random() * child.hidden_count)

        def assign_innovation(child: GenomeTable, row: int) -> None:
            cells, offset = child.connection_cells, row * CONNECTION_WIDTH
            source = child.node_cells[int(cells[offset + columns.SOURCE]) * NODE_WIDTH + ID]
            target = child.node_cells[int(cells[offset + columns.TARGET]) * NODE_WIDTH + ID]
            key = source, target, cells[offset + columns.DELAYED]
            cells[offset + INNOVATION] = innovations[key]

        for child in sample_children(settings.remove_node_rate):
            if child.hidden_count:
                edits.remove_node(child, sample_hidden_row(child))
        for child in sample_children(settings.remove_connection_rate):
            if child.connection_cells:
                edits.remove_connection(child, int(rng.random() * child.connection_count))
        for child in sample_children(settings.toggle_rate):
            if cells := child.connection_cells:
                cell = int(rng.random() * child.connection_count) * CONNECTION_WIDTH + ENABLED
                cells[cell] = 1 - cells[cell]
        for child in sample_children(settings.activation_rate):
            if child.hidden_count:
                offset = sample_hidden_row(child) * NODE_WIDTH
                cells = array("d", columns.encode_activation(rng.choice(self._activations)))
                child.node_cells[offset + columns.SHAPE : offset + NODE_WIDTH] = cells
        for child in sample_children(settings.add_node_rate):
            can_grow = child.hidden_count < settings.max_hidden
            if can_grow and (rows := edits.list_enabled_connections(child)):
                # The original connection stays, disabled, and a copy of it is split.
                cells, offset = child.connection_cells, rng.choice(rows) * CONNECTION_WIDTH
                cells.extend(cells[offset : offset + CONNECTION_WIDTH])
                cells[offset + ENABLED] = 0
                activation = rng.choice(self._activations)
                edits.split_connection(child, child.connection_count - 1, activation)
                child.node_cells[-NODE_WIDTH + ID] = node_ids[cells[offset + INNOVATION]]
                assign_innovation(child, -2)
                assign_innovation(child, -1)
        sample = sample_children(settings.add_connection_rate)
        for child, weight in zip(sample, numpy_rng.normal(size=len(sample)).tolist(), strict=True):
            is_delayed = settings.recurrent and rng.random() < 0.5
            add_connection = edits.add_delayed_connection if is_delayed else edits.add_connection
            if add_connection(child, rng, weight):
                assign_innovation(child, -1)
        self._next_node_id += len(node_ids)
        self._next_innovation += len(innovations)


def _assign_innovations(genome: Genome) -> Genome:
    """Number the enabled connections. Drop the others, since enabling one might create a cycle."""
    connections = [c for c in genome.connections if c.enabled]
    if not genome.connections:
        connections = [Connection(a, b, 0.0) for b in genome.outputs for a in genome.inputs]
    return genome.replace(connections=[replace(c, innovation=i) for i, c in enumerate(connections)])


def _find_first_new_id(genome: Genome) -> int:
    """Return the id after the highest; if few ids remain above it, the start of the widest gap."""
    if (max_id := max(genome.node_by_id)) < MAX_INTEGER // 2:
        return max_id + 1
    return max(pairwise(sorted({0, *genome.node_by_id})), key=lambda ids: ids[1] - ids[0])[0] + 1


def cross_genomes(
    parents: GenomeTable, fitter: IntArray, mates: IntArray, rng: np.random.Generator
) -> GenomeTable:
    """Return a child of `parents[fitter[i]]` and `parents[mates[i]]` for each `i`.

    A child has the topology of its fitter parent, and so is valid. Each gene that the mate also
    has, by innovation number or node id, takes its values from either with equal probability.
    """
    children = parents.select_genomes(fitter)
    rows, mate_rows = _match_genes(parents.nodes[:, ID], parents.node_starts, fitter, mates, rng)
    children.nodes[rows] = parents.nodes[mate_rows]
    innovations = parents.connections[:, INNOVATION]
    rows, mate_rows = _match_genes(innovations, parents.connection_starts, fitter, mates, rng)
    for column in (WEIGHT, ENABLED):
        children.connections[rows, column] = parents.connections[mate_rows, column]
    return children


def _match_genes(
    gene_ids: FloatArray,
    starts: IntArray,
    fitter: IntArray,
    mates: IntArray,
    rng: np.random.Generator,
) -> tuple[IntArray, IntArray]:
    """Return the children's rows that are inherited from a mate, and that mate's row for each."""
    counts = np.diff(starts)
    child_by_row = np.repeat(np.arange(len(fitter)), counts[fitter])
    rows = np.flatnonzero((fitter != mates)[child_by_row])
    rows = rows[rng.random(len(rows)) < 0.5]
    children = child_by_row[rows]
    fitter_rows = rows + (starts[fitter + 1] - counts[fitter].cumsum())[children]

    # Complex numbers sort by real and then imaginary part, so they serve as (parent, gene) keys.
    parent_by_row = np.repeat(np.arange(len(counts)), counts)
    mate_rows = np.flatnonzero(np.bincount(mates, minlength=len(counts))[parent_by_row])
    keys = parent_by_row[mate_rows] + 1j * gene_ids[mate_rows]
    order = np.argsort(keys, kind="stable")
    queries = mates[children] + 1j * gene_ids[fitter_rows]
    indices = np.searchsorted(keys[order], queries)
    is_matched = np.append(keys[order], -1)[indices] == queries
    return rows[is_matched], mate_rows[order[indices[is_matched]]]
