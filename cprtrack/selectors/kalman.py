"""The default selector, which follows animals through time in place of the paper's CPR-16-Best oracle.

A *track* is one row of the prediction and of the candidates: it follows one body from frame to frame.
An *animal* is one row of the result. At first track i is animal i. If two tracks turn out to have swapped
bodies, they go on as they are and exchange their identities.
"""

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.errors import InputError
from cprtrack.pose.algebra import ANGLE, X
from cprtrack.pose.bodies import Body
from cprtrack.pose.reach import Reach
from cprtrack.records import NO_CANDIDATE, NO_FOREGROUND, Candidates, Event, Poses, Prediction, Status
from cprtrack.selectors.choice import judge_candidates, support_of_chosen
from cprtrack.selectors.heading import (
    AS_CHOSEN,
    REVERSED,
    Headings,
    Hypotheses,
    hypothesis_points,
    likelier_of,
)
from cprtrack.selectors.held import EVEN_SUPPORT, HeldFrame, HeldFrames
from cprtrack.selectors.identity import Identities, identity_event
from cprtrack.selectors.motion import AXES, Motions
from cprtrack.selectors.neighbours import doubt_doubles, reconcile_neighbours
from cprtrack.sources.gaps import longest_step_s
from cprtrack.stages import State

NEVER = -np.inf  # the time of something that has not happened
STEP_TOLERANCE = 1.001  # a factor on the time between two frames, which allows for its rounding


