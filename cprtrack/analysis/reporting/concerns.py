"""What went badly in the run that made a result."""

import numpy as np

from cprtrack.analysis.measures.bouts import Bouts
from cprtrack.analysis.measures.trial import Measures
from cprtrack.errors import InputError
from cprtrack.records import Poses, Status
from cprtrack.results.concerns import (
    Circumstances,
    concerns_of,
    is_about_a_long_loss,
    long_loss,
    span_text,
    subject_of,
)
from cprtrack.results.coverage import LONG_LOSS_S, Coverage
from cprtrack.results.table import Results
from cprtrack.tracking.recipe import Recipe


def concerns_of_trials(results: Results, recipe: Recipe, trials: list[Measures]) -> list[str]:
    """The run knew nothing of a trial's span or of hidden zones. With those, the trials tell the losses."""
    concerns = concerns_about(results)
    if not (recipe.start_s == "auto" or recipe.hidden_zones or recipe.duration_s or recipe.until_zone):
        return concerns
    others = [concern for concern in concerns if not is_about_a_long_loss(concern)]
    return others + _long_losses(trials, results.animals)


def _long_losses(trials: list[Measures], animal_count: int) -> list[str]:
    """One sentence, if there are any. What a person has marked as wrong is no loss."""
    spans_s: list[tuple[float, float]] = []
    lost_animals: set[int] = set()
    for trial in trials:
        track = trial.track
        losses = Bouts.where(~trial.is_located & ~track.is_marked_wrong).lasting(LONG_LOSS_S, track.clock)
        spans_s += zip(track.clock.times_s[losses.firsts], losses.ends_s(track.clock), strict=True)
        lost_animals.update(track.animals[losses.animals].tolist())
    if not spans_s:
        return []
    start_s, end_s = max(spans_s, key=lambda span: span[1] - span[0])
    subject = subject_of([str(animal) for animal in sorted(lost_animals)], animal_count)
    return [long_loss(subject, span_text(start_s, end_s))]


def concerns_about(results: Results) -> list[str]:
    """Those of its record. For a result that has none on record, they are worked out from the rows."""
    stored = results.record.get("concerns")
    if stored is None:
        return _from_rows(results)
    if not (isinstance(stored, list) and all(isinstance(concern, str) for concern in stored)):
        raise InputError(
            f"{results.path}: the concerns in its record are not a list of texts; restore the record"
        )
    return stored


def _from_rows(results: Results) -> list[str]:
    coverage = Coverage(results.animals)
    statuses = np.where(results.has_status("tracked", "contact"), Status.TRACKED, Status.ABSENT)
    places = results.array("x", "y")  # the rest of a pose plays no part
    confidences = results.column("confidence")
    for frame, time_s in enumerate(results.times_s.tolist()):
        coverage.add(Poses(frame, time_s, places[frame], statuses[frame], confidences[frame]))
    circumstances = Circumstances(
        model_is_given=bool(results.settings.get("model")),
        arena_names=results.arenas if any(results.arenas) else (),
    )
    return concerns_of(coverage, circumstances, results.record.get("dropped_frames", 0))
