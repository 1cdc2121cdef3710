"""Rendering of overlay frames: everything is rasterized once, and a frame only blends colours."""

import numpy as np
from PIL import Image

from genomekit.model import Genome, Model
from genomekit.model.arrays import FloatArray
from genomekit.render.animation.overlay.background import render_underlay
from genomekit.render.animation.overlay.subgraph import build_subgraph, should_use_grid
from genomekit.render.animation.overlay.tiles import TilePanel
from genomekit.render.animation.panels.network import (
    BRIGHTNESS_LEVELS,
    NetworkPanel,
    compute_panel_layout,
    quantize_brightness,
)
from genomekit.render.canvas.masks import MaskShape, MaskStack, get_shape_rgba
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.shapes import ANCHOR_FRACTIONS, Line, Pixels, Shape, Text
from genomekit.render.diagram.input_grid import GridCells, arrange_row_cells
from genomekit.render.theme import Theme
from genomekit.runtime.network import CallTrace

_REFERENCE_SIZE, _MIN_LAYOUT_SIZE = (320, 240), (200, 120)
"""In pixels. Text keeps its size between the two, and outside them the picture is scaled."""
_MIN_TEXT_PIXELS = 5


class OverlayRenderer:
    """Draws calls of `model` in `size` pixels. `cells` arranges the inputs if they are an image."""

    def __init__(
        self,
        model: Model,
        size: tuple[int, int],
        theme: Theme,
        background: tuple[int, ...],
        cells: GridCells | None,
    ) -> None:
        canvas = _DeferredTextCanvas(size, _choose_scale(size))
        self._is_image = cells is not None
        if cells is None and should_use_grid(model, canvas.bounds):
            cells = arrange_row_cells(model.input_count)
        subgraph = build_subgraph(model, canvas.bounds, has_grid=cells is not None)
        input_ids = model.inputs if isinstance(model, Genome) else tuple(range(model.input_count))
        tiles = None if cells is None else TilePanel(canvas, theme, subgraph.view, cells, input_ids)
        ports = tiles.ports if tiles else None
        layout = compute_panel_layout(canvas, canvas.bounds, [subgraph], ports)
        panel = NetworkPanel(canvas, theme, layout, subgraph, has_card=False)
        self._pixels, self._tiles, self.update_seconds = canvas.pixels, tiles, panel.update_seconds

        # The values of a call are those of all inputs, then of the outputs, then of other nodes.
        self._traced_ids = [*subgraph.output_ids] + [
            node.id
            for node in subgraph.view.get_nodes("input", "constant", "hidden")
            if node.role != "input" or not node.is_identity
        ]
        value_indexes = {n: index for index, n in enumerate([*input_ids, *self._traced_ids])}
        self._inputs = slice(model.input_count)
        self._outputs = slice(model.input_count, model.input_count + model.output_count)
        self._peaks = np.ones(model.input_count + len(self._traced_ids))

        node_count = len(subgraph.node_ids)
        variants = [panel.list_shapes([level] * node_count) for level in BRIGHTNESS_LEVELS.tolist()]
        self._value_indexes = np.array(
            [value_indexes[subgraph.node_ids[i]] for _, i in variants[0]]
        )
        self._shape_indexes = np.arange(len(variants[0]))
        self._colours = np.array(
            [[get_shape_rgba(shape) for shape, _ in shapes] for shapes in variants], np.uint8
        )
        shapes: list[MaskShape] = [shape for shape, _ in variants[0]]
        shapes += tiles.leaders if tiles else []
        shapes += canvas.list_label_shapes(theme.panel)
        rings = [panel.make_output_ring(index) for index in range(model.output_count)]
        rings = rings if len(rings) > 1 else []
        self._first_ring_index = len(shapes)
        shapes += rings
        self._masks = MaskStack(shapes, size, canvas.scale)
        self._frame_colours = np.array([get_shape_rgba(shape) for shape in shapes], np.uint8)

        static_image = Image.fromarray(canvas.pixels.copy())
        self._frame_colours[self._first_ring_index :, 3] = 0
        self._draw_values(np.zeros_like(self._peaks))
        underlay = render_underlay(canvas.pixels, background, theme, canvas.scale)
        self._backdrop = np.asarray(Image.alpha_composite(underlay, static_image))

    def render_call(self, trace: CallTrace | None) -> Pixels:
        """Return the RGBA frame of `trace`, which the next call overwrites. None shows zeros."""
        values = np.zeros_like(self._peaks)
        ring_opacities = self._frame_colours[self._first_ring_index :, 3]
        ring_opacities[:] = 0
        if trace is not None:
            inputs, node_values = trace
            values[self._inputs] = inputs
            values[len(inputs) :] = [node_values.get(n, 0.0) for n in self._traced_ids]
            self._update_peaks(values)
            outputs = values[self._outputs]
            if len(ring_opacities) and not np.isnan(outputs).any():
                ring_opacities[outputs.argmax()] = 255
        self._pixels[:] = self._backdrop
        self._draw_values(values)
        return self._pixels

    def _update_peaks(self, values: FloatArray) -> None:
        peaks = self._peaks
        np.maximum(peaks, np.abs(values), out=peaks, where=np.isfinite(values))
        # Values that are compared with each other share one scale.
        peaks[self._outputs] = peaks[self._outputs].max()
        if self._is_image:
            peaks[self._inputs] = peaks[self._inputs].max()

    def _draw_values(self, values: FloatArray) -> None:
        levels = quantize_brightness(values, self._peaks)
        if self._tiles:
            self._tiles.paint(levels[self._inputs])
        colours = self._colours[levels[self._value_indexes], self._shape_indexes]
        self._frame_colours[: len(colours)] = colours
        self._masks.blend_shapes(self._pixels, self._frame_colours)


class _DeferredTextCanvas(RasterCanvas):
    """A transparent canvas that collects its text, which is to be drawn over the connections."""

    def __init__(self, size: tuple[int, int], scale: float) -> None:
        super().__init__(size, scale, None)
        self._texts: list[Text] = []

    def draw(self, *shapes: Shape) -> None:
        self._texts += [shape for shape in shapes if isinstance(shape, Text) and shape.text]
        super().draw(*(shape for shape in shapes if not isinstance(shape, Text)))

    def list_label_shapes(self, fill: str) -> list[MaskShape]:
        """Return a rounded bar of `fill` under each legible text, followed by the texts."""
        bars = []
        texts = [text for text in self._texts if text.size * self.scale >= _MIN_TEXT_PIXELS]
        for text in texts:
            width = self.measure_text(text.text, text.size)
            start = text.position - ANCHOR_FRACTIONS[text.anchor] * width
            ends = [start + text.size / 3, start + width - text.size / 3]
            bars.append(Line(ends, fill, text.size * 1.05, opacity=0.8, cap="round"))
        return [*bars, *texts]


def _choose_scale(size: tuple[int, int]) -> float:
    """Return the pixels per layout unit for an overlay of `size`."""
    min_scale, max_scale = (np.divide(size, s).min() for s in (_REFERENCE_SIZE, _MIN_LAYOUT_SIZE))
    return float(np.clip(1.0, min_scale, max_scale))
