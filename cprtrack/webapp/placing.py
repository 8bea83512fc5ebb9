"""Turn a pose that the user has dragged into an edit. Keypoints and pose are kept in step."""

import numpy as np

from cprtrack.errors import InputError
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, as_complex, as_points, from_ends
from cprtrack.pose.columns import stretched, to_columns
from cprtrack.pose.skeleton import Skeleton
from cprtrack.results.editing import POSE_DECIMALS
from cprtrack.results.edits import Edit
from cprtrack.results.table import POINT_PLACE, Results
from cprtrack.webapp.handles import NAMES, poses_of


def pose_edit(
    results: Results, frame: int, animal: int, handles: np.ndarray, points: np.ndarray | None
) -> Edit:
    """`handles` is (n, 2), and `points` (N, 2). Without them, the keypoints follow the pose."""
    count = len(results.point_names)
    if len(handles) not in (1, len(NAMES[results.body.name])) or (
        points is not None and len(points) != count
    ):
        raise InputError("the pose does not have this result's points")
    if len(handles) == 1:
        values = handles[0]
        points = np.full((count, 2), np.nan) if points is None else points
    else:
        with np.errstate(all="ignore"):
            pose = poses_of(results.body, handles[None])
            if points is None:
                points = _points_that_follow(results, frame, animal, pose[0])
            else:
                pose = _pose_that_follows(results, pose, points)
        if not np.isfinite(pose).all() or pose[0, LOG_LENGTH] <= 0:
            raise InputError("a pose needs its head and tail apart")
        values = to_columns(stretched(pose, results.pixel_aspect))[0]
    places = tuple(None if np.isnan(x) else (x, y) for x, y in points.round(POSE_DECIMALS).tolist())
    return Edit("pose", frame, frame, (animal,), tuple(values.round(POSE_DECIMALS).tolist()), places)


def has_midline_points(results: Results) -> bool:
    """Then the keypoints say no more than the pose does, and only the pose is dragged."""
    return results.body.bends and Skeleton(tuple(results.point_names), (), ()).is_midline


def _pose_that_follows(results: Results, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Keypoints that are the ends of the body decide where it lies. It keeps its proportions."""
    if not results.axis or results.body.bends:
        return pose
    head_points, tail_points = map(tuple, results.axis)
    head, tail = Skeleton(tuple(results.point_names), head_points, tail_points).ends(points[None])
    return from_ends(head, tail, np.exp(pose[:, LOG_ASPECT])) if np.isfinite([head, tail]).all() else pose


def _points_that_follow(results: Results, frame: int, animal: int, pose: np.ndarray) -> np.ndarray:
    """They keep their places on the body. An animal that had none gets only those at its ends."""
    count = len(results.point_names)
    joints = as_complex(results.body.midline(pose))
    if has_midline_points(results):
        return as_points(np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(joints)), joints))
    old = results.at(frame)
    assert old.points is not None
    old_joints = as_complex(results.body.midline(old.poses[animal]))
    places = as_complex(old.points[animal, :count, POINT_PLACE])
    on_body = (places - old_joints[-1]) / (old_joints[0] - old_joints[-1])
    places = joints[-1] + on_body * (joints[0] - joints[-1])
    for end, joint in zip(results.axis or (), (joints[0], joints[-1]), strict=False):
        if len(end) == 1:
            places[end[0]] = joint
    return as_points(places)
