"""Find the shift, turn and zoom that line up two grids of detail, whose values are about -1 to 1.

A motion is a (3, 3) matrix from places in the reference to places in the image.
"""

from itertools import product

import cv2
import numpy as np

from cprtrack.imaging.grids import to_pixels
from cprtrack.imaging.moves import distance_between

MAX_TURN_DEG = 10.0
MAX_ZOOM = 0.1
# Of the picture's width and height. Small shifts get a search of their own, so that they are tried
# even where a large animal that went far lines up more detail.
MAX_SHIFT_SHARES = (0.06, 0.3)

SEARCH_STEPS = 7  # of turn, and of zoom
SEARCH_STARTS = 2  # from each search
FITTED_CELLS = 3000  # those with the steepest detail
MAX_FIT_STEPS = 20
SETTLED_CELLS = 0.01
OUTLIER_DETAIL = 0.4  # a cell that differs by more counts for little
MAX_DETAIL_ERROR = 2.0  # and one that differs by this much, for nothing
BEYOND_THE_EDGE = 1000.0  # a value that fits no cell

NO_MOTION = np.eye(3)


def _rough_motions(reference: np.ndarray, image: np.ndarray, max_shift_share: float) -> list[np.ndarray]:
    """Try each turn and zoom with its best shift, and give the few that line up the most detail."""
    height, width = reference.shape
    reach_x = round(max_shift_share * width)
    reach_y = round(max_shift_share * height)
    padded_size = (cv2.getOptimalDFTSize(width + reach_x), cv2.getOptimalDFTSize(height + reach_y))
    # The image is set off by the reach, so that the correlation starts at the most negative shift.
    padded = cv2.warpAffine(image, _similarity(0, 0, reach_x, reach_y)[:2], padded_size)
    spectrum = cv2.dft(padded)

    found = []
    steps = np.linspace(-1, 1, SEARCH_STEPS)
    for turn_deg, zoom in product(MAX_TURN_DEG * steps, 1 + MAX_ZOOM * steps):
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), turn_deg, zoom)
        turned = cv2.dft(cv2.warpAffine(reference, motion, padded_size))
        correlation = cv2.idft(cv2.mulSpectrums(spectrum, turned, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
        _, peak, _, (x, y) = cv2.minMaxLoc(correlation[: 2 * reach_y + 1, : 2 * reach_x + 1])
        motion[:, 2] += (x - reach_x, y - reach_y)
        found.append((peak, np.vstack([motion, NO_MOTION[2]])))
    found.sort(key=lambda entry: -entry[0])
    return [motion for _, motion in found[:SEARCH_STARTS]]


def likely_motions(references: list[np.ndarray], images: list[np.ndarray]) -> list[np.ndarray]:
    """A few motions on the first grid. Each further grid has half the width of the one before."""
    starts = [NO_MOTION]
    for max_shift_share in MAX_SHIFT_SHARES:
        starts += _rough_motions(references[-1], images[-1], max_shift_share)
    motions = improved(references[-1], images[-1], starts)
    for reference, image in zip(references[-2::-1], images[-2::-1], strict=True):
        motions = improved(reference, image, [on_finer_grid(motion, 2) for motion in motions])
    return motions


def improved(
    reference: np.ndarray, image: np.ndarray, motions: list[np.ndarray], mask: np.ndarray | None = None
) -> list[np.ndarray]:
    """Lucas and Kanade's alignment, within `mask`. The cells that do not fit count for little."""
    along_x, along_y = (slope.ravel() for slope in _slopes(reference))
    usable = np.arange(reference.size) if mask is None else np.flatnonzero(mask)
    steepness = (along_x**2 + along_y**2)[usable]
    count = min(FITTED_CELLS, len(usable) // 2)
    cells = usable[np.argpartition(steepness, -count)[-count:]]
    along_x = along_x[cells]
    along_y = along_y[cells]
    y, x = np.unravel_index(cells, reference.shape)
    places = np.stack([x, y], axis=-1).astype(np.float32)[None]
    # How each cell would change with each argument of `_similarity`.
    effects = np.stack([along_x * x + along_y * y, along_y * x - along_x * y, along_x, along_y])
    wanted = reference.ravel()[cells]

    def improve(motion: np.ndarray) -> np.ndarray:
        for _ in range(MAX_FIT_STEPS):
            moved = cv2.transform(places, motion[:2])
            seen = cv2.remap(
                image, moved[..., 0], moved[..., 1], cv2.INTER_LINEAR, borderValue=BEYOND_THE_EDGE
            )
            errors = seen[0] - wanted
            may_fit = np.abs(errors) < MAX_DETAIL_ERROR
            weighted = effects * (may_fit / (1 + (errors / OUTLIER_DETAIL) ** 2))
            change = _similarity(*np.linalg.lstsq(weighted @ effects.T, weighted @ errors)[0])
            motion = motion @ np.linalg.inv(change)
            if longest_move(change, reference.shape) < SETTLED_CELLS:
                break
        return motion

    return [improve(motion) for motion in motions]


def _similarity(growth: float, turn: float, x: float, y: float) -> np.ndarray:
    """About the origin. A small `turn` is in radians."""
    return np.array([[1 + growth, -turn, x], [turn, 1 + growth, y], [0, 0, 1]], float)


def on_finer_grid(motion: np.ndarray, step: float) -> np.ndarray:
    """The same motion, where each of its cells is `step` wide."""
    origin = to_pixels(0.0, step)
    to_finer = _similarity(step - 1, 0, origin, origin)
    return to_finer @ motion @ np.linalg.inv(to_finer)


def longest_move(motion: np.ndarray, shape: tuple[int, ...]) -> float:
    """Of any place in a picture of this shape."""
    return distance_between(motion, NO_MOTION, shape)


def _slopes(detail: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The change per cell, along x and along y."""
    along_x = cv2.Sobel(detail, -1, 1, 0, ksize=1, scale=0.5)
    along_y = cv2.Sobel(detail, -1, 0, 1, ksize=1, scale=0.5)
    return along_x, along_y
