"""Read the JSON of Neataptic and of its fork Carrot. A node's id is its index in `nodes`."""

import re
from dataclasses import replace
from functools import cache, partial
from typing import Any

from pydantic import Field

from genomekit.errors import InvalidError
from genomekit.formats.activations import CLIP, SELU, build_activation_table, make_bipolar
from genomekit.formats.builder import GenomeBuilder, PendingConnection
from genomekit.formats.containers import javascript
from genomekit.formats.containers.source import Source
from genomekit.formats.fields import Fields, find_objects, parse_token, truncate_repr
from genomekit.formats.plugin import Contents, Entry, Format, ImportContext
from genomekit.model import Activation, Genome
from genomekit.options import Options

ACTIVATIONS = build_activation_table(
    LOGISTIC="sigmoid",
    TANH="tanh",
    IDENTITY="identity",
    STEP="step",
    HLIM="step",
    RELU="relu",
    SOFTSIGN="softsign",
    SINUSOID="sin",
    GAUSSIAN="gaussian",
    BENT_IDENTITY="bent_identity",
    BIPOLAR=make_bipolar("step"),
    BIPOLAR_SIGMOID=make_bipolar("sigmoid"),
    HARD_TANH=CLIP,
    ABSOLUTE="abs",
    INVERSE=Activation("identity", in_scale=-1.0, in_shift=1.0),
    SELU=SELU,
    SOFTPLUS="softplus",
)
_NODE_TYPES = "input", "hidden", "output", "constant"  # Memory layers have constant nodes.
_SQUASH_FIELD = re.compile(r"""squash[\\"']{0,3}\s*:\s*\\?["']""")


class NeatapticOptions(Options):
    """How the script ran the network."""

    cleared: bool | None = Field(None, description="Start as after `clear`, with all gains at 0.")
    masks: bool | None = Field(
        None, description="Apply dropout masks, as `activate` does; true by default."
    )


def _is_network(document: Any) -> bool:
    nodes = document.get("nodes") if isinstance(document, dict) else None
    return isinstance(nodes, list) and any(isinstance(n, dict) and "squash" in n for n in nodes)


def _has_network(source: Source) -> bool:
    return any(map(_is_network, source.json if isinstance(source.json, list) else [source.json]))


def _has_embedded_network(source: Source) -> bool:
    """Return whether `source` may have a network inside JavaScript, or inside other JSON."""
    if not source.head or source.head.startswith("<") or "nodes" not in source.text:
        return False
    return _SQUASH_FIELD.search(source.text) is not None


def _find_networks(document: Any) -> list[Any]:
    return [network for network, _ in find_objects(document, _is_network)]


def _extract_networks(script: str) -> list[Any]:
    """Return the networks in the literals of `script`. Raises `InvalidError` if one is invalid."""
    text, networks, last_error = javascript.normalize_literals(script), [], None
    for result, literal in javascript.iterate_objects(text):
        if isinstance(result, InvalidError):
            last_error = result
        elif literal_networks := _find_networks(result):
            networks += literal_networks
            continue
        if last_error and _SQUASH_FIELD.search(literal):  # This is a fragment of a network.
            raise last_error
    if javascript.has_unclosed_bracket(text):
        message = "the file is truncated: it ends inside an array or an object"
        raise InvalidError.from_problem("damaged", "$", message, "Copy the file again.")
    return networks


def _read_file(source: Source, context: ImportContext) -> Contents:
    if _has_network(source) or not _has_embedded_network(source):
        document = source.parse_json()
    else:
        networks = _find_networks(source.json) if source.json else _extract_networks(source.text)
        document = networks[0] if len(networks) == 1 else networks
    if not isinstance(document, list):
        return Contents([Entry(0, partial(_build_genome, document, "$"))])
    builds = (partial(_build_genome, item, f"$[{index}]") for index, item in enumerate(document))
    return Contents([Entry(index, build) for index, build in enumerate(builds)])


