"""Read the history of a run from a pickle, or from a directory of checkpoints."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from genomekit.errors import FileError, InvalidError
from genomekit.formats.containers.pickles import has_pickle_signature
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import parse_integer
from genomekit.formats.load import emit_warnings
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.neat_python import generations, objects
from genomekit.formats.readers.neat_python.config_files import read_config_file
from genomekit.formats.readers.neat_python.generations import GenerationRecord, GenomeConverter
from genomekit.formats.readers.neat_python.genomes import convert_genome
from genomekit.formats.readers.neat_python.records import ConfigRecord, ConfigSources, Release
from genomekit.model import Genome

_CHECKPOINT_NAME = re.compile(r"(\d+)(?:\.[a-zA-Z]\w*)*$")
_MAX_COMPARED_GENERATIONS = 1000


@dataclass
class RunRecord:
    """The generations of a run, and what identifies it."""

    generations: dict[int, GenerationRecord]
    """By number, in any order."""
    minimize: bool
    run_id: str | None = None
    species_histories: dict[object, list[str]] = field(default_factory=dict)
    """By species id, the `repr` of the species' fitness in each generation since its creation."""

    def is_same_run(self, other: RunRecord) -> bool:
        """Return False if a species has a history in `other` that contradicts its history here."""
        return all(
            first == second
            for key, history in other.species_histories.items()
            for first, second in zip(history, self.species_histories.get(key, ()), strict=False)
        )

    def merge_run(self, other: RunRecord) -> None:
        """Add the generations of `other` that are missing here, or that have no scores here."""
        for number, record in other.generations.items():
            if number not in self.generations or not self.generations[number].scores:
                self.generations[number] = record
        for key, history in other.species_histories.items():
            self.species_histories[key] = max(self.species_histories.get(key, []), history, key=len)


def read_run(source: Source, context: ImportContext) -> RunRecord | None:
    """Return the run in a checkpoint, a pickled `Population` or a pickled `StatisticsReporter`.

    Returns None if `source` has none of them. Raises `InvalidError` for a corrupt pickle.
    """
    if not has_pickle_signature(source.data):
        return None
    try:
        return _read_pickle(source, context)
    except InvalidError as error:
        error.file = str(source.path)
        raise


def read_run_directory(directory: Path, context: ImportContext) -> RunRecord | None:
    """Merge the checkpoints in `directory` that belong to the same run as the newest one.

    A checkpoint's name ends with a number, before any extension. Returns None if there is none.
    """
    run = None
    other_names: list[str] = []
    for _, label, path in sorted(_list_numbered_files(directory), reverse=True):
        # The label is the generation's number or one less, depending on the release.
        known_records = [run and run.generations.get(number) for number in (label, label + 1)]
        if all(record and record.scores for record in known_records):
            continue
        try:
            checkpoint = read_run(Source.from_file(path), context)
        except (FileError, InvalidError) as error:
            emit_warnings([f"skipped {path}: {error}"])
            continue
        if checkpoint is None or not checkpoint.species_histories:
            continue
        if run is None:
            run = checkpoint
        elif run.is_same_run(checkpoint):
            run.merge_run(checkpoint)
        else:
            other_names.append(path.name)
    if other_names:
        names = ", ".join(other_names[:5]) + ", ..." * (len(other_names) > 5)
        emit_warnings([f"{directory} has several runs; read the newest one, and skipped {names}"])
    return run


def _list_numbered_files(directory: Path) -> list[tuple[int, int, Path]]:
    """Return the modification time, the number and the path of each possible checkpoint."""
    return [
        (path.stat().st_mtime_ns, int(match[1]), path)
        for path in directory.glob("*")
        if (match := _CHECKPOINT_NAME.search(path.name)) and path.is_file()
    ]


