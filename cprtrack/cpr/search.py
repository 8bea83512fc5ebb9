"""Find poses with no help from time: restarts from rough positions, and the choice among them."""

import numpy as np

from cprtrack.compiled import kernel
from cprtrack.cpr.lanes import WIDTH
from cprtrack.cpr.model import Model
from cprtrack.cpr.patches import SIDE
from cprtrack.pose.algebra import ANGLE, LOG_ASPECT, LOG_LENGTH, as_points, axis, compose
from cprtrack.pose.bodies import blob_lead
from cprtrack.pose.compare import blend
from cprtrack.records import Patches

SHORTEST, LONGEST, NARROWEST = -0.6, 0.4, -0.5  # log ratios to the usual length and width
SIZE_COST = 20.0  # log odds for each unit beyond them
POINTS_SHARE, MOST_GAIN = 0.8, 2.0  # points that fit well by chance make no animal of a shadow
_TURNS = np.arange(WIDTH) / WIDTH
_SPIRAL = as_points(np.sqrt(_TURNS) * np.exp(2.4j * np.arange(WIDTH)))  # evenly over the unit disc
_SCALES = np.resize([0.0, -1, 1], WIDTH)


def all_headings(model: Model, positions: np.ndarray, length_px: float) -> np.ndarray:
    """16 starts (G, 16, D) round each position (G, 2)."""
    starts = np.tile(model.typical, (len(positions), WIDTH, 1))
    starts[..., :2] = positions[:, None] + 0.12 * length_px * _SPIRAL
    starts[..., ANGLE] += (_TURNS - 0.5) * (0.6 if model.upright else 2 * np.pi)
    starts[..., LOG_LENGTH] = np.log(length_px) + 0.1 * _SCALES
    starts[..., :2] -= blob_lead(model.typical) * as_points(axis(starts))
    return starts


def around(poses: np.ndarray) -> np.ndarray:
    """16 starts (G, 16, D) close to each pose (G, D)."""
    steps = np.zeros((WIDTH, poses.shape[1]))
    steps[:, :2], steps[:, ANGLE], steps[:, LOG_LENGTH] = (
        0.1 * _SPIRAL,
        0.2 * np.sin(5.0 * np.arange(WIDTH)),
        0.06 * _SCALES,
    )
    return compose(poses[:, None], steps)


def regress(model: Model, patches: Patches, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Poses (G, K, D) and the verifier's scores (G, K)."""
    poses = model.cascade.run(patches, starts)
    return poses, _sized(
        model.verifier.score(patches, poses),
        poses,
        patches.images.shape[1] / SIDE,
        model.typical[LOG_ASPECT],
        patches.placement,
    )


@kernel
def _sized(
    scores: np.ndarray, poses: np.ndarray, length: float, log_aspect: float, placement: np.ndarray
) -> np.ndarray:
    """The verifier is blind to scale, so charge for a size far from the one the patch was cut for."""
    sized = np.empty(poses.shape[:2], np.float32)
    for patch in range(len(poses)):
        usual = np.log(length * placement[patch, 2])
        for k in range(poses.shape[1]):
            ratio = poses[patch, k, LOG_LENGTH] - usual
            thinness = NARROWEST - (ratio + poses[patch, k, LOG_ASPECT] - log_aspect)
            sized[patch, k] = scores[patch, k, 0] - SIZE_COST * max(
                0.0, ratio - LONGEST, SHORTEST - ratio, thinness
            )
    return sized


def best(model: Model, poses: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's best pose (G, D), averaged with those that agree, and its score (G,)."""
    sigmas = np.array(model.body.sigmas)
    chosen = [blend(p, s, s.argmax(), sigmas) for p, s in zip(poses, scores, strict=True)]
    return np.reshape(chosen, (-1, model.body.columns)), scores.max(axis=1)


def polish(model: Model, patches: Patches, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Restart close to poses (G, D). The mean score is steadier than any one restart's."""
    found, scores = regress(model, patches, around(poses))
    return best(model, found, scores)[0], np.sort(scores, axis=1)[:, WIDTH // 2 :].mean(axis=1)


def second_opinion(model: Model, patches: Patches, poses: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Better scores (G,) for poses (G, D), where there is time: from how well their points fit."""
    if model.keypoints is None or model.keypoints.verifier is None:
        return scores
    return scores + np.minimum(POINTS_SHARE * (model.keypoints.verify(patches, poses) - scores), MOST_GAIN)
