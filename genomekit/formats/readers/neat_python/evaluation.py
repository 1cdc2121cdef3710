"""Reproduce how each release of neat-python evaluates a network: which nodes, and in what steps."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from genomekit.errors import UsageError
from genomekit.formats.builder import NodePair, PendingConnection
from genomekit.formats.fields import join_field_path
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.neat_python import pytorch_neat
from genomekit.formats.readers.neat_python.genes import NeatPythonBuilder
from genomekit.formats.readers.neat_python.records import NetworkKind, Release
from genomekit.graph.algorithms import find_ancestors, find_reachable_nodes, sort_topologically
from genomekit.model import Activation
from genomekit.model.activation import get_default_activation

_GUESSED_DT = 0.05


class EvaluationSemantics(NamedTuple):
    """What a release determines for one genome. Equal semantics give equal networks."""

    kind: NetworkKind
    dropped_edges: frozenset[NodePair] = frozenset()
    """The enabled connections that the release ignores."""
    unevaluated_ids: frozenset[int] = frozenset()
    is_exponential: bool = False
    """Whether a CTRNN uses the exponential integrator of 2.1, and not Euler's method."""


def compute_semantics(
    builder: NeatPythonBuilder, kind: NetworkKind, release: Release
) -> EvaluationSemantics:
    """Return how `release` evaluates the genes in `builder` as a network of the given `kind`."""
    dropped_edges = _find_dropped_edges(builder, kind) if release == Release.V1_0 else frozenset()
    if kind in (pytorch_neat.RECURRENT_NET, pytorch_neat.CPPN):  # These evaluate every node.
        return EvaluationSemantics(kind, dropped_edges)
    edges = [edge for edge in builder.list_edges() if edge not in dropped_edges]
    unevaluated_ids = set()
    if kind == "feedforward":
        unevaluated_ids = builder.nodes.keys() - sort_topologically(builder.nodes, edges)
    # From 1.1.0, a feed-forward network evaluates a node that has no incoming connection.
    if kind != "feedforward" or release < Release.V1_1:
        unevaluated_ids |= _find_blocked_nodes(builder, edges, kind)
    is_exponential = kind == "ctrnn" and release >= Release.V2_1
    return EvaluationSemantics(kind, dropped_edges, frozenset(unevaluated_ids), is_exponential)


def _find_blocked_nodes(
    builder: NeatPythonBuilder, edges: list[NodePair], kind: NetworkKind
) -> set[int]:
    """Return the nodes that an output depends on, and that lack an incoming edge.

    In a feed-forward network, they also block every node downstream.
    """
    node_ids = {*builder.outputs, *(source for source, _ in edges)}
    node_ids.difference_update(builder.inputs, (target for _, target in edges))
    if not node_ids:
        return node_ids  # The usual case needs no graph.
    if kind == "feedforward":
        node_ids = find_reachable_nodes(edges, node_ids)
    return node_ids & find_ancestors(edges, builder.outputs)


def _find_dropped_edges(builder: NeatPythonBuilder, kind: NetworkKind) -> frozenset[NodePair]:
    """Return the edges that 1.0.0 drops for lying on no path from an input to an output."""
    enabled_edges = edges = builder.list_edges()
    used_ids = ancestor_ids = find_ancestors(edges, builder.outputs)
    if kind != "feedforward":
        edges = [(connection.source, connection.target) for connection in builder.connections]
        ancestor_ids = find_ancestors(edges, builder.outputs)
    required_ids = find_reachable_nodes(edges, builder.inputs) & ancestor_ids
    required_ids.update(builder.outputs)
    quantifier = all if kind == "feedforward" else any
    return frozenset(
        edge
        for edge in enabled_edges
        if edge[1] in used_ids and not quantifier(node_id in required_ids for node_id in edge)
    )


