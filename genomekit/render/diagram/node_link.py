"""The node-link diagram: one symbol per node and one line per connection."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from genomekit.render.canvas.shapes import Group, Shape
from genomekit.render.diagram.detail_levels import NodeArrangement, NodeArranger
from genomekit.render.diagram.edge_annotations import AnnotationPlacer
from genomekit.render.diagram.input_grid import GridCells, InputGrid, arrange_row_cells
from genomekit.render.diagram.page import PageContent
from genomekit.render.diagram.reduction import count_foreground_edges
from genomekit.render.network.columns import get_column_indexes
from genomekit.render.network.edge_style import GATE_LINE_WIDTH, EdgeStyle
from genomekit.render.network.layout import LayoutEdge, PrintArea, compute_layout
from genomekit.render.network.routing import evaluate_curve, route_edges
from genomekit.render.network.selection import collapse_unused_inputs, split_background_edges
from genomekit.render.network.view import NetworkView, ViewEdge
from genomekit.render.theme import Theme

_MAX_INPUT_ROWS = 64
_PRINT_ROW_HEIGHT = 16.0
_PRINT_LINE_SCALE = 0.7


def draw_node_link(
    view: NetworkView,
    theme: Theme,
    cells: GridCells | None,
    node_fills: Mapping[int, str],
    area: PrintArea | None,
    *,
    everything: bool,
    fade_weak_edges: bool,
) -> PageContent | None:
    """Lay out and draw `view`, with its inputs as a grid if there are `cells` or too many rows.

    With `fade_weak_edges`, only the strongest edges of a dense network have their full style.
    Returns None if no level of detail fits `area`.
    """
    notes = []
    if cells is None and not everything:
        collapsed = collapse_unused_inputs(view)
        max_rows = _MAX_INPUT_ROWS if area is None else area.max_height / _PRINT_ROW_HEIGHT - 3
        if len(collapsed.get_ids("input", "collapsed")) <= max_rows:
            view = collapsed
        else:
            cells = arrange_row_cells(len(view.get_ids("input")))
            notes.append(f"Inputs are in rows of {cells.shape[1]}, without their names.")
    grid = None if cells is None else InputGrid(view, cells, area)
    if grid and all(node.value is None and node.measure is None for node in view.nodes.values()):
        notes.append("A cell has the colour of its strongest connection; grey ones have none here.")
    count = count_foreground_edges(view, area) if fade_weak_edges else len(view.edges)
    foreground, background = split_background_edges(view, count)

    arranger = NodeArranger(view, theme, grid, node_fills)
    edge_style = EdgeStyle(foreground, theme, _PRINT_LINE_SCALE if area else 1.0)
    for arrangement in (
        arranger.arrange_for_print(area) if area else [arranger.arrange_for_screen(everything)]
    ):
        draw = partial(_draw_network, foreground, background, arranger, arrangement, edge_style)
        shapes = draw(area)
        if area and (excess := area.measure_excess(shapes)):  # An arc extends past the labels.
            shapes = draw(PrintArea(area.width - excess - 2))
        if not (area and area.measure_excess(shapes)):
            node_style = arrangement.style
            legend = [*edge_style.build_legend(), *node_style.build_legend()]
            style_note = " ".join([*node_style.list_notes(), *notes, *edge_style.list_notes()])
            return PageContent(shapes, legend, [style_note, *foreground.notes])
    return None


def _draw_network(
    view: NetworkView,
    background: list[ViewEdge],
    arranger: NodeArranger,
    arrangement: NodeArrangement,
    edge_style: EdgeStyle,
    area: PrintArea | None,
) -> Group:
    """Return the shapes of `view`, above the `background` edges, which do not affect the layout."""
    (node_style, columns, extents), grid, theme = arrangement, arranger.grid, arranger.theme
    column_indexes = get_column_indexes(columns)
    edges = sorted(view.edges, key=lambda e: (e.enabled, e.change != "same", e.magnitude))
    strokes = [edge_style.get_stroke(edge) for edge in edges]
    layout_edges = []
    for edge, stroke in zip(edges, strokes, strict=True):
        is_forward = column_indexes[edge.source] < column_indexes[edge.target]
        has_arrow = edge_style.has_forward_arrows or not is_forward
        arrow_length = edge_style.get_arrow_length(stroke) if has_arrow else 0.0
        layout_edges.append(LayoutEdge(edge.source, edge.target, stroke.width, arrow_length))
    gates = {index: edge.gate for index, edge in enumerate(edges) if edge.gate is not None}
    layout_edges += [LayoutEdge(gates[i], edges[i].target, GATE_LINE_WIDTH) for i in gates]
    fixed_ys = grid.get_fixed_ys(columns[0], extents) if grid else None
    layout = compute_layout(columns, layout_edges, extents, fixed_ys, area)
    splines = route_edges(layout, layout_edges, extents)
    lines = [s._replace(points=spline) for s, spline in zip(strokes, splines, strict=False)]

    items: list[Shape | Group] = [grid.draw_cells(node_style, theme)] if grid else []
    direct_layout = replace(layout, waypoints=[[] for _ in background])
    direct_edges = [LayoutEdge(edge.source, edge.target, 0.0) for edge in background]
    direct_splines = route_edges(direct_layout, direct_edges, extents)
    items += map(edge_style.draw_background_edge, background, direct_splines, strict=True)
    arrow_lengths = [edge.arrow_length for edge in layout_edges]
    items += map(edge_style.draw_edge, edges, lines, arrow_lengths, strict=False)
    placer = AnnotationPlacer(allow_overlap=area is None)
    for index, spline in zip(gates, splines[len(edges) :], strict=True):
        items.append(edge_style.draw_gate(edges[index], placer.attach_gate(spline, splines[index])))

    # Arcs between outputs bulge to the right, and the output names must start beyond them.
    positions, output_ids = layout.positions, set(columns[-1])
    bulges = [
        evaluate_curve(spline, 0.5)[0].real - positions[source].real - extents[source].radius
        for (source, target, _, _), spline in zip(layout_edges, splines, strict=True)
        if source != target and source in output_ids and target in output_ids
    ]
    offset = max(bulges) + (4 if area else 16) if bulges else 0.0
    for node_id, position in positions.items():
        node, label_offset = view.nodes[node_id], offset * (node_id in output_ids)
        if not grid or node.role != "input":
            items.append(node_style.draw_node(node, position, extents[node_id], label_offset))
    obstacles = {positions[node_id]: extents[node_id] for node_id in view.get_ids("hidden")}
    obstacles |= {positions[n] + offset + extents[n].horizontal: extents[n] for n in columns[-1]}
    if area:  # In a narrow gap, a label would also reach the symbols of inputs and outputs.
        for node_id in (*columns[0], *columns[-1]):
            extent = extents[node_id]
            obstacles[positions[node_id]] = extent._replace(horizontal=extent.radius)
    items += placer.draw_weight_labels(list(zip(edges, lines, strict=True)), obstacles, theme)
    return Group(items)
