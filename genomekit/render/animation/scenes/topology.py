"""The champion's network over the generations of a run, beside its fitness and size curves."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.ticker import MaxNLocator

from genomekit.errors import UsageError
from genomekit.model import Model
from genomekit.model.labels import apply_labels
from genomekit.render.animation.animation import Painter, Scene, Segment
from genomekit.render.animation.panels.charts import Chart, Curve
from genomekit.render.animation.panels.header import Readout, format_score
from genomekit.render.animation.panels.topology import TopologyPanel
from genomekit.render.animation.scenes import common
from genomekit.render.animation.scenes.training import inherit_run_scale
from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.rect import Rect
from genomekit.render.network.sequence import SubgraphSequence
from genomekit.render.text import get_iteration_name
from genomekit.render.theme import Theme
from genomekit.training.history import Generation, History
from genomekit.training.run import Run

_MAX_CHAMPION_COUNT = 40
_TARGET_SECONDS = 12.0
_MAX_CHAMPION_SECONDS = 1.0
_FINAL_PAUSE_SECONDS = 2.0
_CHART_WIDTH = 250.0


def build_topology_scene(run: Run, options: common.SceneOptions) -> Scene:
    """Return a scene with one segment for each selected champion of `run`.

    Raises:
        UsageError: No generation has a champion, or `options` select one that has none.
    """
    if options.start:
        raise UsageError(
            f"start must be 0 for kind='topology', not {options.start:g}: "
            "use generations to select what it shows"
        )
    if options.generations is None:
        generations = _sample_generations(run.history)
    else:
        generations = _get_generations(run.history, options.generations)
    champions = inherit_run_scale([generation.champion for generation in generations], run)
    champions = _label_champions(champions, options.input_names, options.output_names)
    sequence, theme = SubgraphSequence(champions), options.theme
    iteration_name = get_iteration_name(run.algorithm)
    numbers = [generation.number for generation in generations]
    durations = np.full(len(numbers), min(_TARGET_SECONDS / len(numbers), _MAX_CHAMPION_SECONDS))
    durations[-1] += _FINAL_PAUSE_SECONDS
    if options.seconds:
        durations *= options.seconds / durations.sum()
    has_guesses = any(model.provenance and model.provenance.guesses for model in champions)
    guess_notes = ["read with guessed options"] * has_guesses
    panel = TopologyPanel(sequence, theme)

    def draw_backdrop(index: int, canvas: Canvas) -> list[Painter]:
        subgraph, fitness = sequence.subgraphs[index], generations[index].best
        fitness_text = "unknown" if np.isnan(fitness) else format_score(fitness)
        readouts = [
            Readout(iteration_name, lambda _: str(numbers[index])),
            Readout("fitness", lambda _: fitness_text, is_primary=True),
        ]
        title, notes = "Evolution of the champion", [subgraph.summary, *guess_notes]
        area, painters = common.begin_layout(canvas, options, title, notes, readouts)
        has_network = options.is_visible("network")
        if options.is_visible("traces"):
            area, rect = area.split_right(_CHART_WIDTH if has_network else area.width)
            for chart in _draw_charts(canvas, theme, rect, run, numbers, sequence):
                chart.paint(numbers[index])
        if has_network:
            painters.append(panel.draw(canvas, area, index, float(durations.min())))
        return painters

    segments = [Segment(0, s, partial(draw_backdrop, i)) for i, s in enumerate(durations.tolist())]
    return Scene(segments, fps=20)


def _sample_generations(history: History) -> list[Generation]:
    """Return up to `_MAX_CHAMPION_COUNT` generations, evenly spaced among the champion changes."""
    first, last = history[0], history[-1]
    changes = [
        b for a, b in pairwise(history) if a.best_candidate is not b.best_candidate or b is last
    ]
    bounds = np.linspace(0, len(changes), _MAX_CHAMPION_COUNT, dtype=int)
    groups = [[first], *(changes[start:end] for start, end in pairwise(bounds))]
    # `has_champion` converts the network, so each group is searched from its end.
    matches = (next((g for g in reversed(group) if g.has_champion), None) for group in groups)
    return [generation for generation in matches if generation] or [last]


def _get_generations(history: History, numbers: Sequence[int]) -> list[Generation]:
    generations = {generation.number: generation for generation in history}
    if not len(numbers) or not generations.keys() >= set(numbers):
        raise UsageError(
            f"generations must be among the {len(history):,} that the run recorded, from "
            f"{history[0].number} to {history[-1].number}, not {list(numbers)}"
        )
    return [generations[number] for number in sorted(set(numbers))]


def _label_champions(
    champions: Sequence[Model], inputs: Sequence[str] | None, outputs: Sequence[str] | None
) -> list[Model]:
    """Apply the names, which must match the largest counts: without a config, those can vary."""
    apply_labels(max(champions, key=lambda model: model.input_count), inputs=inputs)
    apply_labels(max(champions, key=lambda model: model.output_count), outputs=outputs)
    return [
        apply_labels(m, inputs and inputs[: m.input_count], outputs and outputs[: m.output_count])
        for m in champions
    ]


def _draw_charts(
    canvas: Canvas,
    theme: Theme,
    rect: Rect,
    run: Run,
    numbers: Sequence[int],
    sequence: SubgraphSequence,
) -> list[Chart]:
    """Draw the fitness of `run` above the sizes that `sequence` has at generation `numbers`."""
    xs, best, mean = map(run.history.column, ("number", "best", "mean"))
    fitness_curves = [Curve(best, theme.accent, "best")]
    if np.isfinite(mean).any() and not np.array_equal(best, mean):
        fitness_curves.append(Curve(mean, theme.positive, "mean"))
    indexes = np.searchsorted(numbers, xs, "right") - 1
    counts = np.array([sequence.edge_counts, sequence.hidden_counts], float)
    edge_counts, hidden_counts = np.where(indexes < 0, np.nan, counts[:, indexes])
    size_curves = [
        Curve(edge_counts, theme.foreground, "connections"),
        Curve(hidden_counts, theme.gate, "hidden"),
    ]
    first, last = int(xs[0]), int(xs[-1])
    clearance = (last - first) * 0.14
    inner_ticks = MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]).tick_values(first, last + 1)
    tick_xs = {first, last, *(x for x in inner_ticks if first + clearance < x < last - clearance)}
    ticks = [(x, f"{x:.0f}") for x in sorted(tick_xs)]
    values = np.ma.masked_invalid([curve.values for curve in fitness_curves]).compressed()
    y_range = (values.min(), values.max()) if values.size else None
    upper, lower = rect.split_bottom(rect.height * 0.4)
    return [
        Chart(canvas, theme, upper, "fitness", xs, fitness_curves, y_range=y_range, ticks=ticks),
        Chart(canvas, theme, lower, "size", xs, size_curves, ticks=ticks),
    ]
