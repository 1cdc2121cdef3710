"""GIF. Pillow's encoder holds every frame in memory, so it only compresses the patches here."""

import struct
from collections.abc import Callable, Iterable
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from genomekit.render.animation.encoders import delta
from genomekit.render.animation.encoders.adaptive_palette import TRANSPARENT, AdaptivePalette
from genomekit.render.theme import Theme, mix_colours, parse_rgb

_LOOP_EXTENSION = b"\x21\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
_HEADER_SIZE = 13
_GLOBAL_TABLE_FLAGS = 0xF7  # A global colour table of 256 entries.
_OVERLAY_FLAGS = 0b101  # Keep the previous frame, and use a transparent index.
_DESCRIPTOR_SIZE = 10
_LOCAL_TABLE_FLAG = 0x80
_TRIAL_INTERVAL = 16
"""One patch in this many is compressed both with and without transparency."""
_MAX_SPARSE_FRACTION = 0.2
"""If more pixels than this change, quantizing all is faster than indexing them."""
_MIN_FILL_PIXEL_COUNT = 400
"""A colour with this many pixels in one frame is a flat fill, and is matched more closely."""
_RESERVED_FILL_ENTRY_COUNT = 16


def write_gif(path: Path, frames: Iterable[delta.Frame], theme: Theme) -> None:
    """Write `frames` to `path` as a looping GIF, with a palette seeded from `theme`."""
    first, frames = delta.peek_frame(frames)
    height, width = first.pixels.shape[:2]
    palette = Palette(theme)
    patches = _encode_patches(frames, (height, width), palette)
    _write_container(path, (height, width), patches, palette.to_bytes)


def write_adaptive_gif(path: Path, frames: Iterable[delta.Frame], theme: Theme) -> None:
    """Write `frames` of any colours to `path` as a looping GIF, with an `AdaptivePalette`."""
    first, frames = delta.peek_frame(frames)
    height, width = first.pixels.shape[:2]
    palette = AdaptivePalette()
    palette.rebuild_entries(delta.pack_colours(first.pixels).ravel())
    # Pillow releases the GIL only when it compresses into a real file, and the game needs the GIL.
    with TemporaryFile(buffering=0, dir=path.parent) as buffer:
        compressor = _PatchCompressor(buffer)
        patches = _encode_adaptive_patches(frames, (height, width), palette, compressor)
        _write_container(path, (height, width), patches, palette.table.tobytes)


def _write_container(
    path: Path,
    shape: tuple[int, int],
    patches: delta.Patches,
    get_global_table: Callable[[], bytes],
) -> None:
    empty_patch = _encode_image(np.full((1, 1), TRANSPARENT, np.uint8), 0, 0)
    with path.open("wb") as file:
        file.write(struct.pack("<6sHHBxx", b"GIF89a", *shape[::-1], _GLOBAL_TABLE_FLAGS))
        file.write(get_global_table() + _LOOP_EXTENSION)
        for patch, delay in delta.assign_delays(patches, 100, 0xFFFF, empty_patch):
            control = b"\x21\xf9\x04", _OVERLAY_FLAGS, max(delay, 2), TRANSPARENT
            file.write(struct.pack("<3sBHBx", *control) + patch)
        file.write(b";")
        file.seek(_HEADER_SIZE)  # The table has grown since it was written.
        file.write(get_global_table())


def _encode_patches(
    frames: Iterable[delta.Frame], shape: tuple[int, int], palette: Palette
) -> delta.Patches:
    previous_colours = np.zeros(shape[0] * shape[1], np.uint32)
    previous_entries = np.full(len(previous_colours), TRANSPARENT, np.uint8)
    for pixels, end_time in frames:
        colours = delta.pack_colours(pixels).ravel()
        indices = np.flatnonzero(colours != previous_colours)
        previous_colours[indices] = changed_colours = colours[indices]
        entries = palette.quantize_colours(changed_colours)
        is_visible = entries != previous_entries[indices]
        indices, entries = indices[is_visible], entries[is_visible]
        previous_entries[indices] = entries
        patch = np.full(shape, TRANSPARENT, np.uint8)
        patch.ravel()[indices] = entries
        region = delta.find_changed_region(patch != TRANSPARENT)
        yield region and _encode_image(patch[region], region[1].start, region[0].start), end_time


def _encode_adaptive_patches(
    frames: Iterable[delta.Frame],
    shape: tuple[int, int],
    palette: AdaptivePalette,
    compressor: _PatchCompressor,
) -> delta.Patches:
    global_table = palette.table
    previous_colours = np.zeros(shape[0] * shape[1], np.uint32)
    previous_entries = np.full(shape, TRANSPARENT, np.uint8)
    for pixels, end_time in frames:
        colours, entries = delta.pack_colours(pixels).ravel(), previous_entries.copy()
        is_changed = colours != previous_colours
        is_sparse = np.count_nonzero(is_changed) < _MAX_SPARSE_FRACTION * len(colours)
        indices = np.flatnonzero(is_changed) if is_sparse else slice(None)
        previous_colours[indices] = changed_colours = colours[indices]
        changed_entries = palette.quantize_colours(changed_colours)
        if changed_entries is None or palette.has_inaccurate_fill(colours):
            entries = palette.rebuild_entries(colours).reshape(shape)
            previous_entries[:] = TRANSPARENT
        else:
            entries.ravel()[indices] = changed_entries
        patch, is_visible = None, entries != previous_entries
        if region := delta.find_changed_region(is_visible):
            patch = compressor.encode_patch(entries, is_visible, region)
            if palette.table is not global_table:
                patch = _insert_local_table(patch, palette)
        previous_entries = entries
        yield patch, end_time


