import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import genomekit as gk
import genomekit.tasks.envs
from genomekit.errors import MissingDependencyError, UsageError
from genomekit.model import TaskRecord
from genomekit.tasks.registry import get_task
from tests import corpus
from tests.networks import make_random_layered_model


@pytest.mark.parametrize("case", corpus.list_cases("neat-python/cartpole-winner"))
def test_neat_python_winner_reproduces_its_score(case):
    assert gk.score(case.load(), "gym:CartPole-v1", episodes=5, episode_seed=1000) == 500


@pytest.mark.parametrize(
    ("name", "sizes", "select_action"),
    [
        ("CartPole-v1", (4, 2), np.argmax),
        ("CartPole-v1", (4, 1), lambda outputs: int(outputs[0] > 0.5)),
        ("Pendulum-v1", (3, 1), lambda outputs: outputs.astype(np.float32)),
    ],
)
def test_score_equals_mean_return_of_reference_loop(name, sizes, select_action):
    model = make_random_layered_model(3, sizes, "sigmoid" if sizes == (4, 1) else "identity")
    network, environment, total = gk.Network(model), gymnasium.make(name), 0
    for seed in range(3):
        (observation, _), done = environment.reset(seed=seed), False
        while not done:
            observation, reward, terminated, truncated, _ = environment.step(
                select_action(network(observation))
            )
            total, done = total + reward, terminated or truncated
    assert gk.score(model, f"gym:{name}", episodes=3) == pytest.approx(total / 3)


def test_compute_action_breaks_ties_and_applies_threshold():
    assert get_task("gym:CartPole-v1").compute_action([0.3, 0.3]) == 0
    assert get_task("gym:CartPole-v1", threshold=0).compute_action([0.1]) == 1


@pytest.mark.parametrize("name", ["Pendulum", "DoublePendulum"])
def test_registered_environments_pass_check_env_and_match_task_score(name):
    check_env(gymnasium.make(f"genomekit/{name}-v0", pulse_strength=1.0).unwrapped)
    task = get_task("pendulum" if name == "Pendulum" else "double-pendulum")
    model = make_random_layered_model(2, (len(task.input_names), 1))
    gym_score = gk.score(model, f"gym:genomekit/{name}-v0", episodes=1)
    assert gym_score == pytest.approx(gk.score(model, task))


@pytest.mark.parametrize("name", ["gym:antigravity:Env-v0", "antigravity:geohash", "rows.csv"])
def test_recorded_task_name_never_imports_or_opens(name):
    with pytest.raises(UsageError, match="give it again"):
        gk.score(make_random_layered_model(0).replace(task=TaskRecord(name=name)))
    assert "antigravity" not in sys.modules


def test_unsupported_environments_are_rejected(monkeypatch):
    with pytest.raises(UsageError, match="CartPole"):
        get_task("gym:CartPol-v1")
    with pytest.raises(UsageError, match=r"observation space Discrete.*not a vector"):
        get_task("gym:FrozenLake-v1")
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(MissingDependencyError, match=r"\.\[gym\]"):
        get_task("gym:CartPole-v1")


@pytest.mark.parametrize("algorithm", ["simple", "cmaes"])
def test_trained_outputs_span_action_space(algorithm):
    options = {"population": 4, "generations": 1, "episodes": 1}
    best = gk.train("gym:Pendulum-v1", algorithm=algorithm, **options).best
    assert str(best.node_by_id[best.outputs[0]].activation) == "2·tanh"
    assert gk.rollout(best).times[-1] == pytest.approx(200 * 0.05)
