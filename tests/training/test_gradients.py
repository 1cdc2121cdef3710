import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import FitnessError, UsageError
from genomekit.graph import to_genome
from genomekit.model import ACTIVATION_FUNCTIONS
from genomekit.model.numpy_backend import apply_activation
from genomekit.tasks.data.dataset import Dataset
from genomekit.training import BackpropTrainer
from genomekit.training.algorithms.gradients import build_forward_pass, differentiate_activation
from genomekit.training.spaces import ColumnScaling
from genomekit.training.weight_spaces import make_weight_space
from tests.networks import make_random_genome, make_random_layered_model, make_random_rows

ROWS = make_random_rows(0, 7, 3)
REGRESSION_DATA = Dataset(ROWS, 3 * make_random_rows(1, 7, 2) + 1)
CLASSIFICATION_DATA = Dataset(ROWS, np.eye(2)[[0, 1, 1, 0, 1, 0, 0]], class_names=["a", "b"])
# The excluded function is piecewise constant in tiny steps, so its exact derivative is 0.
SMOOTH_ACTIVATIONS = [name for name in ACTIVATION_FUNCTIONS if name != "schraudolph_sigmoid"]


def check_gradient(model, data, **settings):
    """Compare the gradient with central differences, and return the loss and the gradient."""
    trainer = BackpropTrainer(model, data, **settings)
    vector = trainer.space.encode_model(model)

    def compute_loss(offset):
        return trainer.compute_loss_and_gradient(vector + offset, data.rows, data.targets)[0]

    steps = 1e-6 * np.eye(len(vector))
    expected = [(compute_loss(step) - compute_loss(-step)) / 2e-6 for step in steps]
    loss, gradient = trainer.compute_loss_and_gradient(vector, data.rows, data.targets)
    np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-7)
    return loss, gradient


@pytest.mark.parametrize("name", ACTIVATION_FUNCTIONS)
def test_activation_derivative_matches_finite_differences(name):
    activation = gk.Activation(name, 1.3, 0.1, -1.9, 2.1, -0.7, 0.2)
    x = np.linspace(0.01 if name == "log" else -2, 2, 37) + 0.0123
    value, derivative = differentiate_activation(activation, x)
    upper, lower = (apply_activation(activation, x + step) for step in (1e-10, -1e-10))
    np.testing.assert_array_equal(value, apply_activation(activation, x))
    np.testing.assert_allclose(derivative, (upper - lower) / 2e-10, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("seed", range(30))
def test_genome_gradient_covers_gates_and_aggregations(seed):
    genome = make_random_genome(seed, shapes=SMOOTH_ACTIVATIONS)
    space = make_weight_space(genome)
    outputs, _ = build_forward_pass(space)(space.encode_model(genome), ROWS)
    np.testing.assert_allclose(outputs, gk.Network(genome)(ROWS), atol=1e-12)
    check_gradient(genome, REGRESSION_DATA)


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
@pytest.mark.parametrize("activation", ["tanh", "identity"])
def test_layered_gradient_includes_column_scaling(loss, activation):
    model = make_random_layered_model(0, activation=activation)
    scaling = ColumnScaling.from_rows(ROWS, REGRESSION_DATA.targets)
    _, gradient = check_gradient(model, REGRESSION_DATA, loss=loss, scaling=scaling)
    assert gradient.any()


@pytest.mark.parametrize(
    ("activation", "softmax"), [("tanh", True), ("tanh", False), ("sigmoid", False)]
)
def test_cross_entropy_is_equal_for_layered_model_and_its_genome(activation, softmax):
    model = make_random_layered_model(0, activation=activation, softmax=softmax)
    layered_loss, layered_gradient = check_gradient(model, CLASSIFICATION_DATA)
    genome_loss, genome_gradient = check_gradient(to_genome(model), CLASSIFICATION_DATA)
    assert layered_gradient.any()
    assert genome_gradient.any()
    assert genome_loss == pytest.approx(layered_loss)


def test_backprop_errors_name_their_cause():
    with pytest.raises(UsageError, match="feed-forward"):
        BackpropTrainer(make_random_genome(1, recurrent=True), REGRESSION_DATA)
    with pytest.raises(UsageError, match="requires classes"):
        BackpropTrainer(make_random_layered_model(0), REGRESSION_DATA, loss="cross_entropy")
    with pytest.raises(UsageError, match="rows and targets"):
        gk.train("pendulum", algorithm="backprop")
    start = make_random_layered_model(0, activation="identity")
    with pytest.raises(FitnessError, match="lower learning_rate"):
        gk.train(REGRESSION_DATA, start=start, learning_rate=1e100)


def test_weight_decay_shrinks_weights_and_not_biases():
    start = make_random_layered_model(0)
    plain, decayed = (
        BackpropTrainer(start, REGRESSION_DATA, learning_rate=0.1, weight_decay=decay).run_epochs(1)
        for decay in (0.0, 0.5)
    )
    for initial, expected, actual in zip(start.layers, plain.layers, decayed.layers, strict=True):
        np.testing.assert_allclose(actual.weights, expected.weights - 0.05 * initial.weights)
        np.testing.assert_array_equal(actual.biases, expected.biases)
