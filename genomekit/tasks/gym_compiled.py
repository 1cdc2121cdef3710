"""Scoring a batch on compiled dynamics, in place of a classic control environment."""

from typing import TYPE_CHECKING, Any

import numpy as np

from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray
from genomekit.tasks.control.classic.catalog import CLASSIC_ENVIRONMENTS, ClassicEnvironment
from genomekit.tasks.episodes.dynamics import DynamicsEpisode, EpisodeSpec
from genomekit.tasks.gym_sources import list_wrappers

if TYPE_CHECKING:
    from genomekit.tasks.gym import GymTask

_PROBE_STATE_COUNT = 64
_probe_results: dict[str, bool] = {}


def has_compiled_dynamics(task: GymTask, environment: Any) -> bool:
    """Return whether the unmodified `environment` of `task` is classic, with default constants."""
    spec = task.source.spec
    if spec is None or (classic := CLASSIC_ENVIRONMENTS.get(spec.id)) is None:
        return False
    base = environment.unwrapped
    entry_point = f"gymnasium.envs.classic_control.{classic.entry_point}"
    if not (
        (spec.entry_point, spec.max_episode_steps, spec.kwargs)
        == (entry_point, classic.step_limit, {})
        and not list_wrappers(environment)
        and all(np.array_equal(getattr(base, k, ()), v) for k, v in classic.attributes.items())
    ):
        return False
    if spec.id not in _probe_results:
        _probe_results[spec.id] = _has_equal_steps(task, base, classic)
    return _probe_results[spec.id]


def score_compiled(
    task: GymTask, environment: Any, batch: GenomeTable, threads: int | None
) -> FloatArray:
    """Return the mean returns of `batch`, from the initial states that `environment` gives."""
    classic, base = CLASSIC_ENVIRONMENTS[task.source.spec.id], environment.unwrapped
    parameters, episodes = task.get_action_parameters(), []
    for seed in task.episode_seeds:
        base.reset(seed=seed)
        episodes.append(EpisodeSpec(tuple(base.state.tolist()), task.max_step_count, 1, parameters))
    totals = classic.dynamics.score_batch(batch, episodes, threads)
    return totals / len(episodes)


def _has_equal_steps(task: GymTask, base: Any, classic: ClassicEnvironment) -> bool:
    """Compare single steps, which detects an edited source file or a release that differs."""
    rng = np.random.default_rng(0)
    for _ in range(_PROBE_STATE_COUNT):
        state = rng.uniform(*classic.state_bounds)
        outputs = rng.normal(0, 2, len(task.output_names)).tolist()
        spec = EpisodeSpec(tuple(state.tolist()), 2, 1, task.get_action_parameters())
        episode = DynamicsEpisode(classic.dynamics, spec)
        episode.step(outputs)
        base.reset(seed=0)
        base.state = state
        observation, *results, _ = base.step(task.compute_action(outputs))
        expected = [*episode.observe(), episode.score, episode.done, False]
        actual = [*observation, *results]
        if len(actual) != len(expected) or not np.allclose(actual, expected, 1e-6, 1e-7):
            return False
    return True
