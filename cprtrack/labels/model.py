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
    recording: str = ""  # the video or folder that the image is from
    points: np.ndarray | None = None  # (animals, N, 2), NaN where unlabelled
    poses: np.ndarray | None = None  # (animals, D)

    @property
    def animal_count(self) -> int:
        labelled = self.points if self.poses is None else self.poses
        assert labelled is not None
        return len(labelled)


@dataclass(frozen=True)
class Labels:
    """Stills that are all labelled with the same points, or with poses of the same body."""

    stills: tuple[Still, ...]
    names: tuple[str, ...] = ()  # of the points
    body: Body = ELLIPSE

    @property
    def crowded(self) -> bool:
        """Whether any image has several labelled animals."""
        return any(still.animal_count > 1 for still in self.stills)

    def subset(self, indices: Sequence[int] | np.ndarray) -> Labels:
        return replace(self, stills=tuple(self.stills[index] for index in indices))
