import math
import pickle
from contextlib import nullcontext
from itertools import accumulate, pairwise

import pytest
from PIL import Image

import genomekit as gk
from genomekit.errors import GenomekitError, UsageError
from genomekit.integrations.statistics import from_neat_statistics
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.shapes import Circle, Text
from genomekit.render.network.direct_routing import route_direct_edges
from genomekit.render.network.routing import evaluate_curve
from genomekit.render.network.sequence import SubgraphSequence
from genomekit.render.network.view import ViewEdge
from genomekit.render.theme import DARK
from tests.formats.readers.real_neat import make_neat_genome, make_random_neat_genome
from tests.render.diagram.helpers import make_dense_genome
from tests.render.neat_runs import (
    make_champion,
    make_config,
    make_growing_statistics,
    make_neat_run,
    make_statistics,
)
from tests.render.test_baselines import load_classifier_run, load_pendulum_run


class ShapeCollector(Canvas):
    """The shapes of the frame of `animation` at `seconds`."""

    def __init__(self, animation, seconds):
        super().__init__(800 + 450j, 1.0)
        self.shapes = []
        animation.draw_frame(self, seconds)
        self.texts = [shape.text for shape in self.shapes if isinstance(shape, Text)]

    def draw(self, *shapes):
        self.shapes += shapes

    def clip(self, rect):
        return nullcontext()

    def find_node_centres(self, fill=DARK.muted):
        circles = [shape for shape in self.shapes if isinstance(shape, Circle)]
        return {c.centre for c in circles if c.fill == fill and c.centre.real < 530}


def list_generation_numbers(animation):
    starts = accumulate((s.duration for s in animation.scene.segments[:-1]), initial=0.0)
    frames = [ShapeCollector(animation, start) for start in starts]
    dynamic_texts = [[s for s in f.shapes if isinstance(s, Text) and s.is_dynamic] for f in frames]
    return [int(min(texts, key=lambda t: t.position.real).text) for texts in dynamic_texts]


def test_nodes_keep_their_positions_and_only_new_ones_are_marked():
    animation = gk.animate(make_neat_run(make_growing_statistics(6)), kind="topology")
    frames = [ShapeCollector(animation, seconds) for seconds in range(6)]
    assert [len(frame.find_node_centres()) for frame in frames] == [5, 6, 7, 8, 9, 10]
    for before, after in pairwise(frames):
        new_centres = after.find_node_centres() - before.find_node_centres()
        assert len(new_centres) == 1
        assert after.find_node_centres(DARK.accent) == new_centres
    assert not ShapeCollector(animation, animation.seconds).find_node_centres(DARK.accent)


def test_nodes_that_never_coexist_share_slots():
    champions = [make_champion([2, 10 + index], index) for index in range(20)]
    sequence = SubgraphSequence([gk.from_neat_python(c, make_config()) for c in champions])
    hidden_ids = [set(subgraph.view.get_ids("hidden")) for subgraph in sequence.subgraphs]
    assert all(len(ids) == 2 and 2 in ids for ids in hidden_ids)
    assert len(set.union(*hidden_ids)) == 3
    # A new node never appears where its predecessor has just been.
    assert all(before != after for before, after in pairwise(hidden_ids))


def test_unused_inputs_are_collapsed_alike_in_every_version():
    genomes = [make_neat_genome({0: {}}, {(source, 0): 1.0}) for source in (-150, -20)]
    config = make_config(inputs=200, outputs=1)
    first, second = SubgraphSequence([gk.from_neat_python(g, config) for g in genomes]).subgraphs
    expected = [-1, -20, -21, -150, -151]
    assert [s.view.get_ids("input", "collapsed") for s in (first, second)] == [expected] * 2


def test_large_network_is_reduced_but_counted_whole():
    sequence = SubgraphSequence([make_dense_genome(2000, 100, input_count=30, output_count=4)])
    assert len(sequence.subgraphs[0].view.edges) <= 150 < 1000 < sequence.edge_counts[0]
    assert sequence.subgraphs[0].note.endswith(f"of {sequence.edge_counts[0]:,}")


@pytest.mark.parametrize(("generation_count", "expected_count"), [(1, 1), (1000, 40)])
def test_duration_is_bounded_and_both_ends_are_shown(generation_count, expected_count):
    run = make_neat_run(make_growing_statistics(generation_count, 0.01))
    animation = gk.animate(run, kind="topology")
    numbers = list_generation_numbers(animation)
    assert (numbers[0], numbers[-1], len(numbers)) == (1, generation_count, expected_count)
    assert 3 <= round(animation.seconds) <= 14


