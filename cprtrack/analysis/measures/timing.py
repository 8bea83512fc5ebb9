"""When a trial begins."""

from collections.abc import Sequence

import numpy as np

from cprtrack.analysis.measures.bouts import running_totals
from cprtrack.analysis.measures.track import Track
from cprtrack.records import HAND_IN_VIEW, Event

MAX_HAND_S = 10.0  # what stays for longer beside a tracked animal is no hand, but a change to the rig
STEADY_S = 1.0  # a trial begins with this long a time in which no hand is in view,
MIN_STEADY_SHARE = 0.8  # and in which the animals are found in this share of their rows


def frames_with_hand(track: Track, events: Sequence[Event]) -> np.ndarray:
    """(frames,) whether a hand is in the track's arena."""
    clock = track.clock
    has_hand = np.zeros(len(clock.frames), bool)
    for event in events:
        if event.kind == HAND_IN_VIEW and track.animals[0] in event.animals:
            rows = slice(int(clock.row_at(event.start_s)), int(clock.row_at(event.end_s)))
            tracked_s = clock.durations_s[rows] @ track.is_measured[rows].all(axis=1)
            has_hand[rows] |= tracked_s <= MAX_HAND_S
    return has_hand


def automatic_start(track: Track, is_hidden: np.ndarray, has_hand: np.ndarray) -> int | None:
    """The first row at which the animals are in and the hand is gone. None if that never happens."""
    # Only a hand can have put an animal in hiding before it was well seen.
    hand_has_come = np.logical_or.accumulate(has_hand)[:, None]
    found_share = (track.is_measured | (is_hidden & hand_has_come)).mean(axis=1)
    frames = min(track.clock.frames_in(STEADY_S), len(found_share))
    totals = running_totals(np.stack([found_share, has_hand], axis=-1))
    coming_share, coming_hand = (totals[frames:] - totals[:-frames]).T / frames
    is_found = found_share[: len(coming_share)] >= MIN_STEADY_SHARE
    steady_rows = np.flatnonzero(is_found & (coming_share >= MIN_STEADY_SHARE))
    if not len(steady_rows):
        return None
    soon = steady_rows[: track.clock.frames_in(MAX_HAND_S)]
    without_hand = soon[coming_hand[soon] == 0]
    return int(without_hand[0] if len(without_hand) else soon[0])
