"""Find the connected regions (blobs) of a mask, and measure them.

OpenCV's connected components are not used, because they take several times as long on our small,
nearly empty masks.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.imaging.grids import to_pixels

# The columns of the table of blobs.
_X, _Y, BLOB_ANGLE, BLOB_SIZE, BLOB_SCORE = range(5)
_COLUMN_COUNT = 5

_BLOCK_CELLS = 64  # empty cells are passed over in blocks of this many


@kernel
def find_blobs(
    mask: np.ndarray,
    chances: np.ndarray,
    step: int,
    animal_cells: float,
    min_cells: float,
    max_cells: float,
    max_grown_size: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The blobs of a uint8 mask (rows, columns) whose cells are `step` pixels wide. This clears the mask.

    `chances` (rows, columns) is the chance that each cell is an animal's. Cells that touch at a corner are
    connected. Blobs of fewer than `min_cells` or more than `max_cells` are left out, and the others come in
    the order of their first cells, row by row. The results are:

        labels  (rows, columns) as in `Foreground`; blobs up to `max_grown_size` are grown by a cell
        blobs   (n, 5) x and y in pixels, the long axis, the area in `animal_cells`, and the mean chance
    """
    flat_mask = mask.ravel()
    flat_chances = chances.ravel()
    columns = mask.shape[1]
    labels = np.zeros(mask.shape, np.int32)
    set_cells = np.int32(0)
    for index in range(len(flat_mask)):
        set_cells = np.int32(set_cells + (flat_mask[index] != 0))
    cells = np.empty(set_cells, np.int32)  # of one blob, each as row * columns + column
    max_blob_count = int(set_cells / max(min_cells, 1)) + 1
    blobs = np.empty((max_blob_count, _COLUMN_COUNT))

    count = 0
    first_cell = next_set_cell(flat_mask, 0)
    while first_cell < mask.size:
        cell_count = collect_blob(mask, first_cell, cells)
        first_cell = next_set_cell(flat_mask, first_cell)
        if not min_cells <= cell_count <= max_cells:
            continue
        total_chance = 0.0
        for cell in cells[:cell_count]:
            total_chance += flat_chances[cell]
        column, row, angle = _centre_and_angle(cells, cell_count, columns)
        blobs[count, _X] = to_pixels(column, step)
        blobs[count, _Y] = to_pixels(row, step)
        blobs[count, BLOB_ANGLE] = angle
        blobs[count, BLOB_SIZE] = cell_count / animal_cells
        blobs[count, BLOB_SCORE] = total_chance / cell_count
        count += 1
        is_grown = cell_count <= max_grown_size * animal_cells
        _mark_grown(labels, cells, cell_count, count, margin=int(is_grown))
    return labels, blobs[:count].copy()


@kernel
def tidied(mask: np.ndarray) -> np.ndarray:
    """A mask of 0 and 1, joined up across thin lines, and then without thin parts such as a tail."""
    for flip in (1, 0, 0, 1):  # a closing, and then an opening
        mask = _eroded(mask, np.uint8(flip))
    return mask


@helper
def _eroded(mask: np.ndarray, flip: np.uint8) -> np.ndarray:
    """Keep the cells whose four neighbours are set too. Beyond the edge counts as set.

    With a `flip` of 1, it is the empty cells that are kept so, and the mask grows.
    """
    rows, columns = mask.shape
    eroded = np.empty_like(mask)
    for row in range(rows):
        own = mask[row]
        above = mask[max(row - 1, 0)]
        below = mask[min(row + 1, rows - 1)]
        result = eroded[row]
        # Plain loops, which the compiler can run on many cells at once.
        for column in range(columns):
            result[column] = (own[column] ^ flip) & (above[column] ^ flip) & (below[column] ^ flip)
        for column in range(columns - 1):
            result[column] &= own[column + 1] ^ flip
        for column in range(columns - 1):
            result[column + 1] &= own[column] ^ flip
        for column in range(columns):
            result[column] ^= flip
    return eroded


@helper
def next_set_cell(flat_mask: np.ndarray, start: int) -> int:
    """The first cell from `start` on that is set, or the mask's size if there is none."""
    if start < len(flat_mask) and flat_mask[start]:
        return start
    # Most cells are empty. The processor can test a whole block of them at once.
    while start + _BLOCK_CELLS <= len(flat_mask):
        any_set = np.uint8(0)
        for offset in range(_BLOCK_CELLS):
            # An unsigned index needs no test for negatives.
            any_set = np.uint8(any_set | flat_mask[np.uintp(start + offset)])
        if any_set:
            break
        start += _BLOCK_CELLS
    while start < len(flat_mask) and not flat_mask[start]:
        start += 1
    return start


@helper
def collect_blob(unvisited: np.ndarray, first_cell: int, cells: np.ndarray) -> int:
    """Put every cell connected to `first_cell` in `cells`, clear them in the mask, and return their count."""
    rows, columns = unvisited.shape
    row, column = divmod(first_cell, columns)
    unvisited[row, column] = 0
    cells[0] = first_cell
    count = 1
    searched = 0  # how many of the cells have had their neighbours looked at
    while searched < count:
        row, column = divmod(cells[searched], columns)
        searched += 1
        for near_row in range(max(row - 1, 0), min(row + 2, rows)):
            for near_column in range(max(column - 1, 0), min(column + 2, columns)):
                if unvisited[near_row, near_column]:
                    unvisited[near_row, near_column] = 0
                    cells[count] = near_row * columns + near_column
                    count += 1
    return count


@helper
def _centre_and_angle(cells: np.ndarray, count: int, columns: int) -> tuple[float, float, float]:
    """The mean column and row of the first `count` cells, and the angle of their long axis."""
    sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
    for index in range(count):
        y, x = divmod(cells[index], columns)
        sum_x += x
        sum_y += y
        sum_xx += x * x
        sum_yy += y * y
        sum_xy += x * y
    # These are second moments about the centre. The long axis is the direction of their greatest spread.
    moment_xy = sum_xy - sum_x * sum_y / count
    moment_xx_less_yy = sum_xx - sum_yy - (sum_x * sum_x - sum_y * sum_y) / count
    angle = np.arctan2(2 * moment_xy, moment_xx_less_yy) / 2
    return sum_x / count, sum_y / count, angle


@helper
def _mark_grown(labels: np.ndarray, cells: np.ndarray, count: int, label: int, margin: int) -> None:
    """Give this label to the first `count` cells and to those within `margin` of them."""
    rows, columns = labels.shape
    for index in range(count):
        row, column = divmod(cells[index], columns)
        for near_row in range(max(row - margin, 0), min(row + margin + 1, rows)):
            for near_column in range(max(column - margin, 0), min(column + margin + 1, columns)):
                labels[near_row, near_column] = label
