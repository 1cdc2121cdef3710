import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InputError, UsageError
from genomekit.graph import to_genome
from genomekit.graph.columns import WEIGHT
from genomekit.tasks.registry import get_task
from genomekit.training import (
    BackpropTrainer,
    CmaesTrainer,
    NeatTrainer,
    SimpleTrainer,
    make_minimal_genome,
)
from genomekit.training.algorithms.neat import cross_genomes
from genomekit.training.algorithms.registry import TRAINERS
from genomekit.training.spaces import ColumnScaling
from genomekit.training.weight_spaces import make_weight_space
from tests.networks import (
    make_random_genome,
    make_random_layered_model,
    make_random_rows,
    make_xor_genome,
)

XOR = get_task("xor")
TRAINER_FACTORIES = {
    "simple": lambda start, **settings: SimpleTrainer(start, population=20, **settings),
    "neat": lambda start, **settings: NeatTrainer(start, population=20, **settings),
    "cmaes": CmaesTrainer,
    "backprop": lambda start, **settings: BackpropTrainer(start, XOR, **settings),
}
HIGH_MUTATION_RATES = {
    f"{name}_rate": 0.4
    for name in ("add_connection", "add_node", "remove_connection", "toggle", "activation")
} | {"remove_node_rate": 0.2}


def run_generations(trainer, compute_score, generation_count):
    for _ in range(generation_count):
        trainer.tell([compute_score(network) for network in trainer.ask()])
    return trainer


@pytest.mark.parametrize("name", TRAINER_FACTORIES)
def test_ask_and_tell_improve_score(name):
    start = make_random_layered_model(3, (2, 3, 1), "sigmoid")
    trainer = run_generations(TRAINER_FACTORIES[name](start), XOR.score, 15)
    assert XOR.score(trainer.best) == pytest.approx(trainer.scores[0])
    assert trainer.scores[0] > XOR.score(start)
    assert list(trainer.scores) == sorted(trainer.scores, reverse=True)


@pytest.mark.parametrize("name", TRAINER_FACTORIES)
def test_ask_is_idempotent_and_returns_start_first(name):
    trainer = TRAINER_FACTORIES[name](make_xor_genome())
    assert list(trainer.ask()) == list(trainer.ask())
    assert XOR.score(trainer.ask()[0]) == 16


@pytest.mark.parametrize("name", TRAINER_FACTORIES)
def test_tell_validates_scores(name):
    trainer = TRAINER_FACTORIES[name](make_xor_genome())
    with pytest.raises(UsageError, match="ask before tell"):
        trainer.tell([1.0])
    count = len(trainer.ask())
    with pytest.raises(UsageError, match=f"expected {count} scores"):
        trainer.tell([0.0] * (count + 1))
    with pytest.raises(InputError, match=r"scores\[0\] is nan"):
        trainer.tell([math.nan] * count)
    trainer.tell([-math.inf] + [-5.0] * (count - 1))
    assert np.isfinite(trainer.scores).all()
    assert len(trainer.ask()) > 0


def test_simple_keeps_elites_and_asks_only_for_children():
    trainer = run_generations(SimpleTrainer(make_minimal_genome(XOR), population=20), XOR.score, 3)
    elites = trainer.population[:6]
    assert len(trainer.ask()) == 14
    run_generations(trainer, lambda network: -1.0, 1)
    assert trainer.population[:6] == elites
    assert list(trainer.ask(include_survivors=True))[:6] == elites


@pytest.mark.parametrize("trainer_class", [SimpleTrainer, NeatTrainer])
def test_hidden_count_is_limited_by_max_hidden(trainer_class):
    trainer = trainer_class(make_minimal_genome(XOR), population=10, add_node_rate=1, max_hidden=2)
    run_generations(trainer, lambda genome: len(genome.hidden), 12)
    assert max(len(genome.hidden) for genome in trainer.population) == 2


@pytest.mark.parametrize("seed", range(6))
def test_neat_mutations_keep_genomes_valid(seed):
    """Decoding a genome validates it, and random scores let every kind of mutation survive."""
    start, rng = make_random_genome(seed, recurrent=seed % 2 == 1), np.random.default_rng(seed)
    trainer = NeatTrainer(start, population=16, recurrent=seed % 2 == 1, **HIGH_MUTATION_RATES)
    run_generations(trainer, lambda genome: rng.random(), 20)
    assert len(trainer.population) == 16
    assert any(genome.hidden != start.hidden for genome in trainer.population)


