"""Judge a guess: do its regions behave like so many animals of the species?

Each kind of evidence is a number from 0 to 1, and a guess's score is their product. So a guess must do well
on all of them. The exponents and ramps are empirical.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.detectors.discovery.regions import Regions, measure_regions
from cprtrack.detectors.discovery.sample import Grid
from cprtrack.imaging.arenas import OUTSIDE
from cprtrack.imaging.grids import to_cells
from cprtrack.pose.species import Species

# Sizes are areas, in animals.
MIN_ANIMAL_SIZE = 0.4
MIN_CLUTTER_SIZE = 0.15  # smaller regions are specks, which count neither for a guess nor against it
MAX_EXCESS_SIZE = 0.9  # a region that is so much larger than all the animals together is something else
LONE_SIZES = (0.6, 1.5)
LOG_SIZE_SPREAD = 0.4  # of one animal, as it stretches and hunches
TYPICAL_MASS_QUANTILE = 0.92  # a high one, since the animal may be hidden in most frames
MIN_MASS_SHARE = 0.25  # of that quantile, for a region to count towards the animals' size
MIN_SIGHTINGS = 2

# Factors on a region's mass, which decide between regions when there are more than animals.
MIN_SHAPE_APPEAL = 0.6
BORDER_APPEAL = 0.5
CLICK_APPEAL = 100

PRESENCE_EXPONENT = 0.15
MOTION_EXPONENT = 0.3
LONE_EXPONENT = 0.15
OWN_EDGE_RAMP = (0.42, 0.7)  # from no evidence to full evidence
EVENNESS_RAMP = (0.3, 0.85)
UNEVEN_EVIDENCE = 0.5
NEARBY_LENGTHS = 1.0
NEARBY_MOTION_RAMP = (0.2, 0.9)
TRAVEL_RAMP = (0.1, 0.7)  # the share of the animals' cells that they have left at some time
STILL_EVIDENCE = 0.6  # for those that never do
EXTRA_ANIMALS_EVIDENCE = 0.75  # if there are more than the user said
BORDER_COST = 0.4  # if every region reaches the border, as arms and overlays do
MOTION_REACH = np.ones((5, 5), np.uint8)  # an animal accounts for the motion this near to it
CLICK_REACH_LENGTHS = 0.25
CLICK_EXPONENT = 2

Clicks = dict[int, np.ndarray]  # by a frame's place in the sample: (n, 2) places in the video's pixels


class Wanted(NamedTuple):
    """What is looked for. `animals` counts all arenas together, and is None if it is not known."""

    species: Species
    animals: int | None
    clicks: Clicks


class Evidence(NamedTuple):
    presence: float = 0.0  # the animals are there in most frames
    steady_size: float = 0.0
    little_else: float = 0.0  # few other regions look the same
    shape: float = 0.0
    own_edges: float = 0.0
    even_coat: float = 0.0
    motion: float = 0.0  # they account for what moves
    all_of_it: float = 0.0  # little else moves right beside them, as the rest of an animal would
    travel: float = 0.0  # they leave their places
    whole: float = 0.0  # they are apart from each other, and from the border
    as_told: float = 0.0  # they are where the user clicked, and no more than the user said

    @property
    def score(self) -> float:
        return float(np.prod(self))


@dataclass(frozen=True, eq=False)
class Reading:
    """A guess, with each frame's regions sorted into animals and other things. Sizes are in cells."""

    grid: Grid
    frames: list[int]  # those of the sample that were read
    labels: list[np.ndarray]
    regions: list[Regions]
    counts: list[np.ndarray]  # for each frame, how many animals each region holds
    animals: int
    area: float
    length: float = 0.0
    width: float = 0.0
    evidence: Evidence = Evidence()
    name: str = ""
    min_log_odds: float = 0.0  # of its cells, if a classifier made it

    @property
    def score(self) -> float:
        return self.evidence.score

    @cached_property
    def masks(self) -> np.ndarray:
        """(frames read, rows, columns) uint8, 1 on the animals."""
        lookups = [np.append(0, counts > 0).astype(np.uint8) for counts in self.counts]
        return np.array([lookup.take(labels) for lookup, labels in zip(lookups, self.labels, strict=True)])


