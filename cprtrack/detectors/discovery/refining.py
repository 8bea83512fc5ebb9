"""Learn a background and a classifier from where a guess puts the animals, and let them guess again.

What a guess gets wrong in a few frames, such as a shadow or a reflection, it gets right in most. A classifier
that is fitted to all of them follows the majority.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cprtrack.detectors.classifier import fit_classifier, log_odds
from cprtrack.detectors.discovery.evidence import Reading, Wanted, judged, read_guess
from cprtrack.detectors.discovery.guesses import body_mask, frames_to_read
from cprtrack.detectors.discovery.sample import Grid, Sample, ranked
from cprtrack.detectors.features import Comparison, changed_cells, features_at
from cprtrack.detectors.scene import Floor, Skill
from cprtrack.detectors.subtraction import change_between
from cprtrack.imaging.grids import to_cells

CELLS_PER_ANIMAL = (64, 250)  # it covers the first number of cells, or more if the grid is then still cheap
CHEAP_GRID_CELLS = 4000
MAX_GRID_CELLS = 1_400_000
MAX_CELLS_READ = 12_000_000  # in one round; fine grids use fewer frames

COVER_REACH = np.ones((5, 5), np.uint8)  # an animal hides the floor this near to it, with its blur and shadow
MIN_UNCOVERED_SHARE = 0.08  # of the frames; a cell that shows the floor in fewer is painted in from around
HIDDEN = 255

# Only the cells that have changed enough are classified, which in most videos are very few.
GATE_QUANTILE = 0.1  # of the change in the animals' cells
GATE_SHARE = 0.5  # of that quantile
MAX_EXAMPLES = 6000  # of the animals' cells, and twice as many of the others
LOG_ODDS_TO_TRY = (0.0, -1.5, 1.2)  # as the least that makes a cell an animal's
CLICK_RADIUS_CELLS = 1
UNSURE_RADIUS_CELLS = 8
MIN_ANIMAL_SHARE = 0.02
ANIMAL_WEIGHT = 1.5  # since to miss a part of an animal is worse than to find a speck


@dataclass(frozen=True)
class Teaching:
    """Where the animals are in some frames of a grid. The masks are (frames, rows, columns) uint8."""

    grid: Grid
    frames: list[int]
    animals: np.ndarray
    unsure: np.ndarray | None = None  # cells that are neither taught as an animal nor as anything else

    @property
    def covered(self) -> np.ndarray:
        return self.animals if self.unsure is None else self.animals | self.unsure


def step_for(sample: Sample, area_px: float) -> int:
    pixels = sample.shape[0] * sample.shape[1]
    cells_per_animal = np.clip(CHEAP_GRID_CELLS * area_px / pixels, *CELLS_PER_ANIMAL)
    finest = np.ceil(np.sqrt(pixels / MAX_GRID_CELLS))
    return sample.nearest_step(max(np.sqrt(area_px / cells_per_animal), finest))


def regridded(masks: np.ndarray, step: int, shape: tuple[int, ...], new_step: int) -> np.ndarray:
    """Masks (n, rows, columns) on another grid, whose shape is given."""
    scale = step / new_step
    offset = (scale - 1) / 2
    matrix = np.array([[scale, 0, offset], [0, scale, offset]])
    return np.array(
        [cv2.warpAffine(mask, matrix, shape[::-1], borderMode=cv2.BORDER_REPLICATE) for mask in masks]
    )


def teaching_of(reading: Reading, sample: Sample) -> Teaching:
    """The reading's animals, on the grid that suits their size."""
    grid = sample.grid(step_for(sample, reading.area * reading.grid.step**2))
    return Teaching(grid, reading.frames, regridded(reading.masks, reading.grid.step, grid.shape, grid.step))


