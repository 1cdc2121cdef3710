"""Read the XML genomes and populations of SharpNEAT 2 and UnityNEAT."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from pydantic import Field

from genomekit.errors import InvalidError
from genomekit.formats.activations import ZERO
from genomekit.formats.builder import GenomeBuilder
from genomekit.formats.containers.source import Source
from genomekit.formats.custom_functions import resolve_option
from genomekit.formats.fields import (
    Fields,
    FieldValidator,
    parse_fitness,
    parse_integer,
    parse_token,
    truncate_repr,
)
from genomekit.formats.plugin import Contents, Entry, ImportContext, StepCount
from genomekit.formats.readers.sharpneat.activations import (
    PRE_2_4_ACTIVATIONS,
    V2_ACTIVATIONS,
    apply_scheme,
)
from genomekit.graph.algorithms import find_cycle
from genomekit.model import Activation, Genome
from genomekit.model.base import MAX_STEPS
from genomekit.options import Options

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_FunctionTable = dict[int, tuple[str, str]]
"""Each function's name and path, by id."""

_NEVER_CLAMPED = {*PRE_2_4_ACTIVATIONS, "LogisticFunction", "LogisticFunctionSteep", "Gaussian"}
"""The functions that predate the option `bounded`, or that always lie in [0, 1]."""


class SharpNeatXmlOptions(Options):
    """What the experiment determines, and the genome's file does not store."""

    steps: StepCount | None = Field(
        None, description="Use the cyclic scheme with this many steps per call."
    )
    bounded: bool | None = Field(
        None, description="Clamp the outputs to [0, 1], as experiments can from 2.4."
    )
    activation: str | None = Field(None, description="The function, if the file lists none.")


@dataclass
class _Experiment:
    """What all networks in one file share."""

    networks: list[Element]
    functions: _FunctionTable
    has_scheme: bool
    """Whether the option `steps` or the config determines `step_count`."""
    step_count: int | None

    @cached_property
    def has_cycle(self) -> bool:
        """Whether any network has a cycle, which shows that all of them use a cyclic scheme."""
        return any(map(_has_cycle, self.networks))


def is_xml_file(source: Source) -> bool:
    """Return whether `source` is XML with the elements `Network` and `Nodes`."""
    return source.head.startswith("<") and "<Network" in source.text and "<Nodes" in source.text


def has_function_list(source: Source) -> bool:
    """Return whether `source` starts like a SharpNEAT file, which may be truncated."""
    return source.head.startswith("<") and "<ActivationFunctions" in source.head


def read_xml_file(source: Source, context: ImportContext) -> Contents:
    """List the networks in `source`. Raises `InvalidError` for invalid XML or a bad config."""
    root = _parse_xml(source, "")
    functions = _read_functions(root)
    step_count = context.options.get("steps") or _read_config_step_count(context)
    is_single_network = root.find("{*}Nodes") is not None
    networks = [root] if is_single_network else root.findall(".//{*}Network")
    has_scheme = "steps" in context.options or context.config is not None
    experiment = _Experiment(networks, functions, has_scheme, step_count)
    entries = []
    for index, network in enumerate(networks):
        build = partial(_build_genome, network, f"//Network[{index + 1}]", experiment)
        entries.append(
            Entry(index, build, parse_fitness(_parse_attributes(network).get("fitness")))
        )
    return Contents(entries)


def _parse_xml(source: Source, path_prefix: str) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    text = source.text.lstrip()
    try:
        return ElementTree.fromstring(text.encode(errors="replace").decode(), forbid_dtd=True)
    except DefusedXmlException:
        line_number, message = 1, "the XML has a DOCTYPE, which SharpNEAT never writes"
        hint = "Remove it."
    except ElementTree.ParseError as error:
        line_number = error.position[0] + source.text.count("\n", 0, len(source.text) - len(text))
        message = f"invalid XML: {str(error).partition(':')[0]}"
        hint = "Correct the syntax there. If the file is truncated, copy it again."
    raise InvalidError.from_problem("bad-xml", f"{path_prefix}line {line_number}", message, hint)


def _parse_attributes(element: Element) -> Fields:
    return {name: parse_token(value.strip()) for name, value in element.attrib.items()}


