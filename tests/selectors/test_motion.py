import numpy as np
import pytest

from cprtrack.selectors.motion import Motion


@pytest.fixture(params=[10, 60], ids=["settling", "steady"])
def walking(request):
    """A filter that has followed a walk of 2 px a frame to x = 0."""
    motion = Motion(length_px=60)
    for frame in range(-request.param, 1):
        motion.predict(1 / 30)
        motion.update(2.0 * frame, 0.0, 0.0)
    return motion


def test_it_predicts_the_next_step_and_grows_unsure_without_measurements(walking):
    expected = walking.predict(1 / 30)
    assert expected.x == pytest.approx(2, abs=0.5)
    walking.predict(1 / 30)
    assert walking.predict(1 / 30).position_variance > 2 * expected.position_variance


def test_a_flip_is_no_turn(walking):
    walking.predict(1 / 30)
    assert walking.update(2.0, 0.0, np.pi)
    assert walking.velocity[2] == pytest.approx(0)


def test_a_jump_starts_it_afresh(walking):
    walking.predict(1 / 30)
    assert not walking.update(500.0, 0.0, 0.0)
    assert walking.predict(1 / 30).x == 500
