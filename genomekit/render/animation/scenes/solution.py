"""One network on its control task."""

from genomekit.model import Model
from genomekit.render.animation.animation import Painter, Scene, Segment
from genomekit.render.animation.panels import charts
from genomekit.render.animation.panels.cart import compute_x_range
from genomekit.render.animation.panels.header import CLOCK, Readout
from genomekit.render.animation.scenes import common
from genomekit.render.animation.scenes.common import SceneOptions
from genomekit.render.animation.scenes.episode import record_episodes
from genomekit.render.canvas.base import Canvas
from genomekit.render.network.viewport import count_label_rows
from genomekit.tasks.task import Task

_LABEL_SIZE = 9.0
"""Beside a task's frames, the score chart is drawn only if input names can keep this size."""


def build_solution_scene(model: Model, task: Task, options: SceneOptions) -> Scene:
    """Return the scene of one episode of `model` on `task`."""
    (episode,), end_time = record_episodes([model], [task], options.get_end_time(task), options)
    rollout, start, theme = episode.rollout, options.start, options.theme

    def draw_backdrop(canvas: Canvas) -> list[Painter]:
        title = model.name or common.get_task_title(task)
        notes = common.describe_fitness(task), episode.subgraph.summary
        readouts = CLOCK, Readout("score", episode.format_score, is_primary=True)
        layout = episode.arrange_panels(canvas, charts.TRACES_HEIGHT)
        if episode.aspect_ratio:
            stacked = episode.arrange_panels(canvas, charts.STACKED_TRACES_HEIGHT)
            row_count = len(episode.subgraph.view.get_ids("input"))
            if not stacked.network or count_label_rows(stacked.network, _LABEL_SIZE) >= row_count:
                layout = stacked
        _, painters = common.begin_layout(
            canvas, options, title, notes, readouts, layout.header_right
        )
        if layout.charts:
            painters += charts.draw_traces(
                canvas, theme, layout.charts, rollout, start, episode.output_names
            )
        if layout.network:
            painters.append(episode.draw_network(canvas, theme, layout.network))
        x_range = compute_x_range([rollout], start)
        return painters + episode.draw_task(canvas, layout.task, x_range)

    segment = Segment(start, options.compute_duration(end_time, rollout.seconds), draw_backdrop)
    return Scene([segment], episode.compute_scene_height(), has_terminal_state=rollout.is_finished)
