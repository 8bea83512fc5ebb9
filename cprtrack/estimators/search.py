"""Run the model from a set of starts, within the arenas."""

from typing import NamedTuple, Protocol

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.estimators.anchoring import anchor
from cprtrack.estimators.arena_map import ArenaMap
from cprtrack.estimators.blobs import Blobs
from cprtrack.imaging.patches import cut, paint_out
from cprtrack.pose.algebra import LOG_LENGTH, X, Y
from cprtrack.pose.bodies import Body
from cprtrack.pose.compare import RADIUS, spines
from cprtrack.records import Frame, Patches

PAINTED_RADII = 2.5  # the width over which an animal is painted out, in its largest radii


class Regressor(Protocol):
    """What the estimator needs of a model; `cprtrack.models.model.Model` says what each member is."""

    @property
    def body(self) -> Body: ...

    @property
    def typical(self) -> np.ndarray: ...

    @property
    def calibration(self) -> tuple[float, float]: ...

    def all_headings(self, positions: np.ndarray, length_px: float) -> np.ndarray: ...

    def regress(self, patches: Patches, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


class Found(NamedTuple):
    """What the model made of K starts at each of n places."""

    patches: Patches
    poses: np.ndarray  # (n, K, D)
    scores: np.ndarray  # (n, K)


class PoseSearch:
    """The model, with what it needs to know of this video: the animals' usual length, and the arenas."""

    def __init__(self, model: Regressor, length_px: float, arena_map: ArenaMap):
        self.model = model
        self.length_px = length_px
        self.arena_map = arena_map
        self.typical = model.typical.copy()
        self.typical[LOG_LENGTH] = np.log(length_px)

    def within_arenas(self, frame: Frame, found: Found, arenas: np.ndarray) -> Found:
        """Give a score of -inf to each pose that has ended outside the frame or its arena (n,)."""
        _rule_out_beyond_frame(found.poses, found.scores, *frame.image.shape)
        if not self.arena_map.is_whole_frame:
            has_left = self.arena_map.at(frame, found.poses[..., :2]) != arenas[:, None]
            found.scores[has_left] = -np.inf
        return found

    def from_all_headings(self, frame: Frame, places: np.ndarray, without: np.ndarray | None = None) -> Found:
        """Look for an animal at each place (n, 2), `without` those at some poses (m, D)."""
        patches = cut(frame, places, self.length_px)
        if without is not None:
            bodies = spines(without)
            paint_out(patches, bodies[..., :RADIUS], PAINTED_RADII * bodies[..., RADIUS].max(axis=1))
        starts = self.model.all_headings(places, self.length_px)
        found = Found(patches, *self.model.regress(patches, starts))
        return self.within_arenas(frame, found, self.arena_map.at(frame, places))

    def anchor(self, found: Found, own_blobs: np.ndarray, blobs: Blobs) -> None:
        """Hold each row of poses to its blob (n,), if the detector says how sure it is of its blobs."""
        if blobs.scores is not None and blobs.have_outlines:
            anchor(
                found.poses,
                found.scores,
                own_blobs,
                blobs.positions,
                blobs.angles,
                blobs.sizes,
                blobs.scores,
                self.typical,
            )


@kernel
def _rule_out_beyond_frame(poses: np.ndarray, scores: np.ndarray, height: int, width: int) -> None:
    """There a patch holds only streaks, which can look like anything."""
    for row in range(poses.shape[0]):
        for index in range(poses.shape[1]):
            if not (0 <= poses[row, index, X] <= width - 1 and 0 <= poses[row, index, Y] <= height - 1):
                scores[row, index] = -np.inf


def best_poses(poses: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of poses (A, K, D), each animal's with the highest score: (A, D)."""
    return poses[np.arange(len(poses)), scores.argmax(axis=1)]
