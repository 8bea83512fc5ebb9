"""Find and pose the animals of a single image."""

import numpy as np

from cprtrack.cpr import search
from cprtrack.cpr.model import Model
from cprtrack.cpr.patches import cut
from cprtrack.detectors.learned import LearnedDetector
from cprtrack.errors import InputError
from cprtrack.pose.compare import overlap, spines
from cprtrack.records import Frame, Poses, Status, calibrated

LEAST_SCORE = -2.0  # a pose that the verifier likes less is no animal
OVERLAP_COST, FREE_OVERLAP = 12.0, 0.3
ONE_BODY = 0.75  # poses that overlap this much cannot be two animals
SHORTLIST = 8  # poses per animal that get a second look
SAME_POSE = 2.0  # normalised distance


def find_poses(model: Model, frame: Frame, animals: int, length_px: float | None = None) -> Poses:
    """The best `animals` poses that can all be true together, best first. The rest are absent."""
    if model.finder is None:
        raise InputError("this model has no learned detector; train it from labels")
    length = length_px or model.length_px
    places = LearnedDetector(model.finder, length, 4 * animals + 2).detect(frame).positions
    found, scores = search.regress(
        model, cut(frame, places, length), search.all_headings(model, places, length)
    )
    rough = _distinct(model, found.reshape(-1, model.body.columns), scores.ravel(), SHORTLIST * animals)
    found, scores = search.polish(model, cut(frame, rough[:, :2], length), rough)
    scores = search.second_opinion(model, cut(frame, found[:, :2], length), found, scores)
    # Beyond the frame a patch holds only streaks, which can look like anything.
    scores[((found[:, :2] < 0) | (found[:, :2] > frame.image.shape[::-1])).any(axis=1)] = -np.inf
    bodies = spines(found)
    chosen = _compatible(bodies, scores, animals)
    poses, chosen_scores = np.full((animals, model.body.columns), np.nan), np.full(animals, -np.inf)
    poses[: len(chosen)], chosen_scores[: len(chosen)] = found[chosen], scores[chosen]
    status = np.full(animals, Status.ABSENT)
    for animal, own in enumerate(chosen):
        touching = any(overlap(bodies[own], bodies[other], 1.1) > 0 for other in chosen if other != own)
        status[animal] = Status.CONTACT if touching else Status.TRACKED
    confidence = calibrated(chosen_scores, model.still_calibration)
    result = Poses(
        frame.index,
        frame.time_s,
        poses,
        status,
        confidence,
        None,
        cut(frame, np.nan_to_num(poses[:, :2]), length),
    )
    return model.keypoints.refine(result) if model.keypoints else result


def _distinct(model: Model, poses: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` poses, best first, no two of them the same."""
    kept, left = list[int](), np.argsort(-scores, kind="stable")
    while len(left) and len(kept) < count:
        kept.append(left[0])
        left = left[model.body.distance(poses[left[0]], poses[left]) > SAME_POSE]
    return poses[kept].astype(float)


def _compatible(bodies: np.ndarray, scores: np.ndarray, animals: int) -> list[int]:
    """The set with the most score and the least overlap: greedy, tried from several first choices."""
    clash = np.zeros((len(scores), len(scores)))
    apart = np.linalg.norm(bodies[:, None, 3, :2] - bodies[:, 3, :2], axis=-1)
    for a, b in np.argwhere(apart < 2 * np.linalg.norm(bodies[:, 0, :2] - bodies[:, -1, :2], axis=-1)):
        shared = overlap(bodies[a], bodies[b], 1.0)
        clash[a, b] = OVERLAP_COST * max(0, shared - FREE_OVERLAP) if shared < ONE_BODY else np.inf
    best: tuple[float, list[int]] = 0.0, []
    for pick in np.argsort(-scores)[:8]:
        gains, chosen, total = scores - LEAST_SCORE, list[int](), 0.0
        while len(chosen) < animals and gains[pick] > 0:
            chosen.append(int(pick))
            total, gains = total + gains[pick], gains - clash[pick]
            pick = gains.argmax()
        best = max(best, (total, chosen))
    return sorted(best[1], key=lambda index: -scores[index])
