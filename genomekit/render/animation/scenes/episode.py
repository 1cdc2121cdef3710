"""One recorded episode of a network, and the panels that show it."""

from collections.abc import Sequence
from functools import cached_property

from genomekit.errors import UsageError
from genomekit.model import Model
from genomekit.model.labels import get_input_names, get_output_names
from genomekit.render.animation.animation import DEFAULT_HEIGHT, Painter
from genomekit.render.animation.episode_frames import (
    EpisodeFrames,
    ReplayedFrames,
    StoredFrames,
    has_frames,
)
from genomekit.render.animation.interpolation import count_steps
from genomekit.render.animation.panels import header
from genomekit.render.animation.panels.cart import CartPanel, Interval
from genomekit.render.animation.panels.frames import FramePanel, measure_aspect_ratio
from genomekit.render.animation.panels.network import NetworkPanel, compute_panel_layout
from genomekit.render.animation.panels.signals import draw_signals
from genomekit.render.animation.scenes import layout
from genomekit.render.animation.scenes.common import SceneOptions, apply_task_names, get_panel_area
from genomekit.render.animation.scenes.layout import EpisodeLayout
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.network.viewport import VisibleSubgraph
from genomekit.render.theme import Theme
from genomekit.tasks.data.supervised import SupervisedTask
from genomekit.tasks.rollout import record_rollout
from genomekit.tasks.task import ControlTask, Task

MAX_WHOLE_EPISODE_SECONDS = 20.0
"""Without `seconds`, an episode that ends within this time after `start` is shown to its end."""


class RecordedEpisode:
    """`model` on `task` up to `end_time`, with the values of its visible nodes and any frames."""

    def __init__(self, model: Model, task: Task, end_time: float, options: SceneOptions) -> None:
        if isinstance(task, SupervisedTask):
            raise UsageError(
                f"a comparison requires a task with episodes, but {task.name} is a dataset: "
                "animate one network at a time"
            )
        if not isinstance(task, ControlTask):
            raise UsageError(
                f"task {task.name} has no visualization, since it only returns a score. Pass a "
                "Gymnasium environment, a ControlTask or a dataset, or use a Recorder in your loop."
            )
        if task.cart_geometry and not task.state_names:
            raise UsageError(f"task {task.name} has cart_geometry, so it requires state_names")
        labelled = apply_task_names(model, task)
        self.subgraph = VisibleSubgraph(labelled)
        self.input_names, self.output_names = get_input_names(labelled), get_output_names(labelled)
        self._options, self._stored_frames = options, None
        self._has_frames = not task.cart_geometry and has_frames(task)
        if self._has_frames and not task.is_deterministic:
            stride = max(1, count_steps(options.frame_seconds, task.step_seconds))
            self._stored_frames = StoredFrames(
                count_steps(options.start, task.step_seconds), stride
            )
        capture_frame = self._stored_frames.capture_frame if self._stored_frames else None
        self.rollout = record_rollout(model, task, end_time, self.subgraph.node_ids, capture_frame)
        scores = self.rollout.scores
        self._has_integer_scores = scores[-1] != 0 and all(map(float.is_integer, scores))

    def format_score(self, time: float) -> str:
        """Return the cumulative score at `time` as text."""
        scores, step = self.rollout.scores, count_steps(time, self.rollout.task.step_seconds)
        return header.format_score(scores[min(step, len(scores) - 1)], self._has_integer_scores)

    def draw_network(self, canvas: Canvas, theme: Theme, rect: Rect) -> Painter:
        """Draw the network panel in `rect`, and return its painter."""
        viewport = compute_panel_layout(canvas, rect, [self.subgraph])
        return NetworkPanel(canvas, theme, viewport, self.subgraph).create_painter(self.rollout)

    @cached_property
    def aspect_ratio(self) -> float | None:
        """The width of the task's own frames divided by their height, if it has any."""
        return measure_aspect_ratio(self._open_frames()) if self._has_frames else None

    def compute_scene_height(self) -> int:
        """Return the height of a scene of this episode alone, in layout units."""
        if self.aspect_ratio is None:
            return DEFAULT_HEIGHT
        is_visible = self._options.is_visible
        return layout.compute_frame_scene_height(
            self.aspect_ratio,
            has_header=is_visible("header"),
            has_panels=is_visible("network") or is_visible("traces"),
        )

    def arrange_panels(self, canvas: Canvas, charts_height: float) -> EpisodeLayout:
        """Divide `canvas` among the visible panels, of which the charts get `charts_height`."""
        area = get_panel_area(canvas, self._options)
        has_network, has_traces = map(self._options.is_visible, ("network", "traces"))
        if self.aspect_ratio:
            return layout.arrange_frame_panels(
                area, self.aspect_ratio, charts_height * has_traces, has_network=has_network
            )
        area, charts = area.split_bottom(charts_height) if has_traces else (area, None)
        if not has_network:
            return EpisodeLayout(area, None, charts, area.right)
        if geometry := self.rollout.task.cart_geometry:
            is_long_chain = geometry.is_chain and len(geometry.rod_lengths) > 1
            network_fraction = 0.34 if is_long_chain else 0.4
        elif has_traces:
            network_fraction = 0.5
        else:
            return EpisodeLayout(None, area, None, area.right)
        return EpisodeLayout(*area.split_right(area.width * network_fraction), charts, area.right)

    def draw_task(self, canvas: Canvas, rect: Rect | None, x_range: Interval) -> list[Painter]:
        """Draw the cart over `x_range`, or the frames, or the signals. Return the painters."""
        options, rollout = self._options, self.rollout
        if rect is None:
            return []
        if geometry := rollout.task.cart_geometry:
            panel = CartPanel(canvas, options.theme, rect, geometry, x_range)
            return [panel.create_painter(rollout, has_trail=options.is_visible("trail"))]
        if self._has_frames:
            return [FramePanel(canvas, options.theme, rect, rollout, self._open_frames()).paint]
        return [draw_signals(canvas, options.theme, rect, rollout, options.start, self.input_names)]

    def _open_frames(self) -> EpisodeFrames:
        return self._stored_frames or ReplayedFrames(self.rollout)


def record_episodes(
    models: Sequence[Model], tasks: Sequence[Task], end_time: float, options: SceneOptions
) -> tuple[list[RecordedEpisode], float]:
    """Record each of `models` on its entry in `tasks`. Return the episodes and their end time.

    Without `options.seconds`, `end_time` is extended to the end of each episode that is over
    within `MAX_WHOLE_EPISODE_SECONDS`.
    """
    limit = end_time if options.seconds else options.start + MAX_WHOLE_EPISODE_SECONDS
    episodes = [RecordedEpisode(m, t, limit, options) for m, t in zip(models, tasks, strict=True)]
    if not options.seconds:
        ends = [episode.rollout.seconds for episode in episodes if episode.rollout.is_finished]
        end_time = max([end_time, *ends])
        for episode in episodes:
            episode.rollout = episode.rollout.truncate(end_time)
    return episodes, end_time
