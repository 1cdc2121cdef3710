"""Files that Graphviz lays out and renders itself, optionally within a physical width."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import graphviz
from PIL import Image

from genomekit.errors import UsageError
from genomekit.model import LayeredModel
from genomekit.render.diagram.dot import (
    DotDetail,
    build_layer_graph,
    build_node_graph,
    describe_symbols,
    escape_label,
    render_source,
)
from genomekit.render.diagram.reduction import count_foreground_edges
from genomekit.render.figure_options import (
    MAX_PNG_SIDE,
    POINTS_PER_INCH,
    FigureOptions,
    compute_print_dpi,
    format_width,
)
from genomekit.render.network.layout import PrintArea
from genomekit.render.network.selection import split_background_edges
from genomekit.render.network.view import NetworkView
from genomekit.render.text import wrap_text
from genomekit.render.theme import Theme

_MARGIN = 3.0
_RANK_GAPS_IN_EMS = (1.6, 2.5, 4.0, 6.0, 9.0)
_MAX_HEIGHT_IN_EMS = 76
_SCREEN_DPI = 192
_SCREEN_CAPTION_WIDTH_IN_EMS = 60
_AREA_PER_EDGE = 1400.0
_PRINT_DETAILS = (
    ((True, True, True), ""),
    ((False, True, True), ""),
    ((False, False, True), "Biases and values are not written out."),
    ((False, False, False), "Functions, biases and names of hidden nodes are not written out."),
)
"""The flags of a `DotDetail`, and the note on what they omit."""


class CaptionedGraph(NamedTuple):
    """A `graphviz.Digraph`, the paragraphs of its label, and the notes that explain it."""

    graph: Any
    caption: Sequence[str]
    notes: Sequence[str]


def count_legible_edges(area: PrintArea) -> int:
    """Return how many edges Graphviz can route legibly within `area`."""
    return max(int(area.width * area.preferred_height / _AREA_PER_EDGE), 20)


def iterate_node_graphs(
    views: Iterable[NetworkView],
    theme: Theme,
    node_fills: Mapping[int, str],
    area: PrintArea | None,
    *,
    fade_weak_edges: bool,
) -> Iterator[CaptionedGraph]:
    """Yield each of `views` with all its text, and for an `area` then with less and less."""
    details = [(DotDetail(), "")]
    if area:
        details = [
            (DotDetail(*flags, 0.36 * area.width, 0.45), note) for flags, note in _PRINT_DETAILS
        ]
    for whole_view in views:
        count = (
            count_foreground_edges(whole_view, None) if fade_weak_edges else len(whole_view.edges)
        )
        view, background = split_background_edges(whole_view, count)
        for detail, note in details:
            graph = build_node_graph(view, theme, node_fills, detail, background)
            yield CaptionedGraph(
                graph, [describe_symbols(view)], [*view.notes, *[note] * bool(note)]
            )


def iterate_layer_graphs(model: LayeredModel, theme: Theme) -> Iterator[CaptionedGraph]:
    """Yield the graph of the layers of `model` from left to right, and then from top to bottom."""
    note = "Each box is a whole layer; single weights are not shown."
    for is_vertical in False, True:
        yield CaptionedGraph(build_layer_graph(model, theme, is_vertical=is_vertical), [], [note])


def fit_graph(candidates: Iterable[CaptionedGraph], options: FigureOptions) -> CaptionedGraph:
    """Return the first of `candidates` that fits `options`, with the attributes that size it.

    Raises `UsageError` if none fits.
    """
    size = 0j
    for candidate in candidates:
        graph = candidate.graph
        font_size = options.font_size or float(graph.graph_attr["fontsize"])
        for attributes in graph.graph_attr, graph.node_attr, graph.edge_attr:
            attributes["fontsize"] = f"{font_size:g}"
        graph.graph_attr["margin"] = "0"  # A PDF has half an inch by default.
        if options.width is None:
            max_width = _SCREEN_CAPTION_WIDTH_IN_EMS * font_size
            graph.graph_attr["label"] = _wrap_caption(candidate.caption, font_size, max_width)
            return candidate
        max_width, em = options.width - 2 * _MARGIN, font_size / POINTS_PER_INCH
        graph.graph_attr["label"] = _fit_caption(candidate, font_size, max_width)
        graph.graph_attr.update(nodesep=f"{0.4 * em:.3f}", pad="0")
        graph.node_attr.update(margin=f"{0.35 * em:.3f},{0.15 * em:.3f}", penwidth="0.6")
        graph.node_attr.update(width=f"{em:.3f}", height=f"{em:.3f}")
        graph.edge_attr.update(arrowsize=f"{font_size / 20:.2f}")
        fitted_attributes = {}
        for gap in _RANK_GAPS_IN_EMS:
            graph.graph_attr["ranksep"] = f"{gap * em:.3f}"
            size = _measure_graph(graph)
            if size.real > max_width or size.imag > max(_MAX_HEIGHT_IN_EMS * font_size, max_width):
                break
            # Graphviz takes the page size in whole points.
            viewport = f"{round(options.width)},{round(size.imag + 2 * _MARGIN)},1"
            fitted_attributes = {"ranksep": graph.graph_attr["ranksep"], "viewport": viewport}
        if fitted_attributes:
            graph.graph_attr.update(fitted_attributes)
            return candidate
    assert options.width is not None
    raise UsageError(
        f"with engine='dot' and font_size={options.font_size:g}, this diagram is "
        f"{format_width(size.real + 2 * _MARGIN)} wide and {format_width(size.imag)} high, too "
        f"large for width={format_width(options.width)}. Use the default engine, or a larger width."
    )


def render_graph(graph: Any, output_format: str, options: FigureOptions) -> bytes:
    """Return the file that Graphviz renders for `graph` as "svg", "pdf" or "png"."""
    if output_format != "png":
        return render_source(graph.source, output_format)
    size, graph = _measure_graph(graph), graph.copy()
    dpi = min(_SCREEN_DPI, MAX_PNG_SIDE * POINTS_PER_INCH / (max(size.real, size.imag) + 8))
    if options.font_size is not None:
        dpi = compute_print_dpi(options.width or size.real, size.imag)
    graph.graph_attr["dpi"] = f"{dpi:.4f}"
    image, buffer = Image.open(io.BytesIO(render_source(graph.source, "png"))), io.BytesIO()
    if options.width is not None:
        dpi = image.width * POINTS_PER_INCH / options.width
    image.save(buffer, "PNG", compress_level=2, dpi=(dpi, dpi))  # Graphviz records no resolution.
    return buffer.getvalue()


def _wrap_caption(caption: Sequence[str], font_size: float, max_width: float) -> Any:
    return escape_label(
        [line for text in caption for line in wrap_text(text, font_size, max_width)]
    )


def _fit_caption(candidate: CaptionedGraph, font_size: float, max_width: float) -> Any:
    """Return the label within `max_width` as Graphviz measures it: padded, in a system font."""
    empty_graph = graphviz.Digraph(graph_attr=candidate.graph.graph_attr)
    for fraction in (0.95, 0.85, 0.75, 0.6):
        label = _wrap_caption(candidate.caption, font_size, fraction * max_width - 16)
        empty_graph.graph_attr["label"] = label
        if _measure_graph(empty_graph).real <= max_width:
            break
    return label


def _measure_graph(graph: Any) -> complex:
    """Return the width and height of the layout of `graph`, in points."""
    box = json.loads(render_source(graph.source, "json0"))["bb"]
    left, bottom, right, top = map(float, box.split(","))
    return complex(right - left, top - bottom)
