"""One animal's Kalman filter: position and heading, with velocities that fade."""

from functools import lru_cache
from math import pi, remainder

import numpy as np

from cprtrack.pose.algebra import ANGLE

# For x and y, in body lengths, and for the heading, in radians.
SPEED = np.array([3.0, 3.0, 6.0])  # the velocity's standard deviation, per second
PERSISTENCE_S = np.array([0.25, 0.25, 0.06])  # how long a velocity lasts
MEASUREMENT = np.array([0.03, 0.03, 0.08])
JUMP_SIGMAS = 12.0  # a position further from the prediction starts the filter afresh
SETTLED, EVEN = 30, 0.05  # after this many steps that differ by less, the gain has stopped changing
_IDENTITY = np.eye(3)


@lru_cache(maxsize=256)
def _transition(elapsed_s: float, length_px: float) -> tuple[np.ndarray, np.ndarray]:
    """F and Q of an integrated Ornstein-Uhlenbeck process, exact for any time step."""
    tau, variance = PERSISTENCE_S, (SPEED * [length_px, length_px, 1]) ** 2
    lost = -np.expm1(-elapsed_s / tau)
    cross = np.diag(variance * tau * lost**2)
    position = np.diag(variance * tau**2 * (2 * elapsed_s / tau - 2 * lost - lost**2))
    transition = np.block([[np.eye(3), np.diag(tau * lost)], [np.zeros((3, 3)), np.diag(1 - lost)]])
    return transition, np.block([[position, cross], [cross, np.diag(variance * lost * (2 - lost))]])


class Motion:
    """The state is x, y, heading and their rates. It is NaN while there is no track."""

    def __init__(self, length_px: float):
        from filterpy.kalman import KalmanFilter  # slow to import: see `tracking.assemble`

        self.length_px, self._units = length_px, np.array([length_px, length_px, 1])
        self.filter = KalmanFilter(dim_x=6, dim_z=3)
        self.filter.H, self.filter.R = np.eye(3, 6), np.diag((MEASUREMENT * self._units) ** 2)
        self.filter.inv = lambda diagonal: _IDENTITY / diagonal.diagonal()  # the three axes are independent
        self.filter.x = np.full(6, np.nan)
        self.rhythm = np.zeros(3)  # the time step, the measurements in a row at it, and whether one is due

    def predict(self, elapsed_s: float) -> tuple[float, float, float, float, float]:
        """x, y, heading, and the variances of a measured position and heading (H P H' + R)."""
        kalman, (step_s, steps, missed) = self.filter, self.rhythm.tolist()
        kalman.F, noise = _transition(round(elapsed_s, 6), self.length_px)
        if missed or not abs(elapsed_s - step_s) <= EVEN * step_s:
            step_s, steps = elapsed_s, 0
        self.rhythm[:] = step_s, steps, True
        if steps >= SETTLED:
            kalman.predict_steadystate()
            return *kalman.x[:3].tolist(), kalman.S[0, 0], kalman.S[2, 2]
        kalman.predict(Q=noise)
        return *kalman.x[:3].tolist(), kalman.P[0, 0] + kalman.R[0, 0], kalman.P[2, 2] + kalman.R[2, 2]

    def update(self, x: float, y: float, heading: float) -> bool:
        """Return whether the measurement continues the track, or starts one."""
        kalman, settled = self.filter, self.rhythm[1] >= SETTLED
        (old_x, old_y, old_heading), variance = kalman.x[:3].tolist(), kalman.P[0, 0] + kalman.R[0, 0]
        if not (x - old_x) ** 2 + (y - old_y) ** 2 < JUMP_SIGMAS**2 * (
            kalman.S[0, 0] if settled else variance
        ):
            kalman.x = np.array([x, y, heading, 0, 0, 0])
            kalman.P = np.diag(np.concatenate([MEASUREMENT * self._units, SPEED * self._units]) ** 2)
            return False
        # Head and tail are settled elsewhere: a flip is no turn, so move the state across it.
        kalman.x[ANGLE] = heading - remainder(heading - old_heading, pi)
        if settled:
            kalman.update_steadystate(np.array([x, y, heading]))
        else:
            kalman.update(np.array([x, y, heading]), H=kalman.H)
        self.rhythm[1:] = self.rhythm[1] + 1, False
        return True
