"""A detector that needs no background: it finds the places that a whole frame's features vote for."""

import numpy as np

from cprtrack.models.voting.voter import Voter
from cprtrack.pose.algebra import ANGLE, as_points
from cprtrack.pose.bodies import blob_centre
from cprtrack.records import Detections, Frame

MIN_LOG_ODDS = -4.0  # a pose that scores no more than this is no detection
MIN_SEPARATION_LENGTHS = 0.2  # of two poses within this many body lengths, only the better is kept


class VotingDetector:
    """Reports the centres and angles of the voter's poses, the best first."""

    def __init__(self, voter: Voter, length_px: float, animals: int):
        self.voter = voter
        self.length_px = length_px
        self.animals = animals

    def detect(self, frame: Frame) -> Detections:
        poses, scores, _ = self.voter.find(frame, self.length_px, self.animals)
        best_first = np.argsort(-scores, kind="stable")
        good_count = np.count_nonzero(scores > MIN_LOG_ODDS)
        min_separation_px = MIN_SEPARATION_LENGTHS * self.length_px

        centres: list[complex] = []
        angles = []
        for pose in poses[best_first[:good_count]]:
            centre = blob_centre(pose)
            if all(abs(centre - other) > min_separation_px for other in centres):
                centres.append(centre)
                angles.append(pose[ANGLE])
        return Detections(as_points(np.array(centres, complex)), np.array(angles, float))
