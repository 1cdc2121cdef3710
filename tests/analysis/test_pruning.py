from pathlib import Path

import numpy as np
import pytest

import genomekit as gk
from genomekit import Connection, Genome, Layer, LayeredModel, Node
from genomekit.errors import UsageError
from genomekit.formats.verification.agreement import attach_examples
from genomekit.tasks.data.dataset import Dataset
from genomekit.tasks.registry import get_task
from tests.analysis.helpers import Homing, make_linear_genome, make_linear_layers, make_normal_rows
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome

GALLERY = Path(__file__).parents[2] / "gallery"


def measure_change(original, pruned, rows):
    """Return the largest change of an output, as a fraction of its range."""
    before, after = gk.Network(original)(rows), gk.Network(pruned)(rows)
    return (np.abs(after - before) / np.maximum(np.ptp(before, axis=0), 1e-6)).max()


def list_sources(genome):
    return [connection.source for connection in genome.connections]


@pytest.mark.parametrize("make_model", [make_linear_genome, make_linear_layers])
def test_effect_decides_and_not_the_size_of_a_weight(make_model):
    rows = make_normal_rows(200, 3) * [1e4, 1e-6, 1] + [0, 7, 0]
    model = make_model([1e-4, 100, 1])
    report = gk.prune_network(model, inputs=rows)
    pruned = report.model
    assert (report.before.connections, report.after.connections) == (3, 2)
    assert (type(pruned), pruned.input_labels) == (type(model), ("a", "b", "c"))
    assert pruned.output_labels == ("y",)
    assert report.checks[0].data == "50 unused rows"
    assert report.checks[1].after == pytest.approx(measure_change(model, pruned, rows))
    assert report.checks[1].after < 1e-3


@pytest.mark.parametrize("seed", range(8))
def test_any_genome_stays_within_the_tolerance(seed):
    genome = make_random_genome(seed, hidden_count=10, recurrent=seed > 3, shapes=["tanh", "relu"])
    rows = make_normal_rows(80, 3)
    report = gk.prune_network(genome, inputs=rows, tolerance=0.1)
    assert report.after.connections < report.before.connections
    assert (report.model.inputs, report.model.outputs) == (genome.inputs, genome.outputs)
    assert measure_change(genome, report.model, rows) <= 0.1


@pytest.mark.parametrize("convert", [lambda model: model, gk.graph.to_genome])
def test_useless_neurons_are_removed_and_the_softmax_is_kept(convert):
    model = make_random_layered_model(0, sizes=(40, 30, 2), softmax=True)
    hidden, last = model.layers
    scales = np.where(np.arange(30) < 2, 1, 1e-6)[:, None]
    model = convert(model.replace(layers=[hidden, last.replace(weights=last.weights * scales)]))
    rows = make_normal_rows(100, 40)
    report = gk.prune_network(model, inputs=rows)
    assert report.before.hidden_nodes - report.after.hidden_nodes == 28
    assert gk.Network(report.model)(rows).sum(axis=1) == pytest.approx(1)


def test_removals_that_fail_on_unused_rows_are_undone():
    """Node 3 is active in only one row, so for some seeds the search takes it to be useless."""
    genome = Genome(
        inputs=[0, 1],
        outputs=[2],
        nodes=[Node(0), Node(1), Node(3, None, "relu", -10.0), Node(2)],
        connections=[Connection(*x) for x in [(0, 2, 1.0), (1, 2, 1e-5), (0, 3, 1.0), (3, 2, 5.0)]],
    )
    rows = np.vstack([make_normal_rows(40, 2), [12, 0]])
    reports = [gk.prune_network(genome, inputs=rows, seed=seed) for seed in range(10)]
    assert any(report.restored_count for report in reports)
    for report in reports:
        assert measure_change(genome, report.model, rows) <= 0.01
        assert 1 not in list_sources(report.model)


def test_input_that_varies_in_one_row_is_kept():
    rows = np.column_stack([make_normal_rows(40, 2), np.eye(40)[0]])
    for seed in range(8):
        report = gk.prune_network(make_linear_genome([1, 1e-5, 3]), inputs=rows, seed=seed)
        assert (list_sources(report.model), report.restored_count) == ([0, 2], 0)


@pytest.mark.parametrize(
    "keywords", [{"task": "xor"}, {"inputs": [[0, 0], [0, 1], [1, 0], [1, 1]]}]
)
def test_truth_table_is_searched_whole(keywords):
    xor = make_xor_genome()
    padded = xor.replace(
        nodes=[*xor.nodes, Node(4, None, "tanh")],
        connections=[*xor.connections, Connection(0, 4, 1.0), Connection(4, 3, 1e-4)],
    )
    report = gk.prune_network(padded, **keywords)
    assert report.after == (5, 1)
    assert "perturb" in report.checks[0].data


