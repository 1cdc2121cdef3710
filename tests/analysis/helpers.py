"""Networks and tasks whose important parts are known."""

import numpy as np

import genomekit as gk
from genomekit import Connection, Genome, Layer, LayeredModel, Node


def make_linear_genome(weights, bias=0.0, names="abcdefgh"):
    count = len(weights)
    return Genome(
        inputs=range(count),
        outputs=[count],
        nodes=[*(Node(index, names[index]) for index in range(count)), Node(count, "y", bias=bias)],
        connections=[Connection(i, count, float(weight)) for i, weight in enumerate(weights)],
    )


def make_linear_layers(weights, bias=0.0, names="abcdefgh"):
    layer = Layer(weights=np.array(weights, float)[:, None], biases=[float(bias)])
    return LayeredModel(layers=[layer], input_labels=[*names[: len(weights)]], output_labels=["y"])


def make_normal_rows(row_count, column_count, seed=0):
    return np.random.default_rng(seed).normal(size=(row_count, column_count))


def write_rows(path, names, rows):
    path.write_text("\n".join([",".join(names), *(",".join(map(str, row)) for row in rows)]))
    return path


class Homing(gk.CompiledTask):
    """Drive x to 0 in one step. The second input is a constant of the episode, of no use."""

    inputs, outputs, steps = ("x", "distractor"), 1, 5

    @staticmethod
    def get_initial_state(rng):
        return rng.uniform(-1, 1), rng.uniform(-1, 1)

    @staticmethod
    def get_observation(state):
        return state

    @staticmethod
    def compute_next_state(state, outputs):
        return state[0] + outputs[0], state[1]

    @staticmethod
    def compute_reward(state, outputs):
        return 1 - abs(state[0])
