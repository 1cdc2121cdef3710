"""The parts of a model that an export drops."""

from collections.abc import Collection

from genomekit.graph.structure import dead_nodes
from genomekit.model import Genome, Model

RECORD_FIELDS = ("name", "task", "fitness", "key", "provenance", "examples", "metadata")
_MAX_LISTED_IDS = 10


def list_dropped_fields(model: Model, retained: Collection[str] = ()) -> list[str]:
    """Describe what `model` has besides its computation, except the fields in `retained`.

    `retained` may name any of `RECORD_FIELDS`, "innovation" and "labels".
    """
    descriptions = []
    if isinstance(model, Genome):
        if dead_ids := sorted(dead_nodes(model)):
            ids = ", ".join(map(str, dead_ids[:_MAX_LISTED_IDS]))
            ids += ", ..." * (len(dead_ids) > _MAX_LISTED_IDS)
            descriptions.append(f"dead node{'s' * (len(dead_ids) > 1)} {ids}")
        if count := sum(not connection.enabled for connection in model.connections):
            descriptions.append(f"{count} disabled connection{'s' * (count > 1)}")
        has_innovations = any(c.innovation is not None for c in model.connections)
        if has_innovations and "innovation" not in retained:
            descriptions.append("innovation numbers")
        if any(model.node_by_id[node_id].label for node_id in model.hidden):
            descriptions.append("the labels of hidden nodes")
    if "labels" not in retained and any((*model.input_labels, *model.output_labels)):
        descriptions.append("the names of inputs and outputs")
    names = [x for x in RECORD_FIELDS if x not in retained and getattr(model, x) not in (None, {})]
    return [*descriptions, f"its {', '.join(names)}"] if names else descriptions
