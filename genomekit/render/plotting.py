"""Helpers for matplotlib plots: themed axes, colours, legends and saving."""

import re
import textwrap
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genomekit.errors import UsageError
from genomekit.files import StrPath, check_writable, write_atomically
from genomekit.render.figure_options import POINTS_PER_INCH, FigureOptions, compute_print_dpi
from genomekit.render.plot_fitting import fit_figure, set_font_size
from genomekit.render.text import sanitize_text
from genomekit.render.theme import Theme

EXTENSIONS = (".png", ".svg", ".pdf")


class NotebookFigure(Figure):
    """A figure that a notebook displays without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png", facecolor=self.get_facecolor())
        return buffer.getvalue()


def check_plot_path(path: StrPath, extensions: Sequence[str] = EXTENSIONS) -> None:
    """Raise `UsageError` or `FileError` unless a plot can be written to `path`."""
    if Path(path).suffix.lower() not in extensions:
        raise UsageError(f"cannot write a plot to {path}: use one of {', '.join(extensions)}")
    check_writable(path)


def prepare_axes(
    axes: Sequence[Axes] | None, shape: tuple[int, int], inches: tuple[float, float], theme: Theme
) -> tuple[Figure, Sequence[Axes]]:
    """Return the caller's `axes` unstyled, or else a new grid of `shape`, with their figure."""
    if axes is not None:
        axes = np.ravel(np.array(axes, object)).tolist()  # `subplots` may return a 2-D array.
        if len(axes) != shape[0] * shape[1]:
            raise UsageError(f"this plot needs {shape[0] * shape[1]} axes, not {len(axes)}")
        parent = axes[0].get_figure()
        assert parent is not None
        return parent.figure, axes
    figure = NotebookFigure(inches, dpi=120, facecolor=theme.background, layout="constrained")
    for ax in figure.subplots(*shape, sharex=True, squeeze=False).flat:
        ax.set_facecolor(theme.background)
        ax.spines[:].set_visible(False)
        ax.grid(color=theme.faint, linewidth=0.5, alpha=0.7)
        ax.tick_params(which="both", colors=theme.muted, length=0, labelsize=9)
        for axis in (ax.xaxis, ax.yaxis):
            axis.label.set_color(theme.muted)
    figure.align_ylabels()
    return figure, figure.axes


def finish_plot(
    figure: Figure, axes: Sequence[Axes], path: StrPath | None, options: FigureOptions
) -> Figure:
    """Apply `options` to the plot on `axes`, write `figure` to any `path`, and return it.

    Raises `UsageError` for a width if the figure is the caller's, whose size is not changed.
    """
    is_own_figure = isinstance(figure, NotebookFigure)
    if options.width is not None and not is_own_figure:
        raise UsageError("width cannot be combined with axes: set the size of their figure instead")
    axes = figure.axes if is_own_figure else axes
    if not options.legend:
        for legend in filter(None, (ax.get_legend() for ax in axes)):
            legend.remove()
    if options.font_size is None:
        return save_figure(figure, path)
    set_font_size(axes, options.font_size)
    if not is_own_figure:
        return save_figure(figure, path)
    fit_figure(figure, options.width, options.font_size)
    return save_figure(figure, path, is_for_print=True)


def save_figure(
    figure: Figure,
    path: StrPath | None,
    extensions: Sequence[str] = EXTENSIONS,
    *,
    is_for_print: bool = False,
) -> Figure:
    """Write `figure` atomically to `path`, unless that is None, and return it.

    With `is_for_print`, the file has exactly the size of `figure`, and SVG text is not outlined.
    """
    if path is None:
        return figure
    check_plot_path(path, extensions)
    settings: dict[str, Any] = {"facecolor": figure.get_facecolor()}
    if is_for_print:
        settings["dpi"] = compute_print_dpi(*figure.get_size_inches() * POINTS_PER_INCH)
        settings["bbox_inches"] = figure.bbox_inches.frozen()  # A matplotlibrc may say "tight".
    if Path(path).suffix.lower() in ((".pdf", ".svg") if is_for_print else (".pdf",)):
        settings["backend"] = "module://genomekit.render.canvas.figure_backend"
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, **settings)
    return figure


def add_legend(ax: Axes, theme: Theme, **placement: Any) -> None:
    """Add a legend of the labelled solid lines and bands. `placement` goes to `Axes.legend`."""
    lines = [line for line in ax.get_lines() if line.get_linestyle() == "-"]
    handles: list[Artist] = [a for a in (*lines, *ax.collections) if _has_label(a)]
    # A leading underscore would hide a label.
    labels = [textwrap.indent(str(handle.get_label()), " ") for handle in handles]
    ax.legend(handles, labels, frameon=False, fontsize=9, labelcolor=theme.foreground, **placement)


def _has_label(artist: Artist) -> bool:
    return not re.fullmatch(r"_child\d+", str(artist.get_label()))  # That is matplotlib's default.


def get_series_colours(theme: Theme) -> list[str]:
    """Return the colour cycle of `theme`."""
    primary_colours = [theme.positive, theme.negative, theme.accent, theme.gate]
    return [*primary_colours, theme.foreground, theme.muted, "#d9534f", "#4cc3d9"]


def escape_label(text: str) -> str:
    """Sanitize `text`, and escape it so that matplotlib does not parse it as mathtext."""
    return sanitize_text(text, 60).replace("$", r"\$")
