"""Files that `make_fixtures.py` saved with four releases of Keras, and edited copies of them."""

import json
import shutil
import zipfile

import h5py
import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UnsupportedError, UsageError
from genomekit.model.input_scale import get_input_scale

RELEASES = ("2.2", "2.13", "2.15", "3.16")
WHOLE_FILES = [(r, suffix) for r in RELEASES for suffix in (".h5", ".keras")[: 1 + (r != "2.2")]]

pytestmark = pytest.mark.filterwarnings("error::genomekit.GenomekitWarning")


def assert_outputs_match(model, case, output=""):
    actual = gk.Network(model)(case["inputs"])
    np.testing.assert_allclose(actual, case["outputs"][output], 1e-5, 2e-6, err_msg=output)


def edit_config(source, target, edit):
    """Copy the `.h5` file `source`, and call `edit` on the list of its layers' configs."""
    shutil.copy(source, target)
    with h5py.File(target, "r+") as file:
        config = json.loads(file.attrs["model_config"])
        edit(config["config"]["layers"])
        file.attrs["model_config"] = json.dumps(config)
    return target


@pytest.mark.parametrize("name", ["plain", "normalized", "nested", "deep"])
@pytest.mark.parametrize(("release", "suffix"), WHOLE_FILES)
def test_outputs_match_keras(get_saved_files, release, suffix, name):
    directory, cases = get_saved_files(release)
    model = gk.load(directory / f"{name}{suffix}")
    assert_outputs_match(model, cases[name])
    assert model.provenance.release.startswith(f"{release}.")


@pytest.mark.parametrize("name", ["plain", "normalized", "nested"])
@pytest.mark.parametrize("release", RELEASES)
def test_weights_with_config_match_keras(get_saved_files, release, name):
    directory, cases = get_saved_files(release)
    model = gk.load(directory / f"{name}.weights.h5", config=directory / f"{name}.json")
    assert_outputs_match(model, cases[name])


@pytest.mark.parametrize(("release", "suffix"), [("2.2", "h5"), ("2.15", "h5"), ("3.16", "keras")])
def test_each_activation_matches_keras(get_saved_files, release, suffix):
    directory, cases = get_saved_files(release)
    for output in cases["activations"]["outputs"]:
        model = gk.load(directory / f"activations.{suffix}", output=output)
        assert_outputs_match(model, cases["activations"], output)


def test_several_outputs_need_the_option(get_saved_files):
    path = get_saved_files("3.16")[0] / "activations.keras"
    with pytest.raises(UnsettledError, match="--option output=activation"):
        gk.load(path)
    with pytest.raises(UsageError, match="Did you mean 'softmax'"):
        gk.load(path, output="softmx")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("residual", "'skip': Add joins 2 branches"),
        ("lambda", "'scale': Lambda is Python code, which is never run"),
        ("convolution", "'filter': Conv1D is not a supported layer"),
    ],
)
@pytest.mark.parametrize(("release", "suffix"), WHOLE_FILES)
def test_unsupported_layer_is_named(get_saved_files, release, suffix, name, message):
    with pytest.raises(UnsupportedError, match=message):
        gk.load(get_saved_files(release)[0] / f"{name}{suffix}")


@pytest.mark.parametrize(("release", "suffix"), WHOLE_FILES)
def test_custom_activation_needs_its_formula(get_saved_files, release, suffix):
    directory, cases = get_saved_files(release)
    with pytest.raises(UnsupportedError, match="--function lorentzian="):
        gk.load(directory / f"custom{suffix}")
    model = gk.load(directory / f"custom{suffix}", functions={"lorentzian": "1 / (1 + x * x)"})
    assert_outputs_match(model, cases["custom"])


def test_name_of_a_later_release_is_a_custom_function(get_saved_files, tmp_path):
    def rename_activation(layers):
        layers[0]["config"]["activation"] = "gelu"

    path = edit_config(get_saved_files("2.2")[0] / "plain.h5", tmp_path / "a", rename_activation)
    with pytest.raises(UnsupportedError, match="--function gelu="):
        gk.load(path)


@pytest.mark.parametrize(
    ("index", "fields", "message"),
    [
        (0, {"config": {"batch_input_shape": [None, 5, 3]}}, "Dense acts along axis -1"),
        (1, {"module": None}, "Dense is a custom layer"),
        (1, {"config": {"activation": "sparsemax"}}, "sparsemax, which is not elementwise"),
        (1, {"config": {"use_bias": False}}, "has 2 arrays"),
        (5, {"class_name": "Softmax", "config": {"axis": 0}}, "along the batch axis"),
    ],
)
def test_inexpressible_config_is_refused(get_saved_files, tmp_path, index, fields, message):
    def update_layer(layers):
        layers[index] |= fields | {"config": layers[index]["config"] | fields.get("config", {})}

    path = edit_config(get_saved_files("2.15")[0] / "plain.h5", tmp_path / "a", update_layer)
    with pytest.raises(UnsupportedError, match=message):
        gk.load(path)


