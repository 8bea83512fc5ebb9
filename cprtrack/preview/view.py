"""What the window is sent, and how it draws it."""

from collections import deque
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cprtrack.imaging.arenas import Shape
from cprtrack.imaging.drawing import colour_of, draw_pose, draw_poses, in_colour, write
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import Body
from cprtrack.records import Poses

TRAIL = 60  # pictures
ZONE_COLOUR = (255, 200, 0)
KEYS = "space pause   f flip   tab next animal   r restarts   b background   q quit"


@dataclass(frozen=True)
class View:
    image: np.ndarray  # grey, shrunk by `step`
    step: int
    status: str
    body: Body | None = None
    poses: Poses | None = None
    restarts: np.ndarray | None = None  # (A, K, D)


@dataclass
class Painter:
    zones: dict[str, Shape]
    restarts: bool = False
    animal: int = 0  # the one that a flip applies to
    trail: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=TRAIL))

    def paint(self, view: View, paused: bool) -> np.ndarray:
        picture, step = in_colour(view.image), view.step
        for name, shape in self.zones.items():
            outline = shape.outline() / step
            cv2.polylines(picture, [outline.astype(np.int32)], True, ZONE_COLOUR, 1, cv2.LINE_AA)
            write(picture, name, outline.mean(axis=0), ZONE_COLOUR)
        status = f"PAUSED  {view.status}" if paused else view.status
        if view.poses is not None and view.body is not None:
            self.animal %= len(view.poses.poses)
            status = f"animal {self.animal}  {status}" if len(view.poses.poses) > 1 else status
            for animal, places in enumerate(np.stack(self.trail, axis=1) if self.trail else ()):
                pieces = np.stack([places[:-1], places[1:]], axis=1) / step
                cv2.polylines(
                    picture,
                    list(pieces[np.isfinite(pieces).all(axis=(1, 2))].astype(np.int32)),
                    False,
                    colour_of(animal),
                )
            if self.restarts and view.restarts is not None:
                for pose in _shrunk(np.concatenate(view.restarts), step):
                    draw_pose(picture, view.body, pose, (255, 0, 255))
            points = None if view.poses.points is None else view.poses.points / step
            draw_poses(
                picture, view.body, replace(view.poses, poses=_shrunk(view.poses.poses, step), points=points)
            )
        picture = cv2.copyMakeBorder(picture, 0, 44, 0, max(0, 600 - picture.shape[1]), cv2.BORDER_CONSTANT)
        write(picture, status, (6, len(picture) - 27), size=0.45)
        write(picture, KEYS, (6, len(picture) - 8), (200, 200, 200), 0.42)
        return picture


def _shrunk(poses: np.ndarray, step: int) -> np.ndarray:
    small = poses.copy()
    small[:, :2], small[:, LOG_LENGTH] = (
        (poses[:, :2] + 0.5) / step - 0.5,
        poses[:, LOG_LENGTH] - np.log(step),
    )
    return small
