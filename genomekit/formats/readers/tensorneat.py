"""Read TensorNEAT's `nodes` and `conns` arrays from an `.npz` archive."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from genomekit.errors import InvalidError
from genomekit.formats.activations import build_activation_table
from genomekit.formats.builder import GenomeBuilder, PendingConnection
from genomekit.formats.containers.archives import list_arrays, read_array
from genomekit.formats.containers.source import Source
from genomekit.formats.custom_functions import resolve_option
from genomekit.formats.fields import Fields, FieldValidator, parse_fitness
from genomekit.formats.plugin import (
    Contents,
    Entry,
    Format,
    ImportContext,
    IoCount,
    IoCountOptions,
    Names,
    StepCount,
)
from genomekit.graph.algorithms import build_digraph
from genomekit.model import Activation, Genome
from genomekit.model.activation import IDENTITY, UnknownActivation
from genomekit.model.base import MAX_NODES
from genomekit.options import CaseInsensitive

ACTIVATIONS = build_activation_table(
    sigmoid="sigmoid",
    scaled_sigmoid=Activation("sigmoid", out_scale=3.0),
    tanh="tanh",
    scaled_tanh=Activation("tanh", out_scale=3.0),
    sin="sin",
    relu="relu",
    lelu=Activation("leaky_relu", parameter=0.005),
    identity="identity",
    inv=Activation("reciprocal", parameter=1e-7),
    log=Activation("log", low=1e-7),
    exp="exp",
    abs="abs",
)
AGGREGATIONS = "sum", "product", "max", "min", "mean", "maxabs"

_COLUMNS_BY_WIDTH = {
    "nodes": {
        5: ("key", "bias", "response", "aggregation", "activation"),
        4: ("key", "bias", "aggregation", "activation"),
    },
    "conns": {3: ("source", "target", "weight"), 4: ("source", "target", "marker", "weight")},
}
_DEFAULT_FUNCTIONS = {"activation": ["sigmoid"], "aggregation": ["sum"]}
_DEFAULT_ACTIVATE_TIME = 10
_UNKNOWN_ACTIVATION = "UNKNOWN"  # Names from the options are converted to lower case.

_Transform = Annotated[str, CaseInsensitive]


class TensorNeatOptions(IoCountOptions):
    """The arguments of the genome's constructor, which the arrays do not store."""

    first_output: IoCount | None = Field(
        None, description="The first output's key, if there were initial hidden layers."
    )
    activations: Names | None = Field(
        None, description="The activation options, in the genome's order."
    )
    aggregations: Names | None = Field(
        None, description="The aggregation options, in the genome's order."
    )
    input_transform: _Transform | None = Field(
        None, description="A function applied to inputs, except in a recurrent genome."
    )
    output_transform: _Transform | None = Field(None, description="A function applied to outputs.")
    recurrent: bool | None = Field(None, description="Whether it is a RecurrentGenome.")
    activate_time: StepCount | None = Field(None, description="Its steps per call; 10 by default.")


def _read_file(source: Source, context: ImportContext) -> Contents:
    nodes, connections = _read_gene_arrays(source)
    if nodes.ndim == 2:
        members = [("", nodes, connections)]
    else:
        members = [(f"[{index}]", nodes[index], connections[index]) for index in range(len(nodes))]
    scores = read_array(source, "fitness").ravel() if "fitness" in list_arrays(source) else ()
    entries = []
    for index, member in enumerate(members):
        fitness = parse_fitness(scores[index]) if len(scores) == len(members) else None
        entries.append(Entry(index, partial(_build_genome, *member, fitness), fitness))
    return Contents(entries)


