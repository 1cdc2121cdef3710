"""Plots of training runs against their generations."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from genomekit.errors import UsageError, suggest_name
from genomekit.files import StrPath
from genomekit.graph.conversion import to_genome
from genomekit.model.arrays import FloatArray
from genomekit.render import group_plot, plotting
from genomekit.render.figure_options import parse_figure_options
from genomekit.render.group_plot import Groups
from genomekit.render.network.view import build_view
from genomekit.render.text import get_iteration_name, measure_text_width, wrap_text
from genomekit.render.theme import Theme, get_theme, mix_colours
from genomekit.training.history import History, LazyModel
from genomekit.training.run import Run
from genomekit.training.run_groups import group_runs

PLOT_KINDS = ("fitness", "species", "size")
_LEGEND_PLACEMENT = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
_MAX_TITLE_WIDTH = 500.0
_MAX_MEASURED_CHAMPIONS = 200
"""Each one is converted, which takes about 20 ms at 200 nodes."""


def plot_runs(
    runs: Run | Sequence[Run] | Mapping[str, Run | Sequence[Run]],
    path: StrPath | None = None,
    *,
    kind: str = "fitness",
    labels: Sequence[str] | None = None,
    separate: bool = False,
    title: str | None = None,
    log_scale: bool = False,
    theme: str | Theme = "light",
    width: str | None = None,
    font_size: float | None = None,
    legend: bool = True,
    axes: Axes | Sequence[Axes] | None = None,
) -> Figure:
    """Plot one run or compare several, from `train`, `load_run` or `from_neat_statistics`.

    Runs that differ only in their seeds form a group, which is drawn as its median and quartile
    band. The y axis names the rows or episodes that the scores come from.

    Args:
        runs: A run, a list of runs, or a dict from a group's name to its runs.
        path: A `.png`, `.svg` or `.pdf` file to write.
        kind: "fitness", "species" (their member counts) or "size" (connections and hidden nodes).
        labels: The name of each run, where equal names form a group; or the name of each group.
        separate: Draw a line for each run, instead of grouping seeds.
        title: The heading. For one run it defaults to a summary.
        log_scale: Use a logarithmic y axis, which is linear around 0 if a value is 0 or less.
        theme: "light" or "dark".
        width: The physical width, such as "85mm".
        font_size: The text size in points.
        legend: Whether to draw the legend.
        axes: The axes to draw on: one for "fitness", two for "size", one per run for "species".

    Returns:
        The figure, which a notebook displays inline.

    Raises:
        UsageError: An argument is invalid, or a run did not record what `kind` shows.
        FileError: The file cannot be written.
    """
    theme, kind = get_theme(theme), parse_plot_kind(kind)
    options = parse_figure_options(width, font_size, legend)
    has_names = bool(labels) or isinstance(runs, Mapping)
    groups = _parse_groups(runs, labels, separate=separate or (kind == "species" and not labels))
    if log_scale and kind == "species":
        raise UsageError("log_scale requires kind='fitness' or 'size', because species are stacked")
    if path is not None:
        plotting.check_plot_path(path)
    named_runs = [
        (plotting.escape_label(name) + f" #{number}" * (len(members) > 1), run)
        for name, members in groups.items()
        for number, run in enumerate(members, 1)
    ]
    runs = [run for _, run in named_runs]
    row_count = {"fitness": 1, "size": 2, "species": len(runs)}[kind]
    axes = [axes] if isinstance(axes, Axes) else axes
    inches = 8, max(4.4, 1.5 * row_count + 1.2)
    figure, axes = plotting.prepare_axes(axes, (row_count, 1), inches, theme)

    caption = []
    if kind == "size":
        caption = _compare_sizes(axes, groups, named_runs, theme)
    elif kind == "species":
        for ax, (name, run) in zip(axes, named_runs, strict=True):
            if not any(generation.species for generation in run.history):
                raise UsageError(f"kind='species' requires species, but {name} recorded none")
            _plot_species(ax, run, theme)
            if len(runs) > 1:
                ax.set_ylabel("members")
                ax.set_title(name, loc="right", color=theme.muted, fontsize=10)
    else:
        for name, run in named_runs:
            if not np.isfinite(run.history.column("best")).any():
                raise UsageError(
                    f"kind='fitness' requires a finite fitness, but {name} has none. A neat-python "
                    "checkpoint has only the fitness of its elites; NeatReporter records all."
                )
        if len(runs) == 1:
            _plot_scores(axes[0], runs[0], theme)
        else:
            caption = _compare_scores(axes[0], groups, theme)
    if log_scale:
        for ax in axes:
            is_positive = ax.dataLim.y0 > 0
            ax.set_yscale("log" if is_positive else "symlog")
    if title is not None:
        heading = plotting.escape_label(str(title))
    elif len(runs) == 1:
        heading = _summarize_run(runs[0], named_runs[0][0] if has_names else None)
    else:
        heading = ""
    _finish_axes(axes, runs, heading, theme, caption)
    return plotting.finish_plot(figure, axes, path, options)


def _parse_groups(runs: object, labels: Sequence[str] | None, *, separate: bool) -> Groups:
    if not isinstance(runs, Mapping) or not runs:
        return group_runs(_list_runs(runs), labels, separate=separate)
    if labels is not None:
        raise UsageError("labels cannot be combined with a dict of runs, whose keys are the names")
    groups = {str(name): _list_runs(members) for name, members in runs.items()}
    if not separate:
        return groups
    return {
        name + f" #{number}" * (len(members) > 1): [run]
        for name, members in groups.items()
        for number, run in enumerate(members, 1)
    }


def _list_runs(runs: Any) -> Sequence[Run]:
    members = runs if isinstance(runs, Sequence) and runs else [runs]
    if type_names := [type(run).__name__ for run in members if not isinstance(run, Run)]:
        raise UsageError(
            f"runs must be a Run, a non-empty list of them or a dict of such lists, got "
            f"{type_names[0]}. `load_run` opens a file, and `from_neat_statistics` converts a "
            "StatisticsReporter."
        )
    return members


def parse_plot_kind(kind: str) -> str:
    """Return `kind` in lower case. Raise `UsageError` unless it is one of `PLOT_KINDS`."""
    if str(kind).lower() not in PLOT_KINDS:
        raise UsageError(f"unknown plot kind {kind!r}. {suggest_name(kind, PLOT_KINDS)}")
    return kind.lower()


def plot_history(
    run: Run,
    path: StrPath | None = None,
    *,
    theme: str | Theme = "light",
    width: str | None = None,
    font_size: float | None = None,
    legend: bool = True,
    axes: Axes | Sequence[Axes] | None = None,
) -> Figure:
    """Plot the scores of `run`, and its network sizes and species if they vary.

    Args:
        run: The training run.
        path: A `.png`, `.svg` or `.pdf` file to write.
        theme: "light" or "dark".
        width: The physical width, such as "85mm".
        font_size: The text size in points.
        legend: Whether to draw the legend.
        axes: One to three axes, for the scores, sizes and species in that order.

    Returns:
        The figure, which a notebook displays inline.

    Raises:
        UsageError: An argument is invalid, or `width` is combined with `axes`.
        FileError: The file cannot be written.
    """
    theme, history = get_theme(theme), run.history
    options = parse_figure_options(width, font_size, legend)
    plotters = [_plot_scores, _plot_sizes, _plot_species]
    if axes is None:
        if np.ptp(history.column("connections")) == 0:
            plotters.remove(_plot_sizes)
        if all(len(generation.species) <= 1 for generation in history):
            plotters.remove(_plot_species)
    else:
        axes = [axes] if isinstance(axes, Axes) else list(axes)
        if not 1 <= len(axes) <= len(plotters):
            raise UsageError(f"this plot needs from 1 to {len(plotters)} axes, not {len(axes)}")
        plotters = plotters[: len(axes)]
    inches = 8, 1.9 * len(plotters) + 1.6
    figure, axes = plotting.prepare_axes(axes, (len(plotters), 1), inches, theme)
    for plot, ax in zip(plotters, axes, strict=True):
        plot(ax, run, theme)
    _finish_axes(axes, [run], _summarize_run(run), theme)
    return plotting.finish_plot(figure, axes, path, options)


def _summarize_run(run: Run, name: str | None = None) -> str:
    if name is None:
        task_name = plotting.escape_label(run.task.name)
        name = run.algorithm if run.is_imported else f"{run.algorithm} on {task_name}"
    if np.isnan(run.score):
        return name
    # An interrupted run has no `champion`, and its score is one of the history's.
    source = run.champion and run.score_sources.champion
    suffix = f" on {plotting.escape_label(source)}" if source else ""
    return f"{name}: the champion scores {run.score:.6g}{suffix}"


def _finish_axes(
    axes: Sequence[Axes], runs: Sequence[Run], title: str, theme: Theme, caption: Sequence[str] = ()
) -> None:
    for ax in axes:
        ax.margins(x=0.005)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    size = 12 if measure_text_width(title, 12) < _MAX_TITLE_WIDTH else 10
    lines = wrap_text(title, size, _MAX_TITLE_WIDTH)
    axes[0].set_title("\n".join(lines), loc="left", color=theme.foreground, fontsize=size)
    iteration_names = " or ".join(sorted({get_iteration_name(run.algorithm) for run in runs}))
    axes[-1].set_xlabel("\n".join([iteration_names, *(f"({phrase})" for phrase in caption)]))


def _plot_columns(ax: Axes, history: History, theme: Theme, columns: dict[str, FloatArray]) -> None:
    colours = plotting.get_series_colours(theme)
    for index, (name, values) in enumerate(columns.items()):
        group_plot.plot_line(
            ax, history, values, color=colours[index], label=name, zorder=9 - index
        )


def _plot_scores(ax: Axes, run: Run, theme: Theme) -> None:
    history = run.history
    has_one_member = sum(history[0].species.values()) == 1
    names = ["best"] if has_one_member else ["best", "median", "mean"]
    if run.score_sources.is_top_only and np.array_equal(
        history.column("median"), history.column("mean")
    ):
        names = names[:2]  # There were at most two candidates.
    suffix = " of top\ncandidates" * run.score_sources.is_top_only
    columns = {name + suffix * (name != "best"): history.column(name) for name in names}
    _plot_columns(ax, history, theme, columns)
    xs, mean, stdev = map(history.column, ("number", "mean", "stdev"))
    if (is_finite := np.isfinite(mean) & np.isfinite(stdev)).sum() > 1:
        xs, mean, stdev = xs[is_finite], mean[is_finite], stdev[is_finite]
        style: dict[str, Any] = {"color": theme.accent, "alpha": 0.15, "linewidth": 0}
        ax.fill_between(xs, mean - stdev, mean + stdev, label="mean ± 1 sd", **style)
    if len(ax.get_lines()) > 1:
        plotting.add_legend(ax, theme, **_LEGEND_PLACEMENT)
    prefix = "" if len(ax.get_lines()) > 1 or has_one_member else "best "
    score_name, source = group_plot.get_score_name([run]), group_plot.describe_score_source([run])
    ax.set_ylabel(f"{prefix}{score_name}\n{source}")


def _compare_scores(ax: Axes, groups: Groups, theme: Theme) -> list[str]:
    """Plot the best score by generation of each of `groups`, and return the caption's phrases."""
    runs = [run for members in groups.values() for run in members]
    sources = {name: group_plot.describe_score_source(members) for name, members in groups.items()}
    has_one_source = len(set(sources.values())) == 1
    notes = {name: [] if has_one_source else [source] for name, source in sources.items()}
    for name, members in groups.items():
        if len({run.minimize for run in members}) > 1:
            raise UsageError(f"the group {name!r} has both minimised and maximised runs")
        if members[0].minimize and not all(run.minimize for run in runs):
            notes[name].insert(0, "minimised")
    caption = group_plot.plot_groups(ax, groups, lambda r: r.history.column("best"), theme, notes)
    suffix = f"\n{group_plot.describe_score_source(runs)}" * has_one_source
    ax.set_ylabel(f"best {group_plot.get_score_name(runs)}{suffix}")
    group_plot.add_group_legend(ax, len(groups), theme)
    return caption