def test_minimal_network_is_returned_unchanged():
    genome = make_xor_genome().replace(fitness=16.0)
    assert gk.prune_network(genome, "xor").model is genome


def test_tolerance_zero_removes_only_what_has_no_effect():
    rows = make_normal_rows(50, 3) * [1, 1, 0] + 0.3
    report = gk.prune_network(make_linear_genome([1, 1e-5, 2]), inputs=rows, tolerance=0)
    assert list_sources(report.model) == [0, 1]


@pytest.mark.parametrize("tolerance", [-0.1, np.nan, "1%"])
def test_invalid_tolerance_is_named(tolerance):
    with pytest.raises(UsageError, match="tolerance must be"):
        gk.prune_network(make_xor_genome(), "xor", tolerance=tolerance)


def test_held_out_rows_confirm_and_are_not_searched():
    rows = make_normal_rows(100, 2)
    held_out = Dataset(rows, rows[:, 0], holdout=0.2).scored_indices
    is_needed = np.isin(np.arange(100), held_out)
    genome = make_linear_genome([1, 0.5])
    report = gk.prune_network(genome, Dataset(rows, rows[:, 0], holdout=0.2))
    assert (list_sources(report.model), report.checks[0].data) == ([0], "20 held-out rows")
    report = gk.prune_network(
        genome, Dataset(rows, rows @ [1, 0] + rows[:, 1] * is_needed / 2, holdout=0.2)
    )
    assert (report.model, report.restored_count) == (genome, 1)


def test_accuracy_on_few_rows_does_not_hide_a_lost_margin():
    """Input 1 decides none of the rows, but would decide rows that lie between them."""
    rng = np.random.default_rng(0)
    labels = np.arange(40) % 2
    rows = np.column_stack([(2 * labels - 1) * rng.uniform(0.05, 1, 40), labels - 0.5])
    model = LayeredModel(layers=[Layer(weights=[[-1.0, 1.0], [-1.0, 1.0]], biases=[0.0, 0.0])])
    task = Dataset(rows, np.eye(2)[labels], class_names=["no", "yes"])
    assert gk.prune_network(model, task).model.layers[0].weights[1].any()


def test_pendulum_champion_keeps_its_score_and_records_the_new_one():
    genome = gk.load(GALLERY / "pendulum-centred.json")
    report = gk.prune_network(genome, trials=4)
    pruned = report.model
    assert report.after.connections < report.before.connections
    assert report.checks[0].data == "16 new perturbed starts"
    assert pruned.task.score == gk.score(pruned) >= 0.99 * gk.score(genome)
    assert pruned.fitness is None


def test_score_and_examples_are_dropped_after_pruning_on_other_data():
    genome = gk.load(GALLERY / "pendulum-centred.json")
    rows = make_normal_rows(30, 5)
    pruned = gk.prune_network(attach_examples(genome, rows), inputs=rows, tolerance=0.5).model
    assert (pruned.task.name, pruned.task.score) == ("pendulum", None)
    assert (pruned.fitness, pruned.examples) == (None, None)


def test_double_pole_trials_have_distinct_starts_near_the_original():
    task = get_task("double-pole")
    starts = np.array([x.start().state for x in (task, task.create_trial(1), task.create_trial(2))])
    assert len(np.unique(starts, axis=0)) == 3
    assert np.ptp(starts, axis=0).max() <= 0.01


def test_compiled_task_is_confirmed_on_new_episodes():
    report = gk.prune_network(make_linear_genome([-1, 1e-3]), Homing())
    assert (list_sources(report.model), report.checks[0].data) == ([0], "128 new episodes")


def test_gymnasium_champion_holds_on_further_episodes():
    report = gk.prune_network(gk.load(GALLERY / "cartpole.json"), trials=8)
    assert report.checks[0].data == "32 new episodes"
    assert gk.score([report.model], episodes=100, episode_seed=5000)[0] >= 495


@pytest.mark.parametrize("vectorized", [False, True])
def test_negative_fitness_has_a_tolerance_of_its_absolute_value(vectorized):
    rows = make_normal_rows(10, 3)

    def compute_fitness(network):
        inputs = [np.tile(row, (len(network), 1)) for row in rows] if vectorized else rows
        errors = [
            network(x)[..., 0] - row @ [1, 1, 1e-3] for x, row in zip(inputs, rows, strict=True)
        ]
        return -1 - np.abs(errors).mean(axis=0)

    genome = make_linear_genome([1, 1, 1e-3])
    report = gk.prune_network(genome, compute_fitness, vectorized=vectorized, trials=2)
    assert list_sources(report.model) == [0, 1]


def test_variant_that_makes_the_fitness_raise_is_rejected():
    def compute_fitness(network):
        return 1 + 0 / (network([1.0, 1.0])[0] - network([0.0, 1.0])[0])

    report = gk.prune_network(make_linear_genome([1, 1]), compute_fitness, trials=2)
    assert list_sources(report.model) == [0]
