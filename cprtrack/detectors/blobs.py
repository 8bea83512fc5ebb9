"""Kernels that compare a coarse frame with its background."""

import numpy as np

from cprtrack._util.compiling import helper, kernel

TILE_SAMPLES = 7  # per side of a tile
BLOB_COLUMNS = 4  # x, y, angle, size


@kernel
def lighting(image: np.ndarray, background: np.ndarray, tile: int) -> np.ndarray:
    """How much brighter than the background the image is: a median per tile, as a coarse grid."""
    rows, columns = image.shape
    gains = np.empty((max(1, rows // tile), max(1, columns // tile)), np.float32)
    ratios = np.empty(TILE_SAMPLES**2, np.float32)
    for i in range(gains.shape[0]):
        for j in range(gains.shape[1]):
            for n in range(len(ratios)):
                row = int((i + (n // TILE_SAMPLES + 0.5) / TILE_SAMPLES) * rows / gains.shape[0])
                column = int((j + (n % TILE_SAMPLES + 0.5) / TILE_SAMPLES) * columns / gains.shape[1])
                ratios[n] = (image[row, column] + np.float32(2)) / (background[row, column] + np.float32(2))
            for ratio in ratios:  # counting needs no branches, and beats sorting so few
                below, equal = 0, 0
                for other in range(len(ratios)):
                    below += ratios[other] < ratio
                    equal += ratios[other] == ratio
                if below <= len(ratios) // 2 < below + equal:
                    gains[i, j] = ratio
                    break
    return gains


@kernel
def subtract(
    sampled: np.ndarray,
    greys: np.ndarray,
    background: np.ndarray,
    threshold: np.ndarray,
    tile: int,
    sign: float,
    rate: float,
) -> np.ndarray:
    """1 where the image differs from the relit background towards the animal's side (`sign`).

    Elsewhere the background moves towards the image by the share `rate`. `greys` maps the sampled values.
    """
    (rows, columns), image = sampled.shape, np.empty(sampled.shape, np.uint8)
    for row in range(rows):
        for column in range(columns):
            image[row, column] = greys[sampled[row, column]]
    gains, mask, two = lighting(image, background, tile), np.empty(image.shape, np.uint8), np.float32(2)
    across, side, share = np.empty((len(gains), columns), np.float32), np.float32(sign), np.float32(rate)
    for column in range(columns):
        left, right, part = _between(column, columns, gains.shape[1])
        for row in range(len(gains)):
            across[row, column] = gains[row, left] + part * (gains[row, right] - gains[row, left])
    for row in range(rows):
        above, below, part = _between(row, rows, len(gains))
        for column in range(columns):
            gain = across[above, column] + part * (across[below, column] - across[above, column])
            change = (image[row, column] + two) / gain - two - background[row, column]
            animal = side * change > threshold[row, column]
            mask[row, column] = animal
            background[row, column] += np.float32(0) if animal else share * change
    return mask


@helper
def _between(cell: int, cells: int, tiles: int) -> tuple[int, int, np.float32]:
    """The tiles whose centres a cell lies between, and how far it is towards the second."""
    place = min(max((cell + 0.5) * tiles / cells - 0.5, 0.0), tiles - 1.0)
    return int(place), min(int(place) + 1, tiles - 1), np.float32(place - int(place))


@helper
def _eroded(mask: np.ndarray) -> np.ndarray:
    """By a cross. Beyond the edge counts as inside."""
    core, (rows, columns) = np.empty_like(mask), mask.shape
    for row in range(rows):
        own, above, below, out = mask[row], mask[max(row - 1, 0)], mask[min(row + 1, rows - 1)], core[row]
        for column in range(columns):
            out[column] = own[column] & above[column] & below[column]
        for column in range(columns - 1):
            out[column] &= own[column + 1]
        for column in range(columns - 1):
            out[column + 1] &= own[column]
    return core


@kernel
def label(
    mask: np.ndarray, erode: bool, step: int, area: float, least_area: float, most_area: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The connected regions of a mask, which this may clear: labels, and the arrays of `Detections`.

    Areas are in cells. The labels are grown by a cell. Regions of too few or too many cells are left out.
    """
    core = _eroded(mask) if erode else mask
    rows, columns = core.shape
    labels, queue, flat = np.zeros((rows, columns), np.int32), np.empty(core.size, np.int32), core.ravel()
    blobs = np.empty((int(core.size / max(least_area, 1)) + 1, BLOB_COLUMNS))
    count = 0
    for start in range(core.size):
        if not flat[start]:
            continue
        flat[start], queue[0], done, size = 0, start, 0, 1
        x = y = xx = yy = xy = 0.0
        while done < size:
            row, column = divmod(queue[done], columns)
            x, y, xx, yy, xy = x + column, y + row, xx + column * column, yy + row * row, xy + column * row
            done += 1
            for i in range(max(row - 1, 0), min(row + 2, rows)):
                for j in range(max(column - 1, 0), min(column + 2, columns)):
                    if core[i, j]:
                        core[i, j], queue[size] = 0, i * columns + j
                        size += 1
        if not least_area <= size <= most_area:
            continue
        angle = np.arctan2(2 * (xy - x * y / size), xx - yy - (x * x - y * y) / size) / 2
        blobs[count] = (x / size + 0.5) * step - 0.5, (y / size + 0.5) * step - 0.5, angle, size / area
        count += 1
        for cell in queue[:size]:
            row, column = divmod(cell, columns)
            for i in range(max(row - 1, 0), min(row + 2, rows)):
                for j in range(max(column - 1, 0), min(column + 2, columns)):
                    labels[i, j] = count
    return labels, blobs[:count, :2].copy(), blobs[:count, 2].copy(), blobs[:count, 3].copy()
