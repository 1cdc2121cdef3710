"""Several networks in a grid."""

import math
from collections.abc import Sequence

from genomekit.errors import UsageError
from genomekit.model import Model
from genomekit.render.animation.animation import (
    DEFAULT_HEIGHT,
    LAYOUT_WIDTH,
    Painter,
    Scene,
    Segment,
)
from genomekit.render.animation.panels.cart import compute_x_range
from genomekit.render.animation.panels.header import CLOCK, HEADER_HEIGHT, MARGIN
from genomekit.render.animation.panels.style import draw_label, draw_value
from genomekit.render.animation.scenes import common
from genomekit.render.animation.scenes.common import SceneOptions
from genomekit.render.animation.scenes.episode import RecordedEpisode, record_episodes
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import GAP, Rect
from genomekit.render.theme import Theme
from genomekit.tasks.task import Task

_MAX_NETWORK_COUNT = 16
_CAPTION_HEIGHT = 26.0
_NETWORK_HEIGHT_BELOW_FRAMES = 140.0
_MAX_FRAME_HEIGHT = 780.0


def build_comparison_scene(
    models: Sequence[Model], tasks: Sequence[Task], options: SceneOptions
) -> Scene:
    """Return a scene with one cell for each of `models`, on its entry in `tasks`."""
    count = len(models)
    if count > _MAX_NETWORK_COUNT:
        raise UsageError(
            f"a comparison takes at most {_MAX_NETWORK_COUNT} networks, not {count}: "
            "use kind='population'"
        )
    labels = _infer_labels(models, tasks) if options.labels is None else options.labels
    if isinstance(labels, str) or len(labels) != count:
        raise UsageError(f"expected a list of {count} labels, one per network, not {labels!r}")
    end_time = max(map(options.get_end_time, tasks))
    episodes, end_time = record_episodes(models, tasks, end_time, options)
    column_count = count if count <= 3 else math.ceil(math.sqrt(count))
    row_count = math.ceil(count / column_count)
    has_networks = row_count == 1 and options.is_visible("network")
    aspect_ratios = [episode.aspect_ratio for episode in episodes if episode.aspect_ratio]
    max_network_height = _NETWORK_HEIGHT_BELOW_FRAMES if aspect_ratios else math.inf

    def draw_backdrop(canvas: Canvas) -> list[Painter]:
        title = " and ".join(dict.fromkeys(map(common.get_task_title, tasks)))
        notes = [f"{count} networks side by side"]
        area, painters = common.begin_layout(canvas, options, title, notes, [CLOCK])
        x_range = compute_x_range([episode.rollout for episode in episodes], options.start)
        cells = area.split_grid(column_count, row_count)
        for cell, episode, label in zip(cells, episodes, labels, strict=False):
            painters.append(_draw_caption(canvas, options.theme, cell, str(label), episode))
            cell = cell.inset(0, _CAPTION_HEIGHT, 0, 0)
            if has_networks:
                cell, rect = cell.split_bottom(min(cell.height * 0.47, max_network_height))
                painters.append(episode.draw_network(canvas, options.theme, rect))
            painters += episode.draw_task(canvas, cell, x_range)
        return painters

    duration = options.compute_duration(end_time, max(e.rollout.seconds for e in episodes))
    if aspect_ratios:
        cell_width = (LAYOUT_WIDTH - 2 * MARGIN + GAP) / column_count - GAP
        frame_height = min(cell_width / min(aspect_ratios), _MAX_FRAME_HEIGHT / row_count)
        row_height = frame_height + GAP + (max_network_height + GAP if has_networks else 0)
    else:
        row_height = 480 / column_count
    height = round((HEADER_HEIGHT + 2 + row_count * (_CAPTION_HEIGHT + row_height)) / 2) * 2
    height = DEFAULT_HEIGHT if has_networks and not aspect_ratios else height
    is_finished = all(episode.rollout.is_finished for episode in episodes)
    segment = Segment(options.start, duration, draw_backdrop)
    return Scene([segment], height, has_terminal_state=is_finished)


def _infer_labels(models: Sequence[Model], tasks: Sequence[Task]) -> list[str]:
    """Return the model names if they are distinct, else the fitness names, else numbers."""
    for labels in ([model.name for model in models], [task.fitness for task in tasks]):
        if len(set(labels) - {None}) == len(models):
            return list(map(str, labels))
    return [f"network {number}" for number in range(1, len(models) + 1)]


def _draw_caption(
    canvas: Canvas, theme: Theme, cell: Rect, label: str, episode: RecordedEpisode
) -> Painter:
    left, right = cell.get_point(0, 0) + 6 + 12j, cell.get_point(1, 0) - 6 + 12j
    draw_label(canvas, left, label, theme.foreground, 14, bold=True, max_width=cell.width - 70)
    return lambda t: draw_value(canvas, right, episode.format_score(t), theme.accent, 14, bold=True)
