"""Animations of users' environments, of tasks without a picture, and of regression."""

from functools import partial

import gymnasium
import numpy as np
import pygame
import pytest
from PIL import Image

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.render.theme import DARK
from genomekit.tasks.data.dataset import Dataset
from genomekit.tasks.task import ControlTask
from tests.environments import (
    WaveEnv,
    make_curve_dataset,
    make_curve_genome,
    make_plane_dataset,
    make_plane_genome,
)
from tests.networks import make_random_genome, make_random_layered_model
from tests.render.animation.helpers import (
    ALL_PANELS,
    decode_animation,
    find_pixels,
    make_linear_genome,
)
from tests.render.test_baselines import (
    load_network,
)


def animate_curve_training():
    task = make_curve_dataset(holdout=0.2)
    return gk.animate(gk.train(task, hidden=[3], generations=20), task=task, generations=[1, 20])


ANIMATIONS = {
    "signal-charts": lambda: gk.animate(
        load_network("cartpole"), task=gymnasium.make("CartPole-v1")
    ),
    "signal-heat-map": lambda: gk.animate(
        make_linear_genome(np.linspace(-1, 1, 14)), task=WaveEnv(signal_count=14), theme="light"
    ),
    "fitted-curve": lambda: gk.animate(make_curve_genome(), task=make_curve_dataset(holdout=0.2)),
    "predicted-actual": lambda: gk.animate(
        make_plane_genome(2, 1.3), task=make_plane_dataset(2), theme="light"
    ),
    "fitted-curve-training": animate_curve_training,
}


@pytest.mark.parametrize("name", ANIMATIONS)
def test_frame_matches_baseline(name, check_baseline):
    check_baseline(f"frame-{name}", ANIMATIONS[name]().frame(4).save)


def get_centre_colour(image):
    return image.getpixel((image.width // 2, image.height // 2))


class ObservationLog(gymnasium.ObservationWrapper):
    def __init__(self, environment):
        super().__init__(environment)
        self.values = []

    def observation(self, observation):
        self.values.append(observation[0])
        return observation


@pytest.mark.parametrize(("start", "speed"), [(0, 1), (1, 1), (0.5, 10)])
def test_frames_are_those_of_the_one_episode_that_the_network_ran(start, speed):
    environment = ObservationLog(WaveEnv("rgb_array", is_random=True))
    options = {"start": start, "speed": speed, "seconds": 2, "hide": ALL_PANELS}
    animation = gk.animate(make_curve_genome(), task=environment, **options)
    assert len(environment.values) == 10 * start + 21
    for step in (14, 0, 6):
        expected = round(127 + 127 * environment.values[int(10 * start) + step])
        assert get_centre_colour(animation.frame(step / 10 / speed)) == (expected,) * 3


def test_comparison_shares_one_environment_object():
    models = [load_network("cartpole"), make_random_layered_model(0, (4, 2))]
    environment = gymnasium.make("CartPole-v1", render_mode="rgb_array")
    actual, expected = (
        gk.animate(models, task=task, seconds=0.4) for task in (environment, "gym:CartPole-v1")
    )
    assert actual.frame(0.3) == expected.frame(0.3)


@pytest.mark.parametrize(
    ("task", "has_picture"),
    [
        (WaveEnv, True),
        (lambda: WaveEnv("rgb_array"), True),
        (lambda **keywords: WaveEnv(**keywords), True),
        (partial(WaveEnv, render_mode=None), True),
        (lambda: WaveEnv(), False),
        (WaveEnv(), False),
    ],
)
def test_picture_is_shown_if_the_render_mode_is_or_can_be_set(task, has_picture):
    image = gk.animate(make_curve_genome(), task=task, seconds=1, hide=ALL_PANELS).frame(0)
    assert (get_centre_colour(image) == (127, 127, 127)) == has_picture


class EndlessEpisode:
    score, done = 0.0, False

    def observe(self):
        return [np.sin(self.score)]

    def step(self, outputs):
        self.score += 1


class EndlessTask(ControlTask):
    input_names, output_names = ("phase",), ("speed",)

    def start(self):
        return EndlessEpisode()


@pytest.mark.parametrize("frame_type", ["array", "image", "surface"])
def test_render_frame_alone_gives_a_sharp_picture(frame_type, monkeypatch):
    pixels = np.array([[[255, 0, 0], [0, 0, 255]]], np.uint8)
    surface = pygame.surfarray.make_surface(pixels.swapaxes(0, 1))
    frame = {"array": pixels, "image": Image.fromarray(pixels), "surface": surface}[frame_type]
    monkeypatch.setattr(EndlessEpisode, "render_frame", lambda _: frame, raising=False)
    image = gk.animate(make_curve_genome(), task=EndlessTask(), seconds=0.2, hide=ALL_PANELS).frame(
        0
    )
    assert (find_pixels("#ff0000", image)[0].max(), find_pixels("#0000ff", image)[0].min()) == (
        399,
        400,
    )


def test_task_without_picture_moves_its_trace_cursor(tmp_path):
    gk.animate(make_curve_genome(), tmp_path / "a.webp", task=EndlessTask, fps=1, hide=ALL_PANELS)
    frames, end_times = decode_animation(tmp_path / "a.webp")
    assert end_times[-1] == 6
    xs = [find_pixels(DARK.positive, frame)[0].max() for frame in frames]
    assert np.diff(xs) == pytest.approx([752 / 6] * 5, abs=2)


def test_training_animation_of_an_endless_task_is_bounded():
    run = gk.train(
        lambda network: network([1.0])[0], inputs=1, outputs=1, population=6, generations=2
    )
    animation = gk.animate(run, task=EndlessTask())
    assert animation.seconds == 5
    assert animation.frame(0) != animation.frame(1)


def test_names_replace_those_of_the_task():
    def render_frame(task_names, **options):
        task = EndlessTask()
        task.input_names, task.output_names = task_names
        return gk.animate(make_curve_genome(), task=task, **options).frame(0)

    default_names = ["a"], ["b"]
    actual = render_frame(default_names, input_names=["x"], output_names=["y"])
    assert actual == render_frame((["x"], ["y"])) != render_frame(default_names)


def test_fitted_curve_passes_through_the_rows_only_if_the_network_fits():
    xs = np.linspace(-3, 3, 30)

    def measure_curve_extent(scale):
        task = Dataset(xs, 2 * np.tanh(xs))
        image = gk.animate(make_curve_genome(scale), task=task, hide=ALL_PANELS).frame(0)
        curve_ys, row_ys = (find_pixels(c, image)[1] for c in (DARK.accent, DARK.positive))
        return np.ptp(curve_ys) / np.ptp(row_ys)

    assert measure_curve_extent(2.0) == pytest.approx(1, abs=0.04)
    assert measure_curve_extent(1.0) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (make_curve_genome(1e308), make_curve_dataset()),
        (make_plane_genome(5, 1e307), make_plane_dataset(5)),
        (make_curve_genome(), Dataset([0.0], [0.0])),
        (make_curve_genome(), Dataset([1e9, 1e9 + 1], [1e-9, 2e-9])),
        (
            make_random_genome(1, input_count=1, output_count=1, recurrent=True),
            make_curve_dataset(holdout=0.2),
        ),
    ],
)
def test_regression_draws_extreme_data_at_the_smallest_size(model, task):
    animation = gk.animate(model, task=task, size=(160, 160))
    assert animation.frame(animation.seconds * 0.6).size == (160, 160)


