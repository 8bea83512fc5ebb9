import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

from cprtrack.selectors import motion
from cprtrack.selectors.motion import Motions

STEP_S = 1 / 30
UNSEEN = np.full((1, 3), np.nan)


@pytest.fixture(params=[10, 60], ids=["settling", "steady"])
def walking(request):
    """A filter that has followed a walk of 2 px a frame to x = 0."""
    motions = Motions(1, length_px=60)
    for frame in range(-request.param, 1):
        motions.predict(STEP_S)
        motions.update(np.array([[2.0 * frame, 0, 0]]))
    motions.predict(STEP_S)
    return motions


def test_it_predicts_the_next_step_and_grows_unsure_without_measurements(walking):
    assert walking.states[0, 0] == pytest.approx(2, abs=0.5)
    variance = walking.variances[0, 0]
    for _ in range(2):
        assert walking.update(UNSEEN) == [False]
        walking.predict(STEP_S)
    assert walking.variances[0, 0] > 2 * variance


def test_a_flip_is_no_turn(walking):
    assert walking.update(np.array([[2, 0, np.pi]])) == [True]
    assert walking.states[0, -1] == pytest.approx(0)


def test_a_jump_starts_it_afresh(walking):
    assert walking.update(np.array([[500.0, 0, 0]])) == [False]
    walking.predict(STEP_S)
    assert walking.states[0, 0] == 500


def whole_filter(first_pose, length_px):
    units = np.array([length_px, length_px, 1])
    kalman = KalmanFilter(dim_x=6, dim_z=3)
    kalman.x = np.append(first_pose, np.zeros(3))
    kalman.H = np.eye(3, 6)
    kalman.R = np.diag((motion.MEASUREMENT_SIGMAS * units) ** 2)
    kalman.P = np.diag(np.append(kalman.R.diagonal(), (motion.VELOCITY_SIGMAS_PER_S * units) ** 2))
    return kalman


def test_all_tracks_together_agree_with_a_whole_filterpy_filter_for_each():
    rng = np.random.default_rng(0)
    walks = np.cumsum(rng.normal(size=(300, 3, 3)) * [2, 2, 0.1], axis=0)
    walks[100:104, 1] = walks[rng.integers(1, 300, size=30), 2] = np.nan  # gaps
    steps_s = np.repeat([0.04, 0.1, 0.04], [200, 1, 99])  # and a lost frame
    filters = [whole_filter(pose, 60) for pose in walks[0]]
    motions = Motions(3, length_px=60)
    motions.update(walks[0])
    for step_s, poses in zip(steps_s[1:].tolist(), walks[1:], strict=True):
        motions.predict(step_s)
        for track, kalman in enumerate(filters):
            kalman.predict(F=motion._transition(step_s), Q=motion._process_noise(step_s, 60))
            np.testing.assert_allclose(motions.variances[:, track], (kalman.P[:3, :3] + kalman.R).diagonal())
            if not np.isnan(poses[track, 0]):
                kalman.update(poses[track])
        motions.update(poses)
        np.testing.assert_allclose(motions.states, [kalman.x for kalman in filters], atol=1e-6)
