"""The temporal selector: it does the job of the paper's CPR-16-Best oracle."""

import numpy as np

from cprtrack.errors import InputError
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import Body
from cprtrack.records import NO_FOREGROUND, Candidates, Poses, Prediction, Status
from cprtrack.selectors.choice import NONE, choose
from cprtrack.selectors.heading import weigh_headings
from cprtrack.selectors.held import Held, HeldFrames
from cprtrack.selectors.motion import Motion
from cprtrack.stages import State

_ARRAYS = ("last", "costs", "seen_s", "time_s")


class KalmanSelector:
    """A filter per animal predicts and seeds; the restarts are judged against it and on appearance.

    A frame is settled `look_ahead_s` to twice that later, or at once if that is 0 (causal). A gap of up
    to `max_gap_s` is bridged with predictions if the animal is seen again in time; else it is absent.
    """

    def __init__(
        self, body: Body, animals: int, length_px: float, look_ahead_s: float = 1.5, max_gap_s: float = 0.25
    ):
        self.look_ahead_s, self.max_gap_s = look_ahead_s, max_gap_s
        self._sigmas, self._held = np.array(body.sigmas), HeldFrames()
        self._motions = [Motion(length_px) for _ in range(animals)]
        self._last = np.full((animals, 2, body.columns), np.nan)  # see `weigh_headings`
        self._costs, self._seen_s = np.zeros((animals, 2)), np.full(animals, -np.inf)
        self._time_s, self._all_absent = np.array(-np.inf), np.full(animals, Status.ABSENT)
        self._predicted, self._variances = np.full((animals, body.columns), np.nan), np.ones((animals, 2))

    def predict(self, time_s: float) -> Prediction:
        elapsed_s = time_s - float(self._time_s)
        if not elapsed_s >= 0:
            raise InputError(f"a frame at {time_s} s follows one at {self._time_s} s; times must not go back")
        self._time_s[...], self._predicted = time_s, self._predicted.copy()
        for animal, (motion, (cost, turned_cost)) in enumerate(
            zip(self._motions, self._costs.tolist(), strict=True)
        ):
            if self._seen_s[animal] > -np.inf:
                pose = self._predicted[animal]
                pose[LOG_LENGTH:] = self._last[animal, int(turned_cost < cost), LOG_LENGTH:]
                pose[0], pose[1], pose[2], *self._variances[animal] = motion.predict(elapsed_s)
        return Prediction(self._predicted, np.sqrt(self._variances[:, 0]))

    def select(self, candidates: Candidates) -> list[Poses]:
        poses, scores = (np.ascontiguousarray(a, np.float32) for a in (candidates.poses, candidates.scores))
        if poses.shape != (len(self._motions), scores.shape[1], len(self._sigmas)) or len(scores) != len(
            poses
        ):
            raise ValueError(f"candidates of shape {poses.shape} do not fit this selector's animals and body")
        time_s, foreground, patches = (
            candidates.time_s,
            candidates.foreground or NO_FOREGROUND,
            candidates.patches,
        )
        chosen, touching, merits = choose(
            poses, scores, self._predicted, self._variances, foreground.labels, foreground.step
        )
        unseen_s = time_s - self._seen_s
        ways, looks, origins = weigh_headings(
            poses, scores, merits, chosen, self._sigmas, self._last, self._costs, unseen_s
        )
        status = self._all_absent.copy()
        for animal, (choice, other, costs) in enumerate(
            zip(chosen.tolist(), touching.tolist(), self._costs.tolist(), strict=True)
        ):
            if choice == NONE:
                ways[animal] = self._last[animal]
                ways[animal, :, :2] = self._predicted[animal, :2]
                continue
            continued = self._motions[animal].update(*ways[animal, int(costs[1] < costs[0]), :3].tolist())
            if continued and unseen_s[animal] <= self.max_gap_s:
                self._held.bridge(animal, self._seen_s[animal])
            status[animal], self._seen_s[animal] = Status.TRACKED if other == NONE else Status.CONTACT, time_s
        pixels = (patches.images, patches.placement) if patches else (np.empty(0), np.empty(0))
        self._held.frames.append(
            Held(
                candidates.frame,
                time_s,
                ways,
                looks,
                origins,
                status,
                np.array(candidates.calibration),
                *pixels,
            )
        )
        return self._held.settle(self._held.due(self.look_ahead_s), self._costs)

    def flush(self) -> list[Poses]:
        return self._held.settle(len(self._held.frames), self._costs)

    def state(self) -> State:
        filters = {name: np.array([getattr(m.filter, name) for m in self._motions]) for name in "xP"}
        return {name: getattr(self, f"_{name}").copy() for name in _ARRAYS} | filters | self._held.state()

    def restore(self, state: State) -> None:
        for name in _ARRAYS:
            getattr(self, f"_{name}")[...] = state[name]
        for motion, mean, covariance in zip(self._motions, state["x"], state["P"], strict=True):
            motion.filter.x, motion.filter.P = mean.copy(), covariance.copy()
        self._held.restore(state)
