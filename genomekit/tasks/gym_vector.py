"""Scoring a batch on a vector of environments, with one `NetworkBatch` call for each step.

Gymnasium's own vector environments are not used. `SyncVectorEnv` also steps the environments that
have finished, and a native one draws all initial states from one seed, which changes the scores.
"""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, nullcontext
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from genomekit.graph.table import GenomeTable
from genomekit.model.arrays import FloatArray
from genomekit.runtime.batch import NetworkBatch
from genomekit.tasks.gym_inspection import is_reusable, is_slow_to_create

if TYPE_CHECKING:
    from genomekit.tasks.gym import GymTask

_MAX_ENVIRONMENT_COUNT = 16
_MAX_JOB_COUNT = 512  # A call of a `NetworkBatch` also takes some time for each masked network.
_CALLS_PER_SLOW_CREATION = 200


def score_in_lockstep(task: GymTask, environment: Any, table: GenomeTable) -> FloatArray:
    """Return the mean returns of `table`, with NaN for a genome whose environment raised.

    If the unmodified `environment` of `task` is reusable, each episode is a job for any instance.
    Otherwise each genome runs all its episodes on a new instance, as in `GymTask.score`.
    """
    seeds, is_reused = task.episode_seeds, is_reusable(environment)
    seed_groups = [[seed] for seed in seeds] if is_reused else [list(seeds)]
    genome_indexes, group_indexes = np.indices((len(table), len(seed_groups))).reshape(2, -1)
    totals = np.zeros(len(table))
    with ExitStack() as stack:
        pool = _EnvironmentPool(task, stack, environment if is_reused else None)
        for start in range(0, len(genome_indexes), _MAX_JOB_COUNT):
            jobs = slice(start, start + _MAX_JOB_COUNT)
            networks = NetworkBatch(table.select_genomes(genome_indexes[jobs]))
            run = _LockstepRun(task, networks, [seed_groups[i] for i in group_indexes[jobs]])
            np.add.at(totals, genome_indexes[jobs], run.compute_returns(pool))
    return totals / len(seeds)


class _EnvironmentPool:
    """Reused instances, beginning with `first`, which `stack` releases. With None, all are None."""

    def __init__(self, task: GymTask, stack: ExitStack, first: Any) -> None:
        self._task, self._stack, self.environments = task, stack, [first]
        is_slow = first is not None and is_slow_to_create(first)
        self.growth_interval = _CALLS_PER_SLOW_CREATION if is_slow else 1

    def add_environment(self) -> Any:
        """Create and return one more instance."""
        is_reused = self.environments[0] is not None
        context = self._task.open_environment() if is_reused else nullcontext()
        self.environments.append(self._stack.enter_context(context))
        return self.environments[-1]


class _LockstepRun:
    """Runs job `i`, the episodes `seed_groups[i]` of network `i`, on the next free environment."""

    def __init__(
        self, task: GymTask, networks: NetworkBatch, seed_groups: Sequence[Sequence[int]]
    ) -> None:
        self._task, self._networks = task, networks
        self._pending_jobs = list(enumerate(seed_groups))[::-1]
        self._returns = np.zeros(len(networks))
        self._observations = np.zeros((len(networks), networks.input_count))
        self._outputs = np.zeros((len(networks), networks.output_count))
        self._is_active = np.zeros(len(networks), bool)
        self._reset_indexes: list[int] = []

    def compute_returns(self, pool: _EnvironmentPool) -> FloatArray:
        """Return the sum of each job's returns. The size of `pool` has no effect on them."""
        with ExitStack() as stack:
            slots = [stack.enter_context(closing(self._run_jobs(e))) for e in pool.environments]
            for call_count in count(1):
                can_grow = self._pending_jobs and len(slots) < _MAX_ENVIRONMENT_COUNT
                if can_grow and call_count % pool.growth_interval == 0:
                    slot = self._run_jobs(pool.add_environment())
                    slots.append(stack.enter_context(closing(slot)))
                if not (slots := [slot for slot in slots if next(slot, False)]):
                    break
                if self._reset_indexes:
                    mask = np.zeros_like(self._is_active)
                    mask[self._reset_indexes] = True
                    self._networks.reset(mask)
                    self._reset_indexes.clear()
                self._outputs = self._networks(self._observations, self._is_active)
        return self._returns

    def _run_jobs(self, reused: Any) -> Generator[bool]:
        """Run pending jobs one after another, and yield whenever one needs its outputs."""
        task = self._task
        while self._pending_jobs:
            index, seeds = self._pending_jobs.pop()
            self._is_active[index], observation = True, self._observations[index]
            try:
                with task.open_environment() if reused is None else nullcontext(reused) as instance:
                    for seed in seeds:
                        if seed != seeds[0]:
                            self._reset_indexes.append(index)
                        episode = task.start_episode(instance, seed)
                        while not episode.done:
                            observation[:] = episode.observation
                            yield True
                            episode.step(self._outputs[index].tolist())
                        self._returns[index] += episode.score
            except Exception:
                self._returns[index] = np.nan
            self._is_active[index] = False
