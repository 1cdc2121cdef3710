"""Byte order, bounds and limits of stored arrays."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import genomekit as gk
from tests.formats.readers.samples import make_zip


def read_torch_members():
    with zipfile.ZipFile(Path(__file__).parent / "saved" / "square.pt") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_big_endian_torch_file_loads(write_file):
    members = read_torch_members()
    expected = gk.load(write_file(make_zip(members)), activations="relu,softmax")
    for name, data in members.items():
        if "/data/" in name:
            members[name] = np.frombuffer(data, "<f4").astype(">f4").tobytes()
        elif name.endswith("/byteorder"):
            members[name] = b"big"
    assert gk.load(write_file(make_zip(members)), activations="relu,softmax") == expected


def test_torch_strides_must_stay_inside_storage(write_file):
    members = read_torch_members()
    name = next(name for name in members if name.endswith("data.pkl"))
    strides, oversized_strides = b"K\x03K\x01\x86", b"K\x04K\x01\x86"
    assert strides in members[name]
    members[name] = members[name].replace(strides, oversized_strides)
    assert [p.code for p in gk.validate(write_file(make_zip(members))).errors] == ["damaged"]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"W1": [[1.0, float("inf")]]}, ("not-finite", "W1")),
        ({f"W{index}": [[1.0]] for index in range(10_001)}, ("too-large", "$")),
    ],
    ids=["infinite", "too-many"],
)
def test_invalid_arrays_are_rejected(document, expected, write_file):
    report = gk.validate(write_file(json.dumps(document)), format="weight-lists")
    assert [(problem.code, problem.path) for problem in report.errors] == [expected]
