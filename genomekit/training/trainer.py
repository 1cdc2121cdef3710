"""The ask-and-tell interface of all trainers."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from genomekit.errors import InputError, UsageError, check_integer_range
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.model.base import MAX_INTEGER
from genomekit.options import Options
from genomekit.training.spaces import SearchSpace

TrainerState = dict[str, FloatArray]
PopulationSize = Annotated[int, Field(ge=2, le=1_000_000, description="Networks in a generation.")]


class Trainer[Item, Settings: Options](ABC):
    """A training algorithm. Call `ask` for networks, then `tell` with their scores.

    Attributes:
        generation: The number of completed generations.
        ranked_items: The last generation as items of `space`, in descending order of score.
        scores: The score of each of `ranked_items`.
    """

    name: ClassVar[str]
    has_fixed_topology: ClassVar[bool] = False
    settings_type: ClassVar[type[Settings]]

    def __init__(self, space: SearchSpace[Item], seed: int, settings: dict[str, Any]) -> None:
        check_integer_range("seed", seed, 0, MAX_INTEGER)
        space.start.check_runnable()
        self.settings = self.parse_settings(settings)
        self.space, self.seed = space, int(seed)
        self.generation = 0
        self.ranked_items: list[Item] = []
        self.scores: FloatArray = np.empty(0)
        self._survivor_ranks: list[int] = []
        self._pending_items: list[Item] = []

    @classmethod
    def parse_settings(cls, values: Mapping[str, Any]) -> Settings:
        """Validate `values` as a `settings_type`. Raises `UsageError`."""
        return cls.settings_type.parse(values, f"the trainer {cls.name}")

    def ask(self, *, include_survivors: bool = False) -> Sequence[Model]:
        """Return the networks that need a score: the same ones until `tell` is called.

        Args:
            include_survivors: Whether survivors are scored again, as a noisy task needs.
        """
        if not self._pending_items:
            self._survivor_ranks, self._pending_items = self._propose_items(self._create_rng())
            if include_survivors:
                self._pending_items, self._survivor_ranks = self._list_items(), []
        return self.make_networks(self._pending_items)

    def tell(self, scores: Sequence[float] | FloatArray) -> None:
        """Complete the generation.

        Args:
            scores: One for each network from `ask`. Higher is better, and -inf ranks last.

        Raises:
            UsageError: `ask` was not called, or `scores` has the wrong type or length.
            InputError: A score is NaN or +inf.
        """
        if not self._pending_items:
            raise UsageError("no networks are waiting for scores; call ask before tell")
        new_scores = _validate_scores(scores, len(self._pending_items))
        all_scores = np.concatenate([self.scores[self._survivor_ranks], new_scores])
        is_finite = np.isfinite(all_scores)
        all_scores[~is_finite] = all_scores[is_finite].min(initial=0) - 1
        items, order = self._list_items(), np.argsort(-all_scores, kind="stable")
        self.ranked_items = [items[index] for index in order.tolist()]
        self.scores, self._pending_items = all_scores[order], []
        self.generation += 1
        self._update_state()

    @property
    def population(self) -> Sequence[Model]:
        """The networks of the last generation, in the order of `scores`."""
        return [self.space.decode_item(item) for item in self.ranked_items]

    @property
    def best(self) -> Model:
        """The best network of the last generation."""
        if not self.ranked_items:
            raise UsageError("no network has a score yet; call ask and tell first")
        return self.space.decode_item(self.ranked_items[0])

    @property
    def species_sizes(self) -> dict[int, int]:
        return {0: len(self.ranked_items)}

    @property
    def generations_since_restart(self) -> int:
        return self.generation

    def make_networks(self, items: Sequence[Item]) -> Sequence[Model]:
        """Return `items` as networks, in the form that is fastest to score."""
        return self.space.make_table(items)

    def get_state(self) -> TrainerState:
        """Return what a checkpoint needs besides the population, as arrays that never change."""
        return {}

    def restore_generation(
        self, generation: int, members: Sequence[Model], state: TrainerState
    ) -> None:
        """Resume after `generation`, whose `members` are in descending order of `fitness`."""
        self.generation = generation
        self.ranked_items = [self.space.encode_model(member) for member in members]
        self.scores = _validate_scores([member.fitness for member in members], len(members))
        self._restore_state(state)

    @abstractmethod
    def _propose_items(self, rng: np.random.Generator) -> tuple[list[int], list[Item]]:
        """Return the ranks of the unchanged survivors, and at least one new item."""

    def _update_state(self) -> None:  # noqa: B027 (optional)
        """Adapt the search to the new `ranked_items` and `scores`."""

    def _restore_state(self, state: TrainerState) -> None:  # noqa: B027 (optional)
        """Invert `get_state`. Raise `KeyError`, `TypeError` or `ValueError` if it is invalid."""

    def _list_items(self) -> list[Item]:
        return [self.ranked_items[rank] for rank in self._survivor_ranks] + self._pending_items

    def _create_rng(self) -> np.random.Generator:
        # Each generation has its own stream, so a checkpoint needs no generator state.
        return np.random.default_rng([self.seed, self.generation])


def make_state(**values: Any) -> TrainerState:
    """Return a copy of each of `values`, a number or an array, as a float64 array."""
    return {name: np.array(value, np.float64) for name, value in values.items()}


def read_count(state: TrainerState, name: str) -> int:
    """Return `state[name]` as a non-negative integer. Raises `ValueError`."""
    value = state[name].item()
    if not 0 <= value <= MAX_INTEGER:
        raise ValueError(f"expected {name} from 0 to {MAX_INTEGER}, got {value}")
    return int(value)


def _validate_scores(scores: object, count: int) -> FloatArray:
    try:
        values = np.asarray(scores, dtype=np.float64)
    except TypeError, ValueError:
        raise UsageError(f"expected numbers in scores, got {reprlib.repr(scores)}") from None
    if values.shape != (count,):
        raise UsageError(f"expected {count} scores, got the shape {values.shape}")
    for index in np.flatnonzero(~(values < np.inf))[:1]:
        raise InputError(f"scores[{index}] is {values[index]}, expected a finite number or -inf")
    return values
