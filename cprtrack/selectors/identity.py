"""Which track is which animal: contact raises doubt, and the looks afterwards settle it."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack._util.compiling import kernel
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X, Y, wrap
from cprtrack.records import Event, Patches
from cprtrack.selectors.looks import Looks

# All costs are negative log odds.
CERTAIN = 25.0  # no track is ever surer, so that the looks can mend an old mistake
FOUND_AGAIN = 2.0  # the most that a track that was lost has in favour of its old identity
REPORTED = 20.0  # an episode with a smaller margin is an event
TANGLED = 2.0
REVIEW_S = 0.2
STRETCH_S = 3.0  # an undisturbed track's views join its identity's this often
CLEAR_SCORE = -1.0


@kernel
def _meet(
    touching: np.ndarray,
    poses: np.ndarray,
    scores: np.ndarray,
    time_s: float,
    arena_of_animal: np.ndarray,
    doubt: np.ndarray,
    meetings: np.ndarray,
) -> None:
    """Let each pair's beliefs leak into each other, the more the more alike their poses are."""
    for a, b in touching:
        if arena_of_animal[a] != arena_of_animal[b]:
            continue
        gap = np.hypot(poses[a, X] - poses[b, X], poses[a, Y] - poses[b, Y]) / np.exp(poses[a, LOG_LENGTH])
        unlike = 0.5 + 8 * gap + abs(wrap(poses[a, ANGLE] - poses[b, ANGLE]))
        cost = unlike * min(max(1 + min(scores[a], scores[b]) / 4, 0.3), 1.5)
        meeting = meetings[a, b]
        if np.isnan(meeting[0]):
            meeting[0], meeting[4] = time_s, cost
        if not (cost > meeting[3] and time_s - meeting[1] < REVIEW_S):
            meeting[2], meeting[3] = time_s, cost
        meeting[1], meeting[4] = time_s, min(meeting[4], cost)
        for identity in range(len(doubt)):
            own, other = doubt[a, identity], doubt[b, identity]
            doubt[a, identity], doubt[b, identity] = min(own, other + cost), min(other, own + cost)


class Identities:
    """Tracks exchange identities only within one arena (`arena_of_animal`)."""

    def __init__(self, arena_of_animal: np.ndarray):
        count, self._arena_of_animal, self._looks = (
            len(arena_of_animal),
            arena_of_animal,
            Looks(len(arena_of_animal)),
        )
        self.of_track = np.arange(count)
        self._doubt = CERTAIN * (1 - np.eye(count))  # (tracks, identities), less the recent views
        self._costs = self._doubt.copy()  # with them, at the last review
        # Per pair of tracks, the lower first: start, end, the time and cost of the likeliest exchange in
        # their last contact, and the least such cost since the start.
        self._meetings = np.full((count, count, 5), np.nan)
        self._lost_s = np.full((count, 2), np.nan)  # the last sight before a gap, and the first after
        self._clear_s, self._reviewed_s = np.full(count, np.nan), np.array(-np.inf)

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that it remembers, to be copied or overwritten in place."""
        own = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return own | vars(self._looks)

    def found_again(self, track: int, seen_s: float, time_s: float) -> None:
        self._retire(np.array([track]))
        self._doubt[track] = np.minimum(self._doubt[track], FOUND_AGAIN)
        self._lost_s[track] = seen_s, time_s

    def observe(
        self,
        time_s: float,
        elapsed_s: float,
        poses: np.ndarray,
        scores: np.ndarray,
        touching: np.ndarray,
        patches: Patches | None,
    ) -> list[tuple[int, int, float]]:
        """Take a frame's poses (A, D). Return the tracks that exchange identities, and since when."""
        alone = np.ones(len(poses), bool)
        alone[touching.ravel()] = False
        ended = np.flatnonzero(~np.isnan(self._clear_s) & (~alone | (time_s - self._clear_s > STRETCH_S)))
        exchanges = []
        if len(ended) or time_s - self._reviewed_s >= REVIEW_S:
            exchanges, self._reviewed_s[...] = self._review(time_s), time_s
            self._retire(ended)
        _meet(touching, poses, scores, time_s, self._arena_of_animal, self._doubt, self._meetings)
        clear = alone & (scores > CLEAR_SCORE)
        self._clear_s[clear & np.isnan(self._clear_s)] = time_s
        if patches is not None:
            self._looks.see(patches.images, patches.placement, poses, clear, elapsed_s, self.of_track)
        return exchanges

    def _retire(self, tracks: np.ndarray) -> None:
        """Fold these tracks' recent views into their doubt and into their identities' looks."""
        seen = tracks[~np.isnan(self._clear_s[tracks])]
        costs = self._costs[seen] - self._costs[seen].min(axis=1, keepdims=True)
        self._doubt[seen], self._clear_s[tracks] = np.minimum(costs, CERTAIN), np.nan
        self._looks.commit(tracks, self.of_track[tracks])

    def _review(self, time_s: float) -> list[tuple[int, int, float]]:
        tracks = np.arange(len(self.of_track))
        self._costs[...] = np.where(
            self._arena_of_animal[:, None] == self._arena_of_animal,
            self._doubt + self._looks.mismatch(tracks),
            1e6,
        )
        wanted = linear_sum_assignment(self._costs - 0.25 * (self.of_track[:, None] == tracks))[1]
        exchanges = []
        while len(wrong := np.flatnonzero(wanted != self.of_track).tolist()):
            # Undo the latest meeting first: it exchanged what the earlier ones left.
            pairs = [(min(a, b), max(a, b)) for a in wrong for b in wrong if self.of_track[b] == wanted[a]]
            since_s, a, b = max((self._crossed_s(a, b, time_s), a, b) for a, b in pairs)
            self.of_track[[a, b]] = self.of_track[[b, a]]
            exchanges.append((a, b, since_s))
        return exchanges

    def _crossed_s(self, a: int, b: int, time_s: float) -> float:
        times = self._meetings[a, b, 2], np.minimum(*self._lost_s[[a, b], 1])
        return float(
            np.nan_to_num(np.fmax(*times), nan=np.nan_to_num(np.fmax(*self._clear_s[[a, b]]), nan=time_s))
        )

    def events(self, until_s: float) -> list[Event]:
        """The doubtful meetings and gaps that ended before `until_s` and are not reported yet."""
        events, identity, costs = [], self.of_track, self._costs
        for a, b in np.argwhere(
            (self._meetings[..., 1] < until_s - REVIEW_S) & ~np.isnan(self._meetings[..., 0])
        ):
            own, other = identity[a], identity[b]
            margin = costs[a, other] + costs[b, own] - costs[a, own] - costs[b, other]
            if self._meetings[a, b, 4] < TANGLED:  # whatever came of it, the rows within may be mixed up
                margin = min(margin, 2 * self._meetings[a, b, 4])
            if margin < REPORTED:
                events.append(_event(self._meetings[a, b], identity[[a, b]], margin))
            self._meetings[a, b, 0] = np.nan
        for track in np.flatnonzero((self._lost_s[:, 1] < until_s) & np.isfinite(self._lost_s[:, 0])):
            margin = np.delete(costs[track], identity[track]).min() - costs[track, identity[track]]
            if margin < REPORTED:
                events.append(_event(self._lost_s[track], identity[[track]], margin))
            self._lost_s[track, 0] = np.nan
        return events


def _event(times_s: np.ndarray, animals: np.ndarray, margin: float) -> Event:
    start_s, end_s = times_s[:2].tolist()
    return Event(start_s, end_s, "identity", tuple(sorted(animals.tolist())), max(0.0, float(margin)))
