"""How well one result was tracked."""

from dataclasses import dataclass

import numpy as np

from cprtrack.analysis.measures.trial import Measures
from cprtrack.results.concerns import is_about_some_animals, listed
from cprtrack.results.table import Results

HIGH_CONFIDENCE = 0.9
GOOD, DOUBTFUL, FAILED, LEFT_OUT = "good", "doubtful", "failed", "left out"
# Of a trial. These are rules of thumb.
MIN_LOCATED_SHARE = 0.9
MIN_LOCATED_SHARE_TO_COMPARE = 0.5


@dataclass(frozen=True)
class Quality:
    """A result's row in the page's table of quality."""

    animals: int
    seconds: float  # of its longest trial
    located_percent: float  # of the trials' rows, those in which the animal was measured or hidden
    contact_percent: float
    mean_confidence: float | None  # of the measured rows; None if there are none
    high_confidence_percent: float | None  # likewise
    identity_accuracy: float | None  # the tracker's estimate, before any edit; None if it made none
    edits: int
    finished: bool


def quality_of(results: Results, trials: list[Measures]) -> Quality:
    measured = results.has_status("tracked", "contact")
    mean_confidence = None
    high_confidence_percent = None
    if measured.any():
        confidences = results.column("confidence")[measured]
        mean_confidence = float(confidences.mean())
        high_confidence_percent = 100 * float(np.mean(confidences >= HIGH_CONFIDENCE))
    clocks = [trial.track.clock for trial in trials]
    return Quality(
        animals=results.animals,
        seconds=max((clock.end_s - clock.times_s[0] for clock in clocks), default=0.0),
        located_percent=100 * float(np.mean([trial.is_located.mean() for trial in trials] or 0)),
        contact_percent=100 * results.has_status("contact").mean(),
        mean_confidence=mean_confidence,
        high_confidence_percent=high_confidence_percent,
        identity_accuracy=results.record.get("identity_accuracy"),
        edits=sum(edit.kind != "checked" for edit in results.edits),
        finished=results.record.get("finished", True),
    )


def doubts_about(trials: dict[str, Measures | None]) -> list[str]:
    """What a reader should know of the trials of one video, which are given by their arenas' names."""
    arenas_by_doubt: dict[str, list[str]] = {}
    for arena, trial in trials.items():
        for doubt in _doubts_about_one(trial):
            arenas_by_doubt.setdefault(doubt, []).append(arena)
    return [
        f"in {listed(arenas)}, {doubt}" if any(arenas) else doubt for doubt, arenas in arenas_by_doubt.items()
    ]


def grades_of(trials: dict[str, Measures | None], concerns: list[str], warnings: list[str]) -> dict[str, str]:
    """By arena. The warnings are about the whole video, but one well's concern casts no doubt on another."""
    of_all = [concern for concern in concerns if len(trials) == 1 or not is_about_some_animals(concern)]
    return {arena: _grade_of(trial, bool(warnings or of_all)) for arena, trial in trials.items()}


def _grade_of(trial: Measures | None, video_is_doubtful: bool) -> str:
    if trial is None or trial.is_located.mean() < MIN_LOCATED_SHARE_TO_COMPARE:
        return FAILED
    return DOUBTFUL if video_is_doubtful or _doubts_about_one(trial) else GOOD


def _doubts_about_one(trial: Measures | None) -> list[str]:
    if trial is None:
        return ["the trial never began, as no animal was found from its start on"]
    doubts = []
    if trial.is_located.mean() < MIN_LOCATED_SHARE_TO_COMPARE:
        doubts.append("the animals were not located for most of the trial, so it is in no comparison")
    elif trial.is_located.mean(axis=0).min() < MIN_LOCATED_SHARE:
        doubts.append(f"an animal was located for under {MIN_LOCATED_SHARE:.0%} of the trial")
    if trial.is_cut_short:
        doubts.append("the video ends before the trial's set time")
    return doubts
