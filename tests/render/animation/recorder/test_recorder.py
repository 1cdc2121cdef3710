import gc
import math
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import genomekit as gk
from genomekit.errors import FileError, UsageError
from genomekit.render.animation.encoders import ENCODERS
from genomekit.render.animation.recorder.recorder import Recorder
from genomekit.render.theme import DARK, LIGHT
from tests.render.animation.helpers import decode_animation, find_pixels, make_linear_genome


@pytest.fixture(params=list(ENCODERS))
def path(request, tmp_path):
    if request.param == ".mp4":
        pytest.importorskip("av")
    return tmp_path / f"game{request.param}"


@pytest.fixture
def gif_path(tmp_path):
    return tmp_path / "game.gif"


@pytest.fixture
def network():
    return gk.Network(make_linear_genome([1.0, -2.0]))


def make_frame(index=0, size=(160, 120)):
    """Return a frame whose white pixels end at column `index`."""
    frame = np.full((*size[::-1], 3), (20, 40, 90), np.uint8)
    frame[:, : index + 1] = 255
    return frame


def read_frame_index(frame):
    return int((frame[0, :, 0] > 128).sum()) - 1


def record_frames(path, frames, *arguments, **options):
    with Recorder(path, *arguments, **options) as recorder:
        for frame in frames:
            recorder.add_frame(frame)
    return decode_animation(path)


@pytest.mark.parametrize(
    ("fps", "frame_count"),
    [(30, 31), (60, 60), (60, 61), (50, 9), (51, 20), (29.97, 40), (144, 101), (0.5, 3), (30, 1)],
)
def test_each_frame_plays_at_its_time(path, fps, frame_count):
    frames, end_times = record_frames(path, map(make_frame, range(frame_count)), fps=fps)
    indices = np.array([read_frame_index(frame) for frame in frames])
    assert end_times[-1] == pytest.approx(frame_count / fps, abs=0.0051)
    assert [0, *end_times][: len(frames) - 1] == pytest.approx(indices[:-1] / fps, abs=0.0051)
    assert (indices[0], indices[-1]) == (0, frame_count - 1)
    assert np.diff([0, *end_times]).min() > 1 / ENCODERS[path.suffix].max_fps - 0.001
    if fps <= ENCODERS[path.suffix].max_fps:
        assert len(frames) == frame_count


@pytest.mark.parametrize(("fps", "max_seconds"), [(30, 1), (60, 0.51), (10, 0.305), (10, 0.3)])
def test_max_seconds_completes_file_and_ignores_later_frames(path, fps, max_seconds):
    with Recorder(path, fps=fps, max_seconds=max_seconds) as recorder:
        for index in range(50):
            recorder.add_frame(make_frame(index))
        frames, end_times = decode_animation(path)
    assert end_times[-1] == pytest.approx(max_seconds, abs=0.0051)
    assert read_frame_index(frames[-1]) == math.ceil(round(max_seconds * fps, 6)) - 1


def test_frame_is_copied(gif_path):
    frame = make_frame()

    def generate_frames():
        for index in range(8):
            frame[:] = make_frame(index)
            yield frame
        frame[:] = 0

    frames, _ = record_frames(gif_path, generate_frames(), fps=60)
    assert [read_frame_index(frame) for frame in frames] == [0, 2, 4, 7]


def test_images_and_arrays_give_same_pixels(gif_path):
    frame = make_frame(9)
    image = Image.fromarray(frame)
    rgba = np.dstack([frame, np.zeros_like(frame[..., 0])])
    for source in (image, image.quantize(), image.convert("RGBA"), rgba, np.asfortranarray(frame)):
        assert np.array_equal(record_frames(gif_path, [source])[0][0], frame)


