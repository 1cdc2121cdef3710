"""A network as a `graphviz.Digraph`, for callers who restyle it or lay it out themselves."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import graphviz

from genomekit.errors import MissingDependencyError
from genomekit.model import LayeredModel
from genomekit.render.canvas.shapes import MIN_FONT_SIZE
from genomekit.render.diagram.layer_blocks import format_layer_activation
from genomekit.render.network import labels
from genomekit.render.network.columns import assign_columns
from genomekit.render.network.edge_style import EdgeStyle
from genomekit.render.network.node_style import FULL_DETAIL, NodeStyle
from genomekit.render.network.ordering import GRAPHVIZ_LOCK, INSTALL_HINT
from genomekit.render.network.view import NetworkView, ViewEdge, ViewNode
from genomekit.render.text import format_count, sanitize_text, truncate_text
from genomekit.render.theme import FONT_FAMILY, Theme, mix_colours

_MAX_LABELLED_EDGES = 40
_MAX_CURVED_EDGES = 300


class NotebookDigraph(graphviz.Digraph):  # type: ignore[misc]
    """A `Digraph` that a notebook displays without the `dot` program."""

    def _repr_mimebundle_(self, *_: object, **__: object) -> dict[str, str]:
        return {"image/svg+xml": render_source(self.source, "svg").decode()}


def resolve_graphviz_colour(name: str, background: str) -> str:
    """Return the Graphviz colour `name`, such as `gray80`, as `#rrggbb` on `background`."""
    graph = graphviz.Digraph()
    graph.node("node", "", shape="point", fillcolor=graphviz.escape(name))
    (node,) = json.loads(render_source(graph.source, "json"))["objects"]
    fill = next(
        (op["color"] for op in node["_draw_"] if "color" in op and op["op"] == "C"), background
    )
    return mix_colours(background, fill[:7], int(fill[7:] or "ff", 16) / 255)


class DotDetail(NamedTuple):
    """Which text a graph has besides the names of its inputs and outputs."""

    has_edge_labels: bool = True
    has_parameters: bool = True
    has_hidden_labels: bool = True
    max_name_width: float = 260.0
    """In layout units, at `MIN_FONT_SIZE`."""
    line_scale: float = 1.0


def describe_symbols(view: NetworkView) -> str:
    """Return the sentences that take the place of a legend in the graph of `view`."""
    legend = "Solid lines are positive and dashed ones negative; wider is stronger."
    if any(node.change for node in view.nodes.values()):
        legend = "Green is added, dashed orange removed, and blue changed."
    if view.measure_label is not None:
        legend = f"Bolder is higher {view.measure_label}. Dashed lines are negative weights."
    if any(edge.gate is not None for edge in view.edges):
        legend += " A purple dot multiplies a connection by its gate."
    return legend + " A hollow arrowhead is delayed one step." * any(e.delayed for e in view.edges)


def build_node_graph(
    view: NetworkView,
    theme: Theme,
    node_fills: Mapping[int, str],
    detail: DotDetail,
    background: Sequence[ViewEdge] = (),
) -> Any:
    """Return a `Digraph` of `view`. Node names are ids, so equal labels do not merge nodes.

    The `background` edges are faint lines.
    """
    graph = _create_graph(theme)
    graph.graph_attr.update(_get_layout_attributes(replace(view, edges=[*view.edges, *background])))
    node_style = NodeStyle(view, FULL_DETAIL, theme, node_fills)
    edge_style = EdgeStyle(view, theme, detail.line_scale)
    for rank, nodes in (
        ("source", view.get_nodes("input", "collapsed", "constant")),
        (None, view.get_nodes("hidden")),
        ("sink", view.get_nodes("output")),
    ):
        with graph.subgraph(graph_attr={"rank": rank} if rank else None) as subgraph:
            for node in nodes:
                subgraph.node(
                    str(node.id),
                    escape_label(_format_node_label(node, detail)),
                    shape={"hidden": "ellipse", "collapsed": "plaintext"}.get(node.role, "box"),
                    fillcolor=node_style.get_fill(node),
                    fontcolor=node_style.get_text_colour(node)
                    if node_style.has_custom_fill(node)
                    else None,
                    tooltip=escape_label(labels.format_node_tooltip(node).splitlines()),
                )
            # Invisible edges keep the inputs and the outputs in the network's order.
            for upper, lower in pairwise(nodes if rank else ()):
                subgraph.edge(str(upper.id), str(lower.id), style="invis")
    has_labels = detail.has_edge_labels and len(view.edges) <= _MAX_LABELLED_EDGES
    faint_style = {"color": f"{theme.muted}24", "penwidth": "0.45", "arrowhead": "none"}
    for edge in background:
        graph.edge(str(edge.source), str(edge.target), **faint_style)
    for index, edge in enumerate(view.edges):
        stroke = edge_style.get_stroke(edge)
        attributes = {"color": stroke.colour, "penwidth": f"{stroke.width:.2f}"}
        if stroke.dash:
            attributes["style"] = "dashed" if edge.enabled else "dotted"
        if has_labels and edge.change != "same":
            attributes["label"] = escape_label([labels.format_edge_label(edge)])
        if edge.delayed:
            attributes["arrowhead"] = "onormal"
        source = str(edge.source)
        if edge.gate is not None:
            junction, colour = f"gate{index}", theme.gate
            graph.node(junction, "", shape="point", width="0.1", color=colour, fillcolor=colour)
            graph.edge(source, junction, **(attributes | {"arrowhead": "none", "label": ""}))
            graph.edge(str(edge.gate), junction, color=colour, arrowhead="odot")
            source = junction
        graph.edge(source, str(edge.target), **attributes)
    return graph


def build_layer_graph(model: LayeredModel, theme: Theme, *, is_vertical: bool = False) -> Any:
    """Return a `Digraph` with one node per layer of `model`."""
    graph = _create_graph(theme)
    graph.graph_attr["rankdir"] = "TB" if is_vertical else "LR"
    graph.node_attr.update(shape="box", height="1.5")
    graph.node("0", format_count(model.input_count, "input"))
    for index, layer in enumerate(model.layers):
        input_count, output_count = layer.weights.shape
        lines = [format_count(output_count, "unit"), format_layer_activation(layer)]
        graph.node(str(index + 1), escape_label(lines))
        graph.edge(
            str(index), str(index + 1), " " * is_vertical + f"{input_count} × {output_count}"
        )
    return graph


def render_source(source: str, output_format: str) -> bytes:
    """Lay out the DOT `source` with the Graphviz that pygraphviz bundles."""
    try:
        import pygraphviz
    except ImportError as error:
        raise MissingDependencyError(
            f"cannot import pygraphviz ({error}). {INSTALL_HINT}"
        ) from None
    with GRAPHVIZ_LOCK, pygraphviz.AGraph(string=source) as graph:
        return bytes(graph.draw(format=output_format, prog="dot"))


def _get_layout_attributes(view: NetworkView) -> dict[str, str]:
    """Override the defaults of `dot`, which squeeze a dense network and are slow on a large one."""
    depth = len(assign_columns(view, len(view.nodes), len(view.nodes))) - 1
    row_count = max(len(view.get_ids("input", "collapsed")), len(view.edges) / 4)
    rank_gap = min(max(0.25 * row_count / depth, 0.5), 12)
    attributes = {"nodesep": "0.12", "ranksep": f"{rank_gap:.1f}"}
    if len(view.edges) > _MAX_CURVED_EDGES:
        attributes |= {"splines": "line", "nslimit": "2", "mclimit": "0.2"}
    return attributes


def _create_graph(theme: Theme) -> Any:
    font = {"fontname": FONT_FAMILY, "fontsize": "11", "fontcolor": theme.foreground}
    graph = NotebookDigraph("network", graph_attr=font, node_attr=font, edge_attr=font)
    graph.graph_attr.update(rankdir="LR", bgcolor=theme.background, outputorder="edgesfirst")
    graph.node_attr.update(style="filled,rounded", color=theme.foreground)
    graph.node_attr.update(fillcolor=theme.panel, height="0.25")
    graph.edge_attr.update(color=theme.muted, arrowsize="0.7")
    return graph


def _format_node_label(node: ViewNode, detail: DotDetail) -> list[str]:
    if node.role == "hidden" and not detail.has_hidden_labels:
        return []
    lines = [truncate_text(node.name, MIN_FONT_SIZE, detail.max_name_width)]
    if node.role == "hidden" or (node.role == "output" and detail.has_hidden_labels):
        lines.append(labels.format_function(node))
    return lines + labels.format_parameters(node) * detail.has_parameters


def escape_label(lines: Sequence[str]) -> Any:
    """Return the Graphviz label that shows `lines` literally."""
    # Graphviz interprets backslash escapes and entities even in a quoted label.
    escaped = (graphviz.escape(sanitize_text(line)).replace("&", "&amp;") for line in lines)
    return graphviz.nohtml("\\n".join(escaped))
