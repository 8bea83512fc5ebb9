import numpy as np
import pytest
from cpr_support import for_each_body, random_cascade, random_poses, smooth_image

from cprtrack.imaging.patches import unplaced
from cprtrack.models.cpr.pixels import read_pixels
from cprtrack.pose.algebra import ANGLE, X, compose
from cprtrack.pose.bodies import ELLIPSE


def pixels_at(image, body, poses, points):
    patches = unplaced(image[None].copy())
    rows = np.arange(len(poses))[None]
    return read_pixels(
        patches.images, patches.placement, np.float32(poses[None]), body.part_table, points[None], rows
    )


@for_each_body
def test_pixels_stay_the_same_when_image_and_pose_turn_together(body):
    rng = np.random.default_rng(1)
    image = smooth_image(rng)
    poses = random_poses(body, rng, 40)
    points = random_cascade(body, rng).points[0]
    quarter_turn = np.zeros(body.columns)
    quarter_turn[X] = len(image) - 1
    quarter_turn[ANGLE] = np.pi / 2
    turned = pixels_at(np.rot90(image, -1), body, compose(quarter_turn, poses), points)
    assert np.mean(turned == pixels_at(image, body, poses, points)) > 0.99


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_a_senseless_pose_reads_inside_the_image(value):
    points = random_cascade(ELLIPSE, np.random.default_rng(2)).points[0]
    image = np.full((9, 9), 7, np.uint8)
    poses = np.full((3, ELLIPSE.columns), value)
    assert (pixels_at(image, ELLIPSE, poses, points) == 7).all()
