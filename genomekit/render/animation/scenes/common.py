"""The options, labels and header layout that scenes share."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from genomekit.errors import GenomekitWarning, UsageError
from genomekit.model import Model
from genomekit.model.labels import apply_labels
from genomekit.render.animation.animation import Painter
from genomekit.render.animation.panels import header
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.network.viewport import VisibleSubgraph
from genomekit.render.theme import Theme
from genomekit.tasks.gym_names import make_numbered_names
from genomekit.tasks.task import ControlTask, Task

PANELS = ("header", "network", "traces", "trail")


@dataclass(frozen=True)
class SceneOptions:
    """The validated arguments of `animate`."""

    start: float
    seconds: float | None
    theme: Theme
    title: str | None
    hidden_panels: frozenset[str]
    labels: Sequence[str] | None
    generations: Sequence[int] | None
    frame_seconds: float = 0.02
    """The simulated time between two frames."""
    input_names: Sequence[str] | None = None
    output_names: Sequence[str] | None = None

    def is_visible(self, panel: str) -> bool:
        """Return whether `panel`, one of `PANELS`, is drawn."""
        return panel not in self.hidden_panels

    def apply_names(self, model: Model) -> Model:
        """Return `model` with `input_names` and `output_names` as its labels, where given."""
        return apply_labels(model, self.input_names, self.output_names)

    def get_end_time(self, task: Task, default_seconds: float = 6.0) -> float:
        """Return the simulated end time. `default_seconds` is doubled if `task` has pulses."""
        default_seconds *= 2 if isinstance(task, ControlTask) and task.pulses else 1
        return self.start + (self.seconds or default_seconds)

    def compute_duration(self, end_time: float, episode_seconds: float) -> float:
        """Return the seconds from `start` to the earlier of `end_time` and `episode_seconds`.

        Raises:
            UsageError: The episode ends before `start`.
        """
        episode_end = f"the episode ends at {episode_seconds:.4g} s"
        if episode_seconds <= self.start:
            raise UsageError(f"start={self.start:g} leaves nothing to animate: {episode_end}")
        if self.seconds and episode_seconds < end_time - 1e-6:
            message = f"the animation is shorter than seconds={self.seconds:g}: {episode_end}"
            warnings.warn(message, GenomekitWarning, stacklevel=2)
        return min(end_time, episode_seconds) - self.start


def build_labelled_subgraph(model: Model, task: Task) -> VisibleSubgraph:
    """Return the visible subgraph of `model`, with the names of `task` for missing labels."""
    return VisibleSubgraph(apply_task_names(model, task))


def apply_task_names(model: Model, task: Task) -> Model:
    """Return `model` with the names of `task` for missing labels.

    Raises:
        InputError: `model` has the wrong number of inputs or outputs for `task`.
    """
    task.check_compatibility(model)
    # A label such as "observation 0" says no more than a missing one.
    sides = zip(
        (model.input_labels, model.output_labels),
        (task.input_names, task.output_names),
        make_numbered_names(model.input_count, model.output_count),
        strict=True,
    )
    input_and_output_labels = [
        [
            label if label and label != numbered_name else name
            for label, name, numbered_name in zip_longest(labels, names, numbered_names)
        ]
        if len(names) == len(numbered_names)
        else None
        for labels, names, numbered_names in sides
    ]
    return apply_labels(model, *input_and_output_labels)


def get_task_title(task: Task) -> str:
    """Return the heading for `task`: its `title`, or its name without any directory."""
    return task.title or Path(task.name).name


def describe_fitness(task: Task) -> str:
    """Return the subtitle note for the fitness of `task`, or "" if it has none."""
    return f"{task.fitness} fitness" if task.fitness else ""


def get_panel_area(canvas: Canvas, options: SceneOptions) -> Rect:
    """Return the part of `canvas` that is within the margins and below any header."""
    area = canvas.bounds.inset(*[header.MARGIN] * 4)
    return area._replace(top=header.HEADER_HEIGHT) if options.is_visible("header") else area


def begin_layout(
    canvas: Canvas,
    options: SceneOptions,
    default_title: str,
    notes: Sequence[str],
    readouts: Sequence[header.Readout],
    header_right: float | None = None,
) -> tuple[Rect, list[Painter]]:
    """Draw the header unless `options` hide it. Return the remaining area and the painters."""
    area = get_panel_area(canvas, options)
    if not options.is_visible("header"):
        return area, []
    title, subtitle = options.title or default_title, " · ".join(filter(None, notes))
    return area, [
        header.draw_header(canvas, options.theme, title, subtitle, readouts, header_right)
    ]
