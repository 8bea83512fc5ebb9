"""First guesses at which cells are an animal's. There are many, and most are wrong.

A guess takes a background, a way to differ from it, and a threshold. Each is made on several grids, and
counts only on those where its animal is a handy number of cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.detectors.blobs import tidied
from cprtrack.detectors.cells import GREY
from cprtrack.detectors.discovery.evidence import Reading, Wanted, judged, read_guess
from cprtrack.detectors.discovery.sample import Grid, Sample, ranked
from cprtrack.detectors.subtraction import change_between
from cprtrack.pose.species import Build, Species

DARKER, LIGHTER, ANY_CHANGE, COLOUR_CHANGE = -1, 1, 0, 2

# Each grid is twice as coarse as the one before.
MAX_GRID_CELLS = 400_000
MIN_GRID_CELLS = 400
MIN_ANIMAL_CELLS = 20  # a smaller animal is left to a finer grid, if there is one
MAX_ANIMAL_CELLS = 260
MIN_TINY_ANIMAL_CELLS = 5
MAX_CELLS_READ = 4_000_000  # for one guess; fine grids use fewer frames
MIN_FRAMES_READ = 12

OUTLIER_SHARE = 0.06  # of a cell's values at each extreme, such as an arm or a flash
STILL_ANIMAL_CELLS = 15  # an animal that never moves is painted over if it is narrower than this
THRESHOLD_SHARES = (0.55, 0.35, 0.18)  # of the strongest change in a frame
PEAK_QUANTILES = (0.5, 0.95)
MIN_PEAK_SHARE = 0.4  # if most frames' strongest change is less than this share of others', they are empty
MIN_THRESHOLD_NOISE_MULTIPLE = 2


@dataclass(frozen=True)
class _Cue:
    name: str
    background: np.ndarray  # (planes, rows, columns) float32
    direction: int
    allowance: np.ndarray | np.float32 = np.float32(0)  # the change that does not count


def steps_to_try(sample: Sample) -> list[int]:
    pixels = sample.shape[0] * sample.shape[1]
    steps = [sample.shrunk_by * int(np.ceil(np.sqrt(pixels / MAX_GRID_CELLS) / sample.shrunk_by))]
    arena_pixels = (
        np.bincount(sample.arenas.grid(sample.shape, 1).ravel())[1:].min() if sample.arenas.shapes else pixels
    )
    while arena_pixels / (2 * steps[-1]) ** 2 >= MIN_GRID_CELLS:
        steps.append(2 * steps[-1])
    return steps


def first_guesses(grid: Grid, wanted: Wanted, is_finest: bool, empty: np.ndarray | None) -> list[Reading]:
    """The judged guesses on one grid. `empty` is the cells of the empty arena, if there is a picture of it."""
    frames = frames_to_read(grid, wanted)
    min_area = MIN_TINY_ANIMAL_CELLS if is_finest else MIN_ANIMAL_CELLS
    readings = []
    for cue in _cues(grid, empty):
        strengths = np.array([_strength(grid.cells[frame], cue) * grid.is_inside for frame in frames])
        peak = _typical_peak(strengths)
        for share in THRESHOLD_SHARES:
            if share * peak < MIN_THRESHOLD_NOISE_MULTIPLE * grid.noise:
                continue
            masks = np.array([body_mask(strength > share * peak, wanted.species) for strength in strengths])
            for reading in read_guess(grid, frames, masks, cue.background, wanted, 1.5 * MAX_ANIMAL_CELLS):
                if min_area <= reading.area <= MAX_ANIMAL_CELLS:
                    readings.append(judged(reading, wanted, f"{cue.name} {share}"))
    return readings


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


def _cues(grid: Grid, empty: np.ndarray | None) -> Iterator[_Cue]:
    in_order = ranked(grid.cells)
    outliers = int(OUTLIER_SHARE * len(grid.cells))
    usual = in_order[..., len(grid.cells) // 2].astype(np.float32)
    if empty is not None:
        usual = empty.astype(np.float32)

    def with_grey(grey: np.ndarray) -> np.ndarray:
        background = usual.copy()
        background[GREY] = grey
        return background

    yield _Cue("changed", usual, ANY_CHANGE)
    if len(usual) > 1:
        yield _Cue("of another colour", usual, COLOUR_CHANGE)
    # Some places change all the time, as a clock does.
    quarter = len(grid.cells) // 4
    spread = (in_order[..., -1 - quarter] - in_order[..., quarter]).sum(axis=0, dtype=np.float32)
    yield _Cue("changed more than usual", usual, ANY_CHANGE, cv2.dilate(spread, np.ones((5, 5), np.uint8)))
    yield _Cue("darker than usual", usual, DARKER)
    yield _Cue("lighter than usual", usual, LIGHTER)

    # An animal that rests for most of the time is part of the usual picture.
    lightest = with_grey(in_order[GREY, ..., -1 - outliers])
    darkest = with_grey(in_order[GREY, ..., outliers])
    yield _Cue("darker than the lightest", lightest, DARKER)
    yield _Cue("lighter than the darkest", darkest, LIGHTER)

    # One that never leaves its place is in every frame, and only the floor around it shows what it hides.
    square = np.ones((STILL_ANIMAL_CELLS, STILL_ANIMAL_CELLS), np.uint8)
    moves = cv2.dilate(grid.motion.mean(axis=0, dtype=np.float32), square)
    is_alive = moves > 0.1 * np.quantile(moves, 0.99)
    closed = cv2.morphologyEx(lightest[GREY], cv2.MORPH_CLOSE, square)
    opened = cv2.morphologyEx(darkest[GREY], cv2.MORPH_OPEN, square)
    yield _Cue("darker than around", with_grey(np.where(is_alive, closed, lightest[GREY])), DARKER)
    yield _Cue("lighter than around", with_grey(np.where(is_alive, opened, darkest[GREY])), LIGHTER)


def _strength(cells: np.ndarray, cue: _Cue) -> np.ndarray:
    """(rows, columns) how far a frame differs from the background in the cue's way."""
    if cue.direction == ANY_CHANGE:
        change = change_between(cells.astype(np.float32), cue.background)
    elif cue.direction == COLOUR_CHANGE:
        change = 2 * change_between(cells[1:].astype(np.float32), cue.background[1:])
    else:
        change = np.float32(cue.direction) * (cells[GREY] - cue.background[GREY])
    return cv2.GaussianBlur(change - cue.allowance, (3, 3), 0.6)


def _typical_peak(strengths: np.ndarray) -> float:
    """The strongest change of a frame that shows an animal."""
    peaks = np.array([cv2.blur(strength, (3, 3)).max() for strength in strengths])
    usual, high = np.quantile(peaks, PEAK_QUANTILES)
    return float(usual if usual >= MIN_PEAK_SHARE * high else high)
