"""Plots of a rollout and of robustness reports."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from genomekit.analysis.robustness import RobustnessReport
from genomekit.errors import UsageError
from genomekit.files import StrPath
from genomekit.model.arrays import FloatArray
from genomekit.render import plotting
from genomekit.render.figure_options import parse_figure_options
from genomekit.render.theme import Theme, get_theme
from genomekit.tasks.rollout import Rollout

_MAX_LEGEND_ENTRY_COUNT = 8
"""More series than this are the rows of a heat map."""
_MAX_NAMED_ROW_COUNT = 32
_PLOT_INCHES, _ROW_INCHES = 1.6, 0.17
_PRINT_ROW_INCHES = 0.25


def plot_rollout(
    rollout: Rollout,
    path: StrPath | None = None,
    *,
    theme: str | Theme = "light",
    width: str | None = None,
    font_size: float | None = None,
    legend: bool = True,
    axes: Sequence[Axes] | None = None,
) -> Figure:
    """Plot the state, outputs and score of `rollout` against time. Dotted lines mark pulses.

    Args:
        rollout: The result of `genomekit.rollout`.
        path: A `.png`, `.svg` or `.pdf` file to write.
        theme: "light" or "dark".
        width: The physical width, such as "85mm".
        font_size: The text size in points.
        legend: Whether to draw the legend.
        axes: Four axes to draw on, or three for a task without a cart.

    Returns:
        The figure, which a notebook displays inline.

    Raises:
        UsageError: An argument is invalid, or `width` is combined with `axes`.
        FileError: The file cannot be written.
    """
    if not isinstance(rollout, Rollout):
        raise UsageError(f"rollout must be the result of `rollout`, not {type(rollout).__name__}")
    theme, options = get_theme(theme), parse_figure_options(width, font_size, legend)
    plots: dict[str, list[tuple[str, FloatArray]]] = {}
    if geometry := rollout.task.cart_geometry:
        names = [rollout.state_names[index] for index in geometry.angle_indices]
        angles = geometry.compute_degrees(rollout.states).T
        plots["angle (°)"] = list(zip(names, angles, strict=True))
        plots["position (m)"] = [("x", rollout.states[:, 0])]
    else:
        plots["inputs"] = list(zip(rollout.task.input_names, rollout.inputs.T, strict=True))
    plots["outputs"] = list(zip(rollout.output_names, rollout.outputs.T, strict=True))
    plots["score"] = [("score", rollout.scores)]

    row_inches = _ROW_INCHES if options.font_size is None else _PRINT_ROW_INCHES
    heights = [_compute_plot_inches(len(series), row_inches) for series in plots.values()]
    is_own_figure = axes is None
    figure, axes = plotting.prepare_axes(axes, (len(plots), 1), (8, sum(heights) + 0.6), theme)
    if is_own_figure and (grid := axes[0].get_gridspec()):
        grid.set_height_ratios(heights)
    for ax, (label, series) in zip(axes, plots.items(), strict=True):
        if len(series) > _MAX_LEGEND_ENTRY_COUNT:
            _plot_heat_map(ax, label, series, rollout, theme)
            continue
        for (name, values), colour in zip(series, cycle(plotting.get_series_colours(theme))):
            times = rollout.times
            if label.startswith("angle"):
                wraps = np.flatnonzero(np.abs(np.diff(values)) > 180) + 1
                times, values = np.insert(times, wraps, np.nan), np.insert(values, wraps, np.nan)
            ax.plot(times, values, color=colour, linewidth=1.3, label=plotting.escape_label(name))
        for time in rollout.times[rollout.pulses != 0]:
            ax.axvline(time, color=theme.gate, linestyle=":", linewidth=1)
        if len(series) == 1 and label in ("inputs", "outputs"):
            label = f"{label[:-1]}: {plotting.escape_label(series[0][0])}"
        ax.set(ylabel=label, xmargin=0.005)
        if len(series) > 1:
            plotting.add_legend(ax, theme, loc="center left", bbox_to_anchor=(1, 0.5))
    title = f"{rollout.task.name}: score {rollout.score:.4g} after {rollout.seconds:.4g} s"
    axes[0].set_title(plotting.escape_label(title), loc="left", color=theme.foreground)
    axes[-1].set_xlabel("time (s)")
    return plotting.finish_plot(figure, axes, path, options)


def _compute_plot_inches(series_count: int, row_inches: float) -> float:
    if series_count <= _MAX_LEGEND_ENTRY_COUNT:
        return _PLOT_INCHES
    return row_inches * len(_select_named_rows(series_count)) + 0.4


def _select_named_rows(row_count: int) -> range:
    return range(0, row_count, math.ceil(row_count / _MAX_NAMED_ROW_COUNT))


def _plot_heat_map(
    ax: Axes, label: str, series: Sequence[tuple[str, FloatArray]], rollout: Rollout, theme: Theme
) -> None:
    """Draw each of `series` as a row that is scaled to its peak. Name evenly spaced rows."""
    values = np.ma.masked_invalid([values for _, values in series])
    peaks = np.ma.abs(values).max(axis=1, keepdims=True).filled(1)
    colours = theme.negative, theme.background, theme.positive
    half_step = rollout.task.step_seconds / 2
    ax.imshow(
        values / np.where(peaks > 0, peaks, 1),
        cmap=LinearSegmentedColormap.from_list("sign", colours),
        vmin=-1,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
        extent=(-half_step, rollout.seconds + half_step, len(series) - 0.5, -0.5),
    )
    rows = _select_named_rows(len(series))
    ax.set_yticks(rows, [plotting.escape_label(series[row][0]) for row in rows])
    ax.set_ylabel(f"{label} / peak\n(blue +, orange −)")
    ax.grid(visible=False)


def plot_robustness(
    reports: RobustnessReport | Mapping[str, RobustnessReport],
    path: StrPath | None = None,
    *,
    theme: str | Theme = "light",
    width: str | None = None,
    font_size: float | None = None,
    legend: bool = True,
    axes: Sequence[Axes] | None = None,
) -> Figure:
    """Plot the score and the recovered and held fractions against pulse strength.

    Args:
        reports: The result of `genomekit.robustness`, or several results by name.
        path: A `.png`, `.svg` or `.pdf` file to write.
        theme: "light" or "dark".
        width: The physical width, such as "85mm".
        font_size: The text size in points.
        legend: Whether to draw the legend.
        axes: Three axes to draw on.

    Returns:
        The figure, which a notebook displays inline.

    Raises:
        UsageError: An argument is invalid, or `width` is combined with `axes`.
        FileError: The file cannot be written.
    """
    theme, options = get_theme(theme), parse_figure_options(width, font_size, legend)
    reports = reports if isinstance(reports, Mapping) else {"": reports}
    if not reports or not all(isinstance(report, RobustnessReport) for report in reports.values()):
        raise UsageError("reports must be the result of `robustness`, or a dict of such results")
    shape, inches = ((3, 1), (5, 6)) if options.is_narrow else ((1, 3), (10, 3.4))
    figure, axes = plotting.prepare_axes(axes, shape, inches, theme)
    for (name, report), colour in zip(reports.items(), cycle(plotting.get_series_colours(theme))):
        order, label = report.strengths.argsort(), plotting.escape_label(name)
        strengths, scores = report.strengths[order], report.scores[order]
        low, high = scores.min(axis=1), scores.max(axis=1)
        axes[0].fill_between(strengths, low, high, color=colour, alpha=0.16, linewidth=0)
        series = scores.mean(axis=1), report.recovered[order], report.held[order]
        for ax, values in zip(axes, series, strict=True):
            ax.plot(strengths, values, "o-", color=colour, markersize=4, label=label)
    titles = "score: mean and range of seeds", "pulses recovered from", "pulses held without a fall"
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, loc="left", color=theme.foreground, fontsize=11)
    for ax in axes[-1:] if options.is_narrow else axes:
        ax.set_xlabel("pulse strength (m/s)")
    for ax in axes[1:]:
        ax.set_ylim(-0.03, 1.03)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    if len(reports) > 1:
        plotting.add_legend(axes[0 if options.is_narrow else 2], theme, loc="upper right")
    return plotting.finish_plot(figure, axes, path, options)
