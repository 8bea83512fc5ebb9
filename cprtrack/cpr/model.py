"""Everything that training learns about one kind of animal."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cprtrack.cpr.cascade import Cascade
from cprtrack.cpr.keypoints import KeypointModel
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import Body


@dataclass(frozen=True, eq=False)
class Model:
    cascade: Cascade  # from a rough pose to the pose
    verifier: Cascade  # the log odds that a pose is right
    finder: Cascade | None  # the log odds that an animal is centred on a place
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
    def length_px(self) -> float:
        return float(np.exp(self.typical[LOG_LENGTH]))

    @property
    def point_names(self) -> tuple[str, ...]:
        return self.keypoints.skeleton.names if self.keypoints else ()
