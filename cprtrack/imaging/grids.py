"""Coarse grids over a frame, and the one conversion between their cells and the frame's pixels.

A cell covers `step` by `step` pixels. Whole coordinates are centres, of a pixel and of a cell alike.
The two share their top-left corner, which lies at -0.5 in both.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import X, Y

ANY_BLOB = 0  # for `cells_near`


@helper
def to_pixels[Coordinate: (float, np.ndarray)](cells: Coordinate, step: float) -> Coordinate:
    """From coordinates on the grid to those in the frame, for a number or an array."""
    return (cells + 0.5) * step - 0.5


@helper
def to_cells[Coordinate: (float, np.ndarray)](pixels: Coordinate, step: float) -> Coordinate:
    """The inverse of `to_pixels`. Round the result to get the cell that a place lies in."""
    return (pixels + 0.5) / step - 0.5


@helper
def to_rough_cells(pixels: float, step: float) -> float:
    """`to_cells` to within a cell, which is enough to choose a window that is then placed exactly."""
    return pixels / step


def grid_shape(image_shape: tuple[int, ...], step: int) -> tuple[int, int]:
    """The rows and columns of whole cells in an image. A remainder at the right and bottom is left out."""
    return max(1, image_shape[0] // step), max(1, image_shape[1] // step)


@helper
def label_at(labels: np.ndarray, step: float, x: float, y: float) -> int:
    """The `Foreground` label at a place in the frame; 0 beyond its edge."""
    # Adding a half and cutting off the fraction rounds to the nearest cell.
    row = to_cells(y, step) + 0.5
    column = to_cells(x, step) + 0.5
    if 0 <= row < labels.shape[0] and 0 <= column < labels.shape[1]:
        return labels[int(row), int(column)]
    return 0


@kernel
def cells_near(
    labels: np.ndarray, step: int, x: float, y: float, reach_px: float, stride: int, label: int
) -> tuple[np.ndarray, np.ndarray]:
    """The x and y, in pixels, of the `Foreground` cells in a square around a place.

    Only every `stride`th row and column is looked at. `label` chooses one blob, or is `ANY_BLOB`.
    """
    rows = _cells_within(y, reach_px, step, labels.shape[0], stride)
    columns = _cells_within(x, reach_px, step, labels.shape[1], stride)
    places = np.empty((2, len(rows) * len(columns)))
    count = 0
    for row in rows:
        for column in columns:
            found = labels[row, column]
            is_wanted = found > 0 if label == ANY_BLOB else found == label
            if is_wanted:
                places[X, count] = to_pixels(column, step)
                places[Y, count] = to_pixels(row, step)
                count += 1
    return places[X, :count].copy(), places[Y, :count].copy()


@helper
def _cells_within(centre_px: float, reach_px: float, step: int, cell_count: int, stride: int) -> range:
    """The cells along one axis of a search window, whose ends need only be right to within a cell."""
    centre = to_rough_cells(centre_px, step)
    reach = reach_px / step
    return range(max(0, int(centre - reach)), min(cell_count, int(centre + reach)), stride)
