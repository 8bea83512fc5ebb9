"""Combine one tab's change to a frame's labels with what other tabs have saved meanwhile.

All arrays are (animals, points, 2), with NaN where a point is hidden. They may differ in their animals.
"""

from collections.abc import Iterable

import numpy as np

from cprtrack.errors import InputError

SAME_POINT_PX = 0.02  # points this close are the same, since label files round their numbers


def copy_points(saved: np.ndarray, after: np.ndarray, touched: Iterable[tuple[int, int]]) -> np.ndarray:
    """`saved`, with only the `touched` (animal, point) pairs taken from `after`.

    The tab's other points may be out of date, or be the model's guess.
    """
    animal_count, point_count, _ = after.shape
    result = _padded(saved, max(len(saved), animal_count))
    for animal, point in touched:
        if 0 <= animal < animal_count and 0 <= point < point_count:
            result[animal, point] = after[animal, point]
    return result


def merge(saved: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Apply this tab's change, from `before` to `after`, to `saved`.

    The change is refused if another tab has changed one of the same points.
    """
    animal_count = max(len(saved), len(before), len(after))
    saved = _padded(saved, animal_count)
    before = _padded(before, animal_count)
    changed_elsewhere = _differs(before, saved)
    if not changed_elsewhere.any():
        return after
    after = _padded(after, animal_count)
    changed_here = _differs(before, after)
    if (changed_here & changed_elsewhere).any():
        raise InputError("another tab has changed this frame, which now shows what is saved")
    return np.where(changed_here[..., None], after, saved)


def _padded(points: np.ndarray, animal_count: int) -> np.ndarray:
    """A copy, filled up with animals whose points are all hidden."""
    padded = np.full((animal_count, *points.shape[1:]), np.nan)
    padded[: len(points)] = points
    return padded


def _differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(animals, points): whether each point has moved, appeared or been hidden."""
    is_same = np.isclose(first, second, rtol=0, atol=SAME_POINT_PX, equal_nan=True)
    return ~is_same.all(axis=-1)
