import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import genomekit as gk
from genomekit.errors import FileError, InputError, UsageError
from genomekit.graph.table import GenomeTable
from genomekit.model.labels import apply_labels
from genomekit.render.animation.panels.network import compute_panel_layout
from genomekit.render.animation.panels.regions import InputProjection, RegionPanel
from genomekit.render.animation.scenes.population import PopulationSimulation
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.network.viewport import VisibleSubgraph
from genomekit.render.theme import DARK, LIGHT, parse_rgb
from genomekit.tasks.data.dataset import Dataset
from genomekit.tasks.registry import get_task
from tests.networks import make_random_genome, make_random_layered_model, make_xor_genome
from tests.render.animation.helpers import (
    ALL_PANELS,
    decode_animation,
    find_pixels,
    make_balancing_genome,
    make_linear_genome,
    make_swinging_genome,
)


@pytest.fixture(scope="module")
def run():
    return gk.train("pendulum", seed=1, population=60, generations=12, steps=300)


@pytest.mark.parametrize("time", [0.2, 0.9, 1.7])
def test_drawn_pendulum_angle_matches_rollout(time):
    image = gk.animate(make_swinging_genome(), hide=ALL_PANELS, seconds=2).frame(time)
    angle = gk.rollout(make_swinging_genome()).states[round(time * 60), 2]
    cart, tip = (find_pixels(colour, image) for colour in (DARK.positive, DARK.negative))
    x = tip[0].mean() - (cart[0].min() + cart[0].max()) / 2
    y = (cart[1].min() + cart[1].max()) / 2 - tip[1].mean()
    assert np.exp(1j * np.arctan2(x, y)) == pytest.approx(np.exp(1j * angle), abs=0.02)


def test_start_and_speed_map_playback_time_to_simulated_time():
    def render_frame(time, **options):
        return gk.animate(make_balancing_genome(), hide=ALL_PANELS, **options).frame(time)

    expected = render_frame(1.5)
    assert render_frame(0.5) != expected
    assert render_frame(0.5, start=1) == expected
    assert render_frame(0.5, speed=3) == expected


@pytest.mark.parametrize("impulse", [0.4, -0.4])
def test_pulse_arrow_appears_briefly_on_the_source_side(impulse):
    animation = gk.animate(make_balancing_genome(), hide=ALL_PANELS, pulses={60: impulse})
    before, during, after = (find_pixels(DARK.gate, animation.frame(t))[0] for t in (0.98, 1, 1.9))
    assert not len(before)
    assert not len(after)
    tip_x = np.median(find_pixels(DARK.accent, animation.frame(1))[0])
    assert (during.mean() - tip_x) * impulse < -10


@pytest.mark.parametrize("panel", ALL_PANELS)
def test_hide_removes_panel(panel):
    genome = make_swinging_genome()
    assert gk.animate(genome, hide=panel).frame(1) != gk.animate(genome).frame(1)


def test_frame_has_requested_theme_and_size():
    image = gk.animate(make_swinging_genome(), theme="light", size=(300, 500)).frame(0)
    assert image.size == (300, 500)
    assert image.getpixel((0, 0)) == parse_rgb(LIGHT.background)


@pytest.mark.parametrize(
    ("task", "input_count"), [("pendulum", 5), ("double-pendulum", 8), ("double-pole", 6)]
)
@pytest.mark.parametrize("seed", range(4))
def test_random_networks_animate_on_each_cart_task(task, input_count, seed):
    models = (
        make_random_genome(seed, input_count, 1, seed**3 * 2, recurrent=seed % 2 == 1),
        make_random_layered_model(seed, (input_count, 1 + 15 * seed, 1)),
    )
    for model in models:
        animation = gk.animate(model, task=task, size=320)
        assert animation.frame(0) != animation.frame(animation.seconds)


def test_unconnected_network_with_unprintable_labels_animates():
    labels = ["$x^$", "", "a\nb\x00", "角度", "w" * 5000]
    genome = apply_labels(make_linear_genome([0] * 5), labels)
    image = gk.animate(genome, title="$\\frac{$ \ud800").frame(1)
    assert len(find_pixels(DARK.foreground, image)[0]) > 100