def _build_genome(network: Any, path: str, context: ImportContext) -> Genome:
    is_carrot = isinstance(network, dict) and bool(network.keys() & {"input_nodes", "output_nodes"})
    builder = GenomeBuilder("Carrot" if is_carrot else "Neataptic", context.functions)
    if not isinstance(network, dict):
        builder.add_type_error(path, "an object", network)
        builder.raise_problems()
    nodes = builder.read_list(network, "nodes", path)
    if is_carrot:
        evaluation_order = _read_carrot_roles(builder, network, len(nodes), path)
    else:
        evaluation_order = _read_neataptic_roles(builder, network, nodes, path)
    builder.check_io_nodes(f"{path}.nodes")
    input_ids = set(builder.inputs)
    for node_id in evaluation_order:
        fields, node_path = nodes[node_id]
        builder.nodes[node_id] = {}
        if not isinstance(fields, dict):
            builder.add_type_error(node_path, "an object", fields)
        elif node_id not in input_ids:
            builder.nodes[node_id] = _read_neuron(builder, fields, node_path, context)
    _add_connections(builder, network, path)
    builder.drop_incoming_connections(input_ids)
    # Releases with masks reject a duplicate connection; earlier ones sum both.
    has_masks = any(isinstance(fields, dict) and "mask" in fields for fields, _ in nodes)
    builder.check_connections(allow_duplicates=not has_masks)
    builder.flush_problems(context)
    _apply_sequential_update(builder, context)
    return builder.finish_import(context)


def _read_neataptic_roles(
    builder: GenomeBuilder, network: Fields, nodes: list[tuple[Any, str]], path: str
) -> list[int]:
    """Set the inputs and outputs of `builder`, and return the order of evaluation."""
    for node_id, (fields, node_path) in enumerate(nodes):
        role = builder.read_string(fields, "type", node_path) if isinstance(fields, dict) else None
        if role is not None and role not in _NODE_TYPES:
            message = f"unknown node type {truncate_repr(role)}"
            hint = "Use input, hidden or output."
            builder.add_error("bad-value", f"{node_path}.type", message, hint)
        elif role == "input" and node_id != len(builder.inputs):
            message = f"input node {node_id} follows a node of another type"
            builder.add_error("bad-value", f"{node_path}.type", message, "List the inputs first.")
        if role in ("input", "output"):
            (builder.inputs if role == "input" else builder.outputs).append(node_id)
    counts = _parse_numeric_strings(network, "input", "output")
    builder.check_count(counts, "input", path, len(builder.inputs), "input nodes")
    builder.check_count(counts, "output", path, len(builder.outputs), "output nodes")
    return list(range(len(nodes)))


def _read_carrot_roles(
    builder: GenomeBuilder, network: Fields, node_count: int, path: str
) -> list[int]:
    """Set the inputs and outputs of `builder`, and return the order of evaluation."""
    hidden_ids = set(range(node_count))
    for role, role_ids in ("input", builder.inputs), ("output", builder.outputs):
        listed_ids = builder.read_ids(network, f"{role}_nodes", path)
        list_path, hint = f"{path}.{role}_nodes", "Correct the index."
        for node_id in sorted(listed_ids):
            if node_id in hidden_ids:
                hidden_ids.remove(node_id)
                role_ids.append(node_id)
            elif 0 <= node_id < node_count:
                builder.add_error("duplicate-id", list_path, f"node {node_id} is an input", hint)
            else:
                builder.add_error("unknown-node", list_path, f"there is no node {node_id}", hint)
        for name in sorted(network.keys() & {role, f"{role}_size"}):
            builder.check_count(network, name, path, len(listed_ids), f"{role}_nodes")
    return [*builder.inputs, *sorted(hidden_ids), *builder.outputs]


