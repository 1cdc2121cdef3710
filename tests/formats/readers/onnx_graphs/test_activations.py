"""The activations of PyTorch, from its ONNX exporters and through the option `activations`."""

import json
import math
from pathlib import Path

import numpy as np
import onnx
import pytest

import genomekit as gk
from genomekit.errors import UnsettledError, UnsupportedError, UsageError
from genomekit.formats.activations import ACTIVATION_NAMES, find_activation
from genomekit.graph.conversion import to_genome
from genomekit.model.numpy_backend import apply_activation

FIXTURE_DIRECTORY = Path(__file__).parent / "saved"
CASE = json.loads((FIXTURE_DIRECTORY / "case.json").read_text())
ACTIVATIONS = "GELU,gelu_tanh,SiLU,Mish,PReLU,prelu,softplus,softsign,LogSoftmax"


def load_graph(directory, statements):
    """Load the ONNX graph from `x` to `y`, both shaped (batch, 2), that `statements` compute."""
    header = '<ir_version: 10, opset_import: ["": 20]> net (float[N, 2] x) => (float[N, 2] y)'
    onnx.save(onnx.parser.parse_model(f"{header} {{ {statements} }}"), directory / "net.onnx")
    return gk.load(directory / "net.onnx")


@pytest.mark.parametrize("name", ["default", "opset-18", "script", "script-opset-11"])
def test_export_is_the_state_dict_with_named_activations(name):
    model = gk.load(FIXTURE_DIRECTORY / f"{name}.onnx")
    np.testing.assert_allclose(gk.Network(model)(CASE["inputs"]), CASE["outputs"], atol=5e-6)
    expected = gk.load(FIXTURE_DIRECTORY / "state-dict.pt", activations=ACTIVATIONS)
    assert model.layers == expected.layers


@pytest.mark.parametrize("suffix", [".json", ".npz", ".py", ".onnx"])
def test_activations_survive_conversion(tmp_path, suffix):
    model = gk.load(FIXTURE_DIRECTORY / "default.onnx")
    gk.save(model, tmp_path / f"net{suffix}")  # Runs the export, and compares its outputs.
    if suffix in (".json", ".npz"):
        restored = gk.load(tmp_path / f"net{suffix}")
        assert (restored.version, restored.layers) == (2, model.layers)


def test_log_softmax_does_not_underflow(tmp_path):
    model = load_graph(tmp_path, "y = LogSoftmax(x)")
    assert model.version == 2
    for network in gk.Network(model), gk.Network(to_genome(model)):
        assert network([5000, 1000]) == [0, -4000]
        assert network([1, 1]) == pytest.approx([-math.log(2)] * 2)


def test_gelu_is_accurate_in_double_precision():
    x = np.linspace(-30, 30, 4001)
    expected = [value / 2 * math.erfc(-value / math.sqrt(2)) for value in x]
    np.testing.assert_allclose(apply_activation(find_activation("gelu"), x), expected, 1e-13)


def test_each_name_has_a_function():
    assert all(find_activation(name.upper()) for name in ACTIVATION_NAMES)
    assert find_activation("prelu") is None


@pytest.mark.parametrize(
    ("statements", "function"),
    [
        ("t = Tanh(x) y = Mul(t, x)", lambda x: x * math.tanh(x)),
        ("y = Celu<alpha=0.5>(x)", lambda x: x if x > 0 else 0.5 * math.expm1(2 * x)),
        ("y = HardSwish(x)", lambda x: x * min(max(x / 6 + 0.5, 0), 1)),
        (  # Close to SiLU, and not replaced by it.
            "c = Constant<value_float=1.0009765625>() u = Mul(x, c) s = Sigmoid(u) y = Mul(x, s)",
            lambda x: x / (1 + math.exp(-1.0009765625 * x)),
        ),
        (
            "c = Constant<value_float=1.0>() g = Greater(x, c) s = Softplus(x) y = Where(g, x, s)",
            lambda x: x if x > 1 else math.log1p(math.exp(x)),
        ),
    ],
)
def test_elementwise_operators_become_one_activation(tmp_path, statements, function):
    model = load_graph(tmp_path, statements)
    assert len(model.layers) == 1
    assert gk.Network(model)([-0.7, 1.3]) == pytest.approx([function(-0.7), function(1.3)], 1e-12)


@pytest.mark.parametrize(
    "statements",
    [
        "w = Constant<value=float[2,2]{1,2,3,4}>() h = MatMul(x, w) y = Add(x, h)",
        "s = Constant<value=int64[2]{2,1}>() column = Reshape(x, s) y = Mul(x, column)",
        "a = Constant<value=float[2,1]{0.1,0.2}>() y = PRelu(x, a)",
        "y = LogSoftmax<axis=0>(x)",
        "i = Cast<to=7>(x) y = Cast<to=1>(i)",
    ],
    ids=["residual", "outer product", "slopes by row", "batch axis", "truncation"],
)
def test_operators_that_are_not_one_activation_are_refused(tmp_path, statements):
    with pytest.raises(UnsupportedError):
        load_graph(tmp_path, statements)


def test_prelu_needs_its_slopes(tmp_path):
    with pytest.raises(UnsupportedError, match="activations=prelu"):
        gk.load(FIXTURE_DIRECTORY / "state-dict.pt", activations="relu,relu")
    np.savez(tmp_path / "net.npz", W0=np.ones((2, 3)), b0=np.zeros(3))
    with pytest.raises(UsageError, match="0 arrays of learned slopes"):
        gk.load(tmp_path / "net.npz", activations="prelu")


def test_gelu_named_in_a_file_needs_confirmation(tmp_path):
    np.savez(tmp_path / "net.npz", W0=np.ones((2, 3)), b0=np.zeros(3), activation="gelu")
    with pytest.raises(UnsettledError, match="gelu_tanh"):
        gk.load(tmp_path / "net.npz")
