"""HDF5 files that refer to other files, exceed the limits or are corrupt."""

import json
import random
import shutil

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import genomekit as gk
from genomekit.errors import InvalidError, UnsupportedError

KERNEL_PATH = "layers/dense/vars/0"


@pytest.fixture
def weights_path(get_saved_files, tmp_path):
    return shutil.copy(get_saved_files("3.16")[0] / "plain.weights.h5", tmp_path)


def add_external_link(file, other_path):
    file[KERNEL_PATH] = h5py.ExternalLink(other_path, "kernel")


def add_soft_link(file, other_path):
    file["optimizer"] = h5py.ExternalLink(other_path, "/")  # A group that the reader skips.
    file[KERNEL_PATH] = h5py.SoftLink("/optimizer/kernel")


def add_external_storage(file, other_path):
    file.create_dataset(KERNEL_PATH, (3, 3), "f4", external=[(other_path, 0, 36)])


def add_virtual_dataset(file, other_path):
    layout = h5py.VirtualLayout((3, 3), "f4")
    layout[:] = h5py.VirtualSource(other_path, "kernel", (3, 3))
    file.create_virtual_dataset(KERNEL_PATH, layout)


def add_plugin_filter(file, _):
    file.create_dataset(KERNEL_PATH, (3, 3), "f4", compression=32015, allow_unknown_filter=True)


@pytest.mark.parametrize(
    ("add_kernel", "message"),
    [
        (add_external_link, "is a link"),
        (add_soft_link, "is a link"),
        (add_external_storage, "has external storage"),
        (add_virtual_dataset, "is a virtual dataset"),
        (add_plugin_filter, "needs a plugin"),
    ],
)
def test_reference_to_another_file_is_refused(weights_path, tmp_path, add_kernel, message):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["kernel"] = np.ones((3, 3), "f4")
    with h5py.File(weights_path, "r+") as file:
        del file[KERNEL_PATH]
        add_kernel(file, str(tmp_path / "other.h5"))
    with pytest.raises(UnsupportedError, match=message):
        gk.load(weights_path, activations="relu,relu")


def test_declared_size_is_limited(weights_path):
    with h5py.File(weights_path, "r+") as file:
        file.create_dataset("empty", (2**20, 2**20), "f4", chunks=(8, 8))
    assert gk.validate(weights_path).errors[0].code == "too-large"


def test_cycle_of_groups_is_limited(weights_path, monkeypatch):
    monkeypatch.setattr("genomekit.formats.containers.hdf5._MAX_OBJECTS", 100)
    with h5py.File(weights_path, "r+") as file:
        file["layers/parent"] = file["layers"]
    assert gk.validate(weights_path).errors[0].code == "too-large"


def test_heap_object_of_size_zero_is_rejected(get_saved_files, tmp_path):
    """The HDF5 library never returns from parsing such a heap."""
    data = bytearray((get_saved_files("2.15")[0] / "plain.h5").read_bytes())
    offset = data.index(b"GCOL") + 16
    data[offset : offset + 16] = bytes(16)
    (tmp_path / "net.h5").write_bytes(data)
    with pytest.raises(InvalidError, match="heap object"):
        gk.load(tmp_path / "net.h5")


def test_other_hdf5_file_is_diagnosed(tmp_path):
    with h5py.File(tmp_path / "table.h5", "w") as file:
        file["rows"] = np.ones((3, 3))
    with pytest.raises(InvalidError, match="no Keras model"):
        gk.load(tmp_path / "table.h5")


@pytest.mark.parametrize("name", ["plain.h5", "plain.keras"])
def test_truncated_file_is_diagnosed(get_saved_files, tmp_path, name):
    data = (get_saved_files("3.16")[0] / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 2 // 3])
    with pytest.raises(InvalidError, match="truncated"):
        gk.load(tmp_path / name)


def is_readable(path, **options):
    """Return whether `path` loads. Any exception other than `GenomekitError` propagates."""
    try:
        model = gk.load(path, **options)
    except gk.GenomekitError:
        return False
    return len(gk.Network(model)([0.5] * model.input_count)) == model.output_count


def test_corrupt_file_loads_or_raises_genomekit_error(get_saved_files, tmp_path):
    original, rng = (get_saved_files("2.15")[0] / "plain.h5").read_bytes(), random.Random(0)
    offsets, outcomes = np.flatnonzero(np.frombuffer(original, np.uint8)), set()
    for _ in range(40):
        data = bytearray(original)
        data[rng.choice(offsets)] = rng.choice([0, 1, 255, rng.randrange(256)])
        (tmp_path / "net.h5").write_bytes(data)
        outcomes.add(is_readable(tmp_path / "net.h5"))
    assert outcomes == {True, False}


def list_fields(value):
    """Return the container and the key of each value under `value`."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    return [field for key in keys for field in [(value, key), *list_fields(value[key])]]


JSON_VALUES = st.sampled_from(
    [None, True, -1, 0, 10**30, 1e308, float("nan"), "", "Dense", "Sequential", [], [[]], {}]
)


@settings(max_examples=30, deadline=None)
@given(name=st.sampled_from(["normalized", "nested"]), data=st.data())
def test_any_config_loads_or_raises_genomekit_error(get_saved_files, name, data):
    directory, _ = get_saved_files("3.16")
    config = json.loads((directory / f"{name}.json").read_text())
    container, key = data.draw(st.sampled_from(list_fields(config)))
    container[key] = data.draw(JSON_VALUES)
    (directory / "edited.txt").write_text(json.dumps(config))
    is_readable(directory / f"{name}.weights.h5", config=directory / "edited.txt")