def read_guess(
    grid: Grid,
    frames: list[int],
    masks: np.ndarray,
    background: np.ndarray,
    wanted: Wanted,
    max_area: float = np.inf,
) -> list[Reading]:
    """The ways to read masks (frames, rows, columns) as animals, not yet judged.

    The first has as many animals as are wanted. There may be another that has more.
    """
    measured = [
        measure_regions(mask, grid.cells[frame], background)
        for frame, mask in zip(frames, masks, strict=True)
    ]
    labels = [pair[0] for pair in measured]
    regions = [pair[1] for pair in measured]
    clicked = [
        _clicked_regions(*pair, wanted.clicks.get(frame), grid)
        for frame, pair in zip(frames, measured, strict=True)
    ]
    appeals = [_appeal(*pair, wanted.species) for pair in zip(regions, clicked, strict=True)]
    area = _typical_area(regions, appeals, wanted.animals, max_area)
    if not area:
        return []
    seen = round(float(np.median([_animals_by_size(found.area / area).sum() for found in regions])))
    seen = grid.arena_count * max(1, round(seen / grid.arena_count))
    counts_to_try = [wanted.animals or seen]
    if seen > counts_to_try[0]:
        counts_to_try.append(seen)
    readings = []
    for animals in counts_to_try:
        counts = [_choose(*pair, area, animals, grid) for pair in zip(regions, appeals, strict=True)]
        readings.append(Reading(grid, frames, labels, regions, counts, animals, area))
    return readings


def _clicked_regions(
    labels: np.ndarray, regions: Regions, clicks: np.ndarray | None, grid: Grid
) -> np.ndarray:
    """(n,) how many clicks each region has on it, or close by."""
    hits = np.zeros(len(regions.area), int)
    if clicks is None or not len(hits):
        return hits
    rows, columns = np.nonzero(labels)
    for x, y in to_cells(clicks, grid.step):
        gaps = np.hypot(columns - x, rows - y)
        nearest = gaps.argmin()
        region = labels[rows[nearest], columns[nearest]] - 1
        hits[region] += gaps[nearest] <= 1 + CLICK_REACH_LENGTHS * regions.length[region]
    return hits


def _appeal(regions: Regions, clicks: np.ndarray, species: Species) -> np.ndarray:
    """(n,) which regions are taken for animals first: those clicked, and strong ones with a body's shape."""
    shape = np.maximum(_body_likeness(regions, species), MIN_SHAPE_APPEAL)
    return (
        regions.mass
        * shape
        * np.where(regions.at_border, BORDER_APPEAL, 1)
        * np.where(clicks, CLICK_APPEAL, 1)
    )


def _typical_area(
    regions: list[Regions], appeals: list[np.ndarray], animals: int | None, max_area: float
) -> float:
    """The area of one animal, from the most appealing regions of each frame. 0 if there are too few."""
    strongest = []
    for found, appeal in zip(regions, appeals, strict=True):
        order = np.argsort(-appeal)
        strongest.append(order[found.area[order] <= max_area][:animals])
    masses = np.concatenate([found.mass[top] for found, top in zip(regions, strongest, strict=True)])
    areas = np.concatenate([found.area[top] for found, top in zip(regions, strongest, strict=True)])
    if len(masses) < MIN_SIGHTINGS:
        return 0.0
    if animals is None:
        # Specks may be many, but they weigh little.
        typical_mass = np.quantile(masses, 0.5, weights=masses, method="inverted_cdf")
    else:
        typical_mass = np.quantile(masses, TYPICAL_MASS_QUANTILE)
    return float(np.median(areas[masses >= MIN_MASS_SHARE * typical_mass]))


def _animals_by_size(sizes: np.ndarray) -> np.ndarray:
    return np.where(sizes < MIN_ANIMAL_SIZE, 0, np.maximum(1, np.rint(sizes))).astype(int)


