"""A population on one rail, with its best member in front."""

from collections.abc import Sequence

from genomekit.errors import UsageError
from genomekit.graph.table import GenomeTable
from genomekit.model import Model
from genomekit.model.arrays import FloatArray
from genomekit.render.animation.animation import Painter, Scene, Segment
from genomekit.render.animation.panels.cart import CartPanel
from genomekit.render.animation.panels.header import CLOCK, Readout
from genomekit.render.animation.scenes import common
from genomekit.render.animation.scenes.common import SceneOptions
from genomekit.render.animation.scenes.episode import record_episodes
from genomekit.render.canvas.base import Canvas
from genomekit.runtime.batch import NetworkBatch
from genomekit.tasks.scoring import score
from genomekit.tasks.task import ControlTask, Task


class PopulationSimulation:
    """Steps one episode per model on demand, since recording them all would exhaust memory."""

    _step_count: int
    _previous_states: FloatArray
    _states: FloatArray

    def __init__(self, genomes: GenomeTable, task: ControlTask) -> None:
        self._networks, self._task = NetworkBatch(genomes), task
        self._restart_episodes()

    def compute_states(self, time: float) -> FloatArray:
        """Return the interpolated state at `time` of each episode that is still running."""
        position = time / self._task.step_seconds
        if position < self._step_count - 1:
            self._restart_episodes()
        while self._step_count < position:
            episodes = self._episodes
            episodes.step(self._networks(episodes.observe(), mask=~episodes.done))
            self._previous_states, self._states = self._states, episodes.states.copy()
            self._step_count += 1
        overshoot = self._step_count - position
        states: FloatArray = self._states + (self._previous_states - self._states) * overshoot
        return states[~self._episodes.done]

    def _restart_episodes(self) -> None:
        self._networks.reset()
        self._episodes = self._task.start_batch(len(self._networks))
        self._states = self._episodes.states.copy()
        self._previous_states, self._step_count = self._states, 0


def build_population_scene(
    models: Sequence[Model], task: Task, generation: int | None, options: SceneOptions
) -> Scene:
    """Return the scene of all `models` on `task`. Raise `UsageError` if it has no cart."""
    if not isinstance(task, ControlTask) or (geometry := task.cart_geometry) is None:
        raise UsageError(f"kind='population' requires a task with a cart, but {task.name} has none")
    best_model = models[int(score(models, task).argmax())]
    (best,), end_time = record_episodes(
        [best_model], [task], options.get_end_time(task, 4.0), options
    )
    max_x = geometry.rail_half_length + geometry.reach + 0.1

    def draw_backdrop(canvas: Canvas) -> list[Painter]:
        title = common.get_task_title(task) + (f", generation {generation}" if generation else "")
        note = f"{len(models):,} networks at once, the best in front"
        notes = common.describe_fitness(task), note
        readouts = CLOCK, Readout("score of the best", best.format_score, True, width=124)
        area, painters = common.begin_layout(canvas, options, title, notes, readouts)
        panel = CartPanel(canvas, options.theme, area, geometry, (-max_x, max_x))
        simulation = PopulationSimulation(GenomeTable.from_models(models), task)
        painters.append(lambda time: panel.paint_population(simulation.compute_states(time)))
        has_trail = options.is_visible("trail")
        return [*painters, panel.create_painter(best.rollout, has_trail=has_trail)]

    duration = options.compute_duration(end_time, best.rollout.seconds)
    height = 450 if geometry.reach > 1 else 350
    # Nearly every pixel changes in every frame, so 50 fps would make a very large file.
    return Scene([Segment(options.start, duration, draw_backdrop)], height, fps=25)
