"""Lay a swimmer's midline on the ridge that its body makes in the picture.

A model finds the head with ease. A faint tail that curls further than any in its examples is another matter.
So where a midline leaves the ridge, the ridge is followed back from the head, along several paths at once.
It is also followed forwards, since a fish whose tail was missed may have been read the wrong way round.

Places are complex numbers, in a patch's pixels. All weights are empirical.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.imaging.looks import grey_at
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, X, Y
from cprtrack.pose.species import MIDLINE_POINTS
from cprtrack.records import PLACEMENT_STEP

# A path begins at the point behind the snout, which stays where it is.
STEPS_PER_POINT = 3
STEPS = STEPS_PER_POINT * (len(MIDLINE_POINTS) - 2)
PLAIN_STEPS = STEPS - STEPS_PER_POINT  # beyond these, even a tail that is followed well may not show

# The ridge's height is its contrast with the floor on either side, in units of the head's contrast.
SIDE_HALF_WIDTHS = 1.2
SIDE_MARGIN_PX = 1.0
MIN_HEAD_CONTRAST_GREYS = 10.0
FAINT_HEIGHT = 0.04
# A tail fades towards its tip. A ridge that grows faster than this is another thing, and gains no more.
MAX_GROWTH_PER_STEP = 1.3

PATHS = 16
TURNS_RAD = np.linspace(-0.6, 0.6, 9)  # that a path may take in one step
TURN_COST = 0.6  # for each squared radian
TURN_CHANGE_COST = 2.5  # likewise; a body bends smoothly
SAME_PATH_STEPS = 0.12  # of two paths whose ends are this close, only the better goes on
MIN_MERIT = 15.0  # a path with less has found no ridge, as where a fish lies against a dark wall
MIN_GAIN = 0.7  # for a path to replace the model's midline
MIN_GAIN_TO_TURN_ROUND = 6.0  # over the best path that keeps the model's head


@kernel
def follow_ridges(
    images: np.ndarray, placement: np.ndarray, poses: np.ndarray, is_alone: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Move the midlines, points (A, 7, 2 or more), of the poses (A, D) that are alone (A,) in their patches.

    Returns whether each has moved.
    """
    has_moved = np.zeros(len(poses), np.bool_)
    line = np.empty(len(MIDLINE_POINTS), np.complex128)
    for animal in range(len(poses)):
        if not is_alone[animal] or np.isnan(points[animal, 0, X]):
            continue
        image = images[animal]
        corner = complex(placement[animal, X], placement[animal, Y])
        scale = placement[animal, PLACEMENT_STEP]
        for point in range(len(line)):
            line[point] = (complex(points[animal, point, X], points[animal, point, Y]) - corner) / scale
        half_width = np.exp(poses[animal, LOG_LENGTH] + poses[animal, LOG_ASPECT]) / (2 * scale)
        has_moved[animal] = _follow(image, line, SIDE_HALF_WIDTHS * half_width + SIDE_MARGIN_PX)
        if has_moved[animal]:
            for point in range(len(line)):
                place = corner + scale * line[point]
                points[animal, point, X] = place.real
                points[animal, point, Y] = place.imag
    return has_moved


@kernel
def _follow(image: np.ndarray, line: np.ndarray, side_px: float) -> bool:
    """Change the line (7,) if a path is clearly better, and say whether it has changed."""
    backwards = (line[1] - line[0]) / abs(line[1] - line[0])
    across = 1j * backwards * 2 * side_px
    floor = (grey_at(image, line[1] + across) + grey_at(image, line[1] - across)) / 2
    contrast = grey_at(image, line[1]) - floor
    if not abs(contrast) > MIN_HEAD_CONTRAST_GREYS:
        return False

    _, least_height = _judge(image, line, side_px, contrast)
    if least_height > FAINT_HEIGHT:
        return False
    image = _without_streaks(image, floor)
    own_merit, _ = _judge(image, line, side_px, contrast)
    length = 0.0
    for point in range(1, len(line)):
        length += abs(line[point] - line[point - 1])
    step_px = length / (STEPS + STEPS_PER_POINT)
    path, merit = _best_path(image, line[1], backwards * step_px, side_px, contrast)
    turned_path, turned_merit = _best_path(image, line[1], -backwards * step_px, side_px, contrast)
    if max(merit, turned_merit) < MIN_MERIT:
        return False
    if turned_merit > max(merit, own_merit) + MIN_GAIN_TO_TURN_ROUND:
        line[0] = 2 * line[1] - line[0]
        path = turned_path
    elif merit < own_merit + MIN_GAIN:
        return False
    for point in range(2, len(line)):
        line[point] = path[STEPS_PER_POINT * (point - 1) - 1]
    return True


