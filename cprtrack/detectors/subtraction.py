"""Kernels that compare a coarse frame with its background, allowing for changes of light.

A gain is how many times brighter than the background the frame is lit. It is measured in square tiles.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.detectors.cells import GREY, NEUTRAL_CHROMA
from cprtrack.imaging.grids import to_cells, to_pixels

TILE_CELLS = 36  # along a side, which is about three animals' lengths
SAMPLES_PER_TILE_SIDE = 7
SAMPLES_PER_TILE = SAMPLES_PER_TILE_SIDE**2
GREY_OFFSET = np.float32(8)  # added before greys are divided, so that noise near black is no change of light


@helper
def _lighting(image: np.ndarray, background: np.ndarray, tile: int) -> np.ndarray:
    """The gain in each tile, (tile rows, tile columns) float32. `tile` is their rough side, in cells.

    It is the median over a few samples, so that an animal in the tile does not change it.
    """
    rows, columns = image.shape
    tile_rows = max(1, rows // tile)
    tile_columns = max(1, columns // tile)
    gains = np.empty((tile_rows, tile_columns), np.float32)
    sampled_rows = _sampled_cells(rows, tile_rows)
    sampled_columns = _sampled_cells(columns, tile_columns)
    ratios = np.empty(SAMPLES_PER_TILE, np.float32)
    for tile_row in range(tile_rows):
        for tile_column in range(tile_columns):
            sample = 0
            for row in sampled_rows[tile_row]:
                for column in sampled_columns[tile_column]:
                    ratios[sample] = (image[row, column] + GREY_OFFSET) / (
                        background[row, column] + GREY_OFFSET
                    )
                    sample += 1
            gains[tile_row, tile_column] = _median(ratios)
    return gains


@helper
def _sampled_cells(cell_count: int, tile_count: int) -> np.ndarray:
    """Along one axis, the cells (tiles, 7) of the samples that are spread evenly over each tile."""
    cells = np.empty((tile_count, SAMPLES_PER_TILE_SIDE), np.uintp)
    for tile in range(tile_count):
        for sample in range(SAMPLES_PER_TILE_SIDE):
            share_of_tile = (sample + 0.5) / SAMPLES_PER_TILE_SIDE
            cells[tile, sample] = int((tile + share_of_tile) * cell_count / tile_count)
    return cells


@helper
def _median(values: np.ndarray) -> np.float32:
    """Of one tile's samples. For so few, counting the smaller ones beats sorting."""
    middle = SAMPLES_PER_TILE // 2
    too_low = np.float32(-np.inf)
    too_high = np.float32(np.inf)
    for value in values:
        if not too_low < value < too_high:
            continue
        smaller = equal = np.int32(0)
        for other in range(SAMPLES_PER_TILE):
            smaller = np.int32(smaller + (values[other] < value))
            equal = np.int32(equal + (values[other] == value))
        if smaller > middle:
            too_high = value
        elif smaller + equal <= middle:
            too_low = value
        else:
            return value
    return np.float32(np.nan)


def relit(cells: np.ndarray, background: np.ndarray, tile: int) -> np.ndarray:
    """Cells (planes, rows, columns) as they would look in the background's light, as float32."""
    return relit_rows(cells, gains_by_column(cells, background, tile), 0, cells.shape[1])


@kernel
def relit_rows(cells: np.ndarray, gains: np.ndarray, first_row: int, stop_row: int) -> np.ndarray:
    """Some rows of `relit`. The gains are those of `gains_by_column`."""
    planes, rows, columns = cells.shape
    result = np.empty((planes, stop_row - first_row, columns), np.float32)
    for plane in range(planes):
        unlit = -GREY_OFFSET if plane == GREY else np.float32(NEUTRAL_CHROMA)  # the value that no gain moves
        for row in range(first_row, stop_row):
            above, below, weight = _neighbouring_tiles(row, rows, len(gains))
            for column in range(columns):
                gain = gains[above, column] + weight * (gains[below, column] - gains[above, column])
                result[plane, row - first_row, column] = (cells[plane, row, column] - unlit) / gain + unlit
    return result


@kernel
def change_between(cells: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(rows, columns) how much two float32 pictures (planes, rows, columns) differ, summed over planes."""
    planes, rows, columns = cells.shape
    change = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            change[row, column] = abs(cells[GREY, row, column] - background[GREY, row, column])
        for plane in range(GREY + 1, planes):
            for column in range(columns):
                change[row, column] += abs(cells[plane, row, column] - background[plane, row, column])
    return change


@kernel
def move_towards(background: np.ndarray, cells: np.ndarray, labels: np.ndarray, share: float) -> None:
    """Move the background by `share` of its difference from the cells, wherever `labels` is 0."""
    planes, rows, columns = cells.shape
    floor_share = np.float32(share)
    for plane in range(planes):
        for row in range(rows):
            for column in range(columns):
                step = floor_share * (cells[plane, row, column] - background[plane, row, column])
                background[plane, row, column] += np.float32(0) if labels[row, column] else step


@kernel
def gains_by_column(cells: np.ndarray, background: np.ndarray, tile: int) -> np.ndarray:
    """The gain of each row of tiles, at each column of cells: (tile rows, columns)."""
    columns = cells.shape[2]
    gains = _lighting(cells[GREY], background[GREY], tile)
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
