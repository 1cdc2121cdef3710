"""MarI/O pools."""

import math
import random

import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UsageError
from tests.corpus import FIXTURE_INPUTS_DIRECTORY
from tests.formats.readers.assertions import assert_same_outputs, collect_errors
from tests.formats.readers.samples import make_mario_pool, make_random_connections

OUTPUT = 1_000_001


def make_reference(connections, order, output_ids):
    """Return a function that updates each node in place, in `order`. Node 4 is the bias."""
    values = dict.fromkeys(order, 0.0)

    def compute_outputs(row):
        values.update(enumerate([*row, 1.0], 1))
        for node in order:
            total = sum(w * values[source] for source, target, w in connections if target == node)
            values[node] = 2 / (1 + math.exp(-4.9 * total)) - 1
        return [values[node] for node in output_ids]

    return compute_outputs


def test_sample_has_the_default_inputs_and_a_constant_bias(get_notices):
    genome = gk.load(FIXTURE_INPUTS_DIRECTORY / "mario.pool")
    assert gk.Network(genome)([0.0] * 169)[0] == pytest.approx(0.8411229016320432, abs=1e-12)
    assert genome.fitness == 10
    assert "num_outputs=1" in get_notices()


@pytest.mark.parametrize("seed", range(6))
def test_nodes_update_in_place(seed, write_file):
    rng, order = random.Random(seed), [5, 6, 7, OUTPUT, OUTPUT + 1]
    connections = make_random_connections(rng, [1, 2, 3, 4, *order], order, 20)
    path, options = write_file(make_mario_pool([connections], 7)), {"num_inputs": 3}
    if seed % 2:
        rng.shuffle(order)
        options["update_order"] = order
    genome = gk.load(path, num_outputs=2, **options)
    assert_same_outputs(genome, make_reference(connections, order, [OUTPUT, OUTPUT + 1]))


@pytest.mark.parametrize(
    ("edge", "is_defined"),
    [((172, 171), True), ((OUTPUT, 171), True), ((OUTPUT, OUTPUT + 1), False), ((300, 257), False)],
)
def test_undefined_order_is_recorded(edge, is_defined, write_file):
    connections = [(170, edge[0], 1), (*edge, 1)]
    genome = gk.load(write_file(make_mario_pool([connections], 300)))
    assert ("ascending id" in str(genome.provenance.assumptions)) != is_defined


def test_full_pool_shows_its_sizes_and_buttons(write_file, get_notices):
    genomes = [[(170 - index, OUTPUT + index % 6, 1)] for index in range(120)]
    genome = gk.load(write_file(make_mario_pool(genomes, 170)))
    labels = [genome.node_by_id[node].label for node in genome.outputs]
    assert labels == ["A", "B", "Up", "Down", "Left", "Right"]
    assert (genome.input_count, genome.fitness, get_notices()) == (169, 119, "")


def test_modified_script_shows_or_requires_its_sizes(write_file):
    genome = gk.load(write_file(make_mario_pool([[(33, 10_002, 1)]], 33)))
    assert (genome.input_count, genome.outputs) == (32, (10_001, 10_002))
    path = write_file(make_mario_pool([[(33, OUTPUT, 1)]], 40))
    with pytest.raises(UnsettledError, match="--option num_inputs=32"):
        gk.load(path)
    with pytest.raises(InvalidError, match="at most 39"):
        gk.load(path, num_inputs=40)


def test_unplayed_genomes_have_no_fitness(write_file):
    text = make_mario_pool([[(170, OUTPUT, 1)]] * 2, 170).replace("\n1\n170\n", "\n-1\n170\n")
    assert gk.load(write_file(text)).fitness == -1


def test_decimal_comma_is_accepted(write_file):
    text = make_mario_pool([[(170, OUTPUT, 0.25)]], 170)
    assert gk.load(write_file(text.replace(".", ","))) == gk.load(write_file(text))


def test_errors_name_the_line_or_the_option(write_file):
    text = make_mario_pool([[(170, OUTPUT, 0.25), (OUTPUT, OUTPUT + 1, 1)]], 170)
    assert collect_errors(write_file(text.replace("0.25 ", "x "))) == {
        ("not-a-number", "line 15, weight")
    }
    assert collect_errors(write_file(text + "7\n")) == {("count-mismatch", "line 17")}
    with pytest.raises(InvalidError, match="uses output 2"):
        gk.load(write_file(text), num_outputs=1)
    with pytest.raises(UsageError, match="update_order lacks"):
        gk.load(write_file(text), update_order=[OUTPUT])
