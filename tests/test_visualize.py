"""`genomekit.visualize`, called in the forms that neat-python's examples use."""

import inspect
import math
import re
import subprocess
import sys
from pathlib import Path

import graphviz
import neat
import pytest
from matplotlib import pyplot
from PIL import Image

from genomekit import visualize
from genomekit.errors import FileError, GenomekitWarning, UsageError
from tests.formats.readers.real_neat import evolve_population, make_random_neat_genome
from tests.render.diagram.helpers import SPECIAL_NAMES
from tests.render.neat_runs import make_champion, make_config, make_growing_statistics


@pytest.fixture(autouse=True)
def viewed(tmp_path, monkeypatch):
    """Run in an empty directory with no programs. Collect what would be opened or shown."""
    items = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    pyplot.switch_backend("agg")
    monkeypatch.setattr(graphviz, "view", lambda path, quiet: items.append(path))
    monkeypatch.setattr(pyplot, "show", lambda: items.append(pyplot.gcf()))
    return items


def list_files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


def list_edges(graph):
    pairs = re.findall(r"(-?\d+) -> (-?\d+) \[(?!style=invis)", graph.source)
    return sorted((int(source), int(target)) for source, target in pairs)


@pytest.mark.parametrize(
    "statement",
    [
        "from genomekit import visualize; visualize.draw_net",
        "import genomekit.visualize; genomekit.visualize.plot_stats",
        "from genomekit.visualize import draw_net, plot_species, plot_stats",
    ],
)
def test_import_forms(statement):
    code = f"{statement}; import sys; assert not {{'numba', 'neat'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[1])


def test_positional_parameters_match_neat_python():
    expected = {
        "draw_net": "config genome view filename node_names show_disabled prune_unused "
        "node_colors fmt",
        "plot_stats": "statistics ylog view filename",
        "plot_species": "statistics view filename",
    }
    for name, parameters in expected.items():
        assert inspect.getfullargspec(getattr(visualize, name)).args == parameters.split()


