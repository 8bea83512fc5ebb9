"""Measure the connected regions of a guess at which cells are an animal's."""

from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.detectors.blobs import collect_blob, next_set_cell

MIN_CELLS = 3  # smaller regions are passed over
MAX_REGIONS = 4000  # in one frame; any further ones are passed over
# An edge is measured from one cell inside the outline to a little beyond it.
MIN_EDGE_REACH_CELLS = 2
EDGE_REACH_SHARE = 0.2  # of the side of a square with the region's area
CELL_VARIANCE = 1 / 12  # of the places within one cell


class Regions(NamedTuple):
    """Each field is (n,), and sizes are in cells."""

    area: np.ndarray
    mass: np.ndarray  # the sum of its cells' changes from the background
    column: np.ndarray
    row: np.ndarray
    length: np.ndarray  # of the ellipse that has the same spread
    width: np.ndarray
    roundness: np.ndarray  # the share of its cells that lie in the ellipse of the same spread and area
    own_edge: np.ndarray  # from 0 to 1: how far its outline is an edge in the frame itself
    evenness: np.ndarray  # 1 if all its cells have changed by as much
    at_border: np.ndarray  # 1 if it reaches the border of the picture


FIELDS = len(Regions._fields)


def measure_regions(
    mask: np.ndarray, cells: np.ndarray, background: np.ndarray
) -> tuple[np.ndarray, Regions]:
    """The labels (rows, columns), which are 0 or 1 + a region's index, and the regions of a uint8 mask."""
    labels, table = _measure(mask.copy(), cells, background)
    return labels, Regions(*table.T)


@kernel
def _measure(mask: np.ndarray, cells: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """This clears the mask."""
    rows, columns = mask.shape
    labels = np.zeros(mask.shape, np.int16)
    flat_labels = labels.ravel()
    flat_mask = mask.ravel()
    members = np.empty(mask.size, np.int32)
    table = np.empty((MAX_REGIONS, FIELDS))
    count = 0
    first = next_set_cell(flat_mask, 0)
    while first < mask.size and count < MAX_REGIONS:
        area = collect_blob(mask, first, members)
        first = next_set_cell(flat_mask, first)
        if area < MIN_CELLS:
            continue
        own = members[:area]
        at_border = 0.0
        for member in own:
            flat_labels[member] = count + 1
            row, column = divmod(member, columns)
            if row in (0, rows - 1) or column in (0, columns - 1):
                at_border = 1.0
        mass, evenness = _mass_and_evenness(own, cells, background)
        own_edge = _own_edge(own, mass / area, labels, cells, background)
        x, y, length, width, roundness = _ellipse(own, columns)
        for field, value in enumerate(
            (float(area), mass, x, y, length, width, roundness, own_edge, evenness, at_border)
        ):
            table[count, field] = value
        count += 1
    return labels, table[:count].copy()


@helper
def _ellipse(members: np.ndarray, columns: int) -> tuple[float, float, float, float, float]:
    """The column, row, length, width and roundness of a region."""
    area = len(members)
    mean_x = mean_y = 0.0
    for member in members:
        mean_x += member % columns / area
        mean_y += member // columns / area
    xx = yy = CELL_VARIANCE
    xy = 0.0
    for member in members:
        x = member % columns - mean_x
        y = member // columns - mean_y
        xx += x * x / area
        yy += y * y / area
        xy += x * y / area
    half_gap = np.hypot((xx - yy) / 2, xy)
    # A filled ellipse is four standard deviations long.
    length = 4 * np.sqrt((xx + yy) / 2 + half_gap)
    width = 4 * np.sqrt((xx + yy) / 2 - half_gap)

    determinant = xx * yy - xy * xy
    squared_reach = area / (np.pi * np.sqrt(determinant))  # in standard deviations
    within = 0
    for member in members:
        x = member % columns - mean_x
        y = member // columns - mean_y
        within += (yy * x * x - 2 * xy * x * y + xx * y * y) / determinant <= squared_reach
    return mean_x, mean_y, length, width, within / area


@helper
def _mass_and_evenness(members: np.ndarray, cells: np.ndarray, background: np.ndarray) -> tuple[float, float]:
    planes, _, columns = cells.shape
    mass = squares = 0.0
    for member in members:
        row, column = divmod(member, columns)
        change = 0.0
        for plane in range(planes):
            change += abs(np.float32(cells[plane, row, column]) - background[plane, row, column])
        mass += change
        squares += change**2
    return mass, mass**2 / max(len(members) * squares, 1.0)


@helper
def _own_edge(
    members: np.ndarray, mean_change: float, labels: np.ndarray, cells: np.ndarray, background: np.ndarray
) -> float:
    """An animal's outline is an edge in the frame, about as strong as its change from the background.

    The outline of a place that it has left is in the background, and that of a shadow is soft.
    """
    planes, rows, columns = cells.shape
    reach = max(MIN_EDGE_REACH_CELLS, round(EDGE_REACH_SHARE * np.sqrt(len(members))))
    total = 0.0
    edges = 0
    for member in members:
        row, column = divmod(member, columns)
        label = labels[row, column]
        for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            out_row = row + reach * down
            out_column = column + reach * across
            is_in_view = 0 <= out_row < rows and 0 <= out_column < columns
            if not is_in_view or labels[row + down, column + across] == label:
                continue
            in_row = min(max(row - down, 0), rows - 1)
            in_column = min(max(column - across, 0), columns - 1)
            if labels[in_row, in_column] != label:
                in_row = row
                in_column = column
            in_frame = in_background = 1.0
            for plane in range(planes):
                in_frame += abs(
                    np.float32(cells[plane, in_row, in_column]) - cells[plane, out_row, out_column]
                )
                in_background += abs(
                    background[plane, in_row, in_column] - background[plane, out_row, out_column]
                )
            total += in_frame / (in_frame + max(in_background, mean_change - in_frame))
            edges += 1
    return total / max(edges, 1)
