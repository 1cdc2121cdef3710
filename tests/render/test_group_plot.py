"""Plots of several seeds, and the source of the plotted scores."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import genomekit as gk
from genomekit.errors import UsageError
from genomekit.model import TaskRecord
from genomekit.tasks.data.dataset import Dataset
from genomekit.training.history import History
from genomekit.training.run_groups import compute_quartiles, group_runs
from genomekit.training.score_sources import infer_score_sources
from tests.render.neat_runs import make_champion, make_neat_run, make_statistics
from tests.render.test_history_plot import get_legend_labels

FIXTURES = Path(__file__).parent.parent / "fixtures"


@cache
def load_template_run():
    return gk.load_run(FIXTURES / "checkpoint-neat-v1.json")


def make_run(scores, seed=0, stopped_by="generations", **settings):
    run = load_template_run()
    rows = [replace(run.history[0], number=n, best=score) for n, score in enumerate(scores, 1)]
    changes = {"seed": seed, "settings": run.config.settings | settings}
    config = run.config.model_copy(update=changes)
    return replace(run, history=History(tuple(rows)), config=config, stopped_by=stopped_by)


def make_imported_run(scores):
    champions = [make_champion([], key, float(score)) for key, score in enumerate(scores)]
    return make_neat_run(make_statistics(champions))


def compute_best_quartiles(runs):
    return compute_quartiles(runs, [run.history.column("best") for run in runs])


def make_dataset(row_count):
    rows = np.random.default_rng(0).normal(size=(row_count, 2))
    return Dataset(rows, rows.sum(axis=1), holdout=0.2)


def test_seeds_are_drawn_as_their_median_and_quartile_band():
    runs = [make_run([seed, 10 * seed**2], seed) for seed in range(5)]
    (ax,) = gk.plot_runs(runs).axes
    assert [line.get_ydata().tolist() for line in ax.get_lines()] == [[2, 40]]
    band = {tuple(point) for point in ax.collections[0].get_paths()[0].vertices}
    assert band == {(1, 1), (1, 3), (2, 10), (2, 90)}
    assert get_legend_labels(ax) == ["neat (5 runs)"]
    assert "median and quartile band" in ax.get_xlabel()
    assert len(gk.plot_runs(runs, separate=True).axes[0].get_lines()) == 5


def test_groups_are_named_after_the_settings_that_differ():
    runs = [make_run([1], seed, population=size) for seed in (1, 2) for size in (50, 200)]
    assert group_runs(runs) == {"population=50": runs[::2], "population=200": runs[1::2]}
    assert group_runs(runs, ["small", "large"]) == {"small": runs[::2], "large": runs[1::2]}
    assert group_runs(runs, list("aaab")) == {"a": runs[:3], "b": runs[3:]}
    with pytest.raises(UsageError, match=r"per run \(4\) or per group of seeds \(2\)"):
        group_runs(runs, list("abc"))


def test_neat_python_runs_are_grouped_only_by_a_seed_in_their_names():
    runs = [make_imported_run([1])] * 4
    names = ["a-seed1.json", "a-seed2.json", "size50.json", "size100.json"]
    assert list(group_runs(runs, default_names=names)) == ["a-seed*.json", *names[2:]]
    assert len(group_runs(runs)) == 4


def test_run_that_reached_its_target_stays_in_the_band():
    solved = [make_run([1, 9], 1, "target"), make_run([1, 2, 9], 2, "target")]
    imported = [make_imported_run(scores) for scores in ([1, 9], [1, 2, 9], [1, 2, 3, 3])]
    for runs in ([*solved, make_run([1, 2, 3, 3])], imported):
        quartiles = compute_best_quartiles(runs)
        assert quartiles.median.tolist() == [1, 2, 9, 9]
        assert quartiles.has_extended_runs


@pytest.mark.parametrize("create_run", [make_run, make_imported_run])
def test_band_ends_with_a_run_that_was_cut_short(create_run):
    (ax,) = gk.plot_runs({"all": [create_run([1, 2]), create_run([3, 4, 5, 6])]}).axes
    median, remainder = (line.get_xydata().tolist() for line in ax.get_lines())
    assert (median, remainder) == ([[1, 2], [2, 3]], [[2, 4], [3, 5], [4, 6]])
    assert get_legend_labels(ax) == ["all (2 runs)"]


def test_missing_generations_are_interpolated():
    quartiles = compute_best_quartiles([make_run([np.nan, 0, np.nan, 4]), make_run([0, 0, 0, 0])])
    assert (quartiles.numbers.tolist(), quartiles.median.tolist()) == ([2, 3, 4], [0, 1, 2])


def test_runs_without_a_common_generation_have_no_band():
    (ax,) = gk.plot_runs({"all": [make_run([np.nan, np.nan, 5, 6]), make_run([1, 2])]}).axes
    assert [line.get_ydata().tolist() for line in ax.get_lines()] == [[], [5, 6], [1, 2]]


def test_command_groups_files_by_pattern_at_a_printed_width(cli, tmp_path):
    files = [tmp_path / f"{name}.json" for name in ("old-1", "old-2", "new-1")]
    for file in files:
        gk.save_run(load_template_run(), file)
    output, flags = tmp_path / "out.svg", ["--group", "before=old-*", "--width", "240pt"]
    assert cli("plot", *files, "-o", output, *flags).exit_code == 0
    text = output.read_text()
    assert all(part in text for part in ('width="240pt"', "before (2 runs)", "new-1.json"))
    assert "matches none" in cli("plot", *files, "-o", output, "--group", "a=x*").stderr
    assert "matches both" in cli("plot", *files, "-o", output, *flags, "--group", "a=*").stderr


def test_saved_run_names_its_validation_and_held_out_rows(tmp_path):
    task, path = make_dataset(400), tmp_path / "run.json"
    gk.train(task, generations=2, hidden=[2], checkpoint=path)
    run = gk.train(task, generations=3, resume=path)
    ax = gk.load_run(path).plot(tmp_path / "run.png", width="2in", legend=False).axes[0]
    row_count = int(run.score_sources.history.split()[0])
    assert row_count == pytest.approx(0.15 * len(task.training_indices), abs=2)
    assert " ".join(ax.get_ylabel().split()) == f"r2 on {row_count} validation rows"
    title = " ".join(ax.get_title("left").split())
    assert title.endswith(f"on {len(task.scored_indices)} held-out rows")
    assert Image.open(tmp_path / "run.png").width == 1200


def test_small_table_has_training_scores_and_its_tuned_penalty_splits_no_group():
    task = make_dataset(30)
    run = gk.train(task, generations=1, hidden=[2])
    assert run.score_sources.history == f"{len(task.training_indices)} training rows"
    changes = {"seed": 1, "settings": run.config.settings | {"l2_penalty": 123.0}}
    assert len(group_runs([run, replace(run, config=run.config.model_copy(update=changes))])) == 1


def test_gymnasium_run_names_its_episodes():
    options = {"episodes": 2, "steps": 5, "population": 6, "generations": 1}
    sources = gk.train("gym:CartPole-v1", **options).score_sources
    assert (sources.history, sources.champion) == ("10 validation episodes", "2 held-out episodes")


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (TaskRecord(name="iris.csv", data="digest"), "training or validation rows"),
        (TaskRecord(name="gym:CartPole-v1"), "validation episodes"),
        (TaskRecord(name="pendulum", options={"pulse_strength": 2}), "validation episodes"),
        (TaskRecord(name="pendulum", options={"pulse_strength": 0}), "training episodes"),
        (TaskRecord(name="my_game:fitness"), None),
    ],
)
def test_version_1_checkpoint_claims_only_what_its_task_implies(record, expected):
    sources = infer_score_sources(record)
    assert (sources.history, sources.champion) == (expected, None)
