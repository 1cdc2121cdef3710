from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import genomekit as gk
from genomekit.model import Provenance, TaskRecord
from genomekit.model.input_range import get_input_range, make_range_metadata
from genomekit.model.labels import apply_labels
from tests.networks import make_random_layered_model, make_xor_genome

RECORDS = {"fitness": 16.0, "task": TaskRecord(name="xor", score=16.0)}
GENOME = make_xor_genome().replace(**RECORDS)
LAYERED = make_random_layered_model(0).replace(**RECORDS)


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        *(
            (GENOME, {"connections": [replace(c, **fields) for c in GENOME.connections]})
            for fields in ({"weight": 0.5}, {"delayed": True}, {"gate": 0})
        ),
        *(
            (GENOME, {"nodes": [replace(node, **fields) for node in GENOME.nodes]})
            for fields in ({"bias": 1.0}, {"aggregation": "max"}, {"start": 1})
        ),
        (GENOME, {"inputs": [1, 0]}),
        (GENOME, {"steps": 2}),
        (LAYERED, {"layers": make_random_layered_model(1).layers}),
    ],
)
def test_changing_the_computation_removes_score_and_fitness(model, changes):
    for edited in model.replace(**changes), model.model_copy(update=changes):
        assert (edited.fitness, edited.task) == (None, TaskRecord(name="xor"))
    assert model.replace(**changes, fitness=3.0).fitness == 3.0


def test_equivalent_copies_keep_score_and_fitness():
    disabled_connection = gk.Connection(0, 3, 9.0, enabled=False)
    foldable_genome = GENOME.replace(
        nodes=[*GENOME.nodes, gk.Node(4, bias=1.0)],
        connections=[*GENOME.connections, gk.Connection(4, 3, 1.0)],
        **RECORDS,
    )
    for model in (
        apply_labels(GENOME, ["p", "q"]),
        apply_labels(LAYERED, ["p", "q", "r"]),
        GENOME.replace(connections=[*GENOME.connections, disabled_connection]),
        gk.simplify(foldable_genome),
    ):
        assert {"fitness": model.fitness, "task": model.task} == RECORDS


def test_guesses_exclude_the_defaults_of_the_tool():
    provenance = Provenance(tool="t", assumptions=["took a default"], unresolved=["no sizes"])
    assert provenance.guesses == ("no sizes",)
    assert not GENOME.replace(provenance=provenance).is_runnable
    assert GENOME.replace(provenance=provenance.replace(unresolved=())).is_runnable


def test_guesses_stored_as_assumptions_are_read_and_saved_unchanged(tmp_path):
    path = Path(__file__).parents[1] / "fixtures" / "wann-guesses-v1.json"
    genome = gk.load(path)
    assert genome.provenance.guesses == (
        "num_inputs=2 and num_outputs=1 from the empty columns and rows; the options overrule it",
        "that stored weights count, as in prettyNEAT. For a WANN, give shared_weight",
    )
    assert genome.is_runnable
    gk.save(genome, tmp_path / "copy.json")
    assert (tmp_path / "copy.json").read_bytes() == path.read_bytes()


def test_input_range_covers_the_finite_rows():
    metadata = make_range_metadata(np.array([[1.0, -2.0], [np.inf, 9.0], [0.0, 3.0]]))
    assert get_input_range(GENOME.replace(metadata=metadata)).tolist() == [[0, 1], [-2, 3]]
    assert make_range_metadata(np.array([[np.nan, 0.0]])) == {}


@pytest.mark.parametrize("value", [None, "text", [[0, 1]], [[0, 1], [0]], [[0, 1], [0, None]]])
def test_a_malformed_input_range_is_ignored(value):
    assert get_input_range(GENOME.replace(metadata={"input_range": value})) is None
