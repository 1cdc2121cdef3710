"""Recognise neat-python's genomes, networks and configs by their attributes, and parse them.

The same functions take the stubs from a pickle and the live objects of a running script.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from genomekit.errors import InvalidError, UnsupportedError
from genomekit.formats.containers.pickles import peek_pickle, read_pickles
from genomekit.formats.containers.source import Source
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.fields import (
    Fields,
    FieldValidator,
    parse_fitness,
    parse_integer,
    truncate_repr,
)
from genomekit.formats.readers.neat_python.records import (
    ConfigRecord,
    GeneRecord,
    GenomeRecord,
    Release,
)

_MAX_DEPTH = 12
_CONTAINER_TYPES = (list, tuple, dict, PickleStub)
_STATISTICS_LISTS = ("most_fit_genomes", "generation_statistics")
_FUNCTION_SETS = {"activation": "activation_defs", "aggregation": "aggregation_function_defs"}


def get_attributes(value: object) -> Fields:
    """Return the instance attributes of the stub or live object `value`."""
    return value.attributes if isinstance(value, PickleStub) else getattr(value, "__dict__", {})


def get_dict_entries(value: object) -> Fields | None:
    """Return the entries of `value` if it is a dict or the stub of a dict subclass."""
    if isinstance(value, PickleStub):
        return value.entries or ({} if value.name.lower().endswith("dict") else None)
    return value if isinstance(value, dict) else None


def get_function_name(function: object, role: str) -> str:
    """Return neat-python's name for a built-in `function`, and the qualified name of any other.

    `role` is "activation" or "aggregation".
    """
    if isinstance(function, PickleStub):
        module, name = function.module, function.name
        if function.args is not None:
            return "a function saved by value"
    else:
        module = str(getattr(function, "__module__", ""))
        name = str(getattr(function, "__name__", type(function).__name__))
    if module.endswith(f"{role}s") and "neat" in module.lower() and name.endswith(f"_{role}"):
        return name.removesuffix(f"_{role}")
    is_builtin = module in ("builtins", "__builtin__") and name in ("sum", "max", "min", "abs")
    is_product = (module, name) == ("neat.genome", "product")
    return name if is_builtin or is_product else f"{module}.{name}"


def is_genome(value: object) -> bool:
    """Return whether `value` has the attributes of a `DefaultGenome`."""
    fields = get_attributes(value)
    tables = fields.get("nodes"), fields.get("connections")
    has_genes = all(get_dict_entries(table) is not None for table in tables)
    return has_genes and ("key" in fields or "fitness" in fields)


def is_network(value: object) -> bool:
    """Return whether `value` has the attributes of one of neat-python's network classes."""
    fields = get_attributes(value)
    return "node_evals" in fields or fields.keys() >= {"neurons", "inputs", "outputs"}


def is_config(value: object) -> bool:
    """Return whether `value` has the attributes of a `Config` or of its `genome_config`."""
    fields = get_attributes(value)
    return "input_keys" in get_attributes(fields.get("genome_config")) or (
        "input_keys" in fields and "feed_forward" in fields
    )


def is_checkpoint(value: object) -> bool:
    """Return whether `value` is the tuple that a `Checkpointer` pickles."""
    if not isinstance(value, tuple) or len(value) not in (5, 6):
        return False
    return type(value[0]) is int and is_config(value[1]) and isinstance(value[2], dict)


def is_statistics(value: object) -> bool:
    """Return whether `value` has the attributes of a `StatisticsReporter`."""
    fields = get_attributes(value)
    return all(type(fields.get(name)) is list for name in _STATISTICS_LISTS)


def check_genome(value: object) -> None:
    """Raise `UnsupportedError` unless `value`, a member of a population, satisfies `is_genome`."""
    if not is_genome(value):
        message = f"the genome class {_get_class_name(value)} has no nodes and connections"
        hint = "Only DefaultGenome and its subclasses can be converted."
        raise UnsupportedError.from_problem("unsupported", "$", message, hint)


def _get_class_name(value: object) -> str:
    return value.name if isinstance(value, PickleStub) else type(value).__name__


def parse_genome(genome: object, path: str) -> GenomeRecord:
    """Return the record of `genome`, which satisfies `is_genome` and is located at `path`."""
    fields = get_attributes(genome)
    nodes, connections = (
        [
            GeneRecord(key, get_attributes(gene), f"{path}.{name}[{_format_key(key)}]")
            for key, gene in (get_dict_entries(fields[name]) or {}).items()
        ]
        for name in ("nodes", "connections")
    )
    key, fitness = parse_integer(fields.get("key")), parse_fitness(fields.get("fitness"))
    return GenomeRecord(key, fitness, nodes, connections, path, _get_class_name(genome))


