"""Reproduce how PyTorch-NEAT's `RecurrentNet` and `create_cppn` evaluate a neat-python genome."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from genomekit.errors import UsageError
from genomekit.formats.activations import build_activation_table
from genomekit.formats.builder import check_unrolled_size
from genomekit.formats.custom_functions import resolve_option
from genomekit.formats.fields import Fields, join_field_path
from genomekit.formats.readers.neat_python.genes import NeatPythonBuilder
from genomekit.model import Activation

RECURRENT_NET, CPPN = "pytorch-neat", "pytorch-neat-cppn"

ACTIVATIONS = build_activation_table(
    sigmoid=Activation("sigmoid", in_scale=5.0),
    tanh=Activation("tanh", in_scale=2.5),
    abs="abs",
    gauss=Activation("gaussian", in_scale=5**0.5),
    identity="identity",
    sin="sin",
    relu="relu",
)
_OPTIONS_BY_EVALUATOR = {
    None: {"feed_forward", "dt", "time_constant", "advance_time", "steps"},
    RECURRENT_NET: {"activation", "use_current_activs", "n_internal_steps", "prune_empty"},
    CPPN: {"output_activation"},
}


class PyTorchNeatBuilder(NeatPythonBuilder):
    """Collects genes with the functions that PyTorch-NEAT applies, under the read `options`."""

    def __init__(self, functions: Mapping[str, Activation], options: Mapping[str, Any]) -> None:
        super().__init__(functions)
        self.tool = "PyTorch-NEAT"
        self._is_cppn = options["evaluator"] == CPPN
        name = options.get("activation", "sigmoid")
        self._shared_activation = resolve_option("activation", name, functions, ACTIVATIONS)

    def read_activation(self, fields: Fields, path: str) -> Activation:
        """Return the gene's activation in a CPPN. `RecurrentNet` has one for all nodes."""
        if not self._is_cppn:
            return self._shared_activation
        name = self.read_string(fields, "activation", path)
        return self.resolve_activation(name, ACTIVATIONS, join_field_path(path, "activation"))

    def read_aggregation_name(self, fields: Fields, path: str) -> str | None:
        """Return the gene's aggregation in a CPPN. `RecurrentNet` always sums."""
        name = self.read_string(fields, "aggregation", path) if self._is_cppn else "sum"
        return "product" if name == "prod" else name


def check_evaluator_options(options: Mapping[str, Any]) -> None:
    """Raise `UsageError` for an option that belongs to another evaluator than the selected one."""
    for evaluator, names in _OPTIONS_BY_EVALUATOR.items():
        if evaluator != options.get("evaluator") and (conflicts := sorted(names & options.keys())):
            requirement = f"evaluator={evaluator}" if evaluator else "neat-python's own evaluator"
            raise UsageError(f"the option {conflicts[0]} requires {requirement}")


def apply_cppn_rules(builder: NeatPythonBuilder, options: Mapping[str, Any]) -> None:
    """Rewrite `builder` as `create_cppn` does. Raises `InvalidError` if an output reads a cycle."""
    builder.disable_outgoing_connections(set(builder.outputs))
    target_ids = {target for _, target in builder.list_edges()}
    used_ids = builder.find_used_nodes()
    builder.disable_outgoing_connections(builder.nodes.keys() - used_ids)
    builder.check_acyclic(f"create_cppn fails on a cycle. For RecurrentNet, use {RECURRENT_NET}.")
    builder.raise_problems()
    if name := options.get("output_activation"):
        activation = resolve_option("output_activation", name, builder.functions, ACTIVATIONS)
        for node_id in builder.outputs:
            builder.nodes[node_id]["activation"] = activation
    # A node with no connection returns its bias without an activation.
    for node_id in used_ids.difference(builder.inputs, target_ids):
        builder.nodes[node_id] = {"bias": builder.nodes[node_id]["bias"]}


def apply_recurrent_rules(
    builder: NeatPythonBuilder, target_ids: set[int], options: Mapping[str, Any]
) -> None:
    """Rewrite `builder` as `RecurrentNet` runs. `target_ids` have an enabled incoming gene.

    A call updates the hidden nodes `n_internal_steps` times, and then the outputs once.
    """
    input_ids, output_ids = set(builder.inputs), set(builder.outputs)
    hidden_ids = [
        node for node in builder.nodes if node not in input_ids and node not in output_ids
    ]
    if options.get("prune_empty"):
        builder.disable_outgoing_connections(builder.nodes.keys() - target_ids - input_ids)
        for node_id in output_ids - target_ids:
            builder.nodes[node_id]["bias"] = 0.0
    builder.make_synchronous(input_ids)
    hidden_connections = []
    for connection in builder.connections:
        if connection.target not in output_ids:
            hidden_connections += [connection] * connection.enabled
        elif connection.source not in output_ids and options.get("use_current_activs"):
            connection.delayed = False
    step_count = options.get("n_internal_steps", 1)
    check_unrolled_size(step_count, len(hidden_ids) + len(hidden_connections))
    # Each step but the last computes copies of the hidden nodes, and the next step reads those.
    copy_ids: dict[int, int] = {}
    for steps_left in reversed(range(step_count)):
        previous_ids, connections = copy_ids, hidden_connections
        if steps_left:
            copy_ids = {n: builder.add_helper_node(n, **builder.nodes[n]) for n in hidden_ids}
            connections = list(map(copy, hidden_connections))
            builder.connections += connections
            for connection in connections:
                connection.target, connection.innovation = copy_ids[connection.target], None
        for connection in connections:
            if connection.source in previous_ids:
                connection.source, connection.delayed = previous_ids[connection.source], False
