"""Decide which track is which animal.

After two animals touch, or one is lost for a while, their identities are uncertain. Each track's size and
shading are then compared with what was seen of each animal before, and two tracks exchange their identities
if that fits better. All weights are empirical, and in log odds unless their names give another unit.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X, Y, wrap
from cprtrack.records import Event, Patches
from cprtrack.selectors.appearance import Appearances
from cprtrack.stages import State

# The cost of a track's being another animal than it is thought to be.
MAX_IDENTITY_COST = 25.0  # no track is ever surer, so that appearance can mend an old mistake
MAX_COST_AFTER_LOSS = 2.0  # for a track that was lost and found again
OTHER_ARENA_COST = 1e6  # rules it out
PRESENT_IDENTITY_GAIN = 0.25  # keeps identities from changing back and forth on a near tie

# The cost of supposing that two touching tracks swapped animals in one frame. See `_swap_cost`.
BASE_SWAP_COST = 0.5
SWAP_COST_PER_LENGTH = 8.0  # between their centres
SWAP_COST_PER_RAD = 1.0  # between their headings
SCORE_TO_DOUBLE_SWAP_COST = 4.0
MIN_CLARITY_FACTOR = 0.3
MAX_CLARITY_FACTOR = 1.5

MIN_CLEAR_SCORE = -1.0  # a track that scores more, and touches no other, is in clear view
MAX_CLEAR_STRETCH_S = 3.0  # an undisturbed track's views are added to its animal's this often
REVIEW_INTERVAL_S = 0.2  # identities are reconsidered at least this often
MAX_CONTACT_BREAK_S = 0.2  # two tracks that touch again sooner are still in the same contact

MIN_SURE_MARGIN = 20.0  # a meeting or a loss that leaves a smaller margin is reported as an event
MAX_TANGLED_SWAP_COST = 2.0  # two tracks that were this easy to swap may be mixed up within their meeting


class Exchange(NamedTuple):
    """Two tracks have had each other's identity since this time."""

    track_a: int
    track_b: int
    since_s: float


class Meetings(NamedTuple):
    """The latest meeting of each pair of tracks. Each array is (A, A), indexed by the lower track first.

    A meeting lasts until it is reported, and may hold several contacts.
    """

    start_s: np.ndarray  # NaN if there is none to report
    end_s: np.ndarray
    least_swap_cost: np.ndarray  # since the start
    swap_s: np.ndarray  # when a swap was likeliest, in the last contact
    swap_cost: np.ndarray  # at that time


