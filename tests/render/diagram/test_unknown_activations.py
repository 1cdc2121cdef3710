import pickle

import numpy as np
import pytest

import genomekit as gk
from tests.formats.readers.real_neat import make_neat_genome

pytestmark = pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")


@pytest.mark.parametrize(("activation", "mark_count"), [("swish", 2), ("identity", 0)])
def test_unknown_activation_is_drawn_as_question_mark(activation, mark_count, tmp_path):
    genome = make_neat_genome({0: {}, 5: {"activation": activation}}, {(-1, 5): 1.0, (5, 0): 1.0})
    (tmp_path / "winner.pkl").write_bytes(pickle.dumps(genome))
    svg = gk.draw(tmp_path / "winner.pkl").to_svg()
    assert svg.count(">?</text>") == mark_count  # One in the node, and one in the legend.
    assert ("swish: unknown" in svg) == bool(mark_count)


def test_layers_without_activations_are_not_drawn_as_identity(tmp_path):
    np.savez(tmp_path / "model.npz", W1=np.ones((2, 3)), b1=np.ones(3))
    assert gk.draw(tmp_path / "model.npz").to_svg().count(">?</text>") == 4
