"""The loading pipeline and the registry, driven by a format that an entry point provides."""

import json
import math
import warnings
from dataclasses import replace
from importlib import metadata
from types import SimpleNamespace

import pytest

import genomekit as gk
from genomekit.errors import InvalidError, UnsettledError, UsageError
from genomekit.formats import registry
from genomekit.formats.load import open_file
from genomekit.formats.plugin import Contents, Entry, Export, Format, IoCountOptions, Names
from genomekit.formats.summary import summarise_file
from tests.networks import make_xor_genome


class ExampleOptions(IoCountOptions):
    labels: Names | None = None


def build_xor(context):
    return make_xor_genome().replace(provenance=context.build_provenance("example"))


EXAMPLE = Format(
    name="example",
    summary="a test format",
    detect=lambda source: source.data == b"example",
    read=lambda source, context: Contents([Entry(0, build_xor)]),
    read_options=ExampleOptions,
    write=lambda model, options: Export(json.dumps(options).encode()),
    write_options=ExampleOptions,
    extensions=(".example",),
)


@pytest.fixture
def install_formats(monkeypatch):
    """A function that makes its arguments the only format plugins."""

    def clear_caches():
        registry.get_formats.cache_clear()
        registry.get_readers.cache_clear()
        registry.load_plugins.cache_clear()

    def set_entry_points(*formats):
        entry_points = [SimpleNamespace(load=lambda item=item: item) for item in formats]
        monkeypatch.setattr(metadata, "entry_points", lambda group: entry_points)
        clear_caches()

    yield set_entry_points
    clear_caches()


@pytest.fixture
def write_contents(install_formats, write_file):
    """A function that returns the path of a file that reads as `Contents(entries, **fields)`."""

    def install_reader(*entries, **fields):
        install_formats(replace(EXAMPLE, read=lambda *_: Contents(entries, **fields)))
        return write_file("example")

    return install_reader


def test_plugin_receives_only_supplied_options_sorted_and_parsed(install_formats, write_file):
    install_formats(EXAMPLE)
    path = write_file("example")
    genome = gk.load(path, num_outputs="1", num_inputs=None, labels="a, b")
    assert list(genome.provenance.options.items()) == [("labels", ["a", "b"]), ("num_outputs", 1)]
    gk.save(genome, path.with_suffix(".EXAMPLE"), labels=[0, 2])
    assert json.loads(path.with_suffix(".EXAMPLE").read_text()) == {"labels": ["0", "2"]}
    with pytest.raises(UsageError, match="num_inputs=0 is invalid for the format example"):
        gk.load(path, num_inputs=0)


def test_two_matching_formats_are_ambiguous(install_formats, write_file):
    install_formats(EXAMPLE, replace(EXAMPLE, name="other"))
    (problem,) = gk.validate(write_file("example")).problems
    assert problem.code == "ambiguous-format"
    assert "example and other" in problem.message
    assert gk.validate(write_file("example"), format="OTHER").format == "other"


def test_resembles_is_the_fallback_for_detect(install_formats, write_file):
    install_formats(replace(EXAMPLE, resembles=lambda source: source.data == b"exam"))
    assert gk.validate(write_file("exam")).format == "example"


def test_writer_extends_reader_of_same_name():
    assert registry.get_readers()["onnx"].write is None
    assert registry.get_writers()["onnx"].read is registry.get_readers()["onnx"].read


def test_write_option_is_rejected_as_read_argument():
    with pytest.raises(UsageError, match="It is a write option"):
        registry.check_read_arguments(None, ["prefix"])


def test_assumptions_are_per_entry_stored_and_emitted_once(write_contents):
    def build_with_assumption(context):
        context.record_assumption("took steps=1")
        return build_xor(context)

    builders = build_with_assumption, build_xor, build_with_assumption
    path = write_contents(*(Entry(key, build) for key, build in enumerate(builders)))
    with pytest.warns(gk.GenomekitWarning, match="took steps=1") as records:
        members = gk.load_population(path).members
    assert len(records) == 1
    assert [len(member.provenance.assumptions) for member in members] == [1, 0, 1]


def test_all_guesses_are_raised_together(write_contents):
    def build_with_guesses(context):
        context.record_guess("no input count", "Pass it.", num_inputs=2)
        context.record_guess("no config", "Pass it.", config="a.cfg")
        return build_xor(context)

    path = write_contents(Entry(0, build_with_guesses))
    with pytest.raises(UnsettledError) as raised:
        gk.load(path)
    assert raised.value.file == str(path)
    assert raised.value.arguments == ["--option", "num_inputs=2", "--config", "a.cfg"]
    assert [problem.severity for problem in raised.value.problems] == ["error", "error"]


def test_unknown_fitness_direction_needs_select_only_if_fitness_differs(write_contents):
    path = write_contents(Entry(0, build_xor, 2.0), Entry(1, build_xor, 1.0), minimize=None)
    with pytest.raises(UnsettledError, match=r"--select 1$"):
        gk.load(path)
    assert list(gk.load_population(path).metadata.values()) == [None]
    path = write_contents(Entry(0, build_xor, 1.0), Entry(1, build_xor, 1.0), minimize=None)
    assert gk.load(path).input_count == 2


def test_select_warns_if_index_is_another_entrys_stored_key(write_contents):
    path = write_contents(Entry(0, build_xor, stored_key=1), Entry(1, build_xor, stored_key=7))
    with pytest.warns(gk.GenomekitWarning, match="the key 1 is at 0"):
        gk.load(path, select=1)
    with warnings.catch_warnings(action="error"):
        gk.load(path, select=0)


def test_file_without_entries_is_invalid(write_contents):
    with pytest.raises(InvalidError, match="no-network"):
        gk.load(write_contents())


def test_node_limit_grows_with_file_size(write_contents, monkeypatch):
    monkeypatch.setattr("genomekit.formats.load.BASE_NODE_LIMIT", 0)
    # The file has 7 bytes and each network 4 nodes, so the third exceeds the limit.
    entries = [Entry(key, build_xor) for key in range(3)]
    assert len(gk.load_population(write_contents(*entries[:2])).members) == 2
    with pytest.raises(InvalidError, match="too-large"):
        gk.load_population(write_contents(*entries))


def test_warning_in_foreign_population_names_the_network(write_contents):
    disconnected = make_xor_genome().replace(connections=[])
    path = write_contents(Entry(3, build_xor), Entry(5, lambda _: disconnected))
    assert {problem.path for problem in gk.validate(path).warnings} == {"network 5"}


def test_summary_counts_delays_and_omits_infinite_fitness(write_contents):
    genome = make_xor_genome()
    genome = genome.replace(connections=[*genome.connections, gk.Connection(3, 2, 1, delayed=True)])
    path = write_contents(Entry(0, lambda _: genome, 1.0), Entry(1, build_xor, -math.inf))
    summary = summarise_file(open_file(path))
    assert summary["delayed"] == 1
    assert summary["networks"] == [{"key": 0, "fitness": 1.0}, {"key": 1, "fitness": None}]


def test_load_rejects_argument_that_is_not_a_path():
    with pytest.raises(UsageError, match="path must be a str or a Path, got bytes"):
        gk.load(b"{}")
