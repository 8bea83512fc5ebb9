import numpy as np
import pytest

from cprtrack.estimators.anchoring import BLOB_POSE_SCORE, anchor, blob_support
from cprtrack.estimators.blobs import NO_BLOB
from cprtrack.pose.algebra import ANGLE

BLOB_PLACE = np.array([[100.0, 50.0]])
BLOB_AXIS = 0.5


def poses_at(*xs):
    return np.array([[[x, 50, 0, np.log(40), -1] for x in xs]], np.float32)


def anchored(xs, scores, size=1.0, blob_score=0.95, blob=0):
    """The poses and scores of one animal's candidates, after they are held to a blob at x = 100."""
    poses = poses_at(*xs)
    scores = np.array([scores], np.float32)
    blob_measures = np.array([[BLOB_AXIS], [size], [blob_score]])
    anchor(poses, scores, np.array([blob]), BLOB_PLACE, *blob_measures, poses_at(0)[0, 0])
    return poses[0], scores[0]


def test_a_pose_on_the_blob_beats_a_better_one_that_has_slid_off():
    poses, scores = anchored([102, 120], [0, 3])
    assert scores[0] == 0 > scores[1]
    np.testing.assert_array_equal(poses, poses_at(102, 120)[0])


@pytest.mark.parametrize(
    "blob",
    [{"size": 2.0}, {"size": 0.2}, {"blob_score": 0.5}, {"blob": NO_BLOB}],
    ids=["of two animals", "tiny", "unsure", "none"],
)
def test_only_a_plain_blob_of_one_animal_holds_a_pose(blob):
    poses, scores = anchored([100, 160], [-5, 3], **blob)
    assert scores.tolist() == [-5, 3]
    np.testing.assert_array_equal(poses, poses_at(100, 160)[0])


def test_the_blobs_axis_stands_in_both_ways_round_when_every_pose_has_left_it():
    poses, scores = anchored([120, 125, 130], [-1, -2, -3])
    stand_ins = poses[scores == BLOB_POSE_SCORE]
    assert stand_ins[:, :2].tolist() == 2 * BLOB_PLACE.tolist()
    assert sorted(stand_ins[:, ANGLE]) == pytest.approx([BLOB_AXIS, BLOB_AXIS + np.pi])
    assert scores.max() == BLOB_POSE_SCORE


def support(size, animals):
    """For poses at the blob's centre, at its end, and beside it."""
    labels = np.zeros((100, 200), np.int32)
    labels[44:56, 80:120] = 1
    poses = poses_at(100, 115, 160)
    return blob_support(
        poses,
        np.zeros(poses.shape[:2], np.float32),
        labels,
        1,
        BLOB_PLACE,
        np.array([size]),
        np.array([0.95]),
        animals,
    )[0]


def test_a_blob_supports_the_poses_at_its_centre_and_a_shared_one_does_so_less():
    at_centre, at_end, beside = support(size=1.0, animals=2)
    assert at_centre > 0 > at_end == beside
    shared_centre, shared_end, beside = support(size=2.0, animals=2)
    assert at_centre > shared_centre == shared_end > 0 > beside


def test_a_blob_that_is_too_large_for_the_animals_counts_against_a_pose():
    assert support(size=2.0, animals=1)[0] < 0
