import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.render.animation.overlay import NetworkOverlay
from genomekit.render.animation.overlay.subgraph import build_subgraph
from genomekit.render.animation.panels.network import (
    NetworkPanel,
    compute_brightness,
    compute_panel_layout,
)
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.network.viewport import VisibleSubgraph
from genomekit.render.theme import DARK, LIGHT, parse_rgb
from tests.networks import make_random_genome, make_random_layered_model, make_random_rows
from tests.render.animation.helpers import find_pixels


def make_identity_genome(count, *, delayed=False):
    """Return a genome in which each output copies the input at the same index."""
    return gk.Genome(
        inputs=range(count),
        outputs=range(count, 2 * count),
        nodes=[*map(gk.Node, range(2 * count))],
        connections=[gk.Connection(i, count + i, 1.0, delayed=delayed) for i in range(count)],
    )


def make_unconnected_genome(input_count):
    nodes = [*map(gk.Node, range(input_count + 1))]
    return gk.Genome(inputs=range(input_count), outputs=[input_count], nodes=nodes, connections=[])


def render_call(model, inputs, **options):
    network = gk.Network(model)
    overlay = NetworkOverlay(network, **options)
    network(inputs)
    return overlay.render_frame()


def find_ring_row(frame):
    """Return the third of the height that contains the ring, or None if there is no ring."""
    _, ys = find_pixels(DARK.accent, frame[..., :3])
    return int(3 * ys.mean() / len(frame)) if len(ys) else None


def composite_over(colour, frame):
    background = Image.new("RGBA", frame.shape[1::-1], colour)
    return np.asarray(Image.alpha_composite(background, Image.fromarray(frame)), int)[..., :3]


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=lambda theme: theme.name)
def test_solid_frame_matches_animation_panel(theme):
    genome, inputs = make_identity_genome(3), [0.3, -1.0, 0.9]
    canvas, subgraph = RasterCanvas((320, 240), 1, theme.panel), VisibleSubgraph(genome)
    layout = compute_panel_layout(canvas, canvas.bounds, [subgraph])
    panel = NetworkPanel(canvas, theme, layout, subgraph)
    panel.paint(compute_brightness(np.array(inputs * 2), np.ones(6)))
    panel.highlight_output(2)
    frame = render_call(genome, inputs, theme=theme, background="solid")
    assert np.abs(frame.astype(int) - canvas.pixels).max() <= 3


@pytest.mark.parametrize(
    ("inputs", "expected_row"),
    [
        ([0.9, 0.1, 0.5], 0),
        ([-5.0, -0.1, -0.2], 1),
        ([0.0, 3.0, np.inf], 2),
        ([1.0, 1.0, 1.0], 0),
        ([np.nan, 1.0, 0.0], None),
    ],
)
def test_ring_marks_first_largest_output(inputs, expected_row):
    assert find_ring_row(render_call(make_identity_genome(3), inputs)) == expected_row


def test_single_output_has_no_ring():
    assert find_ring_row(render_call(make_identity_genome(1), [1.0])) is None


@pytest.mark.parametrize("softmax", [False, True])
def test_ring_follows_outputs_of_wide_layered_model(softmax):
    network = gk.Network(make_random_layered_model(1, (200, 80, 3), "identity", softmax))
    overlay = NetworkOverlay(network)
    for row in make_random_rows(0, 12, 200):
        expected_row = network(row).argmax()
        assert find_ring_row(overlay.render_frame()) == expected_row


def test_recurrent_frame_shows_state_and_does_not_advance_it():
    network = gk.Network(make_identity_genome(3, delayed=True))
    overlays = NetworkOverlay(network), NetworkOverlay(network)
    network([0.0, 0.0, 1.0])
    network([0.0, 1.0, 0.0])
    assert [find_ring_row(overlay.render_frame()) for overlay in overlays * 2] == [2] * 4
    assert network([0.0, 0.0, 0.0]) == [0, 1, 0]


