"""The `draw` function."""

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from genomekit.errors import UsageError, suggest_name
from genomekit.files import StrPath
from genomekit.graph.conversion import to_genome
from genomekit.model import Genome, LayeredModel, Model
from genomekit.model.labels import apply_labels, get_output_names
from genomekit.render.diagram import layer_selection
from genomekit.render.diagram.diagram import Diagram, check_diagram_path, parse_engine
from genomekit.render.diagram.input_grid import arrange_image_cells
from genomekit.render.diagram.loading import format_guesses, resolve_model
from genomekit.render.diagram.subjects import DiagramSource
from genomekit.render.figure_options import parse_figure_options
from genomekit.render.network import selection
from genomekit.render.network.colouring import Colouring, colour_view, replace_weights_by_measures
from genomekit.render.network.scaling import find_input_scale, standardize_layers, standardize_view
from genomekit.render.network.values import build_value_view, trace_node_values
from genomekit.render.network.view import NetworkView, build_view
from genomekit.render.text import format_count
from genomekit.render.theme import Theme, get_theme

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw(
    model: Model | StrPath,
    path: StrPath | None = None,
    *,
    title: str | None = None,
    theme: str | Theme = "light",
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    input_shape: Sequence[int] | None = None,
    values: Any = None,
    feeding: str | int | None = None,
    strongest: int | None = None,
    show_disabled: bool = False,
    show_dead: bool = False,
    everything: bool = False,
    raw_weights: bool = False,
    colouring: Colouring | None = None,
    width: str | None = None,
    font_size: float | None = None,
    legend: bool = True,
    engine: str = "native",
    ax: Axes | None = None,
    **load_options: Any,
) -> Diagram:
    """Draw a network.

    Args:
        model: A genome, a layered model, or the path of a file to `load`.
        path: The output file: .svg, .png, .pdf, .dot or .html.
        title: The heading. The default is the model's name.
        theme: "light", "dark" or a `Theme`.
        input_names: One name per input, in place of the model's labels.
        output_names: One name per output, in place of the model's labels.
        input_shape: Rows, columns and optionally channels, to draw the inputs as an image.
        values: Inputs of shape (input_count,), or (row_count, input_count) for consecutive calls.
            The diagram shows the node values and connection terms of the last call.
        feeding: The name or index of an output. Only the nodes upstream of it are drawn.
        strongest: The number of connections to draw, by descending magnitude.
        show_disabled: Include disabled connections.
        show_dead: Include nodes that have no path to an output.
        everything: Collapse and omit nothing, up to 150,000 nodes and connections.
        raw_weights: Show the stored weights and biases, even if the scale of the inputs is known.
        colouring: Numbers that colour the inputs and connections, such as their importance.
        width: The physical width to lay out for, such as "85mm". The units are mm, cm, in and pt.
        font_size: The size of all text in points, at least 6. The default is 8 with a `width`.
        legend: Whether to draw the legend and the notes, which `Diagram.notes` has in any case.
        engine: "native", or "dot" for the layout and rendering of Graphviz.
        ax: Matplotlib axes to draw on.
        **load_options: Passed to `load` if `model` is a path.

    Returns:
        The diagram, which can be saved in further formats.

    Raises:
        UsageError: An argument is invalid. Errors of `load` also propagate.
        InputError: `values` has the wrong shape.
    """
    theme = get_theme(theme)
    options, engine = parse_figure_options(width, font_size, legend), parse_engine(engine)
    if path is not None:
        check_diagram_path(path)
    if engine == "dot" and (input_shape is not None or ax is not None):
        raise UsageError("engine='dot' cannot be combined with input_shape or ax")
    if strongest is not None and (not isinstance(strongest, numbers.Integral) or strongest < 1):
        raise UsageError(f"strongest must be an integer of at least 1, got {strongest!r}")
    model = resolve_model(model, path, load_options, structure_only=values is None)
    model = apply_labels(model, input_names, output_names)
    output_index = None if feeding is None else _parse_output_index(model, feeding)
    cells = None if input_shape is None else arrange_image_cells(input_shape, model.input_count)
    notes = format_guesses(model)

    # Values and their terms are in the units of the caller's inputs.
    scale = None if raw_weights or values is not None else find_input_scale(model)
    layer_values = None
    subject: NetworkView | LayeredModel
    if layered := layer_selection.get_block_model(model, cells is not None, strongest, everything):
        summary = layer_selection.summarize_layers(layered)
        if values is not None:
            layer_values = np.array(list(trace_node_values(layered, values)[0].values()))
        subject = standardize_layers(layered, scale) if scale else layered
        if colouring and (measured := replace_weights_by_measures(model, colouring)):
            pairs = zip(measured.layers, subject.layers, strict=True)
            layers = tuple(layer.replace(biases=scaled.biases) for layer, scaled in pairs)
            subject = measured.replace(layers=layers)
        subject, layer_values = layer_selection.filter_layers(
            subject, layer_values, output_index, strongest, notes
        )
    else:
        genome = to_genome(model)
        subject = build_view(genome) if values is None else build_value_view(genome, values)
        if scale:
            standardize_view(subject, scale)
        if colouring:
            colour_view(subject, genome, colouring)
        if isinstance(model, LayeredModel) and not everything:
            selection.remove_zero_weights(subject)
        summary = _summarize_view(subject, genome)
        keep_disabled, keep_dead = show_disabled or everything, show_dead or everything
        selection.remove_inactive_parts(
            subject, genome, keep_disabled=keep_disabled, keep_dead=keep_dead
        )
        if output_index is not None:
            selection.keep_upstream_nodes(subject, genome, output_index)
        if strongest is not None:
            selection.keep_strongest_edges(subject, strongest)

    if scale:
        notes.insert(0, scale.format_note())
    title = model.name if title is None else str(title)
    rows = None if values is None else np.atleast_2d(np.asarray(values, dtype=float))
    source = DiagramSource(layered or genome, rows, output_index, scale.centres if scale else None)
    diagram = Diagram(
        subject,
        summary,
        theme,
        title,
        notes,
        cells,
        layer_values,
        everything,
        source=source,
        options=options,
        engine=engine,
        fade_weak_edges=strongest is None and not everything,
        colouring=colouring,
    )
    if path is not None:
        diagram.save(path)
    if ax is not None:
        diagram.plot(ax)
    return diagram


def _summarize_view(view: NetworkView, genome: Genome) -> str:
    parts = [
        format_count(genome.input_count, "input"),
        f"{len(view.get_ids('hidden')):,} hidden",
        format_count(genome.output_count, "output"),
        format_count(sum(edge.enabled for edge in view.edges), "connection"),
    ]
    if genome.steps > 1:
        parts.append(f"{genome.steps:,} steps a call")
    if genome.warmup:
        parts.append(format_count(genome.warmup, "warm-up step"))
    return " · ".join(parts)


def _parse_output_index(model: Model, feeding: str | int) -> int:
    names = get_output_names(model)
    hint = f"Pass an index from 0 to {len(names) - 1}"
    if isinstance(feeding, str) and feeding in names:
        if (count := names.count(feeding)) > 1:
            raise UsageError(f"feeding={feeding!r} matches {count} outputs. {hint}.")
        return names.index(feeding)
    if str(feeding).isdecimal() and int(feeding) < len(names):
        return int(feeding)
    suggestion = suggest_name(feeding, names[:50])
    raise UsageError(f"feeding={feeding!r} matches no output. {hint}, or a name. {suggestion}")
