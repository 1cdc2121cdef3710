"""Convert a genome's genes, and ask only for the options that would change its outputs."""

from collections.abc import Iterable, Sequence
from functools import cache

from genomekit.errors import UsageError
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.neat_python import evaluation, pytorch_neat
from genomekit.formats.readers.neat_python.genes import NeatPythonBuilder
from genomekit.formats.readers.neat_python.io_spec import IoSpec, is_sink_node, resolve_io_spec
from genomekit.formats.readers.neat_python.records import (
    ConfigRecord,
    ConfigSources,
    GenomeRecord,
    NetworkKind,
    Release,
    detect_releases,
    format_releases,
    parse_release,
)
from genomekit.graph.algorithms import find_reachable_nodes
from genomekit.graph.structure import downstream, group_incoming_connections
from genomekit.model import Genome
from genomekit.runtime.network import Network


def convert_genome(
    record: GenomeRecord,
    sources: ConfigSources,
    context: ImportContext,
    *,
    running_release: Release | None = None,
    saved_kind: NetworkKind | None = None,
) -> Genome:
    """Convert `record`, and record each assumption and guess in `context`.

    `running_release` is the imported neat-python's, for a live genome. `saved_kind` is the kind of
    the network that was pickled with the genome. Raises `InvalidError` for invalid genes or a
    wrong config, and `UsageError` for contradictory options.
    """
    registered = sources.embedded[0].functions if sources.embedded else None
    pytorch_neat.check_evaluator_options(context.options)
    builder = (
        pytorch_neat.PyTorchNeatBuilder(context.functions, context.options)
        if "evaluator" in context.options
        else NeatPythonBuilder(context.functions, registered)
    )
    builder.add_genes(record)
    spec = resolve_io_spec(record, builder, sources, context)
    _add_io_nodes(builder, spec, record.path)
    kinds = _list_candidate_kinds(builder, spec, saved_kind, context)
    builder.flush_problems(context)

    known_release = parse_release(context.options.get("release"))
    if known_release is None:
        known_release = running_release
    releases, is_default_release = list_candidate_releases(
        record, builder, sources.embedded, known_release
    )
    compared_releases = [*releases, Release.V1_0] if is_default_release else releases
    options = evaluation.resolve_ctrnn_options(context) if kinds == ["ctrnn"] else context.options

    @cache
    def get_semantics(kind: NetworkKind, release: Release) -> evaluation.EvaluationSemantics:
        return evaluation.compute_semantics(builder, kind, release)

    @cache
    def get_canonical_form(semantics: evaluation.EvaluationSemantics) -> dict[int, object]:
        candidate = builder.copy()
        evaluation.apply_semantics(candidate, semantics, options)
        return _compute_canonical_form(candidate.build_genome())

    def is_ambiguous(kinds: Sequence[NetworkKind], releases: Sequence[Release]) -> bool:
        first, *others = {get_semantics(kind, release) for kind in kinds for release in releases}
        return any(get_canonical_form(other) != get_canonical_form(first) for other in others)

    missing_options = list(spec.guessed_options)
    if any(is_ambiguous(kinds, [release]) for release in releases):
        missing_options.append("feed_forward")
    if missing_options:
        _record_config_guess(spec, kinds[0], missing_options, context)
    _record_assumptions(builder, spec, kinds, context)
    remaining_kinds = kinds if "feed_forward" in missing_options else kinds[:1]
    if any(is_ambiguous([kind], compared_releases) for kind in remaining_kinds):
        _record_release_guess(releases, is_default_release, context)

    semantics = get_semantics(kinds[0], releases[-1])
    if semantics.kind == "ctrnn" and not (builder.time_constants or "time_constant" in options):
        hint = "Pass the value that the script passed to CTRNN.create: --option time_constant=T."
        context.record_guess("the genome has no time constants (guessed 1)", hint, time_constant=1)
    evaluation.check_advance_time(semantics, context)
    for node_id in sorted(semantics.unevaluated_ids):
        message = f"neat-python {releases[-1]} never evaluates node {node_id}, so its value is 0"
        builder.add_warning("never-evaluated", record.path, message, "It is 0 in genomekit too.")
    _set_inputs(builder, spec.input_ids)
    evaluation.apply_semantics(builder, semantics, options)
    version = options.get("release") or format_releases(releases)
    return builder.finish_import(context, version, key=record.key, fitness=record.fitness)


