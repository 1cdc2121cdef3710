"""External data is opened only from a regular file in the model's directory."""

import os
import shutil
from pathlib import Path

import onnx
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsupportedError
from genomekit.formats.load import open_file

FIXTURE_DIRECTORY = Path(__file__).parent / "saved"
DATA_NAME = "default.onnx.data"


def copy_model(directory, **fields):
    """Copy the default export into `directory`, with `fields` replaced in each external tensor."""
    directory.mkdir(exist_ok=True)
    shutil.copy(FIXTURE_DIRECTORY / DATA_NAME, directory)
    model = onnx.load(FIXTURE_DIRECTORY / "default.onnx", load_external_data=False)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            entry.value = fields.get(entry.key, entry.value)
    (directory / "net.onnx").write_bytes(model.SerializeToString())
    return directory / "net.onnx"


def test_data_is_read_from_the_directory_of_the_model(tmp_path, monkeypatch):
    path = copy_model(tmp_path / "model")
    (tmp_path / DATA_NAME).write_bytes(bytes(10_000))
    monkeypatch.chdir(tmp_path)
    assert gk.load("model/net.onnx").layers == gk.load(FIXTURE_DIRECTORY / "script.onnx").layers
    assert open_file(path).context.sibling_files == {path.with_name(DATA_NAME)}


def test_data_of_constant_nodes_is_read(tmp_path):
    model = onnx.load(FIXTURE_DIRECTORY / "script-opset-11.onnx")
    options = {"size_threshold": 0, "convert_attribute": True, "all_tensors_to_one_file": False}
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, **options)
    expected = gk.load(FIXTURE_DIRECTORY / "script.onnx")
    assert gk.load(tmp_path / "net.onnx").layers == expected.layers


@pytest.mark.parametrize(
    "location", ["../{}", "./{}", "data/{}", "data\\{}", "C:{}", "{1}/{0}", "..", "", "{}\0"]
)
def test_location_with_a_path_is_refused(tmp_path, location):
    path = copy_model(tmp_path / "model", location=location.format(DATA_NAME, tmp_path))
    for directory in tmp_path, tmp_path / "model" / "data":
        copy_model(directory)
    with pytest.raises(UnsupportedError, match=r"another file.*not the name of a file beside"):
        gk.load(path)


@pytest.mark.parametrize(
    ("create_file", "message"),
    [
        (lambda path: path.symlink_to(DATA_NAME), "symbolic link"),
        (lambda path: path.hardlink_to(path.with_name(DATA_NAME)), "hard link"),
        (Path.mkdir, "not a regular file"),
        (os.mkfifo, "not a regular file"),
    ],
)
def test_link_or_special_file_is_refused(tmp_path, create_file, message):
    path = copy_model(tmp_path, location="other")
    create_file(tmp_path / "other")
    with pytest.raises(UnsupportedError, match=message):
        gk.load(path)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"location": "absent.data"}, r"'absent\.data', which cannot be read"),
        ({"offset": "-1"}, "truncated"),
        ({"length": str(2**62)}, "truncated"),
        ({"length": "8"}, "damaged"),
        ({"offset": "first"}, "invalid external data"),
    ],
)
def test_missing_or_inconsistent_data_is_diagnosed(tmp_path, fields, message):
    with pytest.raises(InvalidError, match=message):
        gk.load(copy_model(tmp_path, **fields))


def test_total_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr("genomekit.formats.readers.onnx.external_data.MAX_BYTES", 1000)
    assert gk.validate(copy_model(tmp_path)).errors[0].code == "too-large"
