"""Tell whether the camera moved between two pictures, and how.

Both are shrunk and reduced to their detail: edges and texture, with the light divided out. Tiles of
that detail then vote. A motion is believed if it wins clearly, with votes from across the picture,
which neither an animal nor an overlay can supply.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cprtrack.imaging.alignment import NO_MOTION, improved, likely_motions, longest_move, on_finer_grid

MIN_MOTION_PX = 1.0

# The work is done on grids, of which each has half the width of the one before.
FINE_CELLS = 320 * 240
GRIDS = 3
SMOOTHING_CELLS = 1.0  # finer detail is mostly noise
LIGHT_WINDOW_CELLS = 7  # coarser detail is mostly light
FAINT_DETAIL_GREYS = 2.0  # detail is brought to one strength, unless it is fainter than this

TILES = 300
MIN_TILE_ENERGY = 0.15  # of a tile that is not plain; full detail has about 1
MIN_MATCH = 0.7  # the correlation of two tiles that show the same thing
CLEARLY_BETTER = 0.5  # a tile votes for what leaves at most this share of the other's mismatch
MIN_VOTES = 10
MIN_VOTES_PER_VOTE_AGAINST = 1.5
MIN_VOTING_SHARE = 0.1  # of the tiles that are not plain
MIN_SPREAD = 0.33  # the share of the picture that the votes must enclose: twice that of a large animal

# Two recordings show one rig if this many of their tiles match. Bedding and objects may differ.
MIN_SHARE_OF_ONE_RIG = 0.2  # of the tiles that are not plain
MIN_SPREAD_OF_ONE_RIG = 0.5  # of what those tiles enclose
PLAIN_SHARE_OF_ONE_RIG = 0.7
# With less than that, the search is also started from these: each is a turn in degrees, and a zoom.
WIDER_STARTS = ((0, 0.82), (0, 1.22), (-20, 1), (20, 1))

# The first look, which ends most calls.
MIN_MATCHING_SHARE = 0.6  # of the tiles that are not plain
MIN_MEASURABLE_CELLS = 0.15  # in a large picture, this is more than `MIN_MOTION_PX`


def camera_motion(reference: np.ndarray, image: np.ndarray) -> np.ndarray | None:
    """The (2, 3) shift, turn and zoom that take places in `reference` to places in `image`.

    Both are (height, width) uint8. None if the camera has not moved, or if the pictures do not show it.
    """
    if reference.shape != image.shape:
        raise ValueError(f"the pictures differ in size: {reference.shape} and {image.shape}")
    step = _finest_step(reference)
    if step is None or _is_plainly_still(reference, image, 2 * step):
        return None

    references = _details(reference, step)
    images = _details(image, step)
    votes = [_vote_on(motion, references[0], images[0]) for motion in likely_motions(references, images)]
    best = max(votes, key=lambda vote: vote.lead)
    if not best.is_won:
        return None
    # Fit once more, free of the pull of animals and overlays.
    [motion] = improved(references[0], images[0], [best.motion], mask=_cells_of(best.fitting, references[0]))
    motion = on_finer_grid(motion, step)
    return motion[:2] if longest_move(motion, reference.shape) >= MIN_MOTION_PX else None


def motion_between_recordings(reference: np.ndarray, image: np.ndarray) -> np.ndarray | None:
    """As `camera_motion`, but here no motion also needs proof: None says that they may show two rigs."""
    step = _finest_step(reference)
    if step is None:
        return None
    height, width = reference.shape
    images = _details(image, step)
    fits = []
    for turn_deg, zoom in ((0, 1), *WIDER_STARTS):
        start = cv2.getRotationMatrix2D((width / 2, height / 2), turn_deg, zoom)
        started = cv2.warpAffine(reference, start, (width, height), borderMode=cv2.BORDER_REPLICATE)
        references = _details(started, step)
        for motion in likely_motions(references, images):
            fits.append((_vote_on(motion, references[0], images[0]), references[0], start))
        best, detail, best_start = max(fits, key=lambda fit: fit[0].fitting.sum())
        if best.fitting.sum() >= PLAIN_SHARE_OF_ONE_RIG * best.has_detail.sum():
            break
    if not best.shows_one_rig:
        return None
    [motion] = improved(detail, images[0], [best.motion], mask=_cells_of(best.fitting, detail))
    motion = on_finer_grid(motion, step) @ np.vstack([best_start, NO_MOTION[2]])
    return motion[:2] if longest_move(motion, reference.shape) >= MIN_MOTION_PX else NO_MOTION[:2]


# Detail.


def _finest_step(image: np.ndarray) -> float | None:
    """The pixels per cell of the finest grid. None for a strip that is too narrow to have detail."""
    step = math.sqrt(image.size / FINE_CELLS)
    return None if min(image.shape) / step < LIGHT_WINDOW_CELLS * 2 ** (GRIDS - 1) else step


def _shrunk(image: np.ndarray, step: float, halvings: int) -> np.ndarray:
    """Only the halvings average all that they are given, so the cost does not grow with the picture."""
    scale = 2**halvings / step
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
    for _ in range(halvings):
        image = _halved(image)
    return image


def _halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _detail(grid: np.ndarray) -> np.ndarray:
    window = (LIGHT_WINDOW_CELLS, LIGHT_WINDOW_CELLS)
    smooth = cv2.GaussianBlur(grid.astype(np.float32), (5, 5), SMOOTHING_CELLS)
    detail = smooth - cv2.blur(smooth, window)
    return detail / np.sqrt(cv2.blur(detail * detail, window) + FAINT_DETAIL_GREYS**2)


def _details(image: np.ndarray, step: float) -> list[np.ndarray]:
    """On each grid, the finest first."""
    grids = [_shrunk(image, step, halvings=2)]
    while len(grids) < GRIDS:
        grids.append(_halved(grids[-1]))
    return [_detail(grid) for grid in grids]


# Tiles and their votes.


def _tile_side(grid: np.ndarray) -> int:
    return round(math.sqrt(grid.size / TILES))


def _cells_of(tiles: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Whether each cell of the grid lies in one of these tiles."""
    side = _tile_side(grid)
    rows, columns = tiles.shape
    inside = np.zeros(grid.shape, bool)
    inside[: rows * side, : columns * side] = tiles.repeat(side, axis=0).repeat(side, axis=1)
    return inside


