"""Mismatched configs, invalid options, unrelated files and files that exceed the limits."""

import json
import pickle
import zlib
from importlib import metadata

import neat
import networkx as nx
import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UsageError
from genomekit.formats import registry, validate
from tests.formats.readers import real_neat, samples
from tests.formats.readers.assertions import assert_same_outputs


def write_evolved_genome(write_file, **sizes):
    config = write_file(real_neat.make_config_text(**sizes), "la config")
    return write_file(
        pickle.dumps(real_neat.evolve_population(real_neat.load_neat_config(config)).best_genome),
        "é 1",
    )


def list_problem_codes(path, **arguments):
    return [problem.code for problem in gk.validate(path, **arguments).problems]


@pytest.mark.parametrize("outputs", [1, 2])
def test_config_with_too_few_outputs_is_rejected_by_innovation_numbers(outputs, write_file):
    winner = write_evolved_genome(write_file, inputs=4, outputs=3)
    wrong = write_file(real_neat.make_config_text(4, outputs), "wrong")
    with pytest.raises(InvalidError, match="innovation numbers show 3"):
        gk.load(winner, config=wrong)
    assert gk.load(winner).output_count == 3
    assert gk.load(winner, config=wrong, num_outputs=outputs).output_count == outputs


@pytest.mark.parametrize("start", ["full_direct", "partial_direct 0.8", "unconnected"])
@pytest.mark.parametrize("hidden", [0, 1])
def test_matching_config_is_accepted(start, hidden, write_file):
    text = real_neat.make_config_text(2, 1).replace("full_direct", start)
    path = write_file(text.replace("num_hidden = 0", f"num_hidden = {hidden}"))
    for genome in real_neat.evolve_population(
        real_neat.load_neat_config(path), 8
    ).population.values():
        assert gk.from_neat_python(genome, path).output_count == 1


def test_adjacent_config_is_reported_and_not_overwritten(write_file, cli):
    winner = write_evolved_genome(write_file)
    config = winner.with_name("la config")
    original_content = config.read_bytes()
    result = cli("convert", winner, "-o", config, "--to", "formulas")
    assert "used the config 'la config'" in result.stderr
    assert (result.exit_code, config.read_bytes()) == (2, original_content)


def test_pickled_network_determines_network_type(write_file):
    config = real_neat.load_neat_config(
        write_file(real_neat.make_config_text(feed_forward=True), "config")
    )
    connections = {(-1, 5): 1.0, (5, 0): 1.0, (-2, 1): 1.0}
    genome = real_neat.make_neat_genome({0: {}, 1: {}, 5: {}}, connections)
    network = neat.nn.RecurrentNetwork.create(genome, config)
    assert_same_outputs(
        gk.load(write_file(pickle.dumps((genome, config, network)))), network.activate
    )

    network = neat.ctrnn.CTRNN.create(genome, config)
    path = write_file(pickle.dumps((genome, config, network)))
    with pytest.raises(UnsettledError, match="dt="):
        gk.load(path)
    assert_same_outputs(gk.load(path, dt=0.1), lambda row: network.advance(row, 0.1, 0.1))


def test_time_constant_requires_dt(write_file):
    with pytest.raises(UsageError, match=r"time_constant=0\.1 is for a CTRNN and requires dt"):
        gk.load(write_evolved_genome(write_file, feed_forward=False), time_constant=0.1)


@pytest.mark.parametrize("text", ["x^2 + 1\n", "[INFO] started\n", "[2024-05-01] a", "[tool]\n"])
def test_unrelated_text_is_unknown_format(text, write_file):
    assert list_problem_codes(write_file(text)) == ["unknown-format"]


def test_truncated_zlib_and_json_are_diagnosed(write_file):
    assert list_problem_codes(write_file(zlib.compress(b"{}" * 500, 3)[:-6])) == ["damaged"]
    assert (
        list_problem_codes(write_file("[[0.5, 1"))
        == list_problem_codes(write_file("[0.5, 1"))
        == ["bad-json"]
    )


