"""Options of built-in tasks, and tasks that users implement."""

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.tasks.data.dataset import Dataset
from genomekit.tasks.registry import get_task, get_task_help
from genomekit.tasks.task import ControlTask, PulsedTask, Task
from tests.networks import make_xor_genome


class MinimalTask(Task):
    input_names, output_names = ["a", "b"], ["y"]

    def __init__(self, scale=1):
        self.scale = scale

    def score(self, model):
        return self.scale * gk.Network(model)([1, 0])[0]


class MinimalEpisode:
    score, done = 0.0, False

    def observe(self):
        return [1.0, 0.0]

    def step(self, outputs):
        self.score += outputs[0]
        self.done = self.score >= 3


class MinimalControlTask(ControlTask):
    input_names, output_names, step_seconds = ["a", "b"], ["y"], 0.5

    def start(self):
        return MinimalEpisode()


class DecayEpisode:
    def __init__(self, task):
        self.task, self.state = task, [0.0]
        self.step_count, self.score, self.done = 0, 0.0, False

    def observe(self):
        return [self.state[0], 0.0]

    def step(self, outputs):
        self.state = [self.state[0] / 2]
        self.step_count += 1
        self.done = self.step_count == self.task.max_step_count
        self.apply_impulse(self.task.pulses.get(self.step_count, 0.0))

    def apply_impulse(self, impulse):
        self.state = [self.state[0] + impulse]


class DecayTask(PulsedTask):
    """One value that halves in every step, with one pulse at step 2."""

    name, input_names, output_names, state_names = "decay", ["a", "b"], ["y"], ["offset"]
    step_seconds, max_step_count = 1.0, 8

    def __init__(self, strength=0.0):
        self.pulses = {2: strength}

    def start(self):
        return DecayEpisode(self)

    def replace_pulses(self, strength, seed):
        return DecayTask(strength)

    def is_in_goal(self, state):
        return state[0] < 1


def test_task_subclass_needs_only_names_and_score():
    assert gk.score(make_xor_genome(), MinimalTask, scale=3) == 3
    run = gk.train(MinimalTask, population=10, generations=2)
    assert gk.score(run.best, MinimalTask) == run.score


def test_episode_needs_no_state_or_close():
    columns = gk.rollout(make_xor_genome(), MinimalControlTask).columns()
    assert list(columns) == ["time", "input a", "input b", "output y", "score"]
    assert columns["score"].tolist() == [0, 1, 2, 3]


def test_custom_pulsed_task_has_state_and_pulse_columns():
    columns = gk.rollout(make_xor_genome(), DecayTask(4.0), seconds=4).columns()
    assert columns["offset"].tolist() == [0, 0, 4, 2, 1]
    assert columns["pulse"].tolist() == [0, 0, 4, 0, 0]


def test_robustness_accepts_custom_pulsed_task():
    report = gk.robustness(make_xor_genome(), DecayTask(), strengths=[1, 4, 100], seeds=1)
    assert (report.held.tolist(), report.recovered.tolist()) == ([1, 0, 0], [1, 1, 0])


@pytest.mark.parametrize(
    ("name", "texts", "expected"),
    [
        (
            "pendulum",
            {"steps": "9", "start": "0,0,1,0"},
            {"steps": 9, "start": [0.0, 0.0, 1.0, 0.0]},
        ),
        ("pendulum", {"pulses": '{"120": 1.5}'}, {"pulses": [[120, 1.5]]}),
        ("pendulum", {"pulse_strength": "2"}, {"pulse_strength": 2, "pulse_seed": 0}),
        ("double-pole", {"velocities": "false"}, {"velocities": False}),
    ],
)
def test_options_are_parsed_from_text(name, texts, expected):
    # Comparing the text also distinguishes 2 from 2.0, which are saved differently.
    assert repr(get_task(name, **texts).get_options()) == repr(expected)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("pendulum", "pulse_strength", np.nan),
        ("pendulum", "pulse_strength", 10**400),
        ("pendulum", "pulses", {-1: 1.0}),
        ("pendulum", "start", [0, 0, np.inf, 0]),
        ("double-pole", "velocities", "maybe"),
        ("gym:CartPole-v1", "episodes", 0),
        ("gym:CartPole-v1", "episode_seed", -1),
        ("rows.csv", "kind", "ranking"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_option_error_names_option_and_task(name, option, value):
    with pytest.raises(UsageError, match=f"^{option}=.* is invalid for the task {name}: expected"):
        get_task(name, **{option: value})


def test_help_lists_options_of_each_task():
    task_help = get_task_help()
    assert list(task_help["double-pole"]) == ["velocities", "steps"]
    assert {"holdout", "classes", "fitness"} <= task_help["FILE.csv"].keys()


def test_only_user_datasets_record_digest_and_split():
    xor = get_task("xor")
    toy_record, record = (x.create_record(0.0) for x in (xor, Dataset(xor.rows, xor.targets)))
    assert (toy_record.data, toy_record.options) == (None, {})
    assert (record.data, list(record.options)) == (xor.compute_digest(), ["split"])
