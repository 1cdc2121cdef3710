"""Compare plots of runs, topology frames and `draw_net` with the images in `baselines/`."""

import pytest

import genomekit as gk
from genomekit import visualize
from genomekit.render.history_plot import plot_runs
from tests.render.neat_runs import (
    make_champion,
    make_config,
    make_growing_statistics,
    make_neat_run,
)


def save_comparison(path, **options):
    runs = [make_neat_run(make_growing_statistics(*size)) for size in [(8, 1), (12, 0.4)]]
    plot_runs(runs, path, labels=["fast", "slow"], **options)


def save_topology_frame(path):
    animation = gk.animate(make_neat_run(make_growing_statistics()), kind="topology")
    animation.frame(5).save(path)


def save_network(path):
    genome = make_champion([2, 3])
    genome.connections[3, 1].enabled = False
    names, colours = {-1: "x", 0: "left", 2: "gate"}, {-1: "gold", 0: "navy"}
    filename = path.with_suffix("")
    visualize.draw_net(
        make_config(), genome, False, filename, names, node_colors=colours, fmt="png"
    )


RENDERERS = {
    "plot-runs-fitness": save_comparison,
    "plot-runs-size": lambda path: save_comparison(path, kind="size", theme="dark"),
    "plot-runs-species": lambda path: save_comparison(path, kind="species"),
    "frame-topology": save_topology_frame,
    "visualize-stats": lambda path: visualize.plot_stats(make_growing_statistics(), filename=path),
    "visualize-network": save_network,
}


@pytest.mark.parametrize("name", RENDERERS)
def test_image_matches_baseline(name, check_baseline):
    check_baseline(name, RENDERERS[name])