def test_animation_ends_with_its_episode():
    genome = make_swinging_genome()
    assert gk.animate(genome, steps=90).seconds == pytest.approx(1.5)
    with pytest.warns(gk.GenomekitWarning, match="seconds=9: the episode ends at 1.5 s"):
        assert gk.animate(genome, steps=90, seconds=9).seconds == pytest.approx(1.5)


def test_frame_rejects_time_after_the_end():
    with pytest.raises(UsageError, match="from 0 to 1, not 2"):
        gk.animate(make_swinging_genome(), seconds=1).frame(2)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_comparison_draws_one_cart_per_network(count):
    image = gk.animate([make_swinging_genome()] * count, hide="network").frame(0)
    coordinates = find_pixels(DARK.positive, image)
    grid_shape = tuple(1 + (np.diff(np.unique(axis)) > 40).sum() for axis in coordinates)
    assert grid_shape == ((count, 1) if count <= 3 else (3, 3))


def test_population_simulation_matches_individual_rollouts():
    models = [make_swinging_genome(), make_linear_genome([1, 2, 0, 1, 0], bias=0.1)]
    simulation = PopulationSimulation(GenomeTable.from_models(models), get_task("pendulum"))
    for step in (30, 45, 6):
        expected = [gk.rollout(model, seconds=1).states[step] for model in models]
        assert simulation.compute_states(step / 60) == pytest.approx(np.array(expected))


def test_population_draws_cart_of_best_member():
    members = [make_linear_genome([0] * 5, bias=-0.2), make_balancing_genome()]
    population = gk.Population(members=[*members, make_swinging_genome()])
    task = get_task("pendulum", start=[0, 0, 0.05, 0], steps=300)
    image = gk.animate(population, task=task, hide="header").frame(3)
    assert find_pixels(DARK.positive, image)[0].mean() == pytest.approx(400, abs=40)


def test_training_shows_each_selected_generation(run):
    animation = gk.animate(run, generations=[1, 6, 12], seconds=3, size=400)
    assert animation.seconds == pytest.approx(3)
    assert animation.frame(0.6) != animation.frame(2.6)
    with pytest.raises(UsageError, match=r"from 1 to 12, not \[13\]"):
        gk.animate(run, generations=[13])


def test_champions_share_one_layout(run):
    subgraphs = [VisibleSubgraph(generation.champion) for generation in run.history]
    canvas = RasterCanvas((800, 450), 1, DARK.background)
    positions = compute_panel_layout(canvas, Rect(0, 0, 310, 280), subgraphs).positions
    assert positions.keys() == {node for subgraph in subgraphs for node in subgraph.node_ids}
    assert len(set(positions.values())) == len(positions)
    assert all(0 < point.real < 310 and 0 < point.imag < 280 for point in positions.values())


@pytest.mark.parametrize("input_count", [1, 2, 4])
def test_region_has_colour_of_predicted_class(input_count):
    offsets = np.linspace(-1, 1, 6)
    rows = offsets[:, None] * np.arange(1, input_count + 1) + 5
    task = Dataset(rows, offsets > 0, class_names=("low", "high"))
    model = make_linear_genome([9] + [0] * (input_count - 1), bias=-45)
    canvas = RasterCanvas((600, 400), 1, DARK.background)
    panel = RegionPanel(canvas, DARK, canvas.bounds, InputProjection(task), model)
    for index, is_high in enumerate(offsets > 0):
        point = panel.get_row_position(index) + 15j
        red, _, blue, _ = canvas.pixels[round(point.imag), round(point.real)]
        assert (red > blue) == is_high


def test_classifier_training_has_one_frame_per_generation(tmp_path):
    run = gk.train("colours", seed=1, generations=8)
    gk.animate(run, tmp_path / "a.gif", seconds=2, size=320)
    frames, end_times = decode_animation(tmp_path / "a.gif")
    assert (len(frames), end_times[-1]) == (len(run.history), 2)


