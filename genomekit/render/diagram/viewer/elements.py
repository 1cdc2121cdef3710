"""The nodes, connections and heat maps of a drawing, as data for the viewer's scripts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from genomekit.model import Genome, LayeredModel, Model
from genomekit.render.canvas.shapes import Group, Line, compute_bounds
from genomekit.render.diagram.adjacency_matrix import list_matrix_edges
from genomekit.render.diagram.subjects import (
    AdjacencySubject,
    BarSubject,
    GridSubject,
    MatrixSubject,
)
from genomekit.render.diagram.viewer.execution import MAX_EMBEDDED_CONNECTIONS
from genomekit.render.network.labels import (
    format_edge_tooltip,
    format_exact_number,
    format_node_tooltip,
)
from genomekit.render.network.view import ViewEdge, ViewNode

type JsonRecord = dict[str, Any]

_MAX_FADED_OPACITY = 0.2
"""A fainter line is a weak connection of a dense network, which a selection highlights."""


class ElementCollector:
    """Describes the subjects of a drawing. Bounds are left, top, width and height.

    Args:
        model: The stored network, or None if its parameters are not embedded in the page.
        value_indexes: See `index_node_values`. Empty if the page does not run a genome.
        output_index: The only output that is drawn, if there is one.
    """

    def __init__(
        self, model: Model | None, value_indexes: Mapping[int, int], output_index: int | None
    ) -> None:
        self._model, self._value_indexes, self._output_index = model, value_indexes, output_index
        self._nodes: dict[int, JsonRecord] = {}
        self._edges: list[JsonRecord] = []
        self._edge_indexes: dict[int, int] = {}  # By the `id` of the `ViewEdge`.
        self._heat_maps: list[JsonRecord] = []

    def get_page_data(self) -> dict[str, object]:
        """Return the records of the groups that `collect_group` has visited."""
        return {"nodes": [*self._nodes.values()], "edges": self._edges, "heatMaps": self._heat_maps}

    def collect_group(self, group: Group, offset: complex = 0j) -> Group:
        """Record the subjects in `group`. Return it with keys to the records, and no tooltips."""
        offset += group.offset
        data = dict(group.data)
        match group.subject:
            case GridSubject() as grid:
                self._add_grid(grid, offset)
            case ViewNode() as node:
                if node.id not in self._nodes:  # An input grid has added its cells.
                    self._add_node(node, _measure_first_shape(group, offset))
            case ViewEdge() as edge:
                data["edge"] = self._add_edge(edge, group.tooltip)
                if isinstance(line := group.items[0], Line) and line.opacity < _MAX_FADED_OPACITY:
                    data["faded"] = "negative" if edge.display_value < 0 else "positive"
            case BarSubject() | MatrixSubject() | AdjacencySubject() as subject:
                data = {"heat-map": len(self._heat_maps)}
                bounds = _measure_first_shape(group, offset)
                record = {"bounds": bounds, "lines": (group.tooltip or "").splitlines()}
                self._heat_maps.append(record | self._describe_cells(subject, bounds))
        items = [self.collect_group(i, offset) if isinstance(i, Group) else i for i in group.items]
        return replace(group, items=items, tooltip=None, data=data)

    def _add_node(self, node: ViewNode, bounds: list[float]) -> None:
        names = [node.activation_name, node.node.activation.shape, node.node.aggregation]
        is_computed = node.role in ("hidden", "output")
        self._nodes[node.id] = {
            "id": node.id,
            "role": node.role,
            "lines": format_node_tooltip(node).split("\n"),
            "parameters": {
                "bias": format_exact_number(node.node.bias),
                "response": format_exact_number(node.node.response),
            },
            "functions": names if is_computed else [],
            "bounds": bounds,
            "valueIndex": None if node.is_collapsed else self._value_indexes.get(node.id),
        }

    def _add_edge(self, edge: ViewEdge, tooltip: str | None) -> int:
        index = self._edge_indexes.setdefault(id(edge), len(self._edges))
        if index == len(self._edges):
            record = {
                "sourceId": edge.source,
                "targetId": edge.target,
                "gateId": edge.gate,
                "lines": (tooltip or "").split("\n"),
                "parameters": {"weight": format_exact_number(edge.weight)},
                "magnitude": min(1e308, edge.magnitude),
                "isEnabled": edge.enabled,
                "term": self._describe_term(edge),
            }
            if edge.source_centre or edge.target_unit != 1:
                record |= {"sourceCentre": edge.source_centre, "targetUnit": edge.target_unit}
            self._edges.append(record)
        return index

    def _describe_term(self, edge: ViewEdge) -> list[object] | None:
        """Return the weight, the delay, and the value indexes of the source and of any gate."""
        if not isinstance(self._model, Genome) or edge.connection_index is None:
            return None
        connection, indexes = self._model.connections[edge.connection_index], self._value_indexes
        if not connection.enabled or not indexes:
            return None
        gate_index = None if connection.gate is None else indexes[connection.gate]
        return [connection.weight, connection.delayed, indexes[connection.source], gate_index]

    def _add_grid(self, grid: GridSubject, offset: complex) -> None:
        size = grid.pitch * (1 + 1j)
        for (row, column), index in np.ndenumerate(grid.cells):
            if index >= 0:
                centre = offset + grid.origin + grid.pitch * complex(column, row)
                node = grid.inputs[int(index)]
                self._add_node(node, _list_bounds(centre - size / 2, size))
                self._nodes[node.id]["isCell"] = True

    def _describe_cells(
        self, subject: BarSubject | MatrixSubject | AdjacencySubject, bounds: list[float]
    ) -> JsonRecord:
        if isinstance(subject, AdjacencySubject):
            is_embedded = len(subject.view.edges) <= MAX_EMBEDDED_CONNECTIONS
            return self._describe_adjacency(subject, bounds) if is_embedded else {"kind": "summary"}
        model = self._model
        if not isinstance(model, LayeredModel):
            return {"kind": "summary"}
        size_index = (
            subject.size_index if isinstance(subject, BarSubject) else subject.layer_index + 1
        )
        first, count = 0, model.sizes[size_index]
        if self._output_index is not None and size_index == len(model.layers):
            first, count = self._output_index, 1
        record = {"sizeIndex": size_index, "firstNeuron": first, "neuronCount": count}
        if isinstance(subject, BarSubject):
            return record | {"kind": "bar"}
        stored = model.layers[subject.layer_index].weights[:, first : first + count]
        drawn = subject.layer.weights
        tiles = subject.tile_indexes
        return record | {
            "kind": "matrix",
            "drawnValues": None if np.array_equal(drawn, stored) else drawn.T.tolist(),
            "tiles": None if tiles is None else np.nan_to_num(tiles, nan=-1).astype(int).tolist(),
        }

    def _describe_adjacency(self, subject: AdjacencySubject, bounds: list[float]) -> JsonRecord:
        view, rows, columns, (row_count, column_count) = subject
        corner, width, height = complex(*bounds[:2]), *bounds[2:]
        for node_id, node in view.nodes.items():
            if cells := rows.get(node_id):
                step = 1j * height / row_count
                size = width + step * (cells.stop - cells.start)
            else:
                cells, step = columns.get(node_id, slice(0, 0)), complex(width / column_count)
                size = 1j * height + step * (cells.stop - cells.start)
            self._add_node(node, _list_bounds(corner + step * cells.start, size))
        regions = [
            [
                self._add_edge(edge, format_edge_tooltip(edge, view)),
                *(rows[edge.source].start, rows[edge.source].stop),
                *(columns[edge.target].start, columns[edge.target].stop),
            ]
            for edge in list_matrix_edges(view)
        ]
        return {"kind": "adjacency", "shape": subject.shape, "regions": regions}


def _measure_first_shape(group: Group, offset: complex) -> list[float]:
    top_left, bottom_right = compute_bounds(Group(group.items[:1], offset))
    return _list_bounds(top_left, bottom_right - top_left)


def _list_bounds(corner: complex, size: complex) -> list[float]:
    return [round(value, 2) for value in (corner.real, corner.imag, size.real, size.imag)]
