"""Files that MultiNEAT, PyGAD and PyTorch-NEAT ran, with the outputs that they computed."""

import json

import numpy as np
import pytest

import genomekit as gk
from tests.corpus import FIXTURE_INPUTS_DIRECTORY, CorpusCase
from tests.formats.readers.neuroevolution.make_fixtures import OUTPUT_DIRECTORY, ROWS

CASES = [
    case
    for path in sorted(OUTPUT_DIRECTORY.glob("*-cases.json"))
    for case in json.loads(path.read_text())
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_outputs_equal_those_of_the_tool(case):
    model = gk.load(OUTPUT_DIRECTORY / case["file"], **case["options"])
    np.testing.assert_allclose(gk.Network(model)(ROWS), case["outputs"], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["multineat-genome", "neataptic-js-variable"])
def test_input_case_needs_no_option(name):
    case = CorpusCase(FIXTURE_INPUTS_DIRECTORY / name)
    case.assert_outputs_match(case.load())
