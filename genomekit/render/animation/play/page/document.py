"""Assembles the page of a game."""

from dataclasses import asdict
from html import escape

from genomekit.errors import UsageError
from genomekit.graph.conversion import to_genome
from genomekit.model import Model
from genomekit.render.animation.panels.cart import ARROW_SECONDS, TRAIL_SECONDS, CartPanel
from genomekit.render.animation.panels.network import NetworkPanel, compute_panel_layout
from genomekit.render.animation.play.game import CONTROLS
from genomekit.render.animation.play.page.physics_script import generate_physics_script
from genomekit.render.animation.scenes.common import (
    build_labelled_subgraph,
    describe_fitness,
    get_task_title,
)
from genomekit.render.canvas.shapes import Group, Line
from genomekit.render.canvas.svg import SvgCanvas
from genomekit.render.network.viewport import VisibleSubgraph
from genomekit.render.text import sanitize_text
from genomekit.render.theme import Theme
from genomekit.render.web.document import build_document
from genomekit.render.web.network_script import generate_genome_script
from genomekit.tasks.control.pendulum.task import DoublePendulum, Pendulum
from genomekit.tasks.task import Task

_SCRIPT_NAMES = "game.js", "scene.js", "network_panel.js", "controls.js", "main.js"
_NETWORK_PANEL_SIZE = 370 + 330j


def build_game_page(task: Task, model: Model | None, theme: Theme) -> str:
    """Return the page on which `model`, or else the visitor, controls `task`.

    Raises:
        UsageError: `task` is not one of the two built-in pendulums.
        InputError: `model` has the wrong number of inputs or outputs.
        UnsettledError: `model` was loaded for its structure only.
    """
    # A subclass may change its episodes in ways that the translated functions do not show.
    if not isinstance(task, Pendulum) or type(task) not in (Pendulum, DoublePendulum):
        raise UsageError(f"a page requires the task pendulum or double-pendulum, not {task.name}")
    script, network_svg, output_index, summary = generate_physics_script(task), "", None, ""
    if model is not None:
        subgraph = build_labelled_subgraph(model, task)
        script += generate_genome_script(to_genome(model), subgraph.node_ids)
        network_svg, summary = _draw_network(subgraph, theme), subgraph.summary
        output_index = subgraph.node_ids.index(subgraph.output_ids[0])
    title, reach = get_task_title(task), task.cart_geometry.reach
    notes = [model.name if model else None, summary, describe_fitness(task)]
    # Text would be too small if a phone scaled down the wide scene, so it has its own.
    sizes = complex(800, 270 + 120 * reach), complex(370, 110 + 110 * reach)
    scenes = [_SceneBackdrop(task, size, theme) for size in sizes]
    return build_document(
        __package__,
        title=title,
        theme=theme,
        markup={
            "title": escape(title),
            "subtitle": escape(sanitize_text(" · ".join(filter(None, notes)))),
            "scenes": "".join(scene.svg for scene in scenes),
            "network": network_svg,
        },
        page_data={
            "task": {
                "initialState": task.initial_state,
                "pulses": task.pulses,
                "maxStepCount": task.max_step_count,
                "stepSeconds": task.step_seconds,
            },
            "geometry": asdict(task.cart_geometry),
            "controls": CONTROLS._asdict(),
            "scenes": [scene.describe_transform() for scene in scenes],
            "trailSeconds": TRAIL_SECONDS,
            "arrowSeconds": ARROW_SECONDS,
            "outputIndex": output_index,
        },
        generated_script=script,
        script_names=_SCRIPT_NAMES,
    )


def _draw_network(subgraph: VisibleSubgraph, theme: Theme) -> str:
    """Return the network panel, in which `data-index` is that of the value that lights a shape."""
    canvas = SvgCanvas(_NETWORK_PANEL_SIZE, theme.background, f"Network: {subgraph.summary}")
    layout = compute_panel_layout(canvas, canvas.bounds, [subgraph])
    panel = NetworkPanel(canvas, theme, layout, subgraph)
    for shape, index in panel.list_shapes([1.0] * len(subgraph.node_ids)):
        is_outline = not isinstance(shape, Line) and shape.radius == layout.radius
        canvas.draw_group(Group([shape], data={} if is_outline else {"index": index}))
    return canvas.encode()


class _SceneBackdrop(CartPanel):
    """The rail, grid and scoring zone as `svg`. The page adds the parts that move."""

    def __init__(self, task: Pendulum, size: complex, theme: Theme) -> None:
        canvas = SvgCanvas(size, theme.background, "A pendulum on a cart")
        max_x = task.cart_geometry.rail_half_length + 0.2
        super().__init__(canvas, theme, canvas.bounds, task.cart_geometry, (-max_x, max_x))
        self.svg = canvas.encode()

    def describe_transform(self) -> dict[str, float]:
        """Return the position of the origin, the units per metre, and the scale of the parts."""
        origin = self._origin
        return {
            "x": origin.real,
            "y": origin.imag,
            "scale": self._scale,
            "partScale": self._part_scale,
        }