def _read_neuron(
    builder: GenomeBuilder, fields: Fields, path: str, context: ImportContext
) -> dict[str, Any]:
    name = builder.read_string(fields, "squash", path)
    activation = builder.resolve_activation(name, ACTIVATIONS, f"{path}.squash")
    mask = builder.read_number(fields, "mask", path, default=1.0)
    if mask != 1 and context.options.get("masks", True):
        if "masks" not in context.options:
            context.record_assumption("applied masks; for noTraceActivate, pass masks=false")
        scale, shift = mask * activation.out_scale, mask * activation.out_shift
        activation = replace(activation, out_scale=scale, out_shift=shift)
    return {"activation": activation, "bias": builder.read_number(fields, "bias", path)}


def _parse_numeric_strings(fields: Fields, *names: str) -> Fields:
    """Parse the fields `names`, which the releases of 2017 write as strings."""
    string_names = (name for name in names if isinstance(fields.get(name), str))
    return {**fields, **{name: parse_token(fields[name]) for name in string_names}}


def _add_connections(builder: GenomeBuilder, network: Fields, network_path: str) -> None:
    self_loops: dict[int, PendingConnection] = {}
    for raw_fields, path in builder.read_objects(network, "connections", network_path):
        fields = _parse_numeric_strings(raw_fields, "from", "to", "gater")
        source = builder.read_integer(fields, "from", path)
        target = builder.read_integer(fields, "to", path)
        weight = builder.read_number(fields, "weight", path)
        gate = None if fields.get("gater") is None else builder.read_integer(fields, "gater", path)
        if gate is not None and gate not in builder.nodes:
            hint = "Correct the index, or write null."
            builder.add_error("unknown-node", f"{path}.gater", f"there is no node {gate}", hint)
        if source is None or source != target:
            builder.add_connection(source, target, weight, path, gate=gate)
        else:  # A node has at most one self-loop, which Carrot lists twice.
            gate = self_loops[source].gate if gate is None and source in self_loops else gate
            self_loops[source] = PendingConnection(source, source, weight, path, gate=gate)
    builder.connections += self_loops.values()


def _apply_sequential_update(builder: GenomeBuilder, context: ImportContext) -> None:
    """Rewrite `builder` to compute one pass that updates each node in place, in list order."""
    indexes = {node_id: index for index, node_id in enumerate(builder.nodes)}
    input_ids, is_cleared = set(builder.inputs), context.options.get("cleared", False)

    @cache
    def add_delayed_gain(gate: int) -> int:
        gain_id = builder.add_helper_node(gate)
        builder.connections.append(PendingConnection(gate, gain_id, 1.0, delayed=True))
        if not is_cleared:
            constant_id = builder.add_helper_node(gate, bias=1.0)
            pulse_id = builder.add_helper_node(gate, bias=1.0)  # 1 in the first call, then 0.
            builder.connections += [
                PendingConnection(constant_id, pulse_id, -1.0, delayed=True),
                PendingConnection(pulse_id, gain_id, 1.0),
            ]
        return gain_id

    builder.make_sequential(indexes)
    connections = list(builder.connections)
    for connection in connections:
        gate, target_index = connection.gate, indexes[connection.target]
        if gate is None or (gate not in input_ids and indexes[gate] < target_index):
            continue
        if "cleared" not in context.options:
            context.record_assumption(
                "gates start at 1, as after loading; after `clear`, pass cleared=true"
            )
        if gate in input_ids:  # An input never sets a gain, which keeps its initial value.
            connection.gate, connection.enabled = None, not is_cleared
        else:
            connection.gate = add_delayed_gain(gate)

    # A self-loop reads the value before the activation, which therefore needs its own node.
    self_loops = [item for item in connections if item.source == item.target]
    state_ids = builder.split_nodes(loop.source for loop in self_loops)
    for loop in self_loops:
        node_id = loop.source
        loop.source = state_id = state_ids[node_id]
        builder.nodes[node_id] = {"activation": builder.nodes[state_id].pop("activation")}
        builder.connections.append(PendingConnection(state_id, node_id, 1.0))


FORMATS = [
    Format(
        name="neataptic",
        summary="a Neataptic or Carrot network, or an array of them, as JSON or in JavaScript",
        detect=_has_network,
        resembles=_has_embedded_network,
        read=_read_file,
        read_options=NeatapticOptions,
    )
]
