"""Build a network from each vector whose length fits the layer sizes."""

import re
from functools import partial

import numpy as np

from genomekit.errors import InvalidError, Problem, UnsettledError, UsageError
from genomekit.formats.containers.pickles import peek_pickle
from genomekit.formats.containers.source import Source
from genomekit.formats.custom_functions import find_function, sanitize_name
from genomekit.formats.plugin import Contents, Entry, ImportContext
from genomekit.formats.readers.layered.assembly import build_layers
from genomekit.formats.readers.weight_vector.layouts import count_parameters, list_layouts
from genomekit.formats.readers.weight_vector.vectors import (
    VectorTable,
    find_tables,
    is_pygad_instance,
)
from genomekit.graph.conversion import to_genome
from genomekit.model import Activation, Connection, Genome, LayeredModel, Model, Node
from genomekit.model.arrays import FloatArray

_MAX_VECTORS = 100_000
_PYGAD_SUM_OFFSET = 1e-6
_PYGAD_LAYOUTS = {b"pygad.torchga": "torch", b"pygad.kerasga": "keras", b"pygad.nn": "pygad-nn"}
_LAYOUT_HINT = (
    "Pass --option layout=keras, torch or pygad-nn. For a custom order, pass --option "
    "orientation=in_out for x @ W or out_in for W @ x, and --option biases=after_layer, "
    "before_layer, after_neuron, before_neuron, end or start."
)


def list_models(source: Source, context: ImportContext) -> Contents:
    """List one entry for each vector in `source` that fits the option `sizes`.

    Raises `UnsettledError` without that option, and `InvalidError` if no vector fits.
    """
    tables = [table for table in source.parse_once(find_tables) if table.rows.size]
    if (name := context.options.get("array")) is not None:
        tables = [table for table in tables if name in (table.name, _generalize_name(table.name))]
    if not tables:
        message = "the file has no vector of numbers" + (f" named {name!r}" if name else "")
        raise InvalidError.from_problem("no-network", "$", message, "Check what was saved.")
    is_pygad = is_pygad_instance(peek_pickle(source))
    # A PyGAD instance is pickled with the objects that its fitness function refers to.
    layouts = (layout for key, layout in _PYGAD_LAYOUTS.items() if is_pygad and key in source.data)
    likely_layout = next(layouts, None)
    if "sizes" not in context.options:
        raise _make_sizes_error(tables, likely_layout, context)
    tables = _select_tables(tables, context)
    if sum(len(table.rows) for table in tables) > _MAX_VECTORS:
        message = f"the file has over {_MAX_VECTORS:,} vectors"
        raise InvalidError.from_problem("too-large", "$", message, "Save only the best one.")
    entries: list[Entry] = []
    for table in tables:
        for index, vector in enumerate(table.rows):
            fitness = table.fitnesses[index] if table.fitnesses else None
            build = partial(_build_model, vector, fitness, likely_layout, is_pygad)
            entries.append(Entry(len(entries), build, fitness))
    return Contents(entries, tables[0].generation)


def _generalize_name(name: str) -> str:
    """Return `name` with `*` for each list index, so that a population's vectors share a name."""
    return re.sub(r"\b\d+\b", "*", name)


def _describe_tables(tables: list[VectorTable]) -> str:
    descriptions = dict.fromkeys(
        (f"{len(rows):,} rows of " if len(rows) > 1 else "")
        + f"{rows.shape[1]:,} numbers"
        + ("" if name == "$" else f" in {sanitize_name(_generalize_name(name))}")
        for name, rows, *_ in tables
    )
    return ", ".join(list(descriptions)[:8])


def _make_sizes_error(
    tables: list[VectorTable], likely_layout: str | None, context: ImportContext
) -> UnsettledError:
    message = f"the file has {_describe_tables(tables)}, but not the sizes of the layers"
    hint = f"Replace the capitals below with the sizes, as in sizes=4,8,2. {_LAYOUT_HINT}"
    suggestions = {"sizes": "INPUTS,HIDDEN,OUTPUTS", "activations": "relu,identity"}
    if not context.options.keys() & {"orientation", "biases"}:
        suggestions["layout"] = likely_layout or "keras"
    error = UnsettledError([Problem("unsettled", "$", message, hint)])
    error.arguments = [
        argument
        for name, value in suggestions.items()
        if name not in context.options
        for argument in ("--option", f"{name}={value}")
    ]
    return error


