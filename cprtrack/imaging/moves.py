"""How the picture moves when the camera does: it shifts, turns and zooms.

A place is a complex number here, x + iy.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

DECIMALS = 5  # of each number, so that a move that is stored as text stays the same


class CameraMove(NamedTuple):
    """The picture is turned and zoomed about (0, 0), and then shifted by `x` and `y`, in pixels."""

    x: float = 0.0
    y: float = 0.0
    turn_deg: float = 0.0
    zoom: float = 1.0

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> CameraMove:
        """From the (2, 3) or (3, 3) matrix that OpenCV would warp with."""
        (cosine, _, x), (sine, _, y) = matrix[:2].tolist()
        return cls._of(complex(cosine, sine), complex(x, y))

    @classmethod
    def _of(cls, factor: complex, shift: complex) -> CameraMove:
        numbers = shift.real, shift.imag, math.degrees(cmath.phase(factor)), abs(factor)
        return cls(*(round(number, DECIMALS) for number in numbers))

    @property
    def matrix(self) -> np.ndarray:
        factor = self._factor
        return np.array([[factor.real, -factor.imag, self.x], [factor.imag, factor.real, self.y]])

    def apply[Places: (complex, np.ndarray)](self, places: Places) -> Places:
        return self._factor * places + complex(self.x, self.y)

    def undone(self) -> CameraMove:
        return self._of(1 / self._factor, -complex(self.x, self.y) / self._factor)

    def then(self, later: CameraMove) -> CameraMove:
        return self._of(later._factor * self._factor, later.apply(complex(self.x, self.y)))

    def distance_px(self, other: CameraMove, shape: tuple[int, ...]) -> float:
        return distance_between(self.matrix, other.matrix, shape)

    @property
    def _factor(self) -> complex:
        return cmath.rect(self.zoom, math.radians(self.turn_deg))


NO_MOVE = CameraMove()


def distance_between(first: np.ndarray, second: np.ndarray, shape: tuple[int, ...]) -> float:
    """How far apart two matrices put any place of a picture (height, width). It is farthest at a corner."""
    height, width = shape
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    gaps = (first - second) @ corners
    return float(np.hypot(gaps[0], gaps[1]).max())
