"""A trained voting model: from an image to poses, by the modes of its features' votes."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cprtrack.imaging.patches import SIDE, shrink, shrink_factor
from cprtrack.models.voting.database import Database, Votes
from cprtrack.models.voting.density import climb, peaks, place_parts
from cprtrack.models.voting.features import find_features
from cprtrack.pose.algebra import as_complex, as_points, axis, from_ends
from cprtrack.pose.bodies import ELLIPSE, Body, three_part_from
from cprtrack.pose.compare import distinct
from cprtrack.pose.skeleton import Skeleton
from cprtrack.records import Frame, Patches, Poses, calibrated

TILE_PX = 1024  # a larger image is searched in pieces, which bounds the memory that SIFT takes
PEAKS = 6  # climbed for each animal sought, or given a place among a patch's restarts
LEAST_DENSITY = 1e-3


class Modes(NamedTuple):
    poses: np.ndarray  # (n, D)
    scores: np.ndarray  # (n,) log odds
    points: np.ndarray  # (n, N, 4): x, y, confidence, and the log of their support


@dataclass(frozen=True, eq=False)
class Voter:
    database: Database
    body: Body
    skeleton: Skeleton | None
    typical: np.ndarray  # (D,) the labels' median pose, at the origin
    mix: dict[str, float]  # the weight of each descriptor's kernel
    point_calibration: np.ndarray  # (N, 3) weights of 1, the pose's log odds and the log support
    scale: float = 5.0  # of the covariance: see `density`
    growth: float = 1.0  # 0 gives a plain Implicit Shape Model
    calibration: tuple[float, float] = (2.0, 0.0)  # slope and offset, from log density to log odds
    upright: bool = False
    notes: dict[str, Any] = field(default_factory=dict)

    def cast(self, image: np.ndarray, placement: np.ndarray, length_px: float) -> Votes:
        """An image's votes, in the frame's pixels and not yet mixed. `placement` is as in `Patches`."""
        origin, step = complex(*placement[:2]), float(placement[2])
        votes = self.database.match(find_features(image, list(self.mix), self.upright), length_px / step)
        return votes._replace(places=origin + step * votes.places, axes=step * votes.axes)

    def mixed(self, votes: Votes) -> Votes:
        return votes._replace(weights=votes.weights * np.array([*self.mix.values()])[votes.descriptors])

    def modes(self, votes: Votes, starts: np.ndarray, count: int | None = None) -> Modes:
        """Those reached from `starts` (n, 2): one for each, or the best `count` that differ."""
        ends, densities = climb(votes, starts, self.growth, self.scale)
        scores = self.calibration[0] * np.log(densities + LEAST_DENSITY) + self.calibration[1]
        if count is not None:
            kept = distinct(
                ELLIPSE, from_ends(as_points(ends[:, 0]), as_points(ends[:, 1]), 1.0), scores, count
            )
            ends, scores = ends[kept], scores[kept]
        shapes, joints = self.database.shapes, len(self.body.parts) + 1
        parts, support, log_aspects = place_parts(
            votes, ends, shapes, self.database.log_aspects, self.growth, self.scale
        )
        # Where nothing votes for a part, it has its usual place, and no confidence.
        usual = ends.mean(axis=1, keepdims=True) - np.diff(ends) * self.database.mean_shape
        parts, support = as_points(np.where(support > 0, parts, usual)), np.log(support + 1e-9)[:, joints:]
        if joints == 2:
            poses = from_ends(parts[:, 0], parts[:, 1], np.exp(log_aspects))
        else:
            poses = three_part_from(parts[:, :joints], np.exp(log_aspects))
        offset, of_pose, of_support = self.point_calibration.T
        chance = calibrated(offset + of_pose * scores[:, None].clip(-7, 7) + of_support * support, (1, 0))
        return Modes(poses, scores, np.dstack([parts[:, joints:], chance, support]))

    def find(self, frame: Frame, length_px: float, animals: int) -> Modes:
        """The modes of a whole frame: a few for each of the `animals`, in no order."""
        step, found = shrink_factor(length_px), []
        image, margin = frame.grey(shrink(frame.image, step)), round(length_px / step)
        for top, left in product(*(range(0, size, TILE_PX) for size in image.shape)):
            y, x = max(0, top - margin), max(0, left - margin)
            tile = image[y : top + TILE_PX + margin, x : left + TILE_PX + margin]
            placement = np.array([(x + 0.5) * step - 0.5, (y + 0.5) * step - 0.5, step])
            votes = self.mixed(self.cast(tile, placement, length_px))
            modes = self.modes(votes, peaks(votes, length_px, PEAKS * animals), 2 * animals)
            own = (modes.poses[:, :2] / step // TILE_PX * TILE_PX == (left, top)).all(axis=1)
            found.append([array[own] for array in modes])
        return Modes(*map(np.concatenate, zip(*found, strict=True)))

    def _votes_on(self, patches: Patches, index: int) -> tuple[Votes, float]:
        image, placement = patches.images[index], patches.placement[index]
        length_px = len(image) / SIDE * float(placement[2])
        return self.mixed(self.cast(image, placement, length_px)), length_px

    def regress(self, patches: Patches, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Poses (G, K, D) and scores (G, K), by mean shift. A patch's own peaks replace its last starts."""
        poses, scores = np.empty(starts.shape, np.float32), np.empty(starts.shape[:2], np.float32)
        for index, ends in enumerate(_ends(starts)):
            votes, length_px = self._votes_on(patches, index)
            own = peaks(votes, length_px, PEAKS)
            ends[len(ends) - len(own) :] = own
            poses[index], scores[index], _ = self.modes(votes, ends)
        return poses, scores

    def refine(self, poses: Poses) -> Poses:
        """The refiner stage: the votes for each point."""
        if poses.patches is None:
            raise ValueError("keypoints need an estimator whose candidates carry patches")
        points = np.full((len(poses.poses), len(self.point_calibration), 3), np.nan)
        for animal in np.flatnonzero(np.isfinite(poses.poses[:, 0])).tolist():
            votes = self._votes_on(poses.patches, animal)[0]
            points[animal] = self.modes(votes, _ends(poses.poses[[animal]])).points[0, :, :3]
        return poses.with_points(poses.poses, points)


def _ends(poses: np.ndarray) -> np.ndarray:
    """(..., 2) complex: head and tail of the straight axis."""
    return (as_complex(poses)[..., None] + axis(poses)[..., None] * [0.5, -0.5]).astype(complex)
