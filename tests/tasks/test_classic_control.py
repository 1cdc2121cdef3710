"""Compiled dynamics agree with Gymnasium's environments, and replace only unchanged ones."""

import dataclasses
import functools

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv, PendulumEnv, acrobot

import genomekit as gk
from genomekit.errors import UnsettledError
from genomekit.tasks import gym_compiled
from genomekit.tasks.control.classic.catalog import CLASSIC_ENVIRONMENTS
from genomekit.tasks.episodes.dynamics import Dynamics, DynamicsEpisode, EpisodeSpec
from genomekit.tasks.registry import get_task
from tests.corpus import FIXTURE_INPUTS_DIRECTORY
from tests.networks import make_random_layered_model

pytestmark = pytest.mark.filterwarnings("ignore:.*CartPole-v0 is out of date")

CAR = "MountainCarContinuous-v0"


def make_linear_model(weights, biases=None, activation="identity"):
    weights = np.array(weights, float)
    biases = np.zeros(weights.shape[1]) if biases is None else biases
    return gk.LayeredModel(layers=[gk.Layer(weights=weights, biases=biases, activation=activation)])


def make_models(task, count=4):
    sizes = len(task.input_names), 5, len(task.output_names)
    return [make_random_layered_model(seed, sizes) for seed in range(count)]


def make_overflowing_genome(task, output_index, weights):
    inputs = range(len(task.input_names))
    outputs, hidden_ids = range(10, 10 + len(task.output_names)), (20, 21)
    nodes = [gk.Node(i, bias=1e300 * (i in hidden_ids)) for i in (*inputs, *outputs, *hidden_ids)]
    pairs = zip(hidden_ids, weights, strict=True)
    connections = [gk.Connection(i, outputs[output_index], weight) for i, weight in pairs]
    return gk.Genome(inputs=inputs, outputs=outputs, nodes=nodes, connections=connections)


def score_exactly(models, task):
    return [gk.score(model, task) for model in models]


# Policies that reach the goals, the walls and the speed limits, and that exceed the action space.
POLICIES = {
    "CartPole-v0": [[[0, 0.01], [0, 0.03], [0, 0.3], [0, 0.1]]],
    "CartPole-v1": [[[0, 0], [0, 0], [0, 1], [0, 0.5]], [[0, 1], [0, 0], [0, 0], [0, 0]]],
    "Pendulum-v1": [[[0], [0], [0.7]], [[0.3], [-1], [-0.4]]],
    "MountainCar-v0": [[[0, 0, 0], [-1, 0, 1]]],
    CAR: [[[0], [60]], [[0], [1e4]], [[3], [0]], [[0.3], [5]]],
    "Acrobot-v1": [[[0, 0, 0]] * 4 + [[1, 0, -1], [-1, 0, 1]]],
}


@pytest.mark.parametrize("name", CLASSIC_ENVIRONMENTS)
def test_trajectories_equal_those_of_the_environment(name):
    task, environment = get_task(f"gym:{name}"), gymnasium.make(name)
    for weights in POLICIES[name]:
        for seed in range(3):
            (observation, _), is_done, total = environment.reset(seed=seed), False, 0.0
            start = tuple(environment.unwrapped.state.tolist())
            spec = EpisodeSpec(start, task.max_step_count, 1, task.get_action_parameters())
            episode = DynamicsEpisode(CLASSIC_ENVIRONMENTS[name].dynamics, spec)
            while not is_done:
                outputs = (observation.astype(float) @ weights).tolist()
                observation, reward, *flags, _ = environment.step(task.compute_action(outputs))
                episode.step(outputs)
                is_done, total = any(flags), total + reward
                assert episode.state == pytest.approx(tuple(environment.unwrapped.state), abs=1e-9)
                assert episode.observe() == pytest.approx(observation.tolist(), rel=2e-7, abs=1e-9)
                assert (episode.score, episode.done) == (pytest.approx(total, abs=1e-8), is_done)
                # The actions are replayed without feedback, so an upright pole amplifies rounding.
                if name.startswith("CartPole") and episode.step_count % 100 == 0:
                    episode.state = tuple(environment.unwrapped.state.tolist())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in CLASSIC_ENVIRONMENTS),
        ("CartPole-v0", {"steps": 300}),
        ("Acrobot-v1", {"steps": 70}),
        ("Pendulum-v1", {"scale": True, "episode_seed": 2**50}),
        ("Pendulum-v1", {"scale": True, "clip": True, "steps": 30}),
        (CAR, {"clip": True, "steps": 300}),
    ],
)
def test_list_scores_equal_those_of_the_environment(name, options, monkeypatch):
    task = get_task(f"gym:{name}", episodes=2, **options)
    models = [*make_models(task, 2), *map(make_linear_model, POLICIES[name])]
    expected = score_exactly(models, task)
    monkeypatch.setattr(type(task), "start_episode", None)
    assert gk.score(models, task) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "MountainCar-v0", CAR])
@pytest.mark.parametrize("clip", [False, True])
def test_outputs_that_are_not_finite_select_the_same_actions(name, clip):
    task = get_task(f"gym:{name}", episodes=1, steps=20, clip=clip)
    output_indexes = range(len(task.output_names))
    genomes = [
        make_overflowing_genome(task, index, weights)
        for index in output_indexes
        for weights in ([1e9, 1e9], [-1e9, -1e9], [1e9, -1e9])  # The last sum is NaN.
    ]
    assert gk.score(genomes, task) == pytest.approx(score_exactly(genomes, task), rel=1e-9)


