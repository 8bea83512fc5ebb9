"""Share a blob's cells among the animals in it, by k-means. A place is a complex number here: x + iy."""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.imaging.grids import cells_near, label_at
from cprtrack.pose.algebra import X, Y, as_complex, as_points
from cprtrack.records import Foreground

ROUNDS = 6


def split_blob(
    foreground: Foreground, label: int, centre: np.ndarray, reach_px: float, expected: np.ndarray
) -> np.ndarray:
    """A position (animals, 2) on the blob for each animal, from where each is `expected` (NaN if unknown).

    Only the cells within `reach_px` of the blob's `centre` count.
    """
    labels = foreground.labels
    step = foreground.step
    x, y = cells_near(labels, step, centre[X], centre[Y], reach_px + step, 1, label)
    if len(x) == 0:
        return np.broadcast_to(centre, expected.shape)
    return as_points(_cluster_centres(x + 1j * y, as_complex(expected), labels, step, label))


@kernel
def _cluster_centres(
    cells: np.ndarray, expected: np.ndarray, labels: np.ndarray, step: int, label: int
) -> np.ndarray:
    centres = _first_centres(cells, expected)
    for _ in range(ROUNDS):
        owners = np.array([_nearest(centres, cell) for cell in cells])
        for animal in range(len(centres)):
            own_cells = cells[owners == animal]
            centres[animal] = own_cells.mean() if len(own_cells) else _farthest(cells, centres)
    for animal, centre in enumerate(centres):
        if label_at(labels, step, centre.real, centre.imag) != label:  # the blob is curved
            centres[animal] = cells[_nearest(cells, centre)]
    return centres


@helper
def _first_centres(cells: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The expected places, moved together onto the blob. An animal with none starts far from the others."""
    is_known = ~np.isnan(expected.real)
    centres = np.full(len(expected), cells.mean())
    if is_known.any():
        centres[is_known] += expected[is_known] - expected[is_known].mean()
    for animal in np.flatnonzero(~is_known):
        centres[animal] = _farthest(cells, centres)
    return centres


@helper
def _nearest(places: np.ndarray, target: complex) -> int:
    nearest = 0
    least_squared = np.inf
    for index, place in enumerate(places):
        squared = (place.real - target.real) ** 2 + (place.imag - target.imag) ** 2
        if squared < least_squared:
            nearest = index
            least_squared = squared
    return nearest


@helper
def _farthest(cells: np.ndarray, centres: np.ndarray) -> complex:
    """The cell that is farthest from every centre."""
    distances = np.array([abs(cell - centres[_nearest(centres, cell)]) for cell in cells])
    return cells[distances.argmax()]
