"""An evaluator written from schemas/README.md alone, sharing no code with the package."""

import math
import re
import statistics
from pathlib import Path

SPECIFICATION = (Path(__file__).parents[2] / "schemas" / "README.md").read_text(encoding="utf-8")
FORMULAS = {
    name: (formula, float(default or 0))
    for name, formula, default in re.findall(
        r"^\| `(\w+)` \| `(.*x.*)` \| ([\d.]*) \|$", SPECIFICATION, re.MULTILINE
    )
}
AGGREGATIONS = {
    "sum": sum,
    "product": math.prod,
    "max": max,
    "min": min,
    "mean": statistics.fmean,
    "median": statistics.median,
    "maxabs": lambda terms: max(terms, key=abs),
}


def apply_activation(activation, x):
    fields = {"shape": activation} if isinstance(activation, str) else activation
    x = fields.get("in_scale", 1) * x + fields.get("in_shift", 0)
    x = min(max(x, fields.get("low", -math.inf)), fields.get("high", math.inf))
    formula, default = FORMULAS[fields["shape"]]
    *bindings, result = formula.split("; ")
    scope = vars(math) | {"x": x, "p": fields.get("parameter", default)}
    exec("\n".join([*bindings, f"result = {result}"]), scope)
    return fields.get("out_scale", 1) * scope["result"] + fields.get("out_shift", 0)


def run_document(document, rows):
    """Return the outputs of the parsed JSON `document` for consecutive calls on `rows`."""
    nodes = {node["id"]: node for node in document["nodes"]}
    previous, clock, outputs = dict.fromkeys(nodes, 0.0), 0, []
    for row in rows:
        inputs = dict(zip(document["inputs"], row, strict=True))
        for _ in range(document.get("steps", 1) + (document.get("warmup", 0) if clock == 0 else 0)):
            previous = _run_step(document, nodes, inputs, previous, clock)
            clock += 1
        outputs.append([previous[node] for node in document["outputs"]])
    return outputs


def _run_step(document, nodes, inputs, previous, clock):
    values = {}

    def compute_term(connection):
        source_id = connection["source"]
        source = previous[source_id] if connection.get("delayed") else compute_value(source_id)
        gate = compute_value(connection["gate"]) if "gate" in connection else 1
        return connection["weight"] * source * gate

    def compute_value(node_id):
        if node_id not in values:
            node = nodes[node_id]
            connections = [c for c in document.get("connections", []) if c["target"] == node_id]
            terms = [compute_term(c) for c in connections if c.get("enabled", True)]
            terms = [inputs[node_id]] if node_id in inputs else terms
            total = AGGREGATIONS[node.get("aggregation", "sum")](terms) if terms else 0
            total = math.nan if any(map(math.isnan, terms)) else total
            x = node.get("bias", 0) + node.get("response", 1) * total
            result = apply_activation(node.get("activation", "identity"), x)
            values[node_id] = 0 if clock < node.get("start", 0) else result
        return values[node_id]

    return {node_id: compute_value(node_id) for node_id in nodes}
