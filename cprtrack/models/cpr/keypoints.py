"""Place named points on a pose, with a cascade whose pixels are tied to the points themselves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.imaging.patches import mirrored
from cprtrack.models.cpr.cascade import Cascade
from cprtrack.models.cpr.lanes import WIDTH
from cprtrack.pose.algebra import ANGLE, BASE, LOG_ASPECT, LOG_LENGTH, X, Y
from cprtrack.pose.bodies import three_part_from
from cprtrack.pose.skeleton import Skeleton
from cprtrack.records import Patches, Poses

TOLERANCE = 0.1  # body lengths: a point this close to its label is right
JITTER = (0.025, 0.025, 0.06, 0.04)  # of the 16 starts: x and y in body lengths, angle, log length
WIDE_JITTER, WIDE_STARTS = (0.05, 0.05, 0.12, 0.14), 64  # of a careful search
SHARPNESS = 1.5  # of a start's weight, per unit of the verifier's log odds for its point
SURE = 0.9  # in video, the verifier checks the points of a pose of less confidence
CALIBRATION_TERMS = 4  # 1, the pose's log odds, the log spread of the starts, and the verifier's log odds
_NO_SCORES = np.empty((0, 0, 0), np.float32)


def _scatter(count: int, spread: tuple[float, ...]) -> np.ndarray:
    half = np.random.default_rng(0).standard_normal((count // 2, len(spread))) * spread
    return np.concatenate([half, -half])


_NEAR, _WIDE = _scatter(WIDTH, JITTER), _scatter(WIDE_STARTS, WIDE_JITTER)


@dataclass(frozen=True, eq=False)
class KeypointModel:
    skeleton: Skeleton
    cascade: Cascade
    verifier: Cascade | None  # the log odds that the points are right, from the pixels around them
    shape: np.ndarray  # (N, 2) the mean, in the body's frame
    calibration: np.ndarray  # (2, N, CALIBRATION_TERMS) weights for `locate`, and for `search`
    mirror: list[int] | None  # the point that each becomes in a mirror; None if the animal is lopsided
    offset_px: tuple[float, float] = (0.0, 0.0)  # by which the labels lie beside what they mark

    def locate(self, patches: Patches, poses: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        """Points (A, N, 5) for poses (A, D): x, y, confidence, and the last two calibration terms."""
        found = self.cascade.run(patches, _starts(poses, self.shape, _NEAR))
        return _summarise(found, _NO_SCORES, confidence, self.calibration[0])

    def search(self, patches: Patches, poses: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        """As `locate`, at twenty times the cost: the mean of a wide search and of its mirror image's."""
        if self.verifier is None:
            return self.locate(patches, poses, confidence)
        points = self._search(patches, poses, confidence)
        if self.mirror is None:
            return points
        reflected = poses.copy()
        reflected[:, X], reflected[:, ANGLE] = -poses[:, X], np.pi - poses[:, ANGLE]
        others = self._search(mirrored(patches), reflected, confidence)[:, self.mirror]
        others[..., X] *= -1
        return (points + others) / 2

    def _search(self, patches: Patches, poses: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        rough = self._checked(patches, poses, confidence, _WIDE)
        return self._checked(patches, self.on_ends(poses, rough), confidence, _NEAR)

    def _checked(
        self, patches: Patches, poses: np.ndarray, confidence: np.ndarray, jitter: np.ndarray
    ) -> np.ndarray:
        """As `locate`, with the verifier to choose among the starts."""
        assert self.verifier is not None
        found = self.cascade.run(patches, _starts(poses, self.shape, jitter))
        return _summarise(found, self.verifier.score(patches, found), confidence, self.calibration[1])

    def place_once(self, patches: Patches, poses: np.ndarray) -> np.ndarray:
        """Keypoint poses (G, K, 5 + 2N), from one start for each of the poses (G, K, D)."""
        starts = _starts(poses.reshape(-1, poses.shape[-1]).astype(float), self.shape, 0 * _NEAR[:1])
        return self.cascade.run(patches, starts.reshape(*poses.shape[:2], -1))

    def verify(self, patches: Patches, poses: np.ndarray) -> np.ndarray:
        """(G,) the mean log odds of the points placed on poses (G, D): slow, but sharp."""
        assert self.verifier is not None
        found = self.cascade.run(patches, _starts(poses, self.shape, _NEAR))
        return self.verifier.score(patches, found).mean(axis=(1, 2))

    @cached_property
    def _ends(self) -> np.ndarray:
        """(2, N) weights that average the points into head and tail."""
        return np.array(self.skeleton.ends(np.eye(len(self.shape))))

    def on_ends(self, poses: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Move an ellipse's axis onto its end points, and three parts onto a midline, if it has one."""
        if poses.shape[1] == BASE:
            return _on_ends(poses, points, self._ends)
        if self.skeleton.is_midline:
            return three_part_from(points[:, ::2, :2], np.exp(poses[:, LOG_ASPECT]))
        return poses

    def refine(self, poses: Poses, careful: bool = False) -> Poses:
        """The refiner stage. Stills have time to be `careful`."""
        if poses.patches is None:
            raise ValueError("keypoints need an estimator whose candidates carry patches")
        points = (self.search if careful else self.locate)(poses.patches, poses.poses, poses.confidence)
        if self.verifier is not None and not careful and min(poses.confidence.tolist()) < SURE:
            own = np.flatnonzero((poses.confidence < SURE) & np.isfinite(poses.poses[:, X]))
            points[own] = self._checked(poses.patches.of(own), poses.poses[own], poses.confidence[own], _NEAR)
        points[..., :2] += self.offset_px
        return poses.with_points(self.on_ends(poses.poses, points), points[..., :3])


@kernel
def _starts(poses: np.ndarray, shape: np.ndarray, jitter: np.ndarray) -> np.ndarray:
    starts = np.zeros((len(poses), len(jitter), BASE + shape.size), np.float32)
    for animal in range(len(poses)):
        along = np.exp(poses[animal, LOG_LENGTH] + 1j * poses[animal, ANGLE])
        for start in range(len(jitter)):
            row, shift = starts[animal, start], along * complex(jitter[start, X], jitter[start, Y])
            row[X], row[Y] = poses[animal, X] + shift.real, poses[animal, Y] + shift.imag
            for column in (ANGLE, LOG_LENGTH):
                row[column] = poses[animal, column] + jitter[start, column]
            for point in range(len(shape)):
                row[BASE + 2 * point], row[BASE + 2 * point + 1] = shape[point, 0], shape[point, 1]
    return starts


@kernel
def _summarise(
    found: np.ndarray, scores: np.ndarray, confidence: np.ndarray, calibration: np.ndarray
) -> np.ndarray:
    """Each point's robust mean over the starts, weighted by their `scores` (A, K, N) if there are any."""
    count, points = found.shape[1], np.empty((len(found), len(calibration), 5))
    places, shares = np.empty((len(calibration), count), np.complex128), np.full(count, 1 / count)
    for animal in range(len(found)):
        for start in range(count):
            row = found[animal, start]
            along = np.exp(complex(row[LOG_LENGTH], row[ANGLE]))
            for point in range(len(calibration)):
                offset = complex(row[BASE + 2 * point], row[BASE + 2 * point + 1])
                places[point, start] = complex(row[X], row[Y]) + along * offset
        length, chance = np.exp(found[animal, 0, LOG_LENGTH]), min(max(confidence[animal], 1e-3), 1 - 1e-3)
        for point in range(len(calibration)):
            centre, spread, score = 0j, 0.0, 0.0
            if scores.size:
                own = scores[animal, :, point]
                shares[:] = np.exp(SHARPNESS * (own - own.max()))
                shares /= shares.sum()
                score = own.mean()
            for start in range(count):
                centre += shares[start] * places[point, start]
            for _ in range(4):  # Weiszfeld's steps towards the geometric median
                total, mass, spread = 0j, 0.0, 0.0
                for start in range(count):
                    apart = places[point, start] - centre
                    gap = np.sqrt(apart.real**2 + apart.imag**2) / length
                    weight = shares[start] / (gap + 0.01)
                    total, mass, spread = total + weight * places[point, start], mass + weight, spread + gap
                centre = total / mass
            spread, weights = np.log(spread / count + 1e-3), calibration[point]
            log_odds = weights[0] + weights[1] * np.log(chance / (1 - chance)) + weights[2] * spread
            points[animal, point] = (
                centre.real,
                centre.imag,
                1 / (1 + np.exp(-log_odds - weights[3] * score)),
                spread,
                score,
            )
    return points


@kernel
def _on_ends(poses: np.ndarray, points: np.ndarray, ends: np.ndarray) -> np.ndarray:
    moved = poses.copy()
    for animal in range(len(poses)):
        head, tail, pose = 0j, 0j, moved[animal]
        for point in range(points.shape[1]):
            place = complex(points[animal, point, 0], points[animal, point, 1])
            head, tail = head + ends[0, point] * place, tail + ends[1, point] * place
        log_length = np.log(abs(head - tail) + 1e-6)
        pose[LOG_ASPECT] += pose[LOG_LENGTH] - log_length
        pose[X], pose[Y] = (head + tail).real / 2, (head + tail).imag / 2
        pose[ANGLE], pose[LOG_LENGTH] = np.angle(head - tail), log_length
    return moved