def _select_tables(tables: list[VectorTable], context: ImportContext) -> list[VectorTable]:
    """Return the tables whose rows fit the options. They must share one name."""
    sizes = context.options["sizes"]
    lengths = {
        has_biases: length
        for has_biases, length in count_parameters(sizes).items()
        if list_layouts(context.options, has_biases=has_biases)
    }
    matches = [table for table in tables if table.rows.shape[1] in lengths.values()]
    if not matches and tables[0].is_text and tables[0].rows.size in lengths.values():
        return [tables[0]._replace(rows=tables[0].rows.reshape(1, -1))]
    if not matches:
        expected = " or ".join(
            f"{length:,} numbers {'with' if has_biases else 'without'} biases"
            for has_biases, length in lengths.items()
        )
        message = (
            f"sizes={','.join(map(str, sizes))} requires {expected}, but the file has "
            f"{_describe_tables(tables)}"
        )
        hint = "Correct the sizes, which count no bias. If the file is truncated, copy it again."
        raise InvalidError.from_problem("count-mismatch", "$", message, hint)
    names = list(dict.fromkeys(_generalize_name(table.name) for table in matches))
    likely_name = next((name for name in names if "best" in name.lower()), names[0])
    if len(names) > 1:
        context.record_guess(
            f"several arrays fit the sizes: {_describe_tables(matches)}",
            "Pass the name of one as --option array=NAME.",
            array=likely_name,
        )
    return [table for table in matches if _generalize_name(table.name) == likely_name]


def _build_model(
    vector: np.ndarray,
    fitness: float | None,
    likely_layout: str | None,
    is_pygad: bool,
    context: ImportContext,
) -> Model:
    if not np.isfinite(vector).all():
        index = int(np.argmin(np.isfinite(vector)))
        hint = "Use a finite number; the run that saved the file may have diverged."
        message = f"{vector[index]} is not finite"
        raise InvalidError.from_problem("not-finite", f"$[{index}]", message, hint)
    layers = build_layers(_split_vector(vector.astype(float), likely_layout, context), context)
    provenance = context.build_provenance("PyGAD" if is_pygad else "weight vector")
    model = LayeredModel(layers=layers, fitness=fitness, provenance=provenance)
    if context.options.get("layout") != "pygad-nn" or find_function(context.functions, "softmax"):
        return model
    if any(layer.softmax for layer in layers[:-1]):
        raise UsageError(
            "with layout=pygad-nn, activations may have softmax only for the last layer"
        )
    return _apply_pygad_softmax(model) if layers[-1].softmax else model


def _split_vector(
    vector: FloatArray, likely_layout: str | None, context: ImportContext
) -> list[tuple[FloatArray, FloatArray]]:
    """Split `vector` by the likeliest layout, and record a guess if another gives other layers."""
    options, sizes = context.options, context.options["sizes"]
    has_biases = len(vector) == count_parameters(sizes)[True]
    layouts = list_layouts(options, has_biases=has_biases)
    pairs = layouts[0].split_vector(vector, sizes)
    if all(
        np.array_equal(array, other_array)
        for layout in layouts[1:]
        for pair, other_pair in zip(pairs, layout.split_vector(vector, sizes), strict=True)
        for array, other_array in zip(pair, other_pair, strict=True)
    ):
        return pairs
    guesses = {"orientation": layouts[0].orientation} | (
        {"biases": layouts[0].biases} if has_biases else {}
    )
    if likely_layout and not options.keys() & {"orientation", "biases"}:
        for layout in list_layouts({"layout": likely_layout}, has_biases=has_biases):
            guesses, pairs = {"layout": likely_layout}, layout.split_vector(vector, sizes)
    guesses = {name: value for name, value in guesses.items() if name not in options}
    assignments = ", ".join(f"{name}={value}" for name, value in guesses.items())
    message = f"the vector does not store the order of its numbers (guessed {assignments})"
    context.record_guess(message, _LAYOUT_HINT, "$", **guesses)
    return pairs


def _apply_pygad_softmax(model: LayeredModel) -> Genome:
    """Replace the last softmax by what `pygad.nn` computes under that name: y / (sum(y) + 1e-6)."""
    layers = (*model.layers[:-1], model.layers[-1].replace(softmax=False))
    genome = to_genome(model.replace(layers=layers))
    divisor_id = len(genome.nodes)
    output_ids = range(divisor_id + 1, divisor_id + 1 + genome.output_count)
    reciprocal = Activation("reciprocal")
    nodes = [Node(divisor_id, "1 / sum", reciprocal, _PYGAD_SUM_OFFSET), *map(Node, output_ids)]
    connections = [Connection(node_id, divisor_id, 1.0) for node_id in genome.outputs]
    for source, target in zip(genome.outputs, output_ids, strict=True):
        connections.append(Connection(source, target, 1.0, gate=divisor_id))
    return genome.replace(
        nodes=(*genome.nodes, *nodes),
        connections=(*genome.connections, *connections),
        outputs=tuple(output_ids),
        fitness=model.fitness,
    )
