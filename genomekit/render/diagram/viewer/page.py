"""Assembles the viewer of a diagram."""

from dataclasses import replace

from genomekit.model import Genome, LayeredModel
from genomekit.model.labels import get_input_names, get_output_names
from genomekit.render.canvas.svg import encode_svg
from genomekit.render.diagram.diagram import Diagram
from genomekit.render.diagram.layer_blocks import format_layer_activation
from genomekit.render.diagram.viewer import execution
from genomekit.render.diagram.viewer.elements import ElementCollector
from genomekit.render.network.view import NetworkView
from genomekit.render.text import sanitize_text
from genomekit.render.web.document import build_document
from genomekit.render.web.network_script import list_layer_parameters

_SCRIPT_NAMES = (
    *("widgets.js", "graph.js", "heat_maps.js", "picking.js", "camera.js", "selection.js"),
    *("details.js", "search.js", "threshold.js", "keyboard.js", "simulation.js", "run_panel.js"),
    *("value_painter.js", "main.js"),
)


def build_viewer_page(diagram: Diagram) -> str:
    """Return the viewer of `diagram` as an HTML document."""
    source, subject = diagram.source, diagram.subject
    run_errors = execution.list_run_errors(source)
    page_data: dict[str, object] = {"runErrors": run_errors, "isDiff": source is None}
    script, value_indexes = "", {}
    if source and not run_errors:
        script = execution.generate_run_script(source.model)
        page_data["run"] = execution.describe_run(source)
        if isinstance(source.model, Genome):
            value_indexes = execution.index_node_values(source.model)
        diagram = _remove_values(diagram)

    model = source.model if source else subject if isinstance(subject, LayeredModel) else None
    model = None if model is None or execution.describe_excess_size(model) else model
    if isinstance(model, LayeredModel):
        page_data |= _describe_layers(model)
    page_data |= _name_magnitudes(diagram)
    drawing = diagram.drawing
    collector = ElementCollector(model, value_indexes, source.output_index if source else None)
    content = collector.collect_group(drawing.content)
    return build_document(
        __package__,
        title=drawing.description,
        theme=diagram.theme,
        markup={"svg": encode_svg(replace(drawing, content=content))},
        page_data=page_data | collector.get_page_data(),
        generated_script=script,
        script_names=_SCRIPT_NAMES,
    )


def _remove_values(diagram: Diagram) -> Diagram:
    """Return `diagram` with weights in place of its fixed values, which the page computes."""
    view = diagram.subject
    if isinstance(view, NetworkView):
        nodes = {node_id: replace(node, value=None) for node_id, node in view.nodes.items()}
        view = replace(view, nodes=nodes, edges=[replace(edge, term=None) for edge in view.edges])
    return replace(diagram, subject=view, layer_values=None)


def _name_magnitudes(diagram: Diagram) -> dict[str, object]:
    """Return the name of the quantity that line widths encode, and of any measure in heat maps."""
    view = diagram.subject
    if isinstance(view, LayeredModel):
        colouring = diagram.colouring
        if colouring is None or colouring.connections is None:
            return {}
        return {"measureLabel": sanitize_text(colouring.label)}
    if view.measure_label and any(edge.measure is not None for edge in view.edges):
        return {"magnitudeName": sanitize_text(view.measure_label)}
    # A diagram keeps its fixed terms if the network is too large to run.
    quantity = "term" if any(edge.term is not None for edge in view.edges) else "weight"
    is_scaled = any(edge.standardize_weight(1.0) != 1 for edge in view.edges)
    suffix = " or change" * (diagram.source is None)
    return {"magnitudeName": f"|{'standardised ' * is_scaled}{quantity}{suffix}|"}


def _describe_layers(model: LayeredModel) -> dict[str, object]:
    return {
        "layers": list_layer_parameters(model),
        "layerActivations": [sanitize_text(format_layer_activation(x)) for x in model.layers],
        "layerInputNames": list(map(sanitize_text, get_input_names(model))),
        "layerOutputNames": list(map(sanitize_text, get_output_names(model))),
    }
