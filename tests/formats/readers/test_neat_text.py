"""Test the reader of Stanley's NEAT and goNEAT against a reference implementation."""

import random
import shlex
from collections import defaultdict

import pytest

import genomekit as gk
from genomekit.errors import UnsettledError
from tests.formats.readers import samples
from tests.formats.readers.assertions import assert_same_outputs, collect_errors
from tests.formats.readers.samples import compute_sigmoid


def make_reference_network(roles, connections, steps, bias):
    neurons = [node for node, role in roles.items() if role in (0, 2)]
    outputs = [node for node in neurons if roles[node] == 2]
    active_ids, values = set(roles) - set(neurons), defaultdict(float)

    def compute_outputs(row):
        values.update(
            {node: bias if roles[node] == 3 else row[0] for node in roles if roles[node] % 2}
        )
        for _ in range(steps):
            for _ in range(19):
                for node in neurons:
                    active_ids.update(b for a, b, _ in connections if b == node and a in active_ids)
                sums = {n: sum(w * values[a] for a, b, w in connections if b == n) for n in neurons}
                values.update(
                    {n: compute_sigmoid(4.924273 * sums[n]) for n in neurons if n in active_ids}
                )
                if active_ids.issuperset(outputs):
                    break
        return [values[node] for node in outputs]

    return compute_outputs


def test_node_activation_order_matches_reference(write_file):
    roles = {1: 1, 2: 3, 3: 2, 4: 2, 5: 0, 6: 0, 7: 0}
    warmups = set()
    for seed in range(80):
        rng = random.Random(seed)
        connections = samples.make_random_connections(rng, list(roles), list(roles), 16)
        connections += connections[:1]
        steps = rng.choice([1, 2])
        genome = gk.load(
            write_file(samples.make_neat_text(roles, connections)), steps=steps, bias_value=0.5
        )
        assert_same_outputs(genome, make_reference_network(roles, connections, steps, 0.5))
        warmups.add(genome.warmup)
    assert warmups >= {0, 1, 2}


def test_steps_is_required_only_if_outputs_differ(write_file, get_notices):
    roles, connections = {1: 1, 2: 2, 3: 0, 4: 0}, [(1, 3, 1), (3, 2, 1), (4, 2, 9)]
    text = samples.make_neat_text(roles, []) + samples.make_neat_text(
        roles, connections, "LinearActivation", fitness=2
    )
    with pytest.raises(UnsettledError, match=r"--option steps=depth$"):
        gk.load(write_file(text))
    assert_same_outputs(gk.load(write_file(text), steps="Depth"), lambda x: x)
    assert gk.Network(gk.load(write_file(text), select=0))([1.0]) == [0]
    assert "no sensor reaches output node 2" in get_notices()


def test_errors_report_line_numbers(write_file):
    text = samples.make_neat_text({1: 1, 2: 2}, [(1, 9, 1), (1, 2, "nan"), (1, 2, "")])
    assert collect_errors(write_file(text)) == {
        ("unknown-node", "line 6"),
        ("not-finite", "line 7, weight"),
        ("count-mismatch", "line 8"),
    }


def test_error_suggests_command_with_all_missing_options(write_file, cli):
    genome = samples.make_neat_text({0: 3, 1: 1, 2: 2}, [(0, 2, 1), (1, 2, 1), (2, 2, 1)])
    path = write_file(genome.partition("\n")[2] * 2, "no fitness")
    result = cli("convert", path, "-o", path.with_name("out.json"))
    command = shlex.split(result.stderr.splitlines()[-1])
    assert command[-6:] == ["--select", "0", "--option", "bias_value=1", "--option", "steps=1"]
    assert (result.exit_code, command[0], cli(*command[1:]).exit_code) == (1, "genomekit", 0)


@pytest.mark.parametrize(("function", "pass_count"), [("", 19), ("LinearActivation", 20)])
def test_unreachable_output_runs_maximum_passes(function, pass_count, write_file):
    text = samples.make_neat_text({1: 1, 2: 2, 3: 2}, [(1, 2, 1)], function)
    assert gk.load(write_file(text), steps=2).steps == 2 * pass_count


def test_disabled_gene_from_bias_needs_no_bias_value(write_file):
    text = samples.make_neat_text({1: 1, 2: 2, 3: 3}, [(1, 2, 1), (3, 2, 5)], "LinearActivation")
    path = write_file(text.replace("0 1\ngenomeend", "0 0\ngenomeend"))
    assert_same_outputs(gk.load(path), lambda x: x)


def test_role_must_match_node_kind(write_file):
    text = samples.make_neat_text({1: 1, 2: 2}, []).replace("node 2 1 0 2", "node 2 1 1 2")
    assert collect_errors(write_file(text)) == {("bad-value", "line 5, role")}