def _get_local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _read_functions(root: Element) -> _FunctionTable:
    validator, functions = FieldValidator(), _FunctionTable()
    for number, element in enumerate(root.iterfind(".//{*}ActivationFunctions/{*}Fn"), 1):
        path, fields = f"//Fn[{number}]", _parse_attributes(element)
        function_id = validator.read_integer(fields, "id", path)
        name = validator.read_string(fields, "name", path)
        if function_id in functions:
            message = f"duplicate function id {function_id}"
            validator.add_error("duplicate-id", path, message, "Change one of the ids.")
        elif function_id is not None and name is not None:
            functions[function_id] = name, path
    validator.raise_problems()
    return functions


def _read_config_step_count(context: ImportContext) -> int | None:
    """Return the steps per call in the experiment's config, or None if it is acyclic or absent."""
    if context.config is None:
        return None
    path, validator = f"{context.config.name}, //Activation", FieldValidator()
    root = _parse_xml(Source.from_file(context.config), f"{context.config.name}, ")
    sections = [
        {_get_local_name(child): parse_token((child.text or "").strip()) for child in section}
        for section in root.iterfind(".//{*}Activation")
    ]
    if not sections or any(section != sections[0] for section in sections):
        message = "the config does not have exactly one activation scheme"
        raise InvalidError.from_problem(
            "bad-config", path, message, "Pass --option steps=N instead."
        )
    scheme, step_count = validator.read_string(sections[0], "Scheme", path), None
    if scheme in ("CyclicFixedIters", "CyclicRelax"):
        name = "Iters" if scheme == "CyclicFixedIters" else "MaxIters"
        step_count = validator.read_count(sections[0], name, path, MAX_STEPS)
    elif scheme not in (None, "Acyclic"):
        hint = "Use Acyclic, CyclicFixedIters or CyclicRelax."
        validator.add_error("bad-config", path, f"unknown scheme {truncate_repr(scheme)}", hint)
    validator.raise_problems()
    if scheme == "CyclicRelax":
        context.record_guess(
            "CyclicRelax stops at convergence, which a fixed number of steps only approximates",
            f"To run all of its MaxIters steps in each call, pass --option steps={step_count}.",
            steps=step_count,
        )
    return step_count


def _iterate_genes(
    builder: GenomeBuilder, network: Element, path: str, parent_tag: str, tag: str
) -> Iterator[tuple[Fields, str]]:
    """Yield the attributes and the path of each element `parent_tag/tag` in `network`."""
    parent = network.find(f"{{*}}{parent_tag}")
    if parent is None:
        builder.add_error("missing-field", path, f"{parent_tag} is missing", "Add it.")
        return
    for number, element in enumerate(parent, 1):
        gene_path = f"{path}/{parent_tag}/{tag}[{number}]"
        if _get_local_name(element) != tag:
            message = f"expected the element {tag}, got {truncate_repr(element.tag)}"
            builder.add_error("unknown-field", gene_path, message, f"Write {tag}.")
        yield _parse_attributes(element), gene_path


def _build_genome(
    network: Element, path: str, experiment: _Experiment, context: ImportContext
) -> Genome:
    builder = GenomeBuilder("SharpNEAT", context.functions)
    options, functions = context.options, experiment.functions
    if not functions:
        name = options.get("activation", "SteepenedSigmoid").strip()
        activation = resolve_option("activation", name, context.functions, V2_ACTIVATIONS)
        functions = {0: (str(activation.name), path)}
        if "activation" not in options:
            context.record_assumption("used activation=SteepenedSigmoid, as the file lists none")
    sensor_ids = _add_nodes(builder, network, path, functions)
    for fields, gene_path in _iterate_genes(builder, network, path, "Connections", "Con"):
        source, target = (builder.read_integer(fields, name, gene_path) for name in ("src", "tgt"))
        weight = builder.read_number(fields, "wght", gene_path)
        innovation = parse_integer(fields.get("id"))
        builder.add_connection(source, target, weight, gene_path, innovation=innovation)
    builder.check_io_nodes(path)
    builder.check_connections(sensor_ids, allow_duplicates=True)
    names = {builder.nodes[node_id].get("activation", ZERO).name for node_id in builder.outputs}
    apply_scheme(builder, sensor_ids, _resolve_step_count(builder, sensor_ids, experiment, context))
    builder.flush_problems(context)
    if options.get("bounded"):
        builder.transform_outputs(Activation("identity", low=0.0, high=1.0))
    elif "bounded" not in options and not names <= _NEVER_CLAMPED:
        context.record_assumption("did not clamp outputs to [0, 1]; to do so, pass bounded=true")
    fields = _parse_attributes(network)
    key, fitness = parse_integer(fields.get("id")), parse_fitness(fields.get("fitness"))
    return builder.finish_import(context, "2", key=key, fitness=fitness)


