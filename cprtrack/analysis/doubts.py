"""The episodes of a result that deserve a look, worst first."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cprtrack.errors import InputError
from cprtrack.records import calibrated
from cprtrack.results.edits import net_effect
from cprtrack.results.files import ResultFiles, is_partial, partial_path
from cprtrack.results.table import Results

LOW_CONFIDENCE = 0.5
LEAST_SURE = 0.01  # this share of each animal's frames is listed, however good they are
JOIN_S = 0.5  # doubtful frames this close are one episode
LONG_S = 0.5  # an episode of this length counts half as much as an endless one


@dataclass(frozen=True)
class Doubt:
    kind: str  # "identity", "heading", "absent", "low confidence" or "least sure"
    first: int  # frames
    last: int
    worst: int
    animals: tuple[int, ...]
    severity: float  # from 0 to 1


def runs(flags: np.ndarray) -> np.ndarray:
    """(n, 2): the start and the stop of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def doubts(results: Results, count: int) -> list[Doubt]:
    return sorted(_unsure(results, count) + _events(results), key=lambda doubt: -doubt.severity)[:count]


def _unsure(results: Results, count: int) -> list[Doubt]:
    """An animal that is absent before it is first seen, or for good, has not been lost."""
    times_s, frames, found = results.times_s, results.frames, []
    confidences, absences = results.array("confidence")[..., 0].T, results.has_status("absent").T
    for animal, (confidence, absent) in enumerate(zip(confidences, absences, strict=True)):
        if not len(
            low := np.flatnonzero(confidence < max(LOW_CONFIDENCE, np.quantile(confidence, LEAST_SURE)))
        ):
            continue
        starts = np.flatnonzero(np.diff(times_s[low], prepend=-np.inf) > JOIN_S)
        first, last = low[starts], low[np.append(starts[1:], len(low)) - 1]
        least = np.minimum.reduceat(confidence[low], starts)
        severity = (1 - least) * _lasting(times_s[last] - times_s[first])
        severity[absent[first] & absent[last] & ((first == 0) | (last == len(frames) - 1))] *= 0.1
        for index in np.argsort(-severity)[:count]:
            rows = slice(first[index], last[index] + 1)
            kind = "low confidence" if least[index] < LOW_CONFIDENCE else "least sure"
            places = frames[rows][[0, -1, confidence[rows].argmin()]].tolist()
            kind = "absent" if absent[rows].mean() > 0.5 else kind
            found.append(Doubt(kind, places[0], places[1], places[2], (animal,), float(severity[index])))
    return found


def _lasting(seconds: np.ndarray) -> np.ndarray:
    return (seconds + 0.05) / (seconds + 0.05 + LONG_S)


def _events(results: Results) -> list[Doubt]:
    path = ResultFiles.of(results.path).events
    if is_partial(results.path):
        path = partial_path(path)
    if not path.is_file() or not path.stat().st_size:  # a killed run may not have written its header
        return []
    try:
        events = pd.read_csv(path, dtype={"animals": str}).query("kind in ('identity', 'heading')")
        spans_s, margins = events[["start_s", "end_s"]].to_numpy(float), events["margin"].to_numpy(float)
        raw = [[int(word) for word in text.split()] for text in events["animals"]]
    except (ValueError, KeyError, NameError, AttributeError) as error:
        raise InputError(f"{path}: not as `track` wrote it ({error}); restore or move it") from None
    rows = np.searchsorted(results.times_s, spans_s - 1e-6).clip(max=len(results.frames) - 1)
    # An exchange of identities outlasts its episode.
    shares = np.where(events["kind"] == "identity", 1, _lasting(spans_s[:, 1] - spans_s[:, 0]))
    severities = (2 * calibrated(-margins / 2, (1, 0)) * shares).tolist()
    sources = net_effect(results.edits, results.frames, results.animals)[0][rows[:, 0]]
    return [
        Doubt(
            kind,
            first,
            last,
            (first + last) // 2,
            tuple(np.flatnonzero(np.isin(now, own)).tolist()),
            severity,
        )
        for kind, (first, last), now, own, severity in zip(
            events["kind"], results.frames[rows].tolist(), sources, raw, severities, strict=True
        )
    ]
