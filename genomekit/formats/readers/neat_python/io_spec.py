"""Resolve a genome's inputs, outputs and `feed_forward` from configs, options or its genes."""

from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import Fields
from genomekit.formats.plugin import MAX_IO_COUNT, ImportContext
from genomekit.formats.readers.neat_python import config_files
from genomekit.formats.readers.neat_python.records import (
    ConfigRecord,
    ConfigSources,
    GenomeRecord,
    make_io_ids,
)
from genomekit.graph.algorithms import find_cycle

_MIN_INITIAL_CONNECTIONS = 4
"""How many connections of the first generation must survive to prove the number of outputs."""
_OMIT_CONFIG_HINT = "Omit --config: this file needs none."


class IoSpec(NamedTuple):
    """A genome's inputs and outputs, with the evidence for them."""

    input_ids: Sequence[int]
    output_ids: Sequence[int]
    feed_forward_values: frozenset[bool] = frozenset({True, False})
    """The values of `feed_forward` that are still possible."""
    guessed_options: Sequence[str] = ()
    """Which of `num_inputs` and `num_outputs` are guesses."""
    origins: Sequence[str] = ()
    """The origin of each matching config."""
    is_embedded: bool = False
    """Whether those configs are `Config` objects."""
    is_explicit: bool = False
    """Whether those configs are in the file that the argument `config` names."""
    config_hints: Sequence[str] = ()
    """For each config file that the search found and rejected, a sentence with the reason."""
    suggested_config: str | None = None
    """The path of the one rejected file that is compatible with the genome."""


def resolve_io_spec(
    record: GenomeRecord, builder: GenomeBuilder, sources: ConfigSources, context: ImportContext
) -> IoSpec:
    """Return the `IoSpec` of `record`, whose genes are in `builder`. Errors go to `builder`."""
    if sources.embedded or sources.explicit:
        return _resolve_from_sources(record, builder, sources, context.options)
    has_all_options = {"num_inputs", "num_outputs"} <= context.options.keys() and bool(
        context.options.keys() & {"feed_forward", "dt", "evaluator"}
    )
    if sources.source is None or sources.source.path is None or has_all_options:
        return _resolve_from_options(record, builder, context.options)
    return _resolve_from_directory(record, builder, sources.source, sources.source.path, context)


def check_io_counts(
    builder: GenomeBuilder,
    explicit_configs: Sequence[ConfigRecord],
    options: Fields,
    input_count: int,
    output_count: int,
) -> None:
    """Add errors to `builder` if `explicit_configs` or `options` contradict the known counts."""
    io_counts = {"num_inputs": input_count, "num_outputs": output_count}
    expected = _format_io_counts(io_counts)
    owner = f"{explicit_configs[0].origin} has" if explicit_configs else "the network has"
    if explicit_configs and all(config.io_counts != io_counts for config in explicit_configs):
        actual = _format_io_counts(explicit_configs[0].io_counts)
        message = f"{owner} {actual}, but the network has {expected}"
        builder.add_error("wrong-config", "$", message, _OMIT_CONFIG_HINT)
    for name, value in io_counts.items():
        if options.get(name, value) != value:
            message = f"the option {name} is {options[name]}, but {owner} {expected}"
            builder.add_error("count-mismatch", "$", message, "Omit the option.")


def is_sink_node(builder: GenomeBuilder, node_id: int) -> bool:
    """Return whether the node `node_id` exists and has no outgoing connection gene.

    Such a node is probably an output, since a new hidden node always has an outgoing connection.
    """
    return node_id in builder.nodes and all(gene.source != node_id for gene in builder.connections)


def _format_io_counts(io_counts: dict[str, int]) -> str:
    return "{num_inputs} inputs and {num_outputs} outputs".format_map(io_counts)


# Resolution, for each source of the counts


