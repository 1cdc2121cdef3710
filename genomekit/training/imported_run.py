"""A run that neat-python trained, and its construction from the records of its generations."""

import math
import statistics
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import ClassVar

from genomekit.errors import InvalidError
from genomekit.formats.load import emit_warnings
from genomekit.formats.readers.neat_python.generations import ChampionRecord, GenerationRecord
from genomekit.model import Model, Population, TaskRecord
from genomekit.model.population import MINIMIZE_KEY
from genomekit.training.history import Generation, History, LazyModel
from genomekit.training.run import Run, RunConfig, RunLimits

ALGORITHM = "neat-python"


@dataclass(eq=False)
class ImportedChampion(LazyModel):
    """The network that `convert` returns, or the exception that it raises."""

    convert: Callable[[], Model]

    @cached_property
    def _result(self) -> Model | Exception:
        result: Model | Exception
        try:
            result = self.convert()
        except Exception as error:  # No genome may prevent saving the statistics.
            result = error
        del self.convert  # Releases neat-python's genome.
        return result

    @property
    def is_available(self) -> bool:
        return not isinstance(self._result, Exception)

    @property
    def model(self) -> Model:
        if isinstance(self._result, Exception):
            raise self._result.with_traceback(None)
        return self._result


def find_conversion_error(champion: LazyModel) -> str | None:
    """Return the reason that `champion` is not available, or None if it is."""
    try:
        _ = champion.model
    except Exception as error:
        return error.problems[0].message if isinstance(error, InvalidError) else str(error)
    return None


def make_missing_champion(reason: str) -> ImportedChampion:
    """Return a champion whose `model` raises `InvalidError` with the message `reason`."""

    def raise_error() -> Model:
        hint = "The statistics in run.history are not affected."
        raise InvalidError.from_problem("no-network", "$", reason, hint)

    return ImportedChampion(raise_error)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ImportedRun(Run):
    """A neat-python run. Its `population` is its distinct champions, best first."""

    is_imported: ClassVar[bool] = True

    best_champion: LazyModel
    run_id: str | None
    """Identifies the checkpoints from which `NeatReporter` may continue the run."""

    @property
    def best(self) -> Model:
        """The best network of all generations. Warns if it shows structure only.

        Raises:
            InvalidError: No genome has a fitness, or the best one cannot be converted.
        """
        model = self.best_champion.model
        emit_warnings(model.provenance.unresolved if model.provenance else ())
        return model

    @property
    def score(self) -> float:
        """The fitness of `best`, or NaN if no genome has one."""
        return self.history[-1].best_so_far

    def __repr__(self) -> str:
        return f"<Run: {ALGORITHM}, {len(self.history)} generations, score {self.score:.6g}>"


@dataclass
class RunBuilder:
    """Accumulates the generations of an `ImportedRun`, in ascending order of number."""

    minimize: bool = False
    run_id: str | None = None
    history: History = field(default_factory=History)
    best_champion: LazyModel = field(
        default_factory=partial(make_missing_champion, "no genome of the run has a fitness")
    )
    _last_champion: tuple[ChampionRecord, LazyModel] | None = None

    @property
    def best_score(self) -> float:
        """The score of `best_champion`, or NaN."""
        return self.history[-1].best_so_far if self.history else math.nan

    def is_better(self, score: float, other_score: float) -> bool:
        """Return whether `score` is strictly better than `other_score`. NaN is the worst."""
        if math.isnan(other_score):
            return not math.isnan(score)
        return score < other_score if self.minimize else score > other_score

    def add_generation(self, record: GenerationRecord) -> None:
        """Append `record`, without converting its champion."""
        champion, best_champion = self._get_champion(record.champion), self.best_champion
        best = record.champion.score if record.champion else math.nan
        best_so_far = self.best_score
        if self.is_better(best, best_so_far):
            best_so_far, best_champion = best, champion
        if record.run_champion and self.is_better(record.run_champion.score, best_so_far):
            best_so_far = record.run_champion.score
            best_champion = self._get_champion(record.run_champion)
        mean, median, stdev = _compute_statistics(record.scores)
        generation = Generation(
            record.number,
            best,
            mean,
            median,
            best_so_far,
            record.hidden,
            record.connections,
            record.species,
            len(record.scores) + (self.history[-1].evaluations if self.history else 0),
            champion,
            stdev,
        )
        self.history, self.best_champion = self.history.add_generation(generation), best_champion

    def truncate_history(self, number: int) -> None:
        """Remove generation `number` and all later ones."""
        old_score = self.best_score
        self.history = History(tuple(g for g in self.history if g.number < number))
        if self.is_better(old_score, self.best_score):
            champions = (g.best_candidate for g in self.history if g.best == self.best_score)
            self.best_champion = next(champions, RunBuilder().best_champion)

    def build_run(self) -> ImportedRun:
        """Return the run so far, which must have a generation."""
        champions = [self.best_champion, *(g.best_candidate for g in self.history)]
        return ImportedRun(
            TaskRecord(name=ALGORITHM),
            RunConfig.model_validate({"algorithm": ALGORITHM}),
            RunLimits(generations=self.history[-1].number),
            self.history,
            top_candidates=(),
            trainer_state={},
            build_population=partial(_build_population, champions, self.minimize),
            minimize=self.minimize,
            best_champion=self.best_champion,
            run_id=self.run_id,
        )

    def _get_champion(self, record: ChampionRecord | None) -> LazyModel:
        """Return the champion of `record`. An elite that keeps its score is converted once."""
        if record is None:
            return make_missing_champion("no genome of this generation has a fitness")
        if self._last_champion and record.key is not None:
            last_record, champion = self._last_champion
            if (record.key, record.score) == (last_record.key, last_record.score):
                return champion
        self._last_champion = record, ImportedChampion(partial(_convert_champion, record))
        return self._last_champion[1]


def import_run(
    records: Iterable[GenerationRecord], minimize: bool, run_id: str | None = None
) -> ImportedRun:
    """Return the run of `records`, of which there must be at least one."""
    builder = RunBuilder(minimize, run_id)
    for record in sorted(records, key=lambda record: record.number):
        builder.add_generation(record)
    return builder.build_run()


def clamp_score(score: float) -> float | None:
    """Return `score` as a network's `fitness`, which is finite or None."""
    return None if math.isnan(score) else max(-sys.float_info.max, min(score, sys.float_info.max))


def _convert_champion(record: ChampionRecord) -> Model:
    model, fitness = record.convert(record.genome), clamp_score(record.score)
    return model if model.fitness == fitness else model.replace(fitness=fitness)


def _compute_statistics(scores: Iterable[float]) -> tuple[float, float, float]:
    """Return the mean, the median and the standard deviation of the finite `scores`."""
    # For the size of a population, NumPy takes several times as long.
    values = list(filter(math.isfinite, scores))
    if not values:
        return math.nan, math.nan, math.nan
    mean = sum(values) / len(values)
    stdev = math.dist(values, [mean] * len(values)) / math.sqrt(len(values))
    return mean, statistics.median(values), stdev


def _build_population(champions: list[LazyModel], minimize: bool) -> Population:
    """Return the available `champions`, best first. Raises the first one's error if none is."""
    models = [champion.model for champion in dict.fromkeys(champions) if champion.is_available]
    models = models or [champions[0].model]
    models.sort(key=lambda model: model.fitness or 0.0, reverse=not minimize)
    return Population(members=tuple(models), metadata={MINIMIZE_KEY: True} if minimize else {})
