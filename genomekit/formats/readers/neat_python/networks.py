"""Convert a network that is pickled, live or exported as JSON.

Unlike a genome, a network lists its inputs, its outputs and exactly the nodes that are evaluated.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from genomekit.errors import InvalidError, UsageError, suggest_name
from genomekit.formats.containers.stubs import PickleStub
from genomekit.formats.fields import (
    Fields,
    parse_fitness,
    parse_integer,
    parse_token,
    truncate_repr,
)
from genomekit.formats.plugin import ImportContext
from genomekit.formats.readers.neat_python import evaluation, objects
from genomekit.formats.readers.neat_python.functions import assign_function_names
from genomekit.formats.readers.neat_python.genes import NeatPythonBuilder
from genomekit.formats.readers.neat_python.io_spec import check_io_counts
from genomekit.formats.readers.neat_python.pytorch_neat import check_evaluator_options
from genomekit.formats.readers.neat_python.records import (
    ConfigRecord,
    NetworkKind,
    Release,
    parse_release,
)
from genomekit.model import Genome

_NODE_EVAL_FIELDS = "id", "activation", "aggregation", "bias", "response", "links"
_NodeRecord = tuple[int | None, dict[Any, Any], str]
"""The id, the fields and the path of a node."""
_KIND_BY_NETWORK_TYPE: dict[str, NetworkKind] = {
    "feedforward": "feedforward",
    "recurrent": "recurrent",
    "ctrnn": "ctrnn",
    "iznn": "recurrent",
}


def detect_network_kind(network: object) -> NetworkKind:
    """Return the kind of the pickled or live `network`. An `IZNN` counts as recurrent."""
    fields = objects.get_attributes(network)
    if "time_seconds" in fields:
        return "ctrnn"
    return "recurrent" if "active" in fields or "node_evals" not in fields else "feedforward"


def convert_network(
    network: object,
    path: str,
    configs: Sequence[ConfigRecord],
    context: ImportContext,
    version: object = None,
) -> Genome:
    """Convert the `FeedForwardNetwork`, `RecurrentNetwork`, `CTRNN` or `IZNN` at `path`.

    `configs` are only checked against it. `version` is neat-python's version string, if known.
    Raises `InvalidError` for an invalid network, and `UsageError` for options of another kind.
    """
    fields, builder = objects.get_attributes(network), NeatPythonBuilder(context.functions)
    if "node_evals" in fields:
        _add_io_nodes(builder, fields, "input_nodes", "output_nodes", path)
        table_name, connections_name = "node_evals", "links"
    else:
        _add_io_nodes(builder, fields, "inputs", "outputs", path)
        table_name, connections_name = "neurons", "inputs"
    nodes = [
        (builder.read_integer(node, "id", node_path), dict(node), node_path)
        for node, node_path in _iterate_nodes(builder, fields, table_name, path)
    ]
    _register_activations(builder, nodes, configs)
    for target, node, node_path in nodes:
        if "aggregation" in node:
            node["aggregation"] = objects.get_function_name(node["aggregation"], "aggregation")
        builder.add_neuron(target, node, node_path)
        for item, item_path in builder.read_list(node, connections_name, node_path):
            if not isinstance(item, tuple | list) or len(item) != 2:
                builder.add_type_error(item_path, "a source and a weight", item)
                continue
            weight = builder.read_number({"weight": item[1]}, "weight", item_path)
            source = builder.read_integer({"source": item[0]}, "source", item_path)
            builder.add_connection(source, target, weight, item_path)
    kind = detect_network_kind(network)
    if kind != "feedforward" and _has_nonzero_state(fields):
        context.record_assumption("the network was saved with a nonzero state, and starts reset")
    return _finish_network(builder, kind, version, configs, context)


def _register_activations(
    builder: NeatPythonBuilder, nodes: Sequence[_NodeRecord], configs: Sequence[ConfigRecord] = ()
) -> None:
    """Replace each activation in `nodes` by a name, and register it under that in `builder`."""
    functions = {node_id: node["activation"] for node_id, node, _ in nodes if "activation" in node}
    registered = configs[0].functions.get("activation", {}) if configs else {}
    names = assign_function_names(functions, registered)
    builder.registered = {"activation": {names[key]: value for key, value in functions.items()}}
    for node_id, node, _ in nodes:
        if "activation" in node:
            node["activation"] = names[node_id]


def _iterate_nodes(
    builder: NeatPythonBuilder, fields: Fields, table_name: str, path: str
) -> Iterator[tuple[Fields, str]]:
    """Yield the fields and the path of each node in a dict of objects or a list of tuples."""
    node_by_id = objects.get_dict_entries(fields[table_name])
    if node_by_id is not None:
        for node_id, node in node_by_id.items():
            node_path = f"{path}.{table_name}[{truncate_repr(node_id)}]"
            yield {**objects.get_attributes(node), "id": node_id}, node_path
        return
    for node, node_path in builder.read_list(fields, table_name, path):
        if isinstance(node, tuple | list) and len(node) == len(_NODE_EVAL_FIELDS):
            yield dict(zip(_NODE_EVAL_FIELDS, node, strict=True)), node_path
        else:
            builder.add_type_error(node_path, f"a tuple of {', '.join(_NODE_EVAL_FIELDS)}", node)


def _has_nonzero_state(fields: Fields) -> bool:
    buffers = fields.get("values")
    return isinstance(buffers, list) and any(
        isinstance(value, float) and value != 0
        for buffer in buffers[:2]
        for value in (objects.get_dict_entries(buffer) or {}).values()
    )


def get_export_metadata(document: Fields) -> tuple[int | None, float | None, object]:
    """Return the genome key, the fitness and neat-python's version from an export `document`."""
    metadata = objects.get_dict_entries(document.get("metadata")) or {}
    key, fitness = parse_integer(metadata.get("genome_id")), parse_fitness(metadata.get("fitness"))
    return key, fitness, metadata.get("neat_python_version")


