"""What a MultiNEAT file does not store, and its defects. `test_real_tools` checks the outputs."""

import math

import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UnsupportedError, UsageError
from tests.formats.readers.assertions import collect_errors
from tests.formats.readers.neuroevolution.make_fixtures import OUTPUT_DIRECTORY
from tests.formats.readers.samples import BOOST_STATE, make_multineat_genome, make_multineat_pickle

CHAIN = [(1, 4, 2.0), (4, 3, 3.0), (2, 3, 0.5)]
# What release 0.6 serializes for the genome of `BOOST_STATE`.
TOKEN_STATE = (
    "5 3 1 1 4607182418800017408 0 0 0 0 0 11 0 0 2 2 4607182418800017408 0 0 0 0 0 11 0 0 3 4 "
    "4602678819172646912 4598175219545276416 0 0 0 0 2 4607182418800017408 0 2 1 3 1 0 "
    "4611686018427387904 0 2 3 2 0 13828302655841107968 0 0 2 1 4612811918334230528 0 0 0 0 3 2 "
)


def get_proposal(path, **options):
    with pytest.raises(UnsettledError) as error:
        gk.load(path, **options)
    return list(error.value.arguments[1::2])


def test_each_missing_option_is_proposed(write_file):
    path = write_file(make_multineat_genome(CHAIN))
    assert get_proposal(path) == ["steps=depth"]
    assert get_proposal(path, steps=1) == ["flush=false"]
    assert gk.Network(gk.load(path, steps=2))([1.0])[0] == 6.5
    assert get_proposal(OUTPUT_DIRECTORY / "multineat-recurrent.txt") == [
        "method=ActivateLeaky",
        "dt=0.01",
        "steps=1",
        "flush=false",
    ]
    path = write_file(make_multineat_genome([(1, 3, 1)], parameters="11 1 0 0 0.5"))
    assert get_proposal(path) == ["method=ActivateUseInternalBias"]
    with pytest.raises(UsageError, match="requires method=ActivateLeaky"):
        gk.load(path, method="activate", dt=0.1)


def test_cycle_that_no_output_reads_needs_no_option(write_file):
    genome = gk.load(write_file(make_multineat_genome([(1, 3, 2.0), (4, 4, 1.0), (3, 4, 1.0)])))
    assert gk.Network(genome)([[1.0], [2.0]]).tolist() == [[2.0], [4.0]]


def test_bias_can_remain_an_input(write_file):
    genome = gk.load(write_file(make_multineat_genome(CHAIN)), steps="depth", bias_value="input")
    assert gk.Network(genome)([1.0, 4.0])[0] == 8


@pytest.mark.parametrize(("time_constant", "expected"), [("0.5", 1.0), ("0.50000000", 2.0)])
def test_leak_rate_is_clamped_from_release_0_6(time_constant, expected, write_file):
    path = write_file(make_multineat_genome([(1, 3, 1)], parameters=f"11 1 0 {time_constant} 0"))
    assert gk.Network(gk.load(path, dt=1, steps=1, flush=False))([1.0])[0] == expected


def test_population_has_no_fitness():
    path = OUTPUT_DIRECTORY / "multineat-population.txt"
    assert get_proposal(path, steps="depth") == ["0", "method=Activate"]
    population = gk.load_population(path, steps="depth", method="Activate")
    assert len(population.members) == path.read_text().count("GenomeStart") > 1


def test_unknown_activation_code_takes_a_formula(write_file):
    path = write_file(make_multineat_genome([(1, 3, 1)], parameters="14 1 0 0 0"))
    with pytest.raises(UnsupportedError, match="'14' is not built into MultiNEAT"):
        gk.load(path)
    assert gk.Network(gk.load(path, functions={"14": "x * x"}))([3.0])[0] == 9


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Link 1 4", "Link 1 9", ("unknown-node", "line 6")),
        ("Link 1 4", "Lnk 1 4", ("unknown-field", "line 6")),
        ("Neuron 1 1", "Neuron 1 3", ("bad-value", "line 2")),
        ("Neuron 3 4 0 11 1 0", "Neuron 3 4 0 7 1 999", ("not-finite", "line 4, b")),
        ("GenomeEnd", "", ("damaged", "line 1")),
    ],
)
def test_defects_are_located(old, new, expected, write_file):
    text = make_multineat_genome([(1, 4, 2.0), (4, 3, 3.0)]).replace(old, new)
    assert collect_errors(write_file(text), steps="depth") == {expected}


def test_unrolling_is_limited(write_file, monkeypatch):
    monkeypatch.setattr("genomekit.formats.builder.MAX_UNROLLED_SIZE", 100)
    with pytest.raises(InvalidError, match="unrolling 50 steps"):
        gk.load(write_file(make_multineat_genome([(3, 3, 0.5)])), steps=50, flush=True)


@pytest.mark.parametrize("state", [BOOST_STATE, TOKEN_STATE], ids=["boost", "0.6"])
def test_pickled_genome_has_its_fitness(state, write_file):
    genome = gk.load(write_file(make_multineat_pickle(state)))
    assert gk.Network(genome)([1.0])[0] == pytest.approx(math.tanh(0.5 * 1.25))
    assert (genome.key, genome.fitness) == (5, 2.5)
    assert collect_errors(write_file(make_multineat_pickle(state[:150]))) == {
        ("damaged", "genome 0")
    }


def test_pickled_population_is_refused_with_a_hint(write_file):
    with pytest.raises(UnsupportedError, match=r"Save\(path\)"):
        gk.load(write_file(make_multineat_pickle("", "Population")))
