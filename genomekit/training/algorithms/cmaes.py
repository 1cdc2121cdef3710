"""The `cmaes` trainer: CMA-ES (Hansen, 2016) on the weights of a network, with restarts."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from cmaes import CMA, SepCMA
from pydantic import Field, NonNegativeInt
from threadpoolctl import ThreadpoolController

from genomekit.errors import UsageError
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.options import Options
from genomekit.training.spaces import ColumnScaling
from genomekit.training.trainer import Trainer, TrainerState, make_state, read_count
from genomekit.training.weight_spaces import make_weight_space

MIN_POPULATION = 4
_MAX_FULL_DIMENSION = 300  # Above either limit, the covariance is diagonal.
_MAX_FULL_ELEMENTS = 50_000_000  # The library builds a matrix for each candidate.
_MAX_POPULATION_GROWTH = 16
_MIN_VARIANCE = 1e-8  # Replaces an eigenvalue that rounding has made negative.
_MIN_RELATIVE_STEP, _MAX_RELATIVE_STEP = 1e-9, 1e6  # The search restarts outside this range.

_get_blas_controller, _blas_lock = cache(ThreadpoolController), threading.Lock()


@contextmanager
def _limit_blas_threads() -> Iterator[None]:
    """Use one BLAS thread: on small matrices the others spin and take cores from the kernels."""
    with _blas_lock, _get_blas_controller().limit(limits=1, user_api="blas"):
        yield


def access_optimizer_state(optimizer: Any, updates: TrainerState | None = None) -> TrainerState:
    """Apply `updates` to a `CMA` or `SepCMA`, and return a copy of its mutable state.

    `cmaes` exposes this state only through pickle, which a checkpoint never holds, so this is the
    one function that uses its private attributes. A test fails if they stop being the whole state.
    """
    attributes = {
        "age": "_g",
        "mean": "_mean",
        "covariance": "_C",
        "step_path": "_p_sigma",
        "covariance_path": "_pc",
        "step": "_sigma",
    }
    if updates:
        for name, attribute in attributes.items():
            value = updates[name].reshape(np.shape(getattr(optimizer, attribute))).copy()[()]
            setattr(optimizer, attribute, read_count(updates, name) if name == "age" else value)
    return make_state(**{name: getattr(optimizer, key) for name, key in attributes.items()})


class CmaesSettings(Options):
    population: int | None = Field(
        None,
        ge=MIN_POPULATION,
        le=100_000,
        description="Networks in a generation; None for 4 + 3 ln(weights).",
    )
    step: float = Field(0.5, gt=0, le=1e6, description="Initial deviation of each weight.")
    biases: bool = Field(True, description="Whether biases are trained.")
    patience: NonNegativeInt | None = Field(
        None, description="Restart after this many generations without improvement; 0 for never."
    )
    lifetime: NonNegativeInt = Field(0, description="Restart at this generation; 0 for never.")
    alternate_linear: bool = Field(
        False, description="Whether every second search, from the first, ignores hidden nodes."
    )
    # After Auger and Hansen (2005).
    growth: float = Field(2.0, ge=1, le=16, description="Population multiplier of each restart.")


class CmaesTrainer(Trainer[FloatArray, CmaesSettings]):
    """Optimizes weights, with a diagonal covariance for large networks (Ros and Hansen, 2008).

    Args:
        start: The topology, and the initial mean of the search.
        seed: Determines all random choices.
        scaling: Standardizes the inputs and outputs of a layered `start` during the search.
        **settings: The fields of `CmaesSettings`.
    """

    name = "cmaes"
    has_fixed_topology = True
    settings_type = CmaesSettings

    def __init__(
        self, start: Model, *, seed: int = 0, scaling: ColumnScaling | None = None, **settings: Any
    ) -> None:
        space = make_weight_space(start, scaling)
        super().__init__(space, seed, settings)
        self._start_vector = space.encode_model(start)
        is_trainable = self.settings.biases | ~space.is_bias
        if not is_trainable.any():
            raise UsageError("start has no enabled connections to train, and biases=False")
        self._trainable_cycle = [np.flatnonzero(is_trainable)]
        if self.settings.alternate_linear and (is_trainable & space.is_linear).any():
            self._trainable_cycle.insert(0, np.flatnonzero(is_trainable & space.is_linear))
        self._previous_progress = 0, -math.inf
        self._reset_optimizer(restart_count=0)

    @property
    def generations_since_restart(self) -> int:
        return int(self._optimizer.generation)

    @property
    def mean_item(self) -> FloatArray:
        """The mean of the search distribution, which averages the noise of the scores."""
        item: FloatArray = self._start_vector.copy()
        item[self._trainable] = self._optimizer.mean
        return item

    def set_progress_score(self, score: float) -> None:
        """Let `patience` judge the last generation by `score`, in place of its best score.

        Call this after `tell` if the scores of different generations are not comparable.
        """
        count, best_score = self._previous_progress
        self._stagnation_count = 0 if score > best_score else count + 1
        self._best_score = max(score, best_score)

    def get_state(self) -> TrainerState:
        state = make_state(
            restarts=self.restart_count, stalled=self._stagnation_count, record=self._best_score
        )
        return state | access_optimizer_state(self._optimizer)

    def _restore_state(self, state: TrainerState) -> None:
        self._reset_optimizer(read_count(state, "restarts"))
        self._stagnation_count = read_count(state, "stalled")
        self._best_score = state["record"].item()
        access_optimizer_state(self._optimizer, state)

    def _reset_optimizer(self, restart_count: int) -> None:
        self._trainable = self._trainable_cycle[restart_count % len(self._trainable_cycle)]
        mean, settings = self._start_vector[self._trainable], self.settings
        size = settings.population or 4 + int(3 * math.log(len(mean)))
        size = round(size * min(settings.growth ** min(restart_count, 64), _MAX_POPULATION_GROWTH))
        is_small = len(mean) <= _MAX_FULL_DIMENSION and size * len(mean) ** 2 <= _MAX_FULL_ELEMENTS
        optimizer_class = CMA if is_small else SepCMA
        self._optimizer: Any = optimizer_class(mean, settings.step, population_size=size)
        self.restart_count, self._stagnation_count, self._best_score = restart_count, 0, 0.0

    def _propose_items(self, rng: np.random.Generator) -> tuple[list[int], list[FloatArray]]:
        if self._is_restart_due():
            self._reset_optimizer(self.restart_count + 1)
        optimizer = self._optimizer
        # The library's own `ask` draws one sample at a time, each with a matrix product.
        noise = rng.standard_normal((optimizer.population_size, optimizer.dim))
        state = access_optimizer_state(optimizer)
        with _limit_blas_threads():
            steps = _correlate_noise(noise, state["covariance"])
        vectors = np.tile(self._start_vector, (optimizer.population_size, 1))
        vectors[:, self._trainable] = optimizer.mean + state["step"] * steps
        if self.generation == 0:
            vectors[0] = self._start_vector  # Fine-tuning then never scores below `start`.
        return [], [vector.copy() for vector in vectors]

    def _update_state(self) -> None:
        best_score = self._best_score if self.generations_since_restart else -math.inf
        self._previous_progress = self._stagnation_count, best_score
        self.set_progress_score(float(self.scores[0]))
        solutions = [(item[self._trainable], rank) for rank, item in enumerate(self.ranked_items)]
        with _limit_blas_threads():
            self._optimizer.tell(solutions)

    def _is_restart_due(self) -> bool:
        optimizer, settings = self._optimizer, self.settings
        max_stagnation = settings.patience
        if max_stagnation is None:
            max_stagnation = 20 + 30 * optimizer.dim // optimizer.population_size
        state = access_optimizer_state(optimizer)
        step = state["step"] * math.sqrt(max(state["covariance"].max(), 0))
        return (
            0 < max_stagnation <= self._stagnation_count
            or 0 < settings.lifetime <= self.generations_since_restart
            or not _MIN_RELATIVE_STEP < step / settings.step < _MAX_RELATIVE_STEP
        )


def _correlate_noise(noise: FloatArray, covariance: FloatArray) -> FloatArray:
    """Return the standard normal rows of `noise` with `covariance`, a matrix or its diagonal."""
    if covariance.ndim == 1:
        return noise * np.sqrt(np.where(covariance < 0, _MIN_VARIANCE, covariance))
    variances, axes = np.linalg.eigh((covariance + covariance.T) / 2)
    return np.asarray(_correlate_noise(noise, variances) @ axes.T)