def _set_inputs(builder: NeatPythonBuilder, input_ids: Iterable[int]) -> None:
    builder.inputs = list(input_ids)
    input_nodes: dict[int, dict[str, object]] = {node_id: {} for node_id in builder.inputs}
    # Inputs come first, and replace any gene with the same id.
    builder.nodes = input_nodes | builder.nodes | input_nodes


def _add_io_nodes(builder: NeatPythonBuilder, spec: IoSpec, path: str) -> None:
    """Add the outputs and the inputs that a gene names. Other inputs would only slow the checks."""
    used_ids = set(builder.nodes)
    for connection in builder.connections:
        used_ids.update((connection.source, connection.target))
    _set_inputs(builder, list(filter(used_ids.__contains__, spec.input_ids)) or spec.input_ids[:1])
    builder.outputs = list(spec.output_ids)
    if builder.outputs[0] not in builder.nodes and not builder.problems:
        builder.add_error("unknown-node", path, "the genome has no output node 0", "Add its gene.")
    builder.check_connections()


def _list_candidate_kinds(
    builder: NeatPythonBuilder, spec: IoSpec, saved_kind: NetworkKind | None, context: ImportContext
) -> list[NetworkKind]:
    """Return the kinds of network that the genome may have run as, the most likely first."""
    options = context.options
    if "evaluator" in options:
        return [options["evaluator"]]
    if "dt" in options:
        if options.get("feed_forward"):
            raise UsageError(f"dt={options['dt']} selects a CTRNN, so feed_forward cannot be true")
        return ["ctrnn"]
    if "time_constant" in options:
        raise UsageError(f"time_constant={options['time_constant']} is for a CTRNN and requires dt")
    if "feed_forward" in options:
        return ["feedforward" if options["feed_forward"] else "recurrent"]
    if builder.is_spiking:
        return ["recurrent"]
    if saved_kind is not None:
        return [saved_kind]
    has_cycle = bool(builder.find_cycle())
    if spec.feed_forward_values == {True}:
        if has_cycle and spec.is_explicit:
            builder.check_acyclic(
                f"{spec.origins[0]} has feed_forward = True. If it is this genome's config, pass "
                "--option feed_forward=false for a script that used RecurrentNetwork, or "
                "feed_forward=true for FeedForwardNetwork, which skips such nodes."
            )
        return ["feedforward", "recurrent"] if has_cycle else ["feedforward"]
    # Only a CTRNN uses time constants, so other runs leave them all at 1.
    if any(time_constant != 1 for time_constant, _ in builder.time_constants.values()):
        return ["ctrnn"]
    if has_cycle or spec.feed_forward_values == {False}:
        return ["recurrent"]
    return ["feedforward", "recurrent"]


def list_candidate_releases(
    record: GenomeRecord,
    builder: NeatPythonBuilder,
    configs: Sequence[ConfigRecord],
    known_release: Release | None,
) -> tuple[list[Release], bool]:
    """Return the releases that may have trained the genome, and whether that is only a default.

    A source checkout from 2024 saves like 0.92 but evaluates like 1.0.0. It is a candidate if the
    genome or its `configs` have an activation that 0.92 lacks.
    """
    if known_release is not None:
        return [known_release], False
    releases = detect_releases(record, configs)
    if releases != [Release.V0_92]:
        return releases, False
    names = {fields["activation"].name for fields in builder.nodes.values() if fields}
    names.update(name for config in configs for name in config.functions.get("activation", ()))
    if names.isdisjoint(("elu", "lelu", "selu")):
        return releases, True
    return [Release.V0_92, Release.V1_0], False