def _plot_sizes(ax: Axes, run: Run, theme: Theme) -> None:
    subject, (columns,) = _measure_sizes([run])
    _plot_columns(ax, run.history, theme, columns)
    plotting.add_legend(ax, theme, **_LEGEND_PLACEMENT)
    ax.set_ylabel(f"{subject} size")


def _compare_sizes(
    axes: Sequence[Axes], groups: Groups, named_runs: Sequence[tuple[str, Run]], theme: Theme
) -> list[str]:
    """Plot the network sizes of each of `groups`, and return the caption's phrases."""
    runs = [run for _, run in named_runs]
    subject, sizes = _measure_sizes(runs)
    for (name, _), columns in zip(named_runs, sizes, strict=True):
        if np.isnan(columns["connections"]).all():
            raise UsageError(f"kind='size' requires networks, but {name} has no champion")
    nouns = {"connections": "connections", "hidden": "hidden nodes"}
    for ax, (column, noun) in zip(axes, nouns.items(), strict=True):
        values = {run: columns[column] for run, columns in zip(runs, sizes, strict=True)}
        caption = group_plot.plot_groups(ax, groups, values.__getitem__, theme)
        ax.set_ylabel(f"{subject} {noun}")
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if len(runs) > 1:
        group_plot.add_group_legend(axes[0], len(groups), theme)
    return caption


