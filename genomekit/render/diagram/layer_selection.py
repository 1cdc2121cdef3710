"""When a network is drawn as layer blocks, and the filters that apply to it then."""

import numpy as np

from genomekit.errors import ExportError
from genomekit.graph.conversion import to_layered
from genomekit.model import Genome, LayeredModel, Model
from genomekit.model.arrays import FloatArray
from genomekit.model.labels import get_output_names
from genomekit.render.diagram.diagram import MAX_CONNECTIONS, MAX_ELEMENTS
from genomekit.render.text import format_count

_MAX_LAYER_SIZE = 32
_MAX_WEIGHTS = 700
"""A layered model within both limits is drawn as a node-link diagram."""


def get_block_model(
    model: Model, has_input_grid: bool, strongest: int | None, everything: bool
) -> LayeredModel | None:
    """Return `model` as layers if it is to be drawn as blocks, or else None."""
    if isinstance(model, Genome):
        node_count, connection_count = len(model.nodes), len(model.connections)
        is_dense = connection_count > MAX_CONNECTIONS and node_count**2 <= 200 * connection_count
        if not is_dense or not all(connection.enabled for connection in model.connections):
            return None
        try:
            model = to_layered(model)
        except ExportError:
            return None
        if sum(model.sizes) != node_count:
            return None
    weight_count = model.weight_count
    prefers_edges = everything or (strongest is not None and strongest <= MAX_CONNECTIONS)
    if prefers_edges and weight_count + sum(model.sizes) <= MAX_ELEMENTS:
        return None
    is_wide = max(model.sizes[1:] if has_input_grid else model.sizes) > _MAX_LAYER_SIZE
    return model if is_wide or weight_count > _MAX_WEIGHTS else None


def summarize_layers(model: LayeredModel) -> str:
    """Return one line with the layer sizes and parameter counts of `model`."""
    sizes = model.sizes
    shape = "–".join(map(str, sizes)) if len(sizes) <= 10 else format_count(len(sizes) - 1, "layer")
    weights, bias_count = format_count(model.weight_count, "weight"), sum(sizes[1:])
    return f"{shape} · {weights} · {bias_count:,} bias{'es' * (bias_count > 1)}"


def filter_layers(
    model: LayeredModel,
    values: FloatArray | None,
    output_index: int | None,
    strongest: int | None,
    notes: list[str],
) -> tuple[LayeredModel, FloatArray | None]:
    """Return `model` and its neuron `values` with only `output_index` and the `strongest` weights.

    None disables a filter. Each filter that removes anything appends to `notes`.
    """
    layers, labels, output_count = list(model.layers), model.output_labels, model.output_count
    if output_index is not None and output_count > 1:
        last, labels = layers[-1], (get_output_names(model)[output_index],)
        kept = [output_index]
        layers[-1] = last.replace(weights=last.weights[:, kept], biases=last.biases[kept])
        omitted = format_count(output_count - 1, "other output")
        notes.append(f"Only what feeds {labels[0]}: {omitted} not shown.")
        if values is not None:
            values = np.append(values[:-output_count], values[output_index - output_count])
    magnitudes = np.concatenate([np.abs(layer.weights).ravel() for layer in layers])
    if strongest and strongest < len(magnitudes):
        threshold = np.partition(magnitudes, -strongest)[-strongest]
        layers = [
            layer.replace(weights=layer.weights * (np.abs(layer.weights) >= threshold))
            for layer in layers
        ]
        kept_count = np.sum(magnitudes >= threshold)
        notes.append(f"Only the strongest {kept_count:,} of {len(magnitudes):,} weights.")
    return model.replace(layers=tuple(layers), output_labels=labels, examples=None), values
