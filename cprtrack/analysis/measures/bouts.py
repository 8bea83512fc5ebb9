"""A behaviour is a list of bouts, each with a start and an end."""

from dataclasses import dataclass, field, replace

import numpy as np

from cprtrack.analysis.measures.track import Clock
from cprtrack.results.table import TIME_PRECISION_S


@dataclass(frozen=True)
class Bouts:
    """Each array has a value for each bout. They are in order of animal, and then of time."""

    animals: np.ndarray  # as columns of the track
    firsts: np.ndarray  # the row in which it starts
    stops: np.ndarray  # the row after its last
    details: dict[str, np.ndarray] = field(default_factory=dict)  # such as the angle of a turn

    @classmethod
    def where(cls, flags: np.ndarray, clock: Clock | None = None) -> Bouts:
        """Each run of true flags. With a `clock`, a gap in the recording also ends a run."""
        goes_on = flags[1:] & flags[:-1]
        if clock is not None:
            goes_on &= ~clock.gap_follows[:-1, None]
        none = np.zeros((1, flags.shape[1]), bool)
        animals, firsts = np.nonzero((flags & ~np.vstack([none, goes_on])).T)
        _, lasts = np.nonzero((flags & ~np.vstack([goes_on, none])).T)
        return cls(animals, firsts, lasts + 1)

    @classmethod
    def joined(cls, parts: list[Bouts]) -> Bouts:
        """The parts must have the same details."""
        whole = cls(
            np.concatenate([part.animals for part in parts]),
            np.concatenate([part.firsts for part in parts]),
            np.concatenate([part.stops for part in parts]),
            {name: np.concatenate([part.details[name] for part in parts]) for name in parts[0].details},
        )
        return whole.only(np.lexsort((whole.firsts, whole.animals)))

    def only(self, chosen: np.ndarray) -> Bouts:
        details = {name: values[chosen] for name, values in self.details.items()}
        return Bouts(self.animals[chosen], self.firsts[chosen], self.stops[chosen], details)

    def lasting(self, min_s: float, clock: Clock) -> Bouts:
        return self.only(self.durations_s(clock) >= min_s - 2 * TIME_PRECISION_S)

    def with_details(self, **details: np.ndarray) -> Bouts:
        return replace(self, details=self.details | details)

    def durations_s(self, clock: Clock) -> np.ndarray:
        return self.ends_s(clock) - clock.times_s[self.firsts]

    def ends_s(self, clock: Clock) -> np.ndarray:
        return clock.times_s[self.stops - 1] + clock.durations_s[self.stops - 1]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of values (frames, animals), over each bout."""
        totals = running_totals(values)
        return totals[self.stops, self.animals] - totals[self.firsts, self.animals]

    def flags(self, shape: tuple[int, ...]) -> np.ndarray:
        """(frames, animals): whether any bout is going on."""
        frames, animals = shape
        changes = np.zeros((frames + 1, animals), int)
        np.add.at(changes, (self.firsts, self.animals), 1)
        np.add.at(changes, (self.stops, self.animals), -1)
        return changes[:-1].cumsum(axis=0) > 0


@dataclass(frozen=True)
class Behaviour:
    bouts: Bouts
    is_known: np.ndarray  # (frames, animals): whether it could be told if the animal was doing this


def running_totals(values: np.ndarray) -> np.ndarray:
    """(frames + 1, n): the sum of values (frames, n) before each row."""
    totals = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, out=totals[1:])
    return totals