def parse_config(config: object, path: str) -> ConfigRecord:
    """Return the record of `config`, which satisfies `is_config`, or raise `InvalidError`."""
    fields = root_fields = get_attributes(config)
    releases = frozenset(Release)
    if "genome_config" in root_fields:
        fields, path = get_attributes(root_fields["genome_config"]), f"{path}.genome_config"
        releases = _detect_config_releases(root_fields, fields)
    validator = FieldValidator()
    input_ids = validator.read_ids(fields, "input_keys", path)
    output_ids = validator.read_ids(fields, "output_keys", path)
    if shared_ids := set(input_ids).intersection(output_ids):
        message = f"node {min(shared_ids)} is in both input_keys and output_keys"
        validator.add_error("duplicate-id", path, message, "Remove it from one of them.")
    feed_forward = None
    if "feed_forward" in fields:
        feed_forward = validator.read_boolean(fields, "feed_forward", path)
    validator.raise_problems()
    return ConfigRecord(
        input_ids,
        output_ids,
        feed_forward,
        origin=f"the config at {path}",
        releases=releases,
        functions={
            role: get_dict_entries(get_attributes(fields.get(name)).get("functions")) or {}
            for role, name in _FUNCTION_SETS.items()
        },
        has_min_criterion=is_min_criterion(root_fields.get("fitness_criterion")),
    )


def _detect_config_releases(config: Fields, genome_config: Fields) -> frozenset[Release]:
    if "compatibility_excess_coefficient" in genome_config:
        return frozenset({Release.V2_1})
    if "seed" in config:
        return frozenset({Release.V1_1, Release.V2_0})
    return frozenset({Release.V0_92, Release.V1_0})


def is_minimized(config: ConfigRecord) -> bool:
    """Return whether a lower fitness is better under `config`, the record of a `Config` object."""
    return config.has_min_criterion and Release.V2_1 in config.releases


def is_min_criterion(criterion: object) -> bool:
    """Return whether `criterion`, a `fitness_criterion` of any type, is `min`."""
    return isinstance(criterion, str) and criterion == "min"  # An array compares elementwise.


class LocatedObject(NamedTuple):
    """An object in a pickle, with its path."""

    value: Any
    path: str
    container_id: int = 0
    """The `id` of the enclosing object, which pairs a genome with its config."""


class PopulationSnapshot(NamedTuple):
    """The unvalidated state in a checkpoint or in a pickled `Population`."""

    generation: int | None
    population: object
    species_set: object
    best_genome: object
    is_checkpoint: bool


@dataclass
class DiscoveredObjects:
    """The neat-python objects in a pickle file."""

    genomes: list[LocatedObject] = field(default_factory=list)
    networks: list[LocatedObject] = field(default_factory=list)
    configs: list[LocatedObject] = field(default_factory=list)
    snapshot: PopulationSnapshot | None = None
    statistics: list[object] = field(default_factory=list)
    """Each `StatisticsReporter`, including those in `archives`."""
    archives: list[LocatedObject] = field(default_factory=list)
    """The species sets, reporters and best genome of a checkpoint or a `Population`."""
    archived_genomes: list[LocatedObject] = field(default_factory=list)
    """The genomes in `archives` that are not in `genomes`."""
    is_minimized: bool = False
    """Whether a `StatisticsReporter` of 2.1 records that a lower fitness is better."""


def discover_objects(source: Source) -> DiscoveredObjects:
    """Search the pickles of `source`, including containers and users' objects.

    Raises `InvalidError` if a pickle is corrupt or describes more genes than it has bytes.
    """
    objects = DiscoveredObjects()
    values = read_pickles(source)
    root = LocatedObject(values[0] if len(values) == 1 else values, "$")
    visited_ids: set[int] = set()
    for item in _walk_objects([root], objects, visited_ids):
        if is_genome(item.value):
            objects.genomes.append(item)
        else:
            (objects.networks if is_network(item.value) else objects.configs).append(item)
    archive = DiscoveredObjects(statistics=objects.statistics)
    archived_items = _walk_objects(objects.archives, archive, visited_ids)
    objects.archived_genomes = [item for item in archived_items if is_genome(item.value)]
    _check_gene_count(objects, len(source.data))
    return objects


