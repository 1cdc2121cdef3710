"""The bar chart and the coloured diagram of an importance report."""

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genomekit.analysis.importance import ImportanceReport
from genomekit.errors import UsageError
from genomekit.files import StrPath
from genomekit.render import plotting
from genomekit.render.figure_options import parse_figure_options
from genomekit.render.text import sanitize_text
from genomekit.render.theme import Theme, get_theme

if TYPE_CHECKING:
    from genomekit.render.diagram.diagram import Diagram

_MAX_BAR_COUNT = 30
_MAX_NAME_LENGTH, _MAX_NARROW_NAME_LENGTH = 40, 20


def plot_importance(
    report: ImportanceReport,
    path: StrPath | None = None,
    *,
    title: str | None = None,
    theme: str | Theme = "light",
    width: str | None = None,
    font_size: float | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Plot a bar with its standard error for each of the 30 most important inputs.

    Args:
        report: The result of `genomekit.compute_importance`.
        path: A `.png`, `.svg` or `.pdf` file to write.
        title: The heading. The default states whether all inputs are shown.
        theme: "light" or "dark".
        width: The physical width, such as "85mm".
        font_size: The text size in points.
        legend: Whether to draw the note that says how the importance was measured.
        ax: Matplotlib axes to draw on.

    Returns:
        The figure, which a notebook displays inline.

    Raises:
        UsageError: An argument is invalid, or `width` is combined with `ax`.
        FileError: The file cannot be written.
    """
    options, theme = parse_figure_options(width, font_size, legend), get_theme(theme)
    _check_report(report)
    columns = report.rank_columns()[:_MAX_BAR_COUNT]
    inches = 6.4, 1.3 + 0.3 * len(columns)
    figure, (ax,) = plotting.prepare_axes(None if ax is None else [ax], (1, 1), inches, theme)
    positions, values = range(len(columns)), [column.importance for column in columns]
    errors = [column.standard_error or 0.0 for column in columns]
    bars = ax.barh(positions, values, 0.7, color=theme.positive, zorder=2)
    ax.errorbar(values, positions, xerr=errors, fmt="none", ecolor=theme.foreground, elinewidth=1)
    for bar, value, error in zip(bars, values, errors, strict=True):
        anchor = max(0.0, value + error), bar.get_center()[1]
        style: dict[str, Any] = {"va": "center", "fontsize": 9, "color": theme.foreground}
        ax.annotate(
            f"{float(f'{value:.3g}'):g}", anchor, (4, 0), textcoords="offset points", **style
        )
    length = _MAX_NARROW_NAME_LENGTH if options.is_narrow else _MAX_NAME_LENGTH
    names = [plotting.escape_label(sanitize_text(column.name, length)) for column in columns]
    ax.set_yticks(positions, names, color=theme.foreground)
    low = min(0.0, *(value - error for value, error in zip(values, errors, strict=True)))
    high = max(0.0, *(value + error for value, error in zip(values, errors, strict=True)))
    ax.set(xlim=(low, high + 0.16 * (high - low) or 1), ylim=(len(columns) - 0.4, -0.6))
    ax.grid(False)
    ax.axvline(0, color=theme.muted, linewidth=0.8)
    label = f"{report.measure} when {report.method}"
    if legend:
        label += f"\non {report.data}" + ", ± standard error" * any(errors)
    ax.set_xlabel(label)
    if title is None:
        is_complete = len(columns) == len(report.columns)
        title = (
            "Importance of the inputs"
            if is_complete
            else f"The {len(columns)} most important of {len(report.columns):,} inputs"
        )
    ax.set_title(plotting.escape_label(title), loc="left", color=theme.foreground)
    return plotting.finish_plot(figure, [ax], path, options)


def draw_importance(
    report: ImportanceReport, path: StrPath | None = None, **options: Any
) -> Diagram:
    """Draw the network of `report` with its inputs and connections coloured by importance.

    Args:
        report: The result of `genomekit.compute_importance`, usually with `connections=True`.
        path: The output file: .svg, .png, .pdf, .dot or .html.
        **options: The keywords of `genomekit.draw`.

    Returns:
        The diagram, which a notebook displays inline.

    Raises:
        UsageError: `report` is not an `ImportanceReport`, or `draw` rejects an option.
        FileError: The file cannot be written.
    """
    from genomekit.render.diagram.api import draw
    from genomekit.render.network.colouring import Colouring

    _check_report(report)
    connections = None if report.connections is None else report.connections.tolist()
    label = report.measure
    if report.connection_measure != label:
        label += f" (connections: {report.connection_measure})"
    colouring = Colouring(label, inputs=report.inputs.tolist(), connections=connections)
    return draw(report.model, path, colouring=colouring, **options)


def _check_report(report: object) -> None:
    if not isinstance(report, ImportanceReport):
        actual = type(report).__name__
        raise UsageError(f"report must be the result of `compute_importance`, not {actual}")
