"""Bare arrays compute the right outputs with plain activations."""

import numpy as np
import pytest
from safetensors.numpy import load_file

import genomekit as gk
from genomekit import Activation
from genomekit.errors import ExportError
from genomekit.formats.readers.neat_python.functions import ACTIVATIONS
from tests.networks import make_random_layered_model, make_random_rows

PLAIN_FUNCTIONS = {
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "identity": lambda x: x,
}


def make_model(*activations):
    layers = make_random_layered_model(0, (3, 4, 4, 2)).layers
    pairs = zip(layers, activations, strict=True)
    return gk.LayeredModel(layers=[x.replace(activation=a) for x, a in pairs], fitness=2.0)


@pytest.mark.parametrize("suffix", [".safetensors", ".npz"])
@pytest.mark.parametrize("last", [ACTIVATIONS["tanh"], Activation("identity", 2.0, out_scale=3.0)])
def test_scales_are_folded_into_the_weights(last, suffix, tmp_path):
    scaled = Activation("tanh", 0.5, 0.25, out_scale=-2.0, out_shift=1.0)
    model, path = make_model(ACTIVATIONS["sigmoid"], scaled, last), tmp_path / f"model{suffix}"
    gk.save(model, path)
    values = rows = make_random_rows(0, 20, 3)
    for index, layer in enumerate(model.layers):
        if suffix == ".npz":
            weights, biases = (np.load(path)[f"{name}{index}"] for name in "Wb")
        else:
            weights, biases = (load_file(path)[f"{2 * index}.{x}"].T for x in ("weight", "bias"))
        values = PLAIN_FUNCTIONS[layer.activation.shape](values @ weights + biases)
    np.testing.assert_allclose(values, gk.Network(model)(rows), atol=1e-12)
    assert gk.load(path).fitness == 2.0


@pytest.mark.parametrize(
    ("activations", "message"),
    [
        (["tanh", "tanh", Activation("tanh", out_scale=2.0)], "layer 2.*scales its outputs"),
        ([ACTIVATIONS["sin"], "tanh", "tanh"], "layer 0.*clamps its inputs"),
    ],
)
def test_export_rejects_unfoldable_activation(activations, message, tmp_path):
    with pytest.raises(ExportError, match=message):
        gk.save(make_model(*activations), tmp_path / "model.safetensors")
    assert not list(tmp_path.iterdir())


def test_export_keeps_pytorch_activations(tmp_path):
    model = make_model(ACTIVATIONS["selu"], ACTIVATIONS["clamped"], ACTIVATIONS["lelu"])
    gk.save(model, tmp_path / "model.safetensors")
    assert gk.load(tmp_path / "model.safetensors") == model
