"""Reproduce a script's calls of `Flush`, `Input`, an `Activate` method and `Output`.

Each activation updates all neurons at once, from the values of the previous one.
"""

from dataclasses import replace
from typing import NamedTuple

from genomekit.errors import InvalidError, UsageError
from genomekit.formats.builder import GenomeBuilder, PendingConnection
from genomekit.formats.custom_functions import find_function
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.multineat.activations import (
    ACTIVATION_FACTORIES,
    ACTIVATION_NAMES,
    UNSIGNED_SIGMOID,
)
from genomekit.graph.algorithms import build_digraph
from genomekit.model import Activation

INPUT, BIAS, HIDDEN, OUTPUT = range(1, 5)
"""The codes of `Neuron.type`."""

_LEAKY, _INTERNAL_BIAS = "ActivateLeaky", "ActivateUseInternalBias"
_GUESSED_DT = 0.01


class Neuron(NamedTuple):
    """The fields of one neuron, and its `path` in the file."""

    id: int
    type: int
    activation_code: int
    a: float
    b: float
    time_constant: float
    bias: float
    path: str


def apply_evaluation(
    builder: GenomeBuilder,
    neurons: list[Neuron],
    bias_ids: set[int],
    context: ImportContext,
    *,
    is_leak_clamped: bool,
) -> None:
    """Rewrite `builder` to compute one call, and record each guess in `context`.

    `neurons` are the outputs and hidden neurons. `builder.inputs` must include `bias_ids`.
    `is_leak_clamped` is whether dt / time_constant is at most 1, as from release 0.6 on.
    """
    sensor_ids = set(builder.inputs)
    _set_bias_value(builder, bias_ids, context)
    method = _resolve_method(neurons, context)
    for neuron in neurons:
        builder.nodes[neuron.id] = {
            "activation": _get_activation(builder, neuron, method),
            "bias": neuron.bias if method in (_INTERNAL_BIAS, _LEAKY) else 0.0,
        }
    depth = None if method == _LEAKY else _compute_depth(builder, sensor_ids)
    step_count = _resolve_step_count(depth, context)
    if depth is not None and step_count >= depth:
        _disable_unused_cycles(builder)
        return
    builder.make_synchronous(sensor_ids)
    if method == _LEAKY:
        dt = context.options.get("dt", _GUESSED_DT)
        _add_integrators(builder, neurons, dt, is_leak_clamped)
    if "flush" not in context.options:
        context.record_guess(
            "the file does not store whether the state lasts between calls (guessed that it does)",
            "Pass --option flush=true if the script calls Flush before each Input, and otherwise "
            "flush=false.",
            flush="false",
        )
    if context.options.get("flush"):
        builder.unroll_steps(step_count, sensor_ids)
    else:
        builder.steps = step_count


def _set_bias_value(builder: GenomeBuilder, bias_ids: set[int], context: ImportContext) -> None:
    bias_value = context.options.get("bias_value", 1.0)
    for node_id in bias_ids:
        builder.nodes[node_id] = {
            "label": "bias",
            "bias": 0 if bias_value == "input" else bias_value,
        }
    if bias_value != "input":
        builder.inputs = [node_id for node_id in builder.inputs if node_id not in bias_ids]
    if bias_ids and "bias_value" not in context.options:
        context.record_assumption(
            "the last input is MultiNEAT's bias, and is fixed at 1; to keep it as an input, pass "
            "bias_value=input"
        )


def _resolve_method(neurons: list[Neuron], context: ImportContext) -> str:
    """Return the method from the options, or else guess it from the parameters that evolved."""
    options = context.options
    method: str | None = options.get("method", _LEAKY if "dt" in options else None)
    if "dt" in options and method != _LEAKY:
        raise UsageError(f"dt={options['dt']} requires method={_LEAKY}, got method={method}")
    if method is None:
        if any(neuron.time_constant for neuron in neurons):
            method, parameters = _LEAKY, "time constants"
        elif any(neuron.bias for neuron in neurons):
            # The release on PyPI gives each output a random bias, whether or not it is used.
            has_hidden_bias = any(neuron.bias for neuron in neurons if neuron.type == HIDDEN)
            method, parameters = _INTERNAL_BIAS if has_hidden_bias else "Activate", "biases"
        else:
            return "Activate"
        context.record_guess(
            f"the neurons have {parameters}, which only some methods use (guessed {method})",
            "Pass the method that the script calls: --option method=Activate, "
            f"{_INTERNAL_BIAS} or {_LEAKY}.",
            method=method,
        )
    if method == _LEAKY and "dt" not in options:
        message = f"the file does not store the time step of {_LEAKY} (guessed {_GUESSED_DT})"
        context.record_guess(message, "Pass its argument as --option dt=SECONDS.", dt=_GUESSED_DT)
    return method