def test_single_output_is_compared_with_the_threshold():
    tanh_model = gk.load(FIXTURE_INPUTS_DIRECTORY / "cartpole-tanh.json")
    models = [make_linear_model([[0.1], [0.3], [3], [1]], activation="sigmoid"), tanh_model]
    for threshold in 0, 0.5, 0.51:
        task = get_task("gym:CartPole-v1", episodes=2, threshold=threshold)
        assert gk.score(models, task).tolist() == score_exactly(models, task)
    sign_model = make_linear_model([[0.01], [0.03], [0.3], [0.1]], activation="sign")
    assert gk.score([models[0], sign_model], "gym:CartPole-v1", episodes=2).tolist() == [500, 500]
    with pytest.raises(UnsettledError):
        gk.score(models, "gym:CartPole-v1", episodes=2)


def test_scores_do_not_depend_on_threads_or_on_the_other_networks():
    task = get_task("gym:CartPole-v1", episodes=3)
    models = [*make_models(task, 70), *map(make_linear_model, POLICIES["CartPole-v1"])]
    scores = gk.score(models, task, threads=1).tolist()
    assert scores == gk.score(models, task, threads=2).tolist()
    assert scores[-3:] == gk.score(models[-3:], task).tolist()


def test_reported_score_comes_from_the_environment(monkeypatch):
    score_batch = Dynamics.score_batch
    monkeypatch.setattr(Dynamics, "score_batch", lambda *arguments: score_batch(*arguments) + 1e4)
    run = gk.train("gym:Pendulum-v1", population=8, generations=2, episodes=2, steps=20)
    assert run.history[-1].best > 0 > run.score == gk.score(run.best)


def wrap_step(step):
    @functools.wraps(step)
    def double_reward(*arguments):
        observation, reward, *rest = step(*arguments)
        return observation, 2 * reward, *rest

    return double_reward


def replace_spec(monkeypatch, name, **changes):
    spec = dataclasses.replace(gymnasium.spec(name), **changes)
    monkeypatch.setitem(gymnasium.registry, name, spec)


def patch_make(monkeypatch, change):
    make = gymnasium.make

    def make_changed(*arguments, **keywords):
        environment = make(*arguments, **keywords)
        return change(environment) or environment

    monkeypatch.setattr(gymnasium, "make", make_changed)


class HeavyPendulum(PendulumEnv):
    def step(self, action):
        return super().step(action / 2)


CHANGES = {
    "keywords": ("Pendulum-v1", lambda m, name: replace_spec(m, name, kwargs={"g": 2.0})),
    "limit": ("Pendulum-v1", lambda m, name: replace_spec(m, name, max_episode_steps=7)),
    "class": ("Pendulum-v1", lambda m, name: replace_spec(m, name, entry_point=HeavyPendulum)),
    "module attribute": (
        "Pendulum-v1",
        lambda m, _: m.setattr(f"{PendulumEnv.__module__}.PendulumEnv", HeavyPendulum),
    ),
    "method": (
        "CartPole-v1",
        lambda m, _: m.setattr(CartPoleEnv, "step", wrap_step(CartPoleEnv.step)),
    ),
    "wrapper method": (
        "CartPole-v1",
        lambda m, _: m.setattr(
            gymnasium.wrappers.TimeLimit, "step", wrap_step(gymnasium.wrappers.TimeLimit.step)
        ),
    ),
    "class attribute": ("Acrobot-v1", lambda m, _: m.setattr(AcrobotEnv, "LINK_MASS_2", 0.1)),
    "global function": ("Acrobot-v1", lambda m, _: m.setattr(acrobot, "bound", lambda *_: 0.0)),
    "instance attribute": (
        "CartPole-v1",
        lambda m, _: patch_make(m, lambda e: setattr(e.unwrapped, "x_threshold", 0.06)),
    ),
    "instance method": (
        "CartPole-v1",
        lambda m, _: patch_make(m, lambda e: setattr(e, "step", wrap_step(e.step))),
    ),
    "wrapper": (
        "CartPole-v1",
        lambda m, _: patch_make(m, lambda e: gymnasium.wrappers.ClipReward(e, 0, 0.5)),
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changed_environment_takes_the_general_path(change, monkeypatch):
    name, apply_change = CHANGES[change]
    models, earlier_task = (
        [make_linear_model(POLICIES[name][0])],
        get_task(f"gym:{name}", episodes=1),
    )
    original_scores = gk.score(models, earlier_task)
    apply_change(monkeypatch, name)
    task = get_task(f"gym:{name}", episodes=1)
    assert (earlier_task.is_compiled, task.is_compiled) == (True, False)
    assert gk.score(models, task) == pytest.approx(score_exactly(models, task))
    assert gk.score(models, task) != pytest.approx(original_scores)
    assert gk.score(models, earlier_task) == pytest.approx(score_exactly(models, earlier_task))


def test_edited_equations_are_detected_by_comparing_steps(monkeypatch):
    monkeypatch.setattr(gym_compiled, "_probe_results", {})
    monkeypatch.setattr(acrobot, "pi", 3.0)
    assert not get_task("gym:Acrobot-v1").is_compiled


def test_objects_and_factories_are_not_compiled():
    factory = functools.partial(gymnasium.make, "CartPole-v1")
    assert not any(get_task(task).is_compiled for task in (factory, factory()))
