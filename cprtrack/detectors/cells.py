"""Read a frame on a coarse grid.

The result is called its *cells*: (planes, rows, columns) uint8. The first plane is grey, with black at 0 and
white at 255. Where colour is wanted, the frame's two planes of chroma follow.
"""

import cv2
import numpy as np

from cprtrack.imaging.grids import grid_shape
from cprtrack.imaging.patches import shrink
from cprtrack.records import Frame

GREY = 0
NEUTRAL_CHROMA = 128

# A cell is read at its middle, which is far cheaper than its mean. A large one is read at several places.
PIXELS_PER_READING = 6  # along a cell's side
MAX_READINGS_PER_SIDE = 4


def read_cells(frame: Frame, step: int, in_colour: bool) -> np.ndarray:
    """The cells of a frame, each `step` pixels wide."""
    height, width = frame.image.shape
    rows, columns = grid_shape(frame.image.shape, step)
    bottom = rows * step
    right = columns * step
    readings = min(max(step // PIXELS_PER_READING, 1), MAX_READINGS_PER_SIDE)
    size = (columns * readings, rows * readings)
    grey = frame.grey(shrink(_middles(frame.image[:bottom, :right], size), readings))
    if not in_colour:
        return grey[None]

    cells = np.full((3, rows, columns), NEUTRAL_CHROMA, np.uint8)
    cells[GREY] = grey
    for index, plane in enumerate(frame.chroma() or (), start=1):
        # Chroma is read at half size, as most video stores it, so that learning and tracking see it alike.
        half = cv2.resize(plane, (width // 2, height // 2)) if plane.shape == (height, width) else plane
        same_part = half[: round(bottom * half.shape[0] / height), : round(right * half.shape[1] / width)]
        cells[index] = shrink(_middles(same_part, size), readings)
    return cells


def _middles(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The values in the middles of (columns, rows) equal parts of an image."""
    columns, rows = size
    side = len(image) // rows
    if side % 2 and image.shape == (rows * side, columns * side):  # each middle is one pixel
        return np.array(image[side // 2 :: side, side // 2 :: side])
    return cv2.resize(image, size)
