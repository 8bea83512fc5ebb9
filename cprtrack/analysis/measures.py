"""Measures of behaviour, per animal and time bin. `DEFINITIONS` is what users are told of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cprtrack._util.compiling import kernel
from cprtrack._util.text import unguarded
from cprtrack.analysis.doubts import runs
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import HYSTERESIS, Shape
from cprtrack.pose.algebra import as_complex
from cprtrack.results.table import Results

STEP = 0.05  # body lengths
STILL_SPEED, STILL_S = 0.25, 0.5  # body lengths per second, and seconds
GAP_S, GAP_FRAMES = 1.0, 5  # a frame that lasts longer than both is followed by a gap in the recording
MOST_BINS = 1_000_000  # times the animals
DEFINITIONS = {
    "tracked_s": "Seconds in which the animal was not absent. No other measure counts any other time.",
    "distance": "The length of the centre's path, in the unit. The path has a corner wherever the "
    f"centre has gone {STEP} body lengths from the last one, so jitter adds nothing.",
    "mean_speed": "Distance over tracked_s, in the unit per second.",
    "immobile_s": f"Seconds in bouts of {STILL_S} s or more, under {STILL_SPEED} body lengths per second.",
    "nearest_neighbour": "The mean distance from its centre to the nearest other in its arena, in the unit.",
    "time_s": "Seconds with the chosen point inside the zone. It is empty if the point was never known.",
    "unknown_s": "Seconds in which the point was not known, because the animal was absent or an edit had "
    "flipped it. They count as neither inside nor outside.",
    "entries": "The times that the point came into the zone, or was first seen in it. "
    f"To enter again, it must first be {HYSTERESIS} body lengths outside.",
    "mean_distance": "The mean distance between the centres of all pairs in an arena, in the unit.",
    "polarisation": "The length of the mean heading vector of an arena: from 0, to 1 if all are parallel.",
}


@kernel
def _travelled(places: np.ndarray, present: np.ndarray, times_s: np.ndarray, step: float) -> np.ndarray:
    """The distance from each frame to the next, along a path through the measured `places` (complex).

    It breaks where the animal is not `present`.
    """
    distances, corner = np.zeros(len(places)), -1
    for frame in range(len(places)):
        if not np.isnan(places[frame].real):
            if corner < 0:
                corner = frame
            elif abs(places[frame] - places[corner]) >= step and times_s[frame] > times_s[corner]:
                speed = abs(places[frame] - places[corner]) / (times_s[frame] - times_s[corner])
                for between in range(corner, frame):
                    distances[between] = speed * (times_s[between + 1] - times_s[between])
                corner = frame
        if not present[frame]:
            corner = -1
    return distances


@kernel
def _spacing(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For complex places (frames, A), each one's nearest neighbour, and each frame's mean over the pairs."""
    nearest, mean = np.full(places.shape, np.inf), np.empty(len(places))
    for frame in range(len(places)):
        total, pairs = 0.0, 0.0
        for a in range(places.shape[1]):
            for b in range(a):
                apart = places[frame, a] - places[frame, b]
                gap = np.sqrt(apart.real**2 + apart.imag**2)
                if gap >= 0:
                    nearest[frame, a], nearest[frame, b] = (
                        min(nearest[frame, a], gap),
                        min(nearest[frame, b], gap),
                    )
                    total, pairs = total + gap, pairs + 1
        mean[frame] = total / pairs
    return nearest, mean


