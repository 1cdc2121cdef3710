import base64
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import genomekit as gk
from genomekit.render.animation.encoders import ENCODERS
from genomekit.render.animation.encoders.delta import Frame
from genomekit.render.theme import DARK
from tests.render.animation.helpers import decode_animation, make_swinging_genome


@pytest.fixture(params=list(ENCODERS))
def path(request, tmp_path):
    if request.param == ".mp4":
        pytest.importorskip("av")
    return tmp_path / f"animation{request.param}"


def save_animation(path, size=240, hide=("network", "traces"), **options):
    return gk.animate(make_swinging_genome(), path, size=size, hide=hide, **options)


@pytest.mark.parametrize(
    ("fps", "speed"), [(50, 1), (30, 1), (24, 0.5), (29.97, 1), (7, 1.7), (49, 1), (1.5, 1)]
)
def test_playback_matches_simulated_time(path, fps, speed):
    save_animation(path, seconds=1.53, fps=fps, speed=speed)
    _, end_times = decode_animation(path)
    assert end_times[-1] == pytest.approx(1.53 / speed, abs=0.0051)
    assert end_times[:-1] == pytest.approx(np.arange(1, len(end_times)) / fps, abs=0.0051)
    assert np.diff([0, *end_times]).min() > 0.019


def test_decoded_frames_match_rendered_frames(path):
    animation = save_animation(path, (401, 227), (), seconds=0.6, fps=20, pulses={10: 2})
    max_error, mean_error = {".gif": (40, 1), ".webp": (0, 0), ".mp4": (130, 3)}[path.suffix]
    for expected, actual in zip(animation.frames(), decode_animation(path)[0], strict=True):
        errors = np.abs(np.asarray(expected, int) - actual[:227, :401])
        assert errors.max() <= max_error
        assert errors.mean() <= mean_error


def test_gif_loops_and_maps_each_colour_to_one_entry(tmp_path):
    animation = save_animation(tmp_path / "a.gif", 400, (), seconds=1, fps=10, pulses={30: 2})
    rendered, decoded = (
        np.array(frames, np.int64) @ (1, 2**8, 2**16)
        for frames in (list(animation.frames()), decode_animation(tmp_path / "a.gif")[0])
    )
    assert len(np.unique(rendered << 24 | decoded)) == len(np.unique(rendered))
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.info["loop"] == 0


def test_gif_caps_fps_at_50_and_keeps_duration(tmp_path):
    with pytest.warns(gk.GenomekitWarning, match="fps=120 is reduced to 50"):
        save_animation(tmp_path / "a.gif", seconds=1, fps=120)
    assert decode_animation(tmp_path / "a.gif")[1] == pytest.approx(np.arange(1, 51) / 50)


@pytest.mark.parametrize(("suffix", "seconds"), [(".gif", 2000), (".webp", 40_000)])
def test_static_frame_can_exceed_maximum_delay(tmp_path, suffix, seconds):
    path, pixels = tmp_path / f"a{suffix}", np.full((8, 8, 4), 255, np.uint8)
    ENCODERS[suffix].write(path, [Frame(pixels, 1), Frame(pixels, seconds)], DARK)
    frames, end_times = decode_animation(path)
    assert end_times[-1] == seconds
    assert np.min(frames) == 255


def test_gif_reserves_palette_entries_for_late_fills(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 4), np.uint8)
    noise[..., 3] = 255
    red = np.tile(np.array([220, 30, 30, 255], np.uint8), (64, 64, 1))
    ENCODERS[".gif"].write(tmp_path / "a.gif", [Frame(noise, 1), Frame(red, 2)], DARK)
    assert np.abs(decode_animation(tmp_path / "a.gif")[0][1] - red[..., :3].astype(int)).max() <= 8


def test_memory_does_not_grow_with_frame_count(path):
    def measure_peak_bytes(fps):
        tracemalloc.start()
        save_animation(path, seconds=4, fps=fps)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    measure_peak_bytes(1)  # Warms up the imports and caches.
    frame_bytes = 240 * 136 * 4
    assert measure_peak_bytes(25) - measure_peak_bytes(2) < 10 * frame_bytes


def test_interrupted_save_keeps_existing_file(path):
    def interrupt_third_frame(completed_count, total_count):
        if completed_count == 3:
            raise KeyboardInterrupt

    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        save_animation(path, progress=interrupt_third_frame)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_notebook_html_embeds_gif(tmp_path):
    animation = save_animation(tmp_path / "a.gif", seconds=0.3)
    assert base64.b64encode((tmp_path / "a.gif").read_bytes()).decode() in animation._repr_html_()