class Identities:
    """Tracks exchange identities only within one arena. `arena_of_animal` (A,) gives each one's."""

    def __init__(self, arena_of_animal: np.ndarray):
        count = len(arena_of_animal)
        self.of_track = np.arange(count)  # each track's animal
        self._same_arena = arena_of_animal[:, None] == arena_of_animal
        self._appearances = Appearances(count)
        # Both are (tracks, animals): the cost of each track's being each animal.
        self._prior_costs = MAX_IDENTITY_COST * (1 - np.eye(count))  # without the track's recent views
        self._costs = self._prior_costs.copy()  # with them, as of the last review
        self._reviewed_s = -np.inf
        self._meetings = Meetings(*(np.full((count, count), np.nan) for _ in Meetings._fields))
        self._lost_s = np.full(count, np.nan)  # the last sight before a loss that is still to be reported
        self._found_s = np.full(count, np.nan)  # the first sight after the latest loss
        self._clear_since_s = np.full(count, np.nan)  # when the recent views began; NaN if there are none

    def found_again(self, track: int, lost_s: float, found_s: float) -> None:
        """A track that was lost has been measured again, and may now be on another animal."""
        self._commit_views(np.array([track]))
        self._prior_costs[track] = np.minimum(self._prior_costs[track], MAX_COST_AFTER_LOSS)
        self._lost_s[track] = lost_s
        self._found_s[track] = found_s

    def observe(
        self,
        time_s: float,
        elapsed_s: float,
        poses: np.ndarray,
        scores: np.ndarray,
        touching: np.ndarray,
        patches: Patches | None,
    ) -> list[Exchange]:
        """Take a frame's poses (A, D) and scores (A,), and the pairs of tracks that touch (n, 2).

        Returns the exchanges that this made in `of_track`. Without patches, there is no appearance to go on.
        """
        is_touching = np.zeros(len(poses), bool)
        is_touching[touching.ravel()] = True

        # A stretch of clear views is judged before a contact can put another animal under the track.
        has_views = ~np.isnan(self._clear_since_s)
        is_long_enough = time_s - self._clear_since_s > MAX_CLEAR_STRETCH_S
        ended = np.flatnonzero(has_views & (is_touching | is_long_enough))
        exchanges = []
        if len(ended) or time_s - self._reviewed_s >= REVIEW_INTERVAL_S:
            exchanges = self._review(time_s)
        if len(ended):
            self._commit_views(ended)

        _record_contacts(
            touching=touching,
            poses=poses,
            scores=scores,
            time_s=time_s,
            same_arena=self._same_arena,
            prior_costs=self._prior_costs,
            meetings=self._meetings,
        )

        is_clear = ~is_touching & (scores > MIN_CLEAR_SCORE)
        self._clear_since_s[is_clear & np.isnan(self._clear_since_s)] = time_s
        if patches is not None:
            self._appearances.add_views(patches, poses, is_clear, elapsed_s, self.of_track)
        return exchanges

    def take_events(self, until_s: float) -> list[Event]:
        """The doubtful meetings and losses that ended before `until_s`. Each is returned only once."""
        return self._take_meeting_events(until_s) + self._take_loss_events(until_s)

    def _review(self, time_s: float) -> list[Exchange]:
        """Find the identities that fit all tracks best, and reach them by exchanges."""
        self._reviewed_s = float(time_s)
        costs = self._prior_costs + self._appearances.mismatch()
        self._costs = np.where(self._same_arena, costs, OTHER_ARENA_COST)
        is_present_identity = self.of_track[:, None] == np.arange(len(self.of_track))
        _, wanted = linear_sum_assignment(self._costs - PRESENT_IDENTITY_GAIN * is_present_identity)
        exchanges = []
        while (wanted != self.of_track).any():
            exchange = self._latest_exchange(wanted, time_s)
            a, b, _ = exchange
            self.of_track[[a, b]] = self.of_track[[b, a]]
            exchanges.append(exchange)
        return exchanges

    def _latest_exchange(self, wanted: np.ndarray, time_s: float) -> Exchange:
        """Of the exchanges that give a track its `wanted` (A,) identity, the one that happened last.

        It must be undone first, because it exchanged what the earlier ones had left.
        """
        track_of_animal = self.of_track.argsort()
        options = []
        for track in np.flatnonzero(wanted != self.of_track).tolist():
            holder = int(track_of_animal[wanted[track]])
            a, b = sorted((track, holder))
            options.append(Exchange(a, b, self._likely_swap_s(a, b, time_s)))
        return max(options, key=lambda option: (option.since_s, option.track_a, option.track_b))

    def _likely_swap_s(self, a: int, b: int, time_s: float) -> float:
        """When two tracks most likely swapped animals: when they last met, or were both lost."""
        first_found_s = np.minimum(self._found_s[a], self._found_s[b])  # NaN unless both were lost
        swap_s = np.fmax(self._meetings.swap_s[a, b], first_found_s)
        if np.isnan(swap_s):
            swap_s = np.fmax(self._clear_since_s[a], self._clear_since_s[b])
        if np.isnan(swap_s):
            swap_s = time_s
        return float(swap_s)

    def _commit_views(self, tracks: np.ndarray) -> None:
        """Fold the recent views of these tracks (n,) into their prior costs and their animals' appearance."""
        with_views = tracks[~np.isnan(self._clear_since_s[tracks])]
        costs = self._costs[with_views]
        relative_costs = costs - costs.min(axis=1, keepdims=True)
        self._prior_costs[with_views] = np.minimum(relative_costs, MAX_IDENTITY_COST)
        self._clear_since_s[tracks] = np.nan
        self._appearances.commit(tracks, self.of_track[tracks])

    def _take_meeting_events(self, until_s: float) -> list[Event]:
        meetings = self._meetings
        costs = self._costs
        is_over = (meetings.end_s < until_s - MAX_CONTACT_BREAK_S) & ~np.isnan(meetings.start_s)
        events = []
        for a, b in np.argwhere(is_over):
            animal_a = self.of_track[a]
            animal_b = self.of_track[b]
            cost_if_swapped = costs[a, animal_b] + costs[b, animal_a]
            margin = cost_if_swapped - costs[a, animal_a] - costs[b, animal_b]
            if meetings.least_swap_cost[a, b] < MAX_TANGLED_SWAP_COST:
                # However sure the outcome is, the tracks may have swapped and swapped back.
                margin = min(margin, 2 * meetings.least_swap_cost[a, b])
            if margin < MIN_SURE_MARGIN:
                animals = [animal_a, animal_b]
                events.append(identity_event(meetings.start_s[a, b], meetings.end_s[a, b], animals, margin))
            meetings.start_s[a, b] = np.nan
        return events

    def _take_loss_events(self, until_s: float) -> list[Event]:
        is_over = (self._found_s < until_s) & np.isfinite(self._lost_s)
        events = []
        for track in np.flatnonzero(is_over):
            animal = self.of_track[track]
            best_other_cost = np.delete(self._costs[track], animal).min()
            margin = best_other_cost - self._costs[track, animal]
            if margin < MIN_SURE_MARGIN:
                events.append(identity_event(self._lost_s[track], self._found_s[track], [animal], margin))
            self._lost_s[track] = np.nan
        return events

    def _arrays(self) -> State:
        arrays = {
            "identity_of_track": self.of_track,
            "identity_prior_costs": self._prior_costs,
            "identity_costs": self._costs,
            "lost_s": self._lost_s,
            "found_s": self._found_s,
            "clear_since_s": self._clear_since_s,
        }
        return arrays | {f"meeting_{name}": array for name, array in self._meetings._asdict().items()}

    def state(self) -> State:
        state = {name: array.copy() for name, array in self._arrays().items()}
        state["reviewed_s"] = np.array(self._reviewed_s)
        return state | self._appearances.state()

    def restore(self, state: State) -> None:
        for name, array in self._arrays().items():
            array[...] = state[name]
        self._reviewed_s = float(state["reviewed_s"])
        self._appearances.restore(state)


