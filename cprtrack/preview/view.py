"""What the window is sent, and how it draws it.

A large frame is shown shrunk. The picture's pixels are then the cells of a grid over the frame, so every
place is converted with `to_cells` before it is drawn.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cprtrack.imaging.arenas import Shape
from cprtrack.imaging.drawing import colour_of, draw_pose, draw_poses, draw_text, in_colour
from cprtrack.imaging.grids import to_cells
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import Body
from cprtrack.records import Poses

TRAIL_PICTURES = 60  # how far back an animal's path is drawn

# Colours are blue, green, red.
ZONE_COLOUR = (255, 200, 0)
RESTART_COLOUR = (255, 0, 255)
KEYS_COLOUR = (200, 200, 200)

# The footer is a black strip below the picture, with the status on one line and the keys on the next.
KEYS = "space pause   f flip   tab next animal   r restarts   b background   q quit"
FOOTER_HEIGHT_PX = 44
MIN_FOOTER_WIDTH_PX = 600  # room for the line of keys
TEXT_LEFT_PX = 6
STATUS_BASELINE_PX = 17  # below the top of the footer
KEYS_BASELINE_PX = 36
STATUS_FONT_SCALE = 0.45
KEYS_FONT_SCALE = 0.42


@dataclass(frozen=True)
class View:
    """One frame to show. Its poses are in the pixels of the whole frame."""

    image: np.ndarray  # grey, shrunk by `step`
    step: int
    status: str
    body: Body | None = None
    poses: Poses | None = None
    restarts: np.ndarray | None = None  # (A, K, D) the candidates that the poses were chosen from


@dataclass
class Painter:
    """Draws views, and remembers what lasts from one to the next: the user's choices and the trails."""

    zones: Sequence[tuple[str, Shape]]
    shows_restarts: bool = False
    chosen_animal: int = 0  # the one that a flip applies to
    _recent_positions: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=TRAIL_PICTURES))

    def extend_trails(self, view: View) -> None:
        if view.poses is not None:
            self._recent_positions.append(view.poses.poses[:, :2])

    def paint(self, view: View, paused: bool) -> np.ndarray:
        """The whole content of the window, as a BGR picture."""
        picture = in_colour(view.image)
        self._draw_zones(picture, view.step)
        status = f"PAUSED  {view.status}" if paused else view.status
        if view.poses is not None and view.body is not None:
            animal_count = len(view.poses.poses)
            self.chosen_animal %= animal_count
            if animal_count > 1:
                status = f"animal {self.chosen_animal}  {status}"
            self._draw_trails(picture, view.step)
            if self.shows_restarts and view.restarts is not None:
                for pose in _poses_in_cells(np.concatenate(view.restarts), view.step):
                    draw_pose(picture, view.body, pose, RESTART_COLOUR)
            draw_poses(picture, view.body, _result_in_cells(view.poses, view.step))
        return _with_footer(picture, status)

    def _draw_zones(self, picture: np.ndarray, step: int) -> None:
        for name, shape in self.zones:
            outline = to_cells(shape.outline(), step)
            cv2.polylines(picture, [_rounded(outline)], True, ZONE_COLOUR, lineType=cv2.LINE_AA)
            draw_text(picture, name, outline.mean(axis=0), ZONE_COLOUR)

    def _draw_trails(self, picture: np.ndarray, step: int) -> None:
        if not self._recent_positions:
            return
        trails = to_cells(np.stack(self._recent_positions, axis=1), step)  # (A, pictures, 2)
        for animal, trail in enumerate(trails):
            # Drawing each segment by itself leaves a break where the animal was absent.
            segments = np.stack([trail[:-1], trail[1:]], axis=1)
            is_known = np.isfinite(segments).all(axis=(1, 2))
            cv2.polylines(picture, list(_rounded(segments[is_known])), False, colour_of(animal))


def _rounded(places: np.ndarray) -> np.ndarray:
    return np.rint(places).astype(np.int32)


def _poses_in_cells(poses: np.ndarray, step: int) -> np.ndarray:
    """Poses (n, D) as they appear in the shrunk picture."""
    shrunk = poses.copy()
    shrunk[:, :2] = to_cells(poses[:, :2], step)
    shrunk[:, LOG_LENGTH] -= np.log(step)
    return shrunk


def _result_in_cells(result: Poses, step: int) -> Poses:
    points = None
    if result.points is not None:
        points = result.points.copy()
        points[..., :2] = to_cells(points[..., :2], step)
    return replace(result, poses=_poses_in_cells(result.poses, step), points=points)


def _with_footer(picture: np.ndarray, status: str) -> np.ndarray:
    height, width = picture.shape[:2]
    padded = cv2.copyMakeBorder(
        picture,
        top=0,
        bottom=FOOTER_HEIGHT_PX,
        left=0,
        right=max(0, MIN_FOOTER_WIDTH_PX - width),
        borderType=cv2.BORDER_CONSTANT,
    )
    draw_text(padded, status, (TEXT_LEFT_PX, height + STATUS_BASELINE_PX), size=STATUS_FONT_SCALE)
    draw_text(padded, KEYS, (TEXT_LEFT_PX, height + KEYS_BASELINE_PX), KEYS_COLOUR, KEYS_FONT_SCALE)
    return padded
