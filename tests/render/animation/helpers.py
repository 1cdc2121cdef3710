"""Genomes to animate, and decoding of animation files with independent decoders."""

from itertools import accumulate

import numpy as np
import pytest
from PIL import Image, ImageSequence

from genomekit import Connection, Genome, Node
from genomekit.model import TaskRecord

UPRIGHT = {"start": [0, 0, 0.05, 0]}
ALL_PANELS = ["header", "network", "traces", "trail"]


def make_linear_genome(weights, task="pendulum", bias=0.0, **options):
    """Return a genome whose one tanh output is connected directly to each input."""
    output = len(weights)
    return Genome(
        inputs=range(output),
        outputs=[output],
        nodes=[*map(Node, range(output)), Node(output, activation="tanh", bias=bias)],
        connections=[Connection(i, output, float(w)) for i, w in enumerate(weights) if w],
        task=TaskRecord(name=task, options=options),
    )


def make_balancing_genome():
    """Return a genome that balances a pendulum that starts nearly upright."""
    return make_linear_genome([0.03, 0.12, 0, 0.4, 1.03], **UPRIGHT)


def make_swinging_genome():
    """Return a genome that drives to the end of the rail, which makes the pendulum swing."""
    return make_linear_genome([0] * 5, bias=0.15)


def decode_animation(path):
    """Return the frames of `path` as RGB arrays, and their end times in seconds."""
    if path.suffix == ".mp4":
        with pytest.importorskip("av").open(str(path)) as container:
            frames = list(container.decode(video=0))
            end_times = [frame.time for frame in frames[1:]] + [container.duration / 1e6]
            return [frame.to_ndarray(format="rgb24") for frame in frames], end_times
    frames, delays = [], []
    with Image.open(path) as image:
        for frame in ImageSequence.Iterator(image):
            frames.append(np.asarray(frame.convert("RGB")))
            delays.append(frame.info["duration"])
    return frames, [milliseconds / 1000 for milliseconds in accumulate(delays)]


def find_pixels(colour, image):
    """Return the x and y coordinates of the pixels of `image` that equal `colour`."""
    ys, xs = np.nonzero((np.asarray(image) == list(bytes.fromhex(colour[1:]))).all(axis=-1))
    return xs, ys
