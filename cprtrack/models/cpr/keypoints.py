"""Place named points on a pose, with a cascade whose pixels are tied to the points themselves.

The cascade starts from the mean shape, laid on the pose in several slightly different ways. Each point
is then the median of where those starts took it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.patches import mirrored
from cprtrack.imaging.ridges import follow_ridges
from cprtrack.models.cpr.cascade import Cascade
from cprtrack.models.cpr.keypoint_kernels import (
    CONFIDENCE,
    LOCATED_COLUMNS,
    LOG_SPREAD,
    combine_starts,
    ellipses_on_ends,
    hold_to_poses,
    jittered_starts,
)
from cprtrack.models.cpr.lanes import LANES
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, X, has_bends
from cprtrack.pose.bodies import three_part_from
from cprtrack.pose.skeleton import Skeleton
from cprtrack.records import Patches, Poses, Status

POINT_TOLERANCE_LENGTHS = 0.1  # body lengths: a point this close to its label is right
# In video, the points of a lone pose with this confidence get half the starts, and no verifier,
# unless those starts end further apart than this. Both values are empirical.
MIN_SURE_CONFIDENCE = 0.9
MAX_SURE_SPREAD_LENGTHS = 0.02

# The standard deviations of the starts: x and y in body lengths, angle, log length. They are empirical.
NEAR_JITTER_SIGMAS = (0.025, 0.025, 0.06, 0.04)
WIDE_JITTER_SIGMAS = (0.05, 0.05, 0.12, 0.14)  # of a careful search
WIDE_STARTS = 64

# The rows of `KeypointModel.calibration`: for points found without the verifier, and with it.
UNVERIFIED, VERIFIED = range(2)


def _fixed_jitter(count: int, sigmas: tuple[float, ...]) -> np.ndarray:
    """Steps (count, 4) that are the same in every run. They come in opposite pairs, to add no bias."""
    half = np.random.default_rng(0).standard_normal((count // 2, len(sigmas))) * sigmas
    return np.concatenate([half, -half])


_NEAR_JITTER = _fixed_jitter(LANES, NEAR_JITTER_SIGMAS)
_FEW_JITTER = _fixed_jitter(LANES // 2, NEAR_JITTER_SIGMAS)
_WIDE_JITTER = _fixed_jitter(WIDE_STARTS, WIDE_JITTER_SIGMAS)
_NO_JITTER = np.zeros_like(_NEAR_JITTER[:1])
_NO_SCORES = np.empty((0, 0, 0), np.float32)


@dataclass(frozen=True, eq=False)
class KeypointModel:
    skeleton: Skeleton
    cascade: Cascade  # moves keypoint poses; see `keypoint_kernels`
    verifier: Cascade | None  # the log odds that each point is right, from the pixels around it
    shape: np.ndarray  # (N, 2) the mean, in the body's frame
    calibration: np.ndarray  # (2, N, CALIBRATION_TERMS) weights for UNVERIFIED and for VERIFIED points
    mirror: list[int] | None  # the point that each becomes in a mirror; None if the animal is lopsided
    offset_px: tuple[float, float] = (0.0, 0.0)  # by which the labels lie beside what they mark

    def refine(self, poses: Poses, careful: bool = False) -> Poses:
        """The refiner stage. Stills have time to be `careful`."""
        if poses.patches is None:
            raise InputError(
                "the model's keypoints need patches: the estimator must cut them, and the selector pass them "
                'on (docs/stages.md); or give refiner={"use": "none"}'
            )
        confidence = poses.confidence_of_model
        if careful:
            points = self.search(poses.patches, poses.poses, confidence)
        else:
            points = self._locate_by_difficulty(poses.patches, poses.poses, poses.status, confidence)
        if self.skeleton.is_midline:
            hold_to_poses(poses.poses, poses.status == Status.CONTACT, points)
            self._lay_on_ridges(
                poses.patches, poses.poses, poses.status == Status.TRACKED, confidence, points
            )
        points[..., :2] += self.offset_px
        return poses.with_points(self.on_ends(poses.poses, points), points[..., : CONFIDENCE + 1])

    def locate(
        self, patches: Patches, poses: np.ndarray, confidence: np.ndarray, jitter: np.ndarray = _NEAR_JITTER
    ) -> np.ndarray:
        """Points (A, N, 5) for poses (A, D): x, y, confidence, log spread, and the verifier's score."""
        found = self.cascade.run(patches, jittered_starts(poses, self.shape, jitter))
        return combine_starts(found, _NO_SCORES, confidence, self.calibration[UNVERIFIED])

    def search(self, patches: Patches, poses: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        """As `locate`, at twenty times the cost: the mean of a wide search and of its mirror image's."""
        if self.verifier is None:
            return self.locate(patches, poses, confidence)
        points = self._search_wide_then_near(patches, poses, confidence)
        if self.mirror is None:
            return points

        mirrored_poses = poses.copy()
        mirrored_poses[:, X] = -poses[:, X]
        mirrored_poses[:, ANGLE] = np.pi - poses[:, ANGLE]
        in_mirror = self._search_wide_then_near(mirrored(patches), mirrored_poses, confidence)
        mirrored_back = in_mirror[:, self.mirror]
        mirrored_back[..., X] *= -1
        return (points + mirrored_back) / 2

    def place_once(self, patches: Patches, poses: np.ndarray) -> np.ndarray:
        """Keypoint poses (G, K, 5 + 2N), from one start for each of the poses (G, K, D)."""
        patch_count, pose_count, columns = poses.shape
        starts = jittered_starts(poses.reshape(-1, columns).astype(float), self.shape, _NO_JITTER)
        return self.cascade.run(patches, starts.reshape(patch_count, pose_count, -1))

    def verify(self, patches: Patches, poses: np.ndarray) -> np.ndarray:
        """The mean log odds (G,) of the points placed on poses (G, D). This is a slow but sharp judge."""
        assert self.verifier is not None
        found = self.cascade.run(patches, jittered_starts(poses, self.shape, _NEAR_JITTER))
        return self.verifier.score(patches, found).mean(axis=(1, 2))

    def on_ends(self, poses: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Fit poses (A, D) to their points (A, N, 2 or more).

        An ellipse's axis moves onto the head and tail. Three parts move only if the points are a midline.
        """
        if not has_bends(poses):
            return ellipses_on_ends(poses, points, self._end_weights)
        if self.skeleton.is_midline:
            joints = points[:, ::2, :2]  # every other one of the seven points ends a part
            return three_part_from(joints, np.exp(poses[:, LOG_ASPECT]))
        return poses

    def _locate_by_difficulty(
        self, patches: Patches, poses: np.ndarray, status: np.ndarray, confidence: np.ndarray
    ) -> np.ndarray:
        """As `locate`, with more work on the poses that touch another or are in doubt."""
        is_sure = confidence >= MIN_SURE_CONFIDENCE
        is_plain = is_sure & (status == Status.TRACKED)
        points = np.full((len(poses), len(self.shape), LOCATED_COLUMNS), np.nan)

        def place(rows: np.ndarray, locate: Callable[..., np.ndarray], jitter: np.ndarray) -> None:
            if rows.any():
                own_patches = patches if rows.all() else patches.of(rows)
                points[rows] = locate(own_patches, poses[rows], confidence[rows], jitter)

        place(is_plain, self.locate, _FEW_JITTER)
        place(is_sure & ~is_plain, self.locate, _NEAR_JITTER)
        is_doubtful = ~is_sure & np.isfinite(poses[:, X])
        if self.verifier is None:
            place(is_doubtful, self.locate, _NEAR_JITTER)
        else:
            starts_disagree = (points[..., LOG_SPREAD] > np.log(MAX_SURE_SPREAD_LENGTHS)).any(axis=1)
            place(is_doubtful | (is_plain & starts_disagree), self._locate_verified, _NEAR_JITTER)
        return points

    def _lay_on_ridges(
        self,
        patches: Patches,
        poses: np.ndarray,
        is_alone: np.ndarray,
        confidence: np.ndarray,
        points: np.ndarray,
    ) -> None:
        """Mend the midlines, points (A, 7, 5), that leave their fish.

        A path along the ridge is rough at the head, so the cascade starts from it once more.
        """
        rows = np.flatnonzero(follow_ridges(patches.images, patches.placement, poses, is_alone, points))
        if len(rows):
            patches = patches.of(rows)
            poses = self.on_ends(poses[rows], points[rows])
            located = self.locate(patches, poses, confidence[rows])
            follow_ridges(patches.images, patches.placement, poses, is_alone[rows], located)
            points[rows] = located

    def _search_wide_then_near(
        self, patches: Patches, poses: np.ndarray, confidence: np.ndarray
    ) -> np.ndarray:
        rough_points = self._locate_verified(patches, poses, confidence, _WIDE_JITTER)
        return self._locate_verified(patches, self.on_ends(poses, rough_points), confidence, _NEAR_JITTER)

    def _locate_verified(
        self, patches: Patches, poses: np.ndarray, confidence: np.ndarray, jitter: np.ndarray
    ) -> np.ndarray:
        """As `locate`, with the verifier to weigh the starts."""
        assert self.verifier is not None
        found = self.cascade.run(patches, jittered_starts(poses, self.shape, jitter))
        scores = self.verifier.score(patches, found)
        return combine_starts(found, scores, confidence, self.calibration[VERIFIED])

    @cached_property
    def _end_weights(self) -> np.ndarray:
        """Weights (2, N) that average the points into the head and the tail."""
        return np.array(self.skeleton.ends(np.eye(len(self.shape))))