@dataclass(frozen=True)
class Measures:
    """Arrays are (frames, animals) unless they say otherwise, and lengths are in `unit`."""

    results: Results
    bin_s: float = 60.0
    px_per_cm: float | None = None

    @property
    def unit(self) -> str:
        return "cm" if self.px_per_cm else "px"

    @cached_property
    def places(self) -> np.ndarray:
        """Complex, in pixels; NaN where absent."""
        return as_complex(self.results.array("x", "y").astype(float))

    @cached_property
    def _square_places(self) -> np.ndarray:
        """As `places`, with x in the unit of y, so that a step is as long in every direction."""
        return self.places.real * self.results.pixel_aspect + 1j * self.places.imag

    @cached_property
    def _lengths_px(self) -> np.ndarray:
        return self.results.table.groupby("animal")["length"].median().fillna(1).to_numpy(float)

    @cached_property
    def _gaps_s(self) -> tuple[np.ndarray, np.ndarray]:
        """(frames,) how long each frame lasts, and whether the recording breaks after it."""
        steps = np.diff(self.results.times_s)
        usual = np.median(steps) if len(steps) else 0.0
        breaks = np.append(steps > max(GAP_S, GAP_FRAMES * usual), True)
        return np.where(breaks, usual, np.append(steps, usual)), breaks

    @cached_property
    def seconds(self) -> np.ndarray:
        """How long each frame lasts; 0 where absent."""
        return self._gaps_s[0][:, None] * np.isfinite(self.places)

    @cached_property
    def distances(self) -> np.ndarray:
        measured = np.where(self.results.has_status("predicted"), np.nan, self._square_places)
        joined, times_s = np.isfinite(self.places) & ~self._gaps_s[1][:, None], self.results.times_s.copy()
        paths = zip(measured.T.copy(), joined.T.copy(), STEP * self._lengths_px, strict=True)
        travelled = [_travelled(places, present, times_s, step) for places, present, step in paths]
        return np.array(travelled).T / (self.px_per_cm or 1)

    @cached_property
    def immobile(self) -> np.ndarray:
        limit = STILL_SPEED * self._lengths_px / (self.px_per_cm or 1)
        slow, elapsed_s = self.distances < limit * self.seconds, np.append(0, self._gaps_s[0].cumsum())
        for own in slow.T:
            bouts = runs(own)
            for start, stop in bouts[np.diff(elapsed_s[bouts])[:, 0] < STILL_S]:
                own[start:stop] = False
        return slow

    @cached_property
    def _groups(self) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Per arena of several animals: their indices, and `_spacing`."""
        arenas = np.array(self.results.arenas)
        members = {name: np.flatnonzero(arenas == name) for name in dict.fromkeys(self.results.arenas)}
        scaled = self._square_places / (self.px_per_cm or 1)
        return {
            name: (own, *_spacing(scaled[:, own].copy())) for name, own in members.items() if len(own) > 1
        }

    @cached_property
    def _bins(self) -> tuple[np.ndarray, pd.DataFrame]:
        """The first frame of each bin that has any, and its times. Bins count from the first frame."""
        times_s = self.results.times_s
        numbers, firsts = np.unique((times_s - times_s[0] + 1e-6) // self.bin_s, return_index=True)
        if len(numbers) * self.results.animals > MOST_BINS:
            raise InputError(
                f"bins of {self.bin_s:g} s give more than {MOST_BINS:,} rows; choose longer ones"
            )
        starts_s = times_s[0] + numbers * self.bin_s
        ends_s = np.minimum(starts_s + self.bin_s, times_s[-1] + self._gaps_s[0][-1])
        return firsts, pd.DataFrame({"start_s": starts_s, "end_s": ends_s})

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._bins[0], axis=0, dtype=float)

    def _means(self, values: np.ndarray) -> np.ndarray:
        """Over time, of values (frames, n) where they are finite."""
        weights = self._gaps_s[0][:, None] * np.isfinite(values)
        return _ratio(self._sums(np.where(weights > 0, values, 0) * weights), self._sums(weights))

    def _tidy(self, keys: Mapping[str, object], columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """A row for each key and bin, from columns (bins, keys)."""
        table = pd.DataFrame(keys).merge(self._bins[1], how="cross")
        return table.assign(**{name: values.T.ravel() for name, values in columns.items()})

    def _of_animals(self) -> dict[str, object]:
        return {"arena": self.results.arenas, "animal": range(self.results.animals)}

    def by_animal(self) -> pd.DataFrame:
        tracked_s, nearest = self._sums(self.seconds), np.full(self.places.shape, np.nan)
        for members, gaps, _ in self._groups.values():
            nearest[:, members] = gaps
        unseen = np.where(tracked_s > 0, 0, np.nan)
        columns = {
            "tracked_s": tracked_s,
            "distance": self._sums(self.distances) + unseen,
            "mean_speed": _ratio(self._sums(self.distances), tracked_s),
            "immobile_s": self._sums(self.seconds * self.immobile) + unseen,
            "nearest_neighbour": self._means(nearest),
        }
        return self._tidy(self._of_animals(), columns).assign(unit=self.unit)

    def by_group(self) -> pd.DataFrame:
        headings = np.exp(1j * np.radians(self.results.array("heading_deg")[..., 0].astype(float)))
        apart, aligned = np.empty((2, len(headings), len(self._groups)))
        for index, (members, _, mean) in enumerate(self._groups.values()):
            count = np.isfinite(headings[:, members]).sum(axis=1)
            apart[:, index] = mean
            aligned[:, index] = _ratio(np.abs(np.nansum(headings[:, members], axis=1)), count * (count > 1))
        columns = {"mean_distance": self._means(apart), "polarisation": self._means(aligned)}
        return self._tidy({"arena": list(self._groups)}, columns).assign(unit=self.unit)

    def by_zone(self, zones: Mapping[str, Shape], point: str | None = None) -> pd.DataFrame:
        """`point` names a keypoint to use in place of the centre."""
        places, tables = self.places if point is None else self._point(point), []
        frame_s = self._gaps_s[0][:, None]
        never_known = self._sums(np.isfinite(places)) == 0
        for name, shape in zones.items():
            depths = shape.depth(places.real, places.imag)
            # In, clearly out, or as it last was.
            known = np.select([depths >= 0, depths < -HYSTERESIS * self._lengths_px], [1, 0], np.nan)
            entered = np.diff(pd.DataFrame(known).ffill().fillna(0).to_numpy(), axis=0, prepend=0) > 0
            columns = {
                "time_s": np.where(never_known, np.nan, self._sums(frame_s * (depths >= 0))),
                "entries": np.where(never_known, np.nan, self._sums(entered)),
                "unknown_s": self._sums(frame_s * ~np.isfinite(places)),
            }
            tables.append(
                self._tidy(self._of_animals() | {"zone": name, "point": point or "centre"}, columns)
            )
        return pd.concat(tables).astype({"entries": "Int64"}) if tables else pd.DataFrame()

    def _point(self, name: str) -> np.ndarray:
        names, points = self.results.points()
        folded = [unguarded(own).casefold() for own in names]
        if name.casefold() not in folded:
            raise InputError(f"{self.results.path}: has no point {name!r}; use one of {', '.join(names)}")
        return as_complex(points[:, :, folded.index(name.casefold())])


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)