def _choose(regions: Regions, appeals: np.ndarray, area: float, animals: int, grid: Grid) -> np.ndarray:
    """(n,) how many animals each region holds."""
    sizes = regions.area / area
    room = np.where(sizes > animals / grid.arena_count + MAX_EXCESS_SIZE, 0, _animals_by_size(sizes))
    order = np.argsort(-appeals / np.maximum(sizes, 1) ** 1.5)
    arenas = grid.arena_of_cell[np.rint(regions.row).astype(int), np.rint(regions.column).astype(int)]
    return _fill_arenas(order, room, arenas, grid.arena_count, -(-animals // grid.arena_count))


@kernel
def _fill_arenas(
    order: np.ndarray, room: np.ndarray, arenas: np.ndarray, arena_count: int, each: int
) -> np.ndarray:
    """Take the regions in order, and give each as many of its arena's animals as it has room for."""
    left = np.full(arena_count + 1, each)
    left[OUTSIDE] = 0
    counts = np.zeros(len(room), np.int64)
    for region in order:
        counts[region] = min(room[region], left[arenas[region]])
        left[arenas[region]] -= counts[region]
    return counts


def judged(reading: Reading, wanted: Wanted, name: str = "") -> Reading:
    """The same reading with its evidence, and the animals' length and width."""
    found = Regions(*np.concatenate([np.array(regions) for regions in reading.regions], axis=1))
    counts = np.concatenate(reading.counts)
    sizes = found.area / reading.area
    is_animal = counts > 0
    is_lone = (counts == 1) & (sizes > LONE_SIZES[0]) & (sizes < LONE_SIZES[1])
    if is_lone.sum() < MIN_SIGHTINGS:
        return reading

    presence = counts.sum() / (reading.animals * len(reading.frames))
    size_errors = np.log(sizes[is_animal] / counts[is_animal]) / LOG_SIZE_SPREAD
    lone_share = is_lone.sum() / counts.sum()
    length = float(np.median(found.length[is_lone]))
    width = float(np.median(found.width[is_lone]))
    explained, nearby, everywhere = _motion(reading, length)
    evidence = Evidence(
        presence=presence**PRESENCE_EXPONENT,
        steady_size=np.exp(-(size_errors**2) / 2).mean(),
        little_else=_share_of_animals(reading),
        shape=_body_likeness(found, wanted.species)[is_lone].mean(),
        own_edges=np.interp(found.own_edge[is_animal].mean(), OWN_EDGE_RAMP, (0, 1)),
        even_coat=np.interp(found.evenness[is_animal].mean(), EVENNESS_RAMP, (UNEVEN_EVIDENCE, 1)),
        travel=np.interp(_share_left(reading), TRAVEL_RAMP, (STILL_EVIDENCE, 1)),
        motion=(explained / max(everywhere, 1)) ** MOTION_EXPONENT,
        all_of_it=np.interp(explained / max(nearby, 1), NEARBY_MOTION_RAMP, (0, 1)) ** 0.5,
        whole=lone_share**LONE_EXPONENT * (1 - BORDER_COST * found.at_border[is_animal].mean()),
        as_told=share_of_clicks(reading, wanted.clicks) ** CLICK_EXPONENT
        * (EXTRA_ANIMALS_EVIDENCE if reading.animals > (wanted.animals or np.inf) else 1),
    )
    return replace(reading, length=length, width=width, evidence=evidence, name=name)


def _share_of_animals(reading: Reading) -> float:
    """The animals' share of all regions but specks, averaged over the frames that have any."""
    shares = []
    for regions, counts in zip(reading.regions, reading.counts, strict=True):
        total = regions.mass[regions.area > MIN_CLUTTER_SIZE * reading.area].sum()
        if total:
            shares.append(regions.mass[counts > 0].sum() / total)
    return float(np.mean(shares))


def _body_likeness(regions: Regions, species: Species) -> np.ndarray:
    """(n,) from 0 to 1."""
    slenderness = np.interp(regions.length / regions.width, species.length_to_width, (0.3, 1, 1, 0))
    return slenderness * np.interp(regions.roundness, species.roundness, (0, 1))


def _motion(reading: Reading, length: float) -> np.ndarray:
    """The differences between frames and their partners: on the animals, near them, and everywhere.

    What lies deep within an animal in both frames is not that animal's motion.
    """
    grid = reading.grid
    masks = dict(zip(reading.frames, reading.masks, strict=True))
    side = len(MOTION_REACH) + 2 * round(NEARBY_LENGTHS * length)
    sums = np.zeros(3)
    for frame, own in masks.items():
        partner = masks.get(grid.partner_of(frame))
        if partner is not None:
            is_explained = cv2.dilate(own | partner, MOTION_REACH) - cv2.erode(own & partner, MOTION_REACH)
            is_nearby = cv2.dilate(own | partner, np.ones((side, side), np.uint8))
            motion = grid.motion[frame]
            sums += [cv2.sumElems(part)[0] for part in (motion * is_explained, motion * is_nearby, motion)]
    return sums


def _share_left(reading: Reading) -> float:
    """Of all the cells that the animals ever cover, the share that they do not cover in a typical frame."""
    areas = [cv2.countNonZero(mask) for mask in reading.masks]
    ever_covered = np.count_nonzero(reading.masks.any(axis=0))
    return 1 - np.median([area for area in areas if area]) / ever_covered


def share_of_clicks(reading: Reading, clicks: Clicks) -> float:
    """The share of the clicks that are on animals; 1 if there are none."""
    hits = total = 0
    for frame, labels, regions, counts in zip(
        reading.frames, reading.labels, reading.regions, reading.counts, strict=True
    ):
        if frame in clicks:
            hits += np.minimum(_clicked_regions(labels, regions, clicks[frame], reading.grid), counts).sum()
            total += len(clicks[frame])
    return hits / total if total else 1.0
