"""Test the reader of Pendulum-NEAT's `.bin` genomes."""

import math

import pytest

import genomekit as gk
from tests.formats.readers import samples
from tests.formats.readers.assertions import assert_same_outputs, collect_errors
from tests.formats.readers.samples import compute_sigmoid


@pytest.mark.parametrize("real_format", "df")
def test_inputs_apply_bias_and_activation(real_format, write_file):
    nodes = [(0.5, 2), (0.25, 1), (-1.0, 3)]
    genome = gk.load(
        write_file(
            samples.make_pendulum_file((1, 1, 1), nodes, [(2, 1, 2.0), (0, 1, 0.5)], real_format)
        )
    )
    assert_same_outputs(
        genome,
        lambda x: [compute_sigmoid(4.9 * (0.25 + 2 * math.tanh(-1) + max(0, x[0] + 0.5) / 2))],
    )


def test_header_is_not_detected_as_zlib(write_file):
    assert (
        gk.load(
            write_file(samples.make_pendulum_file((376, 1, 0), [(0.0, 0)] * 377, []))
        ).input_count
        == 376
    )


def test_errors_report_byte_offsets(write_file):
    nodes, connections = (
        [(math.nan, 0), (0.0, 7), (0.0, 0)],
        [(9, 1, 1.0), (1, 2, 1.0), (2, 1, 1.0)],
    )
    assert collect_errors(
        write_file(samples.make_pendulum_file((1, 1, 1), nodes, connections))
    ) == {
        ("not-finite", "byte 12, bias"),
        ("unknown-function", "byte 28, activation"),
        ("unknown-node", "byte 68"),
        ("cycle", "byte 100"),
    }


def test_duplicate_connections_are_summed(write_file):
    data = samples.make_pendulum_file((1, 1, 0), [(0.0, 0)] * 2, [(0, 1, 0.5), (0, 1, 2.0)])
    assert_same_outputs(gk.load(write_file(data)), lambda x: [2.5 * x[0]])


def test_layout_with_fewer_errors_is_used_if_both_match_the_size(write_file):
    # In the float32 layout, the output's activation code 2 is the number of connections.
    data = samples.make_pendulum_file((1, 1, 0), [(0.0, 0), (0.0, 2)], [(0, 1, 0.5)])
    genome = gk.load(write_file(data.replace(b"\xcd", b"\0")))
    assert_same_outputs(genome, lambda x: [max(0, x[0] / 2)])
