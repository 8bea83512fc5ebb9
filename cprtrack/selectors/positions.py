"""The selector for animals that have a position and no pose. Its estimator has chosen their blobs already."""

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.errors import InputError
from cprtrack.imaging.grids import label_at
from cprtrack.pose.algebra import X, Y, as_complex, as_points
from cprtrack.pose.bodies import Body
from cprtrack.records import NO_FOREGROUND, Candidates, Event, Poses, Prediction, Status, calibrated
from cprtrack.selectors.position_filter import ALONE, PositionFilter
from cprtrack.stages import State

MAX_PREDICTED_LENGTHS = 0.5  # a predicted row stays this near to the last sighting, and so in its arena
TOSS_UP = 0.0  # the margin of an identity that rests on motion alone


class PositionSelector:
    """Follows each animal's position with a Kalman filter, and settles every frame at once.

    An animal with no candidate is predicted for up to `max_gap_s`, and is then absent.
    Animals on one blob of the foreground are in contact, and each contact is listed as an event.
    """

    def __init__(self, body: Body, animals: int, length_px: float, max_gap_s: float = 0.25):
        self.length_px = length_px
        self.max_gap_s = max_gap_s
        self._pose_shape = (animals, body.columns)
        self._filter = PositionFilter(animals, length_px)
        self._time_s = np.nan  # of the latest frame
        self._last_seen_at = np.full(animals, np.nan, complex)
        self._groups = np.full(animals, ALONE)  # in the latest frame
        self._contact_since_s = np.full(animals, np.inf)

    def predict(self, time_s: float) -> Prediction:
        if time_s < self._time_s:
            raise InputError(f"a frame at {time_s} s follows one at {self._time_s} s; times must not go back")
        elapsed_s = 0.0 if np.isnan(self._time_s) else time_s - self._time_s
        self._time_s = float(time_s)
        self._filter.predict(elapsed_s)
        return Prediction(self._as_poses(self._filter.places), self._filter.spreads_px())

    def select(self, candidates: Candidates) -> list[Poses]:
        scores = candidates.scores[:, 0]
        is_seen = scores > -np.inf
        places = np.where(is_seen, as_complex(candidates.poses[:, 0].astype(float)), np.nan)
        foreground = candidates.foreground or NO_FOREGROUND
        groups = _groups_on_one_blob(as_points(places), foreground.labels, foreground.step)
        self._filter.update(places, groups)
        self._last_seen_at[is_seen] = places[is_seen]

        status = np.where(groups == ALONE, Status.TRACKED, Status.CONTACT)
        if not is_seen.all():
            is_predicted = ~is_seen & (self._filter.unseen_s <= self.max_gap_s)
            places[is_predicted] = self._predicted_places(is_predicted)
            status[~is_seen] = Status.ABSENT
            status[is_predicted] = Status.PREDICTED

        confidence = calibrated(scores, candidates.calibration).astype(float)
        events = self._ended_contacts(groups)
        poses = self._as_poses(places)
        return [
            Poses(
                candidates.frame,
                candidates.time_s,
                poses,
                status,
                confidence,
                patches=candidates.patches,
                events=events,
            )
        ]

    def flush(self) -> list[Poses]:
        return []

    def velocities(self) -> np.ndarray:
        """(A, 3): how fast each animal's x and y change, per second. The heading's rate is NaN."""
        return self._as_poses(self._filter.velocities)[:, :3]

    def _as_poses(self, places: np.ndarray) -> np.ndarray:
        poses = np.full(self._pose_shape, np.nan)
        is_known = ~np.isnan(places)
        poses[:, X] = places.real
        poses[is_known, Y] = places.imag[is_known]
        return poses

    def _predicted_places(self, animals: np.ndarray) -> np.ndarray:
        last_seen_at = self._last_seen_at[animals]
        travel = self._filter.places[animals] - last_seen_at
        limit_px = MAX_PREDICTED_LENGTHS * self.length_px
        return last_seen_at + travel * limit_px / np.maximum(np.abs(travel), limit_px)

    def _ended_contacts(self, groups: np.ndarray) -> tuple[Event, ...]:
        """An event for each group that an animal has just left."""
        has_left = (self._groups != ALONE) & (groups == ALONE)
        events = []
        for group in sorted(set(self._groups[has_left].tolist())):
            members = self._groups == group
            start_s = float(self._contact_since_s[members & has_left].min())
            animals = tuple(np.flatnonzero(members).tolist())
            events.append(Event(start_s, self._time_s, "identity", animals, TOSS_UP))
        since_s = np.minimum(self._contact_since_s, self._time_s)
        self._contact_since_s = np.where(groups == ALONE, np.inf, since_s)
        self._groups = groups
        return tuple(events)

    def state(self) -> State:
        return self._filter.state() | {
            "time_s": np.array(self._time_s),
            "last_seen_at": self._last_seen_at.copy(),
            "groups": self._groups.copy(),
            "contact_since_s": self._contact_since_s.copy(),
        }

    def restore(self, state: State) -> None:
        self._filter.restore(state)
        self._time_s = float(state["time_s"])
        self._last_seen_at = state["last_seen_at"].copy()
        self._groups = state["groups"].copy()
        self._contact_since_s = state["contact_since_s"].copy()


@kernel
def _groups_on_one_blob(positions: np.ndarray, labels: np.ndarray, step: int) -> np.ndarray:
    """For positions (A, 2): the label of the blob that each shares with another, or `ALONE`."""
    own_labels = np.array([label_at(labels, step, position[X], position[Y]) for position in positions])
    animals_on_blob = np.bincount(own_labels)
    return np.where(animals_on_blob[own_labels] > 1, own_labels, ALONE)