def _read_gene_arrays(source: Source) -> tuple[NDArray[Any], NDArray[Any]]:
    validator, names = FieldValidator(), list_arrays(source)
    arrays = {name: read_array(source, name) for name in _COLUMNS_BY_WIDTH if name in names}
    for name, widths in _COLUMNS_BY_WIDTH.items():
        array = arrays.get(name)
        if array is None:
            message = f"the array {name!r} is missing"
            validator.add_error("missing-field", name, message, "Save both nodes and conns.")
        elif array.dtype.kind not in "fiu" or array.dtype.itemsize > 8:
            validator.add_type_error(name, "a number", array.dtype.name)
        elif array.ndim not in (2, 3) or array.shape[-1] not in widths:
            expected = " or ".join(map(str, sorted(widths)))
            message = f"expected rows of {expected} columns, got the shape {array.shape}"
            validator.add_error("count-mismatch", name, message, "Custom genes cannot be read.")
    validator.raise_problems()
    nodes, connections = arrays.values()
    if nodes.shape[:-2] != connections.shape[:-2] or not nodes.size:
        message = (
            f"the shapes {nodes.shape} and {connections.shape} do not describe the same genomes"
        )
        raise InvalidError.from_problem("count-mismatch", "conns", message, "Save them together.")
    return nodes, connections


def _iterate_rows(name: str, subscript: str, array: NDArray[Any]) -> Iterator[tuple[Fields, str]]:
    """Yield the fields and the path of each row of `array`, except the NaN padding."""
    columns = _COLUMNS_BY_WIDTH[name][array.shape[1]]
    for index in np.flatnonzero(~np.isnan(array).all(axis=1)).tolist():
        yield dict(zip(columns, array[index].tolist(), strict=True)), f"{name}{subscript}[{index}]"


def _build_genome(
    subscript: str,
    nodes: NDArray[Any],
    connections: NDArray[Any],
    fitness: float | None,
    context: ImportContext,
) -> Genome:
    builder = GenomeBuilder("TensorNEAT", context.functions)
    options, node_rows = context.options, {}
    for fields, path in _iterate_rows("nodes", subscript, nodes):
        node_id = builder.read_integer(fields, "key", path)
        builder.add_node(node_id, path)
        if node_id is not None:
            node_rows[node_id] = fields, path
    for fields, path in _iterate_rows("conns", subscript, connections):
        source = builder.read_integer(fields, "source", path)
        target = builder.read_integer(fields, "target", path)
        marker = builder.read_integer(fields, "marker", path) if "marker" in fields else None
        weight = builder.read_number(fields, "weight", path)
        builder.add_connection(source, target, weight, path, innovation=marker)
    guesses = _set_io_nodes(builder, options, f"nodes{subscript}")
    builder.check_connections()
    input_ids, output_ids = set(builder.inputs), set(builder.outputs)
    for node_id, (fields, path) in node_rows.items():
        if node_id not in input_ids:
            is_output = node_id in output_ids
            builder.nodes[node_id] = _read_neuron(
                builder, fields, path, is_output, options, guesses
            )
    if "recurrent" not in options:
        is_recurrent = "activate_time" in options or bool(builder.find_cycle())
    elif not (is_recurrent := options["recurrent"]):
        builder.check_acyclic("Only a recurrent genome has cycles: pass --option recurrent=true.")
    builder.flush_problems(context)
    if guesses:
        arguments = " ".join(f"--option {name}=VALUE" for name in guesses)
        assignments = ", ".join(f"{name}={value}" for name, value in guesses.items())
        message = f"the arrays do not store {', '.join(guesses)} (guessed {assignments})"
        context.record_guess(message, f"Pass {arguments}, as in the script.", "$", **guesses)

    reachable_ids = builder.find_reachable_nodes(input_ids)
    builder.disable_outgoing_connections(builder.nodes.keys() - reachable_ids)
    _record_defaults(builder, is_recurrent, context)
    if is_recurrent:
        reachable_ids = _unroll_steps(builder, options.get("activate_time", _DEFAULT_ACTIVATE_TIME))
    _add_transforms(builder, options, is_recurrent)
    if nan_ids := [node_id for node_id in builder.outputs if node_id not in reachable_ids]:
        context.record_assumption(
            f"no input reaches output node {nan_ids[0]}: TensorNEAT outputs NaN, and genomekit 0"
        )
        builder.zero_nodes(nan_ids)
    return builder.finish_import(context, fitness=fitness)


