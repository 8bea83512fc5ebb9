"""Sort the regions of a guess into animals and other things.

Sizes are areas, counted in animals, unless their names say otherwise. The numbers are empirical.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.detectors.discovery.regions import Regions, measure_regions
from cprtrack.detectors.discovery.sample import Grid
from cprtrack.imaging.arenas import OUTSIDE
from cprtrack.imaging.grids import to_cells
from cprtrack.pose.species import Species

MIN_ANIMAL_SIZE = 0.4
MAX_EXCESS_SIZE = 0.9  # a region that is so much larger than all the animals together is something else
MIN_SIGHTINGS = 2

# Estimating one animal's area.
STRONG_MASS_QUANTILE = 0.92  # a high one, since the animal may be hidden in most frames
MIN_MASS_SHARE = 0.25  # of that quantile, for a region to count
SAME_AREA = 0.25  # a log ratio

# Factors on a region's mass, which decide between regions when there are more than animals.
MIN_SHAPE_APPEAL = 0.6
BORDER_APPEAL = 0.5
CLICK_APPEAL = 100
SIZE_APPEAL_EXPONENT = -1.5  # of a region that is larger than one animal

SLENDERNESS_LIKENESS = (0.3, 1, 1, 0)  # at the four values of a species' `length_to_width`

# A click may miss its region by the sum of these.
CLICK_REACH_CELLS = 1.5
CLICK_REACH_LENGTHS = 0.1

Clicks = dict[int, np.ndarray]  # by a frame's place in the sample: (n, 2) places in the video's pixels


class Wanted(NamedTuple):
    """What is looked for. `animals` counts all arenas together, and is None if it is not known."""

    species: Species
    animals: int | None
    clicks: Clicks


class _Measured(NamedTuple):
    """One frame of a guess."""

    labels: np.ndarray
    regions: Regions
    clicks: np.ndarray  # (n,) on each region
    click_offsets: list[float]  # from each click to its region's centre, in the region's lengths
    appeal: np.ndarray  # (n,) regions with more are taken for animals first


@dataclass(frozen=True, eq=False)
class Reading:
    """Each list has an item for each of `frames`, which are places in the sample."""

    grid: Grid
    frames: list[int]
    labels: list[np.ndarray]
    regions: list[Regions]
    counts: list[np.ndarray]  # how many animals each region holds
    animals: int
    area_cells: float  # of one animal
    clicked_share: float  # of the clicks, those that are on its animals; 1 if there are none
    click_offset: float  # how far they typically are from an animal's centre, in its lengths

    @cached_property
    def masks(self) -> np.ndarray:
        """(frames, rows, columns) uint8, 1 on the animals."""
        masks = np.empty((len(self.frames), *self.grid.shape), np.uint8)
        for mask, labels, counts in zip(masks, self.labels, self.counts, strict=True):
            _mark_animals(labels.ravel(), counts, mask.ravel())
        return masks


def read_guess(
    grid: Grid,
    frames: list[int],
    masks: list[np.ndarray],
    background: np.ndarray,
    wanted: Wanted,
    area_limits_cells: tuple[float, float] = (0, np.inf),
) -> list[Reading]:
    """The ways to read a mask of each frame: for each likely area of one animal, and each likely count."""
    measured = [
        _measure(grid, frame, mask, background, wanted) for frame, mask in zip(frames, masks, strict=True)
    ]
    labels = [each.labels for each in measured]
    regions = [each.regions for each in measured]
    all_clicks = sum(len(places) for places in wanted.clicks.values())
    offsets = [offset for each in measured for offset in each.click_offsets]
    click_offset = float(np.mean(offsets)) if offsets else 0.0
    readings = []
    for area in _likely_areas(measured, wanted, grid, area_limits_cells):
        for animals in _likely_counts(regions, area, wanted, grid):
            counts = [_choose(each, area, animals, grid) for each in measured]
            hits = sum(np.minimum(each.clicks, own).sum() for each, own in zip(measured, counts, strict=True))
            clicked_share = hits / all_clicks if all_clicks else 1.0
            readings.append(
                Reading(grid, frames, labels, regions, counts, animals, area, clicked_share, click_offset)
            )
    return readings


def body_likeness(regions: Regions, species: Species) -> np.ndarray:
    """(n,) from 0 to 1."""
    slenderness = np.interp(regions.length / regions.width, species.length_to_width, SLENDERNESS_LIKENESS)
    return slenderness * np.interp(regions.roundness, species.roundness, (0, 1))


def _measure(grid: Grid, frame: int, mask: np.ndarray, background: np.ndarray, wanted: Wanted) -> _Measured:
    labels, regions = measure_regions(mask, grid.cells[frame], background)
    appeal = regions.mass * np.maximum(body_likeness(regions, wanted.species), MIN_SHAPE_APPEAL)
    appeal[regions.at_border > 0] *= BORDER_APPEAL
    clicks = np.zeros(len(appeal), int)
    offsets: list[float] = []
    if frame in wanted.clicks and len(appeal):
        clicks, offsets = _clicks_on_regions(labels, regions, to_cells(wanted.clicks[frame], grid.step))
        appeal[clicks > 0] *= CLICK_APPEAL
    return _Measured(labels, regions, clicks, offsets, appeal)


def _clicks_on_regions(
    labels: np.ndarray, regions: Regions, clicks: np.ndarray
) -> tuple[np.ndarray, list[float]]:
    hits = np.zeros(len(regions.area), int)
    offsets = []
    rows, columns = np.nonzero(labels)
    for column, row in clicks:
        gaps = np.hypot(columns - column, rows - row)
        nearest = gaps.argmin()
        region = labels[rows[nearest], columns[nearest]] - 1
        length = regions.length[region]
        if gaps[nearest] <= CLICK_REACH_CELLS + CLICK_REACH_LENGTHS * length:
            hits[region] += 1
            offsets.append(np.hypot(regions.column[region] - column, regions.row[region] - row) / length)
    return hits, offsets


def _likely_areas(
    measured: list[_Measured], wanted: Wanted, grid: Grid, limits: tuple[float, float]
) -> list[float]:
    """The areas that one animal may have, in cells."""
    least, most = limits
    if wanted.clicks:
        shares = np.concatenate(
            [each.regions.area[each.clicks > 0] / each.clicks[each.clicks > 0] for each in measured]
        )
        areas = [float(np.median(shares))] if len(shares) else []
    else:
        # What is too large for this grid must not hide what is not, as a bar graph in the picture would.
        areas = _areas_of_strongest(measured, wanted.animals, grid.arena_count, 2 * most)
    return [area for area in areas if least <= area <= most]


def _areas_of_strongest(
    measured: list[_Measured], animals: int | None, arenas: int, max_area: float
) -> list[float]:
    """The usual area of each frame's most appealing regions, and less if they may be animals that touch."""
    masses_by_frame = []
    areas_by_frame = []
    for each in measured:
        order = np.argsort(-each.appeal)
        strongest = order[each.regions.area[order] <= max_area][:animals]
        masses_by_frame.append(each.regions.mass[strongest])
        areas_by_frame.append(each.regions.area[strongest])
    masses = np.concatenate(masses_by_frame)
    if len(masses) < MIN_SIGHTINGS or not masses.any():
        return []
    if animals is None:
        # Specks may be many, but they weigh little.
        strong_mass = np.quantile(masses, 0.5, weights=masses, method="inverted_cdf")
    else:
        strong_mass = np.quantile(masses, STRONG_MASS_QUANTILE)
    min_mass = MIN_MASS_SHARE * strong_mass
    usual = float(np.median(np.concatenate(areas_by_frame)[masses >= min_mass]))
    if animals is None or animals == arenas:
        return [usual]

    totals = [own[mass >= min_mass].sum() for own, mass in zip(areas_by_frame, masses_by_frame, strict=True)]
    shared = float(np.median(totals)) / animals
    return [usual, shared] if shared and np.log(usual / shared) > SAME_AREA else [usual]


