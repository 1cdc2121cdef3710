import itertools

import pytest

from genomekit.render.animation.recorder.layout import (
    DashboardContent,
    compute_recording_layout,
    get_region_size,
)

FRAME_SIZES = [
    *((8, 8), (64, 48), (160, 210), (256, 240), (288, 512), (240, 700), (600, 150)),
    *((640, 480), (600, 800), (1000, 600), (1280, 720), (1080, 1920), (3840, 2160)),
]
CONTENTS = [*itertools.starmap(DashboardContent, itertools.product((0, 1), (0, 1), (0, 1, 7)))]


@pytest.mark.parametrize("frame_size", FRAME_SIZES)
@pytest.mark.parametrize("sides", [(), (160,), (480,), (1000,), (640, 360), (400, 900)])
def test_game_keeps_aspect_ratio_and_gets_most_of_picture(frame_size, sides):
    for content in CONTENTS:
        layout = compute_recording_layout(frame_size, sides, content)
        width, height = get_region_size(layout.game_region)
        assert layout.size[: len(sides)] == sides
        assert abs(width * frame_size[1] - height * frame_size[0]) <= max(frame_size)
        (game_rows, game_columns), (rows, columns) = layout.game_region, layout.dashboard_region
        assert game_rows.stop <= rows.start or game_columns.stop <= columns.start
        assert (columns.stop, rows.stop) == layout.size
        if len(sides) < 2 and height >= 90:
            assert width * height > layout.size[0] * layout.size[1] / 2


@pytest.mark.parametrize(
    ("frame_size", "expected_size"),
    [((640, 480), (640, 480)), ((1280, 720), (640, 360)), ((64, 48), (320, 240))],
)
def test_default_scale_is_integer(frame_size, expected_size):
    layout = compute_recording_layout(frame_size, (), DashboardContent(False, False, 0))
    assert layout.size == get_region_size(layout.game_region) == expected_size
