"""A user's `ControlTask` is animated through its interface alone."""

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.render.theme import DARK
from genomekit.tasks.geometry import CartGeometry
from genomekit.tasks.task import ControlTask
from tests.render.animation.helpers import (
    ALL_PANELS,
    decode_animation,
    find_pixels,
    make_linear_genome,
)

RED = "#ff0000"


class SlideEpisode:
    def __init__(self):
        self.state, self.score, self.done, self.is_closed = (0.0, 0.3, -0.3, 0.0), 0.0, False, False

    def observe(self):
        return [self.state[0]]

    def step(self, outputs):
        self.state = (self.state[0] + 0.05 * outputs[0], *self.state[1:])
        self.score += 1
        self.done = self.score == 20

    def render_frame(self):
        frame = np.full((60, 100, 3), 255, np.uint8)
        column = 50 + round(40 * self.state[0])
        frame[20:40, column - 5 : column + 5] = 255, 0, 0
        return frame

    def close(self):
        self.is_closed = True


class SlideTask(ControlTask):
    name, step_seconds = "slide", 0.1
    input_names, output_names = ("position",), ("speed",)
    state_names = ("x", "angle1", "angle2", "angle3")

    def start(self):
        return SlideEpisode()


class RenderedSlideTask(SlideTask):
    renders_frames = True

    def __init__(self):
        self.rendered_episodes = []

    def start_rendering(self):
        self.rendered_episodes.append(SlideEpisode())
        return self.rendered_episodes[-1]


def make_cart_task(rod_count, is_chain):
    task = SlideTask()
    task.cart_geometry = CartGeometry(2.0, (1, 2, 3)[:rod_count], (0.5,) * rod_count, is_chain)
    return task


def make_slider(direction):
    return make_linear_genome([0], bias=20.0 * direction)


@pytest.mark.parametrize("direction", [-1, 1])
def test_rendered_frames_follow_the_episode(direction):
    animation = gk.animate(make_slider(direction), task=RenderedSlideTask(), hide=ALL_PANELS)
    assert animation.seconds == pytest.approx(2)
    for time in (0, 1.5, 0.5):
        image = animation.frame(time)
        frame_xs, marker_xs = (find_pixels(colour, image)[0] for colour in ("#ffffff", RED))
        column = 100 * (marker_xs.mean() - frame_xs.min()) / np.ptp(frame_xs)
        assert column == pytest.approx(50 + 20 * time * direction, abs=0.5)


def test_rendered_task_is_saved_with_all_panels_and_its_episodes_are_closed(tmp_path):
    task = RenderedSlideTask()
    gk.animate(make_slider(1), tmp_path / "a.webp", task=task, fps=5)
    frames, end_times = decode_animation(tmp_path / "a.webp")
    assert (len(frames), end_times[-1]) == (10, 2)
    assert np.all(np.diff([find_pixels(RED, frame)[0].mean() for frame in frames]) > 0)
    assert {episode.is_closed for episode in task.rendered_episodes} == {True}


@pytest.mark.parametrize("rod_count", [1, 2, 3])
@pytest.mark.parametrize("is_chain", [True, False])
def test_cart_geometry_draws_the_cart_at_the_first_state_variable(rod_count, is_chain):
    task = make_cart_task(rod_count, is_chain)
    animation = gk.animate(make_slider(1), task=task, hide=ALL_PANELS)
    xs = [find_pixels(DARK.positive, animation.frame(time))[0].min() for time in (0, 0.5, 2)]
    assert xs[2] - xs[0] == pytest.approx(4 * (xs[1] - xs[0]), abs=4)
    assert xs[2] - xs[0] > 100


@pytest.mark.parametrize("kind", ["comparison", "population"])
def test_cart_task_supports_several_networks(kind):
    models = [make_slider(1), make_slider(-1)]
    animation = gk.animate(models, task=make_cart_task(3, is_chain=False), kind=kind)
    assert animation.frame(0) != animation.frame(1)


def test_task_title_is_the_default_heading():
    def render_frame(task_title, **options):
        task = RenderedSlideTask()
        task.title = task_title
        return gk.animate(make_slider(1), task=task, **options).frame(0)

    assert render_frame("Slider") == render_frame(None, title="Slider") != render_frame(None)


def test_cart_geometry_requires_state_names():
    task = make_cart_task(1, is_chain=True)
    task.state_names = ()
    with pytest.raises(UsageError, match="slide has cart_geometry, so it requires state_names"):
        gk.animate(make_slider(1), task=task)


def test_frame_of_wrong_type_is_rejected(monkeypatch):
    monkeypatch.setattr(SlideEpisode, "render_frame", lambda _: np.zeros((6, 9, 3)))
    with pytest.raises(UsageError, match=r"render_frame.* uint8 .* got float64 shaped \(6, 9, 3\)"):
        gk.animate(make_slider(1), task=RenderedSlideTask()).frame(0)
