"""The poses from which a search starts, when no other frame says where the animal is."""

import numpy as np

from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, as_points, axis, compose
from cprtrack.pose.bodies import blob_lead

RESTARTS = 16

# How far the starts spread, in body lengths and radians. The values are empirical.
WIDE_RADIUS_LENGTHS = 0.12  # for `all_headings`
WIDE_LOG_LENGTH_STEP = 0.1
UPRIGHT_ANGLE_RANGE = 0.6
NEAR_RADIUS_LENGTHS = 0.1  # for `around`
NEAR_LOG_LENGTH_STEP = 0.06
NEAR_MAX_TURN = 0.2

# Fixed patterns that spread the starts evenly, so that a search needs no random numbers.
_GOLDEN_ANGLE = 2.4
_WOBBLE_ANGLE = 5.0
_INDICES = np.arange(RESTARTS)
_FRACTIONS = _INDICES / RESTARTS  # from 0 to nearly 1
_SPIRAL = as_points(np.sqrt(_FRACTIONS) * np.exp(1j * _GOLDEN_ANGLE * _INDICES))  # over the unit disc
_WOBBLE = np.sin(_WOBBLE_ANGLE * _INDICES)  # from -1 to 1, out of step with the spiral
_SIZE_STEPS = np.resize([0.0, -1, 1], RESTARTS)  # the same size, smaller, larger


def all_headings(typical: np.ndarray, upright: bool, positions: np.ndarray, length_px: float) -> np.ndarray:
    """Starts (G, 16, D) around the centres of blobs (G, 2), in the shape of the `typical` pose (D,).

    They face every way, except that an `upright` subject keeps near its typical heading.
    """
    angle_range = UPRIGHT_ANGLE_RANGE if upright else 2 * np.pi
    starts = np.tile(typical, (len(positions), RESTARTS, 1))
    starts[..., :2] = positions[:, None] + WIDE_RADIUS_LENGTHS * length_px * _SPIRAL
    starts[..., ANGLE] += (_FRACTIONS - 0.5) * angle_range
    starts[..., LOG_LENGTH] = np.log(length_px) + WIDE_LOG_LENGTH_STEP * _SIZE_STEPS
    starts[..., :2] -= blob_lead(typical) * as_points(axis(starts))
    return starts


def around(poses: np.ndarray) -> np.ndarray:
    """Starts (G, 16, D) close to each of the poses (G, D)."""
    steps = np.zeros((RESTARTS, poses.shape[1]))
    steps[:, :2] = NEAR_RADIUS_LENGTHS * _SPIRAL
    steps[:, ANGLE] = NEAR_MAX_TURN * _WOBBLE
    steps[:, LOG_LENGTH] = NEAR_LOG_LENGTH_STEP * _SIZE_STEPS
    return compose(poses[:, None], steps)
