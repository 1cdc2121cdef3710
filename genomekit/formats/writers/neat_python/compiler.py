"""Compilation of a genome to the genes of a feed-forward or recurrent neat-python network."""

from functools import cached_property
from itertools import count

import numpy as np

from genomekit.codegen.plan import ExecutionPlan, NodeComputation
from genomekit.errors import ExportError
from genomekit.formats.writers.neat_python.genes import (
    FunctionMatch,
    GeneBackend,
    GeneInput,
    InexpressibleError,
    match_function,
)
from genomekit.model.numpy_backend import apply_activation


class GeneCompiler:
    """Compiles `plan` into `backend.genes`, with each node's gene key in `keys`.

    Raises `ExportError` naming the first node that neat-python cannot compute.
    """

    def __init__(self, plan: ExecutionPlan) -> None:
        genome = self._genome = plan.genome
        self._output_ids, self._state_ids = set(genome.outputs), set(plan.state_node_ids)
        self._unused_keys = count(max(genome.output_count, max(genome.node_by_id) + 1))
        self.keys = {node_id: -1 - index for index, node_id in enumerate(genome.inputs)}
        self.keys |= {node_id: index for index, node_id in enumerate(genome.outputs)}
        for node_id in genome.hidden:
            is_key_free = node_id >= genome.output_count
            self.keys[node_id] = node_id if is_key_free else next(self._unused_keys)
        self._state_keys = self.keys | {
            node_id: next(self._unused_keys)
            for node_id in genome.inputs
            if node_id in self._state_ids
        }
        """The gene that stores each node's value for the next step. An input needs an extra one."""
        self._current_values: dict[int, GeneInput] = {}
        """The nodes whose value a gene can read within the same step."""
        self.backend = GeneBackend(self._unused_keys, is_recurrent=plan.has_state)
        add_node = self._add_recurrent_node if plan.has_state else self._add_feed_forward_node
        for computation in plan.computations:
            try:
                add_node(computation)
            except InexpressibleError as error:
                node = computation.node
                name = node.activation.formula and node.activation.name
                function = f"{name!r}: {node.activation}" if name else node.activation
                raise ExportError(
                    f"neat-python cannot express node {node.id} ({function}): it {error}"
                ) from None
        if plan.step_count + plan.warmup_count > 1:
            raise ExportError(
                f"neat-python takes one step for each call, but node {plan.state_node_ids[0]} is "
                f"recurrent with steps={genome.steps} and warmup={genome.warmup}"
            )

    def _add_feed_forward_node(self, computation: NodeComputation) -> None:
        node, backend = computation.node, self.backend
        key, x = self.keys[node.id], self._build_gene_input(computation)
        match = match_function(node.activation, backend.compute_interval(x))
        if computation.input_index is not None:
            value = _fold_linear_function(match, x) or backend.add_activation(node.activation, x)
        elif node.id in self._output_ids and match and match.is_output_scaled:
            value = backend.add_gene("identity", backend.add_activation(node.activation, x), key)
        else:
            value = backend.add_activation(node.activation, x, key)
        self._current_values[node.id] = value

    def _add_recurrent_node(self, computation: NodeComputation) -> None:
        node = computation.node
        if node.start:
            raise InexpressibleError(f"has start={node.start}, but every gene starts at step 0")
        x, match = self._build_gene_input(computation), match_function(node.activation)
        linear_value = _fold_linear_function(match, x)
        if not x.weights:
            constant = float(apply_activation(node.activation, np.array(x.bias)))
            self._current_values[node.id] = GeneInput({}, constant)
        elif linear_value:
            self._current_values[node.id] = linear_value
        if node.id in self._state_ids or node.id in self._output_ids:
            key = self._state_keys[node.id]
            if linear_value:
                self.backend.add_gene("identity", linear_value, key)
            elif node.id in self._output_ids and match and match.is_output_scaled:
                raise InexpressibleError("is a rescaled output of a recurrent network")
            else:
                self.backend.add_activation(node.activation, x, key)

    def _build_gene_input(self, computation: NodeComputation) -> GeneInput:
        """Return the preactivation. A gene stores weights, bias and response as they are."""
        node, backend = computation.node, self.backend
        terms = [] if computation.input_index is None else [GeneInput({self.keys[node.id]: 1.0})]
        for connection in computation.connections:
            read = self._read_previous_value if connection.delayed else self._read_current_value
            term = backend.share_value(read(connection.source)).apply_scale(connection.weight)
            if connection.gate is not None:
                gate = backend.share_value(self._read_current_value(connection.gate))
                term = backend.apply_operation("*", term, gate)
            terms.append(term)
        total = backend.aggregate_terms(node.aggregation, terms)
        return total.apply_scale(node.response, node.bias)

    def _read_current_value(self, node_id: int) -> GeneInput:
        if node_id not in self._current_values:
            raise InexpressibleError(
                f"reads node {node_id} within one step, and neat-python's recurrent networks "
                "delay every connection that does not come from an input"
            )
        return self._current_values[node_id]

    def _read_previous_value(self, node_id: int) -> GeneInput:
        value = GeneInput({self._state_keys[node_id]: 1.0})
        match = match_function(self._genome.node_by_id[node_id].activation)
        if match is None or match.function == "identity":
            return value
        value = value.apply_scale(match.out_scale)
        if not match.out_shift:
            return value
        shift = self._delayed_one.apply_scale(match.out_shift)
        return self.backend.apply_operation("+", value, shift)

    @cached_property
    def _delayed_one(self) -> GeneInput:
        """A value that is 0 in the first step, where no shift applies, and 1 afterwards."""
        return self.backend.add_gene("identity", GeneInput({}, 1.0), next(self._unused_keys))


def _fold_linear_function(match: FunctionMatch | None, x: GeneInput) -> GeneInput | None:
    """Return the function `match` of `x` if it is linear, and so needs no gene."""
    if match is None or match.function != "identity":
        return None
    x = x.apply_scale(match.in_scale, match.in_shift)
    return x.apply_scale(match.out_scale, match.out_shift)
