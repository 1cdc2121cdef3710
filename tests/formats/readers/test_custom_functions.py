"""The argument `functions` in the readers of tools other than neat-python."""

import io
import json

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UnsupportedError, UsageError
from tests.formats.readers import samples
from tests.formats.readers.assertions import assert_same_outputs

FORMULA = "x * abs(x) + 1"


def compute_expected(row):
    return [2 * row[0] * abs(2 * row[0]) + 1]


def make_neataptic_file(name):
    nodes = [{"bias": 0, "type": role, "squash": name} for role in ("input", "output")]
    connections = [{"from": 0, "to": 1, "weight": 2.0, "gater": None}]
    return json.dumps({"nodes": nodes, "connections": connections, "input": 1, "output": 1})


def make_sharpneat_net(name):
    return samples.make_sharpneat_net([(0, 1, 2.0)], function=name, sizes="1\t1")


def make_sharpneat_xml(name):
    return samples.make_sharpneat_xml([(1, 2, 2.0)], function=name)


def make_goneat_file(name):
    return samples.make_neat_text({1: 1, 2: 2}, [(1, 2, 2.0)], function=name)


def make_npz_file(**arrays):
    file = io.BytesIO()
    np.savez(file, W1=[[2.0]], b1=[0.0], **arrays)
    return file.getvalue()


def make_weight_list_file(name):
    return json.dumps({"weights": [[[2.0]]], "biases": [[0.0]], "activation": name})


@pytest.mark.parametrize(
    ("make_file", "builtin_name", "options"),
    [
        (make_neataptic_file, "TANH", {}),
        (make_sharpneat_net, "Logistic", {}),
        (make_sharpneat_xml, "RbfGaussian", {"bounded": False}),
        (make_goneat_file, "TanhActivation", {"steps": 1}),
        (make_weight_list_file, "softmax", {}),
    ],
)
def test_functions_named_in_file(make_file, builtin_name, options, write_file):
    with pytest.raises(UnsupportedError, match="--function Custom='FORMULA'"):
        gk.load(write_file(make_file("Custom")), **options)
    for name in "Custom", builtin_name:
        model = gk.load(write_file(make_file(name)), functions={name: FORMULA}, **options)
        assert_same_outputs(model, compute_expected)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (make_npz_file(), {"activations": "My_Function"}),
        (make_sharpneat_xml(None), {"activation": "My_Function", "bounded": False}),
        (
            samples.make_tensorneat_file([(0, 0, 1, 0, 0), (1, 0, 1, 0, 0)], [(0, 1, 2.0)]),
            {"num_inputs": 1, "num_outputs": 1, "output_transform": "My_Function"},
        ),
    ],
    ids=["npz", "sharpneat-xml", "tensorneat"],
)
def test_functions_named_in_option(content, options, write_file):
    path = write_file(content)
    with pytest.raises(UsageError, match=r"(?i)--function My_Function='FORMULA'"):
        gk.load(path, **options)
    assert_same_outputs(
        gk.load(path, functions={"My_Function": FORMULA}, **options), compute_expected
    )


def test_tensorneat_hidden_node_takes_custom_function(write_file):
    nodes = [(key, 0, 1, 0, 0) for key in range(3)]
    path = write_file(samples.make_tensorneat_file(nodes, [(0, 2, 2.0), (2, 1, 1.0)]))
    options = {"num_inputs": 1, "num_outputs": 1, "activations": "Custom"}
    assert_same_outputs(gk.load(path, functions={"Custom": FORMULA}, **options), compute_expected)


def test_unprintable_name_is_not_echoed(write_file):
    with pytest.raises(UnsupportedError) as raised:
        gk.load(write_file(make_neataptic_file("a\x1b[2J; b")))
    assert "--function 'a?[2J; b'='FORMULA'" in str(raised.value)