def test_each_lambda_activation_needs_its_own_formula(get_saved_files, tmp_path):
    def replace_activations(layers):
        layers[1]["config"] |= {"activation": "<lambda>"}
        layers[3]["config"] |= {"activation": {"class_name": "__lambda__", "config": {}}}

    path = edit_config(get_saved_files("2.15")[0] / "plain.h5", tmp_path / "a", replace_activations)
    with pytest.raises(UnsupportedError, match=r"(?s)dense_activation.*dense_1_activation"):
        gk.load(path)


def test_call_in_training_mode_is_refused(get_saved_files, tmp_path):
    def enable_training(layers):
        layers[-1]["inbound_nodes"][0]["kwargs"]["training"] = True

    path = edit_config(get_saved_files("3.16")[0] / "nested.h5", tmp_path / "a", enable_training)
    with pytest.raises(UnsupportedError, match="training=True"):
        gk.load(path)


def test_input_scale_is_in_the_units_of_the_caller(get_saved_files):
    path = get_saved_files("2.15")[0] / "normalized.h5"
    with h5py.File(path) as file:
        group = file["model_weights/normalization"]
        mean, variance = (np.repeat(group[name], 3) for name in group.attrs["weight_names"][:2])
    expected = np.stack([(mean - 1) / 0.5, np.sqrt(variance) / 0.5], axis=1)  # After Rescaling.
    np.testing.assert_allclose(get_input_scale(gk.load(path)), expected, 1e-6)


@pytest.mark.parametrize("release", RELEASES)
def test_weights_only_file_needs_activations(get_saved_files, release, tmp_path):
    directory, cases = get_saved_files(release)
    path = shutil.copy(directory / "plain.weights.h5", tmp_path)
    with pytest.raises(UnsettledError, match="--option activations=relu,identity"):
        gk.load(path)
    assert_outputs_match(gk.load(path, activations="relu,tanh,softmax"), cases["plain"])
    deep = gk.load(directory / "deep.weights.h5", activations="tanh,tanh")
    assert_outputs_match(deep, cases["deep"])


@pytest.mark.parametrize("name", ["normalized", "lambda", "residual"])
@pytest.mark.parametrize("release", ["2.2", "3.16"])
def test_weights_of_other_layers_need_the_config(get_saved_files, release, name):
    with pytest.raises(gk.GenomekitError, match="--config"):
        gk.load(get_saved_files(release)[0] / f"{name}.weights.h5", activations="relu")


def test_adjacent_config_is_suggested_and_not_taken(get_saved_files):
    with pytest.raises(UnsettledError, match=r"--config \S*plain\.json"):
        gk.load(get_saved_files("3.16")[0] / "plain.weights.h5")


@pytest.mark.parametrize("release", ["2.2", "3.16"])
def test_misplaced_config_is_diagnosed(get_saved_files, release):
    directory, _ = get_saved_files(release)
    with pytest.raises(InvalidError, match="pass this one with --config"):
        gk.load(directory / "plain.json")
    with pytest.raises(InvalidError, match=r"do not fit deep\.json"):
        gk.load(directory / "plain.weights.h5", config=directory / "deep.json")
    with pytest.raises(UsageError, match="lacks class_name"):
        gk.load(directory / "plain.weights.h5", config=directory / "cases.txt")
    with pytest.raises(UsageError, match="activations is for weights without a config"):
        gk.load(directory / "plain.h5", activations="relu,relu")


def test_subclassed_model_needs_the_order_of_its_layers(tmp_path):
    with h5py.File(tmp_path / "net.weights.h5", "w") as file:
        file["hidden/vars/0"], file["decision/vars/0"] = [[1.0, 2], [3, 4]], [[0.0, 1], [2, 0]]
    with pytest.raises(UnsettledError, match="--option layers="):
        gk.load(tmp_path / "net.weights.h5", activations="relu,relu")
    model = gk.load(tmp_path / "net.weights.h5", activations="relu,relu", layers="hidden,decision")
    assert gk.Network(model)([1, 0]) == [4, 1]


def test_archive_from_windows_has_backslashes(get_saved_files, tmp_path):
    directory, cases = get_saved_files("2.15")
    with zipfile.ZipFile(directory / "plain.keras") as source:
        source.extractall(tmp_path)
    with h5py.File(tmp_path / "model.weights.h5", "r+") as file:
        for name in list(file["layers"]):
            file.move(f"layers/{name}", f"layers\\{name}")
    with zipfile.ZipFile(tmp_path / "net.keras", "w") as target:
        for name in ("metadata.json", "config.json", "model.weights.h5"):
            target.write(tmp_path / name, name)
    assert_outputs_match(gk.load(tmp_path / "net.keras"), cases["plain"])
