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

TICK_S = Fraction(1, 90_000)  # the unit of timestamps
MIN_STEP_TICKS = 90  # between two frames: one millisecond, because Matroska counts in those
MAX_ASPECT_DENOMINATOR = 10_000  # a pixel's aspect is stored as a fraction
DEFAULT_CRF = 23  # x264's "constant rate factor": lower gives a better picture and a larger file

# Without cpu-independent, the same frames can give another file each time.
_FILE_CODEC_OPTIONS = {"preset": "veryfast", "x264-params": "cpu-independent=1"}
_LIVE_CODEC_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "g": "60", "threads": "1"}
_LIVE_CONTAINER_OPTIONS = {"cluster_time_limit": "500", "flush_packets": "1"}  # pieces of 500 ms


class Encoder:
    """Takes grey or BGR images of one size, each with the frame that it shows."""

    def __init__(self, file: Path | BinaryIO, crf: int = DEFAULT_CRF, live: bool = False):
        """`live` writes Matroska in small pieces, which stays readable if it is never closed."""
        # Without the prefix, FFmpeg would take a name with a colon for an address.
        target = f"file:{file}" if isinstance(file, Path) else file
        if live:
            self._container = av.open(target, "w", "matroska", container_options=_LIVE_CONTAINER_OPTIONS)
            codec_options = _LIVE_CODEC_OPTIONS
        else:
            self._container = av.open(target, "w")
            codec_options = _FILE_CODEC_OPTIONS
        self._stream = self._container.add_stream("libx264", options={"crf": str(crf), **codec_options})
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = TICK_S
        self._last_tick: int | None = None  # the latest frame's timestamp

    def add(self, image: np.ndarray, shown: Frame) -> None:
        """The time and the pixels' aspect are those of `shown`."""
        image = _with_even_sides(image)
        if self._last_tick is None:
            self._set_picture_shape(image, shown.pixel_aspect)
            earliest_tick = 0
        else:
            earliest_tick = self._last_tick + MIN_STEP_TICKS
        self._last_tick = max(earliest_tick, round(shown.time_s / TICK_S))

        frame = _video_frame(image)
        frame.pts = self._last_tick
        frame.time_base = TICK_S
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._last_tick is not None:
                held_back = self._stream.encode()
                self._container.mux(held_back)

    def _set_picture_shape(self, image: np.ndarray, pixel_aspect: float) -> None:
        codec = self._stream.codec_context
        codec.height, codec.width = image.shape[:2]
        if pixel_aspect != 1:
            codec.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(MAX_ASPECT_DENOMINATOR)


def encode(path: Path, frames: Iterable[Frame], crf: int = DEFAULT_CRF) -> Path:
    """Write the frames as a grey video, and return its path."""
    with closing(Encoder(path, crf)) as encoder:
        for frame in frames:
            encoder.add(frame.grey(), frame)
    return path


def _with_even_sides(image: np.ndarray) -> np.ndarray:
    """Repeat the last row or column if need be, because colour is stored for blocks of 2 x 2 pixels."""
    height, width = image.shape[:2]
    return cv2.copyMakeBorder(
        image, top=0, bottom=height % 2, left=0, right=width % 2, borderType=cv2.BORDER_REPLICATE
    )


def _video_frame(image: np.ndarray) -> av.VideoFrame:
    if image.ndim == 2:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
    return av.VideoFrame.from_ndarray(planes, "yuv420p")  # type: ignore[arg-type]
