import numpy as np
import pytest

from cprtrack.analysis.exports.cleaning import fill_gaps, smooth

TIMES_S = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.04, 300))
TRUTH = np.stack([40 * TIMES_S, 30 * np.sin(TIMES_S)], axis=-1)


@pytest.fixture
def noisy():
    """With a gap at the start, a short one and a long one."""
    values = TRUTH + np.random.default_rng(1).normal(size=TRUTH.shape)
    values[:2] = values[50:53] = values[100:140] = np.nan
    return values


def test_smoothing_removes_jitter(noisy):
    assert np.nanstd(smooth(TIMES_S, noisy, 0.1) - TRUTH) < 0.5


def test_only_short_gaps_between_sightings_are_filled(noisy):
    still_empty = np.isnan(fill_gaps(TIMES_S, noisy, 0.2)[:, 0])
    assert np.flatnonzero(still_empty).tolist() == [0, 1, *range(100, 140)]
