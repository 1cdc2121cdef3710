"""Compare diagrams, plots and animation frames with the images in `baselines/`."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import genomekit as gk
from tests.networks import make_random_genome, make_random_layered_model

NETWORK_DIRECTORY = Path(__file__).parent / "baselines" / "networks"
FIXTURE_DIRECTORY = Path(__file__).parent.parent / "fixtures"


def load_network(name):
    return gk.load(NETWORK_DIRECTORY / f"{name}.json")


def load_pendulum_run():
    return gk.load_run(NETWORK_DIRECTORY / "pendulum-run.json")


def load_classifier_run():
    return gk.load_run(FIXTURE_DIRECTORY / "checkpoint-backprop-v1.json")


def save_frame(subject, path, time=0.4, **options):
    gk.animate(subject, **({"seconds": 1} | options)).frame(time).save(path)


def save_diff(path):
    before = load_network("pendulum-centred")
    first, _, *others = before.connections
    after = before.replace(connections=[replace(first, weight=-first.weight), *others])
    gk.diff(before, after).draw(path)


def save_rasterized_pdf(path):
    if not shutil.which("pdftoppm"):
        pytest.skip("pdftoppm is not installed")
    gk.draw(make_random_genome(1, recurrent=True), path.with_suffix(".pdf"), title="PDF")
    command = ["pdftoppm", "-png", "-singlefile", "-r", "72", path.with_suffix(".pdf")]
    subprocess.run([*command, path.with_suffix("")], check=True)


RENDERERS = {
    "diagram-feed-forward": lambda path: gk.draw(load_network("pendulum-centred"), path),
    "diagram-recurrent": lambda path: gk.draw(
        make_random_genome(1, recurrent=True),
        path,
        theme="dark",
        show_disabled=True,
        show_dead=True,
    ),
    "diagram-values": lambda path: gk.draw(load_network("xor"), path, values=[1, 0], title="XOR"),
    "diagram-input-grid": lambda path: gk.draw(
        make_random_genome(2, input_count=24, hidden_count=3, gates=False), path, input_shape=(4, 6)
    ),
    "diagram-softmax": lambda path: gk.draw(make_random_layered_model(0, softmax=True), path),
    "diagram-heat-maps": lambda path: gk.draw(make_random_layered_model(1, (40, 32, 10)), path),
    "diagram-dense": lambda path: gk.draw(make_random_layered_model(0, (13, 16, 16, 3)), path),
    "diagram-diff": save_diff,
    "diagram-pdf": save_rasterized_pdf,
    "plot-rollout": lambda path: gk.plot_rollout(
        gk.rollout(load_network("pendulum-upright"), steps=100), path
    ),
    "plot-history": lambda path: load_pendulum_run().plot(path),
    "frame-pendulum": lambda path: save_frame(load_network("pendulum-centred"), path),
    "frame-double-pendulum": lambda path: save_frame(
        load_network("double-pendulum"), path, theme="light"
    ),
    "frame-gymnasium": lambda path: save_frame(
        load_network("cartpole"), path, task="gym:CartPole-v1"
    ),
    "frame-comparison": lambda path: save_frame(
        [load_network("pendulum-centred"), load_network("pendulum-upright")], path
    ),
    "frame-population": lambda path: save_frame(load_pendulum_run().population, path),
    "frame-training": lambda path: save_frame(load_pendulum_run(), path, time=0.9),
    "frame-classifier": lambda path: save_frame(load_network("xor"), path),
    "frame-classifier-training": lambda path: save_frame(load_classifier_run(), path, time=0.9),
}


@pytest.mark.parametrize("name", RENDERERS)
def test_image_matches_baseline(name, check_baseline):
    check_baseline(name, RENDERERS[name])
