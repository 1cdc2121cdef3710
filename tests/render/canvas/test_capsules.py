import numpy as np
import pytest

from genomekit.render.canvas.base import Canvas
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.rect import Rect


@pytest.mark.parametrize("background", ["#102030", None])
@pytest.mark.parametrize("vector", [0, 30, 30j, 25 - 14j, 40 + 0.01j])
def test_many_capsules_look_like_separate_shapes(vector, background):
    starts = np.random.default_rng(0).uniform(-60, 260, (300, 2)) @ [1, 1j]
    images = []
    for draw_capsules in (RasterCanvas.draw_capsules, Canvas.draw_capsules):
        canvas = RasterCanvas((300, 240), 1.5, background)
        with canvas.clip(Rect(10, 20, 180, 150)):
            draw_capsules(canvas, starts, starts + vector, 2.5, "#40c0ff", 0.3)
        images.append(canvas.pixels * (canvas.pixels[..., 3:] / 255))
    differences = np.abs(images[0] - images[1])
    assert np.ptp(images[0][..., 2]) > 50
    assert differences.max() < 16
    assert differences.mean() < 0.6


def test_capsules_outside_the_canvas_or_not_finite_draw_nothing():
    starts = np.resize([1e300, -1e300j, np.nan, -50 - 50j], 200)
    canvas = RasterCanvas((20, 20), 1, None)
    canvas.draw_capsules(starts, starts + 5, 2, "#ffffff", 1.0)
    assert not canvas.pixels.any()
