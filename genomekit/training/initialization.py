"""The initial networks of runs that have no `start`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from genomekit.model import Activation, Connection, Genome, Layer, LayeredModel, Node
from genomekit.model.activation import IDENTITY, get_default_activation
from genomekit.tasks.task import Task
from genomekit.training.spaces import ColumnScaling

_TANH = get_default_activation("tanh")


def make_minimal_genome(task: Task, activation: Activation = _TANH) -> Genome:
    """Return a genome with the inputs of `task`, outputs with `activation`, and no connections."""
    inputs = [Node(index, name) for index, name in enumerate(task.input_names)]
    outputs = [
        Node(index, name, activation) for index, name in enumerate(task.output_names, len(inputs))
    ]
    return Genome(
        inputs=tuple(node.id for node in inputs),
        outputs=tuple(node.id for node in outputs),
        nodes=(*inputs, *outputs),
    )


def add_dense_layers(
    genome: Genome, sizes: Sequence[int], rng: np.random.Generator, *, recurrent: bool = False
) -> Genome:
    """Return the minimal `genome` with tanh layers of `sizes`, and input-to-output connections.

    Weights into the outputs are 0. If `recurrent`, each hidden layer has delayed connections from
    itself, and so has each output.
    """
    nodes, connections = list(genome.nodes), []
    layer: Sequence[int] = genome.inputs
    for size in sizes:
        sources, layer = layer, range(len(nodes), len(nodes) + size)
        nodes += [Node(node_id, activation=_TANH) for node_id in layer]
        for target, source in product(layer, sources):
            connections.append(Connection(source, target, rng.normal(0, len(sources) ** -0.5)))
        for target, source in product(layer, layer) if recurrent else ():
            connections.append(Connection(source, target, 0.0, delayed=True))
    for output in genome.outputs:
        for source in dict.fromkeys([*genome.inputs, *layer]):
            connections.append(Connection(source, output, 0.0))
        if recurrent:
            connections.append(Connection(output, output, 0.0, delayed=True))
    return genome.replace(nodes=nodes, connections=connections)


def apply_scaling(genome: Genome, scaling: ColumnScaling) -> Genome:
    """Return the minimal `genome` with `scaling` in the activations of its inputs and outputs."""
    input_means, input_scales, output_means, output_scales = (array.tolist() for array in scaling)
    activations = [
        replace(IDENTITY, in_scale=1 / scale, in_shift=0.0 - mean / scale)
        for mean, scale in zip(input_means, input_scales, strict=True)
    ]
    activations += [
        replace(genome.node_by_id[node_id].activation, out_scale=scale, out_shift=mean)
        for node_id, mean, scale in zip(genome.outputs, output_means, output_scales, strict=True)
    ]
    pairs = zip(genome.nodes, activations, strict=True)
    return genome.replace(nodes=[replace(node, activation=new) for node, new in pairs])


def make_layered_model(
    task: Task,
    hidden_sizes: Sequence[int],
    rng: np.random.Generator,
    hidden_activation: Activation,
    output_activation: Activation,
    *,
    softmax: bool = False,
    max_weight: float | None = None,
) -> LayeredModel:
    """Return a model for `task`, uniform within ±`max_weight`, by default 1 / sqrt(fan-in)."""
    inputs, outputs = tuple(task.input_names), tuple(task.output_names)
    layers = []
    for index, (fan_in, size) in enumerate(pairwise([len(inputs), *hidden_sizes, len(outputs)])):
        values = rng.uniform(-1, 1, (fan_in + 1, size)) * (max_weight or fan_in**-0.5)
        is_last = index == len(hidden_sizes)
        activation = output_activation if is_last else hidden_activation
        arrays = {"weights": values[:-1], "biases": values[-1]}
        layers.append(Layer(activation=activation, softmax=softmax and is_last, **arrays))
    return LayeredModel(layers=tuple(layers), input_labels=inputs, output_labels=outputs)
