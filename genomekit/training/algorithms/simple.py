"""The `simple` trainer: elitism, fitness-proportionate selection and mutation."""

from random import Random
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from genomekit.graph import edits
from genomekit.graph.table import GenomeTable
from genomekit.model import Model
from genomekit.model.activation import ActivationName, get_default_activation
from genomekit.options import Options, Probability
from genomekit.training.spaces import GenomeSpace
from genomekit.training.trainer import PopulationSize, Trainer


class SimpleSettings(Options):
    population: PopulationSize = 1000
    elite_share: Probability = Field(0.3, description="Fraction that survives unchanged.")
    add_connection_rate: Probability = Field(0.8, description="Probability of a new connection.")
    add_node_rate: Probability = Field(0.05, description="Probability of a new node.")
    max_hidden: NonNegativeInt = Field(30, description="Maximum number of hidden nodes.")
    value_tries: NonNegativeInt = Field(4, description="Attempts to mutate one weight or bias.")
    value_rate: Probability = Field(0.5, description="Probability that an attempt mutates one.")
    large_change: PositiveFloat = Field(1.5, description="Maximum deviation of a mutation.")
    small_change: PositiveFloat = Field(0.1, description="Minimum deviation of a mutation.")
    activation: ActivationName = Field("relu", description="Activation of new hidden nodes.")


class SimpleTrainer(Trainer[GenomeTable, SimpleSettings]):
    """Evolves topology and weights by mutation alone.

    Args:
        start: The ancestor of the first generation.
        seed: Determines all random choices.
        **settings: The fields of `SimpleSettings`.
    """

    name = "simple"
    settings_type = SimpleSettings

    def __init__(self, start: Model, *, seed: int = 0, **settings: Any) -> None:
        super().__init__(GenomeSpace(start), seed, settings)
        self._activation = get_default_activation(self.settings.activation)

    def _propose_items(self, rng: np.random.Generator) -> tuple[list[int], list[GenomeTable]]:
        self._rng = Random(rng.bytes(16))  # Far faster than NumPy for single numbers.
        size = self.settings.population
        if not self.ranked_items:
            start = self.space.encode_model(self.space.start)
            return [], [start, *(self._make_child(start) for _ in range(size - 1))]
        weights = self.scores - min(0.0, self.scores[-1])
        cumulative = (weights / weights[0]).cumsum().tolist() if weights.any() else None
        elite_count = min(size - 1, max(1, round(size * self.settings.elite_share)))
        parents = self._rng.choices(self.ranked_items, cum_weights=cumulative, k=size - elite_count)
        return list(range(elite_count)), [self._make_child(parent) for parent in parents]

    def _make_child(self, parent: GenomeTable) -> GenomeTable:
        settings, rng, child = self.settings, self._rng, parent.copy()
        if rng.random() < settings.add_connection_rate:
            edits.add_connection(child, rng, self._sample_change())
        if rng.random() < settings.add_node_rate and child.hidden_count < settings.max_hidden:
            indices = edits.list_enabled_connections(child)
            if indices:
                edits.split_connection(child, rng.choice(indices), self._activation)
        for _ in range(settings.value_tries):
            if rng.random() < settings.value_rate:
                edits.change_value(child, rng, self._sample_change())
        return child

    def _sample_change(self) -> float:
        """Return a normal variate whose standard deviation is log-uniform."""
        low, high = self.settings.small_change, self.settings.large_change
        return self._rng.gauss(0.0, low * (high / low) ** self._rng.random())