def test_neat_handles_genomes_without_connections():
    rates = {"remove_connection_rate": 1, "add_connection_rate": 0, "add_node_rate": 0}
    trainer = NeatTrainer(make_minimal_genome(XOR), population=8, **rates)
    run_generations(trainer, lambda genome: -len(genome.connections), 10)
    assert not any(genome.connections for genome in trainer.population)


@pytest.mark.parametrize("recurrent", [False, True])
def test_neat_forms_species_and_assigns_unique_innovations(recurrent):
    trainer = NeatTrainer(
        make_minimal_genome(XOR), population=40, recurrent=recurrent, **HIGH_MUTATION_RATES
    )
    genomes = run_generations(trainer, lambda genome: len(genome.connections), 10).population
    endpoints_by_innovation = defaultdict(set)
    for genome in genomes:
        assert len({c.innovation for c in genome.connections}) == len(genome.connections)
        for c in genome.connections:
            endpoints_by_innovation[c.innovation].add((c.source, c.target, c.delayed))
    assert all(len(pairs) == 1 for pairs in endpoints_by_innovation.values())
    assert any(genome.is_recurrent for genome in genomes) == recurrent
    assert 1 < len(trainer.species_sizes) <= 6
    assert sum(trainer.species_sizes.values()) == 40
    activation_names = {g.node_by_id[node].activation.shape for g in genomes for node in g.hidden}
    assert activation_names == {"relu", "tanh"}


def test_crossover_aligns_genes_by_innovation_number():
    def make_parent(genes):
        connections = [gk.Connection(0, 2, w, innovation=number) for number, w in genes.items()]
        return make_minimal_genome(XOR).replace(connections=connections)

    space = SimpleTrainer(make_xor_genome()).space
    parents = [make_parent({1: 1.0, 2: 2.0, 5: 5.0}), make_parent({7: -7.0, 2: -2.0, 1: -1.0})]
    table = space.make_table([space.encode_model(genome) for genome in parents])
    children = cross_genomes(table, np.zeros(40, int), np.ones(40, int), np.random.default_rng(0))
    weights = {tuple(c.weight for c in child.connections) for child in children}
    assert weights == {(a, b, 5.0) for a in (1.0, -1.0) for b in (2.0, -2.0)}


@pytest.mark.parametrize(
    "model",
    [
        make_random_genome(1, recurrent=True),
        make_random_layered_model(1),
        make_random_layered_model(2, softmax=True),
    ],
)
def test_vector_decodes_equally_as_model_and_table(model):
    rows = make_random_rows(0, 5, 3)
    space = make_weight_space(model, ColumnScaling.from_rows(rows * 7 + 3, rows[:, :2]))

    def assert_outputs_equal(actual, expected):
        np.testing.assert_allclose(gk.Network(actual)(rows), gk.Network(expected)(rows), atol=1e-12)

    assert_outputs_equal(space.decode_item(space.encode_model(model)), model)
    vector = np.random.default_rng(0).normal(size=len(space.is_bias))
    assert_outputs_equal(space.make_table([vector])[0], space.decode_item(vector))


@pytest.mark.parametrize("sizes", [(2, 2, 1), (2, 80, 1)])
def test_cmaes_converges_with_full_and_diagonal_covariance(sizes):
    start = to_genome(make_random_layered_model(0, sizes))
    trainer = CmaesTrainer(start, population=16, step=0.2)
    for _ in range(200):
        weights = trainer.ask().connections[:, WEIGHT].reshape(16, -1)
        trainer.tell(-np.square(weights[:, :5] - 1).sum(axis=1))
    assert weights[:, :5].mean(axis=0) == pytest.approx([1] * 5, abs=0.1)


def test_cmaes_restarts_with_larger_population_after_stagnation():
    trainer = run_generations(
        CmaesTrainer(make_xor_genome(), population=6, patience=3), lambda genome: 0, 4
    )
    assert (len(trainer.ask()), trainer.restart_count, trainer.generations_since_restart) == (
        12,
        1,
        0,
    )


@pytest.mark.parametrize("name", TRAINER_FACTORIES)
def test_every_setting_has_help_and_is_documented(name):
    settings_type = TRAINERS[name].settings_type
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text()
    assert settings_type.get_help().keys() == settings_type.model_fields.keys()
    assert [field for field in settings_type.model_fields if f"`{field}`" not in manual] == []
