"""How far an animal can get in a given time. No path in a group's result goes further."""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import LOG_LENGTH, X, Y
from cprtrack.records import Poses, Status

SLACK_LENGTHS = 1.0  # for a pose that is measured at the other end of the body, or a sudden start
MAX_SPEED_LENGTHS_PER_S = 20.0

_TIME_S = 2  # the column of `Reach.last_seen` that follows x and y


@helper
def reach_lengths(elapsed_s: float) -> float:
    return SLACK_LENGTHS + MAX_SPEED_LENGTHS_PER_S * elapsed_s


class Reach:
    """Keeps an animal absent until it could have come to where it is now seen. Give it frames in order."""

    def __init__(self, animals: int):
        self.last_seen = np.full((animals, 3), np.nan)  # x, y and time of each one's last measured row

    def enforce(self, poses: Poses) -> Poses:
        return poses.without(_out_of_reach(poses.poses, poses.status, poses.time_s, self.last_seen))


@kernel
def _out_of_reach(poses: np.ndarray, status: np.ndarray, time_s: float, last_seen: np.ndarray) -> np.ndarray:
    """(A,) for the poses (A, D) of one frame. The others that are measured go into `last_seen`."""
    is_too_far = np.zeros(len(poses), np.bool_)
    for animal, pose in enumerate(poses):
        last = last_seen[animal]
        step_lengths = np.hypot(pose[X] - last[X], pose[Y] - last[Y]) / np.exp(pose[LOG_LENGTH])
        is_too_far[animal] = step_lengths > reach_lengths(time_s - last[_TIME_S])
        if status[animal] < Status.PREDICTED and not is_too_far[animal]:
            last[X] = pose[X]
            last[Y] = pose[Y]
            last[_TIME_S] = time_s
    return is_too_far