def _set_io_nodes(builder: GenomeBuilder, options: Fields, path: str) -> dict[str, object]:
    """Set the inputs and outputs of `builder`, and return the options that were guessed."""

    source_ids = {connection.source for connection in builder.connections}
    target_ids = {connection.target for connection in builder.connections}
    input_end = next(key for key in count() if key in target_ids or key not in builder.nodes)
    input_count = options.get("num_inputs", max(1, min(input_end, len(builder.nodes) - 1)))
    first_output = options.get("first_output", input_count)
    later_keys = count(first_output)
    output_end = next(key for key in later_keys if key in source_ids or key not in builder.nodes)
    output_count = options.get("num_outputs", max(1, output_end - first_output))
    builder.inputs = list(range(input_count))
    builder.outputs = list(range(first_output, first_output + output_count))
    hint = "Check the options num_inputs, num_outputs and first_output."
    if missing_ids := {*builder.inputs, *builder.outputs} - builder.nodes.keys():
        builder.add_error("count-mismatch", path, f"there is no node {min(missing_ids)}", hint)
    elif first_output < input_count:
        message = f"first_output={first_output} is less than num_inputs={input_count}"
        builder.add_error("count-mismatch", path, message, hint)
    io_counts = {"num_inputs": input_count, "num_outputs": output_count}
    return {name: value for name, value in io_counts.items() if name not in options}


def _read_neuron(
    builder: GenomeBuilder,
    fields: Fields,
    path: str,
    is_output: bool,
    options: Fields,
    guesses: dict[str, object],
) -> dict[str, Any]:
    """Return the node's fields. A function index that no option explains adds to `guesses`."""

    def read_function_name(role: str) -> str | None:
        option, index = f"{role}s", builder.read_integer(fields, role, path)
        names: list[str] = options.get(option, _DEFAULT_FUNCTIONS[role])
        if index is None or (index, role) == (-1, "activation"):
            return None
        if index > 0 and option not in options:
            all_names = list(ACTIVATIONS if role == "activation" else AGGREGATIONS)
            name_count = max(index + 1, str(guesses.get(option)).count(",") + 1)
            guesses[option] = ",".join(all_names[:name_count])
            return _UNKNOWN_ACTIVATION if role == "activation" else names[0]
        if not 0 <= index < len(names):
            message = f"the {role} index {index} is not in {option}, which has {len(names)} names"
            hint = f"List all the genome's functions in the option {option}."
            builder.add_error("unknown-function", f"{path}, {role}", message, hint)
            return None
        return names[index].lower()

    aggregation = read_function_name("aggregation") or "sum"
    if aggregation not in AGGREGATIONS:
        builder.add_unknown_aggregation(aggregation, AGGREGATIONS, path)
        aggregation = "sum"
    name = None if is_output else read_function_name("activation")
    activation: Activation = UnknownActivation("identity")
    if name != _UNKNOWN_ACTIVATION:
        activation = builder.resolve_activation(name, ACTIVATIONS, path)
    return {
        "activation": activation,
        "aggregation": aggregation,
        "bias": builder.read_number(fields, "bias", path),
        "response": builder.read_number(fields, "response", path, default=1.0),
    }


def _record_defaults(builder: GenomeBuilder, is_recurrent: bool, context: ImportContext) -> None:
    """Record the default of each missing option that can change the outputs."""
    edges = builder.list_edges()
    is_deep = builder.has_non_sensor_source(set(builder.inputs))
    # Initial hidden layers would shift the outputs to higher keys.
    has_later_target = any(item.target == builder.outputs[-1] + 1 for item in builder.connections)
    sources = (builder.nodes[source] for source, _ in edges)
    has_activation = any(fields.get("activation", IDENTITY).name for fields in sources)
    max_fan_in = max(Counter(target for _, target in edges).values(), default=0)
    has_activate_time = "activate_time" in context.options
    defaults = [
        ("first_output", builder.outputs[0], has_later_target),
        ("activations", "sigmoid", has_activation),
        ("aggregations", "sum", max_fan_in > 1),
        ("recurrent", str(is_recurrent).lower(), is_deep and not has_activate_time),
        ("activate_time", _DEFAULT_ACTIVATE_TIME, is_recurrent and is_deep),
        ("input_transform", "identity", not is_recurrent),
        ("output_transform", "identity", True),
    ]
    assignments = ", ".join(
        f"{name}={value}"
        for name, value, is_relevant in defaults
        if is_relevant and name not in context.options
    )
    if assignments:
        context.record_assumption(f"the arrays do not store these options, so used {assignments}")


