"""The episodes of a result that deserve a look, worst first. The weights that rank them are empirical."""

from dataclasses import dataclass

import numpy as np

from cprtrack.records import Event, calibrated
from cprtrack.results.edits import net_effect
from cprtrack.results.events import read_events
from cprtrack.results.table import TIME_PRECISION_S, Results

LOW_CONFIDENCE = 0.5
LEAST_SURE_SHARE = 0.01  # this share of each animal's frames is listed, however good they are
MAX_PAUSE_S = 0.5  # doubtful frames that are this close form one episode
HALF_WEIGHT_S = 0.5  # an episode of this length counts half as much as an endless one
ADDED_DURATION_S = 0.05  # so that an episode of a single frame counts for something
NOT_LOST_WEIGHT = 0.1  # an animal that is absent before it is first seen, or for good, has not been lost
UNCALIBRATED = (1.0, 0.0)  # the slope and offset with which `calibrated` is the logistic function


@dataclass(frozen=True)
class Doubt:
    kind: str  # "identity", "heading", "absent", "low confidence" or "least sure"
    first: int  # frame numbers, with both ends included
    last: int
    worst: int  # the frame to show
    animals: tuple[int, ...]
    severity: float  # from 0 to 1
    outlasts: bool = False  # whether an error here goes on after `last`, to the end of the video


def doubts(results: Results, count: int) -> list[Doubt]:
    """The `count` most severe episodes."""
    confidences = results.column("confidence")
    absences = results.has_status("absent")
    found = []
    for animal in range(results.animals):
        found += _from_confidence(results, animal, confidences[:, animal], absences[:, animal], count)
    found += _from_events(results)
    found.sort(key=lambda doubt: -doubt.severity)
    return found[:count]


def _from_confidence(
    results: Results, animal: int, confidence: np.ndarray, absent: np.ndarray, count: int
) -> list[Doubt]:
    """One animal's `count` worst episodes of low confidence. Both arrays are (frames,)."""
    threshold = max(LOW_CONFIDENCE, np.quantile(confidence, LEAST_SURE_SHARE))
    doubtful = np.flatnonzero(confidence < threshold)
    if not len(doubtful):
        return []

    times_s = results.times_s
    pauses_s = np.diff(times_s[doubtful], prepend=-np.inf)
    starts = np.flatnonzero(pauses_s > MAX_PAUSE_S)  # where in `doubtful` each episode starts
    stops = np.append(starts[1:], len(doubtful))
    firsts = doubtful[starts]
    lasts = doubtful[stops - 1]

    lowest = np.minimum.reduceat(confidence[doubtful], starts)
    severities = (1 - lowest) * _weight_of_duration(times_s[lasts] - times_s[firsts])
    touches_an_end = (firsts == 0) | (lasts == len(times_s) - 1)
    severities[absent[firsts] & absent[lasts] & touches_an_end] *= NOT_LOST_WEIGHT

    found = []
    for episode in np.argsort(-severities)[:count]:
        rows = slice(firsts[episode], lasts[episode] + 1)
        frames = results.frames[rows]
        doubt = Doubt(
            kind=_kind_of_episode(lowest[episode], absent_share=absent[rows].mean()),
            first=int(frames[0]),
            last=int(frames[-1]),
            worst=int(frames[confidence[rows].argmin()]),
            animals=(animal,),
            severity=float(severities[episode]),
        )
        found.append(doubt)
    return found


def _kind_of_episode(lowest_confidence: float, absent_share: float) -> str:
    if absent_share > 1 / 2:
        return "absent"
    if lowest_confidence < LOW_CONFIDENCE:
        return "low confidence"
    return "least sure"


def _weight_of_duration(durations_s: np.ndarray) -> np.ndarray:
    """It rises towards 1 for long episodes."""
    durations_s = durations_s + ADDED_DURATION_S
    return durations_s / (durations_s + HALF_WEIGHT_S)


def _from_events(results: Results) -> list[Doubt]:
    """The episodes in which the tracker itself doubted an identity or a heading."""
    events = [event for event in read_events(results.path) if event.kind in ("identity", "heading")]
    if not events:
        return []
    frames = results.frames
    spans_s = np.array([(event.start_s, event.end_s) for event in events])
    spans = np.searchsorted(results.times_s, spans_s - TIME_PRECISION_S).clip(max=len(frames) - 1)
    source_animal = net_effect(results.edits, frames, results.animals).source_animal
    places = results.column("x") + 1j * results.column("y")

    found = []
    for event, (start, end), severity in zip(events, spans, _severities(events).tolist(), strict=True):
        # An event names the animals as they were tracked, before any swap.
        animals = np.flatnonzero(np.isin(source_animal[start], event.animals))
        first = int(frames[start])
        last = int(frames[end])
        is_encounter = event.kind == "identity" and event.frame is None
        if event.frame is not None:
            shown = event.frame
        elif is_encounter and len(animals) > 1:
            shown = int(frames[_smoothest_swap(places[:, animals[:2]], start, end)])
        else:
            shown = (first + last) // 2
        found.append(Doubt(event.kind, first, last, shown, tuple(animals.tolist()), severity, is_encounter))
    return found


def _smoothest_swap(places: np.ndarray, start: int, end: int) -> int:
    """The row, from `start` to `end`, from which a swap adds the least to two animals' paths.

    `places` is (frames, 2) of x + iy. An animal that is absent counts as where it was last seen.
    """
    before = max(start - 1, 0)
    paths = places[before : end + 1]
    rows = np.arange(len(paths))[:, None]
    last_seen = np.maximum.accumulate(np.where(np.isnan(paths), 0, rows))
    paths = np.take_along_axis(paths, last_seen, axis=0)
    as_tracked = np.abs(paths[1:] - paths[:-1]).sum(axis=1)
    swapped = np.abs(paths[1:, ::-1] - paths[:-1]).sum(axis=1)
    added = swapped - as_tracked
    return before + 1 + int(np.nanargmin(added)) if np.isfinite(added).any() else start


def _severities(events: list[Event]) -> np.ndarray:
    margins = np.array([event.margin for event in events])
    uncertainties = 2 * calibrated(-margins / 2, UNCALIBRATED)  # 1 for a toss-up, falling to 0
    weights = _weight_of_duration(np.array([event.end_s - event.start_s for event in events]))
    # An exchange of identities outlasts its episode, however short that is.
    weights[[event.kind == "identity" for event in events]] = 1
    # Where the tracker says how much is at stake, that is the better measure.
    at_stake_s = np.array([event.at_stake_s for event in events], float)
    return np.where(np.isnan(at_stake_s), uncertainties * weights, _weight_of_duration(at_stake_s))
