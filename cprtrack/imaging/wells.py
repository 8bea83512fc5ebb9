"""Find the wells of a plate in a picture.

Compact outlines are traced at many levels of brightness and of edge strength, so neither the light nor
the wells' colour matters. The plate is the largest lattice that outlines of one size form. Only then is it
compared with the plate that was asked for, so that part of a larger plate is never taken for a smaller one.
"""

from collections.abc import Iterator
from itertools import chain

import cv2
import numpy as np
from scipy.spatial import KDTree

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Shape, well_name
from cprtrack.imaging.grids import to_pixels
from cprtrack.imaging.lattices import Lattice, find_lattices
from cprtrack.imaging.patches import shrink
from cprtrack.pose.algebra import as_complex, as_points

# Tracing outlines. Pixels are those of the shrunk picture.
MAX_SIDE_PX = 1000
BLUR_PX = 1.0
GREY_LEVELS = 24
EDGE_LEVELS = np.geomspace(0.5, 32, 13)  # in greys per pixel
SOBEL_GAIN = 8
MIN_DIAMETER_PX = 6
MIN_SOLIDITY = 0.9  # an outline's area over that of its convex hull; the gaps between wells have less
MAX_ELONGATION = 1.5

# Sorting them by size.
CLASS_SIZES_PX = np.geomspace(MIN_DIAMETER_PX, MAX_SIDE_PX / 2, 25)  # the smallest diameter of each class
SIZE_RANGE = 1.5  # of the diameters within a class
SAME_CENTRE_DIAMETERS = 0.25

# What counts as a plate.
MIN_WELLS = 4
MIN_DIAMETER_PITCHES = 0.35  # smaller things are such as the holes in a bench
MIN_FOUND_SHARE = 0.85  # of the wells; the others may be hidden by glare or a label
MAX_ERROR_PITCHES = 0.15  # how far a well may be from its place in a flat, even grid
MIN_RIVAL_SHARE = 0.5  # of the largest lattice's area, for another to count

CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])  # of a cell, in columns and rows
CORNER_DECIMALS = 2


def find_wells(image: np.ndarray, rows: int, columns: int) -> dict[str, Shape]:
    """The wells in a grey uint8 image, by name, with A1 at the top left.

    Each is its cell of the grid, so neighbours touch. InputError says why, if that plate is not there.
    """
    step = int(np.ceil(max(image.shape) / MAX_SIDE_PX))
    plate = _the_plate(list(_lattices(_outlines(shrink(image, step)))))
    if plate.places.shape != (rows, columns):
        found_rows, found_columns = plate.places.shape
        raise InputError(f"what looks like a plate has {found_rows} rows and {found_columns} columns")

    homography = _fit_grid(plate)
    wells = {}
    for row, column in np.ndindex(rows, columns):
        corners = to_pixels(_project(CORNERS + np.array([column, row]), homography), step)
        wells[well_name(row, column)] = Shape(tuple(corners.round(CORNER_DECIMALS).ravel().tolist()))
    return wells


def _outlines(image: np.ndarray) -> np.ndarray:
    """(n, 3): the x, y and diameter of each compact outline. A well has many, one inside the other."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), BLUR_PX)
    edges = np.hypot(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)) / SOBEL_GAIN
    grey_levels = np.linspace(smooth.min(), smooth.max(), GREY_LEVELS + 2)[1:-1]
    masks = chain((smooth > level for level in grey_levels), (edges > level for level in EDGE_LEVELS))

    found: list[tuple[float, float, float]] = []
    for mask in masks:
        # These are the borders of holes too, so dark wells are traced as well as light ones.
        contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        found += filter(None, map(_measure_if_compact, contours))
    return np.reshape(found, (-1, 3))


def _measure_if_compact(contour: np.ndarray) -> tuple[float, float, float] | None:
    area_px = cv2.contourArea(contour)
    if area_px < MIN_DIAMETER_PX**2:
        return None
    hull = cv2.convexHull(contour)
    moments = cv2.moments(hull)
    hull_area_px = moments["m00"]
    _, sides, _ = cv2.minAreaRect(hull)
    if area_px < MIN_SOLIDITY * hull_area_px or max(sides) > MAX_ELONGATION * min(sides):
        return None
    return moments["m10"] / hull_area_px, moments["m01"] / hull_area_px, float(np.mean(sides))


def _lattices(outlines: np.ndarray) -> Iterator[Lattice]:
    """Those of each class of size. The classes overlap, so a plate comes several times.

    The fullest class comes first, because its outlines are those of whole wells.
    """
    diameters_px = outlines[:, -1]
    classes = {size: (diameters_px >= size) & (diameters_px < SIZE_RANGE * size) for size in CLASS_SIZES_PX}
    for smallest_px, in_class in sorted(classes.items(), key=lambda item: -item[1].sum()):
        centres = _distinct_centres(outlines[in_class, :2], SAME_CENTRE_DIAMETERS * smallest_px)
        if len(centres) >= MIN_WELLS:
            diameter_px = np.median(diameters_px[in_class])
            for lattice in find_lattices(centres):
                if diameter_px >= MIN_DIAMETER_PITCHES * np.sqrt(lattice.cell_area_px):
                    yield lattice


def _distinct_centres(centres: np.ndarray, reach_px: float) -> np.ndarray:
    """One place, as x + iy, for each cluster of centres (n, 2)."""
    tree = KDTree(centres)
    is_taken = np.zeros(len(centres), bool)
    distinct = []
    for index, centre in enumerate(centres):
        if not is_taken[index]:
            cluster = tree.query_ball_point(centre, reach_px)
            is_taken[cluster] = True
            distinct.append(np.median(centres[cluster], axis=0))
    return as_complex(np.reshape(distinct, (-1, 2)))


def _the_plate(lattices: list[Lattice]) -> Lattice:
    if not lattices:
        raise InputError("nothing in it looks like rows and columns of wells")
    largest_px = max(lattice.area_px for lattice in lattices)
    rivals = [lattice for lattice in lattices if lattice.area_px > MIN_RIVAL_SHARE * largest_px]
    # Wells with thin walls may also merge into a lattice of blocks, so the finest one counts.
    plate = max(rivals, key=lambda lattice: lattice.is_filled.sum())
    if not all(_overlap(plate, rival) for rival in rivals):
        raise InputError("it seems to show more than one plate")
    if plate.is_filled.mean() < MIN_FOUND_SHARE:
        raise InputError(f"only {plate.is_filled.sum()} wells show clearly, and they form no whole plate")
    return plate


def _overlap(first: Lattice, second: Lattice) -> bool:
    distances_px = np.abs(first.places[first.is_filled][:, None] - second.places[second.is_filled])
    return distances_px.min() < np.sqrt(first.cell_area_px)


def _fit_grid(plate: Lattice) -> np.ndarray:
    """The homography from a well's column and row to its centre."""
    cells = np.argwhere(plate.is_filled)[:, ::-1].astype(float)
    centres = as_points(plate.places[plate.is_filled])
    homography, _ = cv2.findHomography(cells, centres)
    if homography is not None:
        errors_px = np.linalg.norm(_project(cells, homography) - centres, axis=1)
        if errors_px.max() < MAX_ERROR_PITCHES * np.sqrt(plate.cell_area_px):
            return homography
    raise InputError("what looks like wells is not evenly spaced")


def _project(cells: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(cells[None], homography)[0]
