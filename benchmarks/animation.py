"""A GIF of the pendulum, compared with matplotlib's `FuncAnimation` with `PillowWriter`.

The peer makes the scene in two ways: from axes and artists, as its users write it, and from our
own frames, which gives it the same pixels and leaves it only the writing to do.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times
from genomekit.render.animation.interpolation import interpolate_series
from genomekit.render.animation.panels.network import (
    VisibleSubgraph,
    compute_brightness,
    compute_panel_layout,
    compute_peaks,
)
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.network.routing import evaluate_curve
from genomekit.render.theme import DARK

CHAMPION_PATH = Path(__file__).parent.parent / "gallery" / "pendulum-centred.json"
EPISODE = {"seconds": 5, "pulses": {120: 2.0, 220: -2.0}}
FPS = 50


def run_benchmarks() -> Iterator[BenchmarkResult]:
    model = gk.load(CHAMPION_PATH)
    with TemporaryDirectory() as directory:
        paths = [Path(directory) / f"{name}.gif" for name in ("genomekit", "artists", "frames")]
        jobs = (
            lambda: gk.animate(model, paths[0], fps=FPS, **EPISODE),
            lambda: save_artist_animation(model, paths[1]),
            lambda: save_prerendered_frames(model, paths[2]),
        )
        our_time, *times = measure_best_times(*jobs, repeats=2)
        our_size, *sizes = (path.stat().st_size for path in paths)
    workload = f"GIF, {EPISODE['seconds'] * FPS} frames of 800×450"
    peers = "FuncAnimation of artists", "FuncAnimation of our frames"
    for peer, seconds, size in zip(peers, times, sizes, strict=True):
        yield compare_times(f"{workload}: time", peer, our_time, seconds)
        figures = f"{our_size / 1000:,.0f} kB against {size / 1000:,.0f} kB"
        yield BenchmarkResult(f"{workload}: size", peer, size / our_size, figures)


def save_prerendered_frames(model, path):
    figure, render_frame = _create_figure(), gk.animate(model, **EPISODE).create_frame_renderer()
    image = figure.figimage(render_frame(0))
    _save_gif(figure, lambda time: image.set_data(render_frame(time)), path)


def save_artist_animation(model, path):
    figure, subgraph = _create_figure(), VisibleSubgraph(model)
    rollout = gk.rollout(model, nodes=subgraph.node_ids, **EPISODE)
    updates = [
        _add_header(figure, subgraph, rollout),
        _add_cart(figure, rollout),
        _add_network(figure, subgraph, rollout),
        _add_traces(figure, rollout),
    ]
    _save_gif(
        figure,
        lambda time: [update_artists(time, int(time * 60)) for update_artists in updates],
        path,
    )


def _add_header(figure, subgraph, rollout):
    figure.text(0.022, 0.935, "Pendulum", size=19, weight="bold", color=DARK.foreground)
    subtitle = f"centred fitness · {subgraph.summary}"
    for x, text, align in (
        (0.022, subtitle, "left"),
        (0.848, "time", "right"),
        (0.978, "score", "right"),
    ):
        figure.text(x, 0.892, text, size=11, color=DARK.muted, ha=align)
    clock = figure.text(0.848, 0.935, "", size=19, color=DARK.foreground, ha="right")
    score = figure.text(0.978, 0.935, "", size=19, color=DARK.accent, ha="right", weight="bold")

    def update_artists(time, step):
        clock.set_text(f"{time:.1f} s")
        score.set_text(f"{rollout.scores[step]:.2f}")

    return update_artists


def _add_cart(figure, rollout):
    axes = _add_axes(figure, Rect(12, 58, 468, 344), xlim=(-2.09, 2.09), ylim=(-1.31, 1.31))
    axes.axhspan(0.9, 2, color=DARK.accent, alpha=0.07)
    axes.axhline(0.9, color=DARK.accent, alpha=0.55, lw=1, ls="--")
    axes.text(-2, 0.96, "scoring zone", size=11, color=DARK.accent)
    axes.plot(*np.mgrid[-2:2.1:0.25, -1:1.1:0.25].reshape(2, -1), ".", ms=2, color=DARK.faint)
    axes.axhline(-0.19, color=DARK.faint, lw=3)
    for metres in range(-2, 3):
        axes.text(metres, -0.39, f"{metres} m", size=10, color=DARK.muted, ha="center")
    trail = [axes.plot([], lw=1.2 + 1.1 * n, color=DARK.negative, alpha=0.19)[0] for n in range(7)]
    cart = FancyBboxPatch((0, -0.05), 0.42, 0.1, "round,pad=0.05", color=DARK.positive)
    axes.add_patch(cart)
    (wheels,) = axes.plot([], "o", ms=14, color=DARK.muted)
    (rod,) = axes.plot([], "o-", ms=11, lw=4, color=DARK.foreground)
    bob = [axes.plot([], "o", ms=size, alpha=alpha)[0] for size, alpha in ((40, 0.16), (25, 1))]
    arrow = axes.arrow(0, 0, 1, 0, width=0.06, head_length=0.14, color=DARK.gate)
    tips = rollout.states[:, 0] + 1j * np.exp(-1j * rollout.states[:, 2])

    def update_artists(time, step):
        x, _, angle, _ = interpolate_series(rollout.states, 1 / 60, time)
        tip = x + 1j * np.exp(-1j * angle)
        for layer, line in enumerate(trail):
            points = tips[max(0, step - 42 + 6 * layer) : step + 1]
            line.set_data(points.real, points.imag)
        cart.set_x(x - 0.21)
        wheels.set_data([x - 0.16, x + 0.16], [-0.11, -0.11])
        rod.set_data([x, tip.real], [0, tip.imag])
        for circle in bob:
            circle.set_data([tip.real], [tip.imag])
            circle.set_color(DARK.accent if tip.imag > 0.9 else DARK.negative)
        arrow.set_visible(False)
        for pulse_step, impulse in EPISODE["pulses"].items():
            if 0 <= step - pulse_step < 48:
                position, side = tips[pulse_step], np.sign(impulse)
                arrow.set_data(x=position.real - 0.68 * side, y=position.imag, dx=0.37 * side)
                arrow.set(visible=True, alpha=min(1, (48 - step + pulse_step) / 19))

    return update_artists


def _add_network(figure, subgraph, rollout):
    rect = Rect(478, 58, 788, 344)
    axes = _add_axes(figure, rect, xlim=(rect.left, rect.right), ylim=(rect.bottom, rect.top))
    layout = compute_panel_layout(RasterCanvas((800, 450), 1, DARK.background), rect, [subgraph])
    view_edges = subgraph.view.edges
    curves = [layout.curves[edge.key] for edge in view_edges]
    lines = np.array(
        [[evaluate_curve(c, fraction)[0] for fraction in np.linspace(0, 1, 30)] for c in curves]
    )
    edges = LineCollection(
        np.stack([lines.real, lines.imag], axis=-1),
        colors=[DARK.get_sign_colour(edge.weight) for edge in view_edges],
        linewidths=[
            0.7 + 2.7 * min(abs(edge.weight) / layout.reference_weight, 1) for edge in view_edges
        ],
    )
    axes.add_collection(edges)
    positions = np.array([layout.positions[node] for node in subgraph.node_ids])
    nodes = axes.scatter(positions.real, positions.imag, 320, edgecolors=DARK.muted, zorder=3)
    for node in subgraph.view.get_nodes("input", "output"):
        position = layout.positions[node.id] + (-15 if node.role == "input" else 25 + 24j)
        axes.text(
            position.real,
            position.imag,
            node.name,
            size=11,
            color=DARK.muted,
            ha="right",
            va="center",
        )
    values = np.column_stack(list(rollout.node_values.values()))
    sources = [subgraph.node_ids.index(edge.source) for edge in view_edges]
    peaks = compute_peaks(values)

    def update_artists(time, step):
        levels = np.array(compute_brightness(values[step], peaks))
        edges.set_alpha(0.24 + 0.76 * np.abs(levels[sources]))
        nodes.set_facecolor([DARK.get_value_colour(fraction) for fraction in levels])

    return update_artists


def _add_traces(figure, rollout):
    angles = (np.degrees(rollout.states[:, 2]) + 180) % 360 - 180
    series = {"angle": angles, "cart speed": rollout.outputs[:, 0], "score": rollout.scores}
    colours, lines = (DARK.negative, DARK.positive, DARK.accent), []
    for rect, (name, values), colour in zip(
        Rect(12, 354, 788, 438).split_grid(3), series.items(), colours, strict=True
    ):
        axes = _add_axes(figure, rect, ymargin=0.45)
        axes.text(0.04, 0.78, name, size=11, color=DARK.muted, transform=axes.transAxes)
        axes.plot(rollout.times, values, color=colour, lw=1.6, alpha=0.2)
        lines.append(axes.plot([0], "o-", markevery=[-1], color=colour, lw=1.6)[0])

    def update_artists(time, step):
        for line, values in zip(lines, series.values(), strict=True):
            line.set_data(rollout.times[: step + 1], values[: step + 1])

    return update_artists


def _create_figure():
    figure = Figure((800 / 72, 450 / 72), dpi=72, facecolor=DARK.background)
    FigureCanvasAgg(figure)
    return figure


def _add_axes(figure, rect, **settings):
    bounds = rect.left / 800, 1 - rect.bottom / 450, rect.width / 800, rect.height / 450
    axes = figure.add_axes(bounds, facecolor=DARK.panel, xticks=[], yticks=[], **settings)
    axes.spines[:].set_visible(False)
    return axes


def _save_gif(figure, update_artists, path):
    times = np.arange(EPISODE["seconds"] * FPS) / FPS
    FuncAnimation(figure, update_artists, times).save(path, PillowWriter(FPS))