def _add_nodes(
    builder: GenomeBuilder, network: Element, network_path: str, functions: _FunctionTable
) -> set[int]:
    """Add the nodes of `network`, and return the ids of its inputs and bias nodes."""
    sensor_ids = set()
    for fields, path in _iterate_genes(builder, network, network_path, "Nodes", "Node"):
        node_id = builder.read_integer(fields, "id", path)
        role = builder.read_string(fields, "type", path)
        if node_id is not None and role in ("bias", "in"):
            sensor_ids.add(node_id)
            node_fields = {"label": "bias", "bias": 1.0} if role == "bias" else {}
        else:
            node_fields = {"activation": _read_activation(builder, fields, functions, path)}
        builder.add_node(node_id, path, **node_fields)
        if node_id is not None and role in ("in", "out"):
            (builder.inputs if role == "in" else builder.outputs).append(node_id)
        elif role not in (None, "bias", "in", "out", "hid"):
            message = f"unknown node type {truncate_repr(role)}"
            builder.add_error("bad-value", f"{path}, type", message, "Use bias, in, out or hid.")
    return sensor_ids


def _read_activation(
    builder: GenomeBuilder, fields: Fields, functions: _FunctionTable, path: str
) -> Activation:
    function_id = builder.read_integer(fields, "fnId", path) if "fnId" in fields else 0
    if function_id is not None and function_id not in functions:
        message, hint = f"there is no function {function_id}", "List it under ActivationFunctions."
        builder.add_error("unknown-function", f"{path}, fnId", message, hint)
    name, function_path = functions.get(function_id or 0, (None, path))
    activation = builder.resolve_activation(name, V2_ACTIVATIONS, function_path)
    if name != "RbfGaussian" or activation.formula:
        return activation
    tokens = str(fields.get("aux", "")).replace(",", " ").split()
    parameters = builder.parse_tokens(tokens, "centre radius", path)
    centre = builder.read_number(parameters, "centre", path, 1.0)
    radius = builder.read_number(parameters, "radius", path, 1.0)
    scale = 4 * math.sqrt(abs(radius))
    if radius < 0 or not math.isfinite(scale * centre):
        message = f"centre={centre} and radius={radius} do not define a Gaussian"
        builder.add_error("bad-value", f"{path}, aux", message, "Correct them.")
        return activation
    return replace(activation, in_scale=scale, in_shift=-scale * centre)


def _resolve_step_count(
    builder: GenomeBuilder, sensor_ids: set[int], experiment: _Experiment, context: ImportContext
) -> int | None:
    """Return the steps per call of the cyclic scheme, or None for the acyclic one."""
    if experiment.has_scheme:
        return experiment.step_count
    if builder.connections and not builder.has_non_sensor_source(sensor_ids):
        return None  # Both schemes give the same outputs.
    if experiment.has_cycle:
        context.record_guess(
            "the file has a cyclic network, and does not store its steps per call (guessed 1)",
            "Pass the experiment's XML as --config, or its Iters as --option steps=N, "
            "which is usually 1 to 4.",
            steps=1,
        )
        return 1
    context.record_assumption("used the acyclic scheme, since no network in the file has a cycle")
    return None


def _has_cycle(network: Element) -> bool:
    edges = []
    for fields in map(_parse_attributes, network.iterfind("{*}Connections/*")):
        source, target = parse_integer(fields.get("src")), parse_integer(fields.get("tgt"))
        if source is not None and target is not None:
            edges.append((source, target))
    return bool(find_cycle((), edges))