def test_calls_of_a_typical_script(viewed):
    config = make_config()
    population = evolve_population(config)
    winner, (statistics,) = population.best_genome, population.reporters.reporters
    names = {-1: "A", -2: "B", 0: "A XOR B", 999: "absent"}
    graph = visualize.draw_net(config, winner, True, node_names=names)
    visualize.draw_net(config, winner, view=True, filename="out/net.gv", prune_unused=True)
    visualize.plot_stats(statistics, ylog=True, view=True)
    visualize.plot_species(statistics, view=True)
    assert list_files() == ["Digraph.gv.svg", "avg_fitness.svg", "out/net.gv.svg", "speciation.svg"]
    assert ">A XOR B<" in Path("Digraph.gv.svg").read_text()
    assert isinstance(graph, graphviz.Digraph)
    assert (graph.filename, graph.format) == ("Digraph.gv", "svg")
    assert "A XOR B" in graph._repr_mimebundle_()["image/svg+xml"]
    assert viewed[:2] == [Path("Digraph.gv.svg"), Path("out/net.gv.svg")]
    assert viewed[2].axes[0].get_yscale().endswith("log")
    assert viewed[3].axes[0].get_ylabel() == "members by species"
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize("feed_forward", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_graph_has_one_edge_per_gene(seed, feed_forward):
    genome = make_random_neat_genome(seed, cyclic=not feed_forward)  # It has CTRNN time constants.
    config, genes = make_config(feed_forward=feed_forward), genome.connections
    assert list_edges(visualize.draw_net(config, genome)) == sorted(genes)
    expected = sorted(key for key in genes if genes[key].enabled)
    assert list_edges(visualize.draw_net(config, genome, show_disabled=False)) == expected


def test_prune_unused_omits_dead_and_disabled_parts_and_keeps_the_genome():
    genome = make_champion([2, 3])
    genome.connections[3, 1].enabled = False
    description = str(genome)
    graph = visualize.draw_net(make_config(), genome, prune_unused=True)
    assert list_edges(graph) == [(-3, 1), (-3, 2), (-1, 0), (2, 0)]
    assert str(genome) == description


@pytest.mark.parametrize("name", [*SPECIAL_NAMES[:6], 7, ""])
def test_equal_and_special_names_do_not_merge_nodes(name):
    genome = make_champion([2])
    graph = visualize.draw_net(make_config(), genome, node_names=dict.fromkeys([-1, 0, 2], name))
    assert list_edges(graph) == sorted(genome.connections)


@pytest.mark.parametrize("input_count", [3, 200])
@pytest.mark.parametrize(
    ("colour", "expected"),
    [("lightblue", "#add8e6"), ("deepskyblue4", "#00688b"), ("#ff000080", "#ff7f7f")],
)
def test_node_colours_are_those_of_graphviz(colour, expected, input_count):
    config = make_config(inputs=input_count)
    genome = neat.Population(config).population[1]
    graph = visualize.draw_net(config, genome, filename="net", node_colors={-1: colour, 0: colour})
    assert Path("net.svg").read_text().count(f'fill="{expected}"') == 2
    assert graph.source.count(f'fillcolor="{expected}"') == 2


@pytest.mark.parametrize(
    ("fmt", "signature"),
    [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("jpg", b"\xff\xd8"), ("gv", b"digraph")],
)
def test_formats_write_only_filename_plus_fmt(fmt, signature):
    Path("winner.pkl").write_text("kept")
    visualize.draw_net(make_config(), make_champion([]), filename=Path("winner.pkl"), fmt=fmt)
    assert Path(f"winner.pkl.{fmt}").read_bytes().startswith(signature)
    assert Path("winner.pkl").read_text() == "kept"


def test_plots_take_any_format_of_matplotlib():
    statistics = make_growing_statistics()
    visualize.plot_stats(statistics, filename="fitness.jpg")
    visualize.plot_species(statistics, filename="species")
    assert list_files() == ["fitness.jpg", "species.png"]
    with Image.open("fitness.jpg") as image:
        assert image.format == "JPEG"


def compute_swish(x):
    return x / (1 + math.exp(-x))


def compute_gamma(x):
    return math.gamma(1 + abs(x) % 3)


def test_custom_activation_is_derived_or_drawn_as_unknown():
    config, genome = make_config(), make_champion([2])
    config.genome_config.add_activation("swish", compute_swish)
    config.genome_config.add_activation("gamma", compute_gamma)
    genome.nodes[2].activation = "swish"
    visualize.draw_net(config, genome, filename="net")
    assert "swish: x / (1 + exp(-x))" in Path("net.svg").read_text()
    genome.nodes[2].activation = "gamma"
    with pytest.warns(GenomekitWarning, match="gamma"):
        visualize.draw_net(config, genome, filename="net")
    assert ">?</text>" in Path("net.svg").read_text()


@pytest.mark.filterwarnings("ignore::genomekit.GenomekitWarning")
def test_spiking_genome_is_drawn():
    genome = make_champion([2])
    for key in genome.nodes:
        genome.nodes[key] = neat.iznn.IZNodeGene(key)
        vars(genome.nodes[key]).update(bias=0.5, a=0.02, b=0.2, c=-65.0, d=8.0)
    assert list_edges(visualize.draw_net(make_config(), genome)) == sorted(genome.connections)
    assert "spiking" in Path("Digraph.gv.svg").read_text()


def test_missing_viewer_is_a_warning(monkeypatch):
    def raise_not_found(path, quiet):
        raise FileNotFoundError("xdg-open")

    monkeypatch.setattr(graphviz, "view", raise_not_found)
    with pytest.warns(GenomekitWarning, match="view=True cannot open"):
        visualize.draw_net(make_config(), make_champion([]), True)
    assert list_files() == ["Digraph.gv.svg"]


def test_invalid_arguments_are_named():
    config, genome = make_config(), make_champion([])
    with pytest.raises(UsageError, match=r"config must be .* got DefaultGenome"):
        visualize.draw_net(genome, config)
    with pytest.raises(UsageError, match=r"genome must be .* got NoneType"):
        visualize.draw_net(config, None)
    with pytest.raises(UsageError, match="node_names must be a dict"):
        visualize.draw_net(config, genome, node_names=["a"])
    with pytest.raises(UsageError, match="unknown fmt 'svgg'"):
        visualize.draw_net(config, genome, fmt="svgg")
    with pytest.raises(UsageError, match="no generations"):
        visualize.plot_stats(neat.StatisticsReporter())
    with pytest.raises(FileError, match="does not exist"):
        visualize.plot_species(make_growing_statistics(), filename="absent/species.svg")
    assert list_files() == []
