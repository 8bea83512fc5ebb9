"""Kernels that compare a coarse frame with its background, allowing for changes of light.

The images here are (rows, columns), with one value for each cell of a grid.
A gain is how many times brighter than the background the frame is lit. It is measured in square tiles.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.imaging.grids import to_cells, to_pixels

SAMPLES_PER_TILE_SIDE = 7
SAMPLES_PER_TILE = SAMPLES_PER_TILE_SIDE**2
GREY_OFFSET = np.float32(2)  # added before greys are divided, so that black does not divide by zero


@kernel
def lighting(image: np.ndarray, background: np.ndarray, tile: int) -> np.ndarray:
    """The gain in each tile, (tile rows, tile columns) float32. `tile` is their rough side, in cells.

    It is the median over a few samples, so that an animal in the tile does not change it.
    """
    rows, columns = image.shape
    tile_rows = max(1, rows // tile)
    tile_columns = max(1, columns // tile)
    gains = np.empty((tile_rows, tile_columns), np.float32)
    ratios = np.empty(SAMPLES_PER_TILE, np.float32)
    for tile_row in range(tile_rows):
        for tile_column in range(tile_columns):
            for sample in range(SAMPLES_PER_TILE):
                row = _sampled_cell(tile_row, sample // SAMPLES_PER_TILE_SIDE, rows, tile_rows)
                column = _sampled_cell(tile_column, sample % SAMPLES_PER_TILE_SIDE, columns, tile_columns)
                ratios[sample] = (image[row, column] + GREY_OFFSET) / (background[row, column] + GREY_OFFSET)
            gains[tile_row, tile_column] = _median(ratios)
    return gains


@helper
def _sampled_cell(tile_index: int, sample: int, cell_count: int, tile_count: int) -> int:
    """Along one axis, the cell of one of the samples that are spread evenly over a tile."""
    share_of_tile = (sample + 0.5) / SAMPLES_PER_TILE_SIDE
    return int((tile_index + share_of_tile) * cell_count / tile_count)


@helper
def _median(values: np.ndarray) -> np.float32:
    """Of one tile's samples. For so few, counting the smaller ones beats sorting: it needs no branches."""
    middle = SAMPLES_PER_TILE // 2
    for value in values:
        smaller = 0
        equal = 0
        for other in range(SAMPLES_PER_TILE):
            smaller += values[other] < value
            equal += values[other] == value
        if smaller <= middle < smaller + equal:
            return value
    return np.float32(np.nan)


@kernel
def subtract(
    sampled: np.ndarray,
    grey_table: np.ndarray,
    background: np.ndarray,
    threshold: np.ndarray,
    tile: int,
    sign: float,
    update_share: float,
) -> np.ndarray:
    """A uint8 mask that is 1 where the frame, put in the background's light, looks like an animal.

    That is where it is lighter (`sign` +1) or darker (-1) than the background by more than `threshold`.
    Elsewhere, `background` is moved towards the frame by `update_share` of the difference.
    `grey_table` (256,) gives the grey that each value of `sampled` stands for.
    """
    rows, columns = sampled.shape
    image = np.empty((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            image[row, column] = grey_table[sampled[row, column]]

    gains = _interpolated_across(lighting(image, background, tile), columns)
    mask = np.empty((rows, columns), np.uint8)
    direction = np.float32(sign)
    share = np.float32(update_share)
    for row in range(rows):
        above, below, weight = _neighbouring_tiles(row, rows, len(gains))
        for column in range(columns):
            gain = gains[above, column] + weight * (gains[below, column] - gains[above, column])
            relit = (image[row, column] + GREY_OFFSET) / gain - GREY_OFFSET
            change = relit - background[row, column]
            is_animal = direction * change > threshold[row, column]
            mask[row, column] = is_animal
            background[row, column] += np.float32(0) if is_animal else share * change
    return mask


@helper
def _interpolated_across(gains: np.ndarray, columns: int) -> np.ndarray:
    """From the gain of each tile to one for each column of cells: (tile rows, columns)."""
    tile_rows, tile_columns = gains.shape
    result = np.empty((tile_rows, columns), np.float32)
    for column in range(columns):
        left, right, weight = _neighbouring_tiles(column, columns, tile_columns)
        for row in range(tile_rows):
            result[row, column] = gains[row, left] + weight * (gains[row, right] - gains[row, left])
    return result


@helper
def _neighbouring_tiles(cell: int, cell_count: int, tile_count: int) -> tuple[int, int, np.float32]:
    """Along one axis, the two tiles whose centres a cell lies between, and the weight of the second."""
    # A tile is no whole number of cells. Go by way of a finer grid, on which both have whole sizes.
    fine_place = to_pixels(cell, tile_count)
    place = to_cells(fine_place, cell_count)
    place = min(max(place, 0.0), tile_count - 1.0)
    first = int(place)
    second = min(first + 1, tile_count - 1)
    return first, second, np.float32(place - first)
