"""Small random images, cascades and poses, for the tests of CPR's kernels."""

import cv2
import numpy as np
import pytest

from cprtrack.models.cpr.cascade import Cascade
from cprtrack.models.cpr.kernels import BINS, MAX_DEPTH
from cprtrack.models.cpr.pixels import POINT_PART
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, keypoint_body

for_each_body = pytest.mark.parametrize(
    "body", [ELLIPSE, THREE_PART, keypoint_body(3)], ids=lambda body: body.name
)


def smooth_image(rng, side=120):
    noise = cv2.GaussianBlur(rng.random((side, side)), (0, 0), 3)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def random_cascade(body, rng, phases=6, ferns=3, point_count=12):
    points = rng.uniform(-0.8, 0.8, (phases, point_count, 3))
    points[..., POINT_PART] = rng.integers(len(body.parts), size=(phases, point_count))
    pairs = rng.integers(point_count, size=(phases, ferns, MAX_DEPTH, 2))
    thresholds = rng.normal(0, 20, (phases, ferns, MAX_DEPTH))
    leaves = rng.normal(0, 0.02, (phases, ferns, body.columns, BINS))
    return Cascade(body, np.float32(points), np.uint16(pairs), np.float32(thresholds), np.float32(leaves))


def random_poses(body, rng, count, scatter_px=8):
    """Poses about 37 px long, around the middle of a `smooth_image`."""
    poses = rng.normal(0, 0.2, (count, body.columns))
    poses[:, :4] = rng.normal([60, 60, 0, 3.6], [scatter_px, scatter_px, 3, 0.1], (count, 4))
    return np.float32(poses)


def bins_of(passed):
    """The results of a fern's tests (..., S), read as a binary number."""
    return passed @ 2 ** np.arange(passed.shape[-1])[::-1]
