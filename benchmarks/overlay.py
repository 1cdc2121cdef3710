"""One live frame of 320×240, compared with clearing a figure and calling `networkx.draw`.

Both sides call the network with new inputs for every frame, and end with RGBA pixels. The peer
keeps its graph, positions and figure between frames. It draws every connection, while the overlay
reduces a network of more than 150.
"""

import os
from collections.abc import Iterator

import networkx as nx
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times, measure_best_times
from benchmarks.workloads import grow_genome
from genomekit.render.animation.overlay import NetworkOverlay

FRAME_COUNT, PEER_FRAME_COUNT = 200, 2


def run_benchmarks() -> Iterator[BenchmarkResult]:
    for input_count, hidden_count, output_count in (5, 3, 2), (8, 30, 3), (200, 20, 4):
        yield from compare_frames(grow_genome(0, hidden_count, input_count, output_count))


def compare_frames(genome):
    os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"  # Its banner would break the printed table.
    import pygame

    rows = np.random.default_rng(0).uniform(-1, 1, (FRAME_COUNT, genome.input_count)).tolist()
    network, screen = gk.Network(genome), pygame.Surface((640, 480))
    overlay = NetworkOverlay(network)

    def draw_frames(draw_frame):
        for row in rows:
            network(row)
            draw_frame()

    redraw_with_arrows, redraw_with_lines = (create_redraw(genome, x) for x in (True, False))
    *our_times, arrow_time, line_time = measure_best_times(
        lambda: draw_frames(overlay.render_frame),
        lambda: draw_frames(lambda: overlay.draw_surface(screen, (10, 10))),
        lambda: redraw_with_arrows(rows[:PEER_FRAME_COUNT]),
        lambda: redraw_with_lines(rows[:PEER_FRAME_COUNT]),
        repeats=2,
    )
    array_time, surface_time = (seconds / FRAME_COUNT for seconds in our_times)
    size = f"{genome.input_count} inputs, {len(genome.connections)} connections"
    for target, our_time, peer, peer_time in (
        ("array", array_time, "networkx.draw", arrow_time),
        ("Surface", surface_time, "networkx.draw", arrow_time),
        ("array", array_time, "networkx.draw, arrows=False", line_time),
    ):
        workload = f"Overlay frame, {size}: {target}"
        yield compare_times(workload, peer, our_time, peer_time / PEER_FRAME_COUNT)


def create_redraw(genome, has_arrows):
    """Return a function that draws one frame with networkx for each of its rows of inputs."""
    network, graph = gk.Network(genome), nx.DiGraph()
    graph.add_nodes_from(node.id for node in genome.nodes)
    graph.add_weighted_edges_from((c.source, c.target, c.weight) for c in genome.connections)
    positions = nx.multipartite_layout(graph, dict(enumerate(nx.topological_generations(graph))))
    weights = np.array([weight for *_, weight in graph.edges(data="weight")])
    figure = Figure((3.2, 2.4), dpi=100)
    canvas, axes = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1))
    style = {
        "edge_color": np.where(weights < 0, "tab:orange", "tab:blue").tolist(),
        "width": np.abs(weights).tolist(),
        "labels": {node: str(node) for node in (*genome.inputs[:20], *genome.outputs)},
        "node_size": 100,
        "font_size": 8,
    }

    def redraw_frames(rows):
        for row in rows:
            values = network.trace(row)
            colours = [values.get(node, 0.0) for node in graph]
            axes.clear()
            nx.draw(graph, positions, axes, node_color=colours, arrows=has_arrows, **style)
            canvas.draw()
            np.array(canvas.buffer_rgba())

    return redraw_frames
