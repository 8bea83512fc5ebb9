"""Turn what is left in doubt into events. Each says how much of the result is at stake."""

from collections.abc import Iterator

import numpy as np

from cprtrack.passes.whole_video.links import FRAME, TIME_S
from cprtrack.passes.whole_video.tracklets import Tracklets
from cprtrack.records import Event

MIN_CHANCE = 0.05  # of an error, for an event
SAME_ENCOUNTER_S = 1.0  # a doubt that grows for so long is one event


def identity_events(tracklets: Tracklets, doubts: np.ndarray, end_s: float) -> Iterator[Event]:
    """An event wherever the chance rises that two identities are exchanged. It lasts until that has gone.

    `doubts` are those of `weigh_doubts`, and `end_s` is the time of the last frame that they cover.
    """
    pair_starts = np.flatnonzero(np.diff(doubts[:, :2], axis=0, prepend=-1).any(axis=1))
    for pair in np.split(doubts, pair_starts)[1:]:
        animals = (int(pair[0, 0]), int(pair[0, 1]))
        starts = tracklets.first[pair[:, 2].astype(int)]
        times_s = np.append(starts[:, TIME_S], end_s)
        chances = np.concatenate([[0.0], pair[:, 3], [0.0]])  # before the stretches, in each, and after
        rises = np.diff(chances)
        is_free = np.ones(len(times_s), bool)
        for stretch in np.argsort(-rises, kind="stable")[: np.count_nonzero(rises > MIN_CHANCE / 2)]:
            if not is_free[stretch]:
                continue
            is_near = is_free & (np.abs(times_s - times_s[stretch]) < SAME_ENCOUNTER_S / 2)
            is_free &= ~is_near
            peak = stretch + chances[1:][stretch : np.flatnonzero(is_near)[-1] + 1].argmax()
            before = chances[np.flatnonzero(is_near)[0] : stretch + 1].min()
            chance = chances[peak + 1] - before
            over = peak + np.argmax(chances[peak + 1 :] < before + chance / 2)
            if chance >= MIN_CHANCE:
                yield _event("identity", animals, starts[stretch], times_s[over], chance)


def heading_events(tracklets: Tracklets, identities: np.ndarray, margins: np.ndarray) -> Iterator[Event]:
    """An event for each run of an animal's tracklets that may face the wrong way. All arrays are (T,)."""
    odds = np.exp(-np.abs(margins))
    chances = odds / (1 + odds)
    for animal in np.unique(identities[chances >= MIN_CHANCE]).tolist():
        lane = np.flatnonzero(identities == animal)
        edges = np.flatnonzero(np.diff(chances[lane] >= MIN_CHANCE, prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2):
            run = lane[start:stop]
            end_s = tracklets.last[run[-1], TIME_S]
            yield _event("heading", (animal,), tracklets.first[run[0]], end_s, chances[run].max())


def _event(kind: str, animals: tuple[int, ...], start: np.ndarray, end_s: float, chance: float) -> Event:
    """`start` is the first sighting that is in doubt."""
    start_s = float(start[TIME_S])
    return Event(
        start_s=start_s,
        end_s=float(end_s),
        kind=kind,
        animals=animals,
        margin=float(np.log((1 - chance) / chance)),
        frame=int(start[FRAME]),
        at_stake_s=float(chance * (end_s - start_s) * len(animals)),
    )
