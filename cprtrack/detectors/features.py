"""The numbers by which a cell is judged: its own colour, how that has changed, and what lies around it.

None of them depends on the way that the animal faces, or on where in the picture it is.
"""

from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.detectors.blobs import next_set_cell
from cprtrack.detectors.cells import GREY
from cprtrack.imaging.arenas import OUTSIDE

(
    _GREY,
    _GREY_CHANGE,
    _RELATIVE_GREY_CHANGE,
    _CHANGE_OVER_NOISE,
    _NEAR_GREY,  # "near" is the mean of the cell and its eight neighbours
    _NEAR_GREY_CHANGE,
    _NEAR_CHANGE,
    _NEAR_TEXTURE,
    _AROUND_GREY,  # "around" is the mean of eight cells on a ring
    _AROUND_CHANGE,
    _BLUE,
    _RED,
    _BLUE_CHANGE,
    _RED_CHANGE,
) = range(14)
GREY_FEATURES = _BLUE
COLOUR_FEATURES = _RED_CHANGE + 1

RING_RADIUS_CELLS = 3  # about half an animal's width
GREY_OFFSET = np.float32(16)  # so that a relative change near black is not all noise
MIN_NOISE = np.float32(2)  # grey levels
NEAR_CELLS = np.float32(9)
RING_CELLS = np.float32(8)


class Comparison(NamedTuple):
    """A frame beside its background. All are float32."""

    cells: np.ndarray  # (planes, rows, columns), in the background's light
    background: np.ndarray  # (planes, rows, columns)
    change: np.ndarray  # (rows, columns) between the two
    noise: np.ndarray  # (rows, columns) the usual change where there is no animal


@kernel
def changed_cells(change: np.ndarray, min_change: float, arena_of_cell: np.ndarray) -> tuple[np.ndarray, int]:
    """The flat indices of the arenas' cells whose change (rows, columns) exceeds `min_change`.

    Also how many such cells there are in all, which counts the walls too.
    """
    flat_change = change.ravel()
    flat_arenas = arena_of_cell.ravel()
    limit = np.float32(min_change)
    has_changed = np.empty(len(flat_change), np.uint8)
    for index in range(len(flat_change)):
        has_changed[index] = flat_change[index] > limit
    indices = np.empty(len(flat_change), np.int32)
    inside = total = 0
    index = next_set_cell(has_changed, 0)
    while index < len(has_changed):
        indices[inside] = index
        inside += flat_arenas[index] != OUTSIDE
        total += 1
        index = next_set_cell(has_changed, index + 1)
    return indices[:inside], total


@kernel
def features_at(comparison: Comparison, indices: np.ndarray) -> np.ndarray:
    """(features, n) float32, for the cells with these flat indices (n,)."""
    cells, background, change, noise = comparison
    planes, rows, columns = cells.shape
    features = np.empty((GREY_FEATURES if planes == 1 else COLOUR_FEATURES, len(indices)), np.float32)
    for index in range(len(indices)):
        row, column = divmod(indices[index], columns)
        grey = cells[GREY, row, column]
        floor = background[GREY, row, column]
        features[_GREY, index] = grey
        features[_GREY_CHANGE, index] = grey - floor
        features[_RELATIVE_GREY_CHANGE, index] = (grey - floor) / (grey + floor + GREY_OFFSET)
        features[_CHANGE_OVER_NOISE, index] = change[row, column] / (noise[row, column] + MIN_NOISE)

        near_grey = near_floor = near_change = texture = ring_grey = ring_change = np.float32(0)
        for down in range(-1, 2):
            near_row = _within(row + down, rows)
            ring_row = _within(row + RING_RADIUS_CELLS * down, rows)
            for across in range(-1, 2):
                near_column = _within(column + across, columns)
                ring_column = _within(column + RING_RADIUS_CELLS * across, columns)
                near_grey += cells[GREY, near_row, near_column]
                near_floor += background[GREY, near_row, near_column]
                near_change += change[near_row, near_column]
                texture += abs(cells[GREY, near_row, near_column] - grey)
                ring_grey += cells[GREY, ring_row, ring_column]
                ring_change += change[ring_row, ring_column]
        features[_NEAR_GREY, index] = near_grey / NEAR_CELLS
        features[_NEAR_GREY_CHANGE, index] = (near_grey - near_floor) / NEAR_CELLS
        features[_NEAR_CHANGE, index] = near_change / NEAR_CELLS
        features[_NEAR_TEXTURE, index] = texture / RING_CELLS
        # The loop took in the ring's own centre too.
        features[_AROUND_GREY, index] = (ring_grey - grey) / RING_CELLS
        features[_AROUND_CHANGE, index] = (ring_change - change[row, column]) / RING_CELLS

        for chroma in range(planes - 1):
            value = cells[1 + chroma, row, column]
            features[_BLUE + chroma, index] = value
            features[_BLUE_CHANGE + chroma, index] = value - background[1 + chroma, row, column]
    return features


@helper
def _within(index: int, count: int) -> np.uintp:
    """The nearest valid index. An unsigned one needs no test for negatives."""
    return np.uintp(min(max(index, 0), count - 1))