def _resolve_from_sources(
    record: GenomeRecord, builder: GenomeBuilder, sources: ConfigSources, options: Fields
) -> IoSpec:
    """Use the embedded or explicit configs, unless the genes contradict all of them."""
    embedded, explicit, _ = sources

    def find_mismatches(config: ConfigRecord) -> Iterator[str]:
        if embedded:
            return _find_id_mismatches(config, builder)
        return _find_config_mismatches(config, builder, options)

    class_configs = [config for config in explicit if config.section == record.class_name]
    candidates = embedded or class_configs or explicit
    configs = [config for config in candidates if not any(find_mismatches(config))]
    if not configs:
        hint = "It belongs to another network. Pass the config that this genome was trained with."
        for reason in find_mismatches(candidates[0]):
            builder.add_error("wrong-config", record.path, f"{candidates[0].origin} {reason}", hint)
        return _guess_io_spec(builder)
    preferred = [config for config in configs if not any(_find_option_conflicts(config, options))]
    spec = _merge_configs(preferred or configs)
    check_io_counts(builder, explicit, options, len(spec.input_ids), len(spec.output_ids))
    if embedded and explicit:
        explicit_values = _merge_configs(explicit).feed_forward_values
        if spec.feed_forward_values.isdisjoint(explicit_values):
            message = f"{explicit[0].origin} and {embedded[0].origin} differ in feed_forward"
            builder.add_error("wrong-config", "$", message, _OMIT_CONFIG_HINT)
    return spec._replace(is_embedded=bool(embedded), is_explicit=not embedded)


def _resolve_from_directory(
    record: GenomeRecord, builder: GenomeBuilder, source: Source, path: Path, context: ImportContext
) -> IoSpec:
    """Use the configs beside `path` that the genes support, or else list the rejected ones."""
    options = context.options
    siblings = [
        config
        for config in source.parse_once(config_files.find_sibling_configs)
        if not any(_find_id_mismatches(config, builder))
    ]
    context.sibling_files.update(path.with_name(config.origin) for config in siblings)
    supported_configs, hints = [], []
    for config in siblings:
        reasons = _find_rejection_reasons(config, builder, options, _is_companion(config, path))
        if reason := next(reasons, None):
            hints.append(f"{config.origin!r} beside it {reason}.")
        else:
            supported_configs.append(config)
    if supported_configs:
        return _resolve_from_siblings(supported_configs, builder, path, context)

    def is_compatible(config: ConfigRecord) -> bool:
        has_conflict = any(_find_option_conflicts(config, options))
        return not has_conflict and not any(_find_config_mismatches(config, builder, options))

    spec = _resolve_from_options(record, builder, options)
    nested_configs = filter(is_compatible, source.parse_once(config_files.find_nested_configs))
    candidates = [config.origin for config in nested_configs]
    if candidates:
        hints.append(f"A config in a subdirectory matches: {', '.join(candidates[:8])}.")
    candidates += [str(path.with_name(config.origin)) for config in filter(is_compatible, siblings)]
    suggested_config = candidates[0] if len(candidates) == 1 else None
    return spec._replace(config_hints=hints[-8:], suggested_config=suggested_config)


def _resolve_from_siblings(
    configs: list[ConfigRecord], builder: GenomeBuilder, path: Path, context: ImportContext
) -> IoSpec:
    companions = [config for config in configs if _is_companion(config, path)]
    # Under `feed_forward = True`, neat-python closes no cycle, even through a disabled gene.
    has_cycle = bool(find_cycle((), [(gene.source, gene.target) for gene in builder.connections]))
    if has_cycle and "feed_forward" not in context.options:
        configs = [config for config in configs if not config.feed_forward] or configs
    spec = _merge_configs(companions or configs)
    origin = spec.origins[0]
    if spec.feed_forward_values == {False} and not (companions or has_cycle):
        spec = spec._replace(
            feed_forward_values=frozenset({True, False}),
            config_hints=[f"{origin!r} has feed_forward = False, but the genome has no cycle."],
            suggested_config=str(path.with_name(origin)),
        )
    if not spec.guessed_options:
        context.record_assumption(f"used the config {origin!r} in the same directory")
    return spec


