"""What an animal looks like: its greys, on a grid that follows its pose.

The grid's rows run from head to tail. It is symmetric, so the looks of a pose that is turned round are
the same grid upside down.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, X, Y
from cprtrack.pose.bodies import along_midline
from cprtrack.records import PLACEMENT_STEP, Patches

SECTIONS = 20  # across the body
# Where on a section greys are read, from the midline. The outer two places show the floor.
ACROSS_HALF_WIDTHS = (-2.2, -1.0, -0.5, 0.0, 0.5, 1.0, 2.2)
EDGE_MARGIN_PX = 1.001  # keeps all four pixels of an interpolation inside the patch


def read_looks(patches: Patches, poses: np.ndarray) -> np.ndarray:
    """(A, SECTIONS, 7) uint8: the looks of each pose (A, D) in its own patch. Those of a NaN pose are 0."""
    return _read_grids(patches.images, patches.placement, np.asarray(poses, np.float64))


@kernel
def _read_grids(images: np.ndarray, placement: np.ndarray, poses: np.ndarray) -> np.ndarray:
    looks = np.zeros((len(poses), SECTIONS, len(ACROSS_HALF_WIDTHS)), np.uint8)
    for animal, pose in enumerate(poses):
        if not np.isfinite(pose).all():
            continue
        corner = complex(placement[animal, X], placement[animal, Y])
        step = placement[animal, PLACEMENT_STEP]
        half_width = np.exp(pose[LOG_LENGTH] + pose[LOG_ASPECT]) / 2
        for section in range(SECTIONS):
            middle, forwards = along_midline(pose, 0.5 - (section + 0.5) / SECTIONS)
            for index, across in enumerate(ACROSS_HALF_WIDTHS):
                place = middle + 1j * forwards * across * half_width
                looks[animal, section, index] = round(grey_at(images[animal], (place - corner) / step))
    return looks


@helper
def grey_at(image: np.ndarray, place: complex) -> float:
    """The grey of a square image at a place between its pixels, by bilinear interpolation."""
    limit = len(image) - EDGE_MARGIN_PX
    x = min(max(0.0, place.real), limit)
    y = min(max(0.0, place.imag), limit)
    column = int(x)
    row = int(y)
    upper = image[row, column] * (column + 1 - x) + image[row, column + 1] * (x - column)
    lower = image[row + 1, column] * (column + 1 - x) + image[row + 1, column + 1] * (x - column)
    return upper * (row + 1 - y) + lower * (y - row)
