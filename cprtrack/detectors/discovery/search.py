"""Make many guesses, refine the best few that differ, and let the evidence choose among them."""

from typing import NamedTuple

import numpy as np

from cprtrack._util.threads import map_on_threads
from cprtrack.detectors.discovery.cues import first_guesses, steps_to_try
from cprtrack.detectors.discovery.evidence import Guess
from cprtrack.detectors.discovery.reading import Wanted
from cprtrack.detectors.discovery.refining import guesses_from_clicks, refine
from cprtrack.detectors.discovery.sample import Sample
from cprtrack.detectors.discovery.teaching import Teaching, regridded
from cprtrack.sources.common import spread

MAX_REFINED = 8
MAX_CELLS_REFINED = 30_000_000  # over all guesses; large grids leave time for fewer
MIN_SCORE_SHARE = 0.35  # of the best guess's score; a guess with less is not refined,
POOR_SCORE = 0.3  # unless the best has less than this
SAME_GUESS_OVERLAP = 0.6
FRAMES_COMPARED = 8


class Overlap(NamedTuple):
    """The cells that the animals of two guesses share."""

    of_both: float  # as a share of the cells that either has
    of_smaller: float


def best_guesses(sample: Sample, wanted: Wanted) -> list[Guess]:
    """The refined guesses, the best first. There are none if nothing stands out."""
    steps = steps_to_try(sample)

    def guesses_on(step: int) -> list[Guess]:
        grid = sample.grid(step)
        guesses = first_guesses(grid, wanted, is_finest=step == steps[0])
        return guesses + guesses_from_clicks(grid, wanted) if wanted.clicks else guesses

    def refined(guess: Guess) -> Guess | None:
        return refine(Teaching.of(guess.reading, sample), sample, wanted)

    first = [guess for guesses in map_on_threads(guesses_on, steps) for guess in guesses]
    results = map_on_threads(refined, _shortlist(first, sample))
    return _best_first([guess for guess in results if guess is not None])


def _best_first(guesses: list[Guess]) -> list[Guess]:
    return sorted(guesses, key=lambda guess: -guess.score)


def _shortlist(guesses: list[Guess], sample: Sample) -> list[Guess]:
    best_score = max((guess.score for guess in guesses), default=0)
    min_score = MIN_SCORE_SHARE * best_score if best_score >= POOR_SCORE else 0
    chosen: list[Guess] = []
    cells = 0
    for guess in _best_first(guesses):
        if len(chosen) == MAX_REFINED or guess.score <= min_score:
            break
        if all(overlap(guess, other).of_both < SAME_GUESS_OVERLAP for other in chosen):
            cells += Teaching.of(guess.reading, sample).animals.size
            if chosen and cells > MAX_CELLS_REFINED:
                break
            chosen.append(guess)
    return chosen


def overlap(first: Guess, second: Guess) -> Overlap:
    fine, coarse = sorted((first.reading, second.reading), key=lambda reading: reading.grid.step)
    in_fine, in_coarse = np.intersect1d(fine.frames, coarse.frames, return_indices=True)[1:]
    shows_animals = [
        fine.counts[own].any() or coarse.counts[other].any()
        for own, other in zip(in_fine, in_coarse, strict=True)
    ]
    showing = np.flatnonzero(shows_animals)
    if not len(showing):
        return Overlap(0.0, 0.0)
    compared = showing[spread(len(showing), FRAMES_COMPARED, 1)]
    fine_masks = fine.masks[in_fine[compared]]
    coarse_masks = regridded(
        coarse.masks[in_coarse[compared]], coarse.grid.step, fine.grid.shape, fine.grid.step
    )
    shared = int(np.count_nonzero(fine_masks & coarse_masks))
    areas = [int(np.count_nonzero(masks)) for masks in (fine_masks, coarse_masks)]
    return Overlap(shared / max(sum(areas) - shared, 1), shared / max(min(areas), 1))