def convert_export(
    document: Fields, configs: Sequence[ConfigRecord], context: ImportContext
) -> Genome:
    """Convert the JSON `document` of `neat.export`, with the errors of `convert_network`."""
    builder = NeatPythonBuilder(context.functions)
    _check_format_version(builder, document)
    network_type = builder.read_string(document, "network_type", "$")
    if network_type is not None and network_type not in _KIND_BY_NETWORK_TYPE:
        message = f"unknown network_type {truncate_repr(network_type)}"
        hint = suggest_name(network_type, _KIND_BY_NETWORK_TYPE)
        builder.add_error("bad-value", "$.network_type", message, hint)
    topology, path = builder.read_mapping(document, "topology", "$"), "$.topology"
    if topology is not None:
        _add_io_nodes(builder, topology, "input_keys", "output_keys", path)
        builder.check_count(topology, "num_inputs", path, len(builder.inputs), "input_keys")
        builder.check_count(topology, "num_outputs", path, len(builder.outputs), "output_keys")
    _add_exported_nodes(builder, document, network_type)
    for fields, path in builder.read_objects(document, "connections", "$"):
        source, target = (builder.read_integer(fields, name, path) for name in ("from", "to"))
        weight = builder.read_number(fields, "weight", path)
        enabled = builder.read_boolean(fields, "enabled", path, True)
        builder.add_connection(source, target, weight, path, enabled=enabled)
    key, fitness, version = get_export_metadata(document)
    kind = _KIND_BY_NETWORK_TYPE.get(network_type or "", "recurrent")
    return _finish_network(builder, kind, version, configs, context, key=key, fitness=fitness)


def _check_format_version(builder: NeatPythonBuilder, document: Fields) -> None:
    version, path = builder.read_string(document, "format_version", "$"), "$.format_version"
    if version is None or (major := version.partition(".")[0]) == "1":
        return
    message = f"expected format_version 1.0, got {truncate_repr(version)}"
    if (parse_integer(parse_token(major)) or 0) > 1:
        raise InvalidError.from_problem("version-too-new", path, message, "Upgrade genomekit.")
    builder.add_error("bad-value", path, message, 'Write "1.0".')