@helper
def _without_streaks(image: np.ndarray, floor: float) -> np.ndarray:
    """A copy with floor where a patch repeats the frame's edge. A fish at the edge makes a ridge there."""
    copy = image.copy()
    last = len(image) - 1
    for edge, inwards in ((0, 1), (last, -1)):
        for row in range(edge, last - edge, inwards):
            if not np.array_equal(image[row + inwards], image[edge]):
                break
            copy[row] = floor
        for column in range(edge, last - edge, inwards):
            if not np.array_equal(image[:, column + inwards], image[:, edge]):
                break
            copy[:, column] = floor
    return copy


@kernel
def _judge(image: np.ndarray, line: np.ndarray, side_px: float, contrast: float) -> tuple[float, float]:
    """The merit of a line (7,) as a path, and its least height where the body should be plain."""
    merit = 0.0
    allowed = 1.0
    least_height = 1.0
    for index in range(STEPS):
        point = 1 + index // STEPS_PER_POINT
        step = (line[point + 1] - line[point]) / STEPS_PER_POINT
        place = line[point] + step * (1 + index % STEPS_PER_POINT)
        height = _height(image, place, step, side_px, contrast)
        gain, allowed = _gain(height, allowed)
        merit += gain
        if index < PLAIN_STEPS:
            least_height = min(least_height, height)
    return merit, least_height


@kernel
def _best_path(
    image: np.ndarray, start: complex, first_step: complex, side_px: float, contrast: float
) -> tuple[np.ndarray, float]:
    """The places (STEPS,) of the path with the most merit, and that merit. This is a beam search."""
    # Each step has a row for its options: every kept path, with every turn.
    shape = (STEPS + 1, PATHS * len(TURNS_RAD))
    places = np.full(shape, start)
    steps = np.full(shape, first_step)
    merits = np.full(shape, -np.inf)
    allowed = np.ones(shape)
    origins = np.zeros(shape, np.int64)
    straight_on = len(TURNS_RAD) // 2
    merits[0, straight_on] = 0.0
    rotations = np.exp(1j * TURNS_RAD)
    for row in range(1, STEPS + 1):
        option = 0
        for _ in range(PATHS):
            origin = merits[row - 1].argmax()
            merit = merits[row - 1, origin]
            if merit == -np.inf:
                break
            _rule_out_near(places[row - 1], merits[row - 1], origin, SAME_PATH_STEPS * abs(first_step))
            last_turn = TURNS_RAD[origin % len(TURNS_RAD)]
            for index, turn in enumerate(TURNS_RAD):
                step = steps[row - 1, origin] * rotations[index]
                place = places[row - 1, origin] + step
                height = _height(image, place, step, side_px, contrast)
                gain, allowed[row, option] = _gain(height, allowed[row - 1, origin])
                cost = TURN_COST * turn**2 + TURN_CHANGE_COST * (turn - last_turn) ** 2
                places[row, option] = place
                steps[row, option] = step
                merits[row, option] = merit + gain - cost
                origins[row, option] = origin
                option += 1

    option = merits[STEPS].argmax()
    merit = merits[STEPS, option]
    path = np.empty(STEPS, np.complex128)
    for row in range(STEPS, 0, -1):
        path[row - 1] = places[row, option]
        option = origins[row, option]
    return path, merit


@helper
def _rule_out_near(places: np.ndarray, merits: np.ndarray, chosen: int, gap_px: float) -> None:
    for option in range(len(places)):
        offset = places[option] - places[chosen]
        if offset.real**2 + offset.imag**2 <= gap_px**2:
            merits[option] = -np.inf


@helper
def _height(image: np.ndarray, place: complex, step: complex, side_px: float, contrast: float) -> float:
    """Of the ridge at a place, above the higher of its two sides. So the edge of a wall is no ridge."""
    across = 1j * step * (side_px / np.sqrt(step.real**2 + step.imag**2))
    on_ridge = (grey_at(image, place) + grey_at(image, place - step / 2)) / 2
    left = (on_ridge - grey_at(image, place + across)) / contrast
    right = (on_ridge - grey_at(image, place - across)) / contrast
    return min(left, right)


@helper
def _gain(height: float, allowed: float) -> tuple[float, float]:
    """What a step gains, and the most height that will count in the next."""
    counted = min(max(height, 0.0), allowed)
    return np.log1p(counted / FAINT_HEIGHT), MAX_GROWTH_PER_STEP * (counted + allowed) / 2 + FAINT_HEIGHT / 2
