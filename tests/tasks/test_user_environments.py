"""Gymnasium environment objects and factories as tasks."""

import json
import sys
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

import genomekit as gk
from genomekit.errors import FitnessError, GenomekitWarning, UsageError
from genomekit.tasks.registry import get_task
from tests.environments import WaveEnv, make_curve_genome
from tests.networks import make_random_layered_model

SMALL_RUN = {"population": 6, "generations": 2, "episodes": 1}


def make_wrapped_pendulum():
    environment = wrappers.RescaleAction(
        gymnasium.make("Pendulum-v1"), np.float32(-1), np.float32(1)
    )
    environment = wrappers.FrameStackObservation(environment, 2)
    return wrappers.TimeLimit(wrappers.TransformReward(environment, lambda r: 3 * r + 1), 15)


def make_short_wave(step_count=5):
    return wrappers.TimeLimit(WaveEnv(), step_count)


@pytest.mark.parametrize("is_factory", [False, True])
def test_score_and_rollout_equal_reference_loop_over_wrappers(is_factory):
    model, environment, returns = make_random_layered_model(3, (6, 1)), make_wrapped_pendulum(), []
    for seed in range(3):
        (observation, _), is_done, total = environment.reset(seed=seed), False, 0
        while not is_done:
            action = gk.Network(model)(observation.ravel()).astype(np.float32)
            observation, reward, _, is_done, _ = environment.step(action)
            total += reward
        returns.append(total)
    task = make_wrapped_pendulum if is_factory else environment
    assert gk.score(model, task, episodes=3) == pytest.approx(np.mean(returns))
    rollout = gk.rollout(model, task, episode_seed=2)
    assert (rollout.score, rollout.inputs.shape) == (pytest.approx(returns[2]), (16, 6))


@pytest.mark.parametrize(
    "factory",
    [
        WaveEnv,
        partial(WaveEnv, signal_count=1),
        lambda: WaveEnv(),
        lambda render_mode: WaveEnv(render_mode),
        lambda render_mode=None: WaveEnv(render_mode),
        lambda count=1: WaveEnv(None, count),
        lambda seed=None: WaveEnv(),
        lambda *arguments, **keywords: WaveEnv(*arguments, **keywords),
    ],
)
def test_factory_is_recognized_and_its_environments_are_closed(factory, monkeypatch):
    environments, initialize = [], WaveEnv.__init__

    def record_environment(self, render_mode=None, signal_count=1):
        initialize(self, render_mode, signal_count)
        environments.append(self)

    monkeypatch.setattr(WaveEnv, "__init__", record_environment)
    expected = sum(2 * np.tanh(np.sin([0, 0.2, 0.4])))
    assert gk.score(make_curve_genome(), factory, steps=3) == pytest.approx(expected)
    assert {environment.close_count for environment in environments} == {1}


def test_fitness_function_with_optional_network_is_called_only_with_the_network():
    arguments = []

    def play_game(network=None):
        arguments.append(network)
        return 7

    assert gk.score(make_curve_genome(), play_game) == 7
    assert list(map(type, arguments)) == [gk.Network]


@pytest.mark.parametrize(
    "fitness",
    [
        lambda *arguments: arguments[0]([0.0])[0] + 7,
        lambda n=None: n([0.0])[0] + 7,
        lambda n, bonus=7, **keywords: bonus,
        partial(lambda bonus, n: bonus, 7),
    ],
)
def test_fitness_function_is_not_taken_for_a_factory(fitness):
    assert gk.score(make_curve_genome(), fitness) == 7


@pytest.mark.parametrize(
    "wrap", [lambda e: e, lambda e: lambda: e, lambda e: partial(wrappers.ClipAction, e)]
)
def test_environment_of_the_user_is_never_closed(wrap):
    environment, model = WaveEnv("rgb_array"), make_curve_genome()
    gk.score([model, model], wrap(environment), steps=3)
    gk.rollout(model, wrap(environment), steps=3)
    gk.animate(model, task=wrap(environment), seconds=0.3).frame(0.1)
    gk.train(wrap(environment), steps=3, **SMALL_RUN)
    assert environment.close_count == 0


def test_endless_environment_is_cut_with_a_warning():
    with pytest.warns(GenomekitWarning, match="cut after 10,000 steps"):
        assert len(gk.rollout(make_curve_genome(), WaveEnv()).scores) == 10_001


