"""Judge a reading: do its regions behave like so many animals of the species?

Each kind of evidence is a number from 0 to 1, and a reading's score is their product, so it must do well on
all of them. A *ramp* is two values of a measure, and the evidence at each. The numbers are empirical.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cprtrack.detectors.discovery.reading import MIN_SIGHTINGS, Reading, Wanted, body_likeness
from cprtrack.detectors.discovery.regions import Regions
from cprtrack.detectors.discovery.sample import MOTION_NOISE_MULTIPLE
from cprtrack.detectors.subtraction import change_between

# Sizes are areas, counted in animals.
LONE_SIZES = (0.6, 1.5)
MIN_CLUTTER_SIZE = 0.15  # smaller regions are specks, which count neither for a reading nor against it
LOG_SIZE_SPREAD = 0.4  # of one animal, as it stretches and hunches

PRESENCE_EXPONENT = 0.15  # it is low, since an animal may stay in its nest
SHAPE_EXPONENT_RAMP = ((10, 14), (0.3, 1))  # from the length in pixels: any tiny animal is a dot
OWN_EDGE_RAMP = ((0.4, 0.7), (0.03, 1))
EVENNESS_RAMP = ((0.3, 0.85), (0.5, 1))
ALL_THERE_RAMP = ((0, 0.2, 0.7, 1), (0.1, 0.45, 0.7, 1))  # from the share of the animals, where any is seen
TRAVEL_RAMP = ((0.1, 0.6), (0.7, 1))
ROAMING_LENGTHS = 2
ROAMING_PICTURE_SHARE = 0.25
ROAMING_RAMP = ((0.4, 1), (0, 1))
FLICKER_RAMP = ((0.1, 0.5), (1, 0.3))  # as a share of the change from the floor
BRIEFNESS_RAMP = ((0.2, 0.6), (1, 0))
MAX_EXTRA_STRICTNESS = 3
DETAIL_RAMP = ((8, 25), (0.7, 1))  # from the length in pixels: a few pixels cannot show a shape
LONE_EXPONENT = 0.15
BORDER_COST = 0.55  # if every region reaches the border, as arms and overlays do
EXTRA_ANIMALS_EVIDENCE = 0.75  # if there are more than the user said

CLICK_EXPONENT = 2
CLICK_OFFSET_RAMP = ((0.1, 0.45), (1, 0.4))  # people tend to click on the middle of an animal
# A large region that stays put catches clicks by chance.
SMALL_AREA_PX = 50
CLICK_AREA_EXPONENT = -0.2

MOTION_REACH = np.ones((5, 5), np.uint8)  # an animal accounts for the motion this near to it
NEIGHBOURS = np.ones((3, 3), np.uint8)
MOTION_EXPONENT = 0.3
USUAL_MOTION_QUANTILE = 0.5  # of the frames in which the animals move
NEARBY_LENGTHS = 1.0
NEARBY_MOTION_RAMP = ((0.2, 0.9), (0.03, 1))


class Evidence(NamedTuple):
    presence: float  # the animals are there in most frames
    steady_size: float
    little_else: float  # few other regions look the same
    shape: float
    own_edges: float
    even_coat: float
    motion: float  # they account for what moves
    all_of_it: float  # little else moves right beside them, as the rest of an animal would
    travel: float  # they leave their places
    apart: float  # from each other, and from the border
    as_told: float  # they are where the user clicked, and no more than the user said
    beyond_doubt: float  # what is seldom seen, or never travels, looks all the more like an animal


@dataclass(frozen=True, eq=False)
class Guess:
    """A reading, with what speaks for it."""

    reading: Reading
    evidence: Evidence
    score: float
    length_px: float  # of a lone animal's region
    width_px: float
    min_log_odds: float = 0.0  # of its cells, if a classifier found them


def judge(readings: list[Reading], wanted: Wanted, min_log_odds: float = 0.0) -> list[Guess]:
    """A reading that hardly ever shows a lone animal is left out."""
    guesses = []
    for reading in readings:
        found = Regions(*np.concatenate([np.array(regions) for regions in reading.regions], axis=1))
        counts = np.concatenate(reading.counts)
        sizes = found.area / reading.area_cells
        is_lone = (counts == 1) & (sizes > LONE_SIZES[0]) & (sizes < LONE_SIZES[1])
        if is_lone.sum() < MIN_SIGHTINGS:
            continue
        evidence = _evidence(reading, wanted, found, counts, is_lone)
        length_px = reading.grid.step * float(np.median(found.length[is_lone]))
        width_px = reading.grid.step * float(np.median(found.width[is_lone]))
        guesses.append(Guess(reading, evidence, float(np.prod(evidence)), length_px, width_px, min_log_odds))
    return guesses


def _evidence(
    reading: Reading, wanted: Wanted, found: Regions, counts: np.ndarray, is_lone: np.ndarray
) -> Evidence:
    """`found` are the regions of all frames together, and the two arrays have a value for each."""
    is_animal = counts > 0
    counts_by_frame = np.array([own.sum() for own in reading.counts])
    seen_share = np.mean(counts_by_frame > 0)
    all_there = counts_by_frame[counts_by_frame > 0].mean() / reading.animals
    size_errors = np.log(found.area[is_animal] / (counts[is_animal] * reading.area_cells)) / LOG_SIZE_SPREAD
    length_cells = float(np.median(found.length[is_lone]))
    length_px = length_cells * reading.grid.step
    explained, nearby, everywhere = _motion(reading, length_cells) + _change_from_empty(reading)
    lone_share = is_lone.sum() / counts.sum()
    share_left = _share_left(reading) * _roaming(found, is_animal, reading.grid.shape)
    stillness = np.interp(share_left, TRAVEL_RAMP[0], (1, 0))
    evidence = Evidence(
        presence=seen_share**PRESENCE_EXPONENT * np.interp(all_there, *ALL_THERE_RAMP),
        steady_size=np.exp(-(size_errors**2) / 2).mean(),
        little_else=_share_of_animals(reading),
        shape=body_likeness(found, wanted.species)[is_lone].mean()
        ** np.interp(length_px, *SHAPE_EXPONENT_RAMP),
        own_edges=np.interp(found.own_edge[is_animal].mean(), *OWN_EDGE_RAMP),
        even_coat=np.interp(found.evenness[is_animal].mean(), *EVENNESS_RAMP),
        motion=(explained / max(everywhere, 1)) ** MOTION_EXPONENT,
        all_of_it=np.sqrt(np.interp(explained / max(nearby, 1), *NEARBY_MOTION_RAMP)),
        travel=np.interp(share_left, *TRAVEL_RAMP),
        apart=lone_share**LONE_EXPONENT * (1 - BORDER_COST * found.at_border[is_animal].mean()),
        as_told=_as_told(reading, wanted, stillness),
        beyond_doubt=1.0,
    )

    # A glove is seen briefly, and a pattern on the floor never travels. Nor do some animals, but then their
    # looks are all that there is to go by, and count several times over.
    strictness = MAX_EXTRA_STRICTNESS * max(stillness, np.interp(seen_share, *BRIEFNESS_RAMP))
    detail = np.interp(length_px, *DETAIL_RAMP)
    looks = detail * evidence.steady_size * evidence.shape * evidence.own_edges * evidence.apart
    usual_change = found.mass[is_animal].sum() / found.area[is_animal].sum()
    looks *= np.interp(_flicker(reading) / max(usual_change, 1), *FLICKER_RAMP)
    return evidence._replace(beyond_doubt=1.0 if wanted.clicks else looks**strictness)


def _as_told(reading: Reading, wanted: Wanted, stillness: float) -> float:
    if not wanted.clicks:
        return EXTRA_ANIMALS_EVIDENCE if reading.animals > (wanted.animals or np.inf) else 1.0
    size = max(1.0, reading.area_cells * reading.grid.step**2 / SMALL_AREA_PX)
    in_the_middle = np.interp(reading.click_offset, *CLICK_OFFSET_RAMP)
    return reading.clicked_share**CLICK_EXPONENT * in_the_middle * size ** (CLICK_AREA_EXPONENT * stillness)


def _share_of_animals(reading: Reading) -> float:
    """The animals' share of all regions but specks, averaged over the frames that have any."""
    shares = []
    for regions, counts in zip(reading.regions, reading.counts, strict=True):
        counts_at_all = (regions.area > MIN_CLUTTER_SIZE * reading.area_cells) | (counts > 0)
        if counts_at_all.any():
            shares.append(regions.mass[counts > 0].sum() / max(regions.mass[counts_at_all].sum(), 1))
    return float(np.mean(shares))


