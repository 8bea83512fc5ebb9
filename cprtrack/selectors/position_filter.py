"""One Kalman filter for the positions of all animals. A place is a complex number here: x + iy.

All animals move by one model, so those that are seen in every frame share one covariance and one gain.
filterpy works that gain out once, and a whole plate then costs hardly more than one animal.
"""

import numpy as np

from cprtrack.stages import State

ALONE = 0  # the group of an animal that shares its blob with no other

# These are empirical.
SPEED_SIGMA_LENGTHS_PER_S = 3.0
MEASUREMENT_SIGMA_LENGTHS = 0.1
VELOCITY_PERSISTENCE_S = 0.5
MAX_JUMP_SIGMAS = 12.0  # a place further from the prediction starts the track afresh
CONTACT_MEMORY_S = 0.5  # for about this long, motion says more about who is where in a blob than its shape


class PositionFilter:
    """Call `predict` and then `update` in every frame. `places` are NaN until an animal is first seen."""

    def __init__(self, animals: int, length_px: float):
        from filterpy.kalman import KalmanFilter  # slow to import, so it is left until it is needed

        self.places = np.full(animals, np.nan, complex)
        self.velocities = np.zeros(animals, complex)
        self.unseen_s = np.full(animals, np.inf)
        self._speed_sigma = SPEED_SIGMA_LENGTHS_PER_S * length_px
        self._elapsed_s = 0.0

        measurement_variance = (MEASUREMENT_SIGMA_LENGTHS * length_px) ** 2
        self._kalman = KalmanFilter(dim_x=2, dim_z=1)  # a place and a velocity, along either axis
        self._kalman.H = np.array([[1.0, 0.0]])
        self._kalman.R = np.array([[measurement_variance]])
        self._kalman.P = np.diag([measurement_variance, self._speed_sigma**2])
        self._kalman.inv = np.reciprocal  # of a matrix with one number

    def predict(self, elapsed_s: float) -> None:
        kept = np.exp(-elapsed_s / VELOCITY_PERSISTENCE_S)
        travel_s = VELOCITY_PERSISTENCE_S * (1 - kept)
        # The part of a velocity that fades is replaced at random, on average halfway through the step.
        change = self._speed_sigma * np.sqrt(1 - kept**2) * np.array([elapsed_s / 2, 1])
        self._kalman.predict(F=np.array([[1, travel_s], [0, kept]]), Q=np.outer(change, change))
        self.places += travel_s * self.velocities
        self.velocities *= kept
        self.unseen_s += elapsed_s
        self._elapsed_s = elapsed_s

    def spreads_px(self) -> np.ndarray:
        """(A,) the standard deviation of each prediction. It grows with every frame that an animal misses."""
        one_step_px = np.sqrt(self._kalman.P[0, 0] + self._kalman.R[0, 0])
        return one_step_px + self._speed_sigma * (self.unseen_s - self._elapsed_s)

    def update(self, measured: np.ndarray, groups: np.ndarray) -> None:
        """`measured` (A,) is NaN for an unseen animal. Animals on one blob have one number in `groups`."""
        errors = measured - self.places
        is_seen = ~np.isnan(measured)
        was_seen = self.unseen_s == self._elapsed_s
        continues = was_seen & (np.abs(errors) < MAX_JUMP_SIGMAS * self.spreads_px())
        errors[~continues] = 0

        self._kalman.update(0.0)
        place_gain, velocity_gain = self._kalman.K.ravel()
        in_contact = continues & (groups != ALONE)
        if in_contact.any():
            self.places[in_contact] += self._shifts_in_contact(errors[in_contact], groups[in_contact])
            errors[in_contact] = 0
        self.places += place_gain * errors
        self.velocities += velocity_gain * errors

        starts = is_seen & ~continues
        self.places[starts] = measured[starts]
        self.velocities[starts] = 0
        self.unseen_s[is_seen] = 0

    def _shifts_in_contact(self, errors: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Tracks follow their blob as a whole, but coast within it, so that they can pass each other."""
        is_same_group = groups[:, None] == groups
        common = (is_same_group * errors).sum(axis=1) / is_same_group.sum(axis=1)
        trust = -np.expm1(-self._elapsed_s / CONTACT_MEMORY_S)
        return common + trust * (errors - common)

    def state(self) -> State:
        return {
            "places": self.places.copy(),
            "velocities": self.velocities.copy(),
            "unseen_s": self.unseen_s.copy(),
            "covariance": self._kalman.P.copy(),
        }

    def restore(self, state: State) -> None:
        self.places = state["places"].copy()
        self.velocities = state["velocities"].copy()
        self.unseen_s = state["unseen_s"].copy()
        self._kalman.P = state["covariance"].copy()