class KalmanSelector:
    """A Kalman filter for each animal predicts its pose, and the candidates are judged against that.

    A frame is settled between `look_ahead_s` and twice that later, or at once if that is 0 (causal).
    A gap of up to `max_gap_s` is bridged with predictions if the animal is seen again in time. Otherwise
    the animal is absent. `arena_of_animal` (A,) gives each animal's arena, if there are several.

    `length_px` is the animals' usual length. With None, each track takes that of its first pose.
    The candidates' patches, foreground and points are all optional.

    With `recognises` off, each row stays on its track, and a pass is left to tell who is who.
    """

    def __init__(
        self,
        body: Body,
        animals: int,
        length_px: float | None,
        look_ahead_s: float = 1.5,
        max_gap_s: float = 0.25,
        arena_of_animal: np.ndarray | None = None,
        recognises: bool = True,
    ):
        self.look_ahead_s = look_ahead_s
        self.max_gap_s = max_gap_s
        if arena_of_animal is None:
            arena_of_animal = np.ones(animals, int)
        self._animals_can_meet = len(np.unique(arena_of_animal)) < animals
        self._recognises = recognises and self._animals_can_meet
        self._tracks = np.arange(animals)

        self._motions = Motions(animals, length_px or np.nan)
        self._headings = Headings(body, animals)
        self._identities = Identities(arena_of_animal)
        self._held = HeldFrames()
        self._reach = Reach(animals)
        self._time_s = NEVER  # of the latest frame
        self._seen_s = np.full(animals, NEVER)  # when each track was last measured
        self._exchange_events: list[Event] = []  # they leave with the next settled frames

        # What `predict` leaves for `select`.
        self._elapsed_s = np.inf
        self._predicted = np.full((animals, body.columns), np.nan)

    def predict(self, time_s: float) -> Prediction:
        """Where each track is expected at this time, in the shape that it was last seen in."""
        self._elapsed_s = time_s - self._time_s
        if not self._elapsed_s >= 0:
            raise InputError(f"a frame at {time_s} s follows one at {self._time_s} s; times must not go back")
        self._time_s = float(time_s)
        motions = self._motions
        motions.predict(self._elapsed_s)
        self._predicted = _predicted_poses(motions.states, self._headings.last_poses, self._headings.costs)
        return Prediction(self._predicted, np.sqrt(motions.variances[X]))

    def select(self, candidates: Candidates) -> list[Poses]:
        """Take this frame's candidates, and return the frames that are now settled."""
        poses, scores, support = self._checked_arrays(candidates)
        foreground = candidates.foreground or NO_FOREGROUND
        time_s = candidates.time_s

        # 1. Choose each track's best candidate, and then choose again where tracks are close together.
        merits, chosen = judge_candidates(
            poses=poses,
            scores=scores,
            support=support,
            predicted=self._predicted,
            position_variances=self._motions.variances[X],
            heading_variances=self._motions.variances[ANGLE],
            heading_costs=self._headings.costs,
            labels=foreground.labels,
            step=foreground.step,
            elapsed_s=float(self._elapsed_s),
        )
        if self._animals_can_meet:
            touching = reconcile_neighbours(poses, merits, chosen, foreground.labels, foreground.step)

        # 2. Weigh each chosen pose against its reverse. Both are kept until the frame is settled.
        hypotheses = self._headings.extend(poses, scores, merits, chosen, unseen_s=time_s - self._seen_s)
        points = None
        if candidates.points is not None:
            points = hypothesis_points(candidates.points, poses, merits, chosen)

        # A pose that was chosen with the detector's help is at least as likely on an animal as not.
        least_support = 0.0 if candidates.support is None else EVEN_SUPPORT
        chosen_support = support_of_chosen(support, chosen, least_support)

        # 3. Give the filters their measurements.
        status = self._update_tracks(chosen, hypotheses, time_s)

        # 4. Check that each track is still on the same animal.
        if self._animals_can_meet:
            status[touching.ravel()] = Status.CONTACT
        if self._recognises:
            self._update_identities(candidates, hypotheses, touching)
        if self._animals_can_meet and len(touching):
            doubt_doubles(touching, poses, chosen, hypotheses.scores, chosen_support)

        # 5. Hold the frame back, and release those that have waited long enough.
        held = HeldFrame(
            frame=candidates.frame,
            time_s=time_s,
            hypotheses=hypotheses,
            heading_costs=self._headings.costs.copy(),
            status=status,
            identities=self._identities.of_track.copy(),
            calibration=candidates.calibration,
            support=chosen_support,
            patches=candidates.patches,
            points=points,
        )
        self._held.frames.append(held)
        return self._settle(self._held.count_due(self.look_ahead_s))

    def flush(self) -> list[Poses]:
        """Settle all the frames that are still held back."""
        return self._settle(len(self._held.frames), is_end=True)

    def velocities(self) -> np.ndarray:
        """(A, 3): how fast each animal's x, y and heading change, per second."""
        track_velocities = self._motions.states[:, AXES:]
        track_of_animal = self._identities.of_track.argsort()
        return track_velocities[track_of_animal]

    def flip(self, animal: int) -> None:
        """Take the user's word that this animal faces the other way."""
        track = self._identities.of_track.argsort()[animal]
        self._headings.flip(track)
        self._motions.turn_round(track)

    def _checked_arrays(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The candidates' poses, scores and support, as the kernels need them. Kernels check no bounds."""
        poses = np.ascontiguousarray(candidates.poses, np.float32)
        scores = np.ascontiguousarray(candidates.scores, np.float32)
        tracks, columns = self._predicted.shape
        count = scores.shape[-1]
        if poses.shape != (tracks, count, columns) or scores.shape != (tracks, count):
            raise ValueError(
                f"candidates of shape {poses.shape} do not fit this selector, which needs ({tracks}, K, "
                f"{columns}); check `animals`, and `species` or the estimator's `body` (docs/stages.md)"
            )
        points = candidates.points
        if points is not None and (points.shape[:2] != scores.shape or points.shape[3:] != (3,)):
            raise ValueError(f"points of shape {points.shape} do not fit candidates of shape {poses.shape}")
        if candidates.support is None:
            return poses, scores, np.zeros_like(scores)
        if candidates.support.shape != scores.shape:
            raise ValueError(
                f"support of shape {candidates.support.shape} does not fit scores of {scores.shape}"
            )
        return poses, scores, np.ascontiguousarray(candidates.support, np.float32)

    def _update_tracks(self, chosen: np.ndarray, hypotheses: Hypotheses, time_s: float) -> np.ndarray:
        """Update each measured track, deal with any gap that it had, and return the status (A,)."""
        headings = self._headings
        measured, status = _measure(
            chosen, hypotheses.poses, headings.costs, headings.last_poses, self._predicted
        )
        are_continued = self._motions.update(measured)

        # At a low frame rate, one step may take longer than `max_gap_s` with no frame missed.
        max_gap_s = max(self.max_gap_s, min(STEP_TOLERANCE * self._elapsed_s, longest_step_s()))
        for track, (choice, last_seen_s) in enumerate(
            zip(chosen.tolist(), self._seen_s.tolist(), strict=True)
        ):
            if choice == NO_CANDIDATE:
                continue
            if are_continued[track] and time_s - last_seen_s <= max_gap_s:
                self._held.bridge_gap(track, last_seen_s)
            elif self._recognises and last_seen_s != NEVER:
                self._identities.found_again(track, last_seen_s, time_s)
            self._seen_s[track] = time_s
        return status

    def _update_identities(
        self, candidates: Candidates, hypotheses: Hypotheses, touching: np.ndarray
    ) -> None:
        """Reconsider which track is which animal, and correct the frames that are still held."""
        time_s = candidates.time_s
        likelier = self._headings.likelier()
        exchanges = self._identities.observe(
            time_s=time_s,
            elapsed_s=self._elapsed_s,
            poses=hypotheses.poses[self._tracks, likelier],
            scores=hypotheses.scores[self._tracks, likelier],
            touching=touching,
            patches=candidates.patches,
        )
        for a, b, since_s in exchanges:
            self._held.exchange_identities(a, b, since_s)
            # Frames that were settled already stay wrong, so an event marks them for review.
            oldest_held_s = self._held.frames[0].time_s if self._held.frames else time_s
            animals = self._identities.of_track[[a, b]].tolist()
            event = identity_event(since_s, max(since_s, oldest_held_s), animals, margin=0.0)
            self._exchange_events.append(event)

    def _settle(self, count: int, is_end: bool = False) -> list[Poses]:
        """The results of the oldest `count` held frames, with the events that are complete by then."""
        if not count:
            return []
        events = self._exchange_events
        self._exchange_events = []
        if not self._recognises:
            return self._held.settle(count, events, is_end)
        until_s = np.inf if is_end else self._held.frames[count - 1].time_s
        events += self._identities.take_events(until_s)
        return [self._reach.enforce(poses) for poses in self._held.settle(count, events, is_end)]

    def state(self) -> State:
        """A copy of all that it remembers between frames."""
        exchanges = [(event.start_s, event.end_s, *event.animals) for event in self._exchange_events]
        state = {
            "time_s": np.array(self._time_s),
            "seen_s": self._seen_s.copy(),
            "last_written": self._reach.last_seen.copy(),
            "exchange_events": np.array(exchanges),
        }
        for part in (self._motions, self._headings, self._identities, self._held):
            state |= part.state()
        return state

    def restore(self, state: State) -> None:
        """Go back to a `state`. One that was taken before the first frame resets the selector."""
        self._time_s = float(state["time_s"])
        self._seen_s[...] = state["seen_s"]
        self._reach.last_seen[...] = state["last_written"]
        self._exchange_events = [
            identity_event(start_s, end_s, animals, margin=0.0)
            for start_s, end_s, *animals in state["exchange_events"].tolist()
        ]
        for part in (self._motions, self._headings, self._identities, self._held):
            part.restore(state)


@kernel
def _predicted_poses(states: np.ndarray, last_poses: np.ndarray, heading_costs: np.ndarray) -> np.ndarray:
    """(A, D) the filters' places and headings, with the shape of each track's likelier hypothesis."""
    tracks, _, columns = last_poses.shape
    predicted = np.empty((tracks, columns))
    for track in range(tracks):
        last_pose = last_poses[track, likelier_of(heading_costs, track)]
        for column in range(columns):
            predicted[track, column] = states[track, column] if column < AXES else last_pose[column]
    return predicted


@kernel
def _measure(
    chosen: np.ndarray,
    hypotheses: np.ndarray,
    heading_costs: np.ndarray,
    last_poses: np.ndarray,
    predicted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each track's likelier pose (A, D), which is NaN if none was chosen, and its status (A,).

    A track with none is absent for now. Its `hypotheses` (A, 2, D) are moved to the predicted place, and
    are used only if the gap is bridged later.
    """
    measured = np.empty_like(predicted)
    status = np.empty(len(chosen), np.int64)
    for track, choice in enumerate(chosen):
        status[track] = Status.ABSENT.value if choice == NO_CANDIDATE else Status.TRACKED.value
        for column in range(measured.shape[1]):
            measured[track, column] = hypotheses[track, likelier_of(heading_costs, track), column]
            if choice == NO_CANDIDATE:
                for way in (AS_CHOSEN, REVERSED):
                    source = predicted[track] if column < ANGLE else last_poses[track, way]
                    hypotheses[track, way, column] = source[column]
    return measured, status
