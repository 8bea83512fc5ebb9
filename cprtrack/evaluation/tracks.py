"""Score tracks against a reference: found, flips, identity switches and IDF1.

An "animal" here is one of the reference's, and an "identity" is one of the tracks that are scored.
The tests check these scores against motmetrics, which is slower and needs pandas.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack.errors import InputError
from cprtrack.evaluation.reference import Tracks, read_tracks
from cprtrack.pose.algebra import ANGLE, X, wrap
from cprtrack.results.files import read_record
from cprtrack.results.reader import rough_length_px

UNMATCHED = -1
RADII_PER_BODY_LENGTH = 3  # unless it is given, the matching radius is a third of the median length
OUT_OF_REACH_COST = 1e9  # more than any sum of distances


class Switch(NamedTuple):
    """An animal is matched to another identity than it last was."""

    frame: int
    old_identity: int
    new_identity: int


@dataclass(frozen=True)
class TrackScore:
    found: float  # the share of the reference's rows that have a pose in reach
    flips: int | None  # matched rows whose heading is over 90 degrees off; None if none can be compared
    switches: list[Switch]
    idf1: float  # the F1 score of the rows, if each animal may have only one identity throughout
    matches: np.ndarray  # (frames, reference animals): the matched identity, or UNMATCHED
    without_heading: int = 0  # matched rows in which either side has no heading

    def table(self) -> str:
        flips = str(self.flips)
        if self.flips is None:
            flips = "unknown, since no row has a heading on both sides"
        elif self.without_heading:
            flips += f", and {self.without_heading} unknown for lack of a heading"
        rows = {
            "found": f"{self.found:.2%}",
            "flipped rows": flips,
            "identity switches": len(self.switches),
            "IDF1": f"{self.idf1:.4f}",
        }
        return "\n".join(f"{name}: {value}" for name, value in rows.items())


class _Matching(NamedTuple):
    matches: np.ndarray  # as in `TrackScore`
    switches: list[Switch]
    frames_in_reach: np.ndarray  # (animals, identities): how often the two were within the radius


def evaluate_tracks(poses: str | Path, reference: str | Path, radius_px: float | None = None) -> TrackScore:
    """Score a pose CSV on the frames that the reference CSV has rows for."""
    tracks = read_tracks(Path(poses))
    truth = read_tracks(Path(reference))
    if np.isnan(truth.values[..., X]).all():
        raise InputError(f"{reference}: has no measured position to compare with")
    if radius_px is None:
        radius_px = _median_length_px(tracks, truth, poses) / RADII_PER_BODY_LENGTH

    score = score_tracks(truth.values, tracks.at(truth.frames), radius_px)
    # `score_tracks` counts the reference's frames from 0, but a reference may skip some.
    switches = [switch._replace(frame=int(truth.frames[switch.frame])) for switch in score.switches]
    return replace(score, switches=switches)


def score_tracks(reference: np.ndarray, poses: np.ndarray, radius_px: float) -> TrackScore:
    """Both are (frames, animals, 3 or more): x, y, heading in radians; NaN where there is no measurement."""
    matches, switches, frames_in_reach = _match(reference, poses, radius_px)
    reference_rows = int(np.isfinite(reference[..., X]).sum())
    pose_rows = int(np.isfinite(poses[..., X]).sum())

    frames, animals = np.nonzero(matches != UNMATCHED)
    heading_errors = reference[frames, animals, ANGLE] - poses[frames, matches[frames, animals], ANGLE]
    without_heading = int(np.isnan(heading_errors).sum())
    flips = None
    if without_heading < len(heading_errors):
        flips = int(np.sum(np.abs(wrap(heading_errors)) > np.pi / 2))

    best_pairs = linear_sum_assignment(frames_in_reach, maximize=True)
    rows_with_right_identity = frames_in_reach[best_pairs].sum()
    return TrackScore(
        found=len(frames) / max(reference_rows, 1),
        flips=flips,
        switches=switches,
        idf1=float(2 * rows_with_right_identity / max(reference_rows + pose_rows, 1)),
        matches=matches,
        without_heading=without_heading,
    )


def _match(reference: np.ndarray, poses: np.ndarray, radius_px: float) -> _Matching:
    """Pair animals with identities in each frame.

    As in CLEAR MOT, a pair stays while it is within the radius, even if another identity comes closer.
    """
    frame_count, animal_count = reference.shape[:2]
    matches = np.full((frame_count, animal_count), UNMATCHED)
    last_match = np.full(animal_count, UNMATCHED)
    frames_in_reach = np.zeros((animal_count, poses.shape[1]))
    switches = []
    for frame, (expected, given) in enumerate(zip(reference, poses, strict=True)):
        distances = np.linalg.norm(expected[:, None, :2] - given[:, :2], axis=-1)
        in_reach = distances <= radius_px
        frames_in_reach += in_reach

        may_pair = in_reach.copy()
        for animal, identity in enumerate(last_match.tolist()):
            if identity != UNMATCHED and may_pair[animal, identity]:
                matches[frame, animal] = identity
                may_pair[animal, :] = False
                may_pair[:, identity] = False

        costs = np.where(may_pair, distances, OUT_OF_REACH_COST)
        for animal, identity in zip(*linear_sum_assignment(costs), strict=True):
            if not may_pair[animal, identity]:
                continue
            if last_match[animal] not in (UNMATCHED, identity):
                switches.append(Switch(frame, int(last_match[animal]), int(identity)))
            matches[frame, animal] = identity
            last_match[animal] = identity
    return _Matching(matches, switches, frames_in_reach)


def _median_length_px(tracks: Tracks, truth: Tracks, poses_path: str | Path) -> float:
    lengths_px = np.concatenate([tracks.lengths_px, truth.lengths_px], axis=None)
    if np.isnan(lengths_px).all():
        lengths_px = np.array([rough_length_px(read_record(Path(poses_path)))])
    if np.isnan(lengths_px).all():
        raise InputError(f"{poses_path}: it has no lengths to take a matching radius from; give --radius")
    return float(np.nanmedian(lengths_px))
