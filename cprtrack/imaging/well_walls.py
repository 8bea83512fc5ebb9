"""Find how much of its cell of the grid a well fills. Rings in a well are measured from its real wall."""

from collections.abc import Sequence

import numpy as np

from cprtrack.imaging.zones import Floor

# Radii are shares of the largest circle that fits in a cell.
RADII = np.linspace(0.45, 1.05, 61)
DIRECTIONS = np.exp(2j * np.pi * np.arange(48) / 48)
MIN_EDGE_SHARE = 0.6  # of the strongest edge; a wall has several, and the innermost bounds the floor
MIN_EDGE_GREYS = 0.3  # from one radius to the next; with no such edge, the well is taken to fill its cell


def well_share(image: np.ndarray, cells: Sequence[Floor]) -> float:
    """The wells' diameter over that of their cells, from a grey picture of the plate."""
    from scipy.ndimage import map_coordinates  # here, so that runs with no plate start sooner

    circles = np.array([cell.wall.numbers for cell in cells])
    centres = circles[:, 0] + 1j * circles[:, 1]
    rays = (circles[:, 2, None] * DIRECTIONS).reshape(-1, 1) * RADII
    places = (centres.repeat(len(DIRECTIONS))[:, None] + rays).astype(np.complex64)
    greys = map_coordinates(image, [places.imag, places.real], output=float, order=1, mode="nearest")
    edges = np.abs(np.gradient(greys.mean(axis=0)))
    if edges.max() < MIN_EDGE_GREYS:
        return 1.0
    is_peak = np.r_[False, (edges[1:-1] >= edges[:-2]) & (edges[1:-1] >= edges[2:]), True]
    walls = RADII[is_peak & (edges >= MIN_EDGE_SHARE * edges.max())]
    return round(float(walls.min(initial=1.0)), 2)
