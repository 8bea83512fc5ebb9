"""Settle one arena's tracklets a *chapter* at a time: as many pages as are kept in memory together.

The end of a chapter is only looked at, and settled with the next. What is carried over is one tracklet for
each animal, which ends where that animal was last seen and has the mean of its looks.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from cprtrack.passes.whole_video.assignment import assign
from cprtrack.passes.whole_video.doubts import heading_events, identity_events
from cprtrack.passes.whole_video.exchanges import weigh_doubts
from cprtrack.passes.whole_video.headings import heading_margins
from cprtrack.passes.whole_video.links import FRAME, HEADING, SIGHTING_COLUMNS, TRACK
from cprtrack.passes.whole_video.tracklets import NONE, Cutter, Page, Tracklets
from cprtrack.records import Event

MAX_CARRIED_VIEWS = 50.0  # beyond this, an animal's older views fade, since looks drift
TINY_VIEWS = 1e-9  # stands in for zero in a division


class Verdict(NamedTuple):
    """What becomes of some frames. The arrays are (frames, A), in the order of identities."""

    tracks: np.ndarray  # the track whose row it takes, or `NONE`
    is_bridge: np.ndarray  # whether that row lies in a gap between two of its tracklets
    is_turned: np.ndarray
    identity_confidence: np.ndarray
    events: list[Event]

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> Verdict:
        return cls(np.full(shape, NONE), np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape), [])


class Chapters:
    """`add` the pages in order, and `settle` the oldest of them from time to time."""

    def __init__(self, animals: int):
        self._animals = animals
        self._cutter = Cutter(animals)
        self._pages: list[Tracklets] = []
        self._end_s = 0.0
        self._carried: Tracklets | None = None
        self._carried_odds = np.zeros(animals)  # against each identity
        self._scatter: np.ndarray | float = 0.0  # of all views so far, within their tracklets
        self._views = TINY_VIEWS

    def add(self, page: Page) -> int:
        """Returns the number of tracklets that the page holds."""
        tracklets, scatter = self._cutter.cut(page)
        self._pages.append(tracklets)
        self._end_s = page.times_s[-1]
        self._scatter = self._scatter + scatter.astype(float)
        self._views += tracklets.views.sum()
        return tracklets.size

    def settle(self, pages: int, frames: range) -> Verdict:
        """Decide on the oldest `pages`, which hold these frames, and forget them."""
        animals = self._animals
        carried = self._carried or _unseen(animals, self._pages[0].features.shape[1])
        tracklets = Tracklets.joined([carried, *self._pages])
        bounds = list(accumulate((page.size for page in self._pages), initial=animals))
        del self._pages[:pages]

        identities, evidence = assign(tracklets, bounds, np.asarray(self._scatter / self._views))
        odds, doubts = weigh_doubts(evidence, identities, self._carried_odds)
        odds[:animals] = self._carried_odds
        margins = heading_margins(tracklets, identities, animals)

        events = [
            *identity_events(tracklets, doubts, self._end_s),
            *heading_events(tracklets, identities, margins),
        ]
        verdict = _verdict(tracklets, identities, odds, margins < 0, frames, animals)
        verdict.events.extend(event for event in events if event.frame in frames)
        self._carry(tracklets.of(slice(bounds[pages])), identities[: bounds[pages]], odds, margins < 0)
        return verdict

    def _carry(
        self, settled: Tracklets, identities: np.ndarray, odds: np.ndarray, is_turned: np.ndarray
    ) -> None:
        ends = np.arange(self._animals)
        np.maximum.at(ends, identities, np.arange(settled.size))
        carried = settled.of(ends)
        carried.last[is_turned[ends], HEADING] += np.pi
        for animal in range(self._animals):
            lane = settled.of(identities == animal)
            carried.features[animal] = np.average(lane.features, axis=0, weights=lane.views + TINY_VIEWS)
            carried.views[animal] = min(lane.views.sum(), MAX_CARRIED_VIEWS)
        self._carried = carried
        self._carried_odds = odds[ends]


def _unseen(animals: int, feature_count: int) -> Tracklets:
    """What is carried into the first chapter: nothing, but that each animal begins on its own track."""
    sightings = np.full((animals, SIGHTING_COLUMNS), np.nan)
    sightings[:, TRACK] = np.arange(animals)
    features = np.zeros((animals, feature_count), np.float32)
    return Tracklets(sightings, sightings, features, np.zeros(animals), np.zeros(animals))


def _verdict(
    tracklets: Tracklets,
    identities: np.ndarray,
    odds: np.ndarray,
    is_turned: np.ndarray,
    frames: range,
    animals: int,
) -> Verdict:
    """From what is decided for each tracklet (T,) to what is decided for each row."""
    verdict = Verdict.empty((len(frames), animals))
    numbers = np.asarray(frames)
    for animal in range(animals):
        lane = np.flatnonzero(identities == animal)
        # For each frame, the lane's last tracklet that has begun, and the one after that.
        begun = np.searchsorted(tracklets.first[lane[1:], FRAME], numbers, side="right")
        own = lane[begun]
        following = np.append(tracklets.first[lane[1:], TRACK], NONE)[begun]
        tracks = tracklets.last[own, TRACK]
        is_within = numbers <= tracklets.last[own, FRAME]
        verdict.is_bridge[:, animal] = ~is_within & (following == tracks)
        verdict.tracks[:, animal] = np.where(is_within | verdict.is_bridge[:, animal], tracks, NONE)
        verdict.is_turned[:, animal] = is_turned[own]
        verdict.identity_confidence[:, animal] = 1 / (1 + odds[own])
    return verdict