def test_comparison_on_a_dataset_is_rejected():
    with pytest.raises(UsageError, match="curve is a dataset"):
        gk.animate([make_curve_genome()] * 2, task=make_curve_dataset())


class GoalEnv(WaveEnv):
    """Terminates after three steps, and is green only then."""

    def step(self, action):
        observation, *_ = super().step(action)
        return observation, 0.0, self.phase > 0.5, False, {}

    def render(self):
        return np.full((30, 40, 3), (0, 255, 0) if self.phase > 0.5 else 0)


def test_last_frame_shows_the_terminal_state(tmp_path):
    path = tmp_path / "goal.webp"
    gk.animate(make_linear_genome([1.0]), path, task=GoalEnv("rgb_array"))
    frames, end_times = decode_animation(path)
    has_goal = [(frame == (0, 255, 0)).all(axis=2).any() for frame in frames]
    assert has_goal == [False] * (len(frames) - 1) + [True]
    assert end_times[-1] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("render", np.ones((30, 40, 3)), "uint8 array .* got float64"),
        ("reset", np.zeros(2), r"reset\(\) must return \(observation, info\)"),
        ("reset", [0.0, 1.0], r"reset\(\) must return \(observation, info\)"),
        ("step", ([0.0], 1.0, False, {}), r"step\(\) must return \(observation, reward, term"),
        ("step", ([0.0], np.ones(1), False, False, {}), "a number as the reward"),
    ],
)
def test_invalid_result_of_an_environment_is_named(method, result, message):
    environment = WaveEnv("rgb_array")
    setattr(environment, method, lambda *_, **__: result)
    with pytest.raises(UsageError, match=message):
        gk.animate(make_linear_genome([1.0]), task=environment, seconds=1).frame(0)


def test_environment_may_render_a_surface():
    environment, surface = WaveEnv("rgb_array"), pygame.Surface((40, 30))
    surface.fill((0, 255, 0))
    environment.render = lambda: surface
    frame = gk.animate(make_linear_genome([1.0]), task=environment, seconds=1).frame(0)
    assert (np.asarray(frame) == (0, 255, 0)).all(axis=2).any()
