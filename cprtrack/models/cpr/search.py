"""Run CPR from restarts, score the results, and choose among them without the help of other frames."""

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.imaging.patches import PATCH_SIDE_LENGTHS
from cprtrack.models.cpr.model import CprModel
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.pose.bodies import Body
from cprtrack.pose.compare import blend
from cprtrack.pose.starts import RESTARTS, around
from cprtrack.records import PLACEMENT_STEP, Patches

# The sizes that cost nothing, as log ratios to the usual size. All values here are empirical.
MIN_LOG_LENGTH_RATIO = -0.6
MAX_LOG_LENGTH_RATIO = 0.4
MIN_LOG_WIDTH_RATIO = -0.5
SIZE_COST_LOG_ODDS = 20.0  # for each unit of log ratio beyond them

POINTS_SHARE = 0.8  # of a second opinion; the rest is the pose's own score
MAX_POINTS_GAIN_LOG_ODDS = 2.0  # so that points which fit by chance do not turn a shadow into an animal


def regress(model: CprModel, patches: Patches, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From starts (G, K, D) to poses (G, K, D) and the verifier's scores (G, K)."""
    poses = model.cascade.run(patches, starts)
    scores = model.verifier.score(patches, poses)
    usual_length = patches.images.shape[1] / PATCH_SIDE_LENGTHS
    return poses, _charge_for_size(scores, poses, usual_length, model.typical[LOG_ASPECT], patches.placement)


@kernel
def _charge_for_size(
    scores: np.ndarray, poses: np.ndarray, usual_length: float, usual_log_aspect: float, placement: np.ndarray
) -> np.ndarray:
    """Scores (G, K, 1) as (G, K), lowered for a size far from the one that the patch was cut for.

    The verifier cannot do this, since its pixels scale with the pose. `usual_length` is in patch pixels.
    """
    charged = np.empty(poses.shape[:2], np.float32)
    for patch in range(len(poses)):
        usual_log_length = np.log(usual_length * placement[patch, PLACEMENT_STEP])
        for restart in range(poses.shape[1]):
            log_length_ratio = poses[patch, restart, LOG_LENGTH] - usual_log_length
            log_width_ratio = log_length_ratio + poses[patch, restart, LOG_ASPECT] - usual_log_aspect
            too_long = log_length_ratio - MAX_LOG_LENGTH_RATIO
            too_short = MIN_LOG_LENGTH_RATIO - log_length_ratio
            too_thin = MIN_LOG_WIDTH_RATIO - log_width_ratio
            excess = max(0.0, too_long, too_short, too_thin)
            charged[patch, restart] = scores[patch, restart, 0] - SIZE_COST_LOG_ODDS * excess
    return charged


def best(body: Body, poses: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's best pose (G, D), averaged with those that agree with it, and its score (G,)."""
    chosen = []
    for patch_poses, patch_scores in zip(poses, scores, strict=True):
        chosen.append(blend(patch_poses, patch_scores, patch_scores.argmax(), body.sigma_array))
    return np.reshape(chosen, (-1, body.columns)), scores.max(axis=1)


def polish(model: CprModel, patches: Patches, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Restart close to poses (G, D), and return better poses (G, D) and their scores (G,).

    A score is the mean of the better half of the restarts, which is steadier than any one of them.
    """
    found, scores = regress(model, patches, around(poses))
    polished, _ = best(model.body, found, scores)
    better_half = np.sort(scores, axis=1)[:, RESTARTS // 2 :]
    return polished, better_half.mean(axis=1)


def second_opinion(model: CprModel, patches: Patches, poses: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Better scores (G,) for poses (G, D), from how well their points fit. This is too slow for video."""
    if model.keypoints is None or model.keypoints.verifier is None:
        return scores
    point_scores = model.keypoints.verify(patches, poses)
    return scores + np.minimum(POINTS_SHARE * (point_scores - scores), MAX_POINTS_GAIN_LOG_ODDS)
