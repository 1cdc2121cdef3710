import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression

import genomekit as gk
from genomekit import Connection, Genome, Node
from genomekit.errors import FitnessError, InputError, UsageError
from genomekit.graph import to_genome
from genomekit.tasks.data.dataset import Dataset
from genomekit.tasks.registry import get_task
from genomekit.tasks.task import Task
from tests.analysis.helpers import (
    Homing,
    make_linear_genome,
    make_linear_layers,
    make_normal_rows,
    write_rows,
)
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome
from tests.render.animation.helpers import make_balancing_genome

both_kinds = pytest.mark.parametrize("make_model", [make_linear_genome, make_linear_layers])


@both_kinds
def test_linear_network_has_the_analytic_importance(make_model):
    weights, rows = np.array([3, -1, 0, 0.5]), make_normal_rows(2000, 4) * [1, 2, 3, 1]
    report = gk.compute_importance(make_model(weights), inputs=rows, connections=True)
    deviations = np.abs(weights) * rows.std(axis=0)
    assert report.inputs == pytest.approx(np.sqrt(2) * deviations, rel=0.02)
    assert report.connections == pytest.approx(deviations)
    assert (report.inputs[2], report.connections[2]) == (0, 0)


@both_kinds
@pytest.mark.parametrize("kind", ["rows", "dataset", "function"])
def test_units_and_offset_do_not_change_the_importance(make_model, kind):
    weights, rows = np.array([2.0, 1.0, -0.5]), make_normal_rows(50, 3)
    targets = rows @ weights

    def measure_importance(scales, offsets):
        model = make_model(weights / scales, -weights / scales @ offsets)
        inputs = rows * scales + offsets
        keywords = {
            "rows": {"inputs": inputs},
            "dataset": {"task": Dataset(inputs, targets)},
            "function": {"task": lambda net: -np.abs(net(inputs)[:, 0] - targets).mean()},
        }
        report = gk.compute_importance(model, connections=True, **keywords[kind])
        return [*report.inputs, *report.connections]

    expected = measure_importance(np.ones(3), np.zeros(3))
    assert min(expected) > 0
    actual = measure_importance(np.array([1e4, 1e-3, -1]), np.array([0, 5, 1e3]))
    assert actual == pytest.approx(expected, rel=1e-6)


def test_loss_of_score_agrees_with_scikit_learn():
    rows = make_normal_rows(300, 3)
    targets = rows @ [2, 1, 0.3] + make_normal_rows(300, 1, seed=1)[:, 0]
    estimator = LinearRegression().fit(rows, targets)
    expected = permutation_importance(estimator, rows, targets, n_repeats=40, random_state=0)
    model = make_linear_layers(estimator.coef_, estimator.intercept_)
    report = gk.compute_importance(model, Dataset(rows, targets), trials=400)
    standard_errors = expected.importances_std / np.sqrt(40)
    assert (np.abs(report.inputs - expected.importances_mean) < 4 * standard_errors).all()
    assert report.score == pytest.approx(estimator.score(rows, targets))


@pytest.mark.parametrize("softmax", [True, "log"])
def test_layered_model_and_its_genome_agree(softmax):
    model, rows = make_random_layered_model(0, softmax=softmax), make_normal_rows(60, 3)
    layered, genome = (
        gk.compute_importance(x, inputs=rows, connections=True) for x in (model, to_genome(model))
    )
    assert layered.inputs == pytest.approx(genome.inputs)
    assert layered.connections == pytest.approx(genome.connections, nan_ok=True)
    assert len(layered.to_dict()["connections"]) == 3 * 4 + 4 * 2


@pytest.mark.parametrize("seed", range(6))
def test_unconnected_input_of_any_genome_has_importance_zero(seed):
    genome = make_random_genome(seed, recurrent=seed > 2, shapes=["tanh", "sigmoid", "relu"])
    genome = genome.replace(inputs=[*genome.inputs, 999], nodes=[*genome.nodes, Node(999)])
    report = gk.compute_importance(
        genome, inputs=make_normal_rows(40, 4), connections=True, trials=2
    )
    assert report.inputs[3] == 0
    assert np.isnan(report.connections).tolist() == [not c.enabled for c in genome.connections]


def test_delayed_inputs_and_gates_count():
    genome = Genome(
        inputs=[0, 1, 2],
        outputs=[3],
        nodes=list(map(Node, range(4))),
        connections=[Connection(0, 3, 1.0, delayed=True, gate=1)],
    )
    rows = make_normal_rows(300, 3)
    report = gk.compute_importance(genome, inputs=rows, connections=True, trials=5)
    assert report.inputs == pytest.approx([np.sqrt(2), np.sqrt(2), 0], rel=0.15)
    assert report.connections == pytest.approx([gk.Network(genome)(rows).std()])


def test_term_of_a_product_is_fixed_at_its_mean():
    genome = make_linear_genome([1, 1])
    genome = genome.replace(nodes=[replace(n, aggregation="product") for n in genome.nodes])
    rows = make_normal_rows(100, 2) + np.array([5, 20])
    report = gk.compute_importance(genome, inputs=rows, connections=True)
    changes = (rows - rows.mean(axis=0)) * rows[:, ::-1]
    assert report.connections == pytest.approx(np.sqrt(np.square(changes).mean(axis=0)))


