import json
import pickle
import random
import warnings
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file, save_file

import genomekit as gk
from genomekit import Activation
from genomekit.errors import (
    ExportError,
    GenomekitError,
    GenomekitWarning,
    InvalidError,
    UnsettledError,
    UnsupportedError,
    UsageError,
)
from genomekit.graph.conversion import to_genome
from genomekit.model.labels import apply_labels
from tests.networks import make_random_layered_model, make_xor_genome

FIXTURE_DIRECTORY = Path(__file__).parent / "saved"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "cases.json").read_text())
CORRUPTION_COUNT = 60

pytestmark = pytest.mark.filterwarnings("error::genomekit.GenomekitWarning")


@pytest.mark.parametrize("name", EXPECTED["cases"])
def test_outputs_match_saving_tool(name):
    case = EXPECTED["cases"][name]
    outputs = gk.Network(gk.load(FIXTURE_DIRECTORY / name, **case["options"]))(EXPECTED["inputs"])
    np.testing.assert_allclose(outputs, case["outputs"], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "message"), [("batch-norm.pt", r"2\.weight"), ("rnn.pt", "recurrent")]
)
def test_non_dense_layers_are_rejected(name, message):
    with pytest.raises(UnsupportedError, match=message):
        gk.load(FIXTURE_DIRECTORY / name, activations="relu,linear")


LAYOUTS = {
    "alternating": lambda weights, biases: [
        array for pair in zip(weights, biases, strict=True) for array in pair
    ],
    "pairs": lambda weights, biases: list(zip(weights, biases, strict=True)),
    "two lists": lambda weights, biases: (weights, biases),
    "biases first": lambda weights, biases: (biases, weights),
    "named lists": lambda weights, biases: {
        "biases": biases,
        "weights": weights,
        "sizes": [3, 5],
        "fitness": 2,
    },
    "numbered": lambda weights, biases: {
        f"{letter}{9 + index}": arrays[index]
        for index in reversed(range(len(weights)))
        for letter, arrays in (("b", biases), ("W", weights))
    },
    "objects": lambda weights, biases: {
        "layers": [
            {"layerWeights": w, "layerBias": b} for w, b in zip(weights, biases, strict=True)
        ]
    },
}


def write_arrays(path, content):
    if path.suffix == ".json":
        path.write_text(json.dumps(content, default=np.ndarray.tolist))
    elif path.suffix == ".pkl":
        path.write_bytes(pickle.dumps(content))
    elif isinstance(content, dict):
        np.savez(path, **content)
    else:
        np.savez_compressed(path, *content)
    return path


