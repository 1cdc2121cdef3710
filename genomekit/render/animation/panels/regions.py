"""The decision regions of a classifier, on a plane through its dataset."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.render.animation.panels.header import Readout
from genomekit.render.animation.panels.style import draw_card, draw_label, measure_label
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.canvas.shapes import Bitmap, Circle, Pixels
from genomekit.render.theme import Theme, mix_colours, parse_rgb
from genomekit.runtime.network import Network
from genomekit.tasks.data.supervised import SupervisedTask

_MAX_POINT_COUNT = 400
_GRID_SIZE = 96, 64
_TINT_FRACTIONS = (0.2, 0.32, 0.44, 0.56)
"""The strength of a class's colour, from the decision boundary to the largest margin."""
_EXTRA_COLOURS = "#e0524d", "#c9d14a", "#59d2e6", "#9a7bf0", "#b98a62"


class Probe(NamedTuple):
    """A point at `fraction` of the way between the dataset rows at `source` and `target`."""

    source: int
    target: int
    fraction: float

    def interpolate(self, values: FloatArray) -> FloatArray:
        """Return the value at this point, given the `values` of all rows."""
        with np.errstate(invalid="ignore"):
            start, end = values[self.source], values[self.target]
            return np.asarray(start * (1 - self.fraction) + end * self.fraction)


class RegionView:
    """How networks classify the rows of `task`."""

    def __init__(self, task: SupervisedTask) -> None:
        self._task, self._projection = task, InputProjection(task)
        self.row_order = np.arange(len(task.rows))

    def measure_score(self, model: Model) -> Readout:
        task = self._task
        accuracy = task.select_subset(task.scored_indices, "accuracy").score(model)
        label = "on held-out rows" if task.has_holdout else "accuracy"
        return Readout(label, lambda _: f"{accuracy:.0%}", is_primary=True)

    def describe_prediction(self, model: Model, locate_probe: Callable[[float], Probe]) -> Readout:
        task = self._task

        def format_prediction(time: float) -> str:
            outputs = evaluate_rows(model, locate_probe(time).interpolate(task.rows)[None])
            return task.class_names[task.predict_classes(outputs).item()][:12]

        return Readout("answer", format_prediction, width=150)

    def draw_panel(
        self, canvas: Canvas, theme: Theme, rect: Rect, model: Model
    ) -> Callable[[Probe], None]:
        get_position = RegionPanel(canvas, theme, rect, self._projection, model).get_row_position

        def paint_probe(probe: Probe) -> None:
            source, target, fraction = probe
            centre = get_position(source) * (1 - fraction) + get_position(target) * fraction
            canvas.draw(Circle(centre, 19, theme.foreground, theme.foreground, 2.5, opacity=0.2))

        return paint_probe


class InputProjection:
    """The plane of the inputs of `task`, or with more than two, of their principal components."""

    def __init__(self, task: SupervisedTask) -> None:
        self.task = task
        self._mean, std = task.rows.mean(axis=0), task.rows.std(axis=0)
        std[std == 0] = 1
        standardized = (task.rows - self._mean) / std
        if len(std) <= 2:
            axes = np.eye(2, len(std))
            self.caption = " across, ".join(task.input_names) + " upwards" * (len(std) == 2)
        else:
            axes = np.linalg.eigh(standardized.T @ standardized)[1].T[:-3:-1]
            self.caption = f"the plane in which the {len(std)} inputs vary most"
        projected = standardized @ axes.T
        minimum, extent = projected.min(axis=0), np.ptp(projected, axis=0)
        extent[extent == 0] = 1
        self._origin, self._extent, self._axes = minimum - 0.2 * extent, 1.4 * extent, axes * std
        self.coordinates: FloatArray = (projected - self._origin) / self._extent
        """The x and y of each row from 0 to 1, with y upwards."""

    def compute_grid_inputs(self) -> FloatArray:
        """Return the inputs at the centres of the `_GRID_SIZE` cells, in row-major order."""
        xs, ys = ((np.arange(cell_count) + 0.5) / cell_count for cell_count in _GRID_SIZE)
        coordinates = np.stack(np.meshgrid(xs, ys[::-1]), axis=-1).reshape(-1, 2)
        return np.asarray(self._mean + (self._origin + coordinates * self._extent) @ self._axes)


