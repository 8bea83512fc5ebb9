import numpy as np
import pytest

import cprtrack
from cprtrack.estimators.blobs import NO_BLOB
from cprtrack.estimators.few_restarts import regress_by_difficulty
from cprtrack.estimators.seeding import GROUP_SIZE
from cprtrack.imaging.patches import unplaced
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.selectors.single_frame import Clustering


class Echo:
    """It leaves every start where it is, and gives all one score."""

    body = ELLIPSE

    def __init__(self, score):
        self.score = score

    def regress(self, patches, starts):
        return starts, np.full(starts.shape[:2], self.score, np.float32)


def restarts_run(own_blobs, sizes, score=5, blob_x=0):
    starts = np.tile(np.float32([0, 0, 0, np.log(40), -1]), (len(own_blobs), 16, 1))
    starts[:, GROUP_SIZE:, 0] = blob_x
    patches = unplaced(np.zeros((len(starts), 8, 8), np.uint8))
    poses, scores = regress_by_difficulty(Echo(score), patches, starts, np.array(own_blobs), np.array(sizes))
    assert np.isfinite(poses).all()
    return np.isfinite(scores).sum(axis=1).tolist()


def test_only_an_animal_with_a_blob_to_itself_is_spared_restarts():
    assert restarts_run([0, 1, 0, NO_BLOB, 2, 3], sizes=[1.0, 1, 2, 1]) == [16, 4, 16, 16, 16, 4]
    assert restarts_run([NO_BLOB], sizes=[]) == [16]


def test_a_poor_score_or_a_blob_that_disagrees_with_the_prediction_brings_all_back():
    assert restarts_run([0], [1.0], score=0) == [16]
    assert restarts_run([0], [1.0], blob_x=20) == [16]


def tracked(clip, model, **settings):
    job, pipeline = cprtrack.prepare(clip, model=model, **settings)
    counts = []
    pipeline.on_candidates = lambda _, candidates: counts.append(np.isfinite(candidates.scores).sum())
    return np.array([poses.poses[0] for poses in pipeline.track(job.source.frames())]), np.median(counts)


def test_few_restarts_find_the_poses_that_all_do(clip, mouse_model):
    few, few_count = tracked(clip, mouse_model)
    all_16, all_count = tracked(clip, mouse_model, estimator={"all_restarts": True})
    assert (few_count, all_count) == (4, 16)
    assert ELLIPSE.distance(all_16, few).max() < 1


@pytest.mark.parametrize("selector", [{"use": "clustering"}, Clustering(ELLIPSE, 1)], ids=["named", "object"])
def test_another_selector_gets_all_restarts(clip, mouse_model, selector):
    assert tracked(clip, mouse_model, selector=selector)[1] == 16