def has_neat_python_networks(source: Source) -> bool:
    """Return whether `source` is a pickle that contains a neat-python genome or network."""
    if peek_pickle(source) is None:
        return False
    objects = source.parse_once(discover_objects)
    return bool(objects.genomes or objects.networks)


def _walk_objects(
    roots: list[LocatedObject], objects: DiscoveredObjects, visited_ids: set[int]
) -> Iterator[LocatedObject]:
    """Yield the unvisited genomes, networks and configs under `roots`, breadth first."""
    queue = deque((root, 0) for root in roots)
    while queue:
        item, depth = queue.popleft()
        if id(item.value) in visited_ids or depth > _MAX_DEPTH:
            continue
        visited_ids.add(id(item.value))
        if is_genome(item.value) or is_network(item.value) or is_config(item.value):
            yield item
        else:
            queue += ((child, depth + 1) for child in _expand_container(item, objects, visited_ids))


def _expand_container(
    container: LocatedObject, objects: DiscoveredObjects, visited_ids: set[int]
) -> Iterator[LocatedObject]:
    """Return the children of `container`, and record its snapshot and archives in `objects`."""
    value, path, _ = container
    fields = get_attributes(value)
    children: list[tuple[str, Any]] = []
    objects.is_minimized |= is_min_criterion(fields.get("_fitness_criterion"))
    if is_statistics(value):
        objects.statistics.append(value)
    # Species and reporters hold older genomes under the same keys, so they are searched separately.
    if is_checkpoint(value):
        best_genome = value[5] if len(value) > 5 else None
        state = value[2], value[3], best_genome
        objects.snapshot = PopulationSnapshot(parse_integer(value[0]), *state, is_checkpoint=True)
        children = [("[1]", value[1]), ("[2]", value[2])]
        for index in range(3, len(value), 2):  # Item 4 is the random state.
            objects.archives.append(LocatedObject(value[index], f"{path}[{index}]"))
    elif "population" in fields and is_config(fields.get("config")):
        generation = parse_integer(fields.get("generation"))
        state = fields["population"], fields.get("species"), fields.get("best_genome")
        objects.snapshot = PopulationSnapshot(generation, *state, is_checkpoint=False)
        names = "config", "population", "best_genome"
        children = [(f".{name}", fields.get(name)) for name in names]
        for name in "species", "reporters":
            objects.archives.append(LocatedObject(fields.get(name), f"{path}.{name}"))
    elif isinstance(value, PickleStub):
        children = [("", value.items), ("", value.entries)]
        if id(value.state) not in visited_ids:
            visited_ids.add(id(value.state))
            children += [(f".{key[:60]}", item) for key, item in fields.items() if type(key) is str]
    elif isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        children = [
            (f"[{_format_key(key)}]", item) for key, item in items if type(item) in _CONTAINER_TYPES
        ]
    return (
        LocatedObject(child, path + suffix, id(value))
        for suffix, child in children
        if type(child) in _CONTAINER_TYPES
    )


def _format_key(key: object) -> str:
    if type(key) is tuple and len(key) == 2 and type(key[0]) is int and type(key[1]) is int:
        return f"{key[0]}, {key[1]}"
    return str(key) if type(key) is int else truncate_repr(key)


def _check_gene_count(objects: DiscoveredObjects, file_size: int) -> None:
    """Reject a file with more genes than bytes, which is possible only by sharing tables."""
    gene_count = 0
    for item in objects.genomes + objects.archived_genomes + objects.networks + objects.configs:
        for table in _iterate_tables(get_attributes(item.value)):
            gene_count += len(table)
            if gene_count > file_size:
                message = f"the file's networks share more genes than its {file_size:,} bytes"
                raise InvalidError.from_problem("too-large", "$", message, "Save only one network.")


def _iterate_tables(fields: Fields) -> Iterator[Any]:
    for name in "nodes", "connections", "input_nodes", "output_nodes", "node_evals", "neurons":
        table = get_dict_entries(fields.get(name)) or fields.get(name)
        if not isinstance(table, dict | list | tuple):
            continue
        yield table
        if name in ("node_evals", "neurons"):
            for node in table.values() if isinstance(table, dict) else table:
                values = node if isinstance(node, tuple | list) else get_attributes(node).values()
                yield values
                yield from (value for value in values if isinstance(value, list | tuple))
