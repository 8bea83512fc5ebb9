"""Draw poses and text on pictures. A picture is (height, width, 3) uint8, and is changed in place."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, X, to_image
from cprtrack.pose.bodies import ELLIPSE, Body
from cprtrack.records import WHITE, Poses, Status

Colour = tuple[int, ...]  # blue, green and red, from 0 to 255

PREDICTED_COLOUR = (160, 160, 160)  # for an animal that was not measured in this frame
TEXT_COLOUR = (0, 220, 255)
TEXT_SHADOW_COLOUR = (0, 0, 0)
TEXT_TOP_LEFT_PX = (6, 18)  # where a line of text starts if it is to sit in that corner

# Hues are in turns of the colour wheel. Steps of the golden angle keep any number of them well apart.
FIRST_HUE = 0.33  # green
HUE_STEP = 0.382
SATURATION = 0.85

# Marks grow with the animal. Their sizes were chosen by eye.
BARB_ANGLES = np.array([2.6, -2.6])  # of the arrowhead's two sides, in radians from the heading
BARB_LENGTHS = 0.14  # in body lengths
NUMBER_OFFSET_LENGTHS = 0.2  # an animal's number is written this far right of and below its centre
BODY_PX_PER_LINE_PX = 150  # lines get a pixel thicker for each such length of the animal
POINT_RADII_PER_BODY = 45
BODY_PX_AT_FULL_TEXT_SIZE = 200
MIN_TEXT_SIZE = 0.4
RING_RADIUS_PX = 8  # around an animal that has only a position

# OpenCV draws between pixels if it is given integers whose lowest bits are the fraction.
_FRACTION_BITS = 4
_MAX_COORDINATE_PX = 1e6  # so that those integers do not overflow
_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 32)


def colour_of(index: int) -> Colour:
    """A bright colour for the animal or point with this index, unlike those of its neighbours."""
    hue = (FIRST_HUE + HUE_STEP * index) % 1
    red, green, blue = colorsys.hsv_to_rgb(hue, SATURATION, 1)
    return round(WHITE * blue), round(WHITE * green), round(WHITE * red)


def draw_poses(picture: np.ndarray, body: Body, poses: Poses) -> None:
    """Draw every animal that is present, with its points, and with its number if there are several."""
    for animal in np.flatnonzero(poses.status != Status.ABSENT).tolist():
        pose = poses.poses[animal]
        length_px = np.exp(pose[LOG_LENGTH])
        if np.isnan(length_px):  # its number then stands just outside its ring
            length_px = RING_RADIUS_PX / NUMBER_OFFSET_LENGTHS
        colour = colour_of(animal)
        is_predicted = poses.status[animal] == Status.PREDICTED
        draw_pose(picture, body, pose, PREDICTED_COLOUR if is_predicted else colour)
        if poses.points is not None:
            draw_points(picture, poses.points[animal], length_px / POINT_RADII_PER_BODY)
        if len(poses.poses) > 1:
            place = pose[:2] + NUMBER_OFFSET_LENGTHS * length_px
            size = max(MIN_TEXT_SIZE, length_px / BODY_PX_AT_FULL_TEXT_SIZE)
            draw_text(picture, str(animal), place, colour, size)


def draw_pose(picture: np.ndarray, body: Body, pose: np.ndarray, colour: Colour) -> None:
    """Draw the midline of one pose (D,) with an arrowhead at the snout, and an ellipse's outline.

    A position with no pose gets a ring, which leaves a small animal in view.
    """
    if np.isnan(pose[X]):
        return
    if np.isnan(pose).any():
        _draw_circle(picture, pose[:2], RING_RADIUS_PX, colour, thickness=1)
        return
    length_px = np.exp(pose[LOG_LENGTH])
    midline = body.midline(pose)
    curves = [midline, _arrowhead(midline[0], pose[ANGLE], length_px)]
    if body.name == ELLIPSE.name:
        curves.append(_ellipse(pose))
    cv2.polylines(
        picture,
        [_fixed_point(curve) for curve in curves],
        isClosed=False,
        color=colour,
        thickness=1 + int(length_px / BODY_PX_PER_LINE_PX),
        lineType=cv2.LINE_AA,
        shift=_FRACTION_BITS,
    )


def _arrowhead(snout: np.ndarray, heading: float, length_px: float) -> np.ndarray:
    angles = heading + BARB_ANGLES
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    one_barb, other_barb = snout + BARB_LENGTHS * length_px * directions
    return np.array([one_barb, snout, other_barb])


def _ellipse(pose: np.ndarray) -> np.ndarray:
    along = np.cos(_ELLIPSE_ANGLES)
    across = np.exp(pose[LOG_ASPECT]) * np.sin(_ELLIPSE_ANGLES)
    return to_image(pose, np.stack([along, across], axis=-1) / 2)


def draw_points(picture: np.ndarray, points: np.ndarray, radius: float, colour: Colour | None = None) -> None:
    """Draw a dot for each known point (N, 2 or more). By default, each has a colour of its own."""
    for index, point in enumerate(points[:, :2]):
        if np.isfinite(point).all():
            _draw_circle(picture, point, max(1.0, radius), colour or colour_of(index + 1), cv2.FILLED)


def _draw_circle(picture: np.ndarray, at: np.ndarray, radius: float, colour: Colour, thickness: int) -> None:
    cv2.circle(
        picture,
        center=_fixed_point(at).tolist(),
        radius=round(radius * 2**_FRACTION_BITS),
        color=colour,
        thickness=thickness,
        lineType=cv2.LINE_AA,
        shift=_FRACTION_BITS,
    )


def _fixed_point(points: np.ndarray) -> np.ndarray:
    limited = np.clip(points, -_MAX_COORDINATE_PX, _MAX_COORDINATE_PX)
    return np.rint(limited * 2**_FRACTION_BITS).astype(np.int32)


def draw_text(
    picture: np.ndarray,
    text: str,
    at: Sequence[float] | np.ndarray = TEXT_TOP_LEFT_PX,
    colour: Colour = TEXT_COLOUR,
    size: float = 0.5,
) -> None:
    """Write text whose lower left corner is `at` (x, y). A shadow keeps it legible on any floor."""
    x = int(at[0])
    y = int(at[1])
    font = cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(picture, text, (x + 1, y + 1), font, size, TEXT_SHADOW_COLOUR, lineType=cv2.LINE_AA)
    cv2.putText(picture, text, (x, y), font, size, colour, lineType=cv2.LINE_AA)


def in_colour(image: np.ndarray) -> np.ndarray:
    """A picture to draw on, made from a grey image."""
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def close_up(picture: np.ndarray, centre: np.ndarray, side: float, size: int) -> np.ndarray:
    """The square of `side` pixels around `centre`, scaled to `size` pixels. Beyond the picture is black.

    A `side` of NaN, as for an animal with no length, shows the picture at its own scale.
    """
    if np.isnan(side):
        side = size
    left, top = np.rint(centre - side / 2)
    shift = np.array([[1, 0, -left], [0, 1, -top]])
    side_px = max(1, round(side))
    square = cv2.warpAffine(picture, shift, (side_px, side_px))
    interpolation = cv2.INTER_AREA if side > size else cv2.INTER_LINEAR
    return cv2.resize(square, (size, size), interpolation=interpolation)


def sheet(tiles: list[np.ndarray], columns: int) -> np.ndarray:
    """Lay pictures of one size out in rows. The rest of the last row is black."""
    rows = []
    for start in range(0, len(tiles), columns):
        row = tiles[start : start + columns]
        blanks = [np.zeros_like(tiles[0])] * (columns - len(row))
        rows.append(np.hstack(row + blanks))
    return np.vstack(rows)


def png(picture: np.ndarray) -> bytes:
    _, encoded = cv2.imencode(".png", picture)
    return encoded.tobytes()
