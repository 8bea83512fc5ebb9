"""Learn a floor and a classifier from where the animals are taken to be in some frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.detectors.classifier import fit_classifier
from cprtrack.detectors.discovery.reading import Reading
from cprtrack.detectors.discovery.sample import Grid, Sample, ranked
from cprtrack.detectors.features import Comparison, features_at
from cprtrack.detectors.scene import Floor, Skill
from cprtrack.detectors.subtraction import change_between
from cprtrack.records import WHITE

CELLS_PER_ANIMAL = (64, 250)  # it covers the first number of cells, or more if the grid is then still cheap
CHEAP_GRID_CELLS = 4000
MAX_GRID_CELLS = 1_400_000

COVER_REACH = np.ones((5, 5), np.uint8)  # an animal hides the floor this near to it, with its blur and shadow
MIN_UNCOVERED_SHARE = 0.08  # of the frames; a cell that shows the floor in fewer is painted in from around
PAINTING_RADIUS_CELLS = 3

# Only the cells that have changed enough are classified, which in most videos are very few.
GATE_QUANTILE = 0.1  # of the change in the animals' cells
GATE_SHARE = 0.5  # of that quantile
MIN_OTHERS_PER_ANIMAL_CELL = 0.1  # with fewer, cells that have not changed serve as examples too

COAT_QUANTILES = (0.05, 0.95)
COAT_MARGIN = 3  # grey levels

MAX_ANIMAL_EXAMPLES = 6000
MAX_OTHER_EXAMPLES = 12_000
ANIMAL_WEIGHT = 1.5  # since to miss a part of an animal is worse than to find a speck
MIN_ANIMAL_SHARE = 0.02  # of the weight of all other cells, so that a few clicks are not drowned out


@dataclass(frozen=True)
class Teaching:
    """The masks are (frames, rows, columns) uint8, and `frames` are places in the sample."""

    grid: Grid
    frames: list[int]
    animals: np.ndarray
    covered: np.ndarray  # the animals, and any cells that are taught neither as animal nor as floor
    lacks_some: np.ndarray  # (frames,) whether there may be animals besides

    @classmethod
    def of(cls, reading: Reading, sample: Sample) -> Teaching:
        """The reading's animals, on the grid that suits their size."""
        grid = sample.grid(step_for(sample, reading.area_cells * reading.grid.step**2))
        animals = regridded(reading.masks, reading.grid.step, grid.shape, grid.step)
        lacks_some = np.array([counts.sum() < reading.animals for counts in reading.counts])
        return cls(grid, reading.frames, animals, animals, lacks_some)

    def halves(self) -> tuple[Teaching, Teaching]:
        """Each has every other frame that shows an animal, and every other that does not."""
        order = np.argsort(~self.animals.any(axis=(1, 2)), kind="stable")
        return self._part(order[::2]), self._part(order[1::2])

    def _part(self, chosen: np.ndarray) -> Teaching:
        frames = [self.frames[index] for index in chosen]
        return Teaching(
            self.grid, frames, self.animals[chosen], self.covered[chosen], self.lacks_some[chosen]
        )


def step_for(sample: Sample, area_px: float) -> int:
    """The side of a cell in pixels, for animals of this area."""
    pixels = sample.shape[0] * sample.shape[1]
    cells_per_animal = np.clip(CHEAP_GRID_CELLS * area_px / pixels, *CELLS_PER_ANIMAL)
    finest = np.ceil(np.sqrt(pixels / MAX_GRID_CELLS))
    return sample.nearest_step(max(np.sqrt(area_px / cells_per_animal), finest))


def regridded(planes: np.ndarray, step: int, shape: tuple[int, ...], new_step: int) -> np.ndarray:
    """Planes (n, rows, columns) on another grid, whose shape is given."""
    scale = step / new_step
    offset = (scale - 1) / 2
    matrix = np.array([[scale, 0, offset], [0, scale, offset]])
    return np.array(
        [cv2.warpAffine(plane, matrix, shape[::-1], borderMode=cv2.BORDER_REPLICATE) for plane in planes]
    )


def with_surroundings(masks: np.ndarray) -> np.ndarray:
    return np.array([cv2.dilate(mask, COVER_REACH) for mask in masks])


