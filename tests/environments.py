"""A user's Gymnasium environment, and regression data, for the tests of `animate` and `score`."""

import gymnasium
import numpy as np

from genomekit import Connection, Genome, Node
from genomekit.tasks.data.dataset import Dataset


class WaveEnv(gymnasium.Env):
    """Never ends. Observes sine waves, rewards the action, and renders the first wave as grey."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode=None, signal_count=1, is_random=False):
        self.render_mode, self.is_random, self.close_count = render_mode, is_random, 0
        self.observation_space = gymnasium.spaces.Box(-1, 1, (signal_count,), np.float64)
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float64)
        self._generator = np.random.default_rng(0)

    def reset(self, *, seed=None, options=None):
        # A random environment ignores `seed`, so no two of its episodes are equal.
        self.phase = self._generator.uniform(0, 6) if self.is_random else 0.0
        return self.observe(), {}

    def step(self, action):
        self.phase += 0.2
        return self.observe(), float(action[0]), False, False, {}

    def observe(self):
        return np.sin(self.phase + 0.3 * np.arange(self.observation_space.shape[0]))

    def render(self):
        return np.full((30, 40, 3), round(127 + 127 * self.observe()[0]), np.uint8)

    def close(self):
        self.close_count += 1


def make_curve_dataset(**options):
    """Return noisy samples of `2·tanh(x)`."""
    generator = np.random.default_rng(0)
    xs = generator.uniform(-3, 3, 80)
    ys = 2 * np.tanh(xs) + generator.normal(0, 0.15, len(xs))
    return Dataset(xs, ys, name="curve", input_names=["dose"], output_names=["effect"], **options)


def make_plane_dataset(output_count=1, **options):
    """Return noisy samples of the sum of three inputs, times 1, 2, ... for each output."""
    generator = np.random.default_rng(0)
    rows = generator.uniform(0, 10, (120, 3))
    targets = np.outer(rows.sum(axis=1) + generator.normal(0, 1, 120), np.arange(output_count) + 1)
    return Dataset(rows, targets, name="plane", **options)


def make_curve_genome(scale=2.0):
    """Return the genome `scale·tanh(x)`."""
    nodes = [Node(0), Node(1, activation="identity"), Node(2, activation="tanh")]
    connections = [Connection(0, 2, 1.0), Connection(2, 1, scale)]
    return Genome(inputs=[0], outputs=[1], nodes=nodes, connections=connections)


def make_plane_genome(output_count=1, scale=1.0):
    """Return the genome that fits `make_plane_dataset` if `scale` is 1."""
    outputs = range(3, 3 + output_count)
    return Genome(
        inputs=range(3),
        outputs=outputs,
        nodes=[*map(Node, range(3)), *(Node(o, activation="identity") for o in outputs)],
        connections=[Connection(i, o, scale * (o - 2)) for i in range(3) for o in outputs],
    )
