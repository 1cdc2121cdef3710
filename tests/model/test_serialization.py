import json
import re
import runpy
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import genomekit as gk
from genomekit.errors import InvalidError
from genomekit.model import Examples, Provenance, TaskRecord
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome
from tests.runtime.reference import SPECIFICATION

SCHEMA_DIRECTORY = Path(__file__).parents[2] / "schemas"
RECORDS = {
    "name": 'Zoë\'s "best"',
    "key": 7,
    "fitness": -1.5,
    "task": TaskRecord(name="pendulum", fitness="steady", score=99.0, options={"steps": 60}),
    "provenance": Provenance(tool="neat-python", release="0.92", assumptions=["a", "b"]),
    "examples": Examples(inputs=[[1, 0]], outputs=[[1]]),
    "metadata": {"nodes": [1, {"layers": None}]},
}
DOCUMENTS = [
    make_xor_genome().replace(**RECORDS),
    *(make_random_genome(seed, hidden_count=12, recurrent=True) for seed in range(5)),
    make_random_layered_model(0, softmax=True).replace(input_labels=["a", None, "c"]),
    gk.Population(
        members=[make_xor_genome(), make_random_layered_model(1)], generation=3, run={"seed": 1}
    ),
]


def load_schema(kind):
    return jsonschema.Draft202012Validator(
        json.loads((SCHEMA_DIRECTORY / f"{kind}.schema.json").read_text())
    )


def save_as_text(document, tmp_path):
    gk.save(document, tmp_path / "saved.json")
    return (tmp_path / "saved.json").read_text(encoding="utf-8")


def test_schemas_and_specification_are_current():
    for name, text in runpy.run_path(SCHEMA_DIRECTORY / "generate.py")["generate_files"]().items():
        assert (SCHEMA_DIRECTORY / name).read_text(encoding="utf-8") == text, "run `make schemas`"


@pytest.mark.parametrize("document", DOCUMENTS, ids=str)
def test_saved_files_match_the_schema_and_round_trip(document, tmp_path):
    text = save_as_text(document, tmp_path)
    load_schema(document.kind).check_schema(load_schema(document.kind).schema)
    load_schema(document.kind).validate(json.loads(text))
    load = gk.load_population if document.kind == "population" else gk.load
    reloaded = load(tmp_path / "saved.json")
    assert reloaded == document
    assert save_as_text(reloaded, tmp_path) == text


@pytest.mark.parametrize(
    "change", [{"version": 3}, {"nodes": [{"id": 0, "activation": "tahn"}]}, {"extra": 1}]
)
def test_schema_rejects_invalid_documents(change, tmp_path):
    assert not load_schema("genome").is_valid(
        json.loads(save_as_text(make_xor_genome(), tmp_path)) | change
    )


def test_specification_example_computes_xor(tmp_path):
    (tmp_path / "xor").write_text(re.search(r"```json\n(.*?)```", SPECIFICATION, re.DOTALL)[1])
    network = gk.Network(gk.load(tmp_path / "xor"))
    assert network([[0, 0], [0, 1], [1, 0], [1, 1]]).ravel().tolist() == [0, 1, 1, 0]


def test_each_item_is_saved_on_one_line_without_defaults(tmp_path):
    lines = [line.strip() for line in save_as_text(make_xor_genome(), tmp_path).splitlines()]
    assert '{"id": 2, "activation": "relu", "bias": -1.0},' in lines
    assert '{"source": 2, "target": 3, "weight": -2.0}' in lines


@given(weight=st.floats(allow_nan=False, allow_infinity=False), label=st.text())
def test_floats_and_labels_round_trip_exactly(weight, label, tmp_path):
    genome = gk.Genome(
        inputs=[0],
        outputs=[1],
        nodes=[gk.Node(0, label), gk.Node(1)],
        connections=[gk.Connection(0, 1, weight)],
    )
    save_as_text(genome, tmp_path)
    reloaded = gk.load(tmp_path / "saved.json")
    assert (reloaded.connections[0].weight.hex(), reloaded.nodes[0].label) == (weight.hex(), label)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_load_accepts_windows_encodings_and_line_endings(encoding, tmp_path):
    text = save_as_text(DOCUMENTS[0], tmp_path)
    (tmp_path / "mon réseau").write_text(text, encoding=encoding, newline="\r\n")
    assert gk.load(tmp_path / "mon réseau") == DOCUMENTS[0]


def test_load_takes_the_fittest_member_or_requires_select(tmp_path):
    members = [make_xor_genome().replace(fitness=fitness) for fitness in (-3.0, 0.0, None, -1.0)]
    save_as_text(gk.Population(members=members), tmp_path)
    assert gk.load(tmp_path / "saved.json").fitness == 0
    assert gk.load(tmp_path / "saved.json", select=3).fitness == -1
    save_as_text(gk.Population(members=[make_xor_genome()] * 2), tmp_path)
    with pytest.raises(InvalidError, match="--select"):
        gk.load(tmp_path / "saved.json")


@pytest.mark.parametrize("kind", ["genome", "layered", "population"])
def test_version_1_files_round_trip_without_loss(kind, tmp_path):
    path = Path(__file__).parents[1] / "fixtures" / f"{kind}-v1.json"
    document = (gk.load_population if kind == "population" else gk.load)(path)
    assert json.loads(save_as_text(document, tmp_path)) == json.loads(path.read_bytes())
    assert gk.validate(path).ok
    assert b'"examples"' in path.read_bytes()
