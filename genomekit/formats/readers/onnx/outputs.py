"""Selection of the output to read from an ONNX graph that has several."""

from collections.abc import Mapping

from onnx import GraphProto, NodeProto, TensorProto

from genomekit.errors import UsageError, suggest_name
from genomekit.formats.plugin import ImportContext
from genomekit.graph.algorithms import build_digraph

# An undefined element type is that of a sequence of maps, in which skl2onnx gives probabilities.
_SCORE_TYPES = (
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.FLOAT16,
    TensorProto.BFLOAT16,
    TensorProto.UNDEFINED,
)
_INDEX_OPERATORS = ("Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze")
_MAX_CANDIDATES = 100
_MAX_LISTED_CANDIDATES = 8


def select_output(graph: GraphProto, context: ImportContext) -> str:
    """Return the name of the tensor to trace: a graph output, or the logits of an index output.

    An ambiguous choice is recorded as a guess in `context`. Raises `UsageError` if the option
    `output` names no output of `graph`.
    """
    producers = {name: node for node in graph.node for name in node.output}
    is_index = {x.name: x.type.tensor_type.elem_type not in _SCORE_TYPES for x in graph.output}
    name: str | None = context.options.get("output")
    if name is None:
        candidates = list(is_index)[:_MAX_CANDIDATES]
        if any(is_index.values()):
            # An index from the same last layers as a float output is that output's class label.
            last_layers = _find_last_layers(candidates, producers)
            score_layers = [last_layers[x] for x in candidates if not is_index[x]]
            candidates = [
                x for x in candidates if not (is_index[x] and last_layers[x] in score_layers)
            ]
        name = candidates[0]
        if len(candidates) > 1 or is_index[name]:
            descriptions = [f"{x!r}{' (an index)' * is_index[x]}" for x in candidates]
            context.record_guess(
                f"the graph's outputs are {', '.join(descriptions[:_MAX_LISTED_CANDIDATES])}, "
                "and a network has one row of numbers",
                "Name the one to read with --option output=NAME. An index, such as a policy's "
                "action, is read as the logits that it is chosen from.",
                output=name,
            )
    elif name not in is_index:
        raise UsageError(f"the graph has no output {name!r}. {suggest_name(name, is_index)}")
    return _find_logits(name, producers) if is_index[name] else name


def _find_last_layers(
    tensors: list[str], producers: Mapping[str, NodeProto]
) -> dict[str, set[str]]:
    """Return, for each of `tensors`, the nearest matrix products among its ancestors."""
    import networkx as nx

    products = {name for name, node in producers.items() if node.op_type in ("Gemm", "MatMul")}
    edges = [(x, name) for name in producers.keys() - products for x in producers[name].input]
    graph = build_digraph(tensors, edges)
    return {name: products & {name, *nx.ancestors(graph, name)} for name in tensors}


def _find_logits(index_tensor: str, producers: Mapping[str, NodeProto]) -> str:
    """Return the tensor whose argmax is `index_tensor`, or `index_tensor` if there is none."""

    def skip_operators(name: str, *operators: str) -> str:
        for _ in producers:  # The bound stops a cycle in a damaged graph.
            if name not in producers or producers[name].op_type not in operators:
                break
            name = producers[name].input[0]
        return name

    argmax = producers.get(skip_operators(index_tensor, *_INDEX_OPERATORS))
    if argmax is None or argmax.op_type != "ArgMax":
        return index_tensor
    logits = skip_operators(argmax.input[0], "Softmax", "LogSoftmax")
    # PyTorch's Categorical subtracts the logarithm of the sum of exponentials.
    if (difference := producers.get(logits)) and difference.op_type == "Sub":
        offset = producers.get(difference.input[1])
        if offset and offset.op_type == "ReduceLogSumExp":
            return str(difference.input[0])
    return logits
