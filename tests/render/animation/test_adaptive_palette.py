import colorsys

import numpy as np
import pytest

from genomekit.render.animation.encoders.delta import Frame
from genomekit.render.animation.encoders.gif import write_adaptive_gif
from genomekit.render.theme import DARK
from tests.render.animation.helpers import decode_animation


def encode_frames(path, frames):
    """Write the RGB `frames`, and return the absolute error of each decoded channel."""
    opaque = [np.pad(frame, ((0, 0), (0, 0), (0, 1)), constant_values=255) for frame in frames]
    write_adaptive_gif(path, [Frame(pixels, end) for end, pixels in enumerate(opaque, 1)], DARK)
    decoded, end_times = decode_animation(path)
    indices = np.searchsorted(end_times, np.arange(len(frames)) + 0.5)
    return np.abs(np.array(decoded, np.int16)[indices] - frames)


def make_noise(seed, side=96):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)


def test_frames_with_few_colours_are_exact_past_256_colours(tmp_path):
    frames = np.zeros((400, 32, 32, 3), np.uint8)
    for index, frame in enumerate(frames):
        frame[:] = np.multiply(colorsys.hsv_to_rgb(index / 400, 0.8, 1), 255)
        frame[index % 30, :2] = index % 256, 3, index // 2
    assert encode_frames(tmp_path / "a.gif", frames).max() == 0


def test_late_sprites_and_fills_are_right_after_many_colours(tmp_path):
    gradient = np.zeros((96, 96, 3), np.uint8)
    gradient[..., 1:] = np.indices((96, 96)).transpose(1, 2, 0) * 2
    frames = np.array([gradient] * 60)
    frames[:, :4, :4] = np.random.default_rng(0).integers(0, 256, (60, 1, 1, 3))
    frames[-1] = 201, 77, 13
    errors = encode_frames(tmp_path / "a.gif", frames)
    assert errors[:, :4, :4].max() <= 10
    assert errors[-1].max() == 0
    assert errors.mean() < 3


def test_approximated_colour_is_corrected_when_it_fills_an_area(tmp_path):
    frames = np.array([make_noise(0)] * 2)
    frames[1] = frames[0, 0, 0]
    errors = encode_frames(tmp_path / "a.gif", frames)
    assert errors[0, 0, 0].max() > 8
    assert errors[1].max() == 0


@pytest.mark.parametrize("is_scrolling", [False, True])
def test_unchanged_pixels_cost_little(tmp_path, is_scrolling):
    """Transparency suits a static background, and repeated patterns suit a scrolling one."""
    rng = np.random.default_rng(0)
    tile_side = 8 if is_scrolling else 128
    tile = (rng.integers(0, 3, (tile_side, tile_side, 1)) * [80, 60, 40]).astype(np.uint8)
    background = np.tile(tile, (128 // tile_side, 128 // tile_side, 1))
    frames = np.array([np.roll(background, n * is_scrolling, axis=1) for n in range(20)])
    frames[:, [0, -1], [0, -1]] = np.arange(20)[:, None, None]
    encode_frames(tmp_path / "first.gif", frames[:1])
    assert encode_frames(tmp_path / "all.gif", frames).max() == 0
    first_size, total_size = ((tmp_path / f"{n}.gif").stat().st_size for n in ("first", "all"))
    assert total_size < first_size * (20 if is_scrolling else 3)
