"""Files saved by other tools, read from the directory that GENOMEKIT_CORPUS names."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import genomekit as gk

CORPUS_DIRECTORY = os.environ.get("GENOMEKIT_CORPUS")


_IMPLIED_OPTIONS = {
    "neat-text": {"bias_value": 1, "steps": "depth"},
    "wann": {"shared_weight": "none"},
}
"""By format, the values that produced a case's outputs where its `options` omit them."""


class CorpusCase:
    """A saved network, with the outputs that its own tool computed, from `case.json`."""

    def __init__(self, directory):
        self.directory = directory
        self.metadata = json.loads((directory / "case.json").read_text())
        self.file = directory / self.metadata["file"]
        self.config = self.metadata["config"] and directory / self.metadata["config"]
        implied_options = _IMPLIED_OPTIONS.get(self.metadata.get("format"), {})
        self.options = implied_options | self.metadata.get("options", {})
        self.inputs = np.array(self.metadata["inputs"], dtype=float)

    def load(self, **overrides):
        arguments = {"config": self.config, "select": self.metadata["select"], **self.options}
        return gk.load(self.file, **(arguments | overrides))

    def assert_outputs_match(self, model):
        outputs = gk.Network(model)(self.inputs)
        tolerance = self.metadata["tolerance"]
        np.testing.assert_allclose(
            outputs, self.metadata["outputs"], rtol=tolerance, atol=tolerance
        )


def list_cases(pattern="*/*"):
    """Return a pytest parameter per case matching `pattern`, or a skipped one without a corpus."""
    if not CORPUS_DIRECTORY:
        return [pytest.param(None, marks=pytest.mark.skip(reason="GENOMEKIT_CORPUS is not set"))]
    directories = sorted(
        file.parent for file in Path(CORPUS_DIRECTORY).glob(f"{pattern}/case.json")
    )
    assert directories, f"no case in {CORPUS_DIRECTORY} matches {pattern}"
    return [
        pytest.param(CorpusCase(directory), id=f"{directory.parent.name}/{directory.name}")
        for directory in directories
    ]


FIXTURE_INPUTS_DIRECTORY = Path(__file__).parent / "fixtures" / "inputs"
"""Files that were generated for this project. A directory has the layout of a corpus case."""
