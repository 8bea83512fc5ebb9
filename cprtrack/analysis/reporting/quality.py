"""How well one result was tracked."""

from dataclasses import dataclass

import numpy as np

from cprtrack.analysis.measures.trial import Measures
from cprtrack.results.concerns import listed
from cprtrack.results.table import Results

HIGH_CONFIDENCE = 0.9
MIN_LOCATED_SHARE = 0.9  # of a trial; a rule of thumb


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
        edits=len(results.edits),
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


def _doubts_about_one(trial: Measures | None) -> list[str]:
    if trial is None:
        return ["the trial never began, as no animal was found from its start on"]
    doubts = []
    if trial.is_located.mean(axis=0).min() < MIN_LOCATED_SHARE:
        doubts.append(f"an animal was located for under {MIN_LOCATED_SHARE:.0%} of the trial")
    if trial.is_cut_short:
        doubts.append("the video ends before the trial's set time")
    return doubts
