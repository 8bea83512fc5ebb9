"""Encode H.264, which OpenCV's wheels cannot."""

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np

from cprtrack.records import Frame

TICK = Fraction(1, 90_000)
_LEAST_TICKS = 90  # between two frames: Matroska counts in milliseconds
_FINEST_ASPECT = 10_000  # the largest denominator of a pixel's aspect
_SMALL_PIECES = {"cluster_time_limit": "500", "flush_packets": "1"}
_LIVE_SPEED = {"preset": "ultrafast", "tune": "zerolatency", "g": "60", "threads": "1"}


class Encoder:
    """Takes grey or BGR images of one size, each with the frame that it shows."""

    def __init__(self, file: Path | BinaryIO, crf: int = 23, live: bool = False):
        """`live` writes Matroska in small pieces, which stays readable if it is never closed."""
        target = f"file:{file}" if isinstance(file, Path) else file
        if live:
            self._container = av.open(target, "w", "matroska", container_options=_SMALL_PIECES)
        else:
            self._container = av.open(target, "w")
        speed = _LIVE_SPEED if live else {"preset": "veryfast"}
        self._stream = self._container.add_stream("libx264", options={"crf": str(crf), **speed})
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = TICK
        self._last = -1  # the latest timestamp, in ticks

    def add(self, image: np.ndarray, shown: Frame) -> None:
        image = cv2.copyMakeBorder(image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)
        if self._last < 0:
            codec = self._stream.codec_context
            codec.height, codec.width = image.shape[:2]
            if shown.pixel_aspect != 1:
                codec.sample_aspect_ratio = Fraction(shown.pixel_aspect).limit_denominator(_FINEST_ASPECT)
        colour = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        frame = av.VideoFrame.from_ndarray(cv2.cvtColor(colour, cv2.COLOR_BGR2YUV_I420), "yuv420p")  # type: ignore[arg-type]
        earliest = self._last + _LEAST_TICKS if self._last >= 0 else 0
        frame.pts = self._last = max(earliest, round(shown.time_s / TICK))
        frame.time_base = TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._last >= 0:
                self._container.mux(self._stream.encode())


def encode(path: Path, frames: Iterable[Frame], crf: int = 23) -> Path:
    with closing(Encoder(path, crf)) as encoder:
        for frame in frames:
            encoder.add(frame.grey(), frame)
    return path
