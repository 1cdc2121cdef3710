import math
import pickle

import neat
import numpy as np
import pytest
from matplotlib.figure import Figure

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.render.history_plot import PLOT_KINDS, plot_runs
from tests.render.neat_runs import (
    make_champion,
    make_config,
    make_growing_statistics,
    make_neat_run,
    make_statistics,
)
from tests.render.test_baselines import NETWORK_DIRECTORY, load_pendulum_run

UNRECORDED = "in training, on unrecorded data"


def get_lines(ax):
    return {line.get_label(): list(line.get_ydata()) for line in ax.get_lines()}


def get_legend_labels(ax):
    return [" ".join(text.get_text().split()) for text in ax.get_legend().get_texts()]


def test_fitness_plot_matches_neat_python_statistics():
    statistics = make_growing_statistics()
    (ax,) = plot_runs(make_neat_run(statistics)).axes
    lines, mean = get_lines(ax), np.array(statistics.get_fitness_mean())
    assert lines["best"] == [genome.fitness for genome in statistics.most_fit_genomes]
    assert lines["mean"] == pytest.approx(mean)
    assert lines["median"] == pytest.approx(statistics.get_fitness_median())
    band_ys = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band_ys.max() == pytest.approx((mean + statistics.get_fitness_stdev()).max())


def test_comparison_has_one_line_per_run_with_literal_labels():
    runs = [load_pendulum_run(), make_neat_run(make_growing_statistics())]
    figure = plot_runs(runs, labels=["_ours", "$\\x$"])
    figure.draw_without_rendering()
    assert list(get_lines(figure.axes[0]).values()) == [
        list(r.history.column("best")) for r in runs
    ]
    assert get_legend_labels(figure.axes[0]) == [
        "_ours (on training episodes)",
        f"\\$\\x\\$ ({UNRECORDED})",
    ]


def test_many_runs_have_distinct_colours():
    (ax,) = plot_runs([load_pendulum_run()] * 12).axes
    assert len({line.get_color() for line in ax.get_lines()}) == 12


def test_size_is_the_champions_if_one_run_lacks_population_means():
    native_run, imported = load_pendulum_run(), make_neat_run(make_growing_statistics(4))
    assert plot_runs(native_run, kind="size").axes[0].get_ylabel() == "mean connections"
    connections, hidden = plot_runs([native_run, imported], kind="size").axes
    assert connections.get_ylabel() == "champion's connections"
    assert get_lines(connections)["run 2"] == [2, 4, 6, 8]
    assert get_lines(hidden)["run 2"] == [0, 1, 2, 3]
    expected = [sum(c.enabled for c in g.champion.connections) for g in native_run.history]
    assert get_lines(connections)["run 1"] == expected


def test_size_of_a_long_run_is_sampled_from_end_to_end():
    run = make_neat_run(make_growing_statistics(500, 0.01))
    (line,) = plot_runs(run, kind="size").axes[1].get_lines()
    assert len(line.get_xdata()) == 200
    assert line.get_xydata()[[0, -1]].tolist() == [[1, 0], [500, 4]]


def test_species_are_stacked():
    (ax,) = plot_runs(make_neat_run(make_growing_statistics(4)), kind="species").axes
    first, second = (band.get_paths()[0].vertices.tolist() for band in ax.collections)
    assert all(point in first for point in [[1, 0], [1, 10], [4, 7]])
    assert all(point in second for point in [[4, 7], [4, 10]])


def test_minimised_fitness_is_labelled():
    statistics = make_growing_statistics()
    for genome, species in zip(
        statistics.most_fit_genomes, statistics.generation_statistics, strict=True
    ):
        genome.fitness = min(min(members.values()) for members in species.values())
    run = make_neat_run(statistics)
    assert plot_runs(run).axes[0].get_ylabel() == f"fitness (lower is better)\n{UNRECORDED}"
    labels = get_legend_labels(plot_runs([run, load_pendulum_run()]).axes[0])
    assert labels == [f"run 1 (minimised, {UNRECORDED})", "run 2 (on training episodes)"]


