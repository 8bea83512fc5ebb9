import numpy as np
import pytest

from cprtrack.pose.bodies import ELLIPSE
from cprtrack.pose.compare import blend, clash, cover, distinct, overlap, spines

SIGMAS = np.array(ELLIPSE.sigmas)


def poses_at(*xs):
    return np.array([[x, 0, 0, np.log(60), -1] for x in xs])


def test_a_blend_averages_close_poses_and_ignores_far_ones_and_empty_places():
    blended = blend(poses_at(0, 1, 100, np.nan), np.array([0, 0, 0, -np.inf]), 0, SIGMAS)
    assert blended[0] == pytest.approx(0.5, abs=0.01)


def test_distinct_poses_come_best_first():
    assert distinct(ELLIPSE, poses_at(0, 1, 100), np.array([1, 3, 2]), count=3) == [1, 2]


def test_overlap_runs_from_one_body_to_none_and_a_little_is_free():
    own, touching, apart = spines(poses_at(0, 55, 100))
    assert overlap(own, own, 1.0) == 1
    assert overlap(own, apart, 1.0) == 0
    assert overlap(own, touching, 1.0) > 0
    assert clash(overlap(own, touching, 1.0)) == 0 < clash(1.0)


def test_a_spine_covers_its_body_and_no_more():
    covered = np.zeros(4, np.uint8)
    cover(spines(poses_at(0))[0], np.array([0.0, 28, 40, 0]), np.array([10.0, 0, 0, 15]), covered)
    assert covered.tolist() == [1, 1, 0, 0]
