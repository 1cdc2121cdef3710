"""Networks on a dataset: during training, or one with a probe that visits rows."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Protocol

import numpy as np

from genomekit.errors import UsageError
from genomekit.model import Model
from genomekit.model.arrays import FloatArray, IntArray
from genomekit.render.animation.animation import Painter, Scene, Segment
from genomekit.render.animation.panels import charts, network
from genomekit.render.animation.panels.fit import FitView
from genomekit.render.animation.panels.header import Readout
from genomekit.render.animation.panels.regions import Probe, RegionView
from genomekit.render.animation.scenes import common
from genomekit.render.animation.scenes.common import SceneOptions
from genomekit.render.animation.scenes.training import select_champions
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.text import get_iteration_name
from genomekit.render.theme import Theme
from genomekit.runtime.network import Network
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.training.run import Run

_TRAINING_SECONDS = 7.0
_MAX_CHAMPION_COUNT = 90
_MIN_FINAL_FRACTION = 0.2
"""The part of a training animation that shows the final champion."""
_MAX_PROBED_ROW_COUNT = 8
_SECONDS_PER_ROW = 1.25
_NETWORK_FRACTION = 0.4


class DatasetView(Protocol):
    """The picture and the readouts of one kind of dataset."""

    @property
    def row_order(self) -> IntArray:
        """The indices of all rows, in the order in which a probe visits them."""

    def measure_score(self, model: Model) -> Readout:
        """Return the readout of the score of `model` on the scored rows."""

    def describe_prediction(self, model: Model, locate_probe: Callable[[float], Probe]) -> Readout:
        """Return the readout of what `model` predicts at the probe."""

    def draw_panel(
        self, canvas: Canvas, theme: Theme, rect: Rect, model: Model
    ) -> Callable[[Probe], None]:
        """Draw `model` on the dataset in `rect`, and return a function that draws a probe."""


def build_dataset_training_scene(run: Run, task: SupervisedTask, options: SceneOptions) -> Scene:
    """Return a scene with the decision regions or the fit of each selected champion of `run`."""
    numbers, champions = select_champions(run, options, _MAX_CHAMPION_COUNT)
    view, theme = _create_view(task, champions, options), options.theme
    subgraphs = [common.build_labelled_subgraph(champion, task) for champion in champions]
    get_layout = lru_cache(maxsize=1)(partial(network.compute_panel_layout, subgraphs=subgraphs))
    iteration_name = get_iteration_name(run.algorithm)

    def draw_backdrop(index: int, canvas: Canvas) -> list[Painter]:
        number, champion, subgraph = numbers[index], champions[index], subgraphs[index]
        title, notes = f"{common.get_task_title(task)}: learning", [run.algorithm, subgraph.summary]
        readouts = Readout(iteration_name, lambda _: str(number)), view.measure_score(champion)
        area, painters = common.begin_layout(canvas, options, title, notes, readouts)
        if options.is_visible("traces"):
            area, rect = area.split_bottom(charts.LEARNING_CURVE_HEIGHT)
            charts.draw_learning_curve(canvas, theme, rect, run)(number)
        if options.is_visible("network"):
            area, rect = area.split_right(area.width * _NETWORK_FRACTION)
            network.NetworkPanel(canvas, theme, get_layout(canvas, rect), subgraph).paint_weights()
        view.draw_panel(canvas, theme, area, champion)
        return painters

    total, earlier_count = options.seconds or _TRAINING_SECONDS, len(numbers) - 1
    final = total * max(_MIN_FINAL_FRACTION, 1 / len(numbers))
    durations = [*((total - final) / earlier_count for _ in range(earlier_count)), final]
    return Scene([Segment(0, d, partial(draw_backdrop, i)) for i, d in enumerate(durations)], 500)


def build_dataset_scene(model: Model, task: SupervisedTask, options: SceneOptions) -> Scene:
    """Return a scene in which a probe moves between rows of `task` as the input of `model`."""
    view, theme = _create_view(task, [model], options), options.theme
    subgraph, evaluator = common.build_labelled_subgraph(model, task), Network(model)
    positions = np.linspace(0, len(task.rows) - 1, _MAX_PROBED_ROW_COUNT).astype(int)
    indices = view.row_order[np.unique(positions)]
    duration = options.seconds or _SECONDS_PER_ROW * len(indices)

    def trace_nodes(row: FloatArray) -> FloatArray:
        evaluator.reset()
        values = evaluator.trace(row)
        return np.array([values.get(node_id, 0.0) for node_id in subgraph.node_ids])

    def locate_probe(time: float) -> Probe:
        """Return the probe, which rests on a row for half of the time."""
        step, phase = divmod(time / duration * len(indices), 1)
        fraction = max(0.0, 2 * phase - 1)
        source, target = (indices[(int(step) + offset) % len(indices)] for offset in (0, 1))
        return Probe(source, target, fraction * fraction * (3 - 2 * fraction))

    def trace_probe(time: float) -> FloatArray:
        return trace_nodes(locate_probe(time).interpolate(task.rows))

    def draw_backdrop(canvas: Canvas) -> list[Painter]:
        title = model.name or common.get_task_title(task)
        readouts = view.describe_prediction(model, locate_probe), view.measure_score(model)
        area, painters = common.begin_layout(canvas, options, title, [subgraph.summary], readouts)
        if options.is_visible("network"):
            area, rect = area.split_right(area.width * _NETWORK_FRACTION)
            layout = network.compute_panel_layout(canvas, rect, [subgraph])
            panel = network.NetworkPanel(canvas, theme, layout, subgraph)
            peaks = network.compute_peaks(
                np.array([trace_nodes(row) for row in task.rows[indices]])
            )
            get_levels = partial(network.compute_brightness, peaks=peaks)
            painters.append(lambda t: panel.paint(get_levels(trace_probe(t))))
        paint_probe = view.draw_panel(canvas, theme, area, model)
        return [*painters, lambda time: paint_probe(locate_probe(time))]

    return Scene([Segment(0, duration, draw_backdrop)])


def _create_view(
    task: SupervisedTask, models: Sequence[Model], options: SceneOptions
) -> DatasetView:
    if options.start:
        raise UsageError(f"start must be 0, not {options.start}: a dataset has no episodes")
    return RegionView(task) if task.class_names else FitView(task, models)