def test_frame_depends_only_on_last_call_for_values_up_to_one():
    network = gk.Network(make_identity_genome(3))
    overlay = NetworkOverlay(network)
    initial_frame, frames = overlay.render_frame(), []
    for inputs in [0.2, 0.5, -0.1], [1, -1, 1], np.array([[0, 0, 1], [0.2, 0.5, -0.1]]):
        network(inputs)
        frames.append(overlay.render_frame())
    assert np.array_equal(frames[0], frames[2])
    assert not np.array_equal(frames[0], frames[1])
    network.reset()
    assert np.array_equal(overlay.render_frame(), initial_frame)
    assert find_ring_row(initial_frame) is None


def test_large_values_are_scaled_by_their_peak():
    genome = make_identity_genome(1)
    network = gk.Network(genome)
    overlay = NetworkOverlay(network)
    for value in 400.0, np.inf, 100.0:
        network([value])
        frame = overlay.render_frame()
    assert np.array_equal(frame, render_call(genome, [0.25]))


def test_transparent_frame_has_straight_alpha():
    genome, inputs = make_random_genome(2), [0.5, -0.7, 0.9]
    frame = render_call(genome, inputs)
    assert (frame[..., 3] == 0).mean() > 0.4
    for colour in "#ffffff", "#000000", "#c03080":
        opaque_frame = render_call(genome, inputs, background=colour)
        assert (opaque_frame[..., 3] == 255).all()
        assert np.abs(composite_over(colour, frame) - opaque_frame[..., :3]).max() <= 4


def test_names_contrast_with_a_game_of_their_own_colour():
    frame = render_call(make_identity_genome(1), [0.0], input_names=["altitude"])
    label_rows = composite_over(DARK.muted, frame)[114:122, 18:48]
    assert np.quantile(label_rows[..., 1], 0.25) < 60
    assert label_rows[..., 1].max() > 150


@pytest.mark.parametrize(
    ("background", "expected"),
    [
        ("solid", (*parse_rgb(DARK.panel), 255)),
        ("navy", (0, 0, 128, 255)),
        ("#10203080", (16, 32, 48, 128)),
        ((1, 2, 3), (1, 2, 3, 255)),
        ([0, 0, 0, 160], (0, 0, 0, 160)),
        (None, (*parse_rgb(DARK.panel), 0)),
    ],
)
def test_background_fills_the_corner(background, expected):
    frame = render_call(make_identity_genome(2), [1.0, 0.0], background=background)
    assert tuple(frame[0, 0]) == expected


@pytest.mark.parametrize("parameter", ["input_names", "output_names"])
def test_names_replace_labels(parameter):
    genome = make_identity_genome(2)
    frames = [
        render_call(genome, [0.0, 1.0], **{parameter: names})
        for names in (["1", "2"], np.array([1, 2]), ["1", "3"])
    ]
    assert np.array_equal(frames[0], frames[1])
    assert not np.array_equal(frames[0], frames[2])


@pytest.mark.parametrize(("row", "column"), [(0, 0), (3, 17), (9, 19)])
def test_input_shape_draws_each_input_at_its_row_and_column(row, column):
    genome, tiles = make_unconnected_genome(200), np.zeros((10, 20))
    tiles[row, column] = 1
    (all_xs, all_ys), (xs, ys) = (
        find_pixels(DARK.positive, render_call(genome, inputs, input_shape=(10, 20))[..., :3])
        for inputs in (np.ones(200), tiles.ravel())
    )
    assert len(all_xs) == 200 * len(xs) >= 200 * 25
    assert int(20 * (xs.mean() - all_xs.min()) / np.ptp(all_xs)) == column
    assert int(10 * (ys.mean() - all_ys.min()) / np.ptp(all_ys)) == row


def test_200_unnamed_inputs_are_drawn_as_tiles():
    frame = render_call(make_unconnected_genome(200), np.ones(200))
    assert len(find_pixels(DARK.positive, frame[..., :3])[0]) >= 200 * 64