def _likely_counts(regions: list[Regions], area: float, wanted: Wanted, grid: Grid) -> list[int]:
    """As many animals as are wanted, and as many as most frames show if that is more."""
    seen = np.median([_animals_by_size(each.area / area).sum() for each in regions])
    seen = grid.arena_count * max(1, round(seen / grid.arena_count))
    if wanted.animals is None:
        return [seen]
    return [wanted.animals, seen] if seen > wanted.animals and not wanted.clicks else [wanted.animals]


def _animals_by_size(sizes: np.ndarray) -> np.ndarray:
    return np.where(sizes < MIN_ANIMAL_SIZE, 0, np.maximum(1, np.rint(sizes))).astype(int)


def _choose(measured: _Measured, area: float, animals: int, grid: Grid) -> np.ndarray:
    """(n,) how many animals each region holds."""
    regions = measured.regions
    per_arena = -(-animals // grid.arena_count)
    sizes = regions.area / area
    room = np.maximum(_animals_by_size(sizes), measured.clicks)
    room[sizes > per_arena + MAX_EXCESS_SIZE] = 0
    order = np.argsort(-measured.appeal * np.maximum(sizes, 1) ** SIZE_APPEAL_EXPONENT)
    arenas = grid.arena_of_cell[np.rint(regions.row).astype(int), np.rint(regions.column).astype(int)]
    return _fill_arenas(order, room, arenas, grid.arena_count, per_arena)


@kernel
def _fill_arenas(
    order: np.ndarray, room: np.ndarray, arenas: np.ndarray, arena_count: int, per_arena: int
) -> np.ndarray:
    """Take the regions in order, and give each as many of its arena's animals as it has room for."""
    left = np.full(arena_count + 1, per_arena)
    left[OUTSIDE] = 0
    counts = np.zeros(len(room), np.int64)
    for region in order:
        counts[region] = min(room[region], left[arenas[region]])
        left[arenas[region]] -= counts[region]
    return counts


@kernel
def _mark_animals(labels: np.ndarray, counts: np.ndarray, mask: np.ndarray) -> None:
    """Set the flat mask to whether each cell's region holds an animal."""
    for cell in range(len(labels)):
        mask[cell] = labels[cell] > 0 and counts[labels[cell] - 1] > 0
