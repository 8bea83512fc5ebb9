"""Kernels that compare a coarse frame with its background."""

import numpy as np

from cprtrack.compiled import kernel

TILE_SAMPLES = 7  # per side of a tile
BLOB_COLUMNS = 4  # x, y, angle, area, in cells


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
    image: np.ndarray,
    background: np.ndarray,
    gain: np.ndarray,
    threshold: np.ndarray,
    sign: float,
    rate: float,
) -> np.ndarray:
    """1 where the image differs from the relit background towards the animal's side (`sign`).

    Elsewhere the background moves towards the image by the share `rate`.
    """
    mask, side, share = np.empty(image.shape, np.uint8), np.float32(sign), np.float32(rate)
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            change = (
                (image[row, column] + np.float32(2)) / gain[row, column]
                - np.float32(2)
                - background[row, column]
            )
            animal = side * change > threshold[row, column]
            mask[row, column] = animal
            background[row, column] += np.float32(0) if animal else share * change
    return mask


@kernel
def label(core: np.ndarray, least_area: float, most_area: float) -> tuple[np.ndarray, np.ndarray]:
    """Connected regions of an eroded mask, which this clears. Returns labels and blobs (n, 4).

    The labels are grown back by a cell. Regions of too few or too many cells are left out.
    """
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
        blobs[count] = x / size, y / size, angle, float(size)
        count += 1
        for cell in queue[:size]:
            row, column = divmod(cell, columns)
            for i in range(max(row - 1, 0), min(row + 2, rows)):
                for j in range(max(column - 1, 0), min(column + 2, columns)):
                    labels[i, j] = count
    return labels, blobs[:count].copy()
