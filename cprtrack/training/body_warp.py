"""A smooth change of an example's geometry that applies alike to its pixels and its labels."""

from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.pose.algebra import LOG_ASPECT, as_complex, as_points
from cprtrack.pose.bodies import Body, pose_through


@dataclass(frozen=True)
class Warp:
    """From an example to a patch: widen, mirror and bend the animal, then turn, scale and move it."""

    origin: complex  # the animal's centre in the example
    forward: complex  # its direction there, of unit length
    target: complex  # its centre in the patch
    target_forward: complex  # its direction there, with the change of scale as its length
    width_factor: float = 1.0  # a negative one mirrors
    bend: float = 0.0  # a point moves sideways by this times the square of its pixels along the body

    @property
    def mirrors(self) -> bool:
        return self.width_factor < 0

    def points(self, points: np.ndarray) -> np.ndarray:
        """Where points (..., 2) of the example lie in the patch."""
        on_body = (as_complex(points) - self.origin) / self.forward
        along = on_body.real
        across = self.width_factor * on_body.imag + self.bend * along**2
        return as_points(self.target + self.target_forward * (along + 1j * across))

    def poses(self, poses: np.ndarray, body: Body) -> np.ndarray:
        """What poses (n, D) of the example become in the patch."""
        midlines = self.points(body.midline(poses))
        aspects = np.exp(poses[:, LOG_ASPECT]) * abs(self.width_factor)
        return pose_through(midlines, aspects)

    def image(self, image: np.ndarray, side: int) -> np.ndarray:
        """The patch (side, side) that an image of the example becomes."""
        # Each pixel of the patch is looked up in the example, so this is `points` in reverse.
        pixels = np.arange(side, dtype=np.float32)
        x = pixels - self.target.real
        y = pixels[:, None] - self.target.imag
        back = 1 / self.target_forward
        along = back.real * x - back.imag * y
        across = (back.imag * x + back.real * y - self.bend * along * along) / self.width_factor
        source_x = self.origin.real + self.forward.real * along - self.forward.imag * across
        source_y = self.origin.imag + self.forward.imag * along + self.forward.real * across
        return cv2.remap(image, source_x, source_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
