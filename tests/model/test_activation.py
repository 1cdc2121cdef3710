import numpy as np
import pytest

from genomekit import Activation
from genomekit.errors import InvalidError
from genomekit.model.activation import UnknownActivation
from genomekit.model.numpy_backend import NumpyBackend, apply_activation


@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        (Activation("tanh"), "tanh"),
        (Activation("sigmoid", in_scale=4.9, out_scale=3), "3·sigmoid(4.9x)"),
        (Activation("relu", in_scale=-1, in_shift=2, out_shift=-0.5), "relu(-x+2)-0.5"),
        (Activation("elu", parameter=0.25), "elu(x, 0.25)"),
        (Activation("identity", high=1), "clamp(x, -∞, 1)"),
        (Activation("identity", low=0), "clamp(x, 0, ∞)"),
        (UnknownActivation("identity", name="swish"), "unknown"),
    ],
)
def test_str_shows_the_formula(activation, expected):
    assert str(activation) == expected


def test_a_missing_parameter_takes_the_default_of_the_function():
    assert apply_activation(Activation("leaky_relu"), -100.0) == -1
    assert apply_activation(Activation("leaky_relu", parameter=0), -100.0) == 0


def test_the_hint_resolves_synonyms_in_any_letter_case():
    with pytest.raises(InvalidError, match="Did you mean 'identity'"):
        Activation("Linear")


def test_maxabs_keeps_the_sign_and_the_first_of_a_tie():
    terms = [np.array([-3.0, -2.0]), np.array([1.0, 2.0])]
    assert NumpyBackend().aggregate_terms("maxabs", terms).tolist() == [-3, -2]
