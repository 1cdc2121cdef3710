"""Parse the generations of a population or of a `StatisticsReporter`, pickled or live."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from operator import attrgetter, is_
from typing import Any, NamedTuple

import numpy as np

from genomekit.errors import InvalidError
from genomekit.formats.fields import Fields, parse_integer
from genomekit.formats.readers.neat_python import objects
from genomekit.model import Genome

GenomeConverter = Callable[[object], Genome]

RUN_ID_ATTRIBUTE = "genomekit_run_id"
"""Set by `NeatReporter` on the species set, which every release restores from a checkpoint."""


class ChampionRecord(NamedTuple):
    """The best genome of a generation, not yet converted."""

    key: int | None
    score: float
    genome: object
    convert: GenomeConverter


class GenerationRecord(NamedTuple):
    """What neat-python kept of one generation."""

    number: int
    """Starts at 1."""
    champion: ChampionRecord | None
    scores: Sequence[float]
    """The fitness of every member, or empty if only that of the elites is known."""
    species: dict[int, int]
    hidden: float = math.nan
    connections: float = math.nan
    run_champion: ChampionRecord | None = None
    """The best genome of all generations so far, which a checkpoint of 2.1 stores."""


def parse_score(fitness: Any) -> float:
    """Return `fitness` as a float, which may be infinite, or NaN if it is not a number."""
    try:
        return float(fitness.item() if isinstance(fitness, np.ndarray) else fitness)
    except TypeError, ValueError, OverflowError:
        return math.nan


def get_score(genome: object) -> float:
    """Return the result of `parse_score` for the fitness of `genome`."""
    return parse_score(objects.get_attributes(genome).get("fitness"))


def get_entries(owner: object, name: str) -> Fields:
    """Return the dict in the attribute `name` of `owner`, or an empty one."""
    return objects.get_dict_entries(objects.get_attributes(owner).get(name)) or {}


def parse_champion(genome: object, convert: GenomeConverter) -> ChampionRecord | None:
    """Return the record of `genome`, or None if it has no score."""
    key, score = parse_integer(objects.get_attributes(genome).get("key")), get_score(genome)
    return None if math.isnan(score) else ChampionRecord(key, score, genome, convert)


def detect_minimization(best_score: float, scores: Iterable[float]) -> bool | None:
    """Return whether neat-python's `best_score` is the lowest of `scores`, or None for a tie."""
    known_scores = {score for score in scores if not math.isnan(score)}
    if len(known_scores) < 2 or math.isnan(best_score):
        return None
    return best_score == min(known_scores)


def parse_population(
    number: int,
    genomes: Sequence[object],
    species_set: object,
    convert: GenomeConverter,
    *,
    output_count: int,
    minimize: bool,
) -> GenerationRecord:
    """Return the record of generation `number`, whose members are `genomes`."""
    scores = [
        x if type(x) is float else parse_score(x) for x in _list_attribute(genomes, "fitness")
    ]
    indexes = [index for index, score in enumerate(scores) if not math.isnan(score)]
    best_index = (min if minimize else max)(indexes, key=scores.__getitem__, default=None)
    champion = None if best_index is None else parse_champion(genomes[best_index], convert)
    species = get_entries(species_set, "species")
    sizes = _count_members({key: get_entries(value, "members") for key, value in species.items()})
    mean_size = _compute_mean_size(genomes, output_count)
    return GenerationRecord(number, champion, scores, sizes, *mean_size)


def parse_statistics(
    statistics: object, convert: GenomeConverter, max_score_count: float = math.inf
) -> tuple[list[GenerationRecord], bool]:
    """Return the generations of a `StatisticsReporter` from number 1, and whether it minimised.

    Raises `InvalidError` above `max_score_count` scores, which a pickle can share at no cost.
    """
    records = [
        GenerationRecord(number, parse_champion(genome, convert), scores, species_sizes)
        for number, (genome, scores, species_sizes) in enumerate(
            _iterate_statistics(statistics, max_score_count), start=1
        )
    ]
    return records, bool(detect_statistics_minimization(statistics, max_score_count))


def detect_statistics_minimization(statistics: object, max_score_count: float) -> bool | None:
    """Return whether a `StatisticsReporter` kept the lowest scores; None if it does not show."""
    directions = {
        detect_minimization(get_score(genome), scores)
        for genome, scores, _ in _iterate_statistics(statistics, max_score_count)
    } - {None}
    if objects.is_min_criterion(objects.get_attributes(statistics).get("_fitness_criterion")):
        directions.add(True)
    return directions.pop() if len(directions) == 1 else None


def _iterate_statistics(
    statistics: object, max_score_count: float
) -> Iterator[tuple[object, list[float], dict[int, int]]]:
    """Yield the champion, the scores and the species sizes of each generation."""
    fields = objects.get_attributes(statistics)
    # An interrupt between the reporter's two appends leaves one more genome.
    for genome, entry in zip(
        fields["most_fit_genomes"], fields["generation_statistics"], strict=False
    ):
        species = {
            key: objects.get_dict_entries(members) or {}
            for key, members in (objects.get_dict_entries(entry) or {}).items()
        }
        max_score_count -= len(species) + sum(map(len, species.values()))
        if max_score_count < 0:
            message = "the StatisticsReporter has more scores than its file has bytes"
            raise InvalidError.from_problem("too-large", "$", message, "Check what was saved.")
        scores = [parse_score(value) for members in species.values() for value in members.values()]
        yield genome, scores, _count_members(species)


def _count_members(members_by_species: dict[Any, Fields]) -> dict[int, int]:
    return {
        species_id: len(members)
        for key, members in members_by_species.items()
        if (species_id := parse_integer(key)) is not None
    }


def _list_attribute(owners: Sequence[object], name: str) -> list[Any]:
    """Return the attribute `name` of each of `owners`, or None where it is missing."""
    # For live objects, as in every generation of `NeatReporter`, this is ten times as fast.
    with suppress(AttributeError):
        return list(map(attrgetter(name), owners))
    return [objects.get_attributes(owner).get(name) for owner in owners]


def _list_gene_tables(genomes: Sequence[object], name: str) -> list[Fields]:
    return [
        table if type(table) is dict else objects.get_dict_entries(table) or {}
        for table in _list_attribute(genomes, name)
    ]


def _compute_mean_size(genomes: Sequence[object], output_count: int) -> tuple[float, float]:
    """Return the mean numbers of hidden nodes and enabled connections, or NaN for other classes."""
    if not genomes or not objects.is_genome(genomes[0]):
        return math.nan, math.nan
    node_count = sum(map(len, _list_gene_tables(genomes, "nodes")))
    genes: list[object] = []
    for table in _list_gene_tables(genomes, "connections"):
        genes += table.values()
    enabled_count = sum(map(is_, _list_attribute(genes, "enabled"), repeat(True)))
    return node_count / len(genomes) - output_count, enabled_count / len(genomes)
