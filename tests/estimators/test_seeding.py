import numpy as np

from cprtrack.estimators.blobs import NO_BLOB, find_own_blobs
from cprtrack.estimators.crowds import uncovered_places
from cprtrack.estimators.seeding import seed_restarts

TYPICAL = np.array([0, 0, 0, np.log(40), -1], np.float32)


def poses_at(*xs):
    return np.array([[x, 50, 0, np.log(40), -1] for x in xs])


def seed(blob_size):
    """An animal predicted at x = 100, facing right, and an upright blob at x = 116."""
    starts, centres = seed_restarts(
        predicted=poses_at(100),
        spread_px=np.ones(1),
        own_blobs=np.array([0]),
        blob_positions=np.array([[116.0, 50]]),
        blob_angles=np.array([np.pi / 2]),
        blob_sizes=np.array([blob_size]),
        typical=TYPICAL,
        restarts=16,
    )
    return starts[0, :8], starts[0, 8:], centres[0]


def test_starts_face_both_ways_at_the_prediction_and_along_a_lone_blob():
    at_prediction, at_blob, centre = seed(blob_size=1.0)
    assert np.abs(at_prediction[:, :2] - [100, 50]).max() < 5
    assert np.sum(np.cos(at_prediction[:, 2]) > 0.9) == 6
    assert np.sum(np.cos(at_prediction[:, 2]) < -0.9) == 2
    assert np.abs(at_blob[:, :2] - [116, 50]).max() < 5
    assert np.sum(np.sin(at_blob[:, 2]) > 0.9) == np.sum(np.sin(at_blob[:, 2]) < -0.9) == 4
    assert centre.tolist() == [108, 50]


def test_the_centre_and_axis_of_several_animals_are_not_trusted():
    _, at_blob, centre = seed(blob_size=2.0)
    np.testing.assert_allclose(np.diff(at_blob[:, 2]), np.pi / 4, rtol=1e-5)
    np.testing.assert_allclose(centre, [105, 50], rtol=1e-5)


def test_an_animal_takes_the_blob_under_it_or_else_the_nearest_in_reach_and_arena():
    labels = np.zeros((100, 400), np.int32)
    labels[45:55, 10:90] = 1
    own_blobs = find_own_blobs(
        predicted=poses_at(20, 200, 200, 350, np.nan),
        spread_px=np.ones(5),
        arena_of_animal=np.array([1, 1, 2, 1, 1]),
        blob_positions=np.array([[50.0, 50], [20, 60], [220, 50]]),
        blob_arenas=np.ones(3, np.int16),
        labels=labels,
        step=1,
    )
    assert own_blobs.tolist() == [0, 2, NO_BLOB, NO_BLOB, NO_BLOB]


def test_the_part_of_a_shared_blob_that_no_pose_covers_is_found():
    labels = np.zeros((100, 200), np.int32)
    labels[46:68, 85:115] = 1
    poses = poses_at(100, 100).astype(np.float32)
    (place,) = uncovered_places(poses, np.array([0, 0]), labels, 1)
    assert 58 < place[1] < 68
    poses[1, 1] = 62
    assert len(uncovered_places(poses, np.array([0, 0]), labels, 1)) == 0