def _add_exported_nodes(
    builder: NeatPythonBuilder, document: Fields, network_type: str | None
) -> None:
    roles = dict.fromkeys(builder.outputs, "output") | dict.fromkeys(builder.inputs, "input")
    listed_input_ids: set[int] = set()
    neurons: list[_NodeRecord] = []
    for fields, path in builder.read_objects(document, "nodes", "$"):
        node_id = builder.read_integer(fields, "id", path)
        node_type = builder.read_string(fields, "type", path)
        role = node_type if node_id is None or not roles else roles.get(node_id, "hidden")
        if node_type is not None and node_type != role:
            actual = truncate_repr(node_type)
            message = f"node {node_id} has type {actual}, but the topology makes it {role}"
            builder.add_error("bad-value", f"{path}.type", message, "Make them agree.")
        if role == "input" and node_id is not None and node_id not in listed_input_ids:
            listed_input_ids.add(node_id)
            builder.nodes[node_id] = {}
            continue
        neuron = dict(fields)
        name, is_custom = _read_exported_function(builder, fields, "activation", path)
        module = "" if is_custom else "neat.activations"
        neuron["activation"] = PickleStub(module, name if is_custom else f"{name}_activation")
        name, is_custom = _read_exported_function(builder, fields, "aggregation", path)
        neuron["aggregation"] = f"{name} (custom)" if is_custom else name
        if network_type == "iznn":
            del neuron["activation"]
        elif network_type == "ctrnn" and "time_constant" not in fields:
            builder.read_number(fields, "time_constant", path)  # Reports the missing field.
        neurons.append((node_id, neuron, path))
    _register_activations(builder, neurons)
    for record in neurons:
        builder.add_neuron(*record)


def _read_exported_function(
    builder: NeatPythonBuilder, node: Fields, role: str, path: str
) -> tuple[str, bool]:
    """Return the name of the function, and whether it is custom."""
    function, function_path = builder.read_mapping(node, role, path), f"{path}.{role}"
    name = None if function is None else builder.read_string(function, "name", function_path)
    if function is None or name is None:
        return "identity" if role == "activation" else "sum", False
    return name, builder.read_boolean(function, "custom", function_path, False)


def _add_io_nodes(
    builder: NeatPythonBuilder, fields: Fields, inputs_name: str, outputs_name: str, path: str
) -> None:
    builder.inputs = builder.read_ids(fields, inputs_name, path)
    builder.outputs = builder.read_ids(fields, outputs_name, path)
    builder.nodes = {node_id: {} for node_id in builder.inputs}
    for node_id in builder.nodes.keys() & builder.outputs:
        message = f"node {node_id} is in both {inputs_name} and {outputs_name}"
        hint = "Remove it from one of them."
        builder.add_error("duplicate-id", f"{path}.{outputs_name}", message, hint)


def _finish_network(
    builder: NeatPythonBuilder,
    kind: NetworkKind,
    version: Any,
    configs: Sequence[ConfigRecord],
    context: ImportContext,
    **genome_fields: Any,
) -> Genome:
    options, is_feed_forward = context.options, kind == "feedforward"
    source_ids = [] if is_feed_forward else [item.source for item in builder.connections]
    target_ids = {connection.target for connection in builder.connections}
    # A node that is read but not listed is constant 0, so it cannot be a target.
    for node_id in (*builder.outputs, *source_ids):
        if node_id not in target_ids:
            builder.nodes.setdefault(node_id, {})
    builder.check_connections()
    if is_feed_forward:
        builder.check_acyclic("A feed-forward network must be acyclic. Remove a connection.")
    if builder.inputs and builder.outputs:
        check_io_counts(builder, configs, options, len(builder.inputs), len(builder.outputs))
    builder.flush_problems(context)

    check_evaluator_options(options)
    if "evaluator" in options:
        raise UsageError(f"evaluator applies to a genome, but this is a saved {kind} network")
    has_other_kind = options.get("feed_forward", is_feed_forward) != is_feed_forward
    if has_other_kind or ("dt" in options and kind != "ctrnn"):
        raise UsageError(f"this network is {kind}, so omit the options dt and feed_forward")
    version = options.get("release", version)
    release = parse_release(version)
    if kind == "ctrnn":
        options = evaluation.resolve_ctrnn_options(context)
        if release is None:
            context.record_guess(
                "neat-python 2.1 integrates a CTRNN differently from earlier releases",
                "Pass --option release=2.1.0, or release=2.0.0 for any earlier release.",
                release=Release.V2_0,
            )
    semantics = evaluation.EvaluationSemantics(kind, is_exponential=release == Release.V2_1)
    evaluation.check_advance_time(semantics, context)
    evaluation.apply_semantics(builder, semantics, options)
    return builder.finish_import(context, None if release is None else version, **genome_fields)
