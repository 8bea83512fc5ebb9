"""A pose as points to drag: the ends of its parts from head to tail, then one on its side."""

import numpy as np

from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, as_complex, from_ends, to_image
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, Body, three_part_from

NAMES = {
    ELLIPSE.name: ("head", "tail", "side"),
    THREE_PART.name: ("snout", "neck", "waist", "tail tip", "side"),
}
THINNEST = 0.02


def handles_of(body: Body, poses: np.ndarray) -> np.ndarray:
    """(n, handles, 2) for poses (n, D)."""
    side = np.exp(poses[:, LOG_ASPECT, None, None]) * [0, 0.5]
    return np.concatenate([body.midline(poses), to_image(poses, side)], axis=1)


def poses_of(body: Body, handles: np.ndarray) -> np.ndarray:
    """The inverse of `handles_of`."""
    line = handles[:, :-1]
    poses = from_ends(line[:, 0], line[:, 1], 1.0) if len(body.parts) == 1 else three_part_from(line, 1.0)
    across = ((as_complex(handles[:, -1]) - as_complex(poses)) * np.exp(-1j * poses[:, ANGLE])).imag
    poses[:, LOG_ASPECT] = np.log(np.maximum(2 * np.abs(across) / np.exp(poses[:, LOG_LENGTH]), THINNEST))
    return poses
