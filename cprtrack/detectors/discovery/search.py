"""Make many guesses, refine the best few that differ, and let the evidence choose among them."""

from dataclasses import replace

import numpy as np

from cprtrack._util.threads import map_on_threads
from cprtrack.detectors.discovery.evidence import Reading, Wanted
from cprtrack.detectors.discovery.guesses import first_guesses, steps_to_try
from cprtrack.detectors.discovery.refining import (
    Teaching,
    guess_again,
    guess_from_clicks,
    regridded,
    teaching_of,
)
from cprtrack.detectors.discovery.sample import Sample

MAX_REFINED = 8
MIN_SCORE_SHARE = 0.35  # of the best guess's score; a guess with less is not refined
SAME_GUESS_OVERLAP = 0.6  # the intersection of two guesses' animals, over their union
ROUNDS = 3
PLAIN_SCORE = 0.85  # with so much evidence, another round would gain nothing
MAX_CELLS_REFINED = 30_000_000  # over all guesses; large grids leave time for fewer


def best_readings(sample: Sample, wanted: Wanted) -> list[Reading]:
    """The refined readings, the best first. There are none if nothing stands out."""
    steps = steps_to_try(sample)

    def guesses_on(step: int) -> list[Reading]:
        grid = sample.grid(step)
        empty = sample.empty_cells(step)
        readings = first_guesses(grid, wanted, step == steps[0], empty)
        if wanted.clicks:
            readings += [replace(each, name="clicks") for each in guess_from_clicks(grid, wanted, empty)]
        return readings

    guesses = [reading for readings in map_on_threads(guesses_on, steps) for reading in readings]
    shortlist = _shortlist(guesses, sample)
    refined = map_on_threads(
        lambda guess: refine(teaching_of(guess, sample), guess.name, sample, wanted), shortlist
    )
    return sorted((reading for reading in refined if reading is not None), key=lambda reading: -reading.score)


def refine(teaching: Teaching, name: str, sample: Sample, wanted: Wanted) -> Reading | None:
    """Learn, read the frames, and learn from that reading, for as long as the evidence grows.

    The result is always a classifier's reading, since a guess that none can follow is of no use.
    """
    best = None
    best_score = 0.0
    for _ in range(ROUNDS):
        readings = guess_again(teaching, wanted, sample.empty_cells(teaching.grid.step))
        reading = max(readings, key=lambda each: each.score, default=None)
        if reading is None or reading.score <= best_score:
            break
        best = replace(reading, name=name)
        best_score = reading.score
        if best_score >= PLAIN_SCORE:
            break
        teaching = teaching_of(reading, sample)
    return best


def _shortlist(guesses: list[Reading], sample: Sample) -> list[Reading]:
    guesses = sorted(guesses, key=lambda guess: -guess.score)
    chosen: list[Reading] = []
    cells = 0
    for guess in guesses:
        if len(chosen) == MAX_REFINED or guess.score <= MIN_SCORE_SHARE * guesses[0].score:
            break
        if all(overlap(guess, other)[0] < SAME_GUESS_OVERLAP for other in chosen):
            cells += teaching_of(guess, sample).animals.size
            if chosen and cells > MAX_CELLS_REFINED:
                break
            chosen.append(guess)
    return chosen


def overlap(first: Reading, second: Reading) -> tuple[float, float]:
    """The cells that two readings' animals share: over those of both, and over those of the smaller."""
    fine, coarse = sorted((first, second), key=lambda reading: reading.grid.step)
    _, in_fine, in_coarse = np.intersect1d(fine.frames, coarse.frames, return_indices=True)
    if not len(in_fine):
        return 0.0, 0.0
    every = -(-len(in_fine) // 8)
    fine_masks = fine.masks[in_fine[::every]]
    coarse_masks = regridded(
        coarse.masks[in_coarse[::every]], coarse.grid.step, fine.grid.shape, fine.grid.step
    )
    shared = np.count_nonzero(fine_masks & coarse_masks)
    areas = [np.count_nonzero(fine_masks), np.count_nonzero(coarse_masks)]
    return shared / max(sum(areas) - shared, 1), shared / max(min(areas), 1)
