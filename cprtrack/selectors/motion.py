"""The tracks' Kalman filters: position and heading, with velocities that fade.

A filter's covariance and gain depend on when its track was measured, and not on where. filterpy works those
out for each track, until they stop changing. One kernel then applies them to the states of all tracks.
"""

from functools import lru_cache

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X, Y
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
_IDENTITY = np.eye(AXES)
_ANY_MEASUREMENT = np.zeros(AXES)


class Motions:
    """Call `predict` and then `update` in every frame. A track's state is NaN until it is first measured.

    The animals' length sets how fast they may move, and how exactly they can be measured. If it is NaN,
    each track takes that of its first pose.
    """

    def __init__(self, tracks: int, length_px: float = np.nan):
        from filterpy.kalman import KalmanFilter  # slow to import, so it is left until it is needed

        self.states = np.full((tracks, 2 * AXES), np.nan)
        self.variances = np.ones((AXES, tracks))  # of a measurement about the prediction: H P H' + R
        self._gains = np.zeros((tracks, 2 * AXES, AXES))
        self._lengths_px = np.full(tracks, float(length_px))
        self._elapsed_s = 0.0  # since the frame before
        self._step_s = 0.0
        # For each track whose gain still changes, its measurements in a row at that time step.
        self._even_steps: dict[int, int] = {}

        self._filters = [KalmanFilter(dim_x=2 * AXES, dim_z=AXES) for _ in range(tracks)]
        for kalman in self._filters:
            kalman.x = np.zeros(2 * AXES)
            kalman.H = np.eye(AXES, 2 * AXES)
            kalman.inv = _invert_diagonal  # the three axes are independent

    def predict(self, elapsed_s: float) -> None:
        """Move the states on by `elapsed_s`."""
        if not abs(elapsed_s - self._step_s) <= MAX_STEP_CHANGE * elapsed_s:
            self._step_s = elapsed_s
            self._even_steps = dict.fromkeys(np.flatnonzero(~np.isnan(self.states[:, X])).tolist(), 0)
        self._elapsed_s = round(elapsed_s, STEP_DECIMALS)
        self.states = self.states.dot(_transition(self._elapsed_s).T)
        for track in self._even_steps:
            self._predict_covariance(track)

    def update(self, poses: np.ndarray) -> list[bool]:
        """Take the measured poses (A, D), with NaN for none. Return whether each continues its track."""
        for track in self._even_steps:
            if not np.isnan(poses[track, X]):
                kalman = self._filters[track]
                kalman.update(_ANY_MEASUREMENT, H=kalman.H)
                self._gains[track] = kalman.K
        are_continued = _correct(self.states, self._gains, self.variances, poses).tolist()

        unsteady = self._even_steps
        self._even_steps = {track: n + 1 for track, n in unsteady.items() if n + 1 < MIN_STEPS_TO_STEADY_GAIN}
        for track, is_continued in enumerate(are_continued):
            if is_continued:
                continue
            if not np.isnan(poses[track, X]):
                self._start_afresh(track, poses[track])
            elif np.isnan(self.states[track, X]):
                continue
            elif track not in unsteady:
                self._predict_covariance(track)  # which `predict` had left out
            self._even_steps[track] = 0
        return are_continued

    def turn_round(self, track: int) -> None:
        self.states[track, ANGLE] += np.pi

    def _predict_covariance(self, track: int) -> None:
        kalman = self._filters[track]
        noise = _process_noise(self._elapsed_s, self._lengths_px.item(track))
        kalman.predict(F=_transition(self._elapsed_s), Q=noise)
        self.variances[:, track] = kalman.P.diagonal()[:AXES] + kalman.R.diagonal()

    def _start_afresh(self, track: int, pose: np.ndarray) -> None:
        if np.isnan(self._lengths_px[track]):
            # Whole pixels let animals of one size share their filters' matrices.
            self._lengths_px[track] = np.ceil(np.exp(pose[LOG_LENGTH]))
        units = _units(self._lengths_px[track])
        sigmas = np.concatenate([MEASUREMENT_SIGMAS * units, VELOCITY_SIGMAS_PER_S * units])
        self._filters[track].P = np.diag(sigmas**2)
        self._filters[track].R = np.diag(sigmas[:AXES] ** 2)
        self.states[track] = [*pose[:AXES], 0, 0, 0]

    def state(self) -> State:
        return {
            "motion_states": self.states.copy(),
            "motion_variances": self.variances.copy(),
            "motion_gains": self._gains.copy(),
            "motion_lengths_px": self._lengths_px.copy(),
            "motion_step_s": np.array(self._step_s),
            "motion_even_steps": np.array(list(self._even_steps.items()), int),
            "motion_matrices_p": np.array([kalman.P for kalman in self._filters]),
            "motion_matrices_r": np.array([kalman.R for kalman in self._filters]),
        }

    def restore(self, state: State) -> None:
        self.states = state["motion_states"].copy()
        self.variances = state["motion_variances"].copy()
        self._gains = state["motion_gains"].copy()
        self._lengths_px = state["motion_lengths_px"].copy()
        self._step_s = float(state["motion_step_s"])
        self._even_steps = dict(state["motion_even_steps"].tolist())
        for track, kalman in enumerate(self._filters):
            kalman.P = state["motion_matrices_p"][track].copy()
            kalman.R = state["motion_matrices_r"][track].copy()


