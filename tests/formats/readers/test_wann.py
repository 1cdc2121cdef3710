"""Test the reader of WANN and prettyNEAT matrices."""

import math

import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError
from tests.formats.readers import samples
from tests.formats.readers.assertions import assert_same_outputs, collect_errors


def test_load_requires_io_counts_and_shared_weight(write_file):
    connections = [(0, 3, 0.5), (1, 3, 2.0), (2, 3, math.nan), (3, 4, -1.0)]
    path = write_file(samples.make_wann_matrix([7, 7, 7, 5, 99], connections))
    with pytest.raises(UnsettledError, match=r"inputs=2 \S+ num_outputs=1 \S+ shared_weight=none$"):
        gk.load(path)
    stored, shared = (
        gk.load(path, num_inputs=2, num_outputs=1, shared_weight=weight) for weight in ("none", 2)
    )
    assert_same_outputs(stored, lambda x: [-math.tanh(0.5 + 2 * x[0])])
    assert_same_outputs(shared, lambda x: [2 * math.tanh(2 + 2 * x[0])])
    with pytest.raises(InvalidError, match="num_inputs=3 and num_outputs=2 exceed"):
        gk.load(path, num_inputs=3, num_outputs=2)


def test_training_log_is_not_detected(write_file):
    assert collect_errors(write_file("1.92e+02,3.1e+00,4.0e+00,1\n" * 3)) == {
        ("unknown-format", "$")
    }


def test_decimal_commas_are_parsed(write_file):
    text = samples.make_wann_matrix([1, 1, 1], [(1, 2, 1.5)]).replace(",", ";").replace(".", ",")
    assert_same_outputs(gk.load(write_file(text), **samples.WANN_OPTIONS), lambda x: [1.5 * x[0]])


def test_diagonal_weight_is_ignored_and_weakens_detection(write_file):
    path = write_file(samples.make_wann_matrix([1, 1, 1], [(1, 2, 1.5), (2, 2, 9.0)]))
    assert_same_outputs(gk.load(path, **samples.WANN_OPTIONS), lambda x: [1.5 * x[0]])
    assert collect_errors(write_file("0,0,1,1\n0,0,1,1\n0,0,9,1\n")) == {("unknown-format", "$")}
