"""Starts for a search with no help from time."""

import numpy as np

from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, as_points, axis, compose
from cprtrack.pose.bodies import blob_lead

RESTARTS = 16
_TURNS = np.arange(RESTARTS) / RESTARTS
_SPIRAL = as_points(np.sqrt(_TURNS) * np.exp(2.4j * np.arange(RESTARTS)))  # evenly over the unit disc
_SCALES = np.resize([0.0, -1, 1], RESTARTS)


def all_headings(typical: np.ndarray, upright: bool, positions: np.ndarray, length_px: float) -> np.ndarray:
    """16 starts (G, 16, D) round each position (G, 2). An `upright` subject keeps near its usual heading."""
    starts = np.tile(typical, (len(positions), RESTARTS, 1))
    starts[..., :2] = positions[:, None] + 0.12 * length_px * _SPIRAL
    starts[..., ANGLE] += (_TURNS - 0.5) * (0.6 if upright else 2 * np.pi)
    starts[..., LOG_LENGTH] = np.log(length_px) + 0.1 * _SCALES
    starts[..., :2] -= blob_lead(typical) * as_points(axis(starts))
    return starts


def around(poses: np.ndarray) -> np.ndarray:
    """16 starts (G, 16, D) close to each pose (G, D)."""
    steps = np.zeros((RESTARTS, poses.shape[1]))
    steps[:, :2], steps[:, ANGLE] = 0.1 * _SPIRAL, 0.2 * np.sin(5.0 * np.arange(RESTARTS))
    steps[:, LOG_LENGTH] = 0.06 * _SCALES
    return compose(poses[:, None], steps)
