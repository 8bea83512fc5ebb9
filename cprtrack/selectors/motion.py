"""One track's Kalman filter: position and heading, with velocities that fade."""

from functools import lru_cache
from math import pi, remainder
from typing import NamedTuple

import numpy as np

from cprtrack.pose.algebra import ANGLE, X
from cprtrack.stages import State

AXES = 3  # x, y and heading; the filter's state holds these, and then their velocities

# Each has a value for x and y, in body lengths, and one for the heading, in radians. They are empirical.
VELOCITY_SIGMAS_PER_S = np.array([3.0, 3.0, 6.0])
MEASUREMENT_SIGMAS = np.array([0.03, 0.03, 0.08])
VELOCITY_PERSISTENCE_S = np.array([0.25, 0.25, 0.06])  # how long a velocity lasts

MAX_JUMP_SIGMAS = 12.0  # a position further from the prediction starts the filter afresh

# After enough measurements at an even pace the filter's gain stops changing, and need not be computed.
MIN_STEPS_TO_STEADY_GAIN = 30
MAX_STEP_CHANGE = 0.05  # as a share of the time step, for the pace to count as even

STEP_DECIMALS = 6  # time steps are rounded to microseconds, so that their matrices can be reused
FILTER_ARRAYS = ("x", "P", "K", "S")  # what filterpy remembers: state, covariance, gain and innovation
_IDENTITY = np.eye(AXES)


class Expected(NamedTuple):
    """Where the next measurement is expected, and its variance about that (H P H' + R)."""

    x: float
    y: float
    heading: float
    position_variance: float
    heading_variance: float


class Motion:
    """Call `predict` in every frame, and then `update` if the track was measured.

    The state is NaN until the first measurement.
    """

    def __init__(self, length_px: float = np.nan):
        """With no length yet, call `set_length` before the first `update`."""
        from filterpy.kalman import KalmanFilter  # slow to import, so it is left until it is needed

        self._filter = KalmanFilter(dim_x=2 * AXES, dim_z=AXES)
        self._filter.x = np.full(2 * AXES, np.nan)
        self._filter.H = np.eye(AXES, 2 * AXES)
        self._filter.inv = _invert_diagonal  # the three axes are independent
        self._step_s = 0.0
        self._even_steps = 0  # measurements in a row at that time step
        self._awaits_measurement = False
        self.set_length(length_px)

    def set_length(self, length_px: float) -> None:
        """The animal's length sets how fast it may move, and how exactly it can be measured."""
        self._length_px = length_px
        units = np.array([length_px, length_px, 1])
        measurement_sigmas = MEASUREMENT_SIGMAS * units
        self._first_variances = np.concatenate([measurement_sigmas, VELOCITY_SIGMAS_PER_S * units]) ** 2
        self._filter.R = np.diag(measurement_sigmas**2)

    @property
    def velocity(self) -> np.ndarray:
        """(3,) of x, y and heading, per second."""
        return self._filter.x[AXES:]

    def predict(self, elapsed_s: float) -> Expected:
        """Move the state on by `elapsed_s`."""
        is_even = abs(elapsed_s - self._step_s) <= MAX_STEP_CHANGE * self._step_s
        if self._awaits_measurement or not is_even:
            self._step_s = elapsed_s
            self._even_steps = 0
        self._awaits_measurement = True
        kalman = self._filter
        kalman.F, process_noise = _transition(round(elapsed_s, STEP_DECIMALS), self._length_px)
        if self._even_steps >= MIN_STEPS_TO_STEADY_GAIN:
            kalman.predict_steadystate()
        else:
            kalman.predict(Q=process_noise)
        x, y, heading = kalman.x[:AXES].tolist()
        return Expected(x, y, heading, self._variance(X), self._variance(ANGLE))

    def update(self, x: float, y: float, heading: float) -> bool:
        """Take a measurement. Return True if it continues the track, and False if it starts it afresh."""
        kalman = self._filter
        expected_x, expected_y, expected_heading = kalman.x[:AXES].tolist()
        squared_gap = (x - expected_x) ** 2 + (y - expected_y) ** 2
        is_within_reach = squared_gap < MAX_JUMP_SIGMAS**2 * self._variance(X)  # False if the state is NaN
        if not is_within_reach:
            kalman.x = np.array([x, y, heading, 0, 0, 0])
            kalman.P = np.diag(self._first_variances)
            return False
        # Head and tail are settled elsewhere. A flip is no turn, so the state is moved across it.
        turn = remainder(heading - expected_heading, pi)
        kalman.x[ANGLE] = heading - turn
        measurement = np.array([x, y, heading])
        if self._even_steps >= MIN_STEPS_TO_STEADY_GAIN:
            kalman.update_steadystate(measurement)
        else:
            kalman.update(measurement, H=kalman.H)
        self._even_steps += 1
        self._awaits_measurement = False
        return True

    def turn_round(self) -> None:
        self._filter.x[ANGLE] += np.pi

    def _variance(self, axis: int) -> float:
        """The variance of a measurement about the prediction."""
        kalman = self._filter
        if self._even_steps >= MIN_STEPS_TO_STEADY_GAIN:  # P is then not kept up to date
            return kalman.S[axis, axis]
        return kalman.P[axis, axis] + kalman.R[axis, axis]

    def state(self) -> State:
        state = {name: getattr(self._filter, name).copy() for name in FILTER_ARRAYS}
        state["length_px"] = np.array(self._length_px)
        state["step_s"] = np.array(self._step_s)
        state["even_steps"] = np.array(self._even_steps)
        state["awaits_measurement"] = np.array(self._awaits_measurement)
        return state

    def restore(self, state: State) -> None:
        for name in FILTER_ARRAYS:
            setattr(self._filter, name, state[name].copy())
        self.set_length(float(state["length_px"]))
        self._step_s = float(state["step_s"])
        self._even_steps = int(state["even_steps"])
        self._awaits_measurement = bool(state["awaits_measurement"])


def _invert_diagonal(matrix: np.ndarray) -> np.ndarray:
    return _IDENTITY / matrix.diagonal()


@lru_cache(maxsize=256)
def _transition(elapsed_s: float, length_px: float) -> tuple[np.ndarray, np.ndarray]:
    """The transition matrix F and the process noise Q, each (6, 6).

    They are those of an integrated Ornstein-Uhlenbeck process, and are exact for any time step.
    """
    tau = VELOCITY_PERSISTENCE_S
    variance = (VELOCITY_SIGMAS_PER_S * [length_px, length_px, 1]) ** 2
    faded = -np.expm1(-elapsed_s / tau)  # the share of a velocity that is lost in this time

    travel = np.diag(tau * faded)
    velocity_kept = np.diag(1 - faded)
    transition = np.block([[_IDENTITY, travel], [np.zeros((AXES, AXES)), velocity_kept]])

    position_noise = np.diag(variance * tau**2 * (2 * elapsed_s / tau - 2 * faded - faded**2))
    shared_noise = np.diag(variance * tau * faded**2)
    velocity_noise = np.diag(variance * faded * (2 - faded))
    process_noise = np.block([[position_noise, shared_noise], [shared_noise, velocity_noise]])
    return transition, process_noise
