"""Find places that lie in rows and columns. A place is a complex number here: x + iy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from cprtrack.pose.algebra import as_points

MAX_TURN_DEG = 25  # of rows from the horizontal, and of columns from the vertical
NEIGHBOURS = 8  # among which the next place in a row or column is looked for
MAX_STEP_ERROR = 0.2  # as a share of the usual step between neighbours
MAX_STRAY_SHARE = 0.25  # an outer row or column is clutter if it is no fuller than this, or has one place
RIGHT = 1 + 0j
DOWN = 1j


@dataclass(frozen=True)
class Lattice:
    places: np.ndarray  # (rows, columns) from the top left; NaN where there is none
    cell_area_px: float

    @property
    def is_filled(self) -> np.ndarray:
        return ~np.isnan(self.places)

    @property
    def area_px(self) -> float:
        """Of the cells that are filled."""
        return self.cell_area_px * self.is_filled.sum()


def find_lattices(places: np.ndarray) -> Iterator[Lattice]:
    """Each connected lattice of at least two rows and two columns that has the places' usual spacing."""
    tree = KDTree(as_points(places))
    _, neighbours = tree.query(tree.data, min(NEIGHBOURS + 1, len(places)))
    offsets = places[neighbours[:, 1:]] - places[:, None]
    across = _usual_step(offsets, RIGHT)
    down = _usual_step(offsets, DOWN)
    if across is None or down is None:
        return

    moves = {}
    for move, step in (((0, 1), across), ((0, -1), -across), ((1, 0), down), ((-1, 0), -down)):
        errors_px, nearest = tree.query(as_points(places + step))
        starts = np.flatnonzero(errors_px < MAX_STEP_ERROR * abs(step))
        moves[move] = dict(zip(starts.tolist(), nearest[starts].tolist(), strict=True))

    unvisited = set(range(len(places)))
    while unvisited:
        cells = _walk(min(unvisited), moves, unvisited)
        grid = _without_strays(_as_grid(cells, places))
        if min(grid.shape) > 1:
            yield Lattice(grid, cell_area_px=abs((across.conjugate() * down).imag))


def _usual_step(offsets: np.ndarray, direction: complex) -> complex | None:
    """The median step to the nearest neighbour in about this direction. `offsets` go from near to far."""
    is_that_way = np.abs(np.angle(offsets / direction, deg=True)) < MAX_TURN_DEG
    has_one = np.flatnonzero(is_that_way.any(axis=1))
    if not len(has_one):
        return None
    steps = offsets[has_one, is_that_way[has_one].argmax(axis=1)]
    return complex(np.median(steps.real), np.median(steps.imag))


def _walk(
    start: int, moves: dict[tuple[int, int], dict[int, int]], unvisited: set[int]
) -> dict[int, tuple[int, int]]:
    """The row and column of each place that can be reached from `start`, which then counts as visited.

    `moves` says, for each step in rows and columns, which place it leads to from which.
    """
    cells = {start: (0, 0)}
    unvisited.remove(start)
    waiting = [start]
    while waiting:
        place = waiting.pop()
        row, column = cells[place]
        for (row_step, column_step), leads_to in moves.items():
            if leads_to.get(place) in unvisited:
                neighbour = leads_to[place]
                cells[neighbour] = (row + row_step, column + column_step)
                unvisited.remove(neighbour)
                waiting.append(neighbour)
    return cells


def _as_grid(cells: dict[int, tuple[int, int]], places: np.ndarray) -> np.ndarray:
    indices = np.array(list(cells.values()))
    indices -= indices.min(axis=0)
    grid = np.full(indices.max(axis=0) + 1, np.nan, complex)
    grid[tuple(indices.T)] = places[list(cells)]
    return grid


def _without_strays(grid: np.ndarray) -> np.ndarray:
    is_filled = ~np.isnan(grid)
    row_count, column_count = grid.shape
    rows = np.flatnonzero(is_filled.sum(axis=1) > max(1, MAX_STRAY_SHARE * column_count))
    columns = np.flatnonzero(is_filled.sum(axis=0) > max(1, MAX_STRAY_SHARE * row_count))
    if not len(rows) or not len(columns):
        return grid[:0, :0]
    return grid[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
