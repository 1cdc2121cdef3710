"""A diff as JSON data."""

import math
from typing import Any

import numpy as np

from genomekit.graph.diff import LayerChange, NetworkChanges
from genomekit.model import Connection, Layer, Node
from genomekit.runtime.comparison import OutputDifference


def build_report(
    changes: NetworkChanges, outputs: OutputDifference | None, not_compared: str | None
) -> dict[str, Any]:
    """Return the data of `genomekit diff --json` for the attributes of a `Diff`."""
    return {
        "same": not changes,
        "nodes": {
            "added": list(map(_serialize_node, changes.added_nodes)),
            "removed": list(map(_serialize_node, changes.removed_nodes)),
            "changed": [
                {"id": new.id, "before": _serialize_node(old), "after": _serialize_node(new)}
                for old, new in changes.changed_nodes
            ],
        },
        "connections": {
            "added": list(map(_serialize_connection, changes.added_connections)),
            "removed": list(map(_serialize_connection, changes.removed_connections)),
            "reweighted": [
                _serialize_connection(new) | {"was": old.weight}
                for old, new in changes.reweighted_connections
            ],
            "enabled": list(map(_serialize_connection, changes.enabled_connections)),
            "disabled": list(map(_serialize_connection, changes.disabled_connections)),
        },
        "layers": list(map(serialize_layer_change, changes.layers)),
        "settings": {name: {"before": a, "after": b} for name, (a, b) in changes.settings.items()},
        "outputs": outputs
        and {
            "rows": outputs.row_count,
            "largest_difference": _serialize_float(outputs.largest),
            "mean_difference": _serialize_float(outputs.mean),
            "largest_by_output": list(map(_serialize_float, outputs.largest_by_output)),
        },
        "not_compared": not_compared,
    }


def serialize_layer_change(change: LayerChange) -> dict[str, Any]:
    """Return the shapes and activations in `change`, and statistics of its differences."""
    weight_delta, bias_delta = change.weight_delta, change.bias_delta
    return {
        "position": change.layer_index,
        "before": _describe_layer(change.before),
        "after": _describe_layer(change.after),
        "changed_weights": int(np.count_nonzero(weight_delta)),
        "changed_biases": int(np.count_nonzero(bias_delta)),
        "largest_change": float(max(np.abs(weight_delta).max(), np.abs(bias_delta).max())),
    }


def _describe_layer(layer: Layer) -> str:
    input_count, output_count = layer.weights.shape
    suffix = f", {layer.softmax_name}" if layer.softmax else ""
    return f"{input_count} × {output_count} {layer.activation}{suffix}"


def _serialize_node(node: Node) -> dict[str, Any]:
    fields = "id", "label", "aggregation", "bias", "response", "start"
    return {name: getattr(node, name) for name in fields} | {"activation": str(node.activation)}


def _serialize_connection(connection: Connection) -> dict[str, Any]:
    fields = "source", "target", "weight", "delayed", "gate", "enabled"
    return {name: getattr(connection, name) for name in fields}


def _serialize_float(value: float) -> float | None:
    return value if math.isfinite(value) else None
