"""Classify the cells of a frame that have changed, a band of rows at a time.

On a fine grid, whole pictures of floats would pass through memory several times for each frame. A band
stays in the processor's cache, and only the few cells that have changed leave it.
"""

from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import helper
from cprtrack.detectors.classifier import Classifier, log_odds
from cprtrack.detectors.features import RING_RADIUS_CELLS, Comparison, changed_cells, features_at
from cprtrack.detectors.hands import MIN_CHANGE_GREYS
from cprtrack.detectors.subtraction import TILE_CELLS, change_between, gains_by_column, relit_rows

BAND_CELLS = 16_000
MIN_BAND_ROWS = 16  # a band also reads the rows around it


class Changed(NamedTuple):
    cell: int  # its flat index
    change: float
    log_odds: float  # that it is part of an animal


@helper
def classify_changes(
    cells: np.ndarray,
    background: np.ndarray,
    noise: np.ndarray,
    arena_of_cell: np.ndarray,
    min_change: float,
    classifier: Classifier,
) -> tuple[list[Changed], int, np.ndarray]:
    """Compare cells (planes, rows, columns) with the floor, whose background and noise are given. Return:

    found        the arenas' cells that have changed by more than `min_change`
    total        how many cells have changed so much, also outside the arenas
    may_be_hand  (rows, columns) whether a cell has changed as much as it would under a hand
    """
    _, rows, columns = cells.shape
    gains = gains_by_column(cells, background, int(TILE_CELLS))
    may_be_hand = np.empty((rows, columns), np.bool_)
    found = []
    total = 0
    band_rows = max(MIN_BAND_ROWS, BAND_CELLS // columns)
    for top in range(0, rows, band_rows):
        bottom = min(top + band_rows, rows)
        first = max(top - RING_RADIUS_CELLS, 0)
        stop = min(bottom + RING_RADIUS_CELLS, rows)
        now = relit_rows(cells, gains, first, stop)
        floor = _rows_of(background, first, stop)
        change = change_between(now, floor)
        own_change = change[top - first : bottom - first]
        _mark_over(own_change.ravel(), np.float32(MIN_CHANGE_GREYS), may_be_hand[top:bottom].ravel())

        in_band, band_total = changed_cells(own_change, min_change, arena_of_cell[top:bottom])
        total += band_total
        for index in range(len(in_band)):
            in_band[index] += (top - first) * columns
        band_odds = log_odds(
            classifier, features_at(Comparison(now, floor, change, noise[first:stop]), in_band)
        )
        flat_change = change.ravel()
        for index, cell in enumerate(in_band):
            found.append(Changed(first * columns + cell, flat_change[cell], band_odds[index]))
    return found, total, may_be_hand


@helper
def _rows_of(planes: np.ndarray, first_row: int, stop_row: int) -> np.ndarray:
    """A copy of some rows of float32 planes (planes, rows, columns)."""
    columns = planes.shape[2]
    copy = np.empty((len(planes), stop_row - first_row, columns), np.float32)
    for plane in range(len(planes)):
        for row in range(first_row, stop_row):
            for column in range(columns):
                copy[plane, row - first_row, column] = planes[plane, row, column]
    return copy


@helper
def _mark_over(values: np.ndarray, limit: np.float32, marks: np.ndarray) -> None:
    for index in range(len(values)):
        marks[index] = values[index] > limit