def apply_semantics(
    builder: NeatPythonBuilder, semantics: EvaluationSemantics, options: Mapping[str, Any]
) -> None:
    """Rewrite `builder` in place to compute what neat-python does under `semantics`.

    For a CTRNN, `options` must have `dt`, and a time constant of 0 or less raises `InvalidError`.
    """
    gene_target_ids = {target for _, target in builder.list_edges()}
    for connection in builder.connections:
        if (connection.source, connection.target) in semantics.dropped_edges:
            connection.enabled = False
    if semantics.kind == pytorch_neat.RECURRENT_NET:
        pytorch_neat.apply_recurrent_rules(builder, gene_target_ids, options)
        return
    if semantics.kind == pytorch_neat.CPPN:
        pytorch_neat.apply_cppn_rules(builder, options)
        return
    builder.zero_nodes(semantics.unevaluated_ids)
    # neat-python's product of no terms is 1, where genomekit's is 0.
    target_ids = {target for _, target in builder.list_edges()}
    for node_id, fields in builder.nodes.items():
        if fields.get("aggregation") == "product" and node_id not in target_ids:
            fields.update(bias=fields["bias"] + fields["response"], aggregation="sum")
    if semantics.kind != "feedforward":
        builder.make_synchronous(set(builder.inputs))
        builder.steps = options.get("steps", 1)
    if semantics.kind == "ctrnn":
        rates = _compute_rates(builder, options)
        if semantics.is_exponential:
            _add_exponential_integrators(builder, rates)
        else:
            _add_euler_integrators(builder, rates, options)


def resolve_ctrnn_options(context: ImportContext) -> Mapping[str, Any]:
    """Return the options of `context`, and record a guess for `dt` if it is missing."""
    if "dt" not in context.options:
        context.record_guess(
            "the file has the time constants of a CTRNN, but not its time step",
            "Pass the value that the script passed to `advance`, as --option dt=SECONDS. For a "
            "genome that ran as another kind of network, pass --option feed_forward=true|false.",
            dt=_GUESSED_DT,
        )
    return {"dt": _GUESSED_DT, **context.options}


def check_advance_time(semantics: EvaluationSemantics, context: ImportContext) -> None:
    """Record a guess for `advance_time` if its last digit is unknown and changes the outputs.

    Raises `UsageError` if the option is set and is not `steps` × `dt`.
    """
    options = context.options
    product = options.get("steps", 1) * options.get("dt", 0.0)
    if "advance_time" in options:
        if not math.isclose(options["advance_time"], product, rel_tol=1e-12):
            raise UsageError(
                f"advance_time={options['advance_time']} must equal steps × dt, which is {product}"
            )
    elif "dt" in options and not semantics.is_exponential and _has_rounding_steps(options):
        literal = _get_advance_time(options)
        if literal != product:
            context.record_guess(
                f"each call may have advanced by {literal} or {product}, whose outputs differ",
                "Pass the value that the script passed to `advance`, as --option advance_time=T.",
                advance_time=literal,
            )


def _has_rounding_steps(options: Mapping[str, Any]) -> bool:
    """Return whether the floating-point sum of `dt` can be less than a call's end time.

    `advance` then takes one more, tiny step. Up to 2.0 that step also swaps the two buffers, which
    changes every later output. Multiples of a small power of two sum exactly.
    """
    return bool(options.get("steps", 1) > 1 and not (options["dt"] * 2**20).is_integer())


def _get_advance_time(options: Mapping[str, Any]) -> float:
    """Return the option `advance_time`, or else `steps` × `dt` rounded to a decimal literal."""
    return float(options.get("advance_time", f"{options['steps'] * options['dt']:.15g}"))


def _compute_rates(builder: NeatPythonBuilder, options: Mapping[str, Any]) -> dict[int, float]:
    """Return `dt` divided by the time constant, for each node that is evaluated."""
    rates = {}
    for node_id in (node_id for node_id, fields in builder.nodes.items() if fields):
        stored_value, path = builder.time_constants.get(node_id, (1.0, "$"))
        time_constant = options.get("time_constant", stored_value)
        if time_constant <= 0:
            message = f"expected a time constant above 0, got {time_constant}"
            field_path = join_field_path(path, "time_constant")
            builder.add_error("bad-value", field_path, message, "Correct it.")
        else:
            rates[node_id] = options["dt"] / time_constant
    builder.raise_problems()
    return rates


def _add_exponential_integrators(builder: NeatPythonBuilder, rates: dict[int, float]) -> None:
    """Split each node into its formula z and its state y[t] = k y[t-1] + (1 - k) z."""
    formula_ids = builder.split_nodes(rates)
    for node_id, rate in rates.items():
        decay = math.exp(-rate)
        builder.connections += [
            PendingConnection(formula_ids[node_id], node_id, 1 - decay),
            PendingConnection(node_id, node_id, decay, delayed=True),
        ]


