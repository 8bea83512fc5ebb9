"""Optional smoothing and gap filling of a result.

Both work on one animal's times (frames,) and values (frames, n), which are NaN where unknown.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from filterpy.kalman import predict, rts_smoother, update

from cprtrack.pose.algebra import wrap
from cprtrack.results.table import TIME_PRECISION_S, Results

DECIMALS = 4  # of cleaned values
FULL_TURN_DEG = 360
MIN_FRAMES_TO_SMOOTH = 3
INITIAL_VARIANCE = 1e6  # so large that the first guess of value and velocity has no weight

Cleaner = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from times and values to new values


def cleaned(results: Results, *, fill_s: float, smooth_s: float) -> Results:
    """Fill gaps of up to `fill_s`, and then smooth over `smooth_s`. A step of 0 s is left out."""
    if fill_s:
        results = _apply(partial(fill_gaps, longest_s=fill_s), results)
    if smooth_s:
        results = _apply(partial(smooth, over_s=smooth_s), results)
    return results


def fill_gaps(times_s: np.ndarray, values: np.ndarray, longest_s: float) -> np.ndarray:
    """Interpolate between sightings that are at most `longest_s` apart. The ends stay empty."""
    seen = np.flatnonzero(np.isfinite(values).all(axis=1))
    is_gap = np.diff(seen) > 1
    is_short = np.diff(times_s[seen]) <= longest_s + TIME_PRECISION_S
    filled = values.copy()
    for gap in np.flatnonzero(is_gap & is_short):
        before = seen[gap]
        after = seen[gap + 1]
        share = (times_s[before:after, None] - times_s[before]) / (times_s[after] - times_s[before])
        filled[before:after] = values[before] + share * (values[after] - values[before])
    return filled


def smooth(times_s: np.ndarray, values: np.ndarray, over_s: float) -> np.ndarray:
    """Average out jitter over about `over_s`, within each unbroken run of sightings."""
    seen = np.flatnonzero(np.isfinite(values).all(axis=1))
    run_starts = np.flatnonzero(np.diff(seen) > 1) + 1
    smoothed = values.copy()
    for run in np.split(seen, run_starts):
        if len(run) >= MIN_FRAMES_TO_SMOOTH:
            smoothed[run] = _smooth_run(times_s[run], values[run], over_s)
    return smoothed


def _smooth_run(times_s: np.ndarray, values: np.ndarray, over_s: float) -> np.ndarray:
    """A Rauch-Tung-Striebel smoother of constant velocity, with time in units of `over_s`.

    All measures share one model, and so one covariance. They are the columns of a single state (2, n),
    whose rows are the values and their velocities.
    """
    steps = np.diff(times_s, append=times_s[-1]) / over_s
    usual_step = np.median(steps)
    transitions = [np.array([[1, step], [0, 1]]) for step in steps]
    process_noises = [usual_step * _random_acceleration(step) for step in steps]
    observation = np.array([[1.0, 0.0]])  # the value is measured, and the velocity is not

    state = np.array([values[0], np.zeros_like(values[0])])
    covariance = INITIAL_VARIANCE * np.eye(2)
    states = []
    covariances = []
    for measured, transition, process_noise in zip(values, transitions, process_noises, strict=True):
        # filterpy updates only one column. Updating a state of 0 with a measurement of 1 gives the
        # gain, which is the same for all columns.
        gain, covariance = update(x=np.zeros(2), P=covariance, z=1.0, R=1.0, H=observation)
        state = state + gain[:, None] * (measured - state[0])
        states.append(state)
        covariances.append(covariance)
        state, covariance = predict(x=state, P=covariance, F=transition, Q=process_noise)

    smoothed_states, *_ = rts_smoother(np.array(states), np.array(covariances), transitions, process_noises)
    return smoothed_states[:, 0]


def _random_acceleration(step: float) -> np.ndarray:
    """The covariance (2, 2) of value and velocity that white noise in the acceleration adds in one step."""
    return np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])


def _apply(cleaner: Cleaner, results: Results) -> Results:
    """Clean each animal's places, sizes and angles. A row that gains a pose becomes `predicted`."""
    table = results.table.copy()
    columns = results.pose_columns
    confidence_columns = ["confidence"]
    for point in results.point_names:
        columns += [f"{point}_x", f"{point}_y"]
        confidence_columns.append(f"{point}_confidence")
    columns += [f"{name}_cm" for name in columns if f"{name}_cm" in table]
    is_angle = np.array([name.endswith("_deg") for name in columns])

    values = results.array(*columns).astype(float)
    for animal in range(results.animals):
        _clean_in_place(cleaner, results.times_s, values[:, animal], is_angle)
    table[columns] = values.reshape(len(table), -1).round(DECIMALS)

    filled = (table["status"] == "absent") & table["x"].notna()
    table.loc[filled, "status"] = "predicted"
    table.loc[filled, confidence_columns] = 0.0
    return replace(results, table=table)


def _clean_in_place(cleaner: Cleaner, times_s: np.ndarray, values: np.ndarray, is_angle: np.ndarray) -> None:
    # Angles are unwrapped first, since the mean of 179 and -179 degrees must not be 0.
    for column in np.flatnonzero(is_angle):
        known = np.isfinite(values[:, column])
        values[known, column] = np.unwrap(values[known, column], period=FULL_TURN_DEG)
    for columns in _columns_with_same_gaps(values):
        values[:, columns] = cleaner(times_s, values[:, columns])
    values[:, is_angle] = np.degrees(wrap(np.radians(values[:, is_angle])))


def _columns_with_same_gaps(values: np.ndarray) -> list[list[int]]:
    """A keypoint may be unknown where the pose is known, so not all columns can be cleaned together."""
    groups = defaultdict(list)
    for column, known in enumerate(np.isfinite(values.T)):
        groups[known.tobytes()].append(column)
    return list(groups.values())