def test_connections_of_a_classifier_are_measured_by_its_outputs():
    rows = make_normal_rows(50, 2)
    task = Dataset(rows, rows[:, 0] > 0, class_names=["no", "yes"])
    report = gk.compute_importance(make_linear_genome([1, 1e-6], 0.5), task, connections=True)
    assert report.inputs == pytest.approx([0.5, 0], abs=0.05)
    assert report.connections == pytest.approx(rows.std(axis=0) * [1, 1e-6])
    assert report.measure == "loss of accuracy" != report.connection_measure


def test_one_hot_inputs_are_shuffled_together(tmp_path):
    rng = np.random.default_rng(0)
    rows = [(rng.choice(["blue", "green", "red"]), x, x) for x in rng.normal(size=90)]
    path = write_rows(tmp_path / "table.csv", ["colour", "size", "y"], rows)
    # Equal weights add a constant, unless the inputs of `colour` are shuffled separately.
    genome = make_linear_genome([5, 5, 5, 1], -5, names=[None] * 4)
    genome = genome.replace(task=get_task(str(path), holdout=0).create_record(1.0))
    report = gk.compute_importance(genome, str(path))
    assert [(column.name, column.indices) for column in report.columns] == [
        ("colour", range(3)),
        ("size", range(3, 4)),
    ]
    assert report.inputs == pytest.approx([0, 0, 0, 2], rel=0.1)
    entry = report.to_dict()["inputs"][1]
    assert (entry["name"], entry["column"], entry["importance"]) == ("colour=green", "colour", 0)


def test_data_frame_names_the_inputs_of_an_unlabelled_network():
    frame = pd.DataFrame(make_normal_rows(20, 2), columns=["mass", "age"])
    report = gk.compute_importance(make_linear_genome([1, 3], names=[None] * 2), inputs=frame)
    assert [column.name for column in report.rank_columns()] == ["age", "mass"]


def test_pendulum_controller_needs_the_angle():
    genome = make_balancing_genome()
    report = gk.compute_importance(genome, steps=600, trials=4)
    read_ids = {connection.source for connection in genome.connections}
    assert report.data == "4 new perturbed starts"
    assert report.inputs[1] > 0.5 * report.score > 0
    assert [x for x, i in zip(report.inputs, genome.inputs, strict=True) if i not in read_ids] == [
        0
    ]


def test_compiled_task_is_measured_on_new_episodes():
    report = gk.compute_importance(make_linear_genome([-1, 0]), Homing(), connections=True)
    assert (report.data, report.score) == ("32 new episodes", 5)
    assert report.inputs == pytest.approx([2.5, 0], rel=0.25)
    assert report.connections == pytest.approx(report.inputs)


def test_ignored_input_has_importance_zero_under_a_random_fitness():
    rng = random.Random(0)

    def compute_fitness(network):
        x = rng.uniform(-1, 1)
        return -abs(network([x, rng.random()])[0] - x) + rng.gauss(0, 0.01)

    report = gk.compute_importance(make_linear_genome([1, 0]), compute_fitness, trials=100)
    assert report.inputs[0] == pytest.approx(0.5, abs=0.2)
    assert report.inputs[1] == 0


def test_task_that_hides_its_inputs_warns():
    class Opaque(Task):
        input_names, output_names = "ab", "y"

        def score(self, model):
            return gk.Network(model)([1.0, 1.0])[0]

    with pytest.warns(gk.GenomekitWarning, match="measure_inputs"):
        report = gk.compute_importance(make_linear_genome([2, 3]), Opaque())
    assert report.inputs == pytest.approx([2, 3])


def test_failure_of_a_variant_names_the_input():
    def compute_fitness(network):
        return 1 / (network([1.0, 0.0])[0] - network([0.0, 0.0])[0])

    with pytest.raises(FitnessError, match="'a' is fixed at its mean"):
        gk.compute_importance(make_linear_genome([2, 3]), compute_fitness)


@pytest.mark.parametrize("analyse", [gk.compute_importance, gk.prune_network])
@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({}, UsageError, "records no task"),
        ({"task": "xor", "inputs": np.eye(2)}, UsageError, "mutually exclusive"),
        ({"inputs": np.eye(2), "steps": 3}, UsageError, "got steps"),
        ({"task": "xor", "trials": 0}, UsageError, "trials must be"),
        ({"task": "pendulum"}, InputError, "needs 5 inputs"),
        ({"inputs": np.eye(3)}, InputError, r"\(row_count, 2\)"),
        ({"inputs": np.ones((5, 2))}, InputError, "2 distinct rows"),
        ({"inputs": [[0, 1], [np.nan, 0]]}, InputError, "row 2 has nan"),
        ({"inputs": [[0, 1], [1e308, 1e308]]}, InputError, "output 0 is inf"),
    ],
)
def test_invalid_arguments_are_named(analyse, keywords, error, message):
    with pytest.raises(error, match=message):
        analyse(make_linear_genome([2, 3]), **keywords)


def test_connection_count_is_limited():
    model = make_random_layered_model(0, sizes=(3, 5000, 2))
    with pytest.raises(UsageError, match="has 25,000"):
        gk.compute_importance(model, inputs=np.eye(3), connections=True)


def test_tolerance_above_one_is_rejected():
    with pytest.raises(UsageError, match=r"from 0 to 1 \(5% is 0.05\), got 5"):
        gk.prune_network(make_xor_genome(), "xor", tolerance=5)
