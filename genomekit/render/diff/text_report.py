"""A diff as text."""

from collections.abc import Callable, Sized
from typing import Any

from genomekit.graph.diff import LayerChange, NetworkChanges, list_changed_fields
from genomekit.model import Connection, Genome, Model, Node
from genomekit.model.labels import get_input_names, get_output_names
from genomekit.render.diff.json_report import serialize_layer_change
from genomekit.render.text import format_count, sanitize_text
from genomekit.runtime.comparison import OutputDifference


def summarize_changes(changes: NetworkChanges) -> str:
    """Return one line with the number of `changes` of each kind."""
    groups: dict[str, dict[str, Sized]] = {
        "Nodes": {
            "added": changes.added_nodes,
            "removed": changes.removed_nodes,
            "changed": changes.changed_nodes,
        },
        "Connections": {
            "added": changes.added_connections,
            "removed": changes.removed_connections,
            "reweighted": changes.reweighted_connections,
            "enabled": changes.enabled_connections,
            "disabled": changes.disabled_connections,
        },
        "Layers": {"changed": changes.layers},
    }
    sentences = [
        f"{name}: {', '.join(f'{len(items):,} {kind}' for kind, items in kinds.items() if items)}."
        for name, kinds in groups.items()
        if any(kinds.values())
    ]
    sentences += [f"{name.capitalize()}: {a} → {b}." for name, (a, b) in changes.settings.items()]
    return " ".join(sentences) or "No differences."


def list_changes(
    changes: NetworkChanges, before: Model, after: Model, max_lines: int | None
) -> list[str]:
    """Return at most `max_lines` per kind of `changes`, with node names from both models."""
    names: dict[int, str] = {}
    for model in before, after:
        if isinstance(model, Genome):
            names |= {node.id: node.label for node in model.nodes if node.label}
            names |= zip(model.inputs, get_input_names(model), strict=True)
            names |= zip(model.outputs, get_output_names(model), strict=True)

    def get_name(node_id: int) -> str:
        return sanitize_text(names.get(node_id, f"#{node_id}"))

    def format_node(node: Node) -> str:
        return f"{get_name(node.id)}: {node.activation}, bias {node.bias:.6g}"

    def format_node_change(pair: tuple[Node, Node]) -> str:
        parts = [
            f"{field} {_format_change(*(getattr(node, field) for node in pair))}"
            for field in list_changed_fields(*pair)
        ]
        return f"{get_name(pair[1].id)}: {', '.join(parts)}"

    def format_endpoints(connection: Connection) -> str:
        text = f"{get_name(connection.source)} → {get_name(connection.target)}"
        text += ", delayed" * connection.delayed
        return text if connection.gate is None else f"{text}, gated by {get_name(connection.gate)}"

    def format_connection(connection: Connection) -> str:
        suffix = "" if connection.enabled else ", disabled"
        return f"{format_endpoints(connection)}: weight {connection.weight:.6g}{suffix}"

    def format_weight_change(pair: tuple[Connection, Connection]) -> str:
        return f"{format_endpoints(pair[1])}: {_format_change(pair[0].weight, pair[1].weight)}"

    sections: list[tuple[str, list[Any], Callable[[Any], str]]] = [
        ("+ node", changes.added_nodes, format_node),
        ("- node", changes.removed_nodes, lambda node: get_name(node.id)),
        ("~ node", changes.changed_nodes, format_node_change),
        ("+", changes.added_connections, format_connection),
        ("-", changes.removed_connections, format_connection),
        ("+", changes.enabled_connections, lambda item: f"{format_endpoints(item)}: enabled"),
        ("-", changes.disabled_connections, lambda item: f"{format_endpoints(item)}: disabled"),
        ("~", changes.reweighted_connections, format_weight_change),
        ("~ layer", changes.layers, _format_layer_change),
    ]
    lines = []
    for prefix, items, format_item in sections:
        lines += [f"  {prefix} {format_item(item)}" for item in items[:max_lines]]
        if max_lines is not None and len(items) > max_lines:
            lines.append(f"  {prefix} ... and {len(items) - max_lines:,} more")
    return lines


def describe_output_difference(difference: OutputDifference, model: Model) -> str:
    """Return one sentence on `difference`, naming the output of `model` that differs most."""
    rows, largest = f"{format_count(difference.row_count, 'row')} of inputs", difference.largest
    if largest == 0:
        return f"Outputs are equal on {rows}."
    name = sanitize_text(get_output_names(model)[difference.largest_by_output.index(largest)])
    statistics = f"up to {largest:.3g} ({name}), {difference.mean:.3g} on average"
    return f"Outputs differ by {statistics}, on {rows}."


def _format_change(before: object, after: object) -> str:
    """Return `before → after`, with enough digits to distinguish two floats."""
    if isinstance(before, float) and f"{before:.6g}" != f"{after:.6g}":
        return f"{before:.6g} → {after:.6g}"
    return f"{before!r} → {after!r}" if str(before) == str(after) else f"{before} → {after}"


def _format_layer_change(change: LayerChange) -> str:
    data = serialize_layer_change(change)
    old, new = data["before"], data["after"]
    prefix = "" if old == new else f"{old} → {new}; "
    return (
        f"{change.layer_index}: {prefix}{data['changed_weights']:,} weights and "
        f"{data['changed_biases']:,} biases differ, by up to {data['largest_change']:.3g}"
    )
