"""Which nodes and connections an overlay shows, and whether its inputs are a column or a grid."""

from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

import numpy as np

from genomekit.graph.conversion import get_layer_node_ids
from genomekit.model import Connection, Genome, LayeredModel, Model, Node
from genomekit.render.canvas.rect import Rect
from genomekit.render.network.paths import PathLimits, keep_strongest_paths
from genomekit.render.network.scaling import find_input_scale, inherit_input_scale
from genomekit.render.network.view import NetworkView
from genomekit.render.network.viewport import (
    MAX_EDGES,
    MIN_LABEL_SIZE,
    VisibleSubgraph,
    count_label_rows,
)

_PREFERRED_LABEL_SIZE = 9.0
_MIN_INPUT_ROWS = 12
"""A column holds this many inputs in any box, if need be without their names."""
_AREA_PER_EDGE, _AREA_PER_HIDDEN_NODE, _HEIGHT_PER_HIDDEN_NODE = 850, 3200, 26
"""In layout units, for a reduced network: 90 edges and 24 nodes, 9 to a layer, at 320 by 240."""
_MAX_CANDIDATE_WEIGHTS = 64
"""Of the weights into one neuron of a layered model, only the largest are searched for paths."""


def should_use_grid(model: Model, box: Rect) -> bool:
    """Return whether the inputs of `model` have no labels, and are too many for one column."""
    max_rows = _count_input_rows(box, _PREFERRED_LABEL_SIZE)
    return model.input_count > max_rows and not any(model.input_labels)


def build_subgraph(model: Model, box: Rect, *, has_grid: bool) -> VisibleSubgraph:
    """Return the part of `model` that is legible in `box`.

    With a grid, it has only the connected inputs. In a column that cannot name all inputs, those
    on the strongest paths keep their rows, and one last row stands for the others.
    """
    select = partial(_select_legible_part, box=box, has_grid=has_grid)
    if isinstance(model, Genome):
        return VisibleSubgraph(model, select)
    subgraph = VisibleSubgraph(_build_candidate_genome(model), select)
    subgraph.edge_count = model.weight_count
    return subgraph


def _count_input_rows(box: Rect, font_size: float) -> int:
    return max(_MIN_INPUT_ROWS, count_label_rows(box, font_size))


def _select_legible_part(view: NetworkView, box: Rect, has_grid: bool) -> NetworkView:
    inputs, constant_count = view.get_nodes("input"), len(view.get_ids("constant"))
    max_inputs = len(inputs)
    if not has_grid and len(inputs) + constant_count > _count_input_rows(box, MIN_LABEL_SIZE):
        max_inputs = _count_input_rows(box, _PREFERRED_LABEL_SIZE) - constant_count - 1
    if len(view.edges) > MAX_EDGES:
        area = box.width * box.height
        limits = PathLimits(
            edges=int(np.clip(area / _AREA_PER_EDGE, 30, MAX_EDGES)),
            inputs=max_inputs,
            hidden_nodes=max(8, int(area / _AREA_PER_HIDDEN_NODE)),
            hidden_nodes_per_depth=max(3, int(box.height / _HEIGHT_PER_HIDDEN_NODE)),
        )
        keep_strongest_paths(view, limits)
    elif len(view.find_connected_ids() & {node.id for node in inputs}) > max_inputs:
        keep_strongest_paths(view, PathLimits(MAX_EDGES, max_inputs, MAX_EDGES, MAX_EDGES))
    if has_grid or max_inputs < len(inputs):
        connected_ids = view.find_connected_ids()
        unused = [node for node in inputs if node.id not in connected_ids]
        for node in unused:
            del view.nodes[node.id]
        if not has_grid:
            name = f"{len(unused):,} more"
            view.nodes[unused[0].id] = replace(unused[0], role="collapsed", name=name)
        elif len(unused) == len(inputs):  # The layout needs a node in its first column.
            view.nodes[unused[0].id] = unused[0]
    return view


def _build_candidate_genome(model: LayeredModel) -> Model:
    """Return the labels and largest weights of `model`, with the ids of `Network.trace`.

    It is only drawn, never run. `to_genome` would take seconds for each million weights.
    """
    layer_ids = get_layer_node_ids(model)
    connections, scale = [], find_input_scale(model)
    for layer, (sources, targets) in zip(model.layers, pairwise(layer_ids), strict=True):
        spreads = scale.spreads if scale and layer is model.layers[0] else 1.0
        for target, weights in zip(targets, layer.weights.T, strict=True):
            rows = np.sort(np.argsort(-np.abs(weights * spreads))[:_MAX_CANDIDATE_WEIGHTS]).tolist()
            connections += [Connection(sources[row], target, float(weights[row])) for row in rows]
    labels = dict(zip(layer_ids[0], model.input_labels, strict=False))
    labels |= zip(layer_ids[-1], model.output_labels, strict=False)
    genome = Genome(
        inputs=tuple(layer_ids[0]),
        outputs=tuple(layer_ids[-1]),
        nodes=tuple(Node(node_id, labels.get(node_id)) for node_id in chain(*layer_ids)),
        connections=tuple(connections),
    )
    return inherit_input_scale(genome, model)
