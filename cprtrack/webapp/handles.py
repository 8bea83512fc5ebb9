"""A pose as points to drag: the ends of its parts from head to tail, then one on its side."""

import numpy as np

from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, as_complex, to_image
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, Body, pose_through

NAMES = {
    ELLIPSE.name: ("head", "tail", "side"),
    THREE_PART.name: ("snout", "neck", "waist", "tail tip", "side"),
}
MIN_ASPECT = 0.02  # width over length, so that a side handle on the midline still gives a body


def handles_of(body: Body, poses: np.ndarray) -> np.ndarray:
    """The handles (animals, handles, 2) of poses (animals, D)."""
    aspect = np.exp(poses[:, LOG_ASPECT, None, None])
    side_in_body = aspect * [0, 0.5]  # half a width across from the centre, in body lengths
    return np.concatenate([body.midline(poses), to_image(poses, side_in_body)], axis=1)


def poses_of(body: Body, handles: np.ndarray) -> np.ndarray:
    """The inverse of `handles_of`."""
    midline = handles[:, :-1]
    side = handles[:, -1]
    poses = pose_through(midline, aspects=1.0)
    # Only the side handle's distance from the body's axis counts, and not its place along that axis.
    centre_to_side = as_complex(side) - as_complex(poses)
    across_px = (centre_to_side * np.exp(-1j * poses[:, ANGLE])).imag
    aspect = 2 * np.abs(across_px) / np.exp(poses[:, LOG_LENGTH])
    poses[:, LOG_ASPECT] = np.log(np.maximum(aspect, MIN_ASPECT))
    return poses
