"""Run CPR from restarts, score the results, and choose among them with no help from time."""

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.imaging.patches import SIDE
from cprtrack.models.cpr.lanes import WIDTH
from cprtrack.models.cpr.model import CprModel
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.pose.bodies import Body
from cprtrack.pose.compare import blend
from cprtrack.pose.starts import around
from cprtrack.records import Patches

SHORTEST, LONGEST, NARROWEST = -0.6, 0.4, -0.5  # log ratios to the usual length and width
SIZE_COST = 20.0  # log odds for each unit beyond them
POINTS_SHARE, MOST_GAIN = 0.8, 2.0  # points that fit well by chance make no animal of a shadow


def regress(model: CprModel, patches: Patches, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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


def best(body: Body, poses: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's best pose (G, D), averaged with those that agree, and its score (G,)."""
    sigmas = np.array(body.sigmas)
    chosen = [blend(p, s, s.argmax(), sigmas) for p, s in zip(poses, scores, strict=True)]
    return np.reshape(chosen, (-1, body.columns)), scores.max(axis=1)


def polish(model: CprModel, patches: Patches, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Restart close to poses (G, D). The mean score is steadier than any one restart's."""
    found, scores = regress(model, patches, around(poses))
    return best(model.body, found, scores)[0], np.sort(scores, axis=1)[:, WIDTH // 2 :].mean(axis=1)


def second_opinion(model: CprModel, patches: Patches, poses: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Better scores (G,) for poses (G, D), where there is time: from how well their points fit."""
    if model.keypoints is None or model.keypoints.verifier is None:
        return scores
    return scores + np.minimum(POINTS_SHARE * (model.keypoints.verify(patches, poses) - scores), MOST_GAIN)
