"""What all sources share: limits, bit depth and time."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from cprtrack.errors import InputError, NoRateError

MIN_SIDE, MAX_SIDE = 16, 16_384
Span = tuple[float, float]  # seconds from the first frame: the start is included, the end is not
WHOLE = (0.0, math.inf)
LEVEL_SAMPLES = 8  # frames that show how many of 16 bits a recording uses


def check_size(name: object, shape: tuple[int, ...]) -> None:
    if min(shape[:2]) < MIN_SIDE or max(shape[:2]) > MAX_SIDE:
        raise InputError(
            f"{name}: frames of {shape[1]} x {shape[0]}; each side must be {MIN_SIDE} to {MAX_SIDE} px"
        )


def needs_rate(name: object, fps: float | None) -> float:
    if fps is None:
        raise NoRateError(f"{name}: it does not record its frame rate; give it with --fps")
    if not (math.isfinite(fps) and fps > 0):
        raise InputError(f"{name}: --fps must be above 0, not {fps}")
    return fps


def white_level(images: Iterable[np.ndarray]) -> int:
    """The top of the range that 16-bit images really use: cameras store 10, 12 or 14 bits in them."""
    brightest = max(int(np.quantile(image[::4, ::4], 0.9999, method="lower")) for image in images)
    return 2 ** max(8, brightest.bit_length()) - 1


def to_8_bits(image: np.ndarray, white: int) -> np.ndarray:
    return cv2.convertScaleAbs(image, alpha=255 / white)


def spread(count: int, places: int, run: int) -> list[int]:
    """Indices of `run` consecutive frames at each of `places` places spread over `count` frames."""
    starts = np.linspace(0, max(0, count - run), places).round().astype(int)
    return sorted({int(start) + step for start in starts for step in range(min(run, count))})
