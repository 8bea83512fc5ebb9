"""Measure how much of each animal changes from one moment to the next. Freezing is found from this.

The pixels are compared where they lie in the frame, so a pose that jitters adds nothing. Each picture is
split into its stout and its thin things, and only the stout ones count. Near a thin thing that moves, such
as a cable, nothing counts: where it runs along the body, it looks like a part of it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.imaging.patches import PATCH_SIDE_LENGTHS
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, X, Y
from cprtrack.records import PLACEMENT_STEP, WHITE, Patches
from cprtrack.stages import State

INTERVAL_S = 0.095  # the least time between two comparisons, so that the frame rate does not matter
MAX_INTERVAL_S = 1.1  # pictures that are further apart are not compared
MEASURED_SIDE_LENGTHS = 1.6  # only the middle of each patch is used, for speed
THIN_LENGTHS = 0.08  # what is narrower than this many body lengths is thin
CABLE_REACH_WIDTHS = 1.5  # in those widths, how near to a cable nothing counts
MIN_CABLE_GREYS = 40
SMOOTHING_PX = (3, 3)
MARGIN = 1.05  # the body's ellipse is enlarged by this, so that its outline is within it
# A pixel has changed if it differs by this share of the animal's contrast, and by more than noise would.
MIN_CHANGE_OF_CONTRAST = 0.15
MIN_CHANGE_GREYS = 8
PERCENT = 100


class _Split(NamedTuple):
    """The patches of one frame. Both pictures are (A, side, side) uint8."""

    stout: np.ndarray
    thin: np.ndarray  # how far each pixel differs from the stout picture
    placement: np.ndarray


class MotionMeter:
    """Takes every frame in order. The frames between two comparisons repeat the values of the first."""

    def __init__(self) -> None:
        self._time_s = -np.inf
        self._earlier = _Split(np.empty(0), np.empty(0), np.empty(0))
        self._percents = np.empty(0)

    def measure(self, time_s: float, patches: Patches, poses: np.ndarray) -> np.ndarray:
        """(A,) the percent of each animal that has changed; NaN where that is not known."""
        elapsed_s = time_s - self._time_s
        if 0 <= elapsed_s < INTERVAL_S:
            return self._percents
        length_cells = patches.images.shape[-1] / PATCH_SIDE_LENGTHS
        thin_cells = 2 * round(THIN_LENGTHS * length_cells / 2) + 1  # an odd number
        now = _split(patches, thin_cells)
        is_comparable = 0 <= elapsed_s < MAX_INTERVAL_S and self._earlier.stout.shape == now.stout.shape
        # The first frame also runs the kernel, so that it does not compile while a live run's frames wait.
        earlier = self._earlier if is_comparable else now
        cable_reach = int(CABLE_REACH_WIDTHS * thin_cells)
        self._percents = _changed(*now, *earlier, np.asarray(poses, np.float64), cable_reach)
        if not is_comparable:
            self._percents[:] = np.nan
        self._earlier = now
        self._time_s = time_s
        return self._percents

    def state(self) -> State:
        return {"time_s": np.array(self._time_s), "percents": self._percents, **self._earlier._asdict()}

    def restore(self, state: State) -> None:
        self._time_s = float(state["time_s"])
        self._earlier = _Split(*(state[name] for name in _Split._fields))
        self._percents = state["percents"]


def _split(patches: Patches, thin_cells: int) -> _Split:
    """Thin things may be dark or light. All patches are filtered as one picture, for speed."""
    side = patches.images.shape[-1]
    rim = int(side * (1 - MEASURED_SIDE_LENGTHS / PATCH_SIDE_LENGTHS) / 2)
    middles = patches.images[:, rim : side - rim, rim : side - rim]
    placement = patches.placement.copy()
    placement[:, :PLACEMENT_STEP] += rim * placement[:, PLACEMENT_STEP:]
    shape = middles.shape
    stack = middles.reshape(-1, shape[-1])
    square = np.ones((thin_cells, thin_cells), np.uint8)
    twice_as_wide = np.ones((2 * thin_cells - 1, 2 * thin_cells - 1), np.uint8)
    # This is a closing, and then an opening.
    stout = cv2.dilate(cv2.erode(cv2.dilate(stack, square), twice_as_wide), square)
    thin = cv2.absdiff(stack, stout)
    return _Split(cv2.blur(stout, SMOOTHING_PX).reshape(shape), thin.reshape(shape), placement)


@kernel
def _changed(
    stout: np.ndarray,
    thin: np.ndarray,
    placement: np.ndarray,
    earlier_stout: np.ndarray,
    earlier_thin: np.ndarray,
    earlier_placement: np.ndarray,
    poses: np.ndarray,
    cable_reach: int,
) -> np.ndarray:
    percents = np.full(len(poses), np.nan)
    _, height, width = stout.shape
    for animal, pose in enumerate(poses):
        if np.isnan(pose[X]):
            continue
        step = placement[animal, PLACEMENT_STEP]
        centre = complex(pose[X] - placement[animal, X], pose[Y] - placement[animal, Y]) / step
        if np.isnan(pose[LOG_LENGTH]):  # it has only a position, so a disc stands for it
            along = complex(MARGIN * width / MEASURED_SIDE_LENGTHS / 2)
            aspect = 1.0
        else:
            along = MARGIN * np.exp(complex(pose[LOG_LENGTH], pose[ANGLE])) / 2 / step
            aspect = np.exp(pose[LOG_ASPECT])

        # Take a window around the animal, as far as both patches show it.
        shift_x = round((placement[animal, X] - earlier_placement[animal, X]) / step)
        shift_y = round((placement[animal, Y] - earlier_placement[animal, Y]) / step)
        reach = abs(along) * max(aspect, 1.0) + cable_reach
        top = max(int(centre.imag - reach), 0, -shift_y)
        bottom = min(int(centre.imag + reach) + 1, height, height - shift_y)
        left = max(int(centre.real - reach), 0, -shift_x)
        right = min(int(centre.real + reach) + 1, width, width - shift_x)
        if top >= bottom or left >= right:
            continue
        now = (animal, slice(top, bottom), slice(left, right))
        then = (animal, slice(top + shift_y, bottom + shift_y), slice(left + shift_x, right + shift_x))
        cables = _moved_thin_totals(thin[now], earlier_thin[then])
        percents[animal] = _changed_in_ellipse(
            stout[now], earlier_stout[then], cables, cable_reach, centre - complex(left, top), along, aspect
        )
    return percents


@helper
def _moved_thin_totals(thin: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """How many pixels of thin things have come or gone, above and to the left of each place."""
    rows, columns = thin.shape
    totals = np.zeros((rows + 1, columns + 1), np.int32)
    for row in range(rows):
        in_row = np.int32(0)
        for column in range(columns):
            in_row += abs(np.int32(thin[row, column]) - np.int32(earlier[row, column])) > MIN_CABLE_GREYS
            totals[row + 1, column + 1] = totals[row, column + 1] + in_row
    return totals


@helper
def _is_near_cable(totals: np.ndarray, row: int, column: int, reach: int) -> bool:
    """Whether the square around a pixel holds as much as a line right across it would."""
    top = max(row - reach, 0)
    left = max(column - reach, 0)
    bottom = min(row + reach + 1, totals.shape[0] - 1)
    right = min(column + reach + 1, totals.shape[1] - 1)
    count = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
    return count > 2 * reach


@helper
def _changed_in_ellipse(
    image: np.ndarray,
    earlier: np.ndarray,
    cables: np.ndarray,
    cable_reach: int,
    centre: complex,
    along: complex,
    aspect: float,
) -> float:
    """`along` runs from the ellipse's centre to its tip."""
    # In each row, the ellipse spans the columns between the two roots of a quadratic.
    forward = along / abs(along) ** 2
    sideways = 1j * forward / aspect
    squares = forward.real**2 + sideways.real**2
    mixed = forward.real * forward.imag + sideways.real * sideways.imag
    half_height = np.sqrt(squares) * aspect * abs(along) ** 2

    counts = np.zeros(WHITE + 1, np.int32)  # of the pixels, by how much they have changed
    darkest = np.int64(WHITE)
    lightest = np.int64(0)
    for row in range(image.shape[0]):
        down = row - centre.imag
        if abs(down) >= half_height:
            continue
        middle = centre.real - down * mixed / squares
        half_span = np.sqrt((1 - (down / half_height) ** 2) / squares)
        first_column = max(round(middle - half_span), 0)
        stop_column = min(round(middle + half_span) + 1, image.shape[1])
        for column in range(first_column, stop_column):
            grey = np.int64(image[row, column])
            darkest = np.minimum(darkest, grey)
            lightest = np.maximum(lightest, grey)
            if not _is_near_cable(cables, row, column, cable_reach):
                counts[abs(grey - np.int64(earlier[row, column]))] += 1
    min_change = max(MIN_CHANGE_GREYS, round(MIN_CHANGE_OF_CONTRAST * (lightest - darkest)))
    return PERCENT * counts[min_change:].sum() / counts.sum()  # NaN if no pixel could be compared
