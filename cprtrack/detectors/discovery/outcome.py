"""Turn the guess that was chosen into what the detector needs."""

from functools import partial

import numpy as np

from cprtrack.detectors.cells import GREY
from cprtrack.detectors.discovery.evidence import Guess
from cprtrack.detectors.discovery.reading import Wanted
from cprtrack.detectors.discovery.sample import Sample, in_light_of
from cprtrack.detectors.discovery.teaching import (
    Teaching,
    background_of,
    learn_floor,
    learn_skill,
    regridded,
    with_surroundings,
)
from cprtrack.detectors.matte import Matte
from cprtrack.detectors.scene import Floor, Scene
from cprtrack.detectors.subtraction import TILE_CELLS
from cprtrack.imaging.patches import shrink_factor
from cprtrack.pose.species import Build
from cprtrack.records import Frame

MIN_SURE_SCORE = 0.5  # of a guess

MAX_MATTE_VALUES = 40_000_000  # over all frames and planes; large frames give fewer to the fine background
MIN_MATTE_FRAMES = 9
CONTRAST_QUANTILE = 0.6  # of the changes in the animals' cells; those on their outlines are part floor
MIN_SHARE_ALONG_COAT = 0.5  # of a cell's change; with less, it has another colour than the coat's
MAX_PIED_SHARE = 0.2
MIN_GREY_SHARE = 0.5  # of a cell's change; with less, it shows mainly in colour
PLAIN_CONTRAST_SHARE = 0.5  # of the usual contrast
MAX_COLOUR_ONLY_SHARE = 0.3  # of the animals' cells
MAX_OPPOSITE_SHARE = 0.1


def scene_of(guess: Guess, sample: Sample, wanted: Wanted) -> Scene | None:
    """None if nothing can be learned from the guess."""
    reading = guess.reading
    teaching = Teaching.of(reading, sample)
    floor = learn_floor(teaching)
    skill = learn_skill(teaching, floor)
    if skill is None:
        return None
    return Scene(
        step=teaching.grid.step,
        floor=floor,
        skill=skill,
        # If the guess needed a lenient threshold, its faint cells are taught now, and need half the leniency.
        min_log_odds=min(guess.min_log_odds, 0) / 2,
        tidies=wanted.species.build is Build.RODENT,
        animals=reading.animals,
        length_px=guess.length_px,
        width_px=guess.width_px,
        area_px=reading.area_cells * reading.grid.step**2,
        is_doubtful=guess.score < MIN_SURE_SCORE and not wanted.clicks,
        reference=sample.frames[0].image,
        make_matte=partial(_matte_of, teaching, floor, sample, guess.length_px),
    )


def _matte_of(teaching: Teaching, floor: Floor, sample: Sample, length_px: float) -> Matte:
    on_animal = teaching.animals.view(bool)
    colours = teaching.grid.cells[teaching.frames].swapaxes(0, 1)[:, on_animal].astype(np.float32)
    _, rows, columns = np.nonzero(on_animal)
    floors = floor.background[:, rows, columns]
    changes = colours - floors
    distances = np.linalg.norm(changes, axis=0)
    contrast = float(np.quantile(distances, CONTRAST_QUANTILE))
    is_clear = distances >= np.quantile(distances, 2 * CONTRAST_QUANTILE - 1)
    coat = np.median(colours[:, is_clear], axis=1)

    to_coat = coat[:, None] - floors
    along_coat = (changes * to_coat).sum(axis=0) / (np.linalg.norm(to_coat, axis=0) + 1)
    is_pied = np.mean((along_coat < MIN_SHARE_ALONG_COAT * distances)[is_clear]) > MAX_PIED_SHARE

    step = sample.nearest_step(shrink_factor(length_px))
    return Matte(
        background=_fine_background(teaching, floor, sample, step),
        step=step,
        coat=coat,
        contrast=contrast,
        is_pied=bool(is_pied),
        shows_in_grey=bool(is_pied) or _shows_in_grey(to_coat, contrast),
    )


def _shows_in_grey(to_coat: np.ndarray, contrast: float) -> bool:
    """`to_coat` (planes, n) leads from the floor under each of the animals' cells to the coat's colour."""
    distances = np.linalg.norm(to_coat, axis=0)
    is_plain = distances > PLAIN_CONTRAST_SHARE * contrast
    is_lighter = is_plain & (to_coat[GREY] > MIN_GREY_SHARE * distances)
    is_darker = is_plain & (to_coat[GREY] < -MIN_GREY_SHARE * distances)
    colour_only_share = np.mean(is_plain & ~is_lighter & ~is_darker)
    opposite_share = min(is_lighter.mean(), is_darker.mean())
    return bool(colour_only_share <= MAX_COLOUR_ONLY_SHARE and opposite_share <= MAX_OPPOSITE_SHARE)


def _fine_background(teaching: Teaching, floor: Floor, sample: Sample, step: int) -> np.ndarray:
    """(planes, rows, columns) on a grid of `step` pixels."""
    coarse_step = teaching.grid.step
    first = sample.cells_of(sample.frames[0], step)
    shape = first.shape[1:]
    every = -(-len(teaching.frames) // max(MIN_MATTE_FRAMES, MAX_MATTE_VALUES // first.size))
    light = regridded(floor.background, coarse_step, shape, step)
    tile = max(1, TILE_CELLS * coarse_step // step)

    def cells_of(frame: Frame) -> np.ndarray:
        return in_light_of(light, sample.cells_of(frame, step), tile)

    cells = np.array([cells_of(sample.frames[frame]) for frame in teaching.frames[::every]])
    covered = regridded(with_surroundings(teaching.animals[::every]), coarse_step, shape, step)
    # What no frame shows is taken from the empty arena, or else from the painted-in coarse floor.
    return background_of(cells, covered, empty=light if sample.empty is None else cells_of(sample.empty))
