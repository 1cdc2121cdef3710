import json

import numpy as np
import pytest

import genomekit as gk
from genomekit.model.numpy_backend import apply_activation
from genomekit.training.algorithms.gradients import differentiate_activation
from tests.formulas import REFERENCES, SWISH, make_mixed_genome
from tests.networks import make_random_layered_model

START = make_random_layered_model(0, (2, 3, 1), SWISH)


@pytest.mark.parametrize("formula", [*REFERENCES, "x + sqrt(max(x, 0))", "x + max(x, 0) ** 0.5"])
def test_derivative_matches_finite_differences(formula):
    activation, x = gk.Activation("formula", formula=formula), np.array([-2.3, -0.4, 0.3, 1.3, 2.6])
    _, derivative = differentiate_activation(activation, x)
    with np.errstate(invalid="ignore"):
        above, below = (apply_activation(activation, x + step) for step in (1e-6, -1e-6))
        expected = (above - below) / 2e-6
    is_defined = np.isfinite(expected)
    actual = np.broadcast_to(derivative, x.shape)
    np.testing.assert_allclose(actual[is_defined], expected[is_defined], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("algorithm", ["simple", "neat", "cmaes", "backprop"])
def test_training_from_a_formula_improves_and_resumes_exactly(algorithm, tmp_path):
    path = tmp_path / "run.json"
    options = {"algorithm": algorithm, "start": START, "target": np.inf}
    uninterrupted = gk.train("xor", generations=12, **options)
    gk.train("xor", generations=5, checkpoint=path, **options)
    assert json.loads(path.read_text())["version"] == 2
    best = gk.train("xor", generations=12, resume=path).best
    assert best == uninterrupted.best
    assert gk.score(best, "xor") > gk.score(START, "xor")
    assert SWISH in [item.activation for item in getattr(best, "layers", None) or best.nodes]


def test_worker_processes_receive_formulas():
    def compute_fitness(network):
        return -abs(network([0.5, -1.0])[0] - 3)

    options = {"start": make_mixed_genome(1, 2, 1), "generations": 2, "population": 8}
    options |= {"inputs": 2, "outputs": 1}
    expected = gk.train(compute_fitness, **options).best
    assert gk.train(compute_fitness, workers=2, **options).best == expected
