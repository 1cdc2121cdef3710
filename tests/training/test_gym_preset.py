"""The defaults for Gymnasium: the trainer, the episodes, input scaling, restarts and stopping."""

from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import genomekit as gk
from genomekit.training import CmaesTrainer
from genomekit.training.setup import prepare_training
from tests.networks import make_random_layered_model, make_xor_genome
from tests.training.test_checkpoints import assert_runs_equal


class OneStepEnv(gymnasium.Env):
    """Observes `magnitudes` with a random sign. The reward is ±`deviation`, by tens of seeds."""

    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, magnitudes=(1.0,), deviation=0.0):
        self.magnitudes, self.deviation = np.array(magnitudes), deviation
        self.observation_space = gymnasium.spaces.Box(-1e9, 1e9, self.magnitudes.shape, np.float64)
        self.seeds = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        return self.magnitudes * self.np_random.choice([-1, 1]), {}

    def step(self, action):
        reward = self.deviation * (-1) ** (self.seeds[-1] // 10)
        return self.magnitudes, reward, True, False, {}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "cmaes"),
        ({"population": 20, "hidden": 3}, "cmaes"),
        ({"elite_share": 0.1}, "simple"),
        ({"settings": {"add_node_rate": "0.2"}}, "simple"),
        ({"population": 3}, "simple"),
        ({"algorithm": "neat", "add_node_rate": 0.2}, "neat"),
        ({"start": make_random_layered_model(0, (4, 2))}, "simple"),
        ({"start": make_random_layered_model(0, (4, 2)), "step": 0.1}, "cmaes"),
    ],
)
def test_default_trainer_accepts_the_given_arguments(options, expected):
    assert prepare_training("gym:CartPole-v1", **options).config.algorithm == expected


def test_many_inputs_get_a_sparse_trainer():
    assert prepare_training(OneStepEnv(np.ones(1001))).config.algorithm == "simple"


def test_resumed_run_keeps_its_trainer(tmp_path):
    options = {"population": 6, "generations": 1, "episodes": 1, "target": np.inf}
    gk.train("gym:CartPole-v1", algorithm="simple", checkpoint=tmp_path / "run.json", **options)
    run = gk.train(resume=tmp_path / "run.json", generations=2)
    assert (run.algorithm, len(run.history)) == ("simple", 2)


def test_run_is_equal_after_resuming_and_on_an_executor(tmp_path):
    options = {"population": 6, "episodes": 2, "steps": 20, "patience": 1, "seed": 3}
    expected = gk.train("gym:Pendulum-v1", generations=12, **options)
    assert expected.trainer_state["restarts"] > 0
    gk.train("gym:Pendulum-v1", generations=5, checkpoint=tmp_path / "run.json", **options)
    with ThreadPoolExecutor(2) as executor:
        actual = gk.train(resume=tmp_path / "run.json", generations=12, executor=executor)
    assert_runs_equal(actual, expected)


@pytest.mark.parametrize(("algorithm", "has_new_episodes"), [("cmaes", True), ("simple", False)])
def test_only_cmaes_trains_on_new_episodes(algorithm, has_new_episodes):
    environment, counts = OneStepEnv(), []

    def count_seeds(_):
        assert set(environment.seeds).isdisjoint(range(10))
        counts.append(len(set(environment.seeds)))

    gk.train(
        environment, algorithm=algorithm, population=4, generations=3, on_generation=count_seeds
    )
    assert np.diff(counts).tolist() == [has_new_episodes] * 2


def test_champion_scales_raw_observations_itself():
    best = gk.train(OneStepEnv([0.001, 500.0, 0.0]), population=4, generations=1).best
    scales = [best.node_by_id[node_id].activation.in_scale for node_id in best.inputs]
    assert scales == pytest.approx([1000, 0.002, 1])


@pytest.mark.parametrize(
    ("deviation", "target", "expected"),
    [(0, 0, "target"), (1, -0.01, "generations"), (1, -2, "target")],
)
def test_target_needs_a_margin_for_sampling_error(deviation, target, expected):
    run = gk.train(OneStepEnv(deviation=deviation), population=4, generations=2, target=target)
    assert (run.history[0].best, run.stopped_by) == (0, expected)


def test_progress_score_replaces_training_score_for_restarts():
    def count_restarts(progress_scores):
        trainer = CmaesTrainer(make_xor_genome(), patience=2, growth=1)
        for index, progress_score in enumerate(progress_scores):
            trainer.tell([index] * len(trainer.ask()))
            trainer.set_progress_score(progress_score)
        return trainer.restart_count

    assert count_restarts([-9, -8, -7, -6]) == 0
    assert count_restarts([-5, -6, -5, -6]) == 1


def test_fine_tuning_never_validates_below_its_start():
    options = {"population": 6, "generations": 1, "episodes": 2}
    start = gk.train("gym:CartPole-v1").best
    run = gk.train("gym:CartPole-v1", start=start, step=1000.0, **options)
    assert run.history[0].best == 500


@pytest.mark.parametrize("name", ["CartPole-v1", "MountainCarContinuous-v0"])
def test_defaults_reach_reward_threshold(name):
    run = gk.train(f"gym:{name}")
    assert run.stopped_by == "target"
    assert gk.score(run.best, episodes=20, episode_seed=99) >= gymnasium.spec(name).reward_threshold


def test_searches_alternate_between_linear_and_dense_policies(tmp_path):
    options = {"population": 6, "episodes": 1, "lifetime": 2}
    run = gk.train(OneStepEnv(), generations=6, **options)
    uses_hidden_nodes = [
        any(c.weight for c in champion.connections if c.source in champion.hidden)
        for champion in (generation.champion for generation in run.history)
    ]
    assert uses_hidden_nodes == [False, False, True, True, False, False]
    gk.train(OneStepEnv(), generations=3, checkpoint=tmp_path / "run.json", **options)
    assert_runs_equal(gk.train(OneStepEnv(), resume=tmp_path / "run.json", generations=6), run)


def test_linear_champion_has_no_hidden_nodes_unless_requested():
    options = {"population": 6, "episodes": 1, "generations": 3}
    assert not gk.train(OneStepEnv(), **options).best.hidden
    run = gk.train(OneStepEnv(), hidden=2, **options)
    assert not run.config.settings["alternate_linear"]