def _is_companion(config: ConfigRecord, path: Path) -> bool:
    """Return whether `config` has the name that the neat-python writer gives it for `path`."""
    return config.origin == f"{path.stem}.cfg"


def _merge_configs(configs: Sequence[ConfigRecord]) -> IoSpec:
    """Return the ids of the first of `configs`. A count in which they differ is a guess."""
    values = {config.feed_forward for config in configs}
    first = configs[0]
    return IoSpec(
        first.input_ids,
        first.output_ids,
        frozenset(value for value in (True, False) if value in values or None in values),
        guessed_options=[
            name
            for name, value in first.io_counts.items()
            if any(config.io_counts[name] != value for config in configs)
        ],
        origins=list(dict.fromkeys(config.origin for config in configs)),
    )


def _resolve_from_options(record: GenomeRecord, builder: GenomeBuilder, options: Fields) -> IoSpec:
    guess = _guess_io_spec(builder)
    input_ids, output_ids = make_io_ids(
        options.get("num_inputs", len(guess.input_ids)),
        options.get("num_outputs", len(guess.output_ids)),
    )
    if "num_inputs" in options or "num_outputs" in options:
        reasons = list(_find_id_mismatches(ConfigRecord(input_ids, output_ids, None, ""), builder))
        for reason in reasons:
            message = f"the call {reason}"
            builder.add_error("count-mismatch", record.path, message, "Correct the option.")
        if reasons:
            return guess
    guessed_options = [name for name in guess.guessed_options if name not in options]
    return IoSpec(input_ids, output_ids, guessed_options=guessed_options)


def _guess_io_spec(builder: GenomeBuilder) -> IoSpec:
    """Guess inputs down to the lowest source id, and outputs up to the last sink node."""
    source_ids = {gene.source for gene in builder.connections}
    input_count = max((-source for source in source_ids if -MAX_IO_COUNT <= source < 0), default=1)
    max_output_count = _count_consecutive_nodes(builder)
    sink_ids = (node_id for node_id in range(max_output_count) if node_id not in source_ids)
    output_count = _infer_output_count(builder, 1) or max(sink_ids, default=0) + 1
    guessed_options = ["num_inputs", "num_outputs"] if max_output_count > 1 else ["num_inputs"]
    return IoSpec(*make_io_ids(input_count, output_count), guessed_options=guessed_options)


# Reasons to reject a config. Each is a phrase whose subject is the config.


def _find_id_mismatches(config: ConfigRecord, builder: GenomeBuilder) -> Iterator[str]:
    """Yield the node ids that prove `config` wrong."""
    undeclared_ids = {gene.source for gene in builder.connections if gene.source < 0}
    undeclared_ids.difference_update(config.input_ids)
    if undeclared_ids:
        input_count, node_id = len(config.input_ids), min(undeclared_ids)
        yield f"has num_inputs = {input_count}, but the genome reads input {node_id}"
    for node_id in config.output_ids:
        if node_id not in builder.nodes:
            output_count = len(config.output_ids)
            yield f"has num_outputs = {output_count}, but the genome has no node {node_id}"
            return


def _find_config_mismatches(
    config: ConfigRecord, builder: GenomeBuilder, options: Fields
) -> Iterator[str]:
    """Yield the evidence that a config file belongs to another network."""
    yield from _find_id_mismatches(config, builder)
    output_count = len(config.output_ids)
    if "num_outputs" not in options and (actual := _infer_output_count(builder, output_count + 1)):
        yield (
            f"has num_outputs = {output_count}, but the innovation numbers show {actual} "
            f"(--option num_outputs={output_count} overrides them)"
        )


def _find_option_conflicts(config: ConfigRecord, options: Fields) -> Iterator[str]:
    for name, value in config.io_counts.items():
        if options.get(name, value) != value:
            yield f"has {name} = {value}, which contradicts the option {name}={options[name]}"


