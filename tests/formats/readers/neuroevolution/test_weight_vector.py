"""Flat weight vectors."""

import json
import pickle
from itertools import product

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UsageError
from tests.formats.readers.assertions import collect_errors
from tests.formats.readers.neuroevolution.make_fixtures import OUTPUT_DIRECTORY
from tests.formats.readers.samples import make_npy, make_zip

RNG = np.random.default_rng(0)
WEIGHTS = [RNG.normal(size=shape).round(4) for shape in ((3, 4), (4, 2))]
BIASES = [RNG.normal(size=size).round(4) for size in (4, 2)]
VECTOR = np.concatenate([WEIGHTS[0].ravel(), BIASES[0], WEIGHTS[1].ravel(), BIASES[1]])
NUMBERS = list(map(str, VECTOR))
SHAPE = {"sizes": "3,4,2", "activations": "tanh,identity"}
OPTIONS = SHAPE | {"layout": "keras"}
POSITIONS = "after_layer", "before_layer", "after_neuron", "before_neuron", "end", "start", "none"


def flatten_layers(orientation, position):
    parts = []
    for weights, biases in zip(WEIGHTS, BIASES, strict=True):
        rows = {"after_neuron": [weights, biases], "before_neuron": [biases, weights]}
        matrix = np.vstack(rows.get(position, [weights]))
        values = (matrix if orientation == "in_out" else matrix.T).ravel()
        parts += {"after_layer": [values, biases], "before_layer": [biases, values]}.get(
            position, [values]
        )
    return np.concatenate(BIASES * (position == "start") + parts + BIASES * (position == "end"))


def assert_layers(model, has_biases=True):
    for layer, weights, biases in zip(model.layers, WEIGHTS, BIASES, strict=True):
        np.testing.assert_array_equal(layer.weights, weights)
        np.testing.assert_array_equal(layer.biases, biases * has_biases)


def get_proposal(path, **options):
    with pytest.raises(UnsettledError) as error:
        gk.load(path, **options)
    return list(error.value.arguments[1::2])


@pytest.mark.parametrize(
    ("orientation", "position"), list(product(["in_out", "out_in"], POSITIONS))
)
def test_every_layout_restores_the_layers(orientation, position, write_file):
    path = write_file(make_npy(flatten_layers(orientation, position)))
    model = gk.load(path, orientation=orientation, biases=position, **SHAPE)
    assert_layers(model, position != "none")


@pytest.mark.parametrize(
    "content",
    [
        make_npy(VECTOR[:, None]),
        pickle.dumps(VECTOR),
        pickle.dumps({"generation": 4, "best_genome": list(VECTOR)}),
        json.dumps(VECTOR.tolist()),
        json.dumps({"weights": VECTOR.tolist(), "history": [0.5, 1.5]}),
        ",".join(NUMBERS),
        "Best of run 3\n# saved today\n" + "\n".join(NUMBERS),
        ";".join(NUMBERS).replace(".", ","),
        "\r\n".join(NUMBERS).replace(".", ","),
        ",0\n" + "".join(f"{index},{number}\n" for index, number in enumerate(NUMBERS)),
        str(VECTOR),
        f"best = {VECTOR.astype(np.float64)!r}",
        str(list(VECTOR)),
    ],
    ids=range(13),
)
def test_containers_are_detected_and_read(content, write_file):
    path = write_file(content)
    assert "sizes=INPUTS,HIDDEN,OUTPUTS" in get_proposal(path)
    assert_layers(gk.load(path, **OPTIONS))


@pytest.mark.parametrize(
    "content",
    [
        make_zip({"arr_0.npy": make_npy(VECTOR)}),
        json.dumps([VECTOR.tolist()]),
        f"{','.join(NUMBERS[:13])}\n{','.join(NUMBERS[13:])}",
    ],
    ids=["npz", "nested", "wrapped"],
)
def test_sizes_select_the_format(content, write_file):
    assert_layers(gk.load(write_file(content), **OPTIONS))


def test_only_options_that_change_the_layers_are_required(write_file):
    path = write_file(make_npy(VECTOR))
    expected = ["orientation=in_out", "biases=after_layer", "activations=relu,identity"]
    assert get_proposal(path, sizes="3,4,2") == expected
    assert get_proposal(path, orientation="out_in", **SHAPE) == ["biases=after_layer"]
    model = gk.load(path, sizes="25,1", activations="tanh", biases="end")
    assert model.layers[0].biases == VECTOR[-1]
    with pytest.raises(UsageError, match="layout=keras determines biases"):
        gk.load(path, biases="end", **OPTIONS)


def test_pygad_instance_proposes_its_layout_and_has_fitness():
    path = OUTPUT_DIRECTORY / "pygad-gann.pkl"
    assert "layout=pygad-nn" in get_proposal(path)
    assert get_proposal(path, **SHAPE) == ["layout=pygad-nn"]
    population = gk.load_population(path, layout="pygad-nn", **SHAPE)
    assert population.generation == 3
    assert [member.fitness is not None for member in population.members] == [True] * 4


def test_populations_select_by_fitness_index_or_name(write_file):
    agents = [{"dna": list(VECTOR * scale), "fitness": -abs(scale - 1)} for scale in (0, 1, 2)]
    assert_layers(gk.load(write_file(json.dumps(agents)), **OPTIONS))
    assert_layers(gk.load(write_file(make_npy([-VECTOR, VECTOR])), select=1, **OPTIONS))
    path = write_file(pickle.dumps({"sigma": -VECTOR, "best": VECTOR}))
    assert get_proposal(path, **OPTIONS) == ["array=best"]
    assert_layers(gk.load(path, array="best", **OPTIONS))


def test_defects_are_named(write_file):
    with pytest.raises(InvalidError, match=r"26 numbers with biases or 20 .* has 25 numbers"):
        gk.load(write_file(make_npy(VECTOR[1:])), **OPTIONS)
    for token, expected in (
        ("nan", ("not-finite", "$[2]")),
        ("...", ("damaged", "line 3")),
        ("(1.5)", ("not-a-number", "line 3")),
        ("x", ("not-a-number", "line 3")),
    ):
        text = "\n".join([*NUMBERS[:2], token, *NUMBERS[3:]])
        assert collect_errors(write_file(text), **OPTIONS) == {expected}


def test_table_of_rows_is_not_detected(write_file):
    assert collect_errors(write_file("a,b,c,d\n" + "0.5,1,2,3\n" * 3)) == {("unknown-format", "$")}
