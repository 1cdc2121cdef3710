"""List the networks in a pickle, a printout or a JSON export, as entries to build on request."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from genomekit.formats.containers.source import Source
from genomekit.formats.fields import FieldValidator, parse_fitness, parse_integer, truncate_repr
from genomekit.formats.plugin import Contents, Entry, ImportContext
from genomekit.formats.readers.neat_python import config_files, networks, objects
from genomekit.formats.readers.neat_python.generations import detect_statistics_minimization
from genomekit.formats.readers.neat_python.genomes import convert_genome
from genomekit.formats.readers.neat_python.printout import parse_printout
from genomekit.formats.readers.neat_python.records import (
    ConfigRecord,
    ConfigSources,
    GenomeRecord,
    Release,
    detect_releases,
    parse_release,
)
from genomekit.model import Genome

_MAX_CONFIGS_PER_GENOME = 20


def read_pickle(source: Source, context: ImportContext) -> Contents:
    """List the genomes in the pickle or checkpoint `source`, or else its networks."""
    discovered = source.parse_once(objects.discover_objects)
    explicit_configs = config_files.read_config_file(context.config)
    has_config = discovered.configs or explicit_configs
    # Without a config, a network that was pickled with its genome gives the missing information.
    if len(discovered.genomes) > len(discovered.networks) or (discovered.genomes and has_config):
        return _list_pickled_genomes(discovered, explicit_configs, source, context)
    return Contents(
        [
            Entry(
                index,
                partial(networks.convert_network, network.value, network.path, explicit_configs),
            )
            for index, network in enumerate(discovered.networks)
        ]
    )


def read_printout(source: Source, context: ImportContext) -> Contents:
    """List the printed genomes in `source`."""
    records = parse_printout(source)
    sources = ConfigSources((), config_files.read_config_file(context.config), source)
    entries = [
        Entry(key, partial(convert_genome, records[index], sources), records[index].fitness)
        for index, key in _assign_entry_keys(records, context).items()
    ]
    minimize = len(entries) > 1 and _is_minimized(records[0], sources, source, context)
    return Contents(entries, minimize=minimize)


def read_export(source: Source, context: ImportContext) -> Contents:
    """List the one network in the JSON export `source`."""
    document = source.parse_json()
    if not isinstance(document, dict):
        validator = FieldValidator()
        validator.add_type_error("$", "an object", document)
        validator.raise_problems()
    key, fitness, _ = networks.get_export_metadata(document)
    build = partial(
        networks.convert_export, document, config_files.read_config_file(context.config)
    )
    return Contents([Entry(key or 0, build, fitness)])


def _list_pickled_genomes(
    discovered: objects.DiscoveredObjects,
    explicit_configs: list[ConfigRecord],
    source: Source,
    context: ImportContext,
) -> Contents:
    config_indexes = defaultdict(list)
    for index, config in enumerate(discovered.configs):
        config_indexes[config.container_id].append(index)
    # A config's feed_forward only controls mutation. A saved network shows how the genome ran.
    kinds = {networks.detect_network_kind(network.value) for network in discovered.networks}
    is_paired = len(discovered.networks) == len(discovered.genomes)
    saved_kind = kinds.pop() if is_paired and len(kinds) == 1 else None

    def apply_saved_kind(config: ConfigRecord) -> ConfigRecord:
        return config._replace(feed_forward=saved_kind == "feedforward") if saved_kind else config

    @cache
    def get_config(index: int) -> ConfigRecord:
        config = discovered.configs[index]
        return apply_saved_kind(objects.parse_config(config.value, config.path))

    def build_genome(genome: objects.LocatedObject, context: ImportContext) -> Genome:
        indexes = config_indexes.get(genome.container_id) or range(len(discovered.configs))
        embedded_configs = [get_config(index) for index in indexes[:_MAX_CONFIGS_PER_GENOME]]
        sources = ConfigSources(embedded_configs, explicit_configs, source)
        record = objects.parse_genome(genome.value, genome.path)
        return convert_genome(record, sources, context, saved_kind=saved_kind)

    def make_entry(genome: objects.LocatedObject, key: int | None) -> Entry:
        fitness = parse_fitness(objects.get_attributes(genome.value).get("fitness"))
        return Entry(key or 0, partial(build_genome, genome), fitness)

    explicit_configs = list(map(apply_saved_kind, explicit_configs))
    keys = dict(enumerate(map(_get_genome_key, discovered.genomes)))
    if not _are_keys_unique(list(keys.values())):
        records = [objects.parse_genome(genome.value, genome.path) for genome in discovered.genomes]
        keys = dict(_assign_entry_keys(records, context))
    entries = [make_entry(discovered.genomes[index], key) for index, key in keys.items()]
    archived = [
        make_entry(genome, _get_genome_key(genome)) for genome in discovered.archived_genomes
    ]
    generation = discovered.snapshot.generation if discovered.snapshot else None
    generation = None if (generation or 0) < 0 else generation
    if len(entries) + len(archived) < 2:
        return Contents(entries, generation)
    sources = ConfigSources([get_config(0)] if discovered.configs else [], explicit_configs)
    record = objects.parse_genome(discovered.genomes[0].value, discovered.genomes[0].path)
    minimize = discovered.is_minimized or _is_minimized(record, sources, source, context)
    if minimize is None and discovered.statistics:
        minimize = detect_statistics_minimization(discovered.statistics[0], len(source.data))
    champion = _find_archived_champion(entries, archived, minimize is not False)
    return Contents(entries, generation, minimize=minimize, champion=champion)


def _get_genome_key(genome: objects.LocatedObject) -> int | None:
    return parse_integer(objects.get_attributes(genome.value).get("key"))


def _are_keys_unique(keys: Sequence[int | None]) -> bool:
    return None not in keys and len(set(keys)) == len(keys)


def _assign_entry_keys(records: Sequence[GenomeRecord], context: ImportContext) -> dict[int, int]:
    """Return the value of `select` for each index. Of an elite's copies, only the last is kept."""
    last_indexes = {_compute_fingerprint(record): index for index, record in enumerate(records)}
    indexes = sorted(last_indexes.values())
    if len(indexes) == 1 or _are_keys_unique([records[index].key for index in indexes]):
        return {index: records[index].key or 0 for index in indexes}
    context.record_assumption("the genomes have no unique keys, so --select takes an index from 0")
    return {index: index for index in range(len(records))}


