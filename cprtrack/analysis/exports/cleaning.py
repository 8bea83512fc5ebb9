"""Optional smoothing and gap filling of one animal's measures (frames, n), which are NaN where absent."""

import numpy as np
from filterpy.kalman import predict, rts_smoother, update


def fill_gaps(times_s: np.ndarray, values: np.ndarray, longest_s: float) -> np.ndarray:
    """Interpolate between sightings that are at most `longest_s` apart. The ends stay empty."""
    seen, filled = np.flatnonzero(np.isfinite(values).all(axis=1)), values.copy()
    for gap in np.flatnonzero((np.diff(seen) > 1) & (np.diff(times_s[seen]) <= longest_s + 1e-6)):
        before, after = seen[gap], seen[gap + 1]
        share = (times_s[before:after, None] - times_s[before]) / (times_s[after] - times_s[before])
        filled[before:after] = values[before] + share * (values[after] - values[before])
    return filled


def smooth(times_s: np.ndarray, values: np.ndarray, over_s: float) -> np.ndarray:
    """A Rauch-Tung-Striebel smoother of constant velocity, over each unbroken run of sightings.

    All measures share one model, and so one covariance: they are the columns of a single state.
    """
    seen, smoothed = np.flatnonzero(np.isfinite(values).all(axis=1)), values.copy()
    for run in np.split(seen, np.flatnonzero(np.diff(seen) > 1) + 1):
        if len(run) < 3:
            continue
        steps = np.diff(times_s[run], append=times_s[run[-1]]) / over_s
        transitions = [np.array([[1, step], [0, 1]]) for step in steps]
        usual = np.median(steps)
        noises = [usual * np.array([[s**3 / 3, s**2 / 2], [s**2 / 2, s]]) for s in steps]
        mean, covariance = np.array([values[run[0]], 0 * values[run[0]]]), 1e6 * np.eye(2)
        means, covariances, observed = [], [], np.eye(1, 2)
        for row, transition, noise in zip(values[run], transitions, noises, strict=True):
            # filterpy updates one column at a time, but its gain is the same for all.
            gain, covariance = update(np.zeros(2), covariance, 1.0, 1.0, observed)
            means.append(mean + gain[:, None] * (row - mean[0]))
            covariances.append(covariance)
            mean, covariance = predict(means[-1], covariance, transition, noise)
        smoothed[run] = rts_smoother(np.array(means), np.array(covariances), transitions, noises)[0][:, 0]
    return smoothed