def background_of(cells: np.ndarray, covered: np.ndarray, empty: np.ndarray | None) -> np.ndarray:
    """Each cell's median over the frames (n, planes, rows, columns) in which it is not covered, as float32.

    Where it is nearly always covered, it is taken from the `empty` arena, or else painted in.
    """
    in_order = ranked(np.where(covered[:, None], np.uint8(HIDDEN), cells))
    uncovered = len(cells) - covered.sum(axis=0, dtype=np.int16)
    middle = np.minimum(uncovered // 2, len(cells) - 1)
    background = np.take_along_axis(in_order, middle[None, :, :, None], axis=-1)[..., 0].astype(np.uint8)
    is_unknown = uncovered < max(1, MIN_UNCOVERED_SHARE * len(cells))
    if empty is not None:
        background[:, is_unknown] = empty[:, is_unknown]
    elif is_unknown.any():
        for plane in background:
            plane[...] = cv2.inpaint(plane, is_unknown.view(np.uint8), 3, cv2.INPAINT_TELEA)
    return background.astype(np.float32)


def floor_of(teaching: Teaching, empty: np.ndarray | None) -> Floor:
    cells = teaching.grid.cells[teaching.frames]
    covered = np.array([cv2.dilate(mask, COVER_REACH) for mask in teaching.covered]).view(bool)
    background = background_of(cells, covered, empty)
    total_change = np.zeros(teaching.grid.shape, np.float32)
    for frame_cells, is_covered in zip(cells, covered, strict=True):
        total_change += change_between(frame_cells.astype(np.float32), background) * ~is_covered
    uncovered = np.maximum(len(cells) - covered.sum(axis=0, dtype=np.float32), 1)
    return Floor(background, cv2.blur(total_change, (3, 3)) / cv2.blur(uncovered, (3, 3)))


def learn_skill(
    teaching: Teaching, floor: Floor, chosen: slice = slice(None), gated: bool = True
) -> Skill | None:
    """Learn from the `chosen` ones of the teaching's frames. None if they show no animal."""
    grid = teaching.grid
    frames = teaching.frames[chosen]
    on_animal = teaching.animals[chosen].view(bool)
    if not on_animal.any():
        return None
    comparisons = [floor.compare(grid.cells[frame]) for frame in frames]
    changes = np.array([comparison.change for comparison in comparisons])
    min_change = GATE_SHARE * float(np.quantile(changes[on_animal], GATE_QUANTILE)) if gated else -1.0

    has_changed = (changes > min_change) & grid.is_inside
    is_other = has_changed & ~teaching.covered[chosen].view(bool)
    if is_other.sum() < on_animal.sum() / 10:
        is_other = ~teaching.covered[chosen].view(
            bool
        )  # so little else changes that the still floor must serve
    rng = np.random.default_rng(0)
    animal_cells, animal_weights = _draw(has_changed & on_animal, None, MAX_EXAMPLES, rng)
    other_cells, other_weights = _draw(is_other, changes, 2 * MAX_EXAMPLES, rng)
    if not len(animal_cells) or not len(other_cells):
        return None

    features = np.hstack([_features_of(comparisons, cells) for cells in (animal_cells, other_cells)])
    is_animal = np.arange(features.shape[1]) < len(animal_cells)
    # Cells are weighed by how common they are, but a few clicks must not be drowned out.
    animal_weight = max(ANIMAL_WEIGHT, MIN_ANIMAL_SHARE * other_weights.sum() / animal_weights.sum())
    weights = np.append(animal_weight * animal_weights, other_weights) / animal_weights[0]
    return Skill(fit_classifier(features, is_animal, weights), min_change)


def _draw(
    is_eligible: np.ndarray, changes: np.ndarray | None, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of about `count` cells in order, and how many cells each stands for.

    With `changes`, cells that have changed more are drawn more often, since they are harder to tell.
    """
    cells = np.flatnonzero(is_eligible)
    if len(cells) <= count:
        return cells, np.ones(len(cells))
    interest = np.ones(len(cells)) if changes is None else (1 + changes.ravel()[cells]) ** 2
    chances = np.minimum(1, count * interest / interest.sum())
    is_drawn = rng.random(len(cells)) < chances
    return cells[is_drawn], 1 / chances[is_drawn]


def _features_of(comparisons: list[Comparison], cells: np.ndarray) -> np.ndarray:
    """The features of cells, whose flat indices count through all the frames."""
    frames, indices = np.divmod(cells, comparisons[0].change.size)
    indices = indices.astype(np.int32)
    return np.hstack([features_at(each, indices[frames == frame]) for frame, each in enumerate(comparisons)])


def cell_log_odds(skill: Skill, floor: Floor, grid: Grid, frame: int) -> np.ndarray:
    """(rows, columns) that each cell of a frame is an animal's."""
    comparison = floor.compare(grid.cells[frame])
    min_change = np.where(grid.is_inside, np.float32(skill.min_change), np.float32(np.inf))
    indices = changed_cells(comparison.change, min_change)
    result = np.full(grid.shape, -np.inf, np.float32)
    result.ravel()[indices] = log_odds(skill.classifier, features_at(comparison, indices))
    return result


def frames_to_classify(teaching: Teaching) -> list[int]:
    """All the frames, unless the grid is so fine that the teaching's own must do."""
    if teaching.grid.is_inside.size * len(teaching.grid.cells) > MAX_CELLS_READ:
        return teaching.frames
    return list(range(len(teaching.grid.cells)))


def guess_again(
    teaching: Teaching, wanted: Wanted, empty: np.ndarray | None, gated: bool = True
) -> list[Reading]:
    """The judged readings of what is learned from a teaching.

    Two classifiers each learn from half of the frames, and read those that the other learned from. So the
    evidence is that of frames which they were not fitted to.
    """
    grid = teaching.grid
    floor = floor_of(teaching, empty)
    showing = [frame for frame, mask in zip(teaching.frames, teaching.animals, strict=True) if mask.any()]
    order = np.argsort([frame not in showing for frame in teaching.frames], kind="stable")
    teaching = Teaching(
        grid,
        [teaching.frames[index] for index in order],
        teaching.animals[order],
        None if teaching.unsure is None else teaching.unsure[order],
    )
    of_even = learn_skill(teaching, floor, slice(0, None, 2), gated)
    of_odd = learn_skill(teaching, floor, slice(1, None, 2), gated) or of_even
    if of_even is None or of_odd is None:
        return []
    even_frames = set(teaching.frames[::2])
    frames = sorted(frames_to_classify(teaching))
    skills = [of_odd if frame in even_frames else of_even for frame in frames]
    return _readings(grid, frames, skills, floor, wanted)


def guess_from_clicks(grid: Grid, wanted: Wanted, empty: np.ndarray | None) -> list[Reading]:
    """The judged readings of what the clicks alone teach, if an animal is a few cells wide on this grid."""
    clicked = sorted(wanted.clicks)
    animals = np.zeros((len(clicked), *grid.shape), np.uint8)
    unsure = np.zeros_like(animals)
    for index, frame in enumerate(clicked):
        for cell in np.rint(to_cells(wanted.clicks[frame], grid.step)).astype(int).tolist():
            cv2.circle(animals[index], cell, CLICK_RADIUS_CELLS, 1, cv2.FILLED)
            cv2.circle(unsure[index], cell, UNSURE_RADIUS_CELLS, 1, cv2.FILLED)
    teaching = Teaching(grid, clicked, animals, unsure)
    everything = list(range(len(grid.cells)))
    floor = floor_of(Teaching(grid, everything, np.zeros((len(everything), *grid.shape), np.uint8)), empty)
    # An animal that rests is part of that floor, so cells that have not changed count too.
    skill = learn_skill(teaching, floor, gated=False)
    if skill is None:
        return []
    frames = frames_to_read(grid, wanted)
    return _readings(grid, frames, [skill] * len(frames), floor, wanted)


def _readings(
    grid: Grid, frames: list[int], skills: list[Skill], floor: Floor, wanted: Wanted
) -> list[Reading]:
    odds = [cell_log_odds(skill, floor, grid, frame) for skill, frame in zip(skills, frames, strict=True)]
    readings = []
    for least in LOG_ODDS_TO_TRY:
        masks = np.array([body_mask(each > least, wanted.species) for each in odds])
        readings += [
            replace(each, min_log_odds=least)
            for each in read_guess(grid, frames, masks, floor.background, wanted)
        ]
    return [judged(reading, wanted) for reading in readings]