def test_200_named_inputs_are_reduced_to_legible_rows():
    names = tuple(f"ray {index}" for index in range(200))
    model = make_random_layered_model(0, (200, 4)).replace(input_labels=names)
    subgraph = build_subgraph(model, Rect(0, 0, 320, 240), has_grid=False)
    canvas = RasterCanvas((320, 240), 1, None)
    assert compute_panel_layout(canvas, canvas.bounds, [subgraph]).font_size >= 9
    *inputs, remainder = subgraph.view.get_nodes("input", "collapsed")
    assert remainder.name == f"{200 - len(inputs)} more"
    assert np.abs(model.layers[0].weights).max(axis=1).argmax() in [node.id for node in inputs]
    assert subgraph.note.endswith("of 800")


@pytest.mark.parametrize("seed", range(21))
def test_any_genome_renders_at_any_size(seed):
    width, height = [(320, 240), (64, 64), (501, 77), (90, 300), (640, 480)][seed % 5]
    options = [{}, {"input_names": range(36)}, {"input_shape": (3, 4, 3)}][seed % 3]
    genome = make_random_genome(seed, 36, 1 + seed % 4, 4 + 4 * seed, recurrent=seed % 2 == 0)
    network = gk.Network(genome)
    overlay = NetworkOverlay(network, (width, height), **options)
    initial_frame = overlay.render_frame()
    network(make_random_rows(seed, 3, 36))
    frame = overlay.render_frame()
    assert (frame.shape, frame.dtype) == ((height, width, 4), np.uint8)
    assert not np.array_equal(frame, initial_frame)


def test_draw_surface_blends_frame_at_position():
    pygame = pytest.importorskip("pygame")
    network, surface = gk.Network(make_random_genome(2)), pygame.Surface((400, 300))
    overlay = NetworkOverlay(network)
    network([0.5, -0.7, 0.9])
    surface.fill("#60a040")
    assert overlay.draw_surface(surface, (30, 10)) == pygame.Rect(30, 10, 320, 240)
    expected = np.full((300, 400, 3), parse_rgb("#60a040"))
    expected[10:250, 30:350] = composite_over("#60a040", overlay.render_frame())
    assert np.abs(pygame.surfarray.array3d(surface).swapaxes(0, 1) - expected).max() <= 2
    with pytest.raises(UsageError, match=r"position must be \(x, y\) in pixels, got 'top'"):
        overlay.draw_surface(surface, "top")


def test_pygame_is_not_imported_without_a_surface():
    code = """
import sys, genomekit as gk
from genomekit.render.animation.overlay import NetworkOverlay
genome = gk.Genome(inputs=[0], outputs=[1], nodes=[gk.Node(0), gk.Node(1)], connections=[])
overlay = NetworkOverlay(gk.Network(genome))
try:
    overlay.draw_surface(overlay.render_frame())
except gk.GenomekitError as error:
    print(error, "pygame" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.startswith("surface must be a pygame Surface, got a ndarray")
    assert output.endswith("False\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": make_identity_genome(2)}, "network must be a Network, got a Genome"),
        ({"size": 320}, r"size must be \(width, height\)"),
        ({"size": (320, 0)}, "height in size must be an integer from 64 to 4096, got 0"),
        ({"size": (320.5, 240)}, "width in size must be an integer"),
        ({"theme": "drak"}, "Did you mean 'dark'"),
        ({"background": "opaque"}, "background must be .* got 'opaque'"),
        ({"background": (0, 0, 256)}, "background must be"),
        ({"background": (0.5, 0.5, 0.5)}, "background must be"),
        ({"background": True}, "background must be"),
        ({"input_names": ["a"]}, "expected 2 input names, got 1"),
        ({"input_names": {-1: "x"}}, "input_names must be a list of names, got {-1: 'x'}"),
        ({"output_names": "ab"}, "output_names must be a list of names, got 'ab'"),
        ({"input_shape": (3, 3)}, r"whose product is 2, got \(3, 3\)"),
    ],
)
def test_invalid_argument_is_named_in_error(options, message):
    with pytest.raises(UsageError, match=message):
        NetworkOverlay(**{"network": gk.Network(make_identity_genome(2))} | options)