class _PatchCompressor:
    """Leaves a patch's unchanged pixels transparent, unless a recent one was smaller without.

    In a scrolling scene, transparency breaks the patterns that LZW compresses.
    """

    def __init__(self, buffer: IO[bytes]) -> None:
        self._buffer, self._patch_count, self._is_opaque = buffer, 0, False

    def encode_patch(
        self, entries: NDArray[np.uint8], is_changed: NDArray[np.bool_], region: tuple[slice, slice]
    ) -> bytes:
        """Return the image of the `region` of `entries`, in which `is_changed` marks new pixels."""
        encode = partial(
            _encode_image, left=region[1].start, top=region[0].start, buffer=self._buffer
        )
        entries, is_changed = entries[region], is_changed[region]
        self._patch_count += 1
        if self._patch_count % _TRIAL_INTERVAL != 2:  # The first patch has no unchanged pixels.
            return encode(entries if self._is_opaque else entries * is_changed.view(np.uint8))
        opaque, masked = encode(entries), encode(entries * is_changed.view(np.uint8))
        self._is_opaque = len(opaque) < len(masked)
        return opaque if self._is_opaque else masked


def _insert_local_table(patch: bytes, palette: AdaptivePalette) -> bytes:
    bit_count = (palette.entry_count - 1).bit_length()
    flags = bytes([_LOCAL_TABLE_FLAG | bit_count - 1])
    table = palette.table[: 2**bit_count].tobytes()
    return patch[: _DESCRIPTOR_SIZE - 1] + flags + table + patch[_DESCRIPTOR_SIZE:]


def _encode_image(
    entries: NDArray[np.uint8], left: int, top: int, buffer: IO[bytes] | None = None
) -> bytes:
    """Return the image descriptor and compressed data of `entries`, cut out of a still GIF."""
    buffer = buffer or BytesIO()
    buffer.seek(0)
    Image.fromarray(entries).save(buffer, "GIF", optimize=False, interlace=False)
    size = buffer.tell()
    buffer.seek(0)
    data = buffer.read(size)
    # The descriptor follows the header and the global colour table, whose size is in byte 10.
    start = _HEADER_SIZE + 3 * 2 ** ((data[10] & 0b111) + 1)
    return struct.pack("<cHH", b",", left, top) + data[start + 5 : -1]


class Palette:
    """The global colour table. It grows, but a colour keeps its entry, which prevents flicker."""

    def __init__(self, theme: Theme) -> None:
        # Seeding with the theme ensures a close entry for elements that first appear late.
        seeds = [theme.background, theme.background, theme.panel, theme.faint]
        for name in ("foreground", "muted", "positive", "negative", "accent", "gate"):
            seeds += [mix_colours(theme.panel, getattr(theme, name), n / 6) for n in range(1, 7)]
        self._table = np.zeros((256, 3), np.float32)
        self._table[: len(seeds)] = [parse_rgb(colour) for colour in seeds]
        self._entry_count = len(seeds)
        self._entry_by_colour = np.zeros(2**24, np.uint8)

    def to_bytes(self) -> bytes:
        """Return the 256 RGB entries."""
        return self._table.astype(np.uint8).tobytes()

    def quantize_colours(self, colours: delta.PackedColours) -> NDArray[np.uint8]:
        """Return the entry index for each of `colours`, adding entries where needed."""
        keys = colours & 0xFFFFFF
        entries = self._entry_by_colour.take(keys)
        if not entries.all():
            self._add_colours(*np.unique(keys[entries == TRANSPARENT], return_counts=True))
            entries = self._entry_by_colour.take(keys)
        return entries

    def _add_colours(self, keys: delta.PackedColours, counts: NDArray[np.intp]) -> None:
        colours = keys.view(np.uint8).reshape(-1, 4)[:, :3].astype(np.float32)
        table = self._table[1 : self._entry_count]
        distances = (table**2).sum(axis=1) - 2 * colours @ table.T  # Squared, minus |colour|².
        nearest = distances.argmin(axis=1) + 1
        errors = distances.min(axis=1) + (colours**2).sum(axis=1)
        is_fill = counts >= _MIN_FILL_PIXEL_COUNT
        while self._entry_count < 256:
            # The tolerance rises as the table fills.
            tolerance = (12 + 40 * (self._entry_count / 256) ** 6) ** 2
            is_candidate = is_fill & (errors * 200 > tolerance)
            if self._entry_count < 256 - _RESERVED_FILL_ENTRY_COUNT:
                is_candidate |= errors > tolerance
            if not is_candidate.any():
                break
            self._table[self._entry_count] = colour = colours[(counts * is_candidate).argmax()]
            new_errors = ((colours - colour) ** 2).sum(axis=1)
            nearest[new_errors < errors] = self._entry_count
            errors = np.minimum(errors, new_errors)
            self._entry_count += 1
        self._entry_by_colour[keys] = nearest
