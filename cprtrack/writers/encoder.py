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


class Encoder:
    """Takes grey or BGR images of one size, each with its time."""

    def __init__(self, file: Path | BinaryIO, crf: int = 23, live: bool = False):
        """`live` writes Matroska in small pieces, which stays readable if it is never closed."""
        target, eager = (
            f"file:{file}" if isinstance(file, Path) else file,
            {"cluster_time_limit": "500", "flush_packets": "1"},
        )
        self._container = av.open(
            target, "w", "matroska" if live else None, container_options=eager if live else None
        )
        speed = (
            {"preset": "ultrafast", "tune": "zerolatency", "g": "60", "threads": "1"}
            if live
            else {"preset": "veryfast"}
        )
        self._stream = self._container.add_stream("libx264", options={"crf": str(crf), **speed})
        self._stream.pix_fmt, self._stream.codec_context.time_base, self._last = "yuv420p", TICK, -1

    def add(self, image: np.ndarray, time_s: float) -> None:
        image = cv2.copyMakeBorder(image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)
        if self._last < 0:
            self._stream.height, self._stream.width = image.shape[:2]
        colour = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        frame = av.VideoFrame.from_ndarray(cv2.cvtColor(colour, cv2.COLOR_BGR2YUV_I420), "yuv420p")  # type: ignore[arg-type]
        frame.pts = self._last = max(
            self._last + round(0.001 / TICK) if self._last >= 0 else 0, round(time_s / TICK)
        )
        frame.time_base = TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._last >= 0:
                self._container.mux(self._stream.encode())


def encode(path: Path, frames: Iterable[Frame], crf: int = 23) -> Path:
    with closing(Encoder(path, crf)) as encoder:
        for frame in frames:
            encoder.add(frame.grey(), frame.time_s)
    return path
