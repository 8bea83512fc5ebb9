"""The temporal selector: it does the job of the paper's CPR-16-Best oracle."""

import numpy as np

from cprtrack.errors import InputError
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH
from cprtrack.pose.bodies import Body
from cprtrack.records import NO_FOREGROUND, Candidates, Event, Poses, Prediction, Status
from cprtrack.selectors.choice import NONE, judge, reconcile
from cprtrack.selectors.heading import FLIP_COST, weigh_headings
from cprtrack.selectors.held import Held, HeldFrames
from cprtrack.selectors.identity import Identities
from cprtrack.selectors.motion import Motion
from cprtrack.stages import State

SLOWEST_S = 1.001  # between frames: any longer is a gap in the recording, and not its rate
_FILTER = "xPKS"  # what filterpy remembers
_NO_PAIRS, _NO_PIXELS = np.empty((0, 2), np.intp), np.empty(0)


class KalmanSelector:
    """A filter per animal predicts and seeds; the restarts are judged against it and on appearance.

    A frame is settled `look_ahead_s` to twice that later, or at once if that is 0 (causal). A gap of up
    to `max_gap_s` is bridged with predictions if the animal is seen again in time; else it is absent.
    `arena_of_animal` (A,) gives each animal's arena, if there are several.
    """

    def __init__(
        self,
        body: Body,
        animals: int,
        length_px: float,
        look_ahead_s: float = 1.5,
        max_gap_s: float = 0.25,
        arena_of_animal: np.ndarray | None = None,
    ):
        self.look_ahead_s, self.max_gap_s = look_ahead_s, max_gap_s
        arena_of_animal = np.ones(animals, int) if arena_of_animal is None else arena_of_animal
        self._sigmas, self._held, self._identities = (
            np.array(body.sigmas),
            HeldFrames(animals),
            Identities(arena_of_animal),
        )
        self._together = len(set(arena_of_animal.tolist())) < animals
        self._motions = [Motion(length_px) for _ in range(animals)]
        self._last = np.full((animals, 2, body.columns), np.nan)  # see `weigh_headings`
        self._costs, self._seen_s = np.zeros((animals, 2)), np.full(animals, -np.inf)
        self._time_s, self._elapsed_s = np.array(-np.inf), np.inf
        self._predicted, self._variances = np.full((animals, body.columns), np.nan), np.ones((animals, 2))
        self._all_absent = np.full(animals, Status.ABSENT)
        self._late: list[Event] = []

    def predict(self, time_s: float) -> Prediction:
        self._elapsed_s = time_s - float(self._time_s)
        if not self._elapsed_s >= 0:
            raise InputError(f"a frame at {time_s} s follows one at {self._time_s} s; times must not go back")
        self._time_s[...], self._predicted = time_s, np.full_like(self._predicted, np.nan)
        for animal, (cost, turned_cost) in enumerate(self._costs.tolist()):
            if self._seen_s[animal] > -np.inf:
                pose = self._predicted[animal]
                pose[LOG_LENGTH:] = self._last[animal, int(turned_cost < cost), LOG_LENGTH:]
                pose[0], pose[1], pose[2], *self._variances[animal] = self._motions[animal].predict(
                    self._elapsed_s
                )
        return Prediction(self._predicted, np.sqrt(self._variances[:, 0]))

    def select(self, candidates: Candidates) -> list[Poses]:
        poses, scores = (
            np.ascontiguousarray(candidates.poses, np.float32),
            np.ascontiguousarray(candidates.scores, np.float32),
        )
        if poses.shape != (len(self._motions), scores.shape[1], len(self._sigmas)) or len(scores) != len(
            poses
        ):
            raise ValueError(f"candidates of shape {poses.shape} do not fit this selector's animals and body")
        time_s, seen, patches = candidates.time_s, candidates.foreground or NO_FOREGROUND, candidates.patches
        merits, chosen = judge(
            poses, scores, self._predicted, self._variances, self._costs, seen.labels, seen.step
        )
        touching = reconcile(poses, merits, chosen, seen.labels, seen.step) if self._together else _NO_PAIRS
        ways, looks, origins = weigh_headings(
            poses, scores, merits, chosen, self._sigmas, self._last, self._costs, time_s - self._seen_s
        )
        status = self._update_tracks(chosen, ways, time_s)
        if self._together:
            status[touching.ravel()] = Status.CONTACT
            likelier = np.arange(len(chosen)), self._costs.argmin(axis=1)
            for a, b, since_s in self._identities.observe(
                time_s, self._elapsed_s, ways[likelier], looks[likelier], touching, patches
            ):
                self._exchange(a, b, since_s, time_s)
        pixels = (patches.images, patches.placement) if patches else (_NO_PIXELS, _NO_PIXELS)
        beliefs = (
            self._costs.copy(),
            status,
            self._identities.of_track.copy(),
            np.array(candidates.calibration),
        )
        self._held.frames.append(Held(candidates.frame, time_s, ways, looks, origins, *beliefs, *pixels))
        return self._settle(self._held.due(self.look_ahead_s))

    def flush(self) -> list[Poses]:
        return self._settle(len(self._held.frames), last=True)

    def velocities(self) -> np.ndarray:
        """(A, 3) of x, y and heading, per second."""
        return np.array([motion.filter.x[3:] for motion in self._motions])[
            self._identities.of_track.argsort()
        ]

    def flip(self, animal: int) -> None:
        """Take the user's word that this animal faces the other way."""
        track = self._identities.of_track.argsort()[animal]
        self._costs[track] = FLIP_COST * (np.arange(2) == self._costs[track].argmin())
        self._motions[track].filter.x[ANGLE] += np.pi

    def _update_tracks(self, chosen: np.ndarray, ways: np.ndarray, time_s: float) -> np.ndarray:
        """Feed the filters, fill the missing `ways` with predictions, and return the status."""
        status = self._all_absent.copy()
        for animal, (choice, (cost, turned_cost), seen_s) in enumerate(
            zip(chosen.tolist(), self._costs.tolist(), self._seen_s.tolist(), strict=True)
        ):
            if choice == NONE:
                ways[animal] = self._last[animal]
                ways[animal, :, :2] = self._predicted[animal, :2]
                continue
            continued = self._motions[animal].update(*ways[animal, int(turned_cost < cost), :3].tolist())
            if continued and time_s - seen_s <= max(self.max_gap_s, min(1.001 * self._elapsed_s, SLOWEST_S)):
                self._held.bridge(animal, seen_s)
            elif self._together and seen_s > -np.inf:
                self._identities.found_again(animal, seen_s, time_s)
            status[animal], self._seen_s[animal] = Status.TRACKED, time_s
        return status

    def _exchange(self, a: int, b: int, since_s: float, time_s: float) -> None:
        """Mend the rows still held. The event spans those written already, which stay wrong."""
        self._held.exchange(a, b, since_s)
        oldest_s = self._held.frames[0].time_s if self._held.frames else time_s
        animals = tuple(sorted(self._identities.of_track[[a, b]].tolist()))
        self._late.append(Event(since_s, max(since_s, oldest_s), "identity", animals, 0.0))

    def _settle(self, count: int, last: bool = False) -> list[Poses]:
        if not count:
            return []
        events, self._late = self._late, []
        if self._together:
            events += self._identities.events(np.inf if last else self._held.frames[count - 1].time_s)
        return self._held.settle(count, events, last)

    def _arrays(self) -> State:
        own = {"last": self._last, "costs": self._costs, "seen_s": self._seen_s, "time_s": self._time_s}
        return own | {f"identities_{name}": array for name, array in self._identities.arrays().items()}

    def state(self) -> State:
        filters = {name: np.array([getattr(m.filter, name) for m in self._motions]) for name in _FILTER}
        filters["rhythm"] = np.array([motion.rhythm for motion in self._motions])
        late = {"late": np.array([(event.start_s, event.end_s, *event.animals) for event in self._late])}
        return (
            {name: array.copy() for name, array in self._arrays().items()}
            | filters
            | late
            | self._held.state()
        )

    def restore(self, state: State) -> None:
        for name, array in self._arrays().items():
            array[...] = state[name]
        for index, motion in enumerate(self._motions):
            motion.rhythm[:] = state["rhythm"][index]
            for name in _FILTER:
                setattr(motion.filter, name, state[name][index].copy())
        self._late = [
            Event(start_s, end_s, "identity", (int(a), int(b)), 0.0)
            for start_s, end_s, a, b in state["late"].tolist()
        ]
        self._held.restore(state)
