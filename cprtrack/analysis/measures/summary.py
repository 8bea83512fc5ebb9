"""Sum a trial's measures over periods. Each result is (periods, animals), and NaN if it was not measured."""

from collections.abc import Sequence

import numpy as np

from cprtrack.analysis.measures.bouts import Behaviour, Bouts
from cprtrack.analysis.measures.movement import ratio
from cprtrack.analysis.measures.periods import Periods
from cprtrack.analysis.measures.trial import Measures
from cprtrack.analysis.measures.zones import ZoneUse

Columns = dict[str, np.ndarray]
PERCENT = 100


def of_animals(measures: Measures, periods: Periods) -> Columns:
    tracked_s = periods.sums(measures.tracked_s)
    distance = periods.sums(measures.distances)
    columns = {
        "tracked_s": tracked_s,
        "distance": np.where(tracked_s > 0, distance, np.nan),
        "mean_speed": ratio(distance, tracked_s),
    }
    for name, behaviour in measures.behaviours.items():
        columns |= _of_behaviour(name, behaviour, periods)
    if "swim" in measures.behaviours:
        columns |= _of_swim_bouts(measures.behaviours["swim"], periods)
    if measures.shoal is not None:
        columns["nearest_neighbour"] = periods.means(measures.shoal.nearest_neighbour)
    return columns


def of_shoal(measures: Measures, periods: Periods) -> Columns:
    """These are (periods, 1), as they belong to the whole arena."""
    shoal = measures.shoal
    if shoal is None:
        return {}
    names = ("mean_distance", "polarisation", "rotation")
    return {name: periods.means(getattr(shoal, name)[:, None]) for name in names}


def of_zone(measures: Measures, use: ZoneUse, periods: Periods) -> Columns:
    known_s = periods.seconds(use.is_known)
    time_s = periods.seconds(use.is_inside)
    has_entered = use.has_entered
    columns = {
        "time_s": time_s,
        "share": ratio(time_s, known_s),
        "entries": periods.sums(has_entered),
        "distance": periods.sums(measures.distances * use.is_inside),
    }
    if periods.pools is None:
        columns["latency_s"] = periods.latencies_s(has_entered)
    # The path of a hidden animal is not known.
    was_mostly_seen = periods.sums(measures.tracked_s * use.is_inside) >= time_s / 2
    columns["distance"] = np.where(was_mostly_seen, columns["distance"], np.nan)
    was_known = periods.sums(use.is_known) > 0
    columns = {name: np.where(was_known, values, np.nan) for name, values in columns.items()}
    return columns | {"unknown_s": periods.seconds(~use.is_known)}


def of_alternation(measures: Measures, arms: Sequence[str]) -> Columns:
    """Over the whole trial. An alternation is a run of entries that takes in each of the arms once."""
    uses = [measures.zones[arm] for arm in arms]
    entered = np.stack([use.has_entered for use in uses], axis=-1)
    animals = entered.shape[1]
    entries = np.full((1, animals), np.nan)
    percents = np.full((1, animals), np.nan)
    for animal in range(animals):
        if not all(use.is_known[:, animal].any() for use in uses):
            continue
        _, order = np.nonzero(entered[:, animal])
        entries[0, animal] = len(order)
        runs = [order[first : first + len(arms)] for first in range(len(order) - len(arms) + 1)]
        if runs:
            percents[0, animal] = PERCENT * np.mean([len(set(run)) == len(arms) for run in runs])
    return {"arm_entries": entries, "alternation_percent": percents}


def _of_behaviour(name: str, behaviour: Behaviour, periods: Periods) -> Columns:
    shape = behaviour.is_known.shape
    known_s = periods.seconds(behaviour.is_known)
    seconds = periods.seconds(behaviour.bouts.flags(shape))
    columns = {f"{name}_s": seconds, f"{name}_bouts": periods.sums(_at_starts(behaviour.bouts, 1, shape))}
    if name == "freezing":
        columns["freezing_share"] = ratio(seconds, known_s)
    return {column: np.where(known_s > 0, values, np.nan) for column, values in columns.items()}


def _of_swim_bouts(swim: Behaviour, periods: Periods) -> Columns:
    """The means over the bouts that start in each period."""
    bouts = swim.bouts
    shape = swim.is_known.shape
    values_by_column = {
        "swim_duration_s": bouts.durations_s(periods.clock),
        "swim_interval_s": bouts.details["interval_s"],
        "swim_turn_deg": np.abs(bouts.details["turn_deg"]),
        "tail_beat_hz": bouts.details["tail_beat_hz"],
        "tail_amplitude_deg": bouts.details["tail_amplitude_deg"],
    }
    return {
        column: ratio(
            periods.sums(_at_starts(bouts, np.nan_to_num(values), shape)),
            periods.sums(_at_starts(bouts, np.isfinite(values), shape)),
        )
        for column, values in values_by_column.items()
    }


def _at_starts(bouts: Bouts, values: np.ndarray | int, shape: tuple[int, ...]) -> np.ndarray:
    """(frames, animals), with each bout's value in the frame in which it starts."""
    placed = np.zeros(shape)
    np.add.at(placed, (bouts.firsts, bouts.animals), values)
    return placed