def _compute_fingerprint(record: GenomeRecord) -> tuple[object, ...]:
    names = "key", "bias", "response", "activation", "aggregation", "weight", "enabled"
    genes = *record.nodes, *record.connections
    return record.key, *(truncate_repr(gene.fields.get(name)) for gene in genes for name in names)


def _is_minimized(
    record: GenomeRecord, sources: ConfigSources, source: Source, context: ImportContext
) -> bool | None:
    """Return whether a lower fitness is better, or None if the release or the config is ambiguous.

    Before 2.1, `fitness_criterion = min` only determines when a run ends.
    """
    configs = (
        sources.embedded or sources.explicit or source.parse_once(config_files.find_sibling_configs)
    )
    option = parse_release(context.options.get("release"))
    releases = detect_releases(record, sources.embedded) if option is None else [option]
    results = {
        config.has_min_criterion and release >= Release.V2_1
        for config in configs
        for release in releases
    }
    return None if len(results) > 1 else True in results


def _find_archived_champion(
    entries: Sequence[Entry], archived: Sequence[Entry], minimize: bool
) -> Entry | None:
    """Return the fittest of `archived` if it is fitter than all `entries`."""
    scored = [entry for entry in (*entries, *archived) if entry.fitness is not None]
    best = (min if minimize else max)(scored, key=lambda entry: entry.fitness or 0.0, default=None)
    return best if any(best is entry for entry in archived) else None
