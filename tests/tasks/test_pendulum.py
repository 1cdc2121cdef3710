import json
import math
from pathlib import Path

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InputError, UsageError
from genomekit.model import TaskRecord
from genomekit.tasks.registry import get_task
from tests import corpus
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome


def make_controller(**changes):
    """Return a genome that balances the pendulum from a small angle."""
    weights = [0.02, 1.0, 0.0, 2.0, 1.02]
    return gk.Genome(
        inputs=range(5),
        outputs=[5],
        nodes=list(map(gk.Node, range(6))),
        connections=[gk.Connection(source, 5, weight) for source, weight in enumerate(weights)],
    ).replace(**changes)


@pytest.mark.skipif(not corpus.CORPUS_DIRECTORY, reason="GENOMEKIT_CORPUS is not set")
@pytest.mark.parametrize("name", ["pendulum", "double-pendulum"])
def test_physics_matches_independent_implementation(name):
    runs = json.loads((Path(corpus.CORPUS_DIRECTORY).parent / "task-trajectories.json").read_text())
    episode, states = get_task(name, pulses=runs[name].get("pulses")).start(), []
    for action in runs["actions"]:
        episode.step([action])
        states.append(episode.state)
    for step, *expected in runs[name]["states"]:
        # The episode's state already includes the pulse of the next step.
        pulse = episode.task.pulses.get(step + 1, 0.0)
        state = episode.task.physics.apply_impulse(states[step], -pulse)
        np.testing.assert_allclose(state, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("fitness", "fraction"), [("upright", 1), ("steady", 0.5), ("centred", 0.3)]
)
def test_step_reward_of_each_fitness(fitness, fraction):
    episode = get_task("pendulum", fitness=fitness, start=[1, 0, 0, 1 / (1 - 0.05 / 60)]).start()
    episode.step([0.0])
    assert episode.score == pytest.approx(fraction / 60)


@pytest.mark.parametrize("fitness", ["upright", "steady", "centred"])
def test_kernel_matches_exact_score_with_pulses(fitness):
    options = {"fitness": fitness, "start": [0.5, 0, 0.1, 0], "pulse_strength": 0.2}
    exact = gk.score(make_controller(), "pendulum", **options)
    assert exact > 40
    assert gk.score([make_controller()], "pendulum", **options) == pytest.approx([exact], abs=1e-9)


@pytest.mark.parametrize(
    ("name", "start"), [("pendulum", [0, 0, 0.1, 0]), ("double-pendulum", [0, 0, 0.1, 0, 0, 0])]
)
def test_kernel_scores_are_independent_of_block_composition(name, start):
    task = get_task(name, steps=40, start=start, pulses={3: 0.2})
    input_count = len(task.input_names)
    models = [
        make_random_genome(seed, input_count, 1, seed % 9, recurrent=seed % 2 == 1)
        for seed in range(150)
    ]
    models.append(make_random_layered_model(0, (input_count, 4, 1)))
    scores = gk.score(models, task)
    assert len(set(scores)) > 3
    np.testing.assert_allclose(scores, [gk.score(model, task) for model in models], atol=1e-9)
    assert gk.score(models[::-1], task, threads=1).tolist() == scores.tolist()[::-1]
    assert gk.score(models[7:8], task)[0] == scores[7]


def test_non_finite_output_ends_episode():
    overflowing = make_controller(
        nodes=[*map(gk.Node, range(6)), gk.Node(6, bias=1e-300)],
        connections=[gk.Connection(6, 6, 1e100, delayed=True), gk.Connection(6, 5, 1e-320)],
    )
    task = get_task("pendulum", fitness="upright", start=[0, 0, 0, 0])
    assert gk.score(overflowing, task) == pytest.approx(7 / 60)
    assert gk.score([overflowing, make_controller()], task) == pytest.approx([7 / 60, 100])


def test_infinite_node_affects_only_downstream_nodes():
    def make_genome(reads_infinity):
        return make_controller(
            nodes=[*map(gk.Node, range(6)), gk.Node(6, None, "exp", 1e3), gk.Node(7, None, "tanh")],
            connections=[
                gk.Connection(6, 7, 1.0),
                gk.Connection(7, 5, 1e-30),
                *[gk.Connection(6, 5, 1.0)] * reads_infinity,
            ],
        )

    task = get_task("pendulum", steps=60, start=[0, 0, 0, 0])
    assert gk.score([make_genome(False), make_genome(True)], task) == pytest.approx([1, 0])


def test_random_pulses_are_determined_by_seed():
    first, repeated, other = (
        get_task("pendulum", pulse_strength=2, pulse_seed=seed).pulses for seed in (1, 1, 2)
    )
    assert first == repeated != other
    assert all(1 <= abs(impulse) <= 2 for impulse in first.values())
    assert len(set(np.diff(list(first)))) > 5


def test_score_command_uses_recorded_task(cli, tmp_path):
    task = get_task("pendulum", fitness="upright", start=[0, 0, 0.1, 0], steps=120)
    gk.save(make_controller(task=task.create_record(2.0)), tmp_path / "controller.json")
    assert json.loads(cli("score", tmp_path / "controller.json", "--json").stdout)[
        "score"
    ] == pytest.approx(2)
    assert float(cli("score", tmp_path / "controller.json", "--fitness", "steady").stdout) < 2
    result = json.loads(
        cli("score", tmp_path / "controller.json", "--task", "pendulum", "--json").stdout
    )
    assert (result["fitness"], result["options"]) == ("upright", {})


@pytest.mark.parametrize(
    "options",
    [
        {"steps": 10**12},
        {"steps": "x"},
        {"start": [math.pi]},
        {"pulses": 3},
        {"self": 1},
        {"pulse_strength": -1},
    ],
)
def test_invalid_recorded_options_are_rejected(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        gk.score(make_controller(task=TaskRecord(name="pendulum", options=options)))


def test_score_errors_state_the_cause():
    with pytest.raises(InputError, match="needs 5 inputs"):
        gk.score(make_xor_genome(), "pendulum")
    with pytest.raises(UsageError, match="mean 'centred'"):
        gk.score(make_controller(), "pendulum", fitness="centered")
    with pytest.raises(UsageError, match="--task"):
        gk.score(make_controller())


def test_mixed_recorded_fitnesses_emit_warning():
    records = [TaskRecord(name="pendulum", fitness=fitness) for fitness in ("steady", "upright")]
    with pytest.warns(gk.GenomekitWarning, match="all are scored on pendulum steady"):
        gk.score([make_controller(task=record) for record in records], steps=10)
