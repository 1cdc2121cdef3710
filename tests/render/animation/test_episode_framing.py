"""The default duration of an animation, and the area that a task's own frames get."""

import numpy as np
import pytest

import genomekit as gk
from genomekit.model.labels import apply_labels
from genomekit.render.animation.scenes.common import build_labelled_subgraph
from genomekit.tasks.registry import get_task
from genomekit.tasks.task import ControlTask
from tests.render.animation.helpers import find_pixels, make_linear_genome, make_swinging_genome

COLOUR = "#ff00ff"


class SolidEpisode:
    def __init__(self, step_count, shape):
        self.score, self._step_count, self._shape = 0.0, step_count, shape

    @property
    def done(self):
        return self.score >= self._step_count

    def observe(self):
        return [self.score]

    def step(self, outputs):
        self.score += 1

    def render_frame(self):
        return np.full((*self._shape, 3), (255, 0, 255), np.uint8)


class SolidTask(ControlTask):
    name, step_seconds, input_names, output_names = "solid", 0.2, ["x"], ["y"]

    def __init__(self, step_count=5, shape=(10, 10)):
        self._arguments = step_count, shape

    def start(self):
        return SolidEpisode(*self._arguments)


@pytest.mark.parametrize("shape", [(50, 50), (40, 60), (30, 40), (30, 60)])
def test_frames_cover_most_of_the_picture(shape):
    image = gk.animate(make_linear_genome([1]), task=SolidTask(shape=shape)).frame(0)
    xs, ys = find_pixels(COLOUR, image)
    assert len(xs) > image.width * image.height / 2
    assert np.ptp(xs) / np.ptp(ys) == pytest.approx(shape[1] / shape[0], rel=0.01)


@pytest.mark.parametrize(
    ("step_count", "options", "expected"),
    [
        (80, {}, 16),
        (100, {}, 20),
        (101, {}, 6),
        (110, {"start": 4}, 18),
        (80, {"seconds": 3}, 3),
    ],
)
def test_episode_is_shown_to_an_end_within_20_seconds(step_count, options, expected):
    model, task = make_linear_genome([1]), SolidTask(step_count)
    for subject in (model, [model, model]):
        animation = gk.animate(subject, task=task, **options)
        assert animation.seconds == pytest.approx(expected)
        assert animation.scene.has_terminal_state == (expected > 6)


def test_training_animation_shows_the_last_episode_to_its_end():
    task = SolidTask(40)
    run = gk.train(task, population=4, generations=2)
    assert gk.animate(run, task=task).seconds == pytest.approx(2.5 + 8)


def test_truncated_rollout_equals_a_shorter_one():
    model = make_swinging_genome()
    assert gk.rollout(model, seconds=1).truncate(0.51).to_csv() == (
        gk.rollout(model, seconds=0.51).to_csv()
    )


def test_numbered_labels_are_replaced_by_the_environments_names():
    labels = ["observation 0", "mine", "observation 2"]
    model = apply_labels(make_linear_genome([1, 1, 1]), labels, ["action 0"])
    nodes = build_labelled_subgraph(model, get_task("gym:Pendulum-v1")).view.nodes.values()
    assert [node.name for node in nodes] == ["cos angle", "mine", "angular vel", "torque"]


def test_default_output_does_not_replace_a_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gk.save(make_swinging_genome(), "swing.json")
    arguments = "animate", "swing.json", "--seconds", "0.04", "--size", "400"
    assert cli(*arguments).exit_code == 0
    assert (tmp_path / "swing.gif").read_bytes().startswith(b"GIF")
    assert "swing.gif exists" in cli(*arguments).stderr