def _compute_canonical_form(genome: Genome) -> dict[int, object]:
    """Return the value or the formula of each node that an output depends on.

    Genomes with equal forms have equal outputs. Comparing outputs on sample inputs would accept a
    saturated network that differs elsewhere, so this compares structure after constant folding.
    """
    initial_values = Network(genome.replace(steps=1)).trace([0.0] * genome.input_count)
    # A delayed connection reads 0 in the first step, so it is constant only if its source is 0.
    delayed_target_ids = [
        connection.target
        for connection in genome.connections
        if connection.enabled and connection.delayed and initial_values.get(connection.source)
    ]
    varying_ids = downstream(genome, {*genome.inputs, *delayed_target_ids})
    incoming = group_incoming_connections(genome)
    terms = {
        node_id: [
            (term.source, term.weight, term.delayed, term.gate)
            for term in incoming[node_id]
            if genome.node_by_id[node_id].aggregation != "sum"
            or (term.weight and (term.source in varying_ids or initial_values.get(term.source)))
        ]
        for node_id in varying_ids
    }
    dependencies = ((node_id, source) for node_id in terms for source, *_ in terms[node_id])
    return {
        node_id: (genome.node_by_id[node_id], terms[node_id])
        if node_id in varying_ids
        else initial_values[node_id]
        for node_id in find_reachable_nodes(dependencies, genome.outputs)
    }


def _record_assumptions(
    builder: NeatPythonBuilder, spec: IoSpec, kinds: Sequence[NetworkKind], context: ImportContext
) -> None:
    next_id = len(builder.outputs)
    if spec.is_explicit and "num_outputs" not in context.options and is_sink_node(builder, next_id):
        context.record_assumption(
            f"node {next_id} looks like a further output, but {spec.origins[0]!r} makes it "
            "hidden; check that the config belongs to this network"
        )
    if kinds == ["recurrent"] and "feed_forward" not in context.options and not builder.is_spiking:
        context.record_assumption("read as a RecurrentNetwork, since the file shows no CTRNN")


def _record_config_guess(
    spec: IoSpec, kind: NetworkKind, missing_options: Sequence[str], context: ImportContext
) -> None:
    all_guesses: dict[str, object] = {
        "num_inputs": len(spec.input_ids),
        "num_outputs": len(spec.output_ids),
        "feed_forward": str(kind == "feedforward").lower(),
    }
    guesses = {name: all_guesses[name] for name in missing_options}
    is_feed_forward = spec.feed_forward_values == {True}
    hints = list(spec.config_hints)
    if len(spec.origins) > 1 and not hints:
        cause = f"several configs match the genome and disagree: {', '.join(spec.origins[:8])}"
    elif is_feed_forward and missing_options == ["feed_forward"]:
        cause = f"the genome has a cycle, but {spec.origins[0]} has feed_forward = True"
        hints.append("FeedForwardNetwork skips the nodes on a cycle; RecurrentNetwork runs them.")
    else:
        cause = f"the genome does not store its {' or '.join(missing_options)}"
    arguments = " ".join(
        f"--option {name}={'true|false' if name == 'feed_forward' else 'N'}" for name in guesses
    )
    has_config = spec.is_embedded or (is_feed_forward and not spec.guessed_options)
    hints.append(f"Pass {arguments}." if has_config else f"Pass --config FILE, or {arguments}.")
    assignments = ", ".join(f"{name}={value}" for name, value in guesses.items())
    likely_values = {"config": spec.suggested_config} if spec.suggested_config else guesses
    context.record_guess(f"{cause} (guessed {assignments})", " ".join(hints), "$", **likely_values)


def _record_release_guess(
    releases: Sequence[Release], is_default: bool, context: ImportContext
) -> None:
    if is_default:
        context.record_assumption("applied the rules of 0.92, as no gene has an innovation number")
    else:
        context.record_guess(
            f"the genome may be from neat-python {format_releases(releases)}, whose outputs "
            f"differ (guessed {releases[-1]})",
            f"Pass the release that trained it, as in --option release={releases[-1]}.",
            release=releases[-1],
        )