def test_time_limit_above_the_default_is_kept():
    """This fails if Gymnasium renames the private attribute `TimeLimit._max_episode_steps`."""
    assert get_task(wrappers.ClipAction(make_short_wave(12_345))).max_step_count == 12_345


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (partial(gymnasium.make, "Pendulum-v1", g=1.0), "env:Pendulum-v1"),
        (make_short_wave, "env:WaveEnv+TimeLimit"),
        (
            make_wrapped_pendulum,
            "env:Pendulum-v1+RescaleAction+FrameStackObservation+TransformReward+TimeLimit",
        ),
    ],
)
def test_record_names_the_wrappers_and_cannot_be_run(task, expected):
    run = gk.train(task, steps=5, **SMALL_RUN)
    assert run.best.task.name == expected
    assert gk.score(run.best, task(), steps=5, episodes=1) == run.score
    with pytest.raises(UsageError, match="give it again"):
        gk.score(run.best)


def test_wrappers_remove_the_names_and_reward_threshold_that_they_could_invalidate():
    plain = gymnasium.make("CartPole-v1")
    reversed_observations = wrappers.TransformObservation(plain, np.flip, plain.observation_space)
    tasks = map(get_task, [plain, wrappers.ClipReward(plain, 0, 0.5), reversed_observations])
    assert [(t.reward_threshold, t.input_names[0], t.output_names[0]) for t in tasks] == [
        (475, "position", "left"),
        (None, "position", "left"),
        (None, "observation 0", "left"),
    ]


def test_action_options_follow_the_network_between_object_factory_and_id():
    factory, options = partial(gymnasium.make, "Pendulum-v1"), {"steps": 9, "episodes": 1}
    start = make_random_layered_model(0, (3, 1))
    run = gk.train(factory, start=start, scale=True, population=6, generations=2, **options)
    for task in (factory, factory(), "gym:Pendulum-v1"):
        assert gk.score(run.best, task, **options) == run.score
        assert gk.score(run.best, task, scale=False, **options) != run.score


def test_factory_options_are_recorded_and_resumed(tmp_path):
    path, options = tmp_path / "run.json", SMALL_RUN | {"step_count": 8}
    run = gk.train(make_short_wave, checkpoint=path, **options)
    assert len(gk.rollout(run.best, make_short_wave).scores) == 9
    resumed = gk.train(make_short_wave, resume=path, generations=4)
    assert resumed.best == gk.train(make_short_wave, **options | {"generations": 4}).best
    with pytest.raises(UsageError, match=r"task=env:WaveEnv\+TimeLimit, not env:WaveEnv"):
        gk.train(WaveEnv, resume=path, generations=5)


def test_workers_score_copies_of_an_environment():
    models, environment = [make_curve_genome(scale) for scale in (1.0, 2.0)], make_short_wave()
    assert (
        gk.score(models, environment, workers=2).tolist() == gk.score(models, environment).tolist()
    )


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (lambda: 3, {}, r"must return a gymnasium\.Env, but it returned a int"),
        (lambda: 1 / 0, {}, "raised ZeroDivisionError"),
        (lambda size=0: 1 / size, {}, "raised ZeroDivisionError"),
        (WaveEnv(), {"episode": 1}, "no option 'episode'. Did you mean 'episodes'"),
        (partial(gymnasium.make, "FrozenLake-v1"), {}, "FlattenObservation"),
        (gymnasium.make_vec("CartPole-v1"), {}, r"must be a gymnasium\.Env"),
    ],
)
def test_invalid_environment_is_rejected(task, options, message):
    with pytest.raises(UsageError, match=message):
        gk.score(make_curve_genome(), task, **options)


def test_failing_step_names_the_line_in_the_environment():
    environment = wrappers.TransformReward(WaveEnv(), lambda reward: reward / 0)
    with pytest.raises(FitnessError, match=r"ZeroDivisionError.*test_user_environments\.py"):
        gk.score(make_curve_genome(), environment)


@pytest.mark.parametrize("name", ["make_env", "ENV"])
def test_commands_import_a_factory_or_an_object(name, cli, tmp_path, monkeypatch):
    (tmp_path / "my_envs.py").write_text(
        "import gymnasium\n"
        "def make_env(render_mode=None):\n"
        "    env = gymnasium.make('CartPole-v1', render_mode=render_mode, max_episode_steps=4)\n"
        "    return gymnasium.wrappers.TransformReward(env, lambda reward: 2 * reward)\n"
        "ENV = make_env()\n"
    )
    gk.save(make_random_layered_model(0, (4, 2)), tmp_path / "net.json")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    arguments = "net.json", "--task", f"my_envs:{name}"
    result = json.loads(cli("score", *arguments, "--json").stdout)
    assert (result["score"], result["task"]) == (8, "env:CartPole-v1+TransformReward")
    assert cli("rollout", *arguments).stdout.splitlines()[-1].endswith(",8.0")
    assert "wrote a.gif (0.08 s" in cli("animate", *arguments, "-o", "a.gif").stdout
