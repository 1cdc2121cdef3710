"""A training run: the champions of selected generations in sequence, over the learning curve."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from genomekit.errors import UsageError
from genomekit.model import Model
from genomekit.render.animation.animation import Painter, Scene, Segment
from genomekit.render.animation.panels import charts
from genomekit.render.animation.panels.cart import compute_x_range
from genomekit.render.animation.panels.header import Readout, format_score
from genomekit.render.animation.panels.network import NetworkPanel, compute_panel_layout
from genomekit.render.animation.scenes import common
from genomekit.render.animation.scenes.common import SceneOptions
from genomekit.render.animation.scenes.episode import RecordedEpisode, record_episodes
from genomekit.render.canvas.base import Canvas
from genomekit.render.network.scaling import inherit_input_scale
from genomekit.render.text import get_iteration_name
from genomekit.tasks.task import Task
from genomekit.training.history import Generation
from genomekit.training.run import Run

_DEFAULT_CHAMPION_COUNT = 6
_SECONDS_PER_CHAMPION = 2.5


def build_training_scene(run: Run, task: Task, options: SceneOptions) -> Scene:
    """Return a scene with one episode of `task` for each selected champion of `run`."""
    numbers, champions = select_champions(run, options, _DEFAULT_CHAMPION_COUNT)
    duration = options.seconds / len(numbers) if options.seconds else _SECONDS_PER_CHAMPION
    start, theme, iteration_name = options.start, options.theme, get_iteration_name(run.algorithm)
    episodes = [
        RecordedEpisode(champion, task, start + duration, options) for champion in champions[:-1]
    ]
    last_episodes, end_time = record_episodes(champions[-1:], [task], start + duration, options)
    episodes += last_episodes
    is_extended = end_time > start + duration
    durations = [duration] * (len(episodes) - 1) + [end_time - start if is_extended else duration]
    if episodes[0].rollout.task.is_deterministic:
        # The history may hold a shaped reward, so the champions are scored on the task itself.
        scores = [_create_score_readout(task.score(champion)) for champion in champions]
    else:  # A whole episode would differ from the one that is shown, and might never end.
        scores = [Readout("score", episode.format_score, True) for episode in episodes]
    subgraphs = [episode.subgraph for episode in episodes]
    x_range = compute_x_range([episode.rollout for episode in episodes], start)

    def draw_backdrop(index: int, canvas: Canvas) -> list[Painter]:
        rollout, subgraph, previous = episodes[index].rollout, subgraphs[index], max(index - 1, 0)
        title = f"{common.get_task_title(task)}: learning"
        notes = common.describe_fitness(task), subgraph.summary
        readouts = Readout(iteration_name, lambda _: str(numbers[index])), scores[index]
        layout = episodes[index].arrange_panels(canvas, charts.LEARNING_CURVE_HEIGHT)
        _, painters = common.begin_layout(
            canvas, options, title, notes, readouts, layout.header_right
        )
        if layout.charts:
            paint_curve = charts.draw_learning_curve(canvas, theme, layout.charts, run)
            span = numbers[previous], numbers[index]
            painters.append(lambda t: paint_curve(float(np.interp(t - start, (0, 0.5), span))))
        if layout.network:
            new_ids = [n for n in subgraph.node_ids if n not in subgraphs[previous].view.nodes]
            viewport = compute_panel_layout(canvas, layout.network, subgraphs)
            panel = NetworkPanel(canvas, theme, viewport, subgraph, new_ids)
            painters.append(panel.create_painter(rollout))
        return painters + episodes[index].draw_task(canvas, layout.task, x_range)

    segments = [Segment(start, s, partial(draw_backdrop, i)) for i, s in enumerate(durations)]
    return Scene(segments, episodes[-1].compute_scene_height(), has_terminal_state=is_extended)


def _create_score_readout(score: float) -> Readout:
    return Readout("episode score", lambda _: format_score(score), is_primary=True)


def select_champions(
    run: Run, options: SceneOptions, max_count: int
) -> tuple[list[int], list[Model]]:
    """Return the `generations` of `options`, or up to `max_count` along the curve, and champions.

    Raises:
        UsageError: `run` has no history, or lacks one of the generations.
    """
    generations = {generation.number: generation for generation in run.history}
    if not generations:
        raise UsageError("the run has no generations to animate")
    first, last, numbers = min(generations), max(generations), options.generations
    if numbers is None:
        spacing = np.geomspace if charts.has_early_convergence(run.history) else np.linspace
        targets = spacing(first, last, max_count).round().tolist()
        numbers = sorted({_find_nearest_champion(generations, target) for target in targets})
    if not len(numbers) or not generations.keys() >= set(numbers):
        gaps = "" if len(generations) > last - first else ", and among those that the run recorded"
        raise UsageError(f"generations must be from {first} to {last}{gaps}, not {list(numbers)}")
    # `train` selects `run.best` by validation, so it replaces the last generation's champion.
    champions = [
        run.best if number == last and not run.is_imported else generations[number].champion
        for number in numbers
    ]
    champions = inherit_run_scale(champions, run)
    return list(map(int, numbers)), list(map(options.apply_names, champions))


def inherit_run_scale(champions: Sequence[Model], run: Run) -> list[Model]:
    """Return `champions` with the input scale, which `train` records only in `run.best`."""
    return [
        model if run.is_imported else inherit_input_scale(model, run.best) for model in champions
    ]


def _find_nearest_champion(generations: Mapping[int, Generation], target: float) -> int:
    """Return the number nearest to `target` of a generation with a champion, or else the last."""
    numbers = sorted(generations, key=lambda number: abs(number - target))
    return next((n for n in numbers if generations[n].has_champion), max(numbers))