@pytest.mark.parametrize("kind", PLOT_KINDS)
def test_single_generation_is_visible(kind):
    ax = plot_runs(make_neat_run(make_growing_statistics(1)), kind=kind).axes[0]
    if kind == "species":
        assert ax.collections[0].get_paths()[0].get_extents().width > 0
    else:
        assert {line.get_marker() for line in ax.get_lines()} == {"o"}


def test_infinite_fitness_is_skipped():
    champions = [make_champion([], key, f) for key, f in enumerate([-math.inf, 2.0, 3.0])]
    assert get_lines(plot_runs(make_neat_run(make_statistics(champions))).axes[0])["best"] == [2, 3]
    with pytest.raises(UsageError, match="run 1 has none"):
        plot_runs(make_neat_run(make_statistics(champions[:1])))


@pytest.mark.parametrize(("fitness", "expected"), [(100.0, "log"), (1.0, "symlog")])
def test_log_scale_keeps_negative_values(fitness, expected):
    run = make_neat_run(make_statistics([make_champion([], fitness=fitness)] * 2))
    assert plot_runs(run, log_scale=True).axes[0].get_yscale() == expected


def test_plot_uses_the_callers_axes():
    figure = Figure()
    assert plot_runs(load_pendulum_run(), axes=figure.subplots()) is figure
    assert "best" in get_lines(figure.axes[0])


def test_run_plot_of_a_neat_python_run_has_all_panels():
    axes = make_neat_run(make_growing_statistics()).plot().axes
    assert [ax.get_ylabel() for ax in axes] == [
        f"fitness\n{UNRECORDED}",
        "champion's size",
        "members by species",
    ]
    assert axes[0].get_title("left") == "neat-python: the champion scores 26.4575"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"runs": []}, "non-empty list"),
        ({"runs": "run.json"}, "got str"),
        ({"runs": neat.StatisticsReporter()}, "from_neat_statistics"),
        ({"kind": "sise"}, "size"),
        ({"labels": ["a", "b"]}, "one name per run"),
        ({"kind": "species", "log_scale": True}, "stacked"),
        ({"path": "plot.gif"}, ".png"),
    ],
)
def test_invalid_arguments_are_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        plot_runs(**({"runs": load_pendulum_run()} | arguments))


@pytest.mark.parametrize("kind", PLOT_KINDS)
def test_command_compares_all_kinds_of_run(kind, cli, tmp_path):
    def assign_fitness(genomes, _):
        for key, genome in genomes:
            genome.fitness = float(key)

    (tmp_path / "checkpoints").mkdir()
    population, statistics = neat.Population(make_config()), neat.StatisticsReporter()
    population.add_reporter(statistics)
    population.add_reporter(neat.Checkpointer(2, None, str(tmp_path / "checkpoints" / "neat-")))
    population.run(assign_fitness, 6)
    (tmp_path / "stats.pkl").write_bytes(pickle.dumps(statistics))
    run_path, output = NETWORK_DIRECTORY / "pendulum-run.json", tmp_path / "out.svg"
    files = run_path, tmp_path / "checkpoints", tmp_path / "stats.pkl"
    result = cli("plot", *files, "-o", output, "--kind", kind)
    assert result.exit_code == 0, result.stderr
    assert all(f" {file.name} " in output.read_text() for file in files)


def test_command_refuses_a_network_and_keeps_its_input(cli, tmp_path):
    network = NETWORK_DIRECTORY / "xor.json"
    assert cli("plot", network, "-o", tmp_path / "out.png").exit_code != 0
    assert not (tmp_path / "out.png").exists()
    gk.save_run(load_pendulum_run(), tmp_path / "run.json")
    path = (tmp_path / "run.json").rename(tmp_path / "run.svg")
    assert "would replace the input" in cli("plot", path, "-o", path).stderr
