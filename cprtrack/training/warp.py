"""A smooth change of an example's geometry that applies alike to its pixels and its labels."""

from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.pose.algebra import LOG_ASPECT, as_complex, as_points, from_ends
from cprtrack.pose.bodies import Body, three_part_from


@dataclass(frozen=True)
class Warp:
    """Stretch and bend along the animal, mirror it, then turn, scale and move it."""

    origin: complex  # in the example
    forward: complex  # the animal's unit direction there
    target: complex  # in the patch
    turned: complex  # its direction and scale there
    squeeze: float = 1.0  # across the body; negative mirrors
    bend: float = 0.0  # per pixel

    def points(self, points: np.ndarray) -> np.ndarray:
        body = (as_complex(points) - self.origin) / self.forward
        along, across = body.real, body.imag
        return as_points(
            self.target + self.turned * (along + 1j * (self.squeeze * across + self.bend * along**2))
        )

    def poses(self, poses: np.ndarray, body: Body) -> np.ndarray:
        line, aspect = self.points(body.midline(poses)), np.exp(poses[:, LOG_ASPECT]) * abs(self.squeeze)
        return (
            from_ends(line[:, 0], line[:, 1], aspect) if line.shape[1] == 2 else three_part_from(line, aspect)
        )

    def images(self, side: int, *images: np.ndarray) -> list[np.ndarray]:
        back, steps = 1 / self.turned, np.arange(side, dtype=np.float32)
        x, y = steps - self.target.real, steps[:, None] - self.target.imag
        along = back.real * x - back.imag * y
        across = (back.imag * x + back.real * y - self.bend * along * along) / self.squeeze
        map_x = self.origin.real + self.forward.real * along - self.forward.imag * across
        map_y = self.origin.imag + self.forward.imag * along + self.forward.real * across
        return [
            cv2.remap(image, map_x, map_y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for image in images
        ]
