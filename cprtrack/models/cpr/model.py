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
    """The cascades for one kind of animal. `search` has the functions that use them."""

    cascade: Cascade  # takes a rough pose to a good one
    verifier: Cascade  # the log odds that a pose is right
    finder: Cascade | None  # the log odds that an animal is centred on a place; None in a draft
    keypoints: KeypointModel | None  # None if the labels have no named points
    typical: np.ndarray  # (D,) the labels' median pose, at the origin
    calibration: tuple[float, float] = (1.0, 0.0)  # turns a score into a chance; see `Candidates`
    still_calibration: tuple[float, float] = (1.0, 0.0)  # the same, for `search.second_opinion`
    upright: bool = False  # whether restarts keep near the typical heading
    notes: dict[str, Any] = field(default_factory=dict)  # how it was trained, and its held-out error

    @property
    def body(self) -> Body:
        return self.cascade.body

    @property
    def skeleton(self) -> Skeleton | None:
        return self.keypoints.skeleton if self.keypoints else None
