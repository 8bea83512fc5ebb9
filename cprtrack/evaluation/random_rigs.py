"""Track a random simulated rig with no help, and judge whether the run invented anything."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from cprtrack.errors import InputError
from cprtrack.pose.algebra import X, Y
from cprtrack.results.reader import PoseCsv
from cprtrack.simulate.random_rig import Rig
from cprtrack.tracking.run import track

RADIUS_LENGTHS = 0.4  # a row that is further than this from every animal is invented
MAX_INVENTED_SHARE = 0.05
MIN_FOUND_SHARE = 0.5


@dataclass(frozen=True)
class Verdict:
    """A run that invents nothing, but leaves most of the animals' rows empty, has "missed"."""

    outcome: Literal["right", "missed", "refused", "wrong"]
    detail: str


def track_and_judge(rig: Rig, output: Path) -> Verdict:
    """Track it as a user would, who knows only the species and the number of animals."""
    try:
        track(rig, output, species=rig.scenario.species, animals=rig.scenario.animals, overwrite=True)
    except InputError as error:
        return Verdict("refused", str(error))
    return judge(rig, output)


def judge(rig: Rig, poses: Path) -> Verdict:
    rows = PoseCsv(poses)
    measured = np.flatnonzero(np.isin(rows.statuses(), ["tracked", "contact"]))
    frames = rows.numbers("frame", measured).astype(int)
    places = rows.numbers("x", measured) + 1j * rows.numbers("y", measured)
    true_places = rig.poses[frames, :, X] + 1j * rig.poses[frames, :, Y]
    is_near = np.abs(true_places - places[:, None]) <= RADIUS_LENGTHS * rig.scenario.length_px
    is_on_animal = is_near.any(axis=1)

    invented_share = np.count_nonzero(~is_on_animal) / rows.row_count
    found_share = np.count_nonzero(is_on_animal) / rows.row_count
    detail = f"{found_share:.0%} of rows on an animal, {invented_share:.0%} invented"
    if invented_share > MAX_INVENTED_SHARE:
        return Verdict("wrong", detail)
    if rig.plan.has_animals and found_share < MIN_FOUND_SHARE:
        return Verdict("missed", detail)
    return Verdict("right", detail)
