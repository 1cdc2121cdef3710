"""A replacement for the `visualize.py` that neat-python projects copy from its examples."""

import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import graphviz
from matplotlib.figure import Figure
from PIL import Image

import genomekit as gk
from genomekit.errors import GenomekitWarning, UsageError, suggest_name
from genomekit.files import StrPath, write_atomically, write_bytes
from genomekit.formats.custom_functions import Functions
from genomekit.formats.readers.neat_python import objects
from genomekit.integrations.statistics import from_neat_statistics
from genomekit.model import Genome
from genomekit.render.diagram.diagram import Diagram
from genomekit.render.diagram.dot import resolve_graphviz_colour
from genomekit.render.history_plot import plot_runs
from genomekit.render.plotting import save_figure

__all__ = ["draw_net", "plot_species", "plot_stats"]

_DIAGRAM_FORMATS = {"svg": "svg", "png": "png", "pdf": "pdf", "dot": "dot", "gv": "dot"}
_PILLOW_FORMATS = ("jpg", "jpeg", "gif", "bmp", "tif", "tiff", "webp", "eps", "ps")
"""Formats that are converted from the PNG."""
_DEFAULT_FILENAME = "Digraph.gv"
"""The name that the graphviz package gives to the file of an unnamed graph."""


def draw_net(
    config: Any,
    genome: Any,
    view: bool = False,
    filename: StrPath | None = None,
    node_names: Mapping[int, object] | None = None,
    show_disabled: bool = True,
    prune_unused: bool = False,
    node_colors: Mapping[int, str] | None = None,
    fmt: str = "svg",
    *,
    functions: Functions | None = None,
) -> Any:
    """Draw a neat-python genome, without the `dot` program.

    Args:
        config: The `neat.Config`.
        genome: The genome. Spiking neurons and functions without a formula are drawn as `?`.
        view: Open the file in the desktop's viewer.
        filename: The output path without `.fmt`, which is appended. The default is `Digraph.gv`.
        node_names: Labels by node key. Keys that `genome` lacks are ignored.
        show_disabled: Include disabled connections.
        prune_unused: Omit disabled connections, and nodes that have no path to an output.
        node_colors: Fills by node key, as Graphviz colours such as "lightblue" or "#ff8800".
        fmt: "svg", "png", "pdf", "dot", or a bitmap format such as "jpg".
        functions: Formulas for the custom activations whose formula cannot be derived.

    Returns:
        A `graphviz.Digraph` of the same network, whose node names are the node keys.

    Raises:
        UsageError: An argument has the wrong type, or `fmt` is unknown.
        FileError: The file cannot be written.
    """
    formats = [*_DIAGRAM_FORMATS, *_PILLOW_FORMATS]
    if (file_format := str(fmt).lower()) not in formats:
        raise UsageError(f"unknown fmt {fmt!r}. {suggest_name(fmt, formats)}")
    for name, value in ("node_names", node_names), ("node_colors", node_colors):
        if not isinstance(value, Mapping | None):
            raise UsageError(f"{name} must be a dict by node key, got {type(value).__name__}")
    model = _label_nodes(_convert_genome(genome, config, functions), node_names or {})
    diagram = gk.draw(
        model, show_disabled=show_disabled and not prune_unused, show_dead=not prune_unused
    )
    colours = {key: str(name) for key, name in (node_colors or {}).items()}
    fills = {c: resolve_graphviz_colour(c, diagram.theme.background) for c in {*colours.values()}}
    diagram = replace(diagram, node_fills={key: fills[name] for key, name in colours.items()})

    source_path = os.fspath(_DEFAULT_FILENAME if filename is None else filename)
    path = Path(f"{source_path}.{file_format}")
    with suppress(OSError):  # Writing the file then reports the cause.
        path.parent.mkdir(parents=True, exist_ok=True)
    _save_diagram(diagram, path, file_format)
    if view:
        _open_viewer(path)
    graph = replace(diagram, everything=True).to_graphviz()
    graph.filename, graph.format = source_path, file_format
    return graph


def plot_stats(
    statistics: Any,
    ylog: bool = False,
    view: bool = False,
    filename: StrPath | None = "avg_fitness.svg",
) -> None:
    """Plot the best, median and mean fitness, with one standard deviation around the mean.

    Args:
        statistics: The `neat.StatisticsReporter`.
        ylog: Use a symmetric logarithmic fitness axis.
        view: Show the plot with `matplotlib.pyplot.show`.
        filename: The output path, in any format of matplotlib. None writes no file.

    Raises:
        UsageError: `statistics` has another type or no generation, or the format is unknown.
        FileError: The file cannot be written.
    """
    figure = plot_runs(from_neat_statistics(statistics), kind="fitness", log_scale=ylog)
    _output_figure(figure, filename, view)


def plot_species(
    statistics: Any, view: bool = False, filename: StrPath | None = "speciation.svg"
) -> None:
    """Plot the size of each species by generation. Arguments and errors are as in `plot_stats`."""
    _output_figure(plot_runs(from_neat_statistics(statistics), kind="species"), filename, view)


def _convert_genome(genome: Any, config: Any, functions: Functions | None) -> Genome:
    if not objects.is_config(config):
        raise UsageError(f"config must be a neat.Config, got {type(config).__name__}")
    if not objects.is_genome(genome):
        raise UsageError(f"genome must be a neat-python genome, got {type(genome).__name__}")
    # With `feed_forward` set, a CTRNN is drawn as its genes and needs no time step.
    feed_forward = objects.parse_config(config, "$").feed_forward
    return gk.from_neat_python(
        genome, config, functions=functions, structure_only=True, feed_forward=bool(feed_forward)
    )


def _label_nodes(model: Genome, node_names: Mapping[int, object]) -> Genome:
    """Return `model` with the labels `node_names`, and the key for any other input or output."""
    names = {key: key for key in (*model.inputs, *model.outputs)} | dict(node_names)
    return model.replace(
        nodes=[replace(n, label=str(names[n.id])) if n.id in names else n for n in model.nodes]
    )


def _save_diagram(diagram: Diagram, path: Path, file_format: str) -> None:
    if file_format in _DIAGRAM_FORMATS:
        write_bytes(path, diagram.encode(path.with_suffix(f".{_DIAGRAM_FORMATS[file_format]}")))
    else:
        with write_atomically(path) as temporary_path:
            Image.open(BytesIO(diagram.to_png())).convert("RGB").save(temporary_path)


def _open_viewer(path: Path) -> None:
    try:
        graphviz.view(path, quiet=True)
    except (OSError, RuntimeError) as error:  # A headless machine must not end the user's script.
        warnings.warn(f"view=True cannot open {path}: {error}", GenomekitWarning, stacklevel=3)


def _output_figure(figure: Figure, filename: StrPath | None, view: bool) -> None:
    if filename is not None:
        path = Path(filename)
        extensions = [f".{name}" for name in figure.canvas.get_supported_filetypes()]
        save_figure(figure, path if path.suffix else path.with_suffix(".png"), extensions)
    if view:
        from matplotlib import pyplot

        pyplot.figure(figure)
        pyplot.show()
        pyplot.close(figure)
