"""What the stages hand to one another.

Dimensions: A animals, K restarts, D columns of a pose (see `cprtrack.pose.algebra`), N keypoints.
Coordinates are pixels of the upright frame, with (0, 0) at the centre of the top-left pixel.
"""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np


@dataclass(frozen=True, slots=True)
class Frame:
    index: int
    time_s: float
    image: np.ndarray  # (height, width) uint8; may be a view of the decoder's memory
    limited_range: bool = False  # black is 16 and white 235, as in most compressed video
    pixel_aspect: float = 1.0  # a pixel's width over its height; not 1 in DV and HDV

    def grey(self, pixels: np.ndarray | None = None) -> np.ndarray:
        """The image, or pixels taken from it, with black at 0 and white at 255."""
        pixels = self.image if pixels is None else pixels
        return (
            cv2.addWeighted(pixels, 255 / 219, pixels, 0, -16 * 255 / 219) if self.limited_range else pixels
        )


@dataclass(frozen=True, slots=True)
class Foreground:
    """A coarse map of the pixels that belong to animals."""

    labels: np.ndarray  # (rows, columns) int32: 0, or 1 + the index of the detection
    step: int  # frame pixels per cell: cell (i, j) is centred on x = (j + 0.5) * step - 0.5


NO_FOREGROUND = Foreground(np.zeros((0, 0), np.int32), 1)


@dataclass(frozen=True, slots=True)
class Detections:
    """Places where an animal may be. Only the positions are required."""

    positions: np.ndarray  # (n, 2)
    angles: np.ndarray | None = None  # (n,) the long axis, pointing either way
    sizes: np.ndarray | None = None  # (n,) area, in animals
    foreground: Foreground | None = None


@dataclass(frozen=True, slots=True)
class Prediction:
    """Where the selector expects each animal. Rows of NaN are animals that it has no track for."""

    poses: np.ndarray  # (A, D)
    spread_px: np.ndarray  # (A,) standard deviation of the position


@dataclass(frozen=True, slots=True)
class Patches:
    """Square crops, shrunk by a whole factor."""

    images: np.ndarray  # (A, side, side) uint8, full range
    placement: np.ndarray  # (A, 3) float32: x and y of the first pixel, and frame pixels per pixel

    def of(self, rows: np.ndarray) -> "Patches":
        return Patches(self.images[rows], self.placement[rows])


@dataclass(frozen=True, slots=True)
class Candidates:
    """Every restart's result. An animal with nothing to start from has scores of -inf."""

    frame: int
    time_s: float
    poses: np.ndarray  # (A, K, D) float32
    scores: np.ndarray  # (A, K) float32: log odds that the pose is right, by appearance alone
    patches: Patches | None = None
    foreground: Foreground | None = None
    calibration: tuple[float, float] = (1.0, 0.0)  # slope and offset, from scores to honest log odds


def calibrated(scores: np.ndarray, calibration: tuple[float, float] | np.ndarray) -> np.ndarray:
    """The chance that poses with these scores are right."""
    return 0.5 + 0.5 * np.tanh((calibration[0] * scores + calibration[1]) / 2)


class Status(IntEnum):
    TRACKED = 0
    CONTACT = 1
    PREDICTED = 2
    ABSENT = 3


@dataclass(frozen=True, order=True)
class Event:
    """An episode in which identity or heading was in doubt, or nothing was tracked."""

    start_s: float
    end_s: float
    kind: str  # "identity" or "heading"; in a live run also "learning", "dropped" or "gap"
    animals: tuple[int, ...]
    margin: float  # log odds for what was written over the next best reading; 0 is a toss-up


@dataclass(frozen=True, slots=True)
class Poses:
    """One frame's result. An absent animal's numbers are NaN, and its confidence is 0."""

    frame: int
    time_s: float
    poses: np.ndarray  # (A, D)
    status: np.ndarray  # (A,) of Status
    confidence: np.ndarray  # (A,)
    points: np.ndarray | None = None  # (A, N, 3): x, y, confidence
    patches: Patches | None = None  # for the refiner
    events: tuple[Event, ...] = ()  # those settled by now, which may lie well before this frame

    def with_points(self, poses: np.ndarray, points: np.ndarray) -> "Poses":
        """What a refiner returns."""
        return Poses(self.frame, self.time_s, poses, self.status, self.confidence, points, None, self.events)