def test_surfaces_of_each_format_give_same_pixels(gif_path):
    pygame = pytest.importorskip("pygame")
    size = 161, 120
    surfaces = [pygame.Surface(size, depth=depth) for depth in (8, 16, 24, 32)]
    surfaces += [
        pygame.Surface(size, pygame.SRCALPHA),
        pygame.Surface((300, 200), depth=32).subsurface((139, 80), size),
        pygame.image.frombuffer(bytearray(4 * math.prod(size)), size, "RGBA"),
    ]
    expected = np.full((*size[::-1], 3), (0, 0, 255), np.uint8)
    expected[20:60, 10:40] = 255, 0, 0
    for surface in surfaces:
        surface.fill("blue")
        surface.fill("red", (10, 20, 30, 40))
        actual = record_frames(gif_path, [surface])[0][0]
        assert np.array_equal(actual >> 3, expected >> 3)  # 16 bits hold 5 for each channel.
        assert not surface.get_locked()


@pytest.mark.parametrize("size", [None, 500, (700, 400)])
def test_pixel_art_is_enlarged_by_integer(gif_path, network, size):
    colours = np.array([(255, 0, 0), (0, 255, 0)], np.uint8)
    art = colours[np.indices((24, 32)).sum(axis=0) % 2]
    picture = record_frames(gif_path, [art], network, size=size, title="Art")[0][0]
    xs, ys = find_pixels("#ff0000", picture)
    game = picture[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1]
    factor = len(game) // len(art)
    assert np.array_equal(game, art.repeat(factor, axis=0).repeat(factor, axis=1))
    assert game.size > picture.size / 2


def test_network_shows_last_call_before_each_frame(tmp_path, network):
    with Recorder(tmp_path / "a.webp", network) as recorder:
        for inputs in ([9.0, 0.0], [-9.0, 0.0]):
            network([0.0, 0.0])
            network(inputs)
            recorder.add_frame(make_frame())
    first, second = (
        len(find_pixels(DARK.negative, frame)[0]) - len(find_pixels(DARK.positive, frame)[0])
        for frame in decode_animation(tmp_path / "a.webp")[0]
    )
    assert first < -100
    assert second > first + 200


def test_title_theme_and_names_are_drawn(gif_path, network):
    def render_picture(**options):
        return record_frames(gif_path, [make_frame()], network, **options)[0][0]

    default = render_picture()
    assert len(find_pixels(LIGHT.panel, render_picture(theme="light"))[0]) > 10_000
    for options in (
        {"title": "Pong"},
        {"input_names": ["left", "right"]},
        {"output_names": ["jump"]},
        {"input_shape": (1, 2)},
    ):
        assert not np.array_equal(render_picture(**options), default)


def test_trace_rises_with_its_value(tmp_path):
    with Recorder(tmp_path / "a.webp") as recorder:
        for index in range(100):
            recorder.add_frame(make_frame(), frame=index)
    picture = decode_animation(tmp_path / "a.webp")[0][-1]
    xs, ys = find_pixels(DARK.accent, picture[-58:])  # Below the text of the value.
    assert np.ptp(xs) > 150
    assert np.corrcoef(xs, ys)[0, 1] < -0.98


@pytest.mark.parametrize("name_count", [1, 12])
def test_unusual_values_are_accepted(gif_path, network, name_count):
    values = [None, math.nan, True, np.float32(2), "dead\n", math.inf, -1e308, 5e-324, 10**30]
    with Recorder(gif_path, network, fps=10) as recorder:
        recorder.add_frame(make_frame())
        for index, value in enumerate(values):
            recorder.add_frame(make_frame(index + 1), **{f"v{n}": value for n in range(name_count)})
    assert decode_animation(gif_path)[1] == pytest.approx(np.arange(1, 11) / 10)


@pytest.mark.parametrize("exception_type", [ZeroDivisionError, KeyboardInterrupt, SystemExit])
def test_exception_leaves_frames_so_far(path, exception_type):
    def generate_frames():
        yield from map(make_frame, range(12))
        raise exception_type

    with pytest.raises(exception_type):
        record_frames(path, generate_frames())
    assert [read_frame_index(frame) for frame in decode_animation(path)[0]] == [*range(12)]
    assert list(path.parent.iterdir()) == [path]


_SCRIPT = """
import signal, sys, threading
import numpy as np
from genomekit.render.animation.recorder.recorder import Recorder

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
recorder = Recorder(sys.argv[1], fps=10)
for index in range(1_000_000):
    recorder.add_frame(np.full((120, 160, 3), index % 256, np.uint8), score=index)
    if index == 9:
        assert "pygame" not in sys.modules
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
"""


