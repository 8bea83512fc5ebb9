"""An outline, and what the readers of rodents and of swimmers share.

They read an opacity image, which is 0 on the floor and about 1 on the animal. Places are its pixels, as
complex numbers.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.pose.algebra import as_points, from_ends
from cprtrack.pose.bodies import three_part_from
from cprtrack.pose.species import MIDLINE_POINTS

MAX_CUE = 2


@dataclass(frozen=True)
class Outline:
    """Both readings of a silhouette, head first and tail first, and what speaks for the first."""

    lines: np.ndarray  # (2, n) complex, from snout to tail
    width: float
    cues: np.ndarray  # (2,) each about +1 for a typical animal read the right way round

    def moved(self, origin: complex, scale: float) -> Outline:
        return Outline(origin + scale * self.lines, scale * self.width, self.cues)

    @property
    def length(self) -> float:
        return float(np.abs(np.diff(self.lines[0])).sum())

    def labels(self, way: int) -> tuple[np.ndarray, np.ndarray]:
        """The pose (D,) and points (N, 2) of one reading."""
        points = as_points(self.lines[way])
        if len(points) == len(MIDLINE_POINTS):
            return three_part_from(points[::2], self.width / self.length), points
        snout, tail_base = self.lines[way]
        return from_ends(points[0], points[1], self.width / abs(snout - tail_base)), points


def values_at(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The image between its pixels, at places of any shape with at least one axis."""
    flat = places.reshape(-1, places.shape[-1])
    values = cv2.remap(image, flat.real.astype(np.float32), flat.imag.astype(np.float32), cv2.INTER_LINEAR)
    return values.reshape(places.shape)


def region_at(mask: np.ndarray, centre: complex) -> np.ndarray | None:
    """The filled region of a mask that is nearest to holding `centre`."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    own = max(contours, key=lambda contour: cv2.pointPolygonTest(contour, (centre.real, centre.imag), True))
    return cv2.drawContours(np.zeros_like(mask), [own], 0, 1, cv2.FILLED)


def thickness(mask: np.ndarray) -> float:
    """The diameter of the largest disc that fits in a mask."""
    return 2 * float(cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5).max())
