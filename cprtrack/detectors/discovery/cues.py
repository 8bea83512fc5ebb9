"""First guesses at which cells are an animal's. There are many, and most are wrong.

A *cue* is a background and a way to differ from it. Each is tried at a few thresholds and on several grids,
and counts only on those where its animal is a handy number of cells. The numbers are empirical.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from cprtrack.detectors.blobs import tidied
from cprtrack.detectors.cells import GREY
from cprtrack.detectors.discovery.evidence import Guess, judge
from cprtrack.detectors.discovery.reading import Wanted, read_guess
from cprtrack.detectors.discovery.sample import Grid, Sample, ranked
from cprtrack.detectors.subtraction import change_between
from cprtrack.pose.species import Build, Species

# Each grid is twice as coarse as the one before.
MAX_GRID_CELLS = 400_000
MIN_ARENA_CELLS = 400
ANIMAL_CELLS = (20, 260)  # any other animal is left to another grid
ANIMAL_CELLS_ON_FINEST_GRID = (5, 260)
MAX_CELLS_READ = 4_000_000  # for one guess; fine grids use fewer frames
MIN_FRAMES_READ = 12

OUTLIER_SHARE = 0.06  # of a cell's values at each extreme, such as an arm or a flash
RESTLESS_REACH = np.ones((5, 5), np.uint8)
MID_GREY = 128
DIM_GREY = 30  # added to the floor, so that noise on black is no large share of it
CHROMA_GAIN = 2  # a change of colour spans fewer levels than one of grey
STILL_ANIMAL_REACH = np.ones((15, 15), np.uint8)  # what is narrower may be an animal that never leaves
FLOOR_AROUND_CELLS = 31  # the side of a square that is mostly floor, even with an animal in it
STRONG_MOTION_QUANTILE = 0.99
MIN_LIVING_MOTION_SHARE = 0.1  # of that quantile; a thing with less motion near it is no animal

SMOOTHING_CELLS = 0.6
THRESHOLD_SHARES = (0.55, 0.35, 0.18)  # of the strongest change in a frame
PEAK_QUANTILES = (0.5, 0.95)
MIN_PEAK_SHARE = 0.4
MIN_THRESHOLD_NOISE_MULTIPLE = 2


class _Cue(NamedTuple):
    background: np.ndarray  # (planes, rows, columns) float32
    strength: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from float32 cells and the background


def steps_to_try(sample: Sample) -> list[int]:
    """The sides of the grids' cells in pixels, the finest first."""
    pixels = sample.shape[0] * sample.shape[1]
    finest = sample.shrunk_by * int(np.ceil(np.sqrt(pixels / MAX_GRID_CELLS) / sample.shrunk_by))
    cells_by_arena = np.bincount(sample.grid(finest).arena_of_cell.ravel())[1:]
    arena_pixels = cells_by_arena.min() * finest**2
    steps = [finest]
    while arena_pixels / (2 * steps[-1]) ** 2 >= MIN_ARENA_CELLS:
        steps.append(2 * steps[-1])
    return steps


def first_guesses(grid: Grid, wanted: Wanted, is_finest: bool) -> list[Guess]:
    frames = frames_to_read(grid, wanted)
    area_limits = ANIMAL_CELLS_ON_FINEST_GRID if is_finest else ANIMAL_CELLS
    guesses = []
    for cue in _cues(grid):
        strengths = []
        for frame in frames:
            strength = cue.strength(grid.cells[frame].astype(np.float32), cue.background)
            strengths.append(cv2.GaussianBlur(strength, (3, 3), SMOOTHING_CELLS) * grid.is_inside)
        for threshold in _thresholds(strengths):
            if threshold >= MIN_THRESHOLD_NOISE_MULTIPLE * grid.noise:
                masks = [body_mask(strength > threshold, wanted.species) for strength in strengths]
                readings = read_guess(grid, frames, masks, cue.background, wanted, area_limits)
                guesses += judge(readings, wanted)
    return guesses


def body_mask(is_animal: np.ndarray, species: Species) -> np.ndarray:
    """A mask as uint8. A swimmer is too thin to be tidied."""
    mask = is_animal.view(np.uint8)
    return tidied(mask) if species.build is Build.RODENT else mask


