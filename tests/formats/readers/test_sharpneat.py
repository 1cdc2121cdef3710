"""Test the reader of SharpNEAT's text and XML files."""

import random
import re
from collections import defaultdict

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import UnsettledError
from tests.formats.readers import samples
from tests.formats.readers.assertions import assert_same_outputs, collect_errors
from tests.formats.readers.samples import compute_sigmoid


def test_cyclic_scheme_updates_synchronously(write_file):
    for seed in range(40):
        connections = samples.make_random_connections(
            random.Random(seed), [0, 1, 2, 3, 7, 20], [2, 3, 7, 20], 7
        )
        values = defaultdict(float)

        def compute_outputs(row, connections=connections, values=values):
            for _ in range(3):
                values.update(enumerate(row))
                sums = {
                    n: sum(w * values[a] for a, b, w in connections if b == n)
                    for n in (2, 3, 7, 20)
                }
                values.update({node: compute_sigmoid(total) for node, total in sums.items()})
            return [values[2], values[3]]

        assert_same_outputs(
            gk.load(write_file(samples.make_sharpneat_net(connections, "cyclic 3"))),
            compute_outputs,
        )


def test_acyclic_scheme_skips_unreachable_nodes(write_file):
    genome = gk.load(
        write_file(samples.make_sharpneat_net([(0, 2, 2.0), (9, 2, 5.0), (9, 3, 1.0)]))
    )
    assert_same_outputs(genome, lambda x: [compute_sigmoid(2 * x[0]), 0.5])
    assert_same_outputs(
        gk.load(write_file(samples.make_sharpneat_net([(9, 2, 1.0)]))), lambda x: [0, 0]
    )


def test_pop_errors_report_member_and_line(write_file):
    invalid = samples.make_sharpneat_net(
        [(2, 3, 1), (3, 2, 1), (2, 0, 1), (0, 2, "0,5")], function="Relu"
    )
    members = {
        "notes.txt": "",
        "._8.net": "",
        "8.net": samples.make_sharpneat_net([]),
        "9.net": invalid,
    }
    path = write_file(samples.make_zip(members))
    assert gk.load(path, select=0).key == 8
    assert collect_errors(path) == {
        ("cycle", "'9.net', line 7"),
        ("connection-into-input", "'9.net', line 8"),
        ("not-a-number", "'9.net', line 9, weight"),
        ("unknown-function", "'9.net', line 11"),
    }


def test_xml_scheme_comes_from_options_or_config(write_file, get_notices):
    path = write_file(samples.make_sharpneat_xml([(0, 3, 1.0), (1, 3, 1.0), (3, 2, 2.0)]))
    genome = gk.load(path)
    assert_same_outputs(genome, lambda x: [compute_sigmoid(2 * compute_sigmoid(1 + x[0]))])
    assert (genome.node_by_id[0].label, genome.key, genome.fitness) == ("bias", 5, 2)
    assert "acyclic" in get_notices()
    assert gk.Network(gk.load(path, steps=1))([1.0]) == [0.5]
    scheme = "<Scheme>CyclicRelax</Scheme><MaxIters>7</MaxIters>"
    config = write_file(f"<C><Activation>{scheme}</Activation></C>", "c")
    with pytest.raises(UnsettledError, match=r"(?s)CyclicRelax.*--option steps=7$"):
        gk.load(path, config=config)
    assert gk.load(path, config=config, steps=7).steps == 7


def test_xml_requires_steps_if_any_network_has_cycle(write_file):
    acyclic = samples.make_sharpneat_xml([(1, 3, 1.0), (3, 2, 2.0)])
    cyclic = re.search("(?s)<Network .*</Network>", samples.make_sharpneat_xml([(3, 3, 1.0)]))[0]
    path = write_file(acyclic.replace("</Network>", f"</Network>{cyclic}"))
    with pytest.raises(UnsettledError, match="steps=N"):
        gk.load(path, select=0)
    assert gk.load(path, select=0, steps=2).steps == 2


def test_net_ignores_per_node_functions(write_file):
    text = samples.make_sharpneat_net([(0, 2, 0.5), (1, 3, -1.5), (3, 2, 2.0)]).rstrip()
    extended = f"{text}\n1 Gaussian\n\n# Function of each node.\n2 0\n3 1\n"
    assert gk.load(write_file(extended)) == gk.load(write_file(text))


def test_xml_supports_single_network_and_bounded_outputs(write_file, get_notices):
    single = gk.load(write_file(samples.make_sharpneat_xml([(1, 2, 1.0)], function=None)))
    assert_same_outputs(single, lambda x: [compute_sigmoid(4.9 * x[0])])
    assert "SteepenedSigmoid" in get_notices()
    cyclic = write_file(samples.make_sharpneat_xml([(1, 2, 3.0), (2, 2, -1.0)], "ReLU"))
    assert gk.Network(gk.load(cyclic, bounded=True, steps=1))([[1.0], [1.0]]).tolist() == [
        [1.0],
        [0.0],
    ]


def test_xml_rejects_doctype(write_file):
    text = '<!DOCTYPE r [<!ENTITY a "1">]>' + samples.make_sharpneat_xml([(1, 2, "&a;")])
    assert collect_errors(write_file(text)) == {("bad-xml", "line 1")}


def test_xml_reads_iters_from_config(write_file):
    scheme = "<Scheme>CyclicFixedIters</Scheme><Iters>3</Iters>"
    config = write_file(f"<C><Activation>{scheme}</Activation></C>", "config")
    assert gk.load(write_file(samples.make_sharpneat_xml([(1, 2, 1.0)])), config=config).steps == 3


def test_xml_node_selects_function_by_id(write_file):
    text = samples.make_sharpneat_xml([(1, 2, 1.0)], extra='fnId="1"')
    text = text.replace("</ActivationFunctions>", '<Fn id="1" name="TanH"/></ActivationFunctions>')
    assert_same_outputs(gk.load(write_file(text)), np.tanh)


def test_xml_activation_option_ignores_case(write_file):
    path = write_file(samples.make_sharpneat_xml([(1, 2, 1.0)], function=None))
    assert_same_outputs(gk.load(path, activation="tanh"), np.tanh)


def test_xml_rejects_negative_radius(write_file):
    text = samples.make_sharpneat_xml([], "RbfGaussian", ("in", "out"), 'aux="0.1,-0.2"')
    assert collect_errors(write_file(text)) == {("bad-value", "//Network[1]/Nodes/Node[2], aux")}


def test_net_functions_must_be_numbered_from_zero(write_file):
    text = samples.make_sharpneat_net([]).replace("0\tLogistic", "1\tLogistic")
    assert collect_errors(write_file(text)) == {("bad-value", "line 7")}
