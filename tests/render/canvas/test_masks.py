import numpy as np
import pytest
from PIL import Image

from genomekit.render.canvas.masks import MaskStack, get_shape_rgba
from genomekit.render.canvas.raster import RasterCanvas
from genomekit.render.canvas.shapes import Circle, Line, Text

SIZE = 120, 90
SHAPES = [
    Line((-9 + 5j, 30 + 70j, 50 - 20j, 140 + 50j), "#ff8000", 3, opacity=0.5, is_curved=True),
    Circle(30 + 30j, 14, "#2040ff", opacity=0.75),
    Circle(40 + 35j, 9, None, "#00ff80", 2.5),
    Circle(-50 - 50j, 5, "#ffffff"),
    Text(70 + 40j, "Wide label", "#e0e0e0", 11, "end"),
]


@pytest.mark.parametrize("scale", [1, 1.5])
@pytest.mark.parametrize("background_alpha", [0, 100, 255])
def test_blend_matches_pillow_alpha_composite(scale, background_alpha):
    expected = Image.new("RGBA", SIZE, (200, 30, 90, background_alpha))
    actual = np.array(expected)
    for shape in SHAPES:
        canvas = RasterCanvas(SIZE, scale, None)
        canvas.draw(shape)
        expected.alpha_composite(Image.fromarray(canvas.pixels))
    colours = np.array([get_shape_rgba(shape) for shape in SHAPES], np.uint8)
    MaskStack(SHAPES, SIZE, scale).blend_shapes(actual, colours)
    # Premultiplied, because the colour of a nearly transparent pixel is imprecise and invisible.
    actual, expected = (
        np.asarray(image.convert("RGBa"), int) for image in (Image.fromarray(actual), expected)
    )
    assert np.abs(actual - expected).max() <= 3
