"""A pose as files show it: pixels and degrees."""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import ANGLE, BASE_COLUMNS, LOG_ASPECT, LOG_LENGTH, X, Y, wrap
from cprtrack.pose.bodies import HEAD_CENTRE_LENGTHS, along_midline

POSE_COLUMNS = ("x", "y", "heading_deg", "length", "width")
BEND_COLUMNS = ("head_bend_deg", "tail_bend_deg")
HEAD_COLUMNS = ("head_centre_x", "head_centre_y", "head_heading_deg")  # of a body that bends
IDENTITY_COLUMN = "identity_confidence"
MOTION_COLUMN = "pixel_motion"

# A file has the length and the width where a pose has their logarithmic forms.
_LENGTH = LOG_LENGTH
_WIDTH = LOG_ASPECT
HALF_TURN_DEG = 180.0


@kernel
def to_columns(poses: np.ndarray) -> np.ndarray:
    """Poses (n, D) as the values of `POSE_COLUMNS`, and of `BEND_COLUMNS` if they have bends."""
    values = poses.astype(np.float64)
    for row in values:
        log_length = row[LOG_LENGTH]
        log_width = log_length + row[LOG_ASPECT]
        row[_LENGTH] = np.exp(log_length)
        row[_WIDTH] = np.exp(log_width)
        for column in range(len(row)):
            if column == ANGLE or column >= BASE_COLUMNS:
                row[column] = _in_degrees(row[column])
    return values


@kernel
def head_columns(poses: np.ndarray, pixel_aspect: float) -> np.ndarray:
    """The values (n, 3) of `HEAD_COLUMNS`, for poses (n, D) that have bends and are not `stretched`."""
    values = np.empty((len(poses), len(HEAD_COLUMNS)))
    for row, pose in enumerate(poses):
        centre, forwards = along_midline(pose, HEAD_CENTRE_LENGTHS)
        values[row, X] = centre.real
        values[row, Y] = centre.imag
        values[row, ANGLE] = _in_degrees(np.arctan2(forwards.imag, pixel_aspect * forwards.real))
    return values


@helper
def _in_degrees(angle: float) -> float:
    """It is rounded to hundredths here, so that -179.999 is written as 180 and not as -180."""
    degrees = np.rint(np.degrees(wrap(angle)) * 100) / 100
    return HALF_TURN_DEG if degrees == -HALF_TURN_DEG else degrees


def from_columns(values: np.ndarray) -> np.ndarray:
    """The inverse of `to_columns`, for values (..., D)."""
    poses = wrap(np.radians(values))  # right for the angles; the other columns are overwritten
    poses[..., :2] = values[..., :2]
    poses[..., LOG_LENGTH] = np.log(values[..., _LENGTH])
    poses[..., LOG_ASPECT] = np.log(values[..., _WIDTH] / values[..., _LENGTH])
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
    for bend in range(BASE_COLUMNS, poses.shape[-1]):
        along_part = direction(poses[..., ANGLE] + poses[..., bend])
        result[..., bend] = np.angle(along_part * along.conj())
    return result
