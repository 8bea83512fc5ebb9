"""Everything that CPR learns about one kind of animal."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cprtrack.models.cpr.cascade import Cascade
from cprtrack.models.cpr.keypoints import KeypointModel
from cprtrack.pose.bodies import Body
from cprtrack.pose.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class CprModel:
    cascade: Cascade  # from a rough pose to the pose
    verifier: Cascade  # the log odds that a pose is right
    finder: Cascade | None  # the log odds that an animal is centred on a place; None in a draft
    keypoints: KeypointModel | None
    typical: np.ndarray  # (D,) the labels' median pose, at the origin
    calibration: tuple[float, float] = (1.0, 0.0)  # see `Candidates`
    still_calibration: tuple[float, float] = (1.0, 0.0)  # the same, for `search.second_opinion`
    upright: bool = False  # restarts keep near the typical heading
    notes: dict[str, Any] = field(default_factory=dict)  # how it was trained, and its held-out error

    @property
    def body(self) -> Body:
        return self.cascade.body

    @property
    def skeleton(self) -> Skeleton | None:
        return self.keypoints.skeleton if self.keypoints else None
