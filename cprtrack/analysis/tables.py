"""Tables of measures, with a row per time bin. `DEFINITIONS` is what users are told of each column."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cprtrack.analysis.measures import (
    MAX_IMMOBILE_LENGTHS_PER_S,
    MIN_IMMOBILE_BOUT_S,
    MIN_POSITION_STEP_PX,
    MIN_STEP_LENGTHS,
    Measures,
)
from cprtrack.errors import InputError
from cprtrack.imaging.zones import EXIT_MARGIN_LENGTHS
from cprtrack.results.table import TIME_PRECISION_S

WHOLE_RECORDING_S = 1e12  # a bin that is longer than any recording
MAX_ROWS = 1_000_000  # bins times animals

DEFINITIONS = {
    "tracked_s": "Seconds in which the animal was not absent. No other measure counts any other time.",
    "distance": "The length of the centre's path, in the unit. The path has a corner wherever the "
    f"centre has gone {MIN_STEP_LENGTHS} body lengths from the last one, so jitter adds nothing. "
    f"For an animal with only a position, that step is at least {MIN_POSITION_STEP_PX:g} px.",
    "mean_speed": "Distance over tracked_s, in the unit per second.",
    "immobile_s": f"Seconds in bouts of {MIN_IMMOBILE_BOUT_S} s or more, "
    f"under {MAX_IMMOBILE_LENGTHS_PER_S} body lengths per second. It is empty if no length is known.",
    "nearest_neighbour": "The mean distance from its centre to the nearest other in its arena, in the unit.",
    "time_s": "Seconds with the chosen point inside the zone. It is empty if the point was never known.",
    "unknown_s": "Seconds in which the point was not known, because the animal was absent, the point was "
    "not found or an edit had flipped it. They count as neither inside nor outside.",
    "entries": "The times that the point came into the zone, or was first seen in it. To enter again, it "
    f"must first be seen outside by {EXIT_MARGIN_LENGTHS} of the animal's length in that frame.",
    "mean_distance": "The mean distance between the centres of all pairs in an arena, in the unit.",
    "polarisation": "The length of the mean heading vector of an arena: from 0, to 1 if all are parallel.",
}


class _Bins:
    """Stretches of `bin_s`, counted from the first frame. A bin that holds no frame is left out."""

    def __init__(self, measures: Measures, bin_s: float):
        times_s = measures.results.times_s
        bin_of_frame = (times_s - times_s[0] + TIME_PRECISION_S) // bin_s
        numbers, self._first_frames = np.unique(bin_of_frame, return_index=True)
        if len(numbers) * measures.results.animals > MAX_ROWS:
            raise InputError(f"bins of {bin_s:g} s give more than {MAX_ROWS:,} rows; choose longer ones")
        self._durations_s = measures.frame_durations_s[:, None]

        starts_s = times_s[0] + numbers * bin_s
        recording_end_s = times_s[-1] + measures.frame_durations_s[-1]
        ends_s = np.minimum(starts_s + bin_s, recording_end_s)
        self._times = pd.DataFrame({"start_s": starts_s, "end_s": ends_s})

    def sums(self, values: np.ndarray) -> np.ndarray:
        """From (frames, n) to (bins, n)."""
        return np.add.reduceat(values, self._first_frames, axis=0, dtype=float)

    def seconds(self, flags: np.ndarray) -> np.ndarray:
        """(bins, n): for how long the flags (frames, n) are true."""
        return self.sums(self._durations_s * flags)

    def means(self, values: np.ndarray) -> np.ndarray:
        """(bins, n): the mean of values (frames, n) over the time in which they are finite."""
        weights = self._durations_s * np.isfinite(values)
        weighted = np.where(weights > 0, values, 0) * weights
        return _ratio(self.sums(weighted), self.sums(weights))

    def table(self, keys: Mapping[str, object], columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """A row for each of n things and each bin. `keys` name the things, and `columns` are (bins, n)."""
        table = pd.DataFrame(keys).merge(self._times, how="cross")
        for name, values in columns.items():
            table[name] = values.T.ravel()
        return table


def by_animal(measures: Measures, bin_s: float = WHOLE_RECORDING_S) -> pd.DataFrame:
    """A row per animal and bin. Its measures are empty if the animal was absent throughout."""
    bins = _Bins(measures, bin_s)
    nearest_neighbour = np.full(measures.places.shape, np.nan)
    for group in measures.groups.values():
        nearest_neighbour[:, group.animals] = group.nearest_neighbour

    tracked_s = bins.sums(measures.tracked_s)
    distance = bins.sums(measures.distances)
    immobile_s = bins.sums(measures.tracked_s * measures.immobile)
    has_length = np.isfinite(measures.usual_lengths_px)
    columns = {
        "tracked_s": tracked_s,
        "distance": np.where(tracked_s > 0, distance, np.nan),
        "mean_speed": _ratio(distance, tracked_s),
        "immobile_s": np.where((tracked_s > 0) & has_length, immobile_s, np.nan),
        "nearest_neighbour": bins.means(nearest_neighbour),
    }
    return bins.table(_animal_keys(measures), columns).assign(unit=measures.unit)


def by_group(measures: Measures, bin_s: float = WHOLE_RECORDING_S) -> pd.DataFrame:
    """A row per bin and arena of several animals."""
    bins = _Bins(measures, bin_s)
    shape = (len(measures.places), len(measures.groups))
    mean_distance = np.empty(shape)
    polarisation = np.empty(shape)
    for index, group in enumerate(measures.groups.values()):
        mean_distance[:, index] = group.mean_distance
        polarisation[:, index] = group.polarisation
    columns = {"mean_distance": bins.means(mean_distance), "polarisation": bins.means(polarisation)}
    return bins.table({"arena": list(measures.groups)}, columns).assign(unit=measures.unit)


def by_zone(measures: Measures, bin_s: float = WHOLE_RECORDING_S) -> pd.DataFrame:
    """A row per zone, animal and bin."""
    bins = _Bins(measures, bin_s)
    known = np.isfinite(measures.point_places)
    never_known = bins.sums(known) == 0
    unknown_s = bins.seconds(~known)

    tables = []
    for name, visits in measures.zone_visits.items():
        keys = _animal_keys(measures) | {"zone": name, "point": measures.point or "centre"}
        columns = {
            "time_s": np.where(never_known, np.nan, bins.seconds(visits.inside)),
            "entries": np.where(never_known, np.nan, bins.sums(visits.entered)),
            "unknown_s": unknown_s,
        }
        tables.append(bins.table(keys, columns))
    if not tables:
        return pd.DataFrame()
    return pd.concat(tables).astype({"entries": "Int64"})  # whole numbers that may be empty


def _animal_keys(measures: Measures) -> dict[str, object]:
    return {"arena": measures.results.arenas, "animal": range(measures.results.animals)}


def _ratio(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """NaN where the denominator is 0."""
    return numerators / np.where(denominators > 0, denominators, np.nan)
