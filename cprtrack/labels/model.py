"""Labelled stills, whatever file they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cprtrack.pose.bodies import ELLIPSE, Body


@dataclass(frozen=True)
class Still:
    """One image and its animals, labelled with points, with poses, or with both."""

    image: Callable[[], np.ndarray]  # loads it: (height, width) uint8, full range
    where: str  # the file and row, for messages
    recording: str = ""
    points: np.ndarray | None = None  # (animals, N, 2), NaN where unlabelled
    poses: np.ndarray | None = None  # (animals, D)


@dataclass(frozen=True)
class Labels:
    stills: tuple[Still, ...]
    names: tuple[str, ...] = ()  # of the points
    body: Body = ELLIPSE

    @property
    def crowded(self) -> bool:
        return any(len(np.asarray(s.points if s.poses is None else s.poses)) > 1 for s in self.stills)

    def subset(self, indices: Sequence[int] | np.ndarray) -> "Labels":
        return replace(self, stills=tuple(self.stills[index] for index in indices))