def test_classifier_probe_pauses_on_a_row_before_moving():
    animation = gk.animate(make_xor_genome(), task="xor", size=320)
    assert animation.frame(0) == animation.frame(0.5) != animation.frame(1.3)


def test_gymnasium_panel_shows_environment_frame_of_current_step():
    pytest.importorskip("pygame")
    model = make_linear_genome([0, 0.5, 9, 1], "gym:CartPole-v1", bias=1, threshold=0)
    image = gk.animate(model, hide=ALL_PANELS, seconds=1).frame(0.5)
    xs, ys = find_pixels("#ffffff", image)
    edges = xs.min(), ys.min(), xs.max() + 1, ys.max() + 1
    image = image.crop(tuple(map(int, edges))).resize((600, 400))
    episode = get_task("gym:CartPole-v1", threshold=0).start_rendering()
    errors = []
    for _ in range(40):
        errors.append(np.abs(np.asarray(image, int) - episode.render_frame()).mean())
        episode.step(gk.Network(model)(episode.observe()))
    episode.close()
    assert errors[25] == min(errors) < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": 0}, "seconds must be above 0"),
        ({"fps": float("nan")}, "fps must be"),
        ({"speed": "fast"}, "speed must be"),
        ({"start": -1}, "start must be 0 or more"),
        ({"start": 101}, "start=101 .* ends at 100 s"),
        ({"size": 10}, "size must be .* from 160"),
        ({"size": (200, 200, 200)}, "size must be .* from 160"),
        ({"hide": ["netwrok"]}, "Did you mean 'network'"),
        ({"kind": "training"}, "requires a Run or a checkpoint, not a Genome"),
        ({"kind": "populaton"}, "Did you mean 'population'"),
        ({"labels": ["a"]}, "labels requires kind='comparison', not 'solution'"),
        ({"generations": [1]}, "generations requires kind='training' or 'topology', not 'sol"),
        ({"theme": "drak"}, "Did you mean 'dark'"),
        ({"secnds": 1}, "no option 'secnds'"),
        ({"path": "a.avi"}, r"\.gif, \.mp4, \.webp"),
        ({"task": lambda network: 1.0}, "has no visualization"),
    ],
)
def test_animate_rejects_invalid_argument(options, message):
    with pytest.raises(UsageError, match=message):
        gk.animate(make_swinging_genome(), **options)


def test_animate_rejects_invalid_subject_task_and_path(tmp_path):
    with pytest.raises(UsageError, match=r"got str\. `load` opens a file"):
        gk.animate("champion.json")
    with pytest.raises(InputError, match="5 inputs"):
        gk.animate(make_xor_genome(), task="pendulum")
    with pytest.raises(FileError, match="does not exist"):
        gk.animate(make_swinging_genome(), tmp_path / "missing" / "a.gif")


def test_concurrent_saves_write_identical_files(tmp_path):
    animation = gk.animate(make_swinging_genome(), seconds=0.5, size=320)
    with ThreadPoolExecutor(3) as pool:
        paths = pool.map(animation.save, [tmp_path / f"{index}.gif" for index in range(3)])
        assert len({path.read_bytes() for path in paths}) == 1


def test_animate_is_silent_and_imports_neither_pyplot_nor_numba(tmp_path):
    gk.save(make_swinging_genome(), tmp_path / "a.json")
    script = (
        "import sys, genomekit as gk; gk.animate(gk.load('a.json'), 'a.gif', seconds=0.1);"
        "assert not {'matplotlib.pyplot', 'numba'} & sys.modules.keys()"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_input_with_small_weights_keeps_a_visible_connection():
    model = make_random_layered_model(0, (2, 16, 16, 3))
    first, *others = model.layers
    model = model.replace(layers=[first.replace(weights=first.weights * [[1], [1e-4]]), *others])
    view = VisibleSubgraph(model).view
    assert len(view.edges) == 150
    assert {edge.source for edge in view.edges} >= {node.id for node in view.get_nodes("input")}
