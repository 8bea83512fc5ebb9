"""What went badly in the run that made a result."""

import numpy as np

from cprtrack.errors import InputError
from cprtrack.records import Poses, Status
from cprtrack.results.concerns import Circumstances, concerns_of
from cprtrack.results.coverage import Coverage
from cprtrack.results.table import Results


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