@pytest.mark.parametrize("sizes", [(3, 5, 4, 2), (3, 4, 4), (2, 3, 1)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_orientations_load(layout, sizes, tmp_path):
    model = make_random_layered_model(0, sizes)
    suffixes = [".json", ".pkl"] + [".npz"] * (layout in ("alternating", "numbered"))
    for orient, bias_shape in [(np.array, -1), (np.transpose, -1), (np.transpose, (-1, 1))]:
        weights = [orient(layer.weights) for layer in model.layers]
        biases = [layer.biases.reshape(bias_shape) for layer in model.layers]
        for suffix in suffixes:
            path = write_arrays(tmp_path / f"net{suffix}", LAYOUTS[layout](weights, biases))
            try:
                loaded = gk.load(path, activations="tanh,tanh")
            except UnsettledError:
                assert (layout, sizes) in {("two lists", (3, 4, 4)), ("biases first", (3, 4, 4))}
                loaded = gk.load(path, activations="tanh,tanh", biases=True)
            assert loaded.layers == model.layers


def test_differently_named_weights_and_biases_pair_by_index(tmp_path):
    first, second = make_random_layered_model(0).layers
    network = SimpleNamespace(
        weights_input_hidden=first.weights,
        weights_hidden_output=second.weights,
        bias_hidden=first.biases[None],
        bias_output=second.biases[None],
    )
    loaded = gk.load(write_arrays(tmp_path / "net.pkl", network), activations="tanh,tanh")
    assert loaded.layers == (first, second)


def test_scikit_learn_best_coefs_are_ignored(tmp_path):
    model = make_random_layered_model(0, (3, 3, 3))
    weights, biases = zip(*((layer.weights, layer.biases) for layer in model.layers), strict=True)
    fitted = SimpleNamespace(activation="tanh", out_activation_="tanh", coefs_=weights)
    vars(fitted).update(intercepts_=biases, _best_coefs=weights, _best_intercepts=biases)
    with pytest.warns(GenomekitWarning, match="orientation=in_out"):
        assert gk.load(write_arrays(tmp_path / "net.pkl", fitted)).layers == model.layers


def test_square_matrix_requires_orientation(tmp_path):
    weights = np.array([[1.0, 2.0], [3.0, 4.0]])
    path = write_arrays(tmp_path / "net.npz", {"W": weights, "b": np.zeros(2)})
    with pytest.raises(UnsettledError, match="orientation=in_out"):
        gk.load(path, activations="linear")
    for orientation, expected in (("in_out", [1, 2]), ("out_in", [1, 3])):
        model = gk.load(path, activations="linear", orientation=orientation)
        assert gk.Network(model)([1.0, 0.0]) == expected
    write_arrays(path, {"W": weights + weights.T, "b": np.zeros(2)})
    assert gk.load(path, activations="linear").sizes == (2, 2)


def test_ambiguous_layer_order_requires_layers_option(tmp_path):
    arrays = OrderedDict({"encode.weight": np.ones((2, 5)), "decode.weight": np.ones((5, 2))})
    path = tmp_path / "net.safetensors"
    save_file(arrays, path)
    with pytest.raises(UnsettledError, match="layers="):
        gk.load(path, activations="relu,linear")
    assert gk.load(path, activations="relu,linear", layers="encode,decode").sizes == (5, 2, 5)
    with pytest.raises(UnsettledError, match=r"--option layers=encode,decode$"):
        gk.load(write_arrays(tmp_path / "net.pkl", arrays), activations="relu,linear")


def test_unused_array_raises_unsettled(tmp_path):
    path = write_arrays(
        tmp_path / "net.npz", {"W1": np.ones((3, 2)), "b1": np.ones(2), "mean": np.ones(3)}
    )
    with pytest.raises(UnsettledError, match="mean"):
        gk.load(path, activations="tanh")
    assert gk.load(path, activations="tanh", layers="W1").sizes == (3, 2)


def test_activations_come_from_option_or_file(tmp_path):
    layers = [
        {"w": x.weights, "b": x.biases} for x in make_random_layered_model(0, (3, 5, 4, 2)).layers
    ]
    path = write_arrays(tmp_path / "net.json", layers)

    def load_activations(**options):
        return [(x.activation.shape, x.softmax) for x in gk.load(path, **options).layers]

    with pytest.raises(UnsettledError, match="activations="):
        load_activations()
    assert load_activations(activations="ReLU,softmax") == [("relu", False)] * 2 + [
        ("identity", True)
    ]
    with pytest.raises(UnsettledError, match="tanh,identity or tanh,tanh"):
        load_activations(activations="tanh")
    with pytest.raises(UsageError, match="Did you mean 'sigmoid'"):
        load_activations(activations="sigmod")
    with pytest.raises(UsageError, match="activations has 4 names for 3 layers"):
        load_activations(activations="relu,relu,relu,relu")
    write_arrays(path, [layer | {"activation": "LeakyReLU"} for layer in layers])
    assert load_activations() == [("leaky_relu", False)] * 3
    write_arrays(path, {"output_activation": "sigmoid", "activation": "relu", "layers": layers})
    assert load_activations() == [("relu", False)] * 2 + [("sigmoid", False)]


def test_numpy_object_arrays_load(tmp_path):
    model = make_random_layered_model(0)
    arrays = np.empty(4, object)
    arrays[:] = [array for layer in model.layers for array in (layer.weights, layer.biases)]
    np.save(tmp_path / "net.npy", arrays)
    np.savez(tmp_path / "net.npz", weights=arrays[::2], biases=arrays[1::2])
    for name in ("net.npy", "net.npz"):
        assert gk.load(tmp_path / name, activations="tanh,tanh").layers == model.layers


def test_shape_mismatch_lists_shapes(tmp_path):
    path = write_arrays(tmp_path / "net.npz", {"W1": np.ones((3, 4)), "W2": np.ones((5, 2))})
    with pytest.raises(InvalidError, match=r"W1 \(3, 4\), W2 \(5, 2\)"):
        gk.load(path, activations="tanh,tanh")


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_exported_arrays_round_trip(suffix, tmp_path):
    model = make_random_layered_model(0, (3,) * 13, Activation("elu", parameter=0.5), softmax=True)
    model = apply_labels(model, ["é", "b", "c"]).replace(name="x", fitness=1.5, metadata={"a": [1]})
    path = tmp_path / f"net{suffix}"
    assert gk.save(model, path).dropped == ()
    assert gk.load(path) == model
    first = path.read_bytes()
    gk.save(model, path)
    assert path.read_bytes() == first
    stored_weights = np.load(path)["W1"] if suffix == ".npz" else load_file(path)["2.weight"].T
    assert np.array_equal(stored_weights, model.layers[1].weights)
    gk.save(to_genome(make_random_layered_model(1)), path)
    assert gk.load(path).layers == make_random_layered_model(1).layers
    with pytest.raises(ExportError, match="node 3"):
        gk.save(make_xor_genome(), path)


def test_unsupported_onnx_operator_is_named(tmp_path):
    model = onnx.load(FIXTURE_DIRECTORY / "keras.onnx")
    next(node for node in model.graph.node if node.op_type == "Tanh").op_type = "Hardmax"
    onnx.save(model, tmp_path / "net.onnx")
    with pytest.raises(UnsupportedError, match="Hardmax"):
        gk.load(tmp_path / "net.onnx")


def test_invalid_code_point_in_record_is_rejected(tmp_path):
    gk.save(make_random_layered_model(0), tmp_path / "net.npz")
    arrays = dict(np.load(tmp_path / "net.npz"))
    characters = arrays["genomekit"].reshape(1).view(np.uint32)
    characters[str(arrays["genomekit"]).index("tanh")] = 0xFF0074
    with pytest.raises(InvalidError, match="no function"):
        gk.load(write_arrays(tmp_path / "net.npz", arrays))


def corrupt_data(data, rng):
    if rng.random() < 0.2:
        return data[: rng.randrange(len(data))]
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        data[rng.randrange(len(data))] = rng.choice(
            [0, 1, 255, rng.randrange(256), rng.choice(data)]
        )
    return bytes(data)


def generate_samples(directory):
    model = make_random_layered_model(0)
    arrays = [layer.weights for layer in model.layers], [layer.biases for layer in model.layers]
    for name in ("own.npz", "own.safetensors"):
        yield gk.save(model, directory / name).paths[0], {}
    for name in ("lists.json", "lists.pkl"):
        yield (
            write_arrays(directory / name, LAYOUTS["named lists"](*arrays)),
            {"activations": "tanh,tanh"},
        )
    for name, case in EXPECTED["cases"].items():
        yield FIXTURE_DIRECTORY / name, case["options"]


def test_corrupt_file_loads_or_raises_genomekit_error(tmp_path):
    rng, path = random.Random(0), tmp_path / "corrupt"
    for sample, options in generate_samples(tmp_path):
        rejected_count = 0
        for _ in range(CORRUPTION_COUNT):
            path.write_bytes(corrupt_data(sample.read_bytes(), rng))
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", GenomekitWarning)
                try:
                    gk.load(path, **options)
                except GenomekitError:
                    rejected_count += 1
        assert rejected_count
