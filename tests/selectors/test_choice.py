import numpy as np
import pytest

from cprtrack.records import NO_CANDIDATE, NO_FOREGROUND
from cprtrack.selectors.choice import judge_candidates
from cprtrack.selectors.neighbours import reconcile_neighbours


def poses_at(*xs):
    return np.array([[x, 50, 0, np.log(40), -1] for x in xs], np.float32)


def choice(xs, scores, predicted_x=np.nan, labels=NO_FOREGROUND.labels, support=0, elapsed_s=0.03):
    _, chosen = judge_candidates(
        poses=poses_at(*xs)[None],
        scores=np.array([scores], np.float32),
        support=np.full((1, len(xs)), support, np.float32),
        predicted=poses_at(predicted_x).astype(float),
        position_variances=np.array([9.0]),
        heading_variances=np.array([0.04]),
        heading_costs=np.zeros((1, 2)),
        labels=labels,
        step=1,
        elapsed_s=elapsed_s,
    )
    return chosen[0]


def blob(left, right):
    labels = np.zeros((100, 200), np.int32)
    labels[44:56, left:right] = 1
    return labels


def test_it_takes_more_evidence_to_start_a_track_than_to_keep_one():
    assert choice([100], [0], predicted_x=100) == 0
    assert choice([100], [0]) == NO_CANDIDATE
    assert choice([100], [3]) == 0


def test_the_detectors_support_keeps_a_pose_that_the_model_dislikes():
    assert choice([100], [-6], predicted_x=100) == NO_CANDIDATE
    assert choice([100], [-6], predicted_x=100, support=5) == 0


def test_a_clearer_neighbour_does_not_take_the_track():
    assert choice([130, 100], [12, 0], predicted_x=100) == 1


def test_the_foreground_outweighs_a_better_score():
    assert choice([40, 100], [8, 3], labels=blob(80, 120)) == 1


@pytest.mark.parametrize(("right", "expected"), [(120, 0), (200, NO_CANDIDATE)])
def test_a_track_is_slow_to_start_on_a_blob_that_reaches_the_edge(right, expected):
    assert choice([100], [0], labels=blob(80, right)) == expected


def test_two_tracks_do_not_share_a_body_when_another_is_on_offer():
    poses = np.array([poses_at(100, 135)] * 2)
    merits = np.array([[1.0, -2], [1, 0]])
    chosen = np.array([0, 0])
    touching = reconcile_neighbours(poses, merits, chosen, blob(80, 155), 1)
    assert chosen.tolist() == [0, 1]
    assert touching.tolist() == [[0, 1]]


def test_a_blob_at_the_edge_starts_a_doubtful_pose_only_in_stills():
    at_edge = blob(0, 50)
    assert choice([25], [-1], labels=at_edge, support=5) == NO_CANDIDATE
    assert choice([25], [-1], labels=at_edge, support=5, elapsed_s=5.0) == 0