def _add_euler_integrators(
    builder: NeatPythonBuilder, rates: dict[int, float], options: Mapping[str, Any]
) -> None:
    """Split each node into its formula z, its state y[t] = y[t-2] + rate (z - y[t-2]), and y[t-1].

    Up to 2.0 two buffers alternate, so the state reads two steps back and outputs lag by one.
    """
    formula_ids = builder.split_nodes(rates)
    output_state_ids = {
        node_id: builder.add_helper_node(node_id) for node_id in builder.outputs if node_id in rates
    }
    for connection in builder.connections:
        connection.source = output_state_ids.get(connection.source, connection.source)
    clock = _add_clock(builder, options) if _has_rounding_steps(options) else None
    for node_id, rate in rates.items():
        if node_id in output_state_ids:
            state, previous = output_state_ids[node_id], node_id
        else:
            state, previous = node_id, builder.add_helper_node(node_id)
        if clock is None:
            builder.connections += [
                PendingConnection(formula_ids[node_id], state, rate),
                PendingConnection(previous, state, 1 - rate, delayed=True),
                PendingConnection(state, previous, 1.0, delayed=True),
            ]
            continue
        rate_per_second = rate / options["dt"]
        builder.connections += [
            PendingConnection(formula_ids[node_id], state, rate_per_second, gate=clock.step_size),
            PendingConnection(
                previous, state, -rate_per_second, delayed=True, gate=clock.step_size
            ),
            PendingConnection(previous, state, 1.0, delayed=True, gate=clock.is_active),
            PendingConnection(state, state, 1.0, delayed=True, gate=clock.is_idle),
            PendingConnection(state, previous, 1.0, delayed=True, gate=clock.is_active),
            PendingConnection(previous, previous, 1.0, delayed=True, gate=clock.is_idle),
        ]


class _ClockNodes(NamedTuple):
    """The ids of the nodes that reproduce the loop of `CTRNN.advance`."""

    step_size: int
    """The duration of this step, which is 0 once the call has reached its end time."""
    is_active: int
    is_idle: int


def _add_clock(builder: NeatPythonBuilder, options: Mapping[str, Any]) -> _ClockNodes:
    """Add nodes that accumulate time with the same rounding as `advance`, and one extra step."""
    step_count = options["steps"]
    builder.steps = step_count + 1
    unit_step = get_default_activation("step")

    def add_node(**fields: Any) -> int:
        return builder.add_helper_node(builder.outputs[0], **fields)

    step_index = add_node()  # From 1 to `step_count`, and then 0 in the extra step.
    next_index = add_node(bias=1.0)
    is_regular = add_node(activation=unit_step, bias=step_count - 0.5)
    is_first = add_node(activation=unit_step, bias=0.5)
    is_later = add_node(bias=1.0)
    time, end_time = add_node(), add_node()
    new_end_time = add_node(bias=_get_advance_time(options))
    step_size = add_node(activation=Activation("identity", low=0.0, high=options["dt"]))
    is_active, is_idle = add_node(activation=unit_step), add_node(bias=1.0)
    builder.connections += [
        PendingConnection(step_index, next_index, 1.0, delayed=True),
        PendingConnection(step_index, is_regular, -1.0, delayed=True),
        PendingConnection(next_index, step_index, 1.0, gate=is_regular),
        PendingConnection(step_index, is_first, -1.0, delayed=True),
        PendingConnection(is_first, is_later, -1.0),
        PendingConnection(time, new_end_time, 1.0, delayed=True),
        PendingConnection(new_end_time, end_time, 1.0, gate=is_first),
        PendingConnection(end_time, end_time, 1.0, delayed=True, gate=is_later),
        PendingConnection(end_time, step_size, 1.0),
        PendingConnection(time, step_size, -1.0, delayed=True),
        PendingConnection(time, time, 1.0, delayed=True),
        PendingConnection(step_size, time, 1.0),
        PendingConnection(step_size, is_active, 1.0),
        PendingConnection(is_active, is_idle, -1.0),
    ]
    return _ClockNodes(step_size, is_active, is_idle)