def _motion(reading: Reading, length_cells: float) -> np.ndarray:
    """The differences between frames and their partners: on the animals, near them, and everywhere.

    What lies deep within an animal in both frames is not that animal's motion.
    """
    side = len(MOTION_REACH) + 2 * round(NEARBY_LENGTHS * length_cells)
    nearby_reach = np.ones((side, side), np.uint8)
    rows = [np.zeros(3)]
    for own, partner, motion in _with_partners(reading):
        is_explained = cv2.dilate(own | partner, MOTION_REACH) - cv2.erode(own & partner, MOTION_REACH)
        is_nearby = cv2.dilate(own | partner, nearby_reach)
        parts = (motion * is_explained, motion * is_nearby, motion)
        rows.append(np.array([cv2.sumElems(part)[0] for part in parts]))
    # A glove moves more than all the animals together, but only in a few frames. They get no extra weight.
    sums = np.array(rows)
    totals = np.maximum(sums[:, -1], 1)
    usual = np.quantile(totals[sums[:, 0] > 0], USUAL_MOTION_QUANTILE) if sums[:, 0].any() else 1
    return np.minimum(1, usual / totals) @ sums


def _change_from_empty(reading: Reading) -> float:
    """How far the animals differ from the user's picture of the empty arena. That is as good as motion."""
    grid = reading.grid
    if grid.empty is None:
        return 0.0
    total = 0.0
    for frame, mask in zip(reading.frames, reading.masks, strict=True):
        change = change_between(grid.cells[frame].astype(np.float32), grid.empty.astype(np.float32))
        total += np.maximum(change[mask > 0] - MOTION_NOISE_MULTIPLE * grid.noise, 0).sum()
    return total


