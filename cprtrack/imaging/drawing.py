"""Draw poses on pictures."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, to_image
from cprtrack.pose.bodies import ELLIPSE, Body
from cprtrack.records import Poses, Status

Colour = tuple[int, ...]
_SHIFT = 4  # bits of sub-pixel precision
_RING = np.linspace(0, 2 * np.pi, 32)


def colour_of(index: int) -> Colour:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb((0.33 + 0.382 * index) % 1, 0.85, 1))[::-1]


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(points, -1e6, 1e6) * 2**_SHIFT).astype(np.int32)


def draw_pose(picture: np.ndarray, body: Body, pose: np.ndarray, colour: Colour) -> None:
    """The midline with an arrowhead at the snout, and an ellipse's outline."""
    length, line = np.exp(pose[LOG_LENGTH]), body.midline(pose)
    barbs = pose[ANGLE] + np.array([2.6, -2.6])
    left, right = line[0] + 0.14 * length * np.stack([np.cos(barbs), np.sin(barbs)], axis=-1)
    curves = [line, np.array([left, line[0], right])]
    if body.name == ELLIPSE.name:
        curves.append(
            to_image(pose, np.stack([np.cos(_RING), np.exp(pose[LOG_ASPECT]) * np.sin(_RING)], axis=-1) / 2)
        )
    cv2.polylines(
        picture,
        [_fixed(curve) for curve in curves],
        False,
        colour,
        1 + int(length / 150),
        cv2.LINE_AA,
        _SHIFT,
    )


def draw_points(picture: np.ndarray, points: np.ndarray, radius: float, colour: Colour | None = None) -> None:
    for index, point in enumerate(points[:, :2]):
        if np.isfinite(point).all():
            size = round(max(1.0, radius) * 2**_SHIFT)
            cv2.circle(
                picture, _fixed(point).tolist(), size, colour or colour_of(index + 1), -1, cv2.LINE_AA, _SHIFT
            )


def draw_poses(picture: np.ndarray, body: Body, poses: Poses) -> None:
    for animal in np.flatnonzero(poses.status != Status.ABSENT).tolist():
        pose, length = poses.poses[animal], np.exp(poses.poses[animal, LOG_LENGTH])
        draw_pose(
            picture,
            body,
            pose,
            (160, 160, 160) if poses.status[animal] == Status.PREDICTED else colour_of(animal),
        )
        if poses.points is not None:
            draw_points(picture, poses.points[animal], length / 45)
        if len(poses.poses) > 1:
            write(picture, str(animal), pose[:2] + 0.2 * length, colour_of(animal), max(0.4, length / 200))


def write(
    picture: np.ndarray,
    text: str,
    at: Sequence[float] | np.ndarray = (6, 18),
    colour: Colour = (0, 220, 255),
    size: float = 0.5,
) -> None:
    for shift, shade in ((1, (0, 0, 0)), (0, colour)):
        cv2.putText(
            picture,
            text,
            (int(at[0]) + shift, int(at[1]) + shift),
            cv2.FONT_HERSHEY_SIMPLEX,
            size,
            shade,
            1,
            cv2.LINE_AA,
        )


def in_colour(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def close_up(picture: np.ndarray, centre: np.ndarray, side: float, size: int) -> np.ndarray:
    """The square of `side` pixels around `centre`, at `size` pixels. Beyond the picture it is black."""
    left, top = np.rint(centre - side / 2)
    square = cv2.warpAffine(picture, np.array([[1, 0, -left], [0, 1, -top]]), (max(1, round(side)),) * 2)
    return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA if side > size else cv2.INTER_LINEAR)


def sheet(tiles: list[np.ndarray], columns: int) -> np.ndarray:
    """Pictures of one size, in a grid."""
    tiles = tiles + [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])


def png(picture: np.ndarray) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()