def _find_rejection_reasons(
    config: ConfigRecord, builder: GenomeBuilder, options: Fields, is_companion: bool
) -> Iterator[str]:
    """Yield the reasons not to use a sibling `config`. Only a companion needs no evidence."""
    yield from _find_option_conflicts(config, options)
    yield from _find_config_mismatches(config, builder, options)
    if is_companion:
        return
    if "num_inputs" not in options and not _is_input_count_supported(config, builder):
        yield f"has num_inputs = {len(config.input_ids)}, but no gene reads the last inputs"
    if "num_outputs" not in options:
        output_count, proven_count = len(config.output_ids), _infer_output_count(builder, 1)
        if proven_count not in (None, output_count):
            yield f"has num_outputs = {output_count}, but innovation numbers show {proven_count}"
        elif proven_count is None and (
            is_sink_node(builder, output_count) or _has_extra_initial_node(config, builder)
        ):
            yield f"has num_outputs = {output_count}, but node {output_count} looks like an output"


# Evidence in node ids and innovation numbers


def _count_consecutive_nodes(builder: GenomeBuilder) -> int:
    """Return the length of the run of ids 0, 1, ..., which is an upper bound on the outputs."""
    return next(node_id for node_id in count() if node_id not in builder.nodes)


def _list_innovations(builder: GenomeBuilder) -> list[tuple[int, int, int]]:
    """Return the innovation number, the source and the target of each gene that has one."""
    return [
        (gene.innovation, gene.source, gene.target)
        for gene in builder.connections
        if gene.innovation is not None
    ]


def _infer_output_count(builder: GenomeBuilder, min_count: int) -> int | None:
    """Return the number of outputs if innovation numbers prove it and it is at least `min_count`.

    A fully connected first generation with n outputs numbers the connection from input i to output
    o as i * n + o + 1, counting both from 0. Every later connection has a higher number.
    """
    max_count = _count_consecutive_nodes(builder)
    if max_count < min_count:
        return None
    genes = sorted((number, -1 - source, o) for number, source, o in _list_innovations(builder))
    # The numbers of input 0 do not depend on n.
    output_count = next(((number - o - 1) // i for number, i, o in genes if i > 0), 0)
    if not min_count <= output_count <= max_count:
        return None

    def is_initial(gene: tuple[int, int, int]) -> bool:
        number, i, o = gene
        return 0 <= o < output_count and number == i * output_count + o + 1

    initial_genes = list(takewhile(is_initial, genes))
    is_proven = (
        len(initial_genes) >= _MIN_INITIAL_CONNECTIONS
        and any(o >= min_count - 1 for _, _, o in initial_genes)
        and any(i for _, i, _ in initial_genes)
    )
    return output_count if is_proven else None


def _is_input_count_supported(config: ConfigRecord, builder: GenomeBuilder) -> bool:
    """Return whether the genes are evidence for `num_inputs` of `config`.

    They are if at most a tenth of the inputs lie beyond the last one that a gene reads, or if the
    innovation numbers are those of a fully connected first generation of that size.
    """
    input_count, output_count = len(config.input_ids), len(config.output_ids)
    last_input = max((-gene.source for gene in builder.connections if gene.source < 0), default=0)
    if 10 * (input_count - last_input) <= input_count:
        return True
    # Connections of initial hidden nodes are numbered first, then the direct ones.
    offset = config.hidden_count * (input_count + output_count)
    last_direct_number = offset + input_count * output_count
    innovations = _list_innovations(builder)
    matches = [
        source < 0 and number == offset + (-1 - source) * output_count + target + 1
        for number, source, target in innovations
        if offset < number <= last_direct_number
    ]
    if len(matches) < 2 or not all(matches):
        return False
    # With no offset, only the first number after the direct connections depends on the input count.
    return offset > 0 or any(
        number == last_direct_number + 1 + (target if source == target else 0)
        for number, source, target in innovations
    )


def _has_extra_initial_node(config: ConfigRecord, builder: GenomeBuilder) -> bool:
    """Return whether the node after the outputs has a connection from the first generation."""
    output_count = len(config.output_ids)
    return config.is_fully_connected and any(
        target == output_count and number <= len(config.input_ids) * output_count
        for number, _, target in _list_innovations(builder)
    )
