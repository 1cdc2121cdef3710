"""A node, a step and a call of a genome, in the operations of any backend."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from genomekit.codegen.aggregations import AggregatingBackend
from genomekit.codegen.plan import ExecutionPlan, NodeComputation
from genomekit.model import Node

type WeightedSum[T] = Callable[[Node, list[float], list[T]], T]
"""Returns a node's sum of the products of some weights and as many values."""

type ParameterFactory[T] = Callable[[Node, Literal["weights", "biases"], float], T | None]
"""Returns a trainable variable for a weight into a node or for its bias, or None for a constant."""

_MIN_WEIGHTED_SUM_TERMS = 4


def translate_preactivation[T](
    backend: AggregatingBackend[T],
    computation: NodeComputation,
    inputs: Sequence[T],
    current_values: Mapping[int, T],
    previous_values: Mapping[int, T],
    weighted_sum: WeightedSum[T] | None = None,
    make_parameter: ParameterFactory[T] | None = None,
) -> T:
    """Return `bias + response * aggregation(terms)` for the node of `computation`.

    `current_values` and `previous_values` have the nodes' values in this step and the last, by id.
    If `weighted_sum` is given, it replaces the separate terms of a long sum without gates.
    If `make_parameter` is given, it supplies the other weights and the bias.
    """
    node, connections, input_index = computation
    apply, make_constant = backend.apply_operation, backend.make_constant
    terms = [] if input_index is None else [inputs[input_index]]
    if weighted_sum and _is_long_weighted_sum(computation):
        values = [(previous_values if c.delayed else current_values)[c.source] for c in connections]
        terms, connections = [weighted_sum(node, [c.weight for c in connections], values)], ()
    for connection in connections:
        term = (previous_values if connection.delayed else current_values)[connection.source]
        weight = make_parameter(node, "weights", connection.weight) if make_parameter else None
        if weight is not None:
            term = apply("*", weight, term)
        elif connection.weight != 1:
            term = apply("*", make_constant(connection.weight), term)
        if connection.gate is not None:
            term = apply("*", term, current_values[connection.gate])
        terms.append(term)
    bias = make_parameter(node, "biases", node.bias) if make_parameter else None
    if not terms:
        return make_constant(node.bias) if bias is None else bias
    result = backend.aggregate_terms(node.aggregation, terms) if len(terms) > 1 else terms[0]
    if node.response != 1:
        result = apply("*", make_constant(node.response), result)
    if bias is not None:
        return apply("+", result, bias)
    return apply("+", result, make_constant(node.bias)) if node.bias else result


def _is_long_weighted_sum(computation: NodeComputation) -> bool:
    node, connections, _ = computation
    is_long = len(connections) >= _MIN_WEIGHTED_SUM_TERMS
    return is_long and node.aggregation == "sum" and all(c.gate is None for c in connections)


def translate_step[T](
    backend: AggregatingBackend[T],
    plan: ExecutionPlan,
    inputs: Sequence[T],
    state: Sequence[T],
    store_node: Callable[[int, T], T] | None = None,
    weighted_sum: WeightedSum[T] | None = None,
    make_parameter: ParameterFactory[T] | None = None,
) -> tuple[dict[int, T], list[T]]:
    """Return each node's value by id, and the next state, after one step from `state`.

    `store_node`, by default `share_value`, takes a node's id and value and returns its variable.
    `weighted_sum` and `make_parameter` are passed to `translate_preactivation`.
    """
    apply, make_constant = backend.apply_operation, backend.make_constant

    def select_before_step(step: int, before: T, after: T) -> T:
        # The margin of a half tolerates the noise that the rounding analysis adds to the clock.
        return apply("where", apply("<", state[-1], make_constant(step - 0.5)), before, after)

    previous_values = dict(zip(plan.state_node_ids, state, strict=False))
    values: dict[int, T] = {}
    for computation in plan.computations:
        node = computation.node
        value = translate_preactivation(
            backend, computation, inputs, values, previous_values, weighted_sum, make_parameter
        )
        value = node.activation.translate_formula(backend, value)
        if node.start:
            value = select_before_step(node.start, make_constant(0.0), value)
        values[node.id] = store_node(node.id, value) if store_node else backend.share_value(value)
    next_state = [values[node_id] for node_id in plan.state_node_ids]
    if plan.clock_limit:
        next_clock = apply("+", state[-1], make_constant(1.0))
        next_state.append(select_before_step(plan.clock_limit, next_clock, state[-1]))
    return values, next_state


def translate_unrolled_call[T](
    backend: AggregatingBackend[T], plan: ExecutionPlan, inputs: Sequence[T], state: Sequence[T]
) -> tuple[list[T], list[T]]:
    """Return the outputs and the next state after one call, for a backend that has no loops."""

    def run_steps(state: Sequence[T], count: int) -> tuple[dict[int, T], list[T]]:
        for _ in range(count):
            values, state = translate_step(backend, plan, inputs, state)
        return values, list(state)

    if plan.warmup_count:
        is_first_call = backend.apply_operation("==", state[-1], backend.make_constant(0.0))
        _, warm_state = run_steps(state, plan.warmup_count)
        pairs = zip(warm_state, state, strict=True)
        state = [backend.apply_operation("where", is_first_call, *pair) for pair in pairs]
    values, next_state = run_steps(state, plan.step_count)
    return [values[node_id] for node_id in plan.genome.outputs], next_state
