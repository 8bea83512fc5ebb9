"""Score tracks against a reference: found, flips, identity switches and IDF1."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack.errors import InputError
from cprtrack.evaluation.reference import read_tracks
from cprtrack.pose.algebra import ANGLE, wrap

UNMATCHED = -1


@dataclass(frozen=True)
class TrackScore:
    found: float  # the share of the reference's rows that have a pose in reach
    flips: int | None  # of those, the rows whose heading is over 90 degrees off; None if none has two
    switches: list[tuple[int, int, int]]  # frame, and the identities that an animal went from and to
    idf1: float
    matches: np.ndarray  # (frames, reference animals): the matched identity, or UNMATCHED
    without_heading: int = 0  # matched rows in which either side has none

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


def score_tracks(reference: np.ndarray, poses: np.ndarray, radius_px: float) -> TrackScore:
    """Both are (frames, animals, 3 or more): x, y, heading in radians; NaN where there is no measurement.

    As in CLEAR MOT, a pair stands for as long as it stays within the radius.
    """
    matches, standing = np.full(reference.shape[:2], UNMATCHED), np.full(reference.shape[1], UNMATCHED)
    together = np.zeros((reference.shape[1], poses.shape[1]))
    switches = []
    turns = []  # from the reference's heading to the pose's, for each match
    for frame, (wanted, given) in enumerate(zip(reference, poses, strict=True)):
        gaps = np.linalg.norm(wanted[:, None, :2] - given[:, :2], axis=-1)
        near = gaps <= radius_px
        together += near
        cost = np.where(near, gaps - 2 * radius_px * (standing[:, None] == np.arange(len(given))), 1e9)
        for animal, identity in zip(*linear_sum_assignment(cost), strict=True):
            if near[animal, identity]:
                if standing[animal] not in (UNMATCHED, identity):
                    switches.append((frame, int(standing[animal]), int(identity)))
                matches[frame, animal] = standing[animal] = identity
                turns.append(wanted[animal, ANGLE] - given[identity, ANGLE])
    expected, claimed = (int(np.isfinite(rows[..., 0]).sum()) for rows in (reference, poses))
    right = together[linear_sum_assignment(together, maximize=True)].sum()
    found = np.count_nonzero(matches != UNMATCHED) / max(expected, 1)
    without_heading = int(np.isnan(turns).sum())
    flips = int(np.sum(np.abs(wrap(np.array(turns))) > np.pi / 2)) if without_heading < len(turns) else None
    idf1 = float(2 * right / max(expected + claimed, 1))
    return TrackScore(found, flips, switches, idf1, matches, without_heading)


def evaluate_tracks(poses: str | Path, reference: str | Path, radius_px: float | None = None) -> TrackScore:
    """Score a pose CSV on the frames that the reference CSV has rows for."""
    given, wanted = read_tracks(Path(poses)), read_tracks(Path(reference))
    if np.isnan(wanted.values[..., 0]).all():
        raise InputError(f"{reference}: has no measured position to compare with")
    if radius_px is None:
        lengths = np.concatenate([given.values[..., 3], wanted.values[..., 3]], axis=None)
        if np.isnan(lengths).all():
            raise InputError(f"{poses}: it has no lengths to take a matching radius from; give --radius")
        radius_px = float(np.nanmedian(lengths)) / 3
    score = score_tracks(wanted.values, given.at(wanted.frames), radius_px)
    return replace(score, switches=[(int(wanted.frames[index]), *pair) for index, *pair in score.switches])  # type: ignore[misc]
