import csv
import io

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.graph import to_genome
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome
from tests.render.animation.helpers import make_balancing_genome, make_linear_genome


@pytest.mark.parametrize(
    ("task", "input_count"), [("pendulum", 5), ("double-pendulum", 8), ("double-pole", 6)]
)
def test_rollout_matches_scored_episode(task, input_count):
    genome = make_random_genome(2, input_count, 1, recurrent=True)
    for model in (genome, make_random_layered_model(1, (input_count, 3, 1))):
        rollout = gk.rollout(model, task, steps=200)
        assert rollout.is_finished
        assert rollout.score == gk.score(model, task, steps=200)
        assert rollout.outputs == pytest.approx(gk.Network(model)(rollout.inputs), abs=1e-12)
        traced = gk.rollout(model, task, steps=200, nodes=to_genome(model).outputs)
        assert np.array_equal(traced.states, rollout.states)
        with pytest.raises(UsageError, match="nodes contains 987654, but the network has no node"):
            gk.rollout(model, task, nodes=[987654])


def test_rows_begin_with_initial_state_and_record_pulses_at_their_step():
    genome = make_linear_genome([0] * 5)
    rollout = gk.rollout(genome, seconds=1, pulses={30: 2.0, 500: 1.0}, nodes=[3])
    assert rollout.times == pytest.approx(np.linspace(0, 1, 61))
    assert not rollout.is_finished
    assert rollout.states[0].tolist() == [0, 0, np.pi, 0]
    assert np.flatnonzero(rollout.pulses).tolist() == [30]
    assert rollout.states[29:31, 3] == pytest.approx([0, -2])


def test_csv_round_trips_every_value():
    rollout = gk.rollout(make_balancing_genome(), seconds=0.5)
    header, *rows = csv.reader(io.StringIO(rollout.to_csv()))
    assert header[:6] == ["time", "x", "v", "angle", "spin", "input position"]
    assert np.array(rows, float).T.tolist() == [c.tolist() for c in rollout.columns().values()]


def test_gymnasium_rollout_has_action_column():
    pytest.importorskip("gymnasium")
    model = make_linear_genome([0, 0.5, 9, 1], "gym:CartPole-v1", threshold=0, episodes=1)
    rollout = gk.rollout(model)
    assert rollout.score == gk.score(model)
    assert np.array_equal(rollout.columns()["action"], rollout.outputs[:, 0] > 0)


def test_rollout_requires_control_task():
    with pytest.raises(UsageError, match="ControlTask"):
        gk.rollout(make_xor_genome(), "xor")
