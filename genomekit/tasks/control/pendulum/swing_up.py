"""A training task for the double pendulum, whose own reward is too sparse to learn from."""

import numpy as np

from genomekit.graph.table import GenomeTable
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.tasks.control.pendulum.cart import STEP_SECONDS, encode_parameters
from genomekit.tasks.control.pendulum.double import SHAPED_DYNAMICS
from genomekit.tasks.control.pendulum.task import Pendulum
from genomekit.tasks.control.pulses import generate_pulses
from genomekit.tasks.episodes.dynamics import EpisodeSpec
from genomekit.tasks.task import Task

_BALANCE_EPISODES, _BALANCE_STEPS, _SWING_STEPS = 3, 240, 600
_MAX_PERTURBATION = np.array([1.25, 0.0, 0.25, 0.25, 0.25, 0.25])
"""The maximum initial magnitude of each state variable in a balancing episode."""


class SwingUpCurriculumTask(Task):
    """Three short episodes from near upright, and one of `weight` from near the start of `task`."""

    def __init__(self, task: Pendulum, rng: np.random.Generator, weight: float) -> None:
        self.name = task.name
        self.input_names, self.output_names = task.input_names, task.output_names
        balance_starts = rng.uniform(-1, 1, (_BALANCE_EPISODES, 6)) * _MAX_PERTURBATION
        swing_start = task.initial_state + rng.uniform(-0.1, 0.1, 6) * _MAX_PERTURBATION
        starts = np.vstack([balance_starts, swing_start]).tolist()
        step_counts = [_BALANCE_STEPS] * _BALANCE_EPISODES + [_SWING_STEPS]
        weights = [1 / _BALANCE_EPISODES] * _BALANCE_EPISODES + [weight]
        strength = task.options.pulse_strength
        self._episodes = [
            EpisodeSpec(
                start,
                step_count,
                episode_weight / (step_count * STEP_SECONDS),
                encode_parameters(0, _sample_pulses(strength, rng), _SWING_STEPS),
            )
            for start, step_count, episode_weight in zip(starts, step_counts, weights, strict=True)
        ]

    def score(self, model: Model) -> float:
        return float(self.score_batch(GenomeTable.from_models([model]))[0])

    def score_batch(self, batch: GenomeTable, threads: int | None = None) -> FloatArray:
        self.check_compatibility(batch)
        return SHAPED_DYNAMICS.score_batch(batch, self._episodes, threads)


def _sample_pulses(strength: float, rng: np.random.Generator) -> dict[int, float]:
    """Return the second half of a longer sequence, so that a pulse can occur at any step."""
    if not strength:
        return {}
    pulses = generate_pulses(strength, int(rng.integers(2**53)), 2 * _SWING_STEPS, STEP_SECONDS)
    return {step - _SWING_STEPS: pulses[step] for step in pulses if step >= _SWING_STEPS}
