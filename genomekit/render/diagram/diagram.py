"""The `Diagram` class: selects a representation by size, and encodes it in each file format."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genomekit.errors import UsageError
from genomekit.files import StrPath, check_writable, write_bytes
from genomekit.model import LayeredModel
from genomekit.model.arrays import FloatArray
from genomekit.render.canvas.shapes import Drawing
from genomekit.render.canvas.svg import encode_svg
from genomekit.render.diagram.adjacency_matrix import draw_adjacency_matrix
from genomekit.render.diagram.input_grid import GridCells
from genomekit.render.diagram.layer_blocks import draw_layer_blocks
from genomekit.render.diagram.node_link import draw_node_link
from genomekit.render.diagram.page import PageContent, compose_page, get_print_area
from genomekit.render.diagram.reduction import iterate_reduced_views
from genomekit.render.diagram.subjects import DiagramSource
from genomekit.render.figure_options import FigureOptions
from genomekit.render.network.colouring import Colouring
from genomekit.render.network.layout import PrintArea
from genomekit.render.network.node_style import count_output_rows
from genomekit.render.network.selection import collapse_unused_inputs, keep_strongest_edges
from genomekit.render.network.view import NetworkView
from genomekit.render.theme import Theme

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from genomekit.render.diagram.dot_engine import CaptionedGraph

ENGINES = ("native", "dot")
MAX_CONNECTIONS = 1_000
"""A static node-link diagram keeps this many of the strongest connections."""
MAX_ELEMENTS = 150_000
"""With `everything`, the limit on nodes plus connections in a node-link diagram."""
# Above any of these four limits, the diagram is an adjacency matrix.
_MAX_VIEWER_CONNECTIONS = 10_000
_MAX_HIDDEN_NODES = 600
_MAX_OUTPUTS = 64
_MAX_INPUTS = 100_000


@dataclass(frozen=True, repr=False, eq=False)
class Diagram:
    """A diagram of a network, as `draw` returns it. It is laid out on first use."""

    subject: NetworkView | LayeredModel
    summary: str
    theme: Theme
    title: str | None = None
    extra_notes: Sequence[str] = ()
    input_cells: GridCells | None = None
    layer_values: FloatArray | None = None
    everything: bool = False
    max_connections: int = MAX_CONNECTIONS
    node_fills: Mapping[int, str] = field(default_factory=dict)
    """`#rrggbb` colours, by node id, that replace the default fills."""
    source: DiagramSource | None = None
    """The network that the viewer runs. A diff has none."""
    options: FigureOptions = field(default_factory=FigureOptions)
    engine: str = "native"
    fade_weak_edges: bool = True
    """Whether only the strongest connections of a dense network stand out."""
    colouring: Colouring | None = None
    """What `subject` is coloured by. A layered one has these numbers in place of its weights."""

    @property
    def notes(self) -> list[str]:
        """The sentences under the diagram, which state what was omitted or guessed."""
        notes = self._fitted_graph.notes if self.engine == "dot" else self._content.notes
        return [note for note in notes if note]

    def save(self, path: StrPath) -> None:
        """Write the diagram atomically.

        Args:
            path: The output file. Its extension selects the format.

        Raises:
            UsageError: The extension is not .svg, .png, .pdf, .dot or .html, or it is .html and
                the diagram has a `width`, a `font_size` or `engine="dot"`.
            FileError: The file cannot be written.
        """
        write_bytes(path, self.encode(path))

    def encode(self, path: StrPath) -> bytes:
        """Return the bytes that `save` writes to `path`."""
        check_output_format(get_diagram_extension(path), self.options, self.engine)
        return _ENCODERS[get_diagram_extension(path)](self)

    def to_svg(self) -> str:
        """Return an SVG document."""
        if self.engine == "dot":
            return self._render_graph("svg").decode()
        return encode_svg(self.drawing)

    def to_png(self) -> bytes:
        """Return a PNG file whose longer side has 1,600 to 6,000 pixels, or with 600 dpi."""
        if self.engine == "dot":
            return self._render_graph("png")
        from genomekit.render.canvas.renderer import encode_png

        return encode_png(self.drawing)

    def to_pdf(self) -> bytes:
        """Return a PDF file with embedded fonts."""
        if self.engine == "dot":
            return self._render_graph("pdf")
        from genomekit.render.canvas.pdf import encode_pdf

        return encode_pdf(self.drawing)

    def to_html(self) -> str:
        """Return the interactive viewer as one self-contained page."""
        from genomekit.render.diagram.viewer.page import build_viewer_page

        return build_viewer_page(replace(self, max_connections=_MAX_VIEWER_CONNECTIONS))

    def to_graphviz(self) -> Any:
        """Return a new `graphviz.Digraph` of the same nodes and connections, without a layout."""
        from genomekit.render.diagram.dot import escape_label

        if self.engine == "dot" or self.options.font_size is not None:
            return self._fitted_graph.graph.copy()
        graph, caption, _ = next(self._iterate_graphs())
        graph.graph_attr["label"] = escape_label(caption)
        return graph

    def plot(self, ax: Axes) -> None:
        """Fill the matplotlib axes `ax` with the diagram. Raise `UsageError` for engine "dot"."""
        from genomekit.render.canvas.renderer import add_to_axes

        if self.engine == "dot":
            raise UsageError("engine='dot' renders files, and cannot draw on matplotlib axes")
        add_to_axes(self.drawing, ax)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return f"<Diagram: {self.summary}>"

    @cached_property
    def drawing(self) -> Drawing:
        """The shapes of the whole page, which each format but DOT encodes."""
        return compose_page(self._content, self.title, self.summary, self.theme, self.options)

    @cached_property
    def _content(self) -> PageContent:
        subject, theme, cells = self.subject, self.theme, self.input_cells
        area, everything = get_print_area(self.options), self.everything
        if isinstance(subject, LayeredModel):
            content = draw_layer_blocks(
                subject,
                theme,
                cells,
                self.layer_values,
                area,
                everything=everything,
                colouring=self.colouring,
            )
        else:
            content = self._draw_node_link(subject, area) or draw_adjacency_matrix(
                subject, theme, area
            )
        return content._replace(notes=[*content.notes, *self.extra_notes])

    def _draw_node_link(self, view: NetworkView, area: PrintArea | None) -> PageContent | None:
        """Return the node-link diagram of as much of `view` as fits, or None if none does."""
        if not self._is_within_limits(view):
            return None
        for reduced in self._select_views(view, area, self.max_connections):
            if content := draw_node_link(
                reduced,
                self.theme,
                self.input_cells,
                self.node_fills,
                area,
                everything=self.everything,
                fade_weak_edges=self.fade_weak_edges,
            ):
                return content
        if self.everything:
            raise UsageError(
                "everything=True needs a larger width or a smaller font_size for this network"
            )
        return None

    @cached_property
    def _fitted_graph(self) -> CaptionedGraph:
        from genomekit.render.diagram.dot_engine import fit_graph

        return fit_graph(self._iterate_graphs(), self.options)

    def _render_graph(self, output_format: str) -> bytes:
        from genomekit.render.diagram.dot_engine import render_graph

        return render_graph(self._fitted_graph.graph, output_format, self.options)

    def _iterate_graphs(self) -> Iterator[CaptionedGraph]:
        """Yield Graphviz graphs with decreasing detail. Without a width, the first has all."""
        from genomekit.render.diagram import dot_engine

        area = get_print_area(self.options)
        if isinstance(self.subject, LayeredModel):
            graphs = dot_engine.iterate_layer_graphs(self.subject, self.theme)
        else:
            max_edges = dot_engine.count_legible_edges(area) if area else self.max_connections
            views = self._select_views(self.subject, area, max_edges)
            views = views if self.everything else map(collapse_unused_inputs, views)
            should_fade = self.fade_weak_edges and self.engine == "dot"
            graphs = dot_engine.iterate_node_graphs(
                views, self.theme, self.node_fills, area, fade_weak_edges=should_fade
            )
        for graph, legend, notes in graphs:
            footer = [self.summary, *self.extra_notes, *legend, *notes] * self.options.legend
            caption = [*filter(None, [self.title]), *footer]
            yield dot_engine.CaptionedGraph(graph, caption, [*notes, *self.extra_notes])

    def _is_within_limits(self, view: NetworkView) -> bool:
        if self.everything:
            return len(view.nodes) + len(view.edges) <= MAX_ELEMENTS
        return (
            len(view.get_ids("hidden")) <= _MAX_HIDDEN_NODES
            and count_output_rows(view) <= _MAX_OUTPUTS
            and len(view.get_ids("input")) <= _MAX_INPUTS
            and len(view.edges) <= _MAX_VIEWER_CONNECTIONS
        )

    def _select_views(
        self, view: NetworkView, area: PrintArea | None, max_edges: int
    ) -> Iterable[NetworkView]:
        """Return the parts of `view` to try in order, each with at most `max_edges`."""
        if area and not self.everything:
            return iterate_reduced_views(view, area, max_edges)
        view = replace(view, notes=list(view.notes))
        keep_strongest_edges(view, MAX_ELEMENTS if self.everything else max_edges)
        return [view]


_ENCODERS: dict[str, Callable[[Diagram], bytes]] = {
    ".svg": lambda diagram: diagram.to_svg().encode(),
    ".png": Diagram.to_png,
    ".pdf": Diagram.to_pdf,
    ".dot": lambda diagram: str(diagram.to_graphviz().source).encode(),
    ".html": lambda diagram: diagram.to_html().encode(),
}
DIAGRAM_EXTENSIONS = tuple(_ENCODERS)


def get_diagram_extension(path: StrPath) -> str:
    """Return the extension of `path` in lower case. Raises `UsageError` if it is unsupported."""
    extension = Path(path).suffix.lower()
    if extension not in _ENCODERS:
        expected = ", ".join(_ENCODERS)
        raise UsageError(f"the extension of {path} must be one of {expected}, got {extension!r}")
    return extension


def parse_engine(engine: str) -> str:
    """Return `engine` in lower case. Raise `UsageError` unless it is one of `ENGINES`."""
    if (name := str(engine).strip().lower()) not in ENGINES:
        raise UsageError(f"engine must be one of {', '.join(ENGINES)}, got {engine!r}")
    return name


def check_output_format(extension: str, options: FigureOptions, engine: str) -> None:
    """Raise `UsageError` if a file with `extension` cannot have `options` or `engine`."""
    if extension == ".html" and (options.font_size is not None or engine == "dot"):
        raise UsageError(
            "width, font_size and engine='dot' apply to .svg, .png, .pdf and .dot, not to .html"
        )


def check_diagram_path(path: StrPath) -> None:
    """Raise the `UsageError` or `FileError` that `Diagram.save` would raise for `path`."""
    get_diagram_extension(path)
    check_writable(path)