def _roaming(found: Regions, is_animal: np.ndarray, shape: tuple[int, ...]) -> float:
    """1 if the animals range over a few lengths or a good part of the picture, and 0 if they only stir."""
    extent = np.hypot(np.ptp(found.column[is_animal]), np.ptp(found.row[is_animal]))
    room = min(ROAMING_LENGTHS * np.median(found.length[is_animal]), ROAMING_PICTURE_SHARE * max(shape))
    return float(np.interp(extent / room, *ROAMING_RAMP))


def _share_left(reading: Reading) -> float:
    """The share of the animals' cells that they do not cover in a frame's partner, on average."""
    shares = []
    for own, partner, _ in _with_partners(reading):
        if own.any():
            smaller = min(cv2.countNonZero(own), cv2.countNonZero(partner))
            shares.append(1 - cv2.countNonZero(own & partner) / max(smaller, 1))
    return float(np.mean(shares)) if shares else 0.0


def _flicker(reading: Reading) -> float:
    """The mean motion well within animals that have stayed put. A coat has none, and a clock has much."""
    total = 0.0
    cells = 0
    for own, partner, motion in _with_partners(reading):
        is_within = cv2.erode(own & partner, NEIGHBOURS)
        total += cv2.sumElems(motion * is_within)[0]
        cells += cv2.countNonZero(is_within)
    return total / max(cells, 1)


def _with_partners(reading: Reading) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each frame's mask, that of its partner, and the motion between the two."""
    grid = reading.grid
    masks = dict(zip(reading.frames, reading.masks, strict=True))
    for frame, own in masks.items():
        if grid.partner_of(frame) in masks:
            yield own, masks[grid.partner_of(frame)], grid.motion[frame]
