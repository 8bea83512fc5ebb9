"""What all sources share: limits, bit depth and time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from cprtrack.errors import InputError, NoRateError
from cprtrack.records import WHITE, Frame

MIN_SIDE_PX = 16
MAX_SIDE_PX = 16_384

Span = tuple[float, float]  # seconds from the first frame: the start is included, the end is not
WHOLE = (0.0, math.inf)
TIME_ROUNDING = 1e-6  # allowed for, so that a frame exactly at a given time does not count as before it

WHITE_LEVEL_FRAMES = 8  # are sampled to see how many of 16 bits a recording uses
WHITE_LEVEL_STRIDE_PX = 4  # only every so many rows and columns of them are looked at
WHITE_LEVEL_QUANTILE = 0.9999  # not the maximum, which one faulty pixel would set
MIN_BITS = 8


def check_size(name: object, shape: tuple[int, ...]) -> None:
    """Refuse images of this (height, width) if they are too small or too large to track."""
    height, width = shape[:2]
    if min(height, width) < MIN_SIDE_PX or max(height, width) > MAX_SIDE_PX:
        raise InputError(
            f"{name}: frames of {width} x {height}; each side must be {MIN_SIDE_PX} to {MAX_SIDE_PX} px"
        )


def required_rate(name: object, fps: float | None) -> float:
    """The frame rate that the user gave, for input that cannot do without one."""
    if fps is None:
        raise NoRateError(f"{name}: it does not record its frame rate; give it with --fps")
    if not (math.isfinite(fps) and fps > 0):
        raise InputError(f"{name}: --fps must be above 0, not {fps}")
    return fps


def white_level(images: Iterable[np.ndarray]) -> int:
    """The top of the range that 16-bit images really use: cameras store 10, 12 or 14 bits in them."""
    brightest = max(_brightest_value(image) for image in images)
    bits = max(MIN_BITS, brightest.bit_length())
    return 2**bits - 1


def _brightest_value(image: np.ndarray) -> int:
    pixels = image[::WHITE_LEVEL_STRIDE_PX, ::WHITE_LEVEL_STRIDE_PX]
    return int(np.quantile(pixels, WHITE_LEVEL_QUANTILE, method="lower"))


def to_8_bits(image: np.ndarray, white: int) -> np.ndarray:
    """Scale a 16-bit image so that the value `white` becomes 255."""
    return cv2.convertScaleAbs(image, alpha=WHITE / white)


def spread(count: int, places: int, run: int) -> list[int]:
    """The indices of `run` consecutive frames at each of `places` places, spread over `count` frames."""
    last_start = max(0, count - run)
    starts = np.linspace(0, last_start, places).round().astype(int)
    indices: set[int] = set()
    for start in starts.tolist():
        indices.update(range(start, start + min(run, count)))
    return sorted(indices)


def pick(frames: Iterable[Frame], indices: Sequence[int]) -> Iterator[Frame]:
    """The frames with these rising indices. It reads no further than the last of them."""
    wanted = set(indices)
    for frame in frames:
        if frame.index in wanted:
            yield frame
        if frame.index >= indices[-1]:
            return


def with_own_memory(frame: Frame) -> Frame:
    """A copy of the image and the chroma, with no hold on the source's memory, and so with no `colour`."""
    copy = replace(frame, image=frame.image.copy(), read_colour=None, read_chroma=None)
    chroma = frame.chroma()
    if chroma is None:
        return copy
    blue, red = (plane.copy() for plane in chroma)
    return replace(copy, read_chroma=lambda: (blue, red))
