"""The rows that one arena's trial adds to each table of a report (docs/studies.md)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cprtrack._util.formulas import evaluate, names_in
from cprtrack.analysis.epochs import Epoch
from cprtrack.analysis.measures import summary
from cprtrack.analysis.measures.bouts import Bouts
from cprtrack.analysis.measures.periods import Periods
from cprtrack.analysis.measures.shoals import mean_of_several
from cprtrack.analysis.measures.summary import Columns
from cprtrack.analysis.measures.trial import Measures
from cprtrack.errors import InputError
from cprtrack.tracking.measuring import Measuring

MAX_ROWS = 1_000_000  # Excel takes few more
MIN_SHOAL = 3  # animals, for a table with a row per frame
# What the table of trials also gives for all the epochs of one name together.
POOLED_COLUMNS = ("distance", "mean_speed", "freezing_s", "freezing_share", "swim_bouts", "polarisation")


class ArenaTables:
    """Each public method gives a table, whose first columns say whose rows they are."""

    def __init__(self, measures: Measures, recipe: Measuring, epochs: Sequence[Epoch] = ()):
        self._measures = measures
        self._recipe = recipe
        self._epochs = epochs
        self._track = measures.track
        self._clock = measures.track.clock
        self.unmet_needs: list[str] = []  # of the indices, once `by_trial` has run
        self._bins = Periods.bins(self._clock, recipe.bin_s)

    @property
    def bin_count(self) -> int:
        return len(self._bins.starts_s)

    def by_trial(self) -> pd.DataFrame:
        whole = Periods.whole(self._clock)
        times = self._times_of(whole)
        duration_s = (times["end_s"] - times["start_s"])[:, None]
        columns = {"duration_s": duration_s} | self._all_measures(whole)
        if self._recipe.alternation:
            _extend(columns, summary.of_alternation(self._measures, self._recipe.alternation))
        _extend(columns, self._pooled_epochs())
        for name, formula in self._recipe.formulas().items():
            missing = [needed for needed in names_in(formula) if needed not in columns]
            if missing:
                self.unmet_needs.append(
                    f"{name} is empty: it needs {missing[0]}, which is not measured. Give its zone or epoch."
                )
            _extend(columns, {name: np.array(np.nan) if missing else evaluate(formula, columns)})
        return self._of_animals(times, columns)

    def by_epoch(self) -> pd.DataFrame:
        if not self._epochs:
            return pd.DataFrame()
        periods = Periods.of_epochs(self._clock, self._epochs)
        names = pd.Series([epoch.name for epoch in self._epochs])
        keys = {"epoch": names.to_numpy(), "repeat": names.groupby(names).cumcount().to_numpy() + 1}
        times = {"start_s": periods.starts_s, "end_s": periods.ends_s}
        return self._of_animals(keys | times, self._all_measures(periods))

    def by_animal(self) -> pd.DataFrame:
        columns = summary.of_animals(self._measures, self._bins)
        columns.setdefault("nearest_neighbour", np.array(np.nan))  # this table always has it
        return self._of_animals(self._bin_times, columns)

    def by_zone(self) -> pd.DataFrame:
        tables = []
        for name, use in self._measures.zones.items():
            keys = {"zone": np.full(self.bin_count, name), "point": np.full(self.bin_count, use.point)}
            columns = summary.of_zone(self._measures, use, self._bins)
            tables.append(self._of_animals(keys | self._bin_times, columns))
        return _joined(tables)

    def by_group(self) -> pd.DataFrame:
        columns = {
            name: values[:, 0] for name, values in summary.of_shoal(self._measures, self._bins).items()
        }
        return pd.DataFrame({"arena": self._track.arena} | self._bin_times | columns if columns else {})

    def by_frame(self) -> pd.DataFrame:
        shoal = self._measures.shoal
        if shoal is None or len(self._track.animals) < MIN_SHOAL:
            return pd.DataFrame()
        keys = {"arena": self._track.arena, "frame": self._clock.frames, "time_s": self._clock.times_s}
        means = {"nearest_neighbour": mean_of_several(shoal.nearest_neighbour)}
        return pd.DataFrame(keys | shoal._asdict() | means)

    def visits(self) -> pd.DataFrame:
        tables = []
        for name, use in self._measures.zones.items():
            visits = use.visits()
            time_s = visits.sums(self._clock.durations_s[:, None] * use.is_inside)
            tables.append(self._of_bouts({"zone": name}, visits.with_details(time_s=time_s)))
        table = _joined(tables)
        return table.sort_values(["animal", "start_s"], kind="stable") if len(table) else table

    def bouts(self) -> pd.DataFrame:
        behaviours = self._measures.behaviours.items()
        return _joined([self._of_bouts({"behaviour": name}, found.bouts) for name, found in behaviours])

    @property
    def _bin_times(self) -> Columns:
        times = self._times_of(self._bins)
        return times | {"trial_s": (times["start_s"] - self._clock.times_s[0]).round(6)}

    def _times_of(self, periods: Periods) -> Columns:
        return {"start_s": periods.starts_s, "end_s": np.minimum(periods.ends_s, self._clock.end_s)}

    def _all_measures(self, periods: Periods) -> Columns:
        columns = summary.of_animals(self._measures, periods) | summary.of_shoal(self._measures, periods)
        for zone, use in self._measures.zones.items():
            of_zone = summary.of_zone(self._measures, use, periods)
            _extend(columns, {f"{zone}_{name}": values for name, values in of_zone.items()})
        return columns

    def _pooled_epochs(self) -> Columns:
        if not self._epochs:
            return {}
        columns = self._all_measures(Periods.of_epochs(self._clock, self._epochs, pooled=True))
        wanted = [*POOLED_COLUMNS, *(f"{zone}_share" for zone in self._measures.zones)]
        names = dict.fromkeys(epoch.name for epoch in self._epochs)
        return {
            f"{column}_during_{name}": columns[column][row : row + 1]
            for row, name in enumerate(names)
            for column in wanted
            if column in columns
        }

    def _of_animals(self, periods: Mapping[str, np.ndarray], columns: Columns) -> pd.DataFrame:
        """A row per animal and period. `periods` describe those, each with an array (periods,)."""
        animals = self._track.animals
        shape = (len(periods["start_s"]), len(animals))
        table = {"arena": self._track.arena, "animal": animals.repeat(shape[0])}
        table |= {name: np.tile(values, len(animals)) for name, values in periods.items()}
        _extend(table, {name: np.broadcast_to(values, shape).T.ravel() for name, values in columns.items()})
        return pd.DataFrame(table)

    def _of_bouts(self, kind: dict[str, str], bouts: Bouts) -> pd.DataFrame:
        clock = self._clock
        durations_s = bouts.durations_s(clock)
        was_mostly_seen = bouts.sums(self._measures.tracked_s) >= durations_s / 2
        columns = {
            "start_s": clock.times_s[bouts.firsts],
            "end_s": bouts.ends_s(clock),
            "trial_s": clock.times_s[bouts.firsts] - clock.times_s[0],
            "duration_s": durations_s,
            "distance": np.where(was_mostly_seen, bouts.sums(self._measures.distances), np.nan),
        }
        whose = {"arena": self._track.arena, "animal": self._track.animals[bouts.animals]}
        return pd.DataFrame(whose | kind | columns | bouts.details)


def _extend[Value](columns: dict[str, Value], more: Mapping[str, Value]) -> None:
    for name, values in more.items():
        if name in columns:
            raise InputError(f"two measures would be called {name}; rename that zone, epoch or index")
        columns[name] = values


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
