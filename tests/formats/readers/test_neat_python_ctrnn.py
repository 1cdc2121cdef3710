import pickle

import neat
import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UsageError
from tests.corpus import FIXTURE_INPUTS_DIRECTORY, CorpusCase
from tests.formats.readers.real_neat import (
    load_neat_config,
    make_chain_genome,
    make_config_text,
    make_random_neat_genome,
)
from tests.networks import make_random_rows


@pytest.fixture
def config(write_file):
    return load_neat_config(write_file(make_config_text(feed_forward=False), "config"))


@pytest.mark.parametrize(
    ("dt", "steps", "advance_time"),
    [(0.01, 5, 0.05), (0.01, 10, 0.1), (0.125, 2, 0.25), (0.1, 3, 0.3), (0.1, 3, 3 * 0.1)],
)
def test_multiple_steps_per_call_match_neat_python(dt, steps, advance_time, config):
    rows = make_random_rows(0, 300, 3)
    options = {"advance_time": advance_time} if steps == 3 else {}
    for seed in range(5):
        genome = make_random_neat_genome(seed, cyclic=True)
        network = neat.ctrnn.CTRNN.create(genome, config)
        expected = [network.advance(row, advance_time, dt) for row in rows.tolist()]
        converted = gk.from_neat_python(genome, config, dt=dt, steps=steps, **options)
        np.testing.assert_allclose(gk.Network(converted)(rows), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("suffix", [".json", ".py", ".c", ".onnx"])
def test_multi_step_ctrnn_exports(suffix, tmp_path):
    case = CorpusCase(FIXTURE_INPUTS_DIRECTORY / "ctrnn-several-steps")
    genome = case.load()
    case.assert_outputs_match(genome)
    agreement = gk.save(genome, tmp_path / f"ctrnn{suffix}").agreement
    assert agreement is None or agreement.inconclusive_row_count == 0


def test_advance_time_is_required_if_rounding_is_ambiguous(config):
    genome = make_random_neat_genome(0, cyclic=True)
    with pytest.raises(UnsettledError, match=r"0\.3 or 0\.30000000000000004"):
        gk.from_neat_python(genome, config, dt=0.1, steps=3)
    with pytest.raises(UsageError, match="advance_time"):
        gk.from_neat_python(genome, config, dt=0.1, steps=3, advance_time=0.5)


def test_evolved_time_constants_require_dt_and_release(config, write_file):
    genome = make_random_neat_genome(1, cyclic=True)
    path, config_file = (
        write_file(pickle.dumps(genome)),
        write_file(make_config_text(feed_forward=False), "config"),
    )
    with pytest.raises(UnsettledError, match=r"--option dt=\S+ --option release=\S+$"):
        gk.load(path, config=config_file)
    for gene in genome.nodes.values():
        gene.time_constant = 1.0
    assert gk.load(write_file(pickle.dumps(genome)), config=config_file).is_recurrent


def test_nonpositive_time_constant_is_rejected(config):
    genome = make_chain_genome()
    genome.nodes[5].time_constant = 0.0
    with pytest.raises(InvalidError, match="expected a time constant above 0"):
        gk.from_neat_python(genome, config, dt=0.1)


def test_dt_contradicts_feed_forward(config):
    with pytest.raises(UsageError, match="feed_forward cannot be true"):
        gk.from_neat_python(make_chain_genome(), config, dt=0.1, feed_forward=True)


def test_pickled_ctrnn_requires_release_and_integrates_exponentially_in_2_1(config, write_file):
    path = write_file(pickle.dumps(neat.ctrnn.CTRNN.create(make_chain_genome(), config)))
    with pytest.raises(UnsettledError, match=r"release=2\.1\.0"):
        gk.load(path, dt=0.1)
    # The exponential rule does not depend on the last digit of advance_time.
    network = gk.Network(gk.load(path, dt=0.1, steps=3, release="2.1.0"))
    assert network([0.0, 0.0, 1.0])[1] == pytest.approx(1.5 * (1 - np.exp(-0.3)))
