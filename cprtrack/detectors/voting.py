"""A detector that needs no background: the modes of the votes of a whole frame."""

import numpy as np

from cprtrack.models.voting.voter import Voter
from cprtrack.pose.algebra import ANGLE
from cprtrack.pose.bodies import blob_centre
from cprtrack.records import Detections, Frame

LEAST_SCORE = -4.0


class VotingDetector:
    def __init__(self, voter: Voter, length_px: float, animals: int):
        self.voter, self.length_px, self.animals = voter, length_px, animals

    def detect(self, frame: Frame) -> Detections:
        poses, scores, _ = self.voter.find(frame, self.length_px, self.animals)
        kept: dict[complex, float] = {}
        for pose in poses[np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > LEAST_SCORE)]]:
            place = blob_centre(pose)
            if all(abs(place - other) > 0.2 * self.length_px for other in kept):
                kept[place] = pose[ANGLE]
        places = np.array([(place.real, place.imag) for place in kept]).reshape(-1, 2)
        return Detections(places, np.array([*kept.values()], float))