def _read_pickle(source: Source, context: ImportContext) -> RunRecord | None:
    discovered = objects.discover_objects(source)
    if not discovered.statistics and not discovered.snapshot:
        return None
    configs = [objects.parse_config(item.value, item.path) for item in discovered.configs[:1]]
    sources = ConfigSources(configs, read_config_file(context.config), None if configs else source)
    convert = partial(_convert_champion, sources, context, str(source.path))
    records: list[GenerationRecord] = []
    minimize = False
    if discovered.statistics:
        statistics = discovered.statistics[0]
        records, minimize = generations.parse_statistics(statistics, convert, len(source.data))
    if discovered.snapshot and configs:
        minimize = minimize or objects.is_minimized(configs[0])
        return _read_snapshot(discovered.snapshot, configs[0], records, minimize, convert)
    return RunRecord({record.number: record for record in records}, minimize) if records else None


def _read_snapshot(
    snapshot: objects.PopulationSnapshot,
    config: ConfigRecord,
    records: list[GenerationRecord],
    minimize: bool,
    convert: GenomeConverter,
) -> RunRecord:
    """Return the run that ends at `snapshot`, given the `records` of its `StatisticsReporter`.

    Before 2.1, a checkpoint has the offspring of the last evaluated generation. Only the elites
    among them have a fitness, and up to 1.0 its label is the index of their parents.
    """
    genomes = list((objects.get_dict_entries(snapshot.population) or {}).values())
    label = max(0, snapshot.generation or 0)
    evaluated_index = _get_checkpointer_generation(snapshot.species_set)
    has_parent_label = snapshot.is_checkpoint and Release.V1_0 in config.releases
    is_evaluated = (
        not has_parent_label
        and evaluated_index != label - 1
        and not any(math.isnan(generations.get_score(genome)) for genome in genomes)
    ) or (snapshot.is_checkpoint and Release.V2_1 in config.releases)
    number = max(1, label + (is_evaluated or has_parent_label))
    last = generations.parse_population(
        number,
        genomes,
        snapshot.species_set,
        convert,
        output_count=len(config.output_ids),
        minimize=minimize,
    )
    last_recorded_number = number
    if has_parent_label and evaluated_index is not None:
        # After a restore, these releases keep saving the reporters of the previous process.
        last_recorded_number = evaluated_index + 1
    elif is_evaluated and records and _sort_scores(records[-1]) != _sort_scores(last):
        last_recorded_number -= 1  # The checkpointer was called before the StatisticsReporter.
    offset = max(0, last_recorded_number - len(records))
    by_number = {r.number + offset: r._replace(number=r.number + offset) for r in records}
    last = by_number.get(number, last if is_evaluated else last._replace(scores=()))
    run_champion = generations.parse_champion(snapshot.best_genome, convert)
    by_number[number] = last._replace(run_champion=run_champion)
    run_id = objects.get_attributes(snapshot.species_set).get(generations.RUN_ID_ATTRIBUTE)
    histories = _get_species_histories(snapshot.species_set)
    return RunRecord(by_number, minimize, run_id if isinstance(run_id, str) else None, histories)


def _sort_scores(record: GenerationRecord) -> list[float]:
    return sorted(score for score in record.scores if not math.isnan(score))


def _get_checkpointer_generation(species_set: object) -> int | None:
    """Return the index of the last generation that the pickled `Checkpointer` saw start."""
    reporter_set = objects.get_attributes(species_set).get("reporters")
    reporters = objects.get_attributes(reporter_set).get("reporters")
    for fields in map(objects.get_attributes, reporters if isinstance(reporters, list) else ()):
        if "filename_prefix" in fields:
            return parse_integer(fields.get("current_generation"))
    return None


def _get_species_histories(species_set: object) -> dict[object, list[str]]:
    histories: dict[object, list[str]] = {}
    for key, species in generations.get_entries(species_set, "species").items():
        history = objects.get_attributes(species).get("fitness_history")
        values = history[:_MAX_COMPARED_GENERATIONS] if isinstance(history, list) else []
        histories[key] = [repr(generations.parse_score(value)) for value in values]
    return histories


def _convert_champion(
    sources: ConfigSources, file_context: ImportContext, file_name: str, genome: object
) -> Genome:
    try:
        objects.check_genome(genome)
        context = replace(file_context, problems=[])
        return convert_genome(objects.parse_genome(genome, "$"), sources, context)
    except InvalidError as error:
        error.file = file_name
        raise
