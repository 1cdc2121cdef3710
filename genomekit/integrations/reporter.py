"""A neat-python reporter that keeps the history of a run in genomekit's format."""

import atexit
import math
import os
import sys
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from genomekit.errors import UsageError
from genomekit.files import StrPath
from genomekit.formats.custom_functions import Functions, parse_functions
from genomekit.formats.readers.neat_python import generations, objects
from genomekit.formats.readers.neat_python.records import ConfigRecord
from genomekit.integrations.conversion import copy_genome, make_converter
from genomekit.integrations.frame_exit import call_on_exit
from genomekit.integrations.run_file import RunFile, emit_warning
from genomekit.training.history import LazyModel
from genomekit.training.imported_run import RunBuilder, find_conversion_error

_MIN_WRITE_INTERVAL_SECONDS = 3.0
_MAX_WRITE_TIME_FRACTION = 0.02


class _ConfigContext(NamedTuple):
    config: object
    settings: ConfigRecord
    convert: generations.GenomeConverter


class NeatReporter:
    """Records each generation's statistics, species sizes and champion, for `load_run`.

    Pass it to `population.add_reporter`. The file is written atomically every few seconds, with
    each checkpoint, and when `population.run` returns or raises. A population that was restored
    from a checkpoint continues the file. A failure emits a warning and never stops the run.

    Args:
        path: The JSON file. Another neat-python run there is first copied to a name with a
            timestamp. Any other file is left alone, and the run is written to such a name.
        functions: The formula of each custom activation that cannot be derived, by name.
        overwrite: Replace what is at `path` without a copy, unless the population continues it.
        **options: The options of `from_neat_python`, such as `dt` for a CTRNN.

    Raises:
        UsageError: An argument or an option is invalid.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        functions: Functions | None = None,
        overwrite: bool = False,
        **options: Any,
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"path must be a str or a Path, got {type(path).__name__}")
        make_converter(None, functions, options)  # Reports invalid arguments before the run.
        import_module("networkx")  # Otherwise the first generation would take 0.1 s longer.
        self._path_argument, self._path = os.fspath(path), Path(path).absolute()
        self._functions, self._overwrite, self._options = functions, overwrite, options
        self._number = 1
        self._species_set: object = None
        self._file: RunFile | None = None
        self._builder = RunBuilder()
        self._context: _ConfigContext | None = None
        self._unchecked_champions: list[LazyModel] = []
        self._has_unsaved_changes = False
        self._next_write_time = 0.0
        self._warning_topics: set[str] = set()

    def flush(self) -> None:
        """Write the generations that are not in the file yet, as a custom evolution loop may."""
        if self._file is None or not self._has_unsaved_changes:
            return
        self._check_champions()
        start_time = time.monotonic()
        with self._warn_on_error("the run was not saved"):
            self._file.write_run(self._builder.build_run())
            self._has_unsaved_changes = False
            atexit.unregister(self.flush)
        interval = (time.monotonic() - start_time) / _MAX_WRITE_TIME_FRACTION
        self._next_write_time = start_time + max(_MIN_WRITE_INTERVAL_SECONDS, interval)

    def start_generation(self, generation: int) -> None:
        """Note the index of the `generation` that neat-python evaluates next."""
        self._number = generation + 1
        with self._warn_on_error("the end of population.run cannot be detected"):
            # `Population.run` calls `ReporterSet.start_generation`, which calls this method.
            caller = sys._getframe(1).f_back
            if caller and caller.f_code.co_name == "run":
                call_on_exit(caller, self.flush)

    def post_evaluate(
        self, config: object, population: Mapping[int, object], species: object, best_genome: object
    ) -> None:
        """Record the evaluated `population`, and write the file if that is due."""
        with self._warn_on_error("a generation was not recorded"):
            history = self._builder.history
            is_rewound = bool(history) and self._number < history[-1].number
            if species is not self._species_set or is_rewound:
                self._open_run(species)
            self._record_generation(config, list(population.values()), best_genome)
        if time.monotonic() >= self._next_write_time:
            self.flush()

    def found_solution(self, *_: object) -> None:
        """Write the file, since the run has ended."""
        self.flush()

    def _ignore_event(self, *_: object, **__: object) -> None:
        pass

    end_generation = post_reproduction = complete_extinction = _ignore_event
    species_stagnant = info = _ignore_event

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the arguments. `Checkpointer` pickles all reporters with the species set."""
        self.flush()  # Otherwise a run that is killed and restored would lack generations.
        functions = {
            name: activation.formula
            for name, activation in parse_functions(self._functions).items()
        }
        keywords = {"functions": functions, "overwrite": self._overwrite, **self._options}
        return partial(type(self), self._path_argument, **keywords), ()

    def _open_run(self, species_set: object) -> None:
        """Continue the file if `species_set` was restored from its run, or else start a new run."""
        self.flush()
        file = RunFile(self._path, self._overwrite)
        saved_run, run_id = file.saved_run, getattr(species_set, generations.RUN_ID_ATTRIBUTE, None)
        builder = RunBuilder(run_id=run_id or uuid.uuid4().hex)
        if saved_run and saved_run.run_id in (run_id, None) and self._number > 1:
            builder.minimize, builder.history = saved_run.minimize, saved_run.history
            builder.best_champion = saved_run.best_champion
            builder.truncate_history(self._number)
            if builder.is_better(saved_run.score, builder.best_score):
                file.back_up_run("has a better champion after the restored checkpoint")
        elif saved_run:
            file.back_up_run("has another run")
        file.saved_run = None
        setattr(species_set, generations.RUN_ID_ATTRIBUTE, builder.run_id)
        self._species_set, self._file, self._builder = species_set, file, builder
        self._next_write_time = 0.0

    def _record_generation(
        self, config: object, genomes: list[object], best_genome: object
    ) -> None:
        builder = self._builder
        if self._context is None or config is not self._context.config:
            # A custom genome class may have a config without inputs and outputs.
            settings = ConfigRecord((), (), None, "the config")
            if objects.is_config(config):
                settings = objects.parse_config(config, "$")
            convert = make_converter(config, self._functions, self._options)
            self._context = _ConfigContext(config, settings, convert)
        _, settings, convert = self._context
        if settings.has_min_criterion and not builder.minimize:
            # Before 2.1, `fitness_criterion = min` only determines when a run ends.
            best_score, *scores = map(generations.get_score, [best_genome, *genomes])
            is_lowest = generations.detect_minimization(best_score, scores)
            builder.minimize = objects.is_minimized(settings) if is_lowest is None else is_lowest
        record = generations.parse_population(
            self._number,
            genomes,
            self._species_set,
            convert,
            output_count=len(settings.output_ids),
            minimize=builder.minimize,
        )
        # After a run that ended at its threshold, the next one evaluates that generation again.
        if builder.history and (last := builder.history[-1]).number == record.number:
            score = record.champion.score if record.champion else math.nan
            if not builder.is_better(score, last.best):
                return
            builder.truncate_history(record.number)
        if not self._has_unsaved_changes:
            self._has_unsaved_changes = True
            atexit.register(self.flush)
        if record.champion:
            # The conversion is deferred to the next write, and the script may modify the genome.
            genome = copy_genome(record.champion.genome)
            record = record._replace(champion=record.champion._replace(genome=genome))
        builder.add_generation(record)
        if record.champion:
            self._unchecked_champions.append(builder.history[-1].best_candidate)

    def _check_champions(self) -> None:
        """Convert the champions since the last write, and warn if one cannot run."""
        for champion in self._unchecked_champions:
            if (reason := find_conversion_error(champion)) is not None:
                self._warn_once("a champion was not saved", reason)
            elif (provenance := champion.model.provenance) and provenance.unresolved:
                topic = "a champion was saved with its structure only"
                self._warn_once(topic, "; ".join(provenance.unresolved))
        self._unchecked_champions.clear()

    @contextmanager
    def _warn_on_error(self, topic: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._warn_once(topic, f"{type(error).__name__}: {error}")

    def _warn_once(self, topic: str, detail: str) -> None:
        if topic not in self._warning_topics:
            self._warning_topics.add(topic)
            emit_warning(f"{topic}: {detail}")
