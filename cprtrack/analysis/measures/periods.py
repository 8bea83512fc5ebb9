"""The stretches of a trial over which measures are summed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cprtrack.analysis.epochs import Epoch
from cprtrack.analysis.measures.bouts import running_totals
from cprtrack.analysis.measures.movement import ratio
from cprtrack.analysis.measures.track import Clock
from cprtrack.results.table import TIME_PRECISION_S


@dataclass(frozen=True)
class Periods:
    """The arrays have a value for each period. Its times are those of the video. Periods may overlap."""

    clock: Clock
    starts_s: np.ndarray
    ends_s: np.ndarray
    pools: np.ndarray | None = None  # periods with the same number here are summed into that one row

    @classmethod
    def whole(cls, clock: Clock) -> Periods:
        return cls(clock, clock.times_s[:1], np.array([clock.end_s + 2 * TIME_PRECISION_S]))

    @classmethod
    def bins(cls, clock: Clock, bin_s: float) -> Periods:
        """Counted from the first frame. A bin that holds no frame is left out."""
        numbers = np.unique((clock.times_s - clock.times_s[0] + TIME_PRECISION_S) // bin_s)
        starts_s = clock.times_s[0] + numbers * bin_s
        return cls(clock, starts_s, starts_s + bin_s)

    @classmethod
    def of_epochs(cls, clock: Clock, epochs: Sequence[Epoch], pooled: bool = False) -> Periods:
        """If they are `pooled`, there is one row for each name, in the order in which the names come."""
        starts_s, ends_s = clock.times_s[0] + np.array([(epoch.start_s, epoch.end_s) for epoch in epochs]).T
        numbers: dict[str, int] = {}
        pools = np.array([numbers.setdefault(epoch.name, len(numbers)) for epoch in epochs])
        return cls(clock, starts_s, ends_s, pools if pooled else None)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """From (frames, n) to (periods, n)."""
        totals = running_totals(values)
        sums = totals[self.clock.row_at(self.ends_s)] - totals[self.clock.row_at(self.starts_s)]
        if self.pools is None:
            return sums
        pooled = np.zeros((self.pools.max() + 1, sums.shape[1]))
        np.add.at(pooled, self.pools, sums)
        return pooled

    def seconds(self, flags: np.ndarray) -> np.ndarray:
        """For how long the flags are true."""
        return self.sums(self.clock.durations_s[:, None] * flags)

    def means(self, values: np.ndarray) -> np.ndarray:
        """Over the time in which they are known."""
        is_known = np.isfinite(values)
        weighted = np.where(is_known, values, 0) * self.clock.durations_s[:, None]
        return ratio(self.sums(weighted), self.seconds(is_known))

    def latencies_s(self, flags: np.ndarray) -> np.ndarray:
        """From each period's start to its first true flag; NaN if it has none. They must not be pooled."""
        latencies_s = np.full((len(self.starts_s), flags.shape[1]), np.nan)
        for column, own in enumerate(flags.T):
            times_s = np.append(self.clock.times_s[own], np.inf)
            next_s = times_s[np.searchsorted(times_s, self.starts_s - TIME_PRECISION_S)]
            is_within = next_s < self.ends_s - TIME_PRECISION_S
            latencies_s[is_within, column] = np.maximum(next_s - self.starts_s, 0)[is_within]
        return latencies_s
