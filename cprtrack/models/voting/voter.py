"""A trained voting model: from an image to poses, by the modes of its features' votes."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cprtrack.imaging.grids import to_cells, to_pixels
from cprtrack.imaging.patches import PATCH_SIDE_LENGTHS, shrink, shrink_factor
from cprtrack.models.voting.database import Database, Votes
from cprtrack.models.voting.density import HEAD, TAIL, climb, peaks, place_parts
from cprtrack.models.voting.features import find_features
from cprtrack.pose.algebra import X, as_complex, as_points, axis, from_ends
from cprtrack.pose.bodies import ELLIPSE, Body, pose_through
from cprtrack.pose.compare import distinct
from cprtrack.pose.skeleton import Skeleton
from cprtrack.records import Frame, Patches, Poses, calibrated

TILE_PX = 1024  # a larger image is searched in tiles, which bounds the memory that SIFT takes
PEAKS_PER_ANIMAL = 6  # that are climbed; on a patch, they take the place of as many restarts
MODES_PER_ANIMAL = 2  # that are kept of each tile

# These keep a logarithm finite where there are no votes.
MIN_DENSITY = 1e-3
MIN_SUPPORT = 1e-9

POINT_CALIBRATION_TERMS = 3  # a constant, the pose's log odds, and the log of the point's support
MAX_POSE_LOG_ODDS = 7  # either way, as a term of a point's confidence
LOG_SUPPORT = 3  # the column of `Modes.points` that follows x, y and confidence


class Modes(NamedTuple):
    """The poses that the votes agree on."""

    poses: np.ndarray  # (n, D)
    scores: np.ndarray  # (n,) log odds
    points: np.ndarray  # (n, N, 4): x, y, confidence, and the log of the votes' support

    def at(self, rows: np.ndarray | int) -> Modes:
        return Modes(self.poses[rows], self.scores[rows], self.points[rows])


@dataclass(frozen=True, eq=False)
class Voter:
    """Everything that voting learns about one kind of animal."""

    database: Database
    body: Body
    skeleton: Skeleton | None
    typical: np.ndarray  # (D,) the labels' median pose, at the origin
    mix: dict[str, float]  # the weight of each descriptor's votes
    point_calibration: np.ndarray  # (N, POINT_CALIBRATION_TERMS) weights that give each point's log odds
    scale: float = 5.0  # of the covariance: see `density`
    growth: float = 1.0  # 0 gives a plain Implicit Shape Model
    calibration: tuple[float, float] = (2.0, 0.0)  # slope and offset, from log density to log odds
    upright: bool = False
    notes: dict[str, Any] = field(default_factory=dict)

    def find(self, frame: Frame, length_px: float, animals: int) -> Modes:
        """The modes of a whole frame: a few for each of the `animals`, in no order."""
        step = shrink_factor(length_px)
        image = frame.grey(shrink(frame.image, step))
        margin = round(length_px / step)  # tiles overlap, so that one of them shows each animal whole
        height, width = image.shape
        by_tile = []
        for top, left in product(range(0, height, TILE_PX), range(0, width, TILE_PX)):
            first_row = max(0, top - margin)
            first_column = max(0, left - margin)
            tile = image[first_row : top + TILE_PX + margin, first_column : left + TILE_PX + margin]
            placement = np.array([to_pixels(first_column, step), to_pixels(first_row, step), step])
            votes = self.mixed(self.cast(tile, placement, length_px))
            starts = peaks(votes, length_px, PEAKS_PER_ANIMAL * animals)
            modes = self.modes(votes, starts, MODES_PER_ANIMAL * animals)
            # A mode in the margin is left to the tile that holds its centre.
            cells = np.rint(to_cells(modes.poses[:, :2], step))
            in_tile = (cells // TILE_PX * TILE_PX == (left, top)).all(axis=1)
            by_tile.append(modes.at(in_tile))
        return Modes(*map(np.concatenate, zip(*by_tile, strict=True)))

    def regress(self, patches: Patches, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Poses (G, K, D) and scores (G, K), by mean shift from `starts` (G, K, D).

        The peaks of a patch's own votes replace its last starts.
        """
        poses = np.empty(starts.shape, np.float32)
        scores = np.empty(starts.shape[:2], np.float32)
        for patch, ends in enumerate(_ends_of(starts)):
            votes, length_px = self._votes_on(patches, patch)
            own_peaks = peaks(votes, length_px, PEAKS_PER_ANIMAL)
            ends[len(ends) - len(own_peaks) :] = own_peaks
            modes = self.modes(votes, ends)
            poses[patch] = modes.poses
            scores[patch] = modes.scores
        return poses, scores

    def refine(self, poses: Poses) -> Poses:
        """The refiner stage: place each keypoint where its votes agree."""
        if poses.patches is None:
            raise ValueError("keypoints need an estimator whose candidates carry patches")
        points = np.full((len(poses.poses), len(self.point_calibration), 3), np.nan)
        for animal in np.flatnonzero(np.isfinite(poses.poses[:, X])).tolist():
            votes, _ = self._votes_on(poses.patches, animal)
            modes = self.modes(votes, _ends_of(poses.poses[[animal]]))
            points[animal] = modes.points[0, :, :LOG_SUPPORT]
        return poses.with_points(poses.poses, points)

    def cast(self, image: np.ndarray, placement: np.ndarray, length_px: float) -> Votes:
        """An image's votes, in the frame's pixels and not yet `mixed`. `placement` is as in `Patches`."""
        x, y, step = placement.tolist()
        features = find_features(image, list(self.mix), self.upright)
        votes = self.database.match(features, length_px / step)
        return votes._replace(places=complex(x, y) + step * votes.places, axes=step * votes.axes)

    def mixed(self, votes: Votes) -> Votes:
        """The same votes, each weighted by its descriptor's share of the mix."""
        shares = np.array(list(self.mix.values()))
        return votes._replace(weights=votes.weights * shares[votes.descriptor_indices])

    def modes(self, votes: Votes, starts: np.ndarray, count: int | None = None) -> Modes:
        """The modes reached from `starts` (n, 2): one for each start, or the best `count` that differ."""
        ends, densities = climb(votes, starts, self.growth, self.scale)
        slope, offset = self.calibration
        scores = slope * np.log(densities + MIN_DENSITY) + offset
        if count is not None:
            ellipses = from_ends(as_points(ends[:, HEAD]), as_points(ends[:, TAIL]), 1.0)
            kept = distinct(ELLIPSE, ellipses, scores, count)
            ends = ends[kept]
            scores = scores[kept]

        database = self.database
        parts, support, log_aspects = place_parts(
            votes, ends, database.shapes, database.log_aspects, self.growth, self.scale
        )
        # Where nothing votes for a part, it has its usual place, and no confidence.
        head_to_tail = np.diff(ends)
        usual_parts = ends.mean(axis=1, keepdims=True) - head_to_tail * database.mean_shape
        parts = as_points(np.where(support > 0, parts, usual_parts))

        joint_count = len(self.body.parts) + 1
        poses = pose_through(parts[:, :joint_count], np.exp(log_aspects))
        log_support = np.log(support + MIN_SUPPORT)[:, joint_count:]
        confidence = self._point_confidence(scores, log_support)
        return Modes(poses, scores, np.dstack([parts[:, joint_count:], confidence, log_support]))

    def _point_confidence(self, scores: np.ndarray, log_support: np.ndarray) -> np.ndarray:
        """The chance (n, N) that each point is right, from its pose's score (n,) and its support (n, N)."""
        constant, pose_weight, support_weight = self.point_calibration.T
        pose_log_odds = scores[:, None].clip(-MAX_POSE_LOG_ODDS, MAX_POSE_LOG_ODDS)
        log_odds = constant + pose_weight * pose_log_odds + support_weight * log_support
        return calibrated(log_odds, (1, 0))

    def _votes_on(self, patches: Patches, index: int) -> tuple[Votes, float]:
        """One patch's mixed votes, and the length in pixels of the animal that it was cut for."""
        image = patches.images[index]
        placement = patches.placement[index]
        _, _, step = placement.tolist()
        length_px = len(image) / PATCH_SIDE_LENGTHS * step
        return self.mixed(self.cast(image, placement, length_px)), length_px


def _ends_of(poses: np.ndarray) -> np.ndarray:
    """The head and tail (..., 2) of each pose's straight axis, as complex numbers."""
    centres = as_complex(poses)[..., None]
    return (centres + axis(poses)[..., None] * [0.5, -0.5]).astype(complex)
