import numpy as np
import pytest

import genomekit as gk
from genomekit.tasks.registry import get_task
from tests.networks import make_random_genome, make_random_layered_model


def make_policy(model):
    network = gk.Network(model)

    def apply_policy(observation, action):
        action[0] = network(observation)[0]

    return apply_policy


@pytest.mark.parametrize("velocities", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_physics_matches_genoxide(velocities, seed):
    control = pytest.importorskip("genoxide.problems.control")
    model = make_random_layered_model(
        seed, (6 if velocities else 3, 3, 1), "identity" if seed else "tanh"
    )
    episode, network = get_task("double-pole", velocities=velocities).start(), gk.Network(model)
    states = []
    while not episode.done:
        episode.step(network(episode.observe()))
        states.append(episode.state)
    oracle = control.DoublePole(velocities)
    np.testing.assert_allclose(states, oracle.episode(make_policy(model), 1000), atol=1e-10)
    assert episode.score == oracle.run(make_policy(model), 1000)


@pytest.mark.parametrize("velocities", [True, False])
def test_kernel_matches_exact_episode(velocities):
    input_count = 6 if velocities else 3
    models = [
        make_random_genome(seed, input_count, 1, recurrent=seed % 2 == 1) for seed in range(40)
    ]
    exact = [gk.score(model, "double-pole", velocities=velocities) for model in models]
    assert gk.score(models, "double-pole", velocities=velocities).tolist() == exact


@pytest.mark.parametrize("velocities", [True, False])
def test_trained_controller_balances_in_genoxide(velocities):
    run = gk.train("double-pole", velocities=velocities, steps=6000, seed=2)
    assert (run.score, run.stopped_by) == (6000, "target")
    assert gk.score(run.best) == 6000
    control = pytest.importorskip("genoxide.problems.control")
    assert control.DoublePole(velocities).run(make_policy(run.best), 6000) == 6000