def frames_to_read(grid: Grid, wanted: Wanted) -> list[int]:
    """Frames from across the sample with their partners, and those that were clicked."""
    count = len(grid.cells)
    affordable = max(MIN_FRAMES_READ, MAX_CELLS_READ // grid.is_inside.size)
    if affordable >= count:
        return list(range(count))
    firsts = np.linspace(0, count, affordable // 2, endpoint=False).astype(int).tolist()
    return sorted({*firsts, *map(grid.partner_of, firsts), *wanted.clicks})


def _darker(cells: np.ndarray, background: np.ndarray) -> np.ndarray:
    return background[GREY] - cells[GREY]


def _shaded(cells: np.ndarray, background: np.ndarray) -> np.ndarray:
    """A dark animal takes the same share of the light wherever it is, and so fewer levels in a dim corner."""
    return MID_GREY * _darker(cells, background) / (background[GREY] + DIM_GREY)


def _lighter(cells: np.ndarray, background: np.ndarray) -> np.ndarray:
    return cells[GREY] - background[GREY]


def _recoloured(cells: np.ndarray, background: np.ndarray) -> np.ndarray:
    return CHROMA_GAIN * change_between(cells[1:], background[1:])


def _cues(grid: Grid) -> Iterator[_Cue]:
    count = len(grid.cells)
    in_order = ranked(grid.cells)
    usual = (in_order[..., count // 2] if grid.empty is None else grid.empty).astype(np.float32)
    yield _Cue(usual, change_between)
    yield _Cue(usual, _darker)
    yield _Cue(usual, _lighter)
    if len(usual) > 1:
        yield _Cue(usual, _recoloured)

    # Some places change all the time, as a clock does.
    spread = in_order[..., -1 - count // 4] - in_order[..., count // 4]
    restlessness = cv2.dilate(spread.sum(axis=0, dtype=np.float32), RESTLESS_REACH)
    yield _Cue(usual, lambda *both: change_between(*both) - restlessness)

    def with_grey(grey: np.ndarray) -> np.ndarray:
        background = usual.copy()
        background[GREY] = grey
        return background

    # An animal that rests for most of the time is part of the usual picture.
    outliers = int(OUTLIER_SHARE * count)
    lightest = in_order[GREY, ..., -1 - outliers].astype(np.float32)
    darkest = in_order[GREY, ..., outliers].astype(np.float32)
    yield _Cue(with_grey(lightest), _darker)
    yield _Cue(with_grey(lightest), _shaded)
    yield _Cue(with_grey(darkest), _lighter)
    if len(usual) > 1:
        yield _Cue(_with_other_colour(grid, usual), _recoloured)

    # One that never leaves its place is in every frame, and only the floor around it shows what it hides.
    motion = cv2.dilate(grid.motion.mean(axis=0, dtype=np.float32), STILL_ANIMAL_REACH)
    is_alive = motion > MIN_LIVING_MOTION_SHARE * np.quantile(motion, STRONG_MOTION_QUANTILE)
    closed = cv2.morphologyEx(lightest, cv2.MORPH_CLOSE, STILL_ANIMAL_REACH)
    opened = cv2.morphologyEx(darkest, cv2.MORPH_OPEN, STILL_ANIMAL_REACH)
    yield _Cue(with_grey(np.where(is_alive, closed, lightest)), _darker)
    yield _Cue(with_grey(np.where(is_alive, opened, darkest)), _lighter)


def _with_other_colour(grid: Grid, usual: np.ndarray) -> np.ndarray:
    """Each cell at the colour, of those that it has had, that is most like the floor around it."""
    around = np.array([cv2.medianBlur(plane.astype(np.uint8), FLOOR_AROUND_CELLS) for plane in usual[1:]])
    around = around.astype(np.int16)
    distances = np.array([np.abs(cells[1:] - around).sum(axis=0) for cells in grid.cells], np.int16)
    background = usual.copy()
    background[1:] = np.take_along_axis(grid.cells[:, 1:], distances.argmin(axis=0)[None, None], axis=0)[0]
    return background


def _thresholds(strengths: list[np.ndarray]) -> list[float]:
    """Shares of the strongest change in a usual frame, and in the few frames that have a far stronger one.

    Those few may show an animal that is mostly hidden, or only a glove.
    """
    peaks = [cv2.blur(strength, (3, 3)).max() for strength in strengths]
    usual, high = np.quantile(peaks, PEAK_QUANTILES).tolist()
    tops = [usual] if usual >= MIN_PEAK_SHARE * high else [usual, high]
    return [share * top for top in tops for share in THRESHOLD_SHARES]