def evaluate_rows(model: Model, rows: FloatArray) -> FloatArray:
    """Return the outputs of `model` for `rows`. A recurrent network is reset before each row."""
    network = Network(model)
    if not model.is_recurrent:
        return network(rows)
    outputs = []
    for row in rows.tolist():
        network.reset()
        outputs.append(network(row))
    return np.array(outputs)


class RegionPanel:
    """Draws each row in the colour of its label, with a ring if `model` misclassifies it."""

    def __init__(
        self, canvas: Canvas, theme: Theme, rect: Rect, projection: InputProjection, model: Model
    ) -> None:
        task = projection.task
        self._projection, self._plot = projection, rect.inset(10, 28, 10, 26)
        theme_colours = theme.positive, theme.negative, theme.accent, theme.gate, theme.muted
        palette = task.class_colours or (*theme_colours, *_EXTRA_COLOURS)
        colours = [palette[index % len(palette)] for index in range(len(task.class_names))]
        draw_card(canvas, rect, theme.panel)
        position = rect.get_point(0, 1) + 11 - 13j
        draw_label(canvas, position, projection.caption, theme.muted, 10, max_width=rect.width - 22)
        position = rect.get_point(0, 0) + 16 + 14j
        for name, colour in zip(task.class_names, colours, strict=True):
            if position.real < rect.right - 40:
                canvas.draw(Circle(position, 4.5, colour))
                max_width = rect.right - position.real - 16
                draw_label(canvas, position + 9, name, theme.foreground, 11, max_width=max_width)
                position += measure_label(canvas, name, 11) + 28

        outputs = evaluate_rows(model, projection.compute_grid_inputs())
        pixels = _render_regions(outputs, canvas.get_pixel_size(self._plot), colours, theme)
        image_rect = canvas.snap_rect(self._plot)
        canvas.draw(Bitmap(image_rect.centre, image_rect.size, pixels))

        indices = np.unique(np.linspace(0, len(task.rows) - 1, _MAX_POINT_COUNT).astype(int))
        predictions = task.predict_classes(evaluate_rows(model, task.rows[indices]))
        labels, radius = task.labels, min(9.0, max(3.0, 40 / len(indices) ** 0.5))
        for index, prediction in zip(indices, predictions, strict=True):
            position, label = self.get_row_position(index), labels[index]
            canvas.draw(Circle(position, radius * 1.1 + 1, theme.background))
            canvas.draw(Circle(position, radius, colours[label]))
            if prediction != label:
                canvas.draw(Circle(position, radius * 1.35 + 2, None, theme.foreground, 1.5))

    def get_row_position(self, index: int) -> complex:
        """Return the position of the row at `index`, in layout units."""
        x, y = self._projection.coordinates[index].tolist()
        return self._plot.get_point(x, 1 - y)


def _render_regions(
    outputs: FloatArray, size: tuple[int, int], colours: list[str], theme: Theme
) -> Pixels:
    """Return an image of `size` in which each pixel shows its class and that class's margin."""
    width, height = 2 * size[0], 2 * size[1]  # Supersampling antialiases the boundaries.
    outputs = np.nan_to_num(outputs).clip(-1e6, 1e6).astype(np.float32)
    if outputs.shape[1] == 1:
        outputs = np.hstack([1 - outputs, outputs])
    classes = np.zeros((height, width), np.intp)
    best = second = np.full((height, width), -np.inf, np.float32)
    for index, column in enumerate(outputs.T):
        grid = Image.fromarray(column.reshape(_GRID_SIZE[::-1]).copy())
        values = np.asarray(grid.resize((width, height), Image.Resampling.BILINEAR))
        classes[values > best] = index
        best, second = np.maximum(best, values), np.maximum(second, np.minimum(best, values))
    tint_count = len(_TINT_FRACTIONS)
    margin_levels = ((best - second) * tint_count).clip(0, tint_count - 1).astype(np.intp)
    tints = [mix_colours(theme.panel, colour, f) for colour in colours for f in _TINT_FRACTIONS]
    palette = np.array([(*parse_rgb(c), 255) for c in (*tints, theme.foreground)], np.uint8)
    entries = classes * tint_count + margin_levels
    is_boundary = classes[2:, 1:-1] != classes[:-2, 1:-1]
    is_boundary |= classes[1:-1, 2:] != classes[1:-1, :-2]
    entries[1:-1, 1:-1][is_boundary] = len(tints)
    return np.asarray(Image.fromarray(palette.take(entries, axis=0)).reduce(2))