def _measure_sizes(runs: Sequence[Run]) -> tuple[str, list[dict[str, FloatArray]]]:
    """Return "mean" and the population means if all `runs` have them, else the champions' sizes."""
    means = [{name: run.history.column(name) for name in ("connections", "hidden")} for run in runs]
    if all(np.isfinite(columns["connections"]).any() for columns in means):
        return "mean", means
    return "champion's", [_measure_champions(run.history) for run in runs]


def _measure_champions(history: History) -> dict[str, FloatArray]:
    """Return the sizes of up to `_MAX_MEASURED_CHAMPIONS` evenly spaced champions, else NaN."""
    distinct = list({generation.best_candidate: generation for generation in history}.values())
    sizes: dict[LazyModel, tuple[int, int]] = {}
    for index in np.unique(np.linspace(0, len(distinct) - 1, _MAX_MEASURED_CHAMPIONS).round()):
        if (generation := distinct[int(index)]).has_champion:
            view = build_view(to_genome(generation.champion))
            edge_count = sum(edge.enabled for edge in view.edges)
            sizes[generation.best_candidate] = edge_count, len(view.get_ids("hidden", "constant"))
    rows = np.array([sizes.get(g.best_candidate, (np.nan, np.nan)) for g in history], float)
    return {"connections": rows[:, 0], "hidden": rows[:, 1]}


def _plot_species(ax: Axes, run: Run, theme: Theme) -> None:
    history = run.history
    keys = sorted({key for generation in history for key in generation.species})
    sizes = [[generation.species.get(key, 0) for generation in history] for key in keys]
    colours = plotting.get_series_colours(theme)[:4]
    fills = [mix_colours(c, theme.background, fade) for fade in (0.2, 0.55) for c in colours]
    xs, counts = history.column("number"), np.array(sizes, float)
    if len(xs) == 1:  # An area needs two points.
        xs, counts = xs + np.array([-0.4, 0.4]), counts.repeat(2, axis=-1)
    # Unlike `stackplot`, this draws a species only while it exists, which keeps an SVG small.
    for count, top, fill in zip(counts, counts.cumsum(axis=0), cycle(fills)):
        if len(indexes := np.flatnonzero(count)):
            span = slice(max(indexes[0] - 1, 0), indexes[-1] + 2)
            ax.fill_between(xs[span], (top - count)[span], top[span], facecolor=fill, linewidth=0)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("members by species")