def _tile_means(grid: np.ndarray) -> np.ndarray:
    side = _tile_side(grid)
    rows, columns = (length // side for length in grid.shape)
    return cv2.resize(grid[: rows * side, : columns * side], (columns, rows), interpolation=cv2.INTER_AREA)


def _compare_tiles(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's correlation, which is 0 if it is plain in both, and whether it has detail in either."""
    first_energy = _tile_means(first * first)
    second_energy = _tile_means(second * second)
    has_detail = np.maximum(first_energy, second_energy) >= MIN_TILE_ENERGY
    match = _tile_means(first * second) / np.sqrt(first_energy * second_energy + 1e-6)
    return match * has_detail, has_detail


def _spread(tiles: np.ndarray) -> float:
    """The share of the picture that these tiles enclose."""
    if not tiles.any():
        return 0.0
    return cv2.contourArea(cv2.convexHull(np.argwhere(tiles).astype(np.int32))) / tiles.size


def _is_plainly_still(reference: np.ndarray, image: np.ndarray, step: float) -> bool:
    """Whether most tiles match where they are, and the best fit from there hardly moves."""
    first = _detail(_shrunk(reference, step, halvings=1))
    second = _detail(_shrunk(image, step, halvings=1))
    match, has_detail = _compare_tiles(first, second)
    if _spread(has_detail) < MIN_SPREAD:
        return True  # no motion could win the vote
    matching = match >= MIN_MATCH
    if matching.sum() < MIN_MATCHING_SHARE * has_detail.sum():
        return False
    [motion] = improved(first, second, [NO_MOTION], mask=_cells_of(matching, first))
    return longest_move(motion, first.shape) < max(MIN_MOTION_PX / step, MIN_MEASURABLE_CELLS)


@dataclass(frozen=True)
class _Vote:
    """What the tiles say of a motion, as against staying put. Each array has a bool for each tile."""

    motion: np.ndarray
    in_favour: np.ndarray
    against: np.ndarray
    fitting: np.ndarray  # those in favour, and those that match either way
    has_detail: np.ndarray

    @property
    def lead(self) -> int:
        return int(self.in_favour.sum() - self.against.sum())

    @property
    def is_won(self) -> bool:
        needed = max(
            MIN_VOTES,
            MIN_VOTES_PER_VOTE_AGAINST * self.against.sum(),
            MIN_VOTING_SHARE * self.has_detail.sum(),
        )
        return self.in_favour.sum() >= needed and _spread(self.in_favour) >= MIN_SPREAD

    @property
    def shows_one_rig(self) -> bool:
        needed = max(MIN_VOTES, MIN_SHARE_OF_ONE_RIG * self.has_detail.sum())
        is_spread = _spread(self.fitting) >= MIN_SPREAD_OF_ONE_RIG * _spread(self.has_detail)
        return self.fitting.sum() >= needed and is_spread


def _vote_on(motion: np.ndarray, reference: np.ndarray, image: np.ndarray) -> _Vote:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved_back = cv2.warpAffine(image, motion[:2], image.shape[::-1], flags=flags)
    if_moved, has_detail = _compare_tiles(reference, moved_back)
    if_still, _ = _compare_tiles(reference, image)
    against = _prefers(if_still, if_moved)
    fitting = (if_moved >= MIN_MATCH) & ~against
    return _Vote(motion, _prefers(if_moved, if_still), against, fitting, has_detail)


def _prefers(match: np.ndarray, other_match: np.ndarray) -> np.ndarray:
    return (match >= MIN_MATCH) & (1 - match < CLEARLY_BETTER * (1 - other_match))
