import numpy as np
import pytest
from pose_support import ellipses, for_each_body, random_poses

from cprtrack.pose.algebra import ANGLE, between, compose, inverse, to_body, to_image, wrap
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.pose.compare import blend, densest


@for_each_body
def test_poses_form_a_group(body):
    a, b, c = random_poses(body, 3)
    np.testing.assert_allclose(compose(compose(a, b), c), compose(a, compose(b, c)), atol=1e-9)
    for same in (compose(a, 0 * a), compose(0 * a, a)):
        np.testing.assert_allclose(same, a, atol=1e-9)
    for identity in (compose(a, inverse(a)), compose(inverse(a), a)):
        np.testing.assert_allclose(identity, 0, atol=1e-9)
    np.testing.assert_allclose(between(a, b), compose(inverse(a), b), atol=1e-9)


@for_each_body
def test_points_come_back_from_the_image(body):
    (poses,) = random_poses(body, 1)
    points = np.random.default_rng(1).normal(size=(200, 3, 2))
    np.testing.assert_allclose(to_body(poses, to_image(poses, points)), points, atol=1e-9)


def test_the_seam_at_180_degrees_is_no_gap():
    sigmas = np.array(ELLIPSE.sigmas)
    assert wrap(-np.pi) == np.pi
    assert ELLIPSE.distance(*ellipses(179, -179)) == pytest.approx(ELLIPSE.distance(*ellipses(-1, 1)))
    blended = blend(ellipses(179, -179), np.zeros(2), 0, sigmas)
    assert abs(blended[ANGLE]) == pytest.approx(np.pi, abs=1e-3)
    assert densest(ellipses(0, 3, 179, -179, 180)[None], sigmas)[0] == 4
