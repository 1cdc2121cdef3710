"""A network scores in Gymnasium as in the script that trained it."""

import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from PIL import Image

import genomekit as gk
from genomekit.errors import UnsettledError
from genomekit.tasks.registry import get_task
from tests.corpus import FIXTURE_INPUTS_DIRECTORY
from tests.networks import make_random_layered_model


class SeedEnvironment(gymnasium.Env):
    """One step, whose reward is the episode's seed."""

    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))
    seeds = []  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), float(self.seeds[-1]), True, False, {}


gymnasium.register("SeedEcho-v0", SeedEnvironment)


def test_threshold_is_required_if_it_changes_score(cli, tmp_path):
    path = FIXTURE_INPUTS_DIRECTORY / "cartpole-tanh.json"
    genome = gk.load(path)
    for call in gk.score, gk.rollout, lambda model, task: gk.score([model], task):
        with pytest.raises(UnsettledError, match=r"(?s)500 with the threshold at 0.*threshold=0$"):
            call(genome, "gym:CartPole-v1")
    assert gk.score(genome, "gym:CartPole-v1", threshold=0) == 500
    for command in ["animate", path, "--task"], ["train", "--start", path]:
        result = cli(
            *command,
            "gym:CartPole-v1",
            "-o",
            tmp_path / f"x.{'gif' if 'animate' in command else 'json'}",
        )
        assert (result.exit_code, "threshold=0" in result.stderr) == (1, True)


def test_threshold_is_optional_if_scores_are_equal():
    layer = gk.Layer(
        weights=np.array([[0.01], [0.03], [0.3], [0.1]]), biases=[0], activation="sign"
    )
    assert gk.score(gk.LayeredModel(layers=[layer]), "gym:CartPole-v1", episodes=2) == 500


def test_named_task_inherits_recorded_threshold():
    start = gk.load(FIXTURE_INPUTS_DIRECTORY / "cartpole-tanh.json")
    options = {"population": 4, "generations": 1, "episodes": 1, "threshold": 0}
    best = gk.train("gym:CartPole-v1", start=start, **options).best
    assert best.task.options.keys() >= {"threshold", "clip", "episode_seed", "training_seed"}
    assert gk.score(best) == gk.score(best, "gym:CartPole-v1", episodes=1) == 500


def test_continuous_outputs_are_clipped_or_scaled_only_on_request():
    genome, task = (
        gk.load(FIXTURE_INPUTS_DIRECTORY / "mountain-car-unclipped.json"),
        "gym:MountainCarContinuous-v0",
    )
    assert gk.score(genome, task, episodes=3) == pytest.approx(-331.9, abs=0.05)
    assert gk.score(genome, task, episodes=3, clip=True) == pytest.approx(91.9, abs=0.05)
    actions = [
        get_task("gym:Pendulum-v1", **{name: True}).compute_action([3.0])
        for name in ("clip", "scale")
    ]
    assert np.ravel(actions).tolist() == [2, 6]


def test_scored_episodes_are_excluded_from_training_and_validation():
    seeds_by_generation = []

    def record_seeds(_):
        seeds_by_generation.append(set(SeedEnvironment.seeds))

    SeedEnvironment.seeds.clear()
    options = {"population": 4, "generations": 3, "episodes": 2, "target": 100}
    run = gk.train("gym:SeedEcho-v0", on_generation=record_seeds, **options)
    assert (run.score, run.stopped_by) == (0.5, "target")
    assert seeds_by_generation[-1].isdisjoint({0, 1})
    assert gk.train("gym:SeedEcho-v0", training_seed=0, **options).score == 2.5


def test_lunar_lander_trains_or_reports_missing_box2d(cli, tmp_path):
    command = "train gym:LunarLander-v3 --population 4 --generations 1 --task-option episodes=1"
    script = "import sys; sys.modules['Box2D'] = None; from genomekit.cli.app import main; main()"
    arguments = [*command.split(), "--workers", "2", "-o", tmp_path / "lander.json"]
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert (result.returncode, b"make box2d" in result.stderr) == (1, True)
    pytest.importorskip("Box2D", reason="run `make box2d`")
    assert cli(*arguments).exit_code == 0


@pytest.mark.parametrize("backend", [None, "glfw"])
def test_mujoco_renders_headless_or_reports_backend(backend, tmp_path):
    gk.save(make_random_layered_model(0, (4, 1)), tmp_path / "model.json")
    unset_names = "DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"
    environment = {name: value for name, value in os.environ.items() if name not in unset_names}
    command = "-m genomekit animate model.json --task gym:InvertedPendulum-v5 -o a.gif --seconds .1"
    result = subprocess.run(
        [sys.executable, *command.split()],
        cwd=tmp_path,
        env=environment | ({"MUJOCO_GL": backend} if backend else {}),
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in result.stderr
    if backend:
        assert (result.returncode, "MUJOCO_GL=egl" in result.stderr) == (1, True)
    elif "MUJOCO_GL" in result.stderr:
        pytest.skip("there is no EGL driver")
    else:
        with Image.open(tmp_path / "a.gif") as image:
            assert image.n_frames > 1
