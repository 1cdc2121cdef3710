"""The loop that runs a trainer on a task, selects the champion and writes checkpoints."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from typing import Any

import numpy as np

from genomekit.errors import FileError, FitnessError, GenomekitWarning
from genomekit.graph.table import GenomeTable
from genomekit.interrupts import allow_interrupts, defer_interrupts
from genomekit.model import Model, Population, Provenance, TaskRecord
from genomekit.model.arrays import FloatArray
from genomekit.model.input_range import make_range_metadata
from genomekit.model.input_scale import measure_scale_metadata
from genomekit.outputs import SharedOutput
from genomekit.tasks.parallel import open_batch_scorer
from genomekit.tasks.records import decode_labels
from genomekit.tasks.registry import BUILT_IN_TASKS
from genomekit.tasks.task import Task
from genomekit.training.checkpoints import write_checkpoint
from genomekit.training.history import Candidate, Generation, History
from genomekit.training.presets.base import TrainingPreset
from genomekit.training.run import Run, RunConfig, RunLimits, TrainingInterrupted
from genomekit.training.spaces import SearchSpace
from genomekit.training.trainer import Trainer

GenerationCallback = Callable[[Generation], object]
_Scorer = Callable[[Task, Sequence[Model]], FloatArray]

_TOP_CANDIDATE_COUNT = 6
_MIN_CHECKPOINT_INTERVAL_SECONDS = 3.0
_MAX_CHECKPOINT_TIME_FRACTION = 0.15


class TrainingLoop:
    """A run that is ready to start.

    `saved_generation_count` is the length of the run in `checkpoint` that this one repeats.
    `_run` is only ever replaced whole, so an interrupt never finds it partly updated.
    """

    def __init__(
        self,
        preset: TrainingPreset,
        trainer: Trainer[Any, Any],
        config: RunConfig,
        limits: RunLimits,
        checkpoint: SharedOutput | None,
        resumed_run: Run | None,
        saved_generation_count: int,
    ) -> None:
        self.preset, self.trainer, self.config, self.limits = preset, trainer, config, limits
        self.checkpoint = checkpoint
        self.has_checkpoint = False
        """Whether the last attempt to write `checkpoint` succeeded."""
        self._record = preset.task.create_record(0.0).replace(score=None)
        self._score_sources = (
            resumed_run.recorded_sources if resumed_run else preset.describe_score_sources()
        )
        self._saved_generation_count = saved_generation_count
        self._exact_scores: dict[tuple[Task, Candidate], float] = {}
        self._last_checked_champion: Candidate | None = None
        self._next_checkpoint_time = 0.0
        self._run = resumed_run and self._reopen_run(resumed_run)

    def run(self, on_generation: GenerationCallback | None = None, **scorer_options: Any) -> Run:
        """Train until a limit is reached. `scorer_options` go to `open_batch_scorer`.

        Raises `TrainingInterrupted` on Ctrl-C or SIGTERM, and `FitnessError`; both have a `run`.
        """
        try:
            with defer_interrupts(), self._save_on_exit(), allow_interrupts():
                return self._finish_run(self._run_generations(on_generation, scorer_options))
        except KeyboardInterrupt:
            if self._run is None:
                raise
            raise TrainingInterrupted(self._run) from None
        except FitnessError as error:
            error.run = self._run
            raise

    def iterate_preview_scores(self) -> Iterator[float]:
        """Yield the running maximum of the first generation's scores, without compiling a kernel.

        Another thread may consume all values but the first. A custom task yields none.
        """
        task = self.preset.task
        if self._run:
            yield self._run.top_candidates[0].score
        elif task.name in BUILT_IN_TASKS:
            scores = map(task.compute_checked_score, reversed(self._ask_networks()))
            yield from accumulate(scores, max, initial=max(islice(scores, 3)))

    def _run_generations(
        self, on_generation: GenerationCallback | None, scorer_options: dict[str, Any]
    ) -> str:
        """Run generations until a limit is reached, and return that limit's name."""
        start_time = time.monotonic()
        with open_batch_scorer(self.preset.validation_task, **scorer_options) as score_batch:

            def score_networks(task: Task, networks: Sequence[Model]) -> FloatArray:
                if isinstance(networks, GenomeTable):
                    return score_batch(networks, task)
                return np.array([task.compute_checked_score(model) for model in networks])

            while not (reason := self._get_stop_reason(time.monotonic() - start_time)):
                self._run = self._run_generation(score_networks)
                if time.monotonic() >= self._next_checkpoint_time:
                    self._save_checkpoint()
                if on_generation:
                    on_generation(self._run.history[-1])
        return reason

    def _reopen_run(self, run: Run) -> Run:
        """Return `run` as an unfinished run, with the current task record on all its networks."""
        for candidate in run.candidates:
            candidate.task = self._record
        members = [member.replace(task=self._record) for member in run.population.members]
        population = run.population.replace(members=members, task=self._record)
        return replace(
            run,
            task=self._record,
            limits=self.limits,
            build_population=population.replace,
            stopped_by=None,
            champion=None,
        )

    def _ask_networks(self) -> Sequence[Model]:
        is_noisy = self.config.noisy or self.preset.training_task is None
        return self.trainer.ask(include_survivors=is_noisy)

    def _run_generation(self, score_networks: _Scorer) -> Run:
        trainer, preset = self.trainer, self.preset
        history = self._run.history if self._run else History()
        evaluation_count = history[-1].evaluations if history else 0
        networks = self._ask_networks()
        if isinstance(networks, GenomeTable):
            networks = replace(networks, first_key=evaluation_count)
        training_task = preset.training_task or preset.sample_training_task(
            np.random.default_rng([self.config.seed, trainer.generation, 2]),
            trainer.generations_since_restart,
        )
        trainer.tell(score_networks(training_task, networks))
        items, scores = trainer.ranked_items, trainer.scores
        if training_task is not preset.validation_task:
            items = preset.select_validation_items(trainer)
            scores = score_networks(preset.validation_task, trainer.make_networks(items))
            preset.report_validation(trainer, scores)
        candidates = self._select_candidates(items, scores)
        top_candidates = self._merge_top_candidates(candidates)
        generation = Generation(
            trainer.generation,
            candidates[0].score,
            float(scores.mean()),
            float(np.median(scores)),
            top_candidates[0].score,
            *trainer.space.compute_mean_size(trainer.ranked_items),
            trainer.species_sizes,
            evaluation_count + len(networks),
            candidates[0],
        )
        ranking = trainer.ranked_items, trainer.scores, trainer.generation
        return Run(
            self._record,
            self.config,
            self.limits,
            history.add_generation(generation),
            top_candidates,
            trainer.get_state(),
            partial(_build_population, trainer.space, self._record, *ranking),
            recorded_sources=self._score_sources,
        )

    def _select_candidates(self, items: Sequence[Any], scores: FloatArray) -> list[Candidate]:
        """Return the best `items` in descending order, reusing equal top candidates."""
        space, previous = self.trainer.space, self._run.top_candidates if self._run else ()
        candidates = []
        for index in np.argsort(-scores, kind="stable")[:_TOP_CANDIDATE_COUNT].tolist():
            item, score = items[index], float(scores[index])
            matches = (c for c in previous if c.score == score and space.is_equal(c.item, item))
            candidates.append(next(matches, None) or Candidate(space, item, score, self._record))
        return candidates

    def _merge_top_candidates(self, candidates: list[Candidate]) -> tuple[Candidate, ...]:
        """Return the run's best. A tie goes to the new `candidates`, which had more training."""
        previous = () if self._run is None or self.config.noisy else self._run.top_candidates
        merged = sorted(dict.fromkeys([*candidates, *previous]), key=lambda c: -c.score)
        top = tuple(merged[:_TOP_CANDIDATE_COUNT])
        self._exact_scores = {k: score for k, score in self._exact_scores.items() if k[1] in top}
        return top

    def _get_stop_reason(self, elapsed_seconds: float) -> str | None:
        if self._run is None:
            return None
        if self.limits.target is not None and self._has_reached(self._run, self.limits.target):
            return "target"
        if self.trainer.generation >= self.limits.generations:
            return "generations"
        return "time_limit" if elapsed_seconds >= (self.limits.time_limit or math.inf) else None

    def _has_reached(self, run: Run, target: float) -> bool:
        """Return whether the champion of `run` reaches `target` in every check of the preset."""
        if run.top_candidates[0].score < target:
            return False
        preset, champion = self.preset, self._select_champion(run)
        if champion is self._last_checked_champion:
            return False
        self._last_checked_champion = champion
        tasks = [preset.validation_task, *([] if preset.is_held_out else [preset.task])]
        is_reached = all(self._compute_exact_score(task, champion) >= target for task in tasks)
        return is_reached and preset.confirm_target(champion.model, target)

    def _select_champion(self, run: Run) -> Candidate:
        """Rank by the exact evaluator, since a chaotic task amplifies a kernel's rounding."""
        compute_score = partial(self._compute_exact_score, self.preset.validation_task)
        champion, *others = run.top_candidates
        for other in others:
            if other.score > compute_score(champion) < compute_score(other):
                champion = other
        return champion

    def _compute_exact_score(self, task: Task, candidate: Candidate) -> float:
        if (task, candidate) not in self._exact_scores:
            self._exact_scores[task, candidate] = task.compute_checked_score(candidate.model)
        return self._exact_scores[task, candidate]

    def _finish_run(self, stop_reason: str | None) -> Run:
        assert self._run is not None
        candidate = self._select_champion(self._run)
        score = self._compute_exact_score(self.preset.task, candidate)
        options: dict[str, Any] = {"algorithm": self.config.algorithm, "seed": self.config.seed}
        options |= {"generations": len(self._run.history), **self.config.settings}
        rows = self.preset.task.measure_inputs(candidate.model)
        input_metadata = make_range_metadata(rows) | measure_scale_metadata(rows)
        champion = decode_labels(self.preset.trim_champion(candidate.model)).replace(
            fitness=score,
            task=self._record.replace(score=score),
            provenance=Provenance(tool="genomekit", options=options),
            metadata=candidate.model.metadata | input_metadata,
        )
        self._run = replace(self._run, stopped_by=stop_reason, champion=champion)
        return self._run

    @contextmanager
    def _save_on_exit(self) -> Iterator[None]:
        """Write the checkpoint however the block ends. After an interrupt, select a champion."""
        try:
            yield
        except KeyboardInterrupt:
            if self._run:
                self._save_checkpoint()
                # A second signal skips the selection, which calls the user's fitness again.
                with suppress(FitnessError), allow_interrupts():
                    self._finish_run(None)
            raise
        finally:
            self._save_checkpoint()

    def _save_checkpoint(self) -> None:
        if self.checkpoint is None or self._run is None:
            return
        # A repeated run replaces the finished one only once it is longer, or finished too.
        if not self._run.stopped_by and len(self._run.history) <= self._saved_generation_count:
            return
        start_time = time.monotonic()
        try:
            with self.checkpoint.reserve_path() as path:
                write_checkpoint(self._run, path)
            self.has_checkpoint = True
        except FileError as error:
            if self.has_checkpoint or not self._next_checkpoint_time:  # Not again after a failure.
                message = f"the checkpoint was not saved: {error}"
                warnings.warn(message, GenomekitWarning, stacklevel=1)
            self.has_checkpoint = False
        interval = (time.monotonic() - start_time) / _MAX_CHECKPOINT_TIME_FRACTION
        self._next_checkpoint_time = start_time + max(_MIN_CHECKPOINT_INTERVAL_SECONDS, interval)


def _build_population(
    space: SearchSpace[Any],
    task: TaskRecord,
    items: Sequence[Any],
    scores: FloatArray,
    generation: int,
) -> Population:
    pairs = zip(items, scores.tolist(), strict=True)
    members = tuple(Candidate(space, item, score, task).model for item, score in pairs)
    return Population(members=members, generation=generation, task=task)