@kernel
def _correct(states: np.ndarray, gains: np.ndarray, variances: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Kalman's x += K (z - H x), for the tracks whose poses are within reach. Returns those (A,)."""
    is_within_reach = np.empty(len(states), np.bool_)
    for track in range(len(states)):
        state = states[track]
        error_x = poses[track, X] - state[X]
        error_y = poses[track, Y] - state[Y]
        # This is false if the state or the pose is NaN.
        is_within_reach[track] = error_x**2 + error_y**2 < MAX_JUMP_SIGMAS**2 * variances[X, track]
        if not is_within_reach[track]:
            continue
        # Head and tail are settled elsewhere. A flip is no turn, so the state is moved across it.
        state[ANGLE] += np.pi * np.rint((poses[track, ANGLE] - state[ANGLE]) / np.pi)
        turn = poses[track, ANGLE] - state[ANGLE]
        for row in range(len(state)):
            gain = gains[track, row]
            state[row] += gain[X] * error_x + gain[Y] * error_y + gain[ANGLE] * turn
    return is_within_reach


def _units(length_px: float) -> np.ndarray:
    """What turns the sigmas of the three axes into pixels and radians."""
    return np.array([length_px, length_px, 1])


def _invert_diagonal(matrix: np.ndarray) -> np.ndarray:
    return _IDENTITY / matrix.diagonal()


def _faded(elapsed_s: float) -> np.ndarray:
    """(3,) the share of each velocity that is lost in this time."""
    return -np.expm1(-elapsed_s / VELOCITY_PERSISTENCE_S)


@lru_cache(maxsize=256)
def _transition(elapsed_s: float) -> np.ndarray:
    """F (6, 6). It and Q are those of an integrated Ornstein-Uhlenbeck process, exact for any time step."""
    faded = _faded(elapsed_s)
    travel = np.diag(VELOCITY_PERSISTENCE_S * faded)
    return np.block([[_IDENTITY, travel], [np.zeros((AXES, AXES)), np.diag(1 - faded)]])


@lru_cache(maxsize=256)
def _process_noise(elapsed_s: float, length_px: float) -> np.ndarray:
    """Q (6, 6)."""
    tau = VELOCITY_PERSISTENCE_S
    variance = (VELOCITY_SIGMAS_PER_S * _units(length_px)) ** 2
    faded = _faded(elapsed_s)
    position_noise = np.diag(variance * tau**2 * (2 * elapsed_s / tau - 2 * faded - faded**2))
    shared_noise = np.diag(variance * tau * faded**2)
    velocity_noise = np.diag(variance * faded * (2 - faded))
    return np.block([[position_noise, shared_noise], [shared_noise, velocity_noise]])
