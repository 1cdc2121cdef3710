"""Curves of runs and of groups of runs, and the labels that say what their scores are."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from genomekit.model.arrays import FloatArray
from genomekit.render import plotting
from genomekit.render.text import wrap_text
from genomekit.render.theme import Theme
from genomekit.training.history import History
from genomekit.training.run import Run
from genomekit.training.run_groups import compute_quartiles

Groups = Mapping[str, Sequence[Run]]

_MAX_LEGEND_ROWS = 20
_MAX_LEGEND_WIDTH = 170.0
_QUARTILE_NOTE = "median and quartile band across runs"
_TARGET_NOTE = "solved runs keep their last value"
_PARTIAL_NOTE = "thin lines are single runs"


def plot_line(ax: Axes, history: History, values: FloatArray, **style: Any) -> None:
    """Plot the finite `values` of the generations of `history`, as a dot if there is only one."""
    if (is_finite := np.isfinite(values)).any():
        _plot_points(ax, history.column("number")[is_finite], values[is_finite], **style)


def plot_groups(
    ax: Axes,
    groups: Groups,
    get_values: Callable[[Run], FloatArray],
    theme: Theme,
    notes: Mapping[str, Sequence[str]] = {},
) -> list[str]:
    """Plot a line for each single run, and the median and quartile band of each larger group.

    `notes` are added to the label of the group of that name. Returns the caption's phrases.
    """
    phrases = set()
    colours = _get_group_colours(len(groups), theme)
    for (name, runs), colour in zip(groups.items(), colours, strict=True):
        details = [*[f"{len(runs)} runs"] * (len(runs) > 1), *notes.get(name, ())]
        label = plotting.escape_label(name)
        if details:
            label = "\n".join(wrap_text(f"{label} ({', '.join(details)})", 9, _MAX_LEGEND_WIDTH))
        series = list(map(get_values, runs))
        if len(runs) == 1:
            plot_line(ax, runs[0].history, series[0], color=colour, label=label)
            continue
        numbers, lower, median, upper, has_extended_runs = compute_quartiles(runs, series)
        _plot_points(ax, numbers, median, color=colour, label=label)
        if len(numbers) == 1:
            ax.vlines(numbers, lower, upper, color=colour, alpha=0.3, linewidth=6)
        else:
            ax.fill_between(numbers, lower, upper, color=colour, alpha=0.2, linewidth=0)
        phrases |= {_QUARTILE_NOTE, *[_TARGET_NOTE] * has_extended_runs}
        first, last = numbers[[0, -1]] if len(numbers) else (math.inf, math.inf)
        for run, values in zip(runs, series, strict=True):
            xs = run.history.column("number")
            for is_outside in (xs <= first, xs >= last):
                is_drawn = is_outside & np.isfinite(values)
                if (is_drawn & (xs != first) & (xs != last)).any():
                    style = {"color": colour, "linewidth": 0.6, "alpha": 0.6}
                    _plot_points(ax, xs[is_drawn], values[is_drawn], **style)
                    phrases.add(_PARTIAL_NOTE)
    return [note for note in (_QUARTILE_NOTE, _TARGET_NOTE, _PARTIAL_NOTE) if note in phrases]


def add_group_legend(ax: Axes, group_count: int, theme: Theme) -> None:
    """Add the legend of `plot_groups` to the right of `ax`."""
    column_count = math.ceil(group_count / _MAX_LEGEND_ROWS)
    plotting.add_legend(ax, theme, loc="upper left", bbox_to_anchor=(1, 1), ncols=column_count)


def describe_score_source(runs: Sequence[Run]) -> str:
    """Return a phrase such as "on 27 validation rows" for the history of each of `runs`."""
    phrases = [
        f"on {plotting.escape_label(source)}"
        if (source := run.score_sources.history)
        else "in training, on unrecorded data"
        for run in runs
    ]
    return " or ".join(dict.fromkeys(phrases))


def get_score_name(runs: Sequence[Run]) -> str:
    """Return the name of the measure that `runs` share, with its direction if lower is better."""
    names = {run.task.fitness if run.task.data else None for run in runs}
    name = "fitness" if any(run.is_imported for run in runs) else "score"
    if len(names) == 1 and (shared_name := names.pop()):
        name = plotting.escape_label(shared_name)
    return name + " (lower is better)" * all(run.minimize for run in runs)


def _plot_points(ax: Axes, xs: FloatArray, values: FloatArray, **style: Any) -> None:
    style.setdefault("linewidth", 1.5)
    ax.plot(xs, values, marker="o" if len(xs) == 1 else None, **style)


def _get_group_colours(count: int, theme: Theme) -> list[str]:
    """Return `count` distinct colours: the theme's, or a colour map's if they are too few."""
    colours = plotting.get_series_colours(theme)
    if count <= len(colours):
        return colours[:count]
    return list(map(to_hex, colormaps["turbo"](np.linspace(0.05, 0.95, count))))