def identity_event(start_s: float, end_s: float, animals: list[int], margin: float) -> Event:
    """An episode in which the identities of these animals were in doubt."""
    in_order = tuple(sorted(int(animal) for animal in animals))
    return Event(float(start_s), float(end_s), "identity", in_order, max(0.0, float(margin)))


@kernel
def _record_contacts(
    touching: np.ndarray,
    poses: np.ndarray,
    scores: np.ndarray,
    time_s: float,
    same_arena: np.ndarray,
    prior_costs: np.ndarray,
    meetings: Meetings,
) -> None:
    """Note each touching pair in `meetings`, and make its identities less sure in `prior_costs`."""
    for a, b in touching:
        if not same_arena[a, b]:
            continue
        swap_cost = _swap_cost(poses[a], poses[b], min(scores[a], scores[b]))

        if np.isnan(meetings.start_s[a, b]):
            meetings.start_s[a, b] = time_s
            meetings.least_swap_cost[a, b] = swap_cost
        is_same_contact = time_s - meetings.end_s[a, b] < MAX_CONTACT_BREAK_S
        if not is_same_contact or swap_cost <= meetings.swap_cost[a, b]:
            meetings.swap_s[a, b] = time_s
            meetings.swap_cost[a, b] = swap_cost
        meetings.end_s[a, b] = time_s
        meetings.least_swap_cost[a, b] = min(meetings.least_swap_cost[a, b], swap_cost)

        # The tracks may have swapped. So each may be any animal that the other may be, at that extra cost.
        for animal in range(len(prior_costs)):
            cost_a = prior_costs[a, animal]
            cost_b = prior_costs[b, animal]
            prior_costs[a, animal] = min(cost_a, cost_b + swap_cost)
            prior_costs[b, animal] = min(cost_b, cost_a + swap_cost)


@helper
def _swap_cost(pose_a: np.ndarray, pose_b: np.ndarray, lower_score: float) -> float:
    """A swap is likelier the more alike the two poses are, and the less clearly they are seen."""
    gap_lengths = np.hypot(pose_a[X] - pose_b[X], pose_a[Y] - pose_b[Y]) / np.exp(pose_a[LOG_LENGTH])
    turn = abs(wrap(pose_a[ANGLE] - pose_b[ANGLE]))
    difference_cost = BASE_SWAP_COST + SWAP_COST_PER_LENGTH * gap_lengths + SWAP_COST_PER_RAD * turn
    clarity_factor = 1 + lower_score / SCORE_TO_DOUBLE_SWAP_COST
    return difference_cost * min(max(clarity_factor, MIN_CLARITY_FACTOR), MAX_CLARITY_FACTOR)