def _get_activation(builder: GenomeBuilder, neuron: Neuron, method: str) -> Activation:
    code = neuron.activation_code
    name = UNSIGNED_SIGMOID if method == "ActivateFast" else ACTIVATION_NAMES.get(code, str(code))
    if name not in ACTIVATION_FACTORIES or find_function(builder.functions, name):
        return builder.resolve_activation(name, {}, f"{neuron.path}, activation")
    try:
        return replace(ACTIVATION_FACTORIES[name](neuron.a, neuron.b), name=name)
    except OverflowError, InvalidError:
        message = f"{name} overflows with b={neuron.b}"
        builder.add_error("not-finite", f"{neuron.path}, b", message, "Use a smaller value.")
        return Activation("identity")


def _compute_depth(builder: GenomeBuilder, sensor_ids: set[int]) -> int | None:
    """Return the activations after which the outputs are final, or None if they read a cycle."""
    if not builder.has_non_sensor_source(sensor_ids):
        return 1
    import networkx as nx

    used_ids = builder.find_used_nodes() - sensor_ids
    edges = (edge for edge in builder.list_edges() if used_ids.issuperset(edge))
    graph = build_digraph(used_ids, edges)
    is_acyclic = nx.is_directed_acyclic_graph(graph)
    return int(nx.dag_longest_path_length(graph)) + 1 if is_acyclic else None


def _disable_unused_cycles(builder: GenomeBuilder) -> None:
    """Disable the connections that no output depends on, if they form a cycle."""
    if builder.find_cycle():
        builder.disable_outgoing_connections(builder.nodes.keys() - builder.find_used_nodes())


def _resolve_step_count(depth: int | None, context: ImportContext) -> int:
    steps: int | str | None = context.options.get("steps")
    if isinstance(steps, int):
        return steps
    if depth is None:
        context.record_guess(
            "the network is recurrent, and the file does not store its activations per call "
            "(guessed 1)",
            "Pass their number, as in --option steps=1.",
            steps=1,
        )
    elif steps is None and depth > 1:
        context.record_guess(
            f"the file does not store its activations per call (guessed its depth, {depth})",
            "Pass --option steps=depth if the script activates until the signal has crossed the "
            "network. Otherwise pass their number, and flush=true or flush=false.",
            steps="depth",
        )
    return depth or 1


def _add_integrators(
    builder: GenomeBuilder, neurons: list[Neuron], dt: float, is_leak_clamped: bool
) -> None:
    """Give each neuron a potential p[t] = (1 - k) p[t-1] + k sum, with k = dt / time_constant."""
    rates, potential_ids = {}, {}
    for neuron in neurons:
        if is_leak_clamped:
            rates[neuron.id] = dt / max(neuron.time_constant, dt)
        elif neuron.time_constant:
            rates[neuron.id] = dt / neuron.time_constant
        else:
            message = f"{_LEAKY} divides by this time constant, which is 0"
            hint = "Correct it, or pass another method."
            builder.add_error("bad-value", f"{neuron.path}, time_constant", message, hint)
        potential_ids[neuron.id] = builder.add_helper_node(neuron.id)
    builder.raise_problems()
    for connection in builder.connections:
        connection.weight *= rates[connection.target]
        connection.target = potential_ids[connection.target]
    for node_id, potential_id in potential_ids.items():
        builder.connections += [
            PendingConnection(potential_id, potential_id, 1 - rates[node_id], delayed=True),
            PendingConnection(potential_id, node_id, 1.0),
        ]
