"""Let what is learned from one guess make the next.

What a guess gets wrong in a few frames, such as a shadow or a reflection, it gets right in most. A classifier
that is fitted to all of them follows the majority.
"""

import cv2
import numpy as np

from cprtrack.detectors.classifier import log_odds
from cprtrack.detectors.discovery.cues import body_mask, frames_to_read
from cprtrack.detectors.discovery.evidence import Guess, judge
from cprtrack.detectors.discovery.reading import Wanted, read_guess
from cprtrack.detectors.discovery.sample import Grid, Sample
from cprtrack.detectors.discovery.teaching import Teaching, learn_floor, learn_skill
from cprtrack.detectors.features import changed_cells, features_at
from cprtrack.detectors.scene import Floor, Skill
from cprtrack.imaging.grids import to_cells

MAX_ROUNDS = 4
PLAIN_SCORE = 0.85  # with so much evidence, another round would gain nothing
MAX_CELLS_READ = 12_000_000  # in one round; fine grids use fewer frames
LOG_ODDS_TO_TRY = (0.0, -1.5, 1.2)  # as the least that makes a cell an animal's

CLICK_RADIUS_CELLS = 1
UNSURE_RADIUS_CELLS = 8  # around a click; further out, there is taken to be no animal


def refine(teaching: Teaching, sample: Sample, wanted: Wanted) -> Guess | None:
    """Learn, read the frames, and learn from that reading, for as long as the evidence grows.

    The result is always a classifier's, since a guess that none can follow is of no use.
    """
    best = None
    for _ in range(MAX_ROUNDS):
        guess = max(_guess_again(teaching, wanted), key=lambda each: each.score, default=None)
        if guess is None or guess.score <= (best.score if best else 0):
            break
        best = guess
        if best.score >= PLAIN_SCORE:
            break
        teaching = Teaching.of(best.reading, sample)
    return best


def _guess_again(teaching: Teaching, wanted: Wanted) -> list[Guess]:
    """Two classifiers each learn from half of the frames, and read those that the other learned from.

    So the evidence is that of frames which they were not fitted to.
    """
    grid = teaching.grid
    floor = learn_floor(teaching)
    first_half, second_half = teaching.halves()
    of_first = learn_skill(first_half, floor)
    if of_first is None:
        return []
    of_second = learn_skill(second_half, floor) or of_first

    frames = list(range(len(grid.cells)))
    if len(frames) * grid.is_inside.size > MAX_CELLS_READ:
        frames = sorted({*teaching.frames, *frames_to_read(grid, wanted)})
    skills = {frame: of_second if frame in first_half.frames else of_first for frame in frames}
    return _guesses(grid, skills, floor, wanted)


def guesses_from_clicks(grid: Grid, wanted: Wanted) -> list[Guess]:
    """What the clicks alone teach, if an animal is a few cells wide on this grid."""
    clicked = sorted(wanted.clicks)
    animals = np.zeros((len(clicked), *grid.shape), np.uint8)
    covered = np.zeros_like(animals)
    for index, frame in enumerate(clicked):
        for cell in np.rint(to_cells(wanted.clicks[frame], grid.step)).astype(int).tolist():
            cv2.circle(animals[index], cell, CLICK_RADIUS_CELLS, 1, cv2.FILLED)
            cv2.circle(covered[index], cell, UNSURE_RADIUS_CELLS, 1, cv2.FILLED)

    frames = frames_to_read(grid, wanted)
    nothing = np.zeros((len(frames), *grid.shape), np.uint8)
    floor = learn_floor(Teaching(grid, frames, nothing, nothing, lacks_some=np.ones(len(frames), bool)))
    # An animal that rests is part of that floor, so cells that have not changed count too.
    lacks_some = np.array([len(wanted.clicks[frame]) < (wanted.animals or 0) for frame in clicked])
    skill = learn_skill(Teaching(grid, clicked, animals, covered, lacks_some), floor, is_gated=False)
    if skill is None:
        return []
    return _guesses(grid, dict.fromkeys(frames, skill), floor, wanted)


def _guesses(grid: Grid, skills: dict[int, Skill], floor: Floor, wanted: Wanted) -> list[Guess]:
    """`skills` has the frames to read, and what to read each with."""
    odds = [_cell_log_odds(skill, floor, grid, frame) for frame, skill in skills.items()]
    guesses = []
    for least in LOG_ODDS_TO_TRY:
        masks = [body_mask(each > least, wanted.species) for each in odds]
        readings = read_guess(grid, list(skills), masks, floor.background, wanted)
        guesses += judge(readings, wanted, least)
    return guesses


def _cell_log_odds(skill: Skill, floor: Floor, grid: Grid, frame: int) -> np.ndarray:
    """(rows, columns) that each cell of a frame is an animal's."""
    comparison = floor.compare(grid.cells[frame])
    indices, _ = changed_cells(comparison.change, skill.min_change, grid.arena_of_cell)
    result = np.full(grid.shape, -np.inf, np.float32)
    result.ravel()[indices] = log_odds(skill.classifier, features_at(comparison, indices))
    return result
