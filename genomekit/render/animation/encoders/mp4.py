"""H.264 in MP4, with the pixel format that browsers and phones support."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from genomekit.errors import import_extra
from genomekit.render.animation.encoders.delta import Frame, peek_frame
from genomekit.render.theme import Theme

_TIME_BASE = Fraction(1, 90_000)
_BT709 = 1


def write_mp4(path: Path, frames: Iterable[Frame], theme: Theme) -> None:
    """Write `frames` to `path`. An odd width or height is padded by one pixel."""
    av = import_extra("av", "video")
    first, frames = peek_frame(frames)
    height, width = first.pixels.shape[:2]
    padding = (0, height % 2), (0, width % 2), (0, 0)  # 4:2:0 subsampling needs even sides.
    with av.open(str(path), "w", format="mp4", options={"movflags": "+faststart"}) as container:
        rate = Fraction(1 / max(first.end_time, 0.001)).limit_denominator(1001) or 1
        options = {"crf": "18", "preset": "veryfast", "bf": "0"}
        stream = container.add_stream("libx264", rate=rate, options=options)
        codec = stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.pix_fmt = "yuv420p"
        stream.time_base = codec.time_base = _TIME_BASE
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        durations: dict[int, int] = {}

        def encode_frame(video_frame: Any) -> None:
            for packet in stream.encode(video_frame):
                packet.duration = durations.pop(packet.pts)
                container.mux(packet)

        timestamp, converter = 0, av.video.reformatter.VideoReformatter()
        for pixels, end_time in frames:
            padded = np.pad(pixels, padding, "edge") if height % 2 or width % 2 else pixels
            rgba_frame = av.VideoFrame.from_ndarray(padded, format="rgba")
            video_frame = converter.reformat(rgba_frame, format="yuv420p", dst_colorspace="ITU709")
            video_frame.pts, video_frame.time_base = timestamp, _TIME_BASE
            durations[timestamp] = max(1, round(end_time / _TIME_BASE) - timestamp)
            timestamp += durations[timestamp]
            encode_frame(video_frame)
        encode_frame(None)  # Flushes the encoder.