def background_of(cells: np.ndarray, covered: np.ndarray, empty: np.ndarray | None) -> np.ndarray:
    """Each cell's median over the frames (n, planes, rows, columns) in which it is not covered, as float32.

    Where it is nearly always covered, it is taken from the `empty` arena, or else painted in.
    """
    # Covered values are made white, which sorts them last.
    in_order = ranked(cells | (covered[:, None] * np.uint8(WHITE)))
    uncovered = len(cells) - covered.sum(axis=0, dtype=np.int16)
    middle = (uncovered // 2)[None, :, :, None]
    background = np.take_along_axis(in_order, middle, axis=-1)[..., 0].astype(np.uint8)
    is_unknown = uncovered < max(1, MIN_UNCOVERED_SHARE * len(cells))
    if empty is not None:
        background[:, is_unknown] = empty[:, is_unknown]
    elif is_unknown.any():
        for plane in background:
            plane[...] = cv2.inpaint(
                plane, is_unknown.view(np.uint8), PAINTING_RADIUS_CELLS, cv2.INPAINT_TELEA
            )
    return background.astype(np.float32)


def learn_floor(teaching: Teaching) -> Floor:
    grid = teaching.grid
    cells = grid.cells[teaching.frames]
    covered = with_surroundings(teaching.covered)
    background = background_of(cells, covered, grid.empty)
    total_change = np.zeros(grid.shape, np.float32)
    for frame_cells, is_covered in zip(cells, covered.view(bool), strict=True):
        total_change += change_between(frame_cells.astype(np.float32), background) * ~is_covered
    uncovered = np.maximum(len(cells) - covered.sum(axis=0, dtype=np.float32), 1)
    return Floor(background, noise=cv2.blur(total_change, (3, 3)) / cv2.blur(uncovered, (3, 3)))


def learn_skill(teaching: Teaching, floor: Floor, is_gated: bool = True) -> Skill | None:
    """None if the teaching shows no animal, or nothing else. Unless `is_gated`, every cell is classified."""
    grid = teaching.grid
    on_animal = teaching.animals.view(bool)
    if not on_animal.any():
        return None
    comparisons = [floor.compare(grid.cells[frame]) for frame in teaching.frames]
    changes = np.array([comparison.change for comparison in comparisons])
    min_change = -np.inf
    if is_gated:
        min_change = GATE_SHARE * float(np.quantile(changes[on_animal], GATE_QUANTILE))

    has_changed = changes > min_change
    is_other = ~teaching.covered.view(bool) & grid.is_inside
    is_other[teaching.lacks_some] &= ~(has_changed[teaching.lacks_some] & _has_colour_of_coat(teaching))
    if np.count_nonzero(is_other & has_changed) >= MIN_OTHERS_PER_ANIMAL_CELL * np.count_nonzero(on_animal):
        is_other &= has_changed
    rng = np.random.default_rng(0)
    animal_cells, animal_weights = _draw(has_changed & on_animal, None, MAX_ANIMAL_EXAMPLES, rng)
    other_cells, other_weights = _draw(is_other, changes, MAX_OTHER_EXAMPLES, rng)
    if not len(animal_cells) or not len(other_cells):
        return None

    features = np.hstack([_features_of(comparisons, cells) for cells in (animal_cells, other_cells)])
    is_animal = np.arange(features.shape[1]) < len(animal_cells)
    animal_weight = max(ANIMAL_WEIGHT, MIN_ANIMAL_SHARE * other_weights.sum() / animal_weights.sum())
    weights = np.append(animal_weight * animal_weights, other_weights) / animal_weights[0]
    return Skill(fit_classifier(features, is_animal, weights), min_change)


def _has_colour_of_coat(teaching: Teaching) -> np.ndarray:
    """(frames that lack animals, rows, columns). An animal that was missed must not be taught as floor."""
    cells = teaching.grid.cells[teaching.frames]
    coat = cells.swapaxes(0, 1)[:, teaching.animals.view(bool)]
    low, high = np.quantile(coat, COAT_QUANTILES, axis=1)[..., None, None]
    doubtful = cells[teaching.lacks_some]
    return ((doubtful >= low - COAT_MARGIN) & (doubtful <= high + COAT_MARGIN)).all(axis=1)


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
