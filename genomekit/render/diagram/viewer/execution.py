"""Whether the viewer can run a network, the script that does, and its initial inputs."""

import json

import numpy as np

from genomekit.model import Genome, Model
from genomekit.model.arrays import FloatArray
from genomekit.model.input_range import get_input_range
from genomekit.model.input_scale import get_input_scale
from genomekit.model.labels import get_input_names, get_output_names
from genomekit.render.diagram.subjects import DiagramSource
from genomekit.render.text import sanitize_text
from genomekit.render.web.network_script import generate_genome_script, generate_layered_script

MAX_EMBEDDED_CONNECTIONS = 50_000
MAX_EMBEDDED_WEIGHTS = 1_000_000
"""At either limit, for a genome and for a layered model, a page takes about 20 MB."""
_DEVIATIONS_IN_RANGE = 3


def describe_excess_size(model: Model) -> str | None:
    """Return a sentence if `model` has too many parameters to embed them in a page."""
    if isinstance(model, Genome):
        count, noun, limit = len(model.connections), "connections", MAX_EMBEDDED_CONNECTIONS
    else:
        count, noun, limit = model.weight_count, "weights", MAX_EMBEDDED_WEIGHTS
    return f"It has {count:,} {noun}, and a page holds {limit:,}." if count > limit else None


def list_run_errors(source: DiagramSource | None) -> list[str]:
    """Return the paragraphs that explain why `source` cannot run; none if it can."""
    if source is None:
        return ["This diagram compares two networks. Draw one of them to run it."]
    model = source.model
    if model.provenance and not model.is_runnable:
        return [
            "This network cannot run: only its structure is known. Its file leaves this open:",
            *(f"• {sanitize_text(guess, 1000)}" for guess in model.provenance.unresolved),
            "Draw it again with the missing options.",
        ]
    excess = describe_excess_size(model)
    return [f"This network is too large to run here. {excess}"] if excess else []


def index_node_values(genome: Genome) -> dict[int, int]:
    """Return the index of each node of `genome` among the values of a call, by id."""
    return {node.id: index for index, node in enumerate(genome.nodes)}


def generate_run_script(model: Model) -> str:
    """Return the script that computes the value of every node of `model`."""
    if isinstance(model, Genome):
        return generate_genome_script(model, list(index_node_values(model)))
    return generate_layered_script(model)


def describe_run(source: DiagramSource) -> dict[str, object]:
    """Return the value of `pageData.run`."""
    model = source.model
    if isinstance(model, Genome):
        output_indexes = list(map(index_node_values(model).get, model.outputs))
    else:
        output_indexes = list(range(sum(model.sizes[:-1]), sum(model.sizes)))
    ranges, default_row = _estimate_inputs(model)
    rows = default_row[None] if source.input_rows is None else source.input_rows
    is_recurrent = isinstance(model, Genome) and model.is_recurrent
    return {
        "inputIds": model.inputs if isinstance(model, Genome) else None,
        "inputNames": list(map(sanitize_text, get_input_names(model))),
        "inputRanges": ranges.tolist(),
        "inputCentres": None if source.input_centres is None else source.input_centres.tolist(),
        "outputNames": list(map(sanitize_text, get_output_names(model))),
        "outputValueIndexes": output_indexes,
        # As strings, because JSON has no NaN or infinity.
        "initialRows": [
            list(map(json.dumps, row)) for row in (rows if is_recurrent else rows[-1:]).tolist()
        ],
        "isRecurrent": is_recurrent,
        "startsWithValues": source.input_rows is not None,
    }


def _estimate_inputs(model: Model) -> tuple[FloatArray, FloatArray]:
    """Return a slider's range for each input, shaped (inputs, 2), and a typical row."""
    ranges, scale = get_input_range(model), get_input_scale(model)
    with np.errstate(over="ignore"):
        if ranges is None and scale is not None:
            ranges = scale[:, :1] + scale[:, 1:] * [-_DEVIATIONS_IN_RANGE, _DEVIATIONS_IN_RANGE]
        elif ranges is None:
            ranges = np.zeros((model.input_count, 2))
        ranges = np.sort(ranges).clip(-1e300, 1e300)
    low, high = ranges.T
    row = np.where((low <= 0) & (high >= 0), 0.0, (low + high) / 2)
    row = row if scale is None else scale[:, 0]
    return ranges + np.outer(low == high, [-1, 1]), np.array([float(f"{x:.4g}") for x in row])