def test_validate_continues_after_inapplicable_option(write_file, cli):
    files = write_file(samples.make_sharpneat_net([(0, 2, 1.0)])), write_evolved_genome(write_file)
    result = cli("validate", *files, "--option", "release=2.1.0", "--json")
    assert (result.exit_code, [report["ok"] for report in json.loads(result.stdout)]) == (
        1,
        [False, True],
    )
    assert cli("validate", files[0], "--option", "release=2.1.0").exit_code == 2


@pytest.mark.parametrize("wrong", [("--from", "nonsense"), ("--option", "nonsense=1")])
def test_usage_error_aborts_batch(wrong, write_file, cli, tmp_path):
    write_evolved_genome(write_file)
    assert cli("validate", tmp_path, *wrong).exit_code == 2
    assert cli("convert", tmp_path, "-o", tmp_path / "out", *wrong).exit_code == 2


@pytest.mark.parametrize("option", ["dt=0,5", "num_inputs=three"])
def test_invalid_numeric_option_reports_expected_type(option, write_file, cli):
    assert "expected a" in cli("info", write_evolved_genome(write_file), "--option", option).stderr


def test_declared_io_count_is_limited_by_file_size(write_file):
    assert list_problem_codes(
        write_file(samples.make_sharpneat_net([], sizes="250000 250000"))
    ) == ["too-large"]
    connections = [(source, 100_000, 1.0) for source in range(0, 100_000, 100)]
    assert (
        gk.load(write_file(samples.make_sharpneat_net(connections, sizes="100000 1"))).input_count
        == 100_000
    )


def test_warning_count_is_limited(write_file):
    assert (
        len(list_problem_codes(write_file(samples.make_sharpneat_net([], sizes="1 3000")))) == 1000
    )


def test_example_replay_is_limited(monkeypatch):
    monkeypatch.setattr(validate, "MAX_REPLAY_OPERATIONS", 100)
    genome = gk.Genome(
        inputs=[0],
        outputs=[1],
        nodes=[gk.Node(0), gk.Node(1)],
        connections=[gk.Connection(0, 1, 1.0), gk.Connection(1, 1, 0.5, delayed=True)],
        steps=10,
        examples={"inputs": [[0.0]] * 5, "outputs": [[1.0]] * 5},
    )
    assert list_problem_codes(genome) == ["not-replayed", "example-mismatch", "example-mismatch"]


def test_exported_npz_accepts_only_matching_activations(tmp_path):
    np.savez(tmp_path / "a.npz", W1=np.ones((3, 4)), W2=np.ones((4, 2)))
    model = gk.load(tmp_path / "a.npz", activations="relu,softmax")
    gk.save(model, tmp_path / "b.npz")
    assert gk.load(tmp_path / "b.npz", activations="relu,softmax") == model
    with pytest.raises(UsageError, match="differ"):
        gk.load(tmp_path / "b.npz", activations="relu,linear")


def test_graphml_round_trip_preserves_ids(write_file, tmp_path):
    genome = gk.load(write_file(json.dumps(samples.make_neataptic_network(1))))
    gk.save(genome, tmp_path / "a.graphml")
    graph = nx.read_graphml(tmp_path / "a.graphml")
    assert gk.from_networkx(graph) == genome
    assert "from_networkx" in str(gk.validate(tmp_path / "a.graphml"))
    graph.graph["records"] = "my notes"
    with pytest.raises(InvalidError, match="records"):
        gk.from_networkx(graph)


def test_broken_plugin_does_not_disable_other_formats(monkeypatch, get_notices):
    entry_point = metadata.EntryPoint("broken", "no_such_module:FORMAT", registry.ENTRY_POINT_GROUP)
    monkeypatch.setattr(metadata, "entry_points", lambda group: [entry_point])
    monkeypatch.setattr(registry, "load_plugins", registry.load_plugins.__wrapped__)
    assert "wann" in registry.get_formats.__wrapped__()
    assert "the format plugin 'broken' failed to load" in get_notices()
