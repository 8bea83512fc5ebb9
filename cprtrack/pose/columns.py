"""A pose as files show it: pixels and degrees."""

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.pose.algebra import ANGLE, BASE, LOG_ASPECT, LOG_LENGTH, wrap

POSE_COLUMNS = ("x", "y", "heading_deg", "length", "width")
BEND_COLUMNS = ("head_bend_deg", "tail_bend_deg")


@kernel
def to_columns(poses: np.ndarray) -> np.ndarray:
    """For poses (n, D). Angles are rounded to hundredths first, so that -179.999 is written as 180."""
    values = poses.astype(np.float64)
    for row in values:
        row[LOG_LENGTH], row[LOG_ASPECT] = np.exp(row[LOG_LENGTH]), np.exp(row[LOG_LENGTH] + row[LOG_ASPECT])
        for column in range(len(row)):
            if column == ANGLE or column >= BASE:
                degrees = np.rint(np.degrees(wrap(row[column])) * 100) / 100
                row[column] = 180.0 if degrees == -180 else degrees
    return values


def from_columns(values: np.ndarray) -> np.ndarray:
    poses = wrap(np.radians(values))
    poses[..., :2], poses[..., LOG_LENGTH] = values[..., :2], np.log(values[..., LOG_LENGTH])
    poses[..., LOG_ASPECT] = np.log(values[..., LOG_ASPECT] / values[..., LOG_LENGTH])
    return poses


def stretched(poses: np.ndarray, factor: float) -> np.ndarray:
    """Poses (..., D) with the angles and sizes that they have in a picture `factor` times as wide.

    Positions stay as they are. With a pixel's aspect, this gives the animal's true heading and shape.
    """
    if factor == 1:
        return poses

    def direction(angle: np.ndarray) -> np.ndarray:
        return factor * np.cos(angle) + 1j * np.sin(angle)

    along = direction(poses[..., ANGLE])
    log_growth = np.log(np.abs(along))
    result = poses.astype(float)
    result[..., ANGLE] = np.angle(along)
    result[..., LOG_LENGTH] += log_growth
    result[..., LOG_ASPECT] += np.log(factor) - 2 * log_growth  # the area grows by `factor`
    for bend in range(BASE, poses.shape[-1]):
        result[..., bend] = np.angle(direction(poses[..., ANGLE] + poses[..., bend]) * along.conj())
    return result
