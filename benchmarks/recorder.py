"""`Recorder` against collecting a pygame game's frames and saving them with imageio or Pillow."""

import math
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"  # The greeting would break the table.

import imageio.v3 as imageio
import psutil
import pygame
from PIL import Image, ImageSequence

import genomekit as gk
from benchmarks import games
from benchmarks.harness import (
    BenchmarkResult,
    call_in_subprocess,
    compare_times,
    measure_best_times,
)

CHAMPION_PATH = Path(__file__).parent.parent / "gallery" / "pendulum-centred.json"
FPS, FRAME_COUNT = 30, 120
GAMES = {
    "Pong, 640×480": games.play_pong,
    "Flappy Bird, 400×600": games.play_flappy,
    "scrolling tiles, 640×480": games.play_tile_scroller,
}


def run_benchmarks() -> Iterator[BenchmarkResult]:
    model = gk.load(CHAMPION_PATH)
    with TemporaryDirectory() as directory:
        record_game([pygame.Surface((640, 480))], Path(directory) / "warm-up.gif", model)
        for name, play_game in GAMES.items():
            yield from compare_game(name, play_game, model, Path(directory))
        short_peak, long_peak = (
            call_in_subprocess(measure_peak_bytes, count, Path(directory) / "memory.gif")
            for count in (300, 3000)
        )
    figures = f"{long_peak / 1e6:.0f} MB against {short_peak / 1e6:.0f} MB"
    workload = "Recorder, 3,000 frames: peak memory"
    yield BenchmarkResult(workload, "300 frames", short_peak / long_peak, figures)


def compare_game(name, play_game, model, directory):
    """The frames are drawn in advance, so a peer pays nothing for the network and the traces."""
    surfaces = [surface.copy() for surface in play_game(FRAME_COUNT)]
    record_game(surfaces, directory / "lossless.webp", model)
    with Image.open(directory / "lossless.webp") as image:
        pictures = [
            pygame.image.frombytes(frame.convert("RGB").tobytes(), frame.size, "RGB")
            for frame in ImageSequence.Iterator(image)
        ]
    savers = (
        partial(record_game, surfaces),
        partial(record_game, surfaces, model=model),
        partial(save_with_pillow, surfaces),
        partial(save_with_imageio, surfaces),
        partial(save_with_pillow, pictures),
    )
    paths = [directory / f"{index}.gif" for index in range(len(savers))]
    times = measure_best_times(*map(partial, savers, paths, strict=True), repeats=1)
    sizes = [path.stat().st_size for path in paths]
    for our_index, peer_index, peer in (
        (0, 2, "Pillow"),
        (0, 3, "imageio"),
        (1, 4, "Pillow, same pictures"),
        (1, 2, "Pillow, game alone"),
    ):
        workload = f"Recorder{' with network' * our_index}, {FRAME_COUNT} frames of {name}"
        yield compare_times(f"{workload}: time", peer, times[our_index], times[peer_index])
        our_size, peer_size = sizes[our_index], sizes[peer_index]
        figures = f"{our_size / 1000:,.0f} kB against {peer_size / 1000:,.0f} kB"
        yield BenchmarkResult(f"{workload}: size", peer, peer_size / our_size, figures)


def record_game(surfaces, path, model=None):
    network = model and gk.Network(model)
    with gk.Recorder(path, network, fps=FPS) as recorder:
        for index, surface in enumerate(surfaces):
            values = {}
            if network:
                outputs = network([math.sin(index / (5 + 3 * n)) for n in range(model.input_count)])
                values = {"score": index // 20, "output": outputs[0]}
            recorder.add_frame(surface, **values)


def save_with_pillow(surfaces, path):
    first, *others = (
        Image.frombytes("RGB", surface.get_size(), pygame.image.tobytes(surface, "RGB"))
        for surface in surfaces
    )
    first.save(path, save_all=True, append_images=others, duration=1000 / FPS, loop=0)


def save_with_imageio(surfaces, path):
    frames = [pygame.surfarray.array3d(surface).swapaxes(0, 1) for surface in surfaces]
    imageio.imwrite(path, frames, duration=1000 / FPS, loop=0)


def measure_peak_bytes(frame_count, path):
    """Return the largest resident set size while `frame_count` frames are recorded."""
    process, peak_bytes = psutil.Process(), 0

    def generate_surfaces():
        nonlocal peak_bytes
        for surface in games.play_pong(frame_count, (480, 360)):
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            yield surface

    record_game(generate_surfaces(), path, gk.load(CHAMPION_PATH))
    return peak_bytes
