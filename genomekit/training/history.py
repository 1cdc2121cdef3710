"""The statistics and the best network of each generation of a run."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from genomekit.model import Model, TaskRecord
from genomekit.model.arrays import FloatArray
from genomekit.training.spaces import SearchSpace

_MAX_STORED_WEIGHTS = 2_000_000


class LazyModel(ABC):
    """A network that is built on first use. Instances compare by identity."""

    @property
    @abstractmethod
    def model(self) -> Model:
        """The network. Raises `InvalidError` unless `is_available`."""

    @property
    def is_available(self) -> bool:
        """Whether the network can be built."""
        return True


@dataclass(eq=False)
class Candidate(LazyModel):
    """An `item` of a search `space`, with the `score` by which it was ranked."""

    space: SearchSpace[Any]
    item: Any
    score: float
    task: TaskRecord

    @cached_property
    def model(self) -> Model:
        return self.space.decode_item(self.item).replace(fitness=self.score, task=self.task)

    @cached_property
    def json_data(self) -> Any:
        return self.space.serialize_item(self.item)


@dataclass(frozen=True)
class Generation:
    """The statistics of one generation, or of one epoch of backpropagation.

    In a neat-python run, a statistic that was not recorded is NaN, and `best` may be infinite.
    """

    number: int
    """Starts at 1, which is neat-python's generation 0."""
    best: float
    mean: float
    median: float
    best_so_far: float
    hidden: float
    """The mean number of hidden nodes."""
    connections: float
    """The mean number of enabled connections."""
    species: Mapping[int, int]
    """The member count by species id."""
    evaluations: int
    """The number of networks scored since the start of the run."""
    best_candidate: LazyModel = field(repr=False, compare=False)
    stdev: float = field(default=math.nan, repr=False, compare=False)
    """The population standard deviation of the scores. Only neat-python runs record it."""

    @property
    def has_champion(self) -> bool:
        """False if no network was scored, or if the best one cannot be converted."""
        return self.best_candidate.is_available

    @property
    def champion(self) -> Model:
        """The best network of this generation, built on first use. See `has_champion`."""
        return self.best_candidate.model


@dataclass(frozen=True)
class History(Sequence[Generation]):
    """The generations in ascending order. Only in a neat-python run can numbers be missing."""

    generations: tuple[Generation, ...] = ()

    def add_generation(self, generation: Generation) -> History:
        """Return a copy that ends with `generation`.

        Above `_MAX_STORED_WEIGHTS`, every second champion is replaced by its predecessor.
        """
        previous = self.generations
        weight_count = 0 if math.isnan(generation.connections) else round(generation.connections)
        max_count = max(8, _MAX_STORED_WEIGHTS // max(1, weight_count))
        if len(previous) > max_count:
            candidates = list(dict.fromkeys(g.best_candidate for g in previous))
            if len(candidates) > max_count:
                retained = {c: candidates[i - i % 2] for i, c in enumerate(candidates)}
                previous = tuple(
                    replace(g, best_candidate=retained[g.best_candidate]) for g in previous
                )
        return History((*previous, generation))

    def column(self, name: str) -> FloatArray:
        """Return the attribute `name` of each generation, such as `best`, as a 1-D array."""
        return np.array([getattr(generation, name) for generation in self], dtype=np.float64)

    def __len__(self) -> int:
        return len(self.generations)

    def __iter__(self) -> Iterator[Generation]:
        return iter(self.generations)

    @overload
    def __getitem__(self, index: int) -> Generation: ...
    @overload
    def __getitem__(self, index: slice) -> History: ...
    def __getitem__(self, index: int | slice) -> Generation | History:
        if isinstance(index, slice):
            return History(self.generations[index])
        return self.generations[index]

    def __repr__(self) -> str:
        return f"<History: {len(self)} generations>"
