"""Symbolic execution of an ONNX graph, which yields a layered model."""

import json
import math
from functools import partial
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import GraphProto, ModelProto, NodeProto, helper

from genomekit.errors import GenomekitError, InvalidError, UnsupportedError
from genomekit.formats.containers.source import Source
from genomekit.formats.plugin import Contents, Entry, ImportContext
from genomekit.formats.readers.layered.chain import DenseChain, NotDenseError
from genomekit.formats.readers.onnx.elementwise import TracedTensor, trace_operator
from genomekit.formats.readers.onnx.external_data import embed_external_data
from genomekit.formats.readers.onnx.operators import read_tensor
from genomekit.formats.readers.onnx.outputs import select_output
from genomekit.formats.readers.onnx.shapes import infer_shape
from genomekit.model import LayeredModel
from genomekit.model.base import MAX_NODES

_MAX_OPERATORS = 10_000


def parse_model(source: Source, context: ImportContext) -> Contents:
    """Return the one network in an ONNX file. Raises `InvalidError` if it is damaged."""
    proto = ModelProto()
    try:
        proto.ParseFromString(source.data)
    except DecodeError:
        raise _make_damage_error("it is truncated, or not ONNX") from None
    try:
        context.sibling_files |= embed_external_data(proto.graph, source.path)
    except GenomekitError:
        raise
    except (TypeError, ValueError) as error:
        raise _make_damage_error(f"invalid external data: {str(error)[:200]}") from None
    return Contents([Entry(0, partial(_build_model, proto))])


def _build_model(proto: ModelProto, context: ImportContext) -> LayeredModel:
    try:
        with np.errstate(all="ignore"):
            layers = _trace_graph(proto, context).build_layers()
        labels: dict[str, Any] = {
            entry.key: json.loads(entry.value)
            for entry in proto.metadata_props
            if entry.key in ("input_labels", "output_labels") and proto.producer_name == "genomekit"
        }
    except GenomekitError:
        raise
    except NotDenseError as error:
        raise _make_unsupported_error("$", f"the graph {error}") from None
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise _make_damage_error(f"{type(error).__name__}: {str(error)[:200]}") from None
    tool, release = str(proto.producer_name) or "ONNX", str(proto.producer_version) or None
    return LayeredModel(layers=layers, provenance=context.build_provenance(tool, release), **labels)


def _trace_graph(proto: ModelProto, context: ImportContext) -> DenseChain:
    graph = proto.graph
    if len(graph.node) > _MAX_OPERATORS:
        raise NotDenseError(f"has {len(graph.node):,} operators, over {_MAX_OPERATORS:,}")
    values: dict[str, Any] = {tensor.name: read_tensor(tensor) for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in values]
    if len(inputs) != 1 or not graph.output:
        raise NotDenseError(
            f"has {len(inputs)} inputs and {len(graph.output)} outputs, "
            "expected 1 input and at least 1 output"
        )
    sizes = [size.dim_value for size in inputs[0].type.tensor_type.shape.dim]
    width = math.prod(sizes[1:] or sizes)
    if not sizes or not 0 < width <= MAX_NODES:
        raise NotDenseError(f"has the input shape {sizes}, expected 1 to {MAX_NODES:,} features")
    values[inputs[0].name] = TracedTensor.from_chain(DenseChain.from_layers((), width))
    shapes = {inputs[0].name: (max(sizes[0], 1), *sizes[1:])}  # A symbolic batch size becomes 1.
    opset = max((x.version for x in proto.opset_import if x.domain in ("", "ai.onnx")), default=13)
    output = select_output(graph, context)
    for node in _list_required_nodes(graph, output):
        try:
            operands = [values[name] if name else None for name in node.input]
            attributes = {x.name: helper.get_attribute_value(x) for x in node.attribute}
            values[node.output[0]] = result = trace_operator(node, operands, attributes)
            if isinstance(result, TracedTensor):
                input_shape = max((shapes[x] for x in node.input if x in shapes), key=len)
                shapes[node.output[0]] = infer_shape(
                    node.op_type, attributes, operands, input_shape, result.root.width, opset
                )
        except NotDenseError as error:
            path = f"node {node.name!r}"
            raise _make_unsupported_error(path, f"{node.op_type} {error}") from None
    result = values[output]
    if not isinstance(result, TracedTensor):
        raise NotDenseError(f"has the constant output {output!r}")
    return result.build_chain()


def _list_required_nodes(graph: GraphProto, output: str) -> list[NodeProto]:
    """Return the nodes that `output` depends on. ONNX lists nodes in topological order."""
    required_tensors, nodes = {output}, []
    for node in reversed(graph.node):
        if required_tensors.intersection(node.output):
            required_tensors.update(node.input)
            nodes.append(node)
    return nodes[::-1]


def _make_unsupported_error(path: str, message: str) -> UnsupportedError:
    hint = "Only graphs that are one chain of dense layers are read."
    return UnsupportedError.from_problem("unsupported", path, message, hint)


def _make_damage_error(cause: str) -> InvalidError:
    message = f"the ONNX file is damaged ({cause})"
    return InvalidError.from_problem("damaged", "$", message, "Copy or export it again.")