def test_ctrl_c_without_close_leaves_playable_file(gif_path):
    command = [sys.executable, "-c", _SCRIPT, gif_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.stderr.endswith("KeyboardInterrupt\n")
    frames, _ = decode_animation(gif_path)
    assert [frame[0, 0, 0] for frame in frames[:10]] == [*range(10)]
    assert list(gif_path.parent.iterdir()) == [gif_path]


def test_no_frames_is_error_and_keeps_existing_file(path):
    path.write_bytes(b"old")
    with pytest.raises(UsageError, match="it has no frames"):
        record_frames(path, [])
    with pytest.raises(ZeroDivisionError), Recorder(path):
        raise ZeroDivisionError
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("frame", "values", "message"),
    [
        (make_frame(size=(120, 160)), {}, "frame 2 must be 160×120 pixels .*, got 120×160"),
        (np.zeros((120, 160, 3)), {}, r"uint8 array .*, got float64 shaped \(120, 160, 3\)"),
        (np.zeros((3, 120, 160), np.uint8), {}, r"shaped \(3, 120, 160\)"),
        (None, {}, "a pygame Surface, a Pillow image or a NumPy array, got NoneType"),
        (make_frame(), {"score": [1]}, "score must be a real number, .* got list"),
        (make_frame(), {"score": 1}, "no space for the values score: pass each value with"),
    ],
)
def test_invalid_frame_is_rejected_and_recording_continues(gif_path, frame, values, message):
    with Recorder(gif_path, fps=10) as recorder:
        recorder.add_frame(make_frame(0))
        with pytest.raises(UsageError, match=message):
            recorder.add_frame(frame, **values)
        recorder.add_frame(make_frame(1))
    assert decode_animation(gif_path)[1] == [0.1, 0.2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fps": 0}, "fps must be above 0"),
        ({"max_seconds": -1}, "max_seconds must be above 0"),
        ({"size": (1, 2, 3)}, "each side of size"),
        ({"theme": "drak"}, "Did you mean 'dark'"),
        ({"network": "net"}, "network must be a Network"),
        ({"input_names": ["x"]}, "input_names requires a network"),
    ],
)
def test_invalid_argument_is_rejected_before_first_frame(gif_path, options, message):
    with pytest.raises(UsageError, match=message):
        Recorder(gif_path, **options)


def test_unwritable_path_is_rejected_before_first_frame(tmp_path):
    with pytest.raises(FileError, match="does not exist"):
        Recorder(tmp_path / "missing" / "a.gif")
    with pytest.raises(UsageError, match=r"use one of \.gif"):
        Recorder(tmp_path / "a.avi")


def test_write_error_reaches_game_loop(tmp_path):
    (tmp_path / "output").mkdir()
    recorder = Recorder(tmp_path / "output" / "a.gif")
    (tmp_path / "output").rmdir()
    with pytest.raises(FileError, match="cannot write"):
        any(recorder.add_frame(make_frame(index)) for index in range(20))


def test_close_is_idempotent_and_ends_thread(gif_path, monkeypatch):
    monkeypatch.chdir(gif_path.parent)
    thread_count, recorder = threading.active_count(), Recorder(gif_path.name)
    monkeypatch.chdir(gif_path.parent.parent)
    recorder.add_frame(make_frame())
    recorder.close()
    recorder.close()
    assert gif_path.exists()
    assert threading.active_count() <= thread_count
    with pytest.raises(UsageError, match="was closed"):
        recorder.add_frame(make_frame())


def test_memory_does_not_grow_with_frame_count(path):
    def measure_peak_bytes(frame_count):
        gc.collect()
        tracemalloc.start()
        with Recorder(path) as recorder:
            for index in range(frame_count):
                recorder.add_frame(make_frame(index % 100))
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    measure_peak_bytes(1)  # Warms up the imports and caches.
    assert measure_peak_bytes(400) - measure_peak_bytes(20) < 10 * make_frame().size
