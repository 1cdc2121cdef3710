"""Lossless animated WebP. Pillow compresses each patch, and the container is streamed here."""

import struct
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from genomekit.render.animation.encoders import delta
from genomekit.render.theme import Theme, parse_rgb

_ANIMATION_AND_ALPHA_FLAGS = 0x12
_RIFF_HEADER_SIZE = 12
_GEOMETRY_SIZE = 12


def write_webp(path: Path, frames: Iterable[delta.Frame], theme: Theme) -> None:
    """Write `frames` to `path` as a looping WebP, on the background of `theme`."""
    first, frames = delta.peek_frame(frames)
    height, width = first.pixels.shape[:2]
    patches = _encode_patches(frames, (height, width))
    empty_patch = _encode_image(np.zeros((1, 1), np.uint32), 0, 0)
    with path.open("wb") as file:
        file.write(b"RIFF\0\0\0\0WEBP")
        flags = struct.pack("<I", _ANIMATION_AND_ALPHA_FLAGS)
        file.write(_pack_chunk(b"VP8X", flags + _pack_uint24(width - 1, height - 1)))
        file.write(_pack_chunk(b"ANIM", bytes([*parse_rgb(theme.background)[::-1], 255, 0, 0])))
        for patch, delay in delta.assign_delays(patches, 1000, 0xFFFFFF, empty_patch):
            timing = struct.pack("<I", delay)  # The top byte, 0, blends over the previous frame.
            content = patch[:_GEOMETRY_SIZE] + timing + patch[_GEOMETRY_SIZE:]
            file.write(_pack_chunk(b"ANMF", content))
        size = file.tell() - 8
        file.seek(4)
        file.write(struct.pack("<I", size))


def _encode_patches(frames: Iterable[delta.Frame], shape: tuple[int, int]) -> delta.Patches:
    previous_colours = np.zeros(shape, np.uint32)
    for pixels, end_time in frames:
        colours, patch = delta.pack_colours(pixels), None
        is_changed = colours != previous_colours
        if area := delta.find_changed_region(is_changed):
            patch = _encode_image(colours[area] * is_changed[area], area[1].start, area[0].start)
        yield patch, end_time
        previous_colours[:] = colours


def _encode_image(colours: delta.PackedColours, left: int, top: int) -> bytes:
    height, width = colours.shape
    buffer = BytesIO()
    image = Image.fromarray(colours.view(np.uint8).reshape(height, width, 4))
    image.save(buffer, "WEBP", lossless=True, method=1, quality=20)
    geometry = _pack_uint24(left // 2, top // 2, width - 1, height - 1)
    return geometry + buffer.getvalue()[_RIFF_HEADER_SIZE:]


def _pack_uint24(*values: int) -> bytes:
    return b"".join(value.to_bytes(3, "little") for value in values)


def _pack_chunk(tag: bytes, content: bytes) -> bytes:
    return tag + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)
