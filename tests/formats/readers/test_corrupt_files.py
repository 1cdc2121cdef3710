"""A sample of every format: re-encoded, truncated and corrupted."""

import gzip
import pickle
import random
import re

import neat
import pytest
from neat.export import export_network_json

import genomekit as gk
from tests.formats.readers import real_neat, samples

IO_OPTIONS = {"num_inputs": 3, "num_outputs": 2, "feed_forward": True}
NEAT_PYTHON = [f"neat-python-{form}" for form in ("pickle", "checkpoint", "json", "text")]
FORMATS = [*NEAT_PYTHON, *samples.make_sample_files()]
TEXT_FORMATS = [
    *NEAT_PYTHON[2:],
    "neataptic",
    "sharpneat-net",
    "sharpneat-xml",
    "neat-text",
    "wann",
    "mario-pool",
    "multineat",
    "node-list",
    "weight-vector",
]
REPLACEMENT_TOKENS = [
    b"-1",
    b"0",
    b"1e999",
    b"nan",
    b"null",
    b"[]",
    b"{}",
    b'"x"',
    b"9" * 30,
    b"true",
    b"",
]


def make_samples(directory):
    (directory / "config").write_text(real_neat.make_config_text())
    config, genome = (
        real_neat.load_neat_config(directory / "config"),
        real_neat.make_random_neat_genome(3),
    )
    network = neat.nn.FeedForwardNetwork.create(genome, config)
    files = {
        "neat-python-pickle": (pickle.dumps(genome), IO_OPTIONS),
        "neat-python-checkpoint": (pickle.dumps((1, config, {3: genome}, None, None), 2), {}),
        "neat-python-json": (export_network_json(network), {}),
        "neat-python-text": (str(genome), IO_OPTIONS),
        **samples.make_sample_files(),
    }
    return {
        name: (content.encode() if isinstance(content, str) else content, options)
        for name, (content, options) in files.items()
    }


@pytest.fixture(scope="module")
def get_sample(tmp_path_factory):
    return make_samples(tmp_path_factory.mktemp("samples")).__getitem__


def corrupt_data(data, rng):
    offset = rng.randrange(len(data))
    match rng.randrange(5):
        case 0:
            return data[:offset]
        case 1:
            return data[:offset] + rng.randbytes(1) + data[offset + 1 :]
        case 2:
            return data[:offset] + data[offset + rng.randint(1, 20) :]
        case 3:
            return (
                data[:offset]
                + data[rng.randrange(len(data)) :][: rng.randint(1, 40)]
                + data[offset:]
            )
    return data[:offset] + re.sub(
        rb'"\w+"|[-\w.]+', rng.choice(REPLACEMENT_TOKENS), data[offset:], count=1
    )


def try_load(path, options):
    """Return "read" or "rejected". Any exception other than `GenomekitError` propagates."""
    try:
        str(gk.validate(path, **options))
        genome = gk.load(path, **options)
        gk.Network(genome)([0.5] * genome.input_count)
    except gk.GenomekitError:
        return "rejected"
    return "read"


@pytest.mark.parametrize("name", FORMATS)
def test_corrupt_file_loads_or_raises_genomekit_error(name, get_sample, write_file):
    (data, options), rng = get_sample(name), random.Random(name)
    assert gk.validate(write_file(data), **options).format == name
    assert try_load(write_file(data), options) == "read"
    forced_options = options | {"format": name}
    outcomes = [
        try_load(write_file(corrupt_data(data, rng)), rng.choice([options, forced_options]))
        for _ in range(120)
    ]
    assert "rejected" in outcomes


@pytest.mark.parametrize("name", FORMATS)
def test_forcing_wrong_format_raises_genomekit_error(name, get_sample, write_file):
    for other in set(FORMATS) - {name} - set(NEAT_PYTHON[:2]):
        assert try_load(write_file(get_sample(other)[0]), {"format": name}) == "rejected"


@pytest.mark.parametrize("name", FORMATS)
def test_truncated_file_is_diagnosed(name, get_sample, write_file):
    data, options = get_sample(name)
    options = options if name == "weight-vector" else {}  # Only the sizes show its length.
    assert "truncated" in str(gk.validate(write_file(data[: len(data) * 2 // 3]), **options))


@pytest.mark.parametrize("name", TEXT_FORMATS)
@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: "\n\n" + text.replace("\n", "  \n\n"),
        lambda text: text.replace("\n", "\r").expandtabs().rstrip(),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["windows", "utf-16", "spaced", "bare", "gzip"],
)
def test_text_formats_accept_encodings_and_whitespace(name, transform, get_sample, write_file):
    data, options = get_sample(name)
    assert gk.load(write_file(transform(data.decode())), **options) == gk.load(
        write_file(data), **options
    )


@pytest.mark.parametrize(
    "translation", [{",": ";", ".": ","}, {",": "\t"}, {",": " "}, {",": ", "}]
)
def test_wann_accepts_spreadsheet_delimiters(translation, get_sample, write_file):
    data, options = get_sample("wann")
    translated = data.decode().translate(str.maketrans(translation))
    assert gk.load(write_file(translated), **options) == gk.load(write_file(data), **options)


def test_wann_skips_title_lines(get_sample, write_file):
    data, options = get_sample("wann")
    titled = b"sep=,\nBest of run 3\n\n" + data
    assert gk.load(write_file(titled), **options) == gk.load(write_file(data), **options)


def test_wrapped_json_is_diagnosed(get_sample, write_file):
    assert "wrapped" in str(
        gk.validate(write_file(b"var network = " + get_sample("neat-python-json")[0]))
    )


def test_text_with_pickle_like_prefix_is_unknown_format(write_file):
    assert gk.validate(write_file("count\n1\n2\n")).errors[0].code == "unknown-format"


def test_total_node_count_is_limited(write_file, monkeypatch):
    monkeypatch.setattr("genomekit.formats.load.BASE_NODE_LIMIT", 1000)
    wide_network = samples.make_sharpneat_net([], sizes="2000 1")
    path = write_file(samples.make_zip({"1.net": wide_network, "2.net": wide_network}))
    assert gk.load(path, select=1).input_count == 2000
    assert [problem.code for problem in gk.validate(path).errors] == ["too-large"]


def test_unrelated_pickle_reports_its_class(write_file):
    assert "random.Random" in str(gk.validate(write_file(pickle.dumps(random.Random(0)))))


def test_genes_shared_by_many_genomes_are_limited(write_file):
    shared_genome = real_neat.make_neat_genome({node: {} for node in range(500)}, {})
    genomes = [neat.DefaultGenome(key) for key in range(500)]
    for genome in genomes:
        genome.nodes = shared_genome.nodes
    assert gk.validate(write_file(pickle.dumps(genomes))).errors[0].code == "too-large"
