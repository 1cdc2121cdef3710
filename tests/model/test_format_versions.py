import json

import pytest

import genomekit as gk
from genomekit.model import Population
from tests.formulas import SWISH, make_mixed_genome
from tests.model.test_serialization import load_schema, save_as_text
from tests.networks import make_random_layered_model, make_xor_genome

GENOME = make_mixed_genome(0)
DOCUMENTS = {
    "genome": GENOME,
    "layered": make_random_layered_model(0, activation=SWISH),
    "population": Population(members=[make_xor_genome(), GENOME]),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_formula_is_saved_as_version_2(kind, tmp_path):
    text = save_as_text(DOCUMENTS[kind], tmp_path)
    assert (json.loads(text)["version"], text.count('"version"')) == (2, 1)
    load_schema(kind).validate(json.loads(text))
    load = gk.load_population if kind == "population" else gk.load
    assert load(tmp_path / "saved.json") == DOCUMENTS[kind]


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_formula_in_version_1_is_rejected(kind, tmp_path):
    data = json.loads(save_as_text(DOCUMENTS[kind], tmp_path)) | {"version": 1}
    assert not load_schema(kind).is_valid(data)
    (tmp_path / "old.json").write_text(json.dumps(data))
    [problem] = gk.validate(tmp_path / "old.json").problems
    assert (problem.code, problem.path) == ("bad-value", "$.version")


def test_version_2_without_formulas_is_saved_as_version_1(tmp_path):
    text = save_as_text(make_xor_genome(), tmp_path)
    (tmp_path / "new.json").write_text(text.replace('"version": 1', '"version": 2'))
    assert save_as_text(gk.load(tmp_path / "new.json"), tmp_path) == text
    assert GENOME.replace(nodes=[gk.Node(node.id) for node in GENOME.nodes]).version == 1


def test_formula_in_the_run_alone_requires_version_2():
    population = Population(members=[make_xor_genome()], run={"note": json.dumps(str(SWISH))})
    start = GENOME.model_dump(mode="json", exclude_defaults=True)
    assert (population.version, population.replace(run={"start": start}).version) == (1, 2)


@pytest.mark.parametrize("activation", [{"shape": "formula"}, {"shape": "tanh", "formula": "x"}])
def test_schema_requires_formula_and_shape_together(activation, tmp_path):
    data = json.loads(save_as_text(GENOME, tmp_path))
    data["nodes"][0]["activation"] = activation
    assert not load_schema("genome").is_valid(data)
