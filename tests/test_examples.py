"""Run the example game headless, with the real neat-python and pygame."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageSequence

import genomekit as gk

CANYON_DIRECTORY = Path(__file__).parents[1] / "examples" / "canyon"
GENERATION_COUNT = 4


def run_script(directory, name, *arguments):
    command = [sys.executable, CANYON_DIRECTORY / name, *map(str, arguments)]
    environment = os.environ | {"SDL_VIDEODRIVER": "dummy"}
    process = subprocess.run(command, cwd=directory, env=environment, capture_output=True)
    assert process.returncode == 0, process.stderr.decode()
    assert b"GenomekitWarning" not in process.stderr


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("canyon")
    run_script(directory, "train.py", GENERATION_COUNT)
    return directory


def test_training_writes_history_and_pictures(run_directory):
    assert len(gk.load_run(run_directory / "run.json").history) == GENERATION_COUNT
    for name in ("winner.svg", "avg_fitness.svg", "speciation.svg"):
        assert "<svg" in (run_directory / name).read_text(encoding="utf-8")


def test_derived_formula_matches_typed_formula(run_directory):
    derived = gk.load(run_directory / "run.json")
    typed = gk.load(
        run_directory / "winner.pkl",
        config=CANYON_DIRECTORY / "config.ini",
        functions={"swish": "x / (1 + exp(-x))"},
    )
    row = [0.3, 1.2, -0.4, 2.0, 0.1]
    assert derived.fitness == typed.fitness
    assert gk.Network(derived)(row) == pytest.approx(gk.Network(typed)(row), abs=1e-12)


def test_watching_records_one_second(run_directory):
    run_script(run_directory, "watch.py", "run.json", 1)
    with Image.open(run_directory / "canyon.gif") as image:
        durations = [frame.info["duration"] for frame in ImageSequence.Iterator(image)]
    assert (len(durations), sum(durations)) == (30, 1000)


def test_run_is_plotted_and_animated(run_directory, cli, monkeypatch):
    monkeypatch.chdir(run_directory)
    assert cli("plot", "run.json", "-o", "species.png", "--kind", "species").exit_code == 0
    assert cli("animate", "run.json", "--kind", "topology", "-o", "growth.gif").exit_code == 0
    with Image.open("growth.gif") as image:
        assert image.n_frames > 1
