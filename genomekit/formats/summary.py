"""The description of a file that `genomekit info` prints."""

import math
import textwrap
from collections import Counter
from typing import Any

from genomekit.formats.load import ParsedFile
from genomekit.formats.plugin import Entry
from genomekit.graph.structure import dead_nodes
from genomekit.model import Activation, Genome, LayeredModel
from genomekit.model.labels import get_input_names, get_output_names


def summarise_file(file: ParsedFile, select: int | None = None) -> dict[str, Any]:
    """Describe the selected network and list the others, as a JSON object without empty values."""
    entry = file.select_entry(select)
    model, context = file.build_model(entry)
    provenance = model.provenance
    members = file.contents.selectable if len(file.contents.selectable) > 1 else ()
    has_stored_keys = any(member.stored_key is not None for member in file.contents.entries)

    def identify_entry(member: Entry) -> dict[str, int | None]:
        if has_stored_keys:
            return {"position": member.key, "key": member.stored_key}
        return {"key": member.key}

    summary = {
        "file": str(file.path),
        "format": file.format.name,
        "kind": model.kind,
        "name": model.name,
        "made_by": provenance and " ".join(filter(None, (provenance.tool, provenance.release))),
        "options": provenance and provenance.options,
        "generation": file.contents.generation,
        **(identify_entry(entry) if members else {"key": model.key}),
        "fitness": model.fitness,
        "task": model.task and model.task.model_dump(exclude_defaults=True),
        "inputs": model.input_count,
        "input_names": get_input_names(model) if any(model.input_labels) else None,
        "outputs": model.output_count,
        "output_names": get_output_names(model) if any(model.output_labels) else None,
        "recurrent": model.is_recurrent,
        **(_summarise_genome(model) if isinstance(model, Genome) else _summarise_layers(model)),
        "examples": model.examples and len(model.examples.inputs),
        "assumed": list((provenance or context).assumptions),
        "guessed": list((provenance or context).unresolved),
        "networks": [
            {**identify_entry(member), "fitness": _get_finite_fitness(member)} for member in members
        ],
    }
    return {name: value for name, value in summary.items() if value not in (None, [], {})}


def _summarise_genome(genome: Genome) -> dict[str, Any]:
    enabled = [connection for connection in genome.connections if connection.enabled]
    input_ids = set(genome.inputs)
    neurons = [node for node in genome.nodes if node.id not in input_ids and node.part_of is None]
    activations = Counter(
        node.activation.name or _format_activation(node.activation) for node in neurons
    )
    aggregations = Counter(node.aggregation for node in neurons)
    return {
        "hidden": len(genome.hidden),
        "dead": len(dead_nodes(genome)) or None,
        "connections": len(enabled),
        "disabled": len(genome.connections) - len(enabled) or None,
        "delayed": sum(connection.delayed for connection in enabled) or None,
        "gated": sum(connection.gate is not None for connection in enabled) or None,
        "steps": genome.steps if genome.steps > 1 else None,
        "warmup": genome.warmup or None,
        "activations": dict(activations.most_common()),
        "aggregations": dict(aggregations.most_common()) if set(aggregations) != {"sum"} else None,
    }


def _summarise_layers(model: LayeredModel) -> dict[str, Any]:
    return {
        "layers": [
            f"{len(layer.biases)} {_format_activation(layer.activation)} "
            f"{layer.softmax_name}".rstrip()
            for layer in model.layers
        ],
        "parameters": sum(layer.weights.size + layer.biases.size for layer in model.layers),
    }


def _format_activation(activation: Activation) -> str:
    if activation.formula is None:
        return str(activation)
    return activation.name or textwrap.shorten(str(activation), 60, placeholder=" ...")


def _get_finite_fitness(entry: Entry) -> float | None:
    return entry.fitness if entry.fitness is not None and math.isfinite(entry.fitness) else None