def test_generations_without_a_champion_are_skipped():
    statistics = make_growing_statistics(4)
    for index in 0, 3:
        statistics.most_fit_genomes[index].nodes[0].bias = math.nan
    run = make_neat_run(statistics)
    assert list_generation_numbers(gk.animate(run, kind="topology")) == [2, 3]
    with pytest.raises(GenomekitError, match="bias"):
        gk.animate(run, kind="topology", generations=[1, 2])
    with pytest.raises(GenomekitError, match="bias"):
        gk.animate(make_neat_run(make_statistics(statistics.most_fit_genomes[:1])), kind="topology")


def test_options_select_generations_names_and_panels():
    run = make_neat_run(make_growing_statistics())
    options = {"generations": [2, 7], "seconds": 2, "title": "Birds", "hide": "traces"}
    animation = gk.animate(run, kind="topology", input_names=["a", "b", "c"], **options)
    assert list_generation_numbers(animation) == [2, 7]
    assert animation.seconds == pytest.approx(2)
    texts = ShapeCollector(animation, 0).texts
    assert {"Birds", "a", "b", "c"} <= set(texts)
    assert "best" not in texts


@pytest.mark.parametrize(
    ("options", "message"), [({"start": 1}, "start must be 0"), ({"generations": [9]}, "1 to 8")]
)
def test_invalid_options_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        gk.animate(make_neat_run(make_growing_statistics()), kind="topology", **options)


@pytest.mark.parametrize("load_run", [load_pendulum_run, load_classifier_run])
def test_runs_of_our_trainers_are_animated(load_run):
    run = load_run()
    assert list_generation_numbers(gk.animate(run, kind="topology"))[-1] == len(run.history)


def test_command_needs_no_task_and_no_config(cli, tmp_path):
    (tmp_path / "stats.pkl").write_bytes(pickle.dumps(make_growing_statistics(3)))
    result = cli("animate", tmp_path / "stats.pkl", "--kind", "topology", "-o", tmp_path / "a.gif")
    assert result.exit_code == 0, result.stderr
    with Image.open(tmp_path / "a.gif") as image:
        assert image.n_frames >= 3


def test_many_inputs_are_drawn_as_an_axis():
    genome = make_neat_genome({0: {}}, {(-number, 0): 1.0 for number in range(1, 200, 2)})
    run = make_neat_run(make_statistics([genome]), inputs=200, outputs=1)
    frame = ShapeCollector(gk.animate(run, kind="topology"), 0)
    assert {"in 0", "in 199", "out 0"} <= set(frame.texts)
    assert len(frame.find_node_centres()) == 101


def test_edge_bends_only_around_a_node_that_is_present():
    positions, edges = {0: 0j, 1: 200 + 0j, 2: 100 + 2j}, [ViewEdge(0, 1, 1.0)]
    for radii, expected_y in ({0: 9, 1: 9}, 0), ({0: 9, 1: 9, 2: 9}, -14):
        (spline,) = route_direct_edges(edges, positions, radii).values()
        assert evaluate_curve(spline, 0.5)[0] == pytest.approx(complex(100, expected_y))


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_recurrent_champions_are_drawn_whole(seed):
    genomes = [make_random_neat_genome(10 * seed + index, cyclic=True) for index in range(10)]
    statistics = make_statistics(genomes)
    run = from_neat_statistics(statistics, make_config(feed_forward=False), feed_forward=False)
    sequence = SubgraphSequence([generation.champion for generation in run.history])
    assert [len(s.view.edges) for s in sequence.subgraphs] == sequence.edge_counts
    assert [len(s.view.get_ids("hidden")) for s in sequence.subgraphs] == sequence.hidden_counts
    assert list_generation_numbers(gk.animate(run, kind="topology")) == list(range(1, 11))


def test_names_apply_to_champions_whose_input_count_is_guessed():
    run = from_neat_statistics(
        make_statistics([make_neat_genome({0: {}}, {(-n, 0): 1.0}, key=n) for n in (3, 1)])
    )
    animation = gk.animate(run, kind="topology", input_names=["a", "b", "c"])
    texts = ShapeCollector(animation, animation.seconds).texts
    assert {"a", "b", "c", "1 connection · read with guessed options"} <= set(texts)
