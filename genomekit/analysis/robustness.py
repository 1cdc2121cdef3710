"""Measuring how a controller withstands random pulses."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np

from genomekit.errors import UsageError, check_integer_range, check_positive_number
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.runtime.network import Network
from genomekit.tasks.control.pulses import MIN_INTERVAL_SECONDS
from genomekit.tasks.registry import TaskLike, resolve_task
from genomekit.tasks.task import PulsedTask

DEFAULT_STRENGTHS = (0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0)

_RECOVERED_SECONDS = 1.0
_FORMATS = {"strength": "g", "score": ".2f", "worst": ".2f", "held": ".0%", "recovered": ".0%"}


@dataclass(frozen=True, eq=False, repr=False)
class RobustnessReport:
    """Arrays with one row per strength. A fraction is NaN if no pulse was applied.

    Attributes:
        scores: One column per seed.
        held: The fraction of pulses after which the state never left the goal region.
        recovered: The fraction after which it was there for the whole second before the next one.
    """

    task: PulsedTask
    strengths: FloatArray
    scores: FloatArray
    held: FloatArray
    recovered: FloatArray

    def to_rows(self) -> list[dict[str, float | None]]:
        """Return the table as JSON data, in which `score` is the mean over the seeds."""
        means, minima = self.scores.mean(axis=1), self.scores.min(axis=1)
        rows = np.column_stack([self.strengths, means, minima, self.held, self.recovered]).tolist()
        return [
            {name: None if np.isnan(x) else x for name, x in zip(_FORMATS, row, strict=True)}
            for row in rows
        ]

    def __repr__(self) -> str:
        cells = [
            ["-" if value is None else format(value, _FORMATS[name]) for name, value in row.items()]
            for row in self.to_rows()
        ]
        return "\n".join(" ".join(f"{cell:>9}" for cell in row) for row in [list(_FORMATS), *cells])


def robustness(
    model: Model,
    task: TaskLike | None = None,
    *,
    strengths: float | Iterable[float] = DEFAULT_STRENGTHS,
    seeds: int = 20,
    first_seed: int = 1000,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> RobustnessReport:
    """Run one episode for each pulse strength and seed, with the exact evaluator.

    Args:
        model: The network.
        task: A `PulsedTask`. Defaults to the one that `model` records.
        strengths: The pulse strengths, in m/s.
        seeds: The number of consecutive pulse seeds.
        first_seed: The first pulse seed. Training never uses the default ones.
        progress: Called with the completed and the total episode count.
        **options: Options of the task.

    Raises:
        UsageError: The task has no pulses, or `strengths` or `seeds` is invalid.
    """
    network, task = Network(model), resolve_task(model, task, **options)
    if not isinstance(task, PulsedTask):
        raise UsageError(f"robustness requires a PulsedTask, such as pendulum, not {task.name!r}")
    task.check_compatibility(model)
    check_integer_range("seeds", seeds, 1, 100_000)
    strengths = list(strengths) if isinstance(strengths, Iterable) else [strengths]
    if not strengths:
        raise UsageError("strengths is empty; expected at least one pulse strength")
    for strength in strengths:
        check_positive_number("each of strengths", strength, allow_zero=True)
    results = np.zeros((len(strengths), seeds, 4))
    for index, (row, column) in enumerate(product(range(len(strengths)), range(seeds))):
        if column and not strengths[row]:  # Without pulses, every seed gives the same episode.
            results[row, column] = results[row, 0]
        else:
            trial_task = task.replace_pulses(strengths[row], first_seed + column)
            results[row, column] = _run_trial(network, trial_task)
        if progress:
            progress(index + 1, len(strengths) * seeds)
    pulse_counts, held_counts, recovered_counts = results[..., 1:].sum(axis=1).T
    pulse_counts[pulse_counts == 0] = np.nan
    fractions = held_counts / pulse_counts, recovered_counts / pulse_counts
    return RobustnessReport(task, np.array(strengths, float), results[..., 0], *fractions)


def _run_trial(network: Network, task: PulsedTask) -> tuple[float, int, int, int]:
    """Return the score, and the counts of applied, held and recovered pulses."""
    network.reset()
    episode, is_in_goal = task.start(), bytearray(task.max_step_count)
    for step in range(task.max_step_count):
        episode.step(network(episode.observe()))
        if episode.step_count == step:
            break
        is_in_goal[step] = task.is_in_goal(episode.state)
        if episode.done:
            break
    boundaries = [*sorted(step for step in task.pulses if step < len(is_in_goal)), len(is_in_goal)]
    # A pulse just before the end leaves no time to recover, and is not counted.
    min_length = round(MIN_INTERVAL_SECONDS / task.step_seconds)
    intervals = [is_in_goal[a:b] for a, b in pairwise(boundaries) if b - a >= min_length]
    tail_length = max(1, round(_RECOVERED_SECONDS / task.step_seconds))
    recovered_count = sum(all(interval[-tail_length:]) for interval in intervals)
    return episode.score, len(intervals), sum(map(all, intervals)), recovered_count
