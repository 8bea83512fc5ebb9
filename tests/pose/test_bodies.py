import numpy as np
import pytest
from pose_support import for_each_body, random_poses

from cprtrack.pose.algebra import LOG_ASPECT, compose, has_bends
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, three_part_from, turned_round
from cprtrack.pose.compare import squared_distance


@pytest.mark.parametrize(("body", "bends"), [(ELLIPSE, False), (THREE_PART, True)])
def test_a_body_and_its_poses_agree_on_whether_it_bends(body, bends):
    assert body.bends is bends
    assert has_bends(random_poses(body, 1)) is bends


@for_each_body
def test_distance_depends_only_on_the_relative_pose(body):
    first, second, shift = random_poses(body, 3)
    after_shift = body.distance(compose(shift, first), compose(shift, second))
    np.testing.assert_allclose(after_shift, body.distance(first, second))


@for_each_body
def test_compiled_distance_agrees(body):
    first, second = random_poses(body, 2)[:, 0]
    compiled = squared_distance(np.array([first, second]), 0, 1, np.array(body.sigmas))
    assert compiled == pytest.approx(body.distance(first, second) ** 2)


def test_three_parts_and_their_joints_say_the_same():
    (poses,) = random_poses(THREE_PART, 1)
    joints = THREE_PART.midline(poses)
    np.testing.assert_allclose(three_part_from(joints, np.exp(poses[:, LOG_ASPECT])), poses, atol=1e-9)
    np.testing.assert_allclose(THREE_PART.midline(turned_round(poses)), joints[:, ::-1], atol=1e-9)


@for_each_body
def test_sigmas_from_redundant_labels_put_two_labellers_one_apart(body):
    (first,) = random_poses(body, 1)
    spread = np.linspace(0.02, 0.1, body.columns)
    second = compose(first, np.random.default_rng(2).normal(size=first.shape) * spread)
    measured = body.with_sigmas_from(first, second)
    np.testing.assert_allclose(measured.sigmas, spread, rtol=0.2)
    assert np.mean(measured.distance(first, second) ** 2) == pytest.approx(1)
