"""The captions, tooltips and legend entries of nodes and edges."""

from collections.abc import Sequence
from typing import NamedTuple

from genomekit.model import Node
from genomekit.render.canvas.shapes import Shape
from genomekit.render.network.view import NetworkView, ViewEdge, ViewNode
from genomekit.render.text import format_number, sanitize_text


class LegendEntry(NamedTuple):
    """A `symbol`, centred on y = 0 from x = 0 to `symbol_width`, and its `label`."""

    symbol: Sequence[Shape]
    label: str
    symbol_width: float = 28.0


def describe_activation(view_node: ViewNode) -> str:
    """Return the activation name of `view_node`, with the formula if that adds information."""
    activation, name = view_node.node.activation, view_node.activation_name
    formula = str(activation)
    if activation.formula:
        return formula if name == activation.formula else f"{name}: {formula}"
    # The formula omits a clamp, which is acceptable only if the clamp is too wide to matter.
    bounds = [abs(bound) for bound in (activation.low, activation.high) if bound is not None]
    omits_clamp = min(bounds, default=10) < 10 and "clamp" not in formula
    if view_node.softmax_name or name.lower() == formula or omits_clamp:
        return name
    return formula if formula.startswith(f"{name}(") else f"{name}: {formula}"


def format_exact_number(value: float) -> str:
    """Return the shortest text that parses to `value`."""
    return repr(float(value)).removesuffix(".0")


def format_node_tooltip(view_node: ViewNode) -> str:
    """Return every attribute of `view_node`, one per line, starting with its name."""
    node, name = view_node.node, view_node.name
    if view_node.is_collapsed:
        return f"{name} inputs without a drawn connection"
    lines = [name, f"{view_node.role} node {node.id}" + ", feeds no output" * view_node.is_dead]
    if view_node.role != "input" or not view_node.is_identity:
        lines += [describe_activation(view_node), f"bias {format_exact_number(node.bias)}"]
    if view_node.display_bias != node.bias:
        lines.append(f"standardised {view_node.display_bias:.6g}")
    lines += [f"aggregation {node.aggregation}"] * (node.aggregation != "sum")
    lines += [f"response {format_exact_number(node.response)}"] * (node.response != 1)
    lines += [f"0 until step {node.start + 1}"] * bool(node.start)
    if view_node.value is not None:
        lines.append(f"value {view_node.value:.6g}")
    if view_node.measure is not None:
        lines.append(f"coloured by {view_node.measure:.6g}")
    if view_node.is_changed:
        lines += [str(view_node.change), *_format_changes(view_node.previous_node or node, node)]
    return "\n".join(map(sanitize_text, lines))


def format_edge_tooltip(edge: ViewEdge, view: NetworkView) -> str:
    """Return every attribute of `edge`, one per line, with the node names of `view`."""
    lines = [f"{view.nodes[edge.source].name} → {view.nodes[edge.target].name}"]
    weights = [weight for weight in (edge.weight, edge.previous_weight) if weight is not None]
    lines.append(f"weight {', was '.join(map(format_exact_number, weights))}")
    if (standardized := edge.standardize_weight(edge.weight)) != edge.weight:
        lines.append(f"standardised {standardized:.6g}")
    if edge.measure is not None:
        lines.append(f"{view.measure_label} {edge.measure:.6g}")
    if edge.term is not None:
        lines.append(f"carries {edge.term:.6g}")
    if edge.gate is not None:
        lines.append(f"gated by {view.nodes[edge.gate].name}")
    lines += ["delayed by one step"] * edge.delayed + ["disabled"] * (not edge.enabled)
    lines += [str(edge.change)] * edge.is_changed
    return "\n".join(map(sanitize_text, lines))


def format_edge_label(edge: ViewEdge) -> str:
    """Return the number that is written on `edge`, preceded by its previous one in a diff."""
    if edge.measure is not None:
        return format_number(edge.measure)
    if edge.previous_weight is None:
        return format_number(edge.display_value, signed=True)
    weights = map(edge.standardize_weight, (edge.previous_weight, edge.weight))
    return " → ".join(format_number(weight, signed=True) for weight in weights)


def format_function(view_node: ViewNode) -> str:
    """Return the activation name of `view_node`, preceded by its aggregation unless it is a sum."""
    aggregation, name = view_node.node.aggregation, view_node.activation_name
    return name if aggregation == "sum" else f"{aggregation} → {name}"


def format_parameters(view_node: ViewNode) -> list[str]:
    """Return caption lines for `view_node`: its value, its changes, or its parameters."""
    node = view_node.node
    if view_node.value is not None:
        return [f"= {format_number(view_node.value)}"]
    if view_node.previous_node or view_node.change == "same":
        return _format_changes(view_node.previous_node or node, node)
    response = format_number(node.response)
    bias = view_node.display_bias
    lines = [f"bias {format_number(bias, signed=True)}"] * bool(bias)
    lines += [f"response {response}"] * (response != "1")
    return lines + [f"from step {node.start + 1}"] * bool(node.start)


def _format_changes(before: Node, after: Node) -> list[str]:
    lines = [
        f"{name} {format_number(getattr(before, name))} → {format_number(getattr(after, name))}"
        for name in ("bias", "response", "start")
        if getattr(before, name) != getattr(after, name)
    ]
    if before.activation != after.activation:
        is_redefined = before.activation.formula and before.activation.name == after.activation.name
        name = None if is_redefined else before.activation.name
        lines.append(f"was {name or before.activation}")
    return lines + [f"was {before.aggregation}"] * (before.aggregation != after.aggregation)