def _add_transforms(builder: GenomeBuilder, options: Fields, is_recurrent: bool) -> None:
    # RecurrentGenome accepts input_transform, and never applies it.
    if (transform := _resolve_transform(builder, options, "input_transform")) and not is_recurrent:
        for node_id in builder.inputs:
            builder.nodes[node_id] = {"activation": transform}
    if not (transform := _resolve_transform(builder, options, "output_transform")):
        return
    if {source for source, _ in builder.list_edges()}.isdisjoint(builder.outputs):
        for node_id in builder.outputs:
            builder.nodes[node_id]["activation"] = transform
    else:
        builder.transform_outputs(transform)


def _resolve_transform(builder: GenomeBuilder, options: Fields, option: str) -> Activation | None:
    """Return the function that `option` names, or None for the identity."""
    name = options.get(option, "identity")
    return (
        None if name == "identity" else resolve_option(option, name, builder.functions, ACTIVATIONS)
    )


def _unroll_steps(builder: GenomeBuilder, step_count: int) -> set[int]:
    """Copy each node once for each step in which its value reaches an output.

    A node's last copy keeps its id. Returns the nodes that have a value by the last step.
    """
    import networkx as nx

    layers = nx.bfs_layers(build_digraph(builder.inputs, builder.list_edges()), builder.inputs)
    depths = {node_id: depth for depth, layer in enumerate(layers) for node_id in layer}
    schedule = _schedule_connections(builder, depths, step_count)
    builder.connections = [item for item in builder.connections if not item.enabled]
    copy_ids = {node_id: node_id for node_id in builder.outputs}
    used_ids = set(builder.outputs)
    for connections in schedule:
        source_copy_ids = {}
        for source in dict.fromkeys(connection.source for connection in connections):
            if depths[source] and source in used_ids:
                source_copy_ids[source] = builder.add_helper_node(source, **builder.nodes[source])
            else:
                source_copy_ids[source] = source
            used_ids.add(source)
        builder.connections += [
            PendingConnection(source_copy_ids[item.source], copy_ids[item.target], item.weight)
            for item in connections
        ]
        copy_ids = source_copy_ids
    return {node_id for node_id, depth in depths.items() if depth <= step_count}


def _schedule_connections(
    builder: GenomeBuilder, depths: dict[int, int], step_count: int
) -> list[list[PendingConnection]]:
    """Return the connections that affect an output in each step, starting with the last step.

    A node has a value from the step `depths[node_id]` on. Raises `InvalidError` if the total
    exceeds `MAX_NODES`.
    """
    incoming = defaultdict(list)
    for connection in builder.connections:
        if connection.enabled:
            incoming[connection.target].append(connection)
    schedule, connection_count = [], 0
    target_ids: Iterable[int] = builder.outputs
    for step in range(step_count, 0, -1):
        connections = [
            item for target in target_ids for item in incoming[target] if depths[item.source] < step
        ]
        connection_count += len(connections)
        if connection_count > MAX_NODES:
            message = f"unrolling activate_time={step_count} creates over {MAX_NODES:,} connections"
            raise InvalidError.from_problem("too-large", "$", message, "Lower activate_time.")
        schedule.append(connections)
        target_ids = dict.fromkeys(connection.source for connection in connections)
    return schedule


FORMATS = [
    Format(
        name="tensorneat",
        summary="TensorNEAT's nodes and conns arrays in an .npz file",
        detect=lambda source: _COLUMNS_BY_WIDTH.keys() <= set(list_arrays(source)),
        read=_read_file,
        read_options=TensorNeatOptions,
    )
]
