import numpy as np
import pytest

import cprtrack
from cprtrack.estimators.restarts import RestartEstimator
from cprtrack.pose.starts import all_headings
from cprtrack.records import Detections, Frame, Prediction
from cprtrack.simulate import Scenario, Simulation

FRAME = Frame(0, 0.0, np.zeros((100, 400), np.uint8))


class StillModel:
    """It leaves every start where it is, and scores it well."""

    typical = np.array([0, 0, 0, 0, -1], np.float32)
    calibration = (1.0, 0.0)

    def all_headings(self, positions, length_px):
        return all_headings(self.typical, False, positions, length_px)

    def regress(self, patches, starts):
        return starts, np.full(starts.shape[:2], 5, np.float32)


def estimate(detections, predicted_x=np.nan):
    prediction = Prediction(np.array([[predicted_x, 50, 0, np.log(40), -1]]), np.ones(1))
    return RestartEstimator(StillModel(), 40).estimate(FRAME, detections, prediction).poses[0]


def test_headings_stand_in_for_angles():
    positions = np.array([[100.0, 50]])
    with_headings = estimate(Detections(positions, headings=np.ones(1)), predicted_x=100)
    assert np.array_equal(with_headings, estimate(Detections(positions, angles=np.ones(1)), predicted_x=100))
    assert not np.array_equal(with_headings, estimate(Detections(positions), predicted_x=100))


def test_free_detections_are_tried_in_order_of_score():
    positions = np.array([[x, 50.0] for x in range(40, 400, 40)])
    scores = np.linspace(0.1, 0.9, len(positions))
    assert estimate(Detections(positions))[:, 0].mean() == pytest.approx(40, abs=5)
    assert estimate(Detections(positions, scores=scores))[:, 0].mean() == pytest.approx(360, abs=5)


def test_scores_must_match_the_positions():
    with pytest.raises(ValueError, match="for each position"):
        estimate(Detections(np.zeros((2, 2)), scores=np.ones(1)))


def test_of_two_tracks_on_one_body_in_a_crowd_one_moves_to_the_animal_that_has_none(fish_model):
    simulation = Simulation(Scenario("fish", 10, seconds=15, length_px=44, sociability=0.1, seed=42))
    _, pipeline = cprtrack.prepare(simulation, model=fish_model, animals=10)
    truth = simulation.poses
    gaps = np.linalg.norm(truth[:, :, None, :2] - truth[:, None, :, :2], axis=-1) + 1e3 * np.eye(10)
    to_nearest = gaps.min(axis=2)
    has_crowd_and_loner = (to_nearest.min(axis=1) < 10) & (to_nearest.max(axis=1) > 60)
    mended = []
    for index in np.flatnonzero(has_crowd_and_loner)[::5].tolist():
        loner = to_nearest[index].argmax()
        expected = truth[index].copy()
        expected[loner] = expected[to_nearest[index].argmin()]
        frame = Frame(index, index / 30, simulation.image(index))
        prediction = Prediction(expected, np.full(10, 2.0))
        found = pipeline.estimator.estimate(frame, pipeline.detector.detect(frame), prediction)
        moved = (np.linalg.norm(found.poses[..., :2] - truth[index, loner, :2], axis=-1) < 44).all(axis=1)
        mended.append(moved.sum() == 1)
    assert len(mended) > 5
    assert np.mean(mended) > 0.8
