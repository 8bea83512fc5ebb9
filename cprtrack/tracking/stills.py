"""Find and pose the animals of a single image."""

from dataclasses import replace

import numpy as np

from cprtrack.detectors.learned import LearnedDetector
from cprtrack.imaging.patches import cut
from cprtrack.models.cpr import search
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.model import Model
from cprtrack.pose.compare import clash, distinct, overlap, spines
from cprtrack.records import Frame, Poses, Status, calibrated

LEAST_SCORE = -2.0  # a pose that scores less is no animal
ONE_BODY = 0.75  # poses that overlap this much cannot be two animals
VOTES_SHARE, NEAR_MODE, NO_VOTES = 0.35, 1.5, -6.0  # of a score by both methods; a distance; log odds
UNVERIFIED = 2.0  # the cost of a mode as it is, which wins only where CPR sees nothing, as under a cover
SHORTLIST = 8  # poses per animal that get a second look


def find_poses(model: Model, frame: Frame, animals: int, length_px: float | None = None) -> Poses:
    """The best `animals` poses that can all be true together, best first. The rest are absent."""
    length = length_px or model.length_px
    found, scores, points = _candidates(model, frame, animals, length)
    # Beyond the frame a patch holds only streaks, which can look like anything.
    scores[((found[:, :2] < 0) | (found[:, :2] > frame.image.shape[::-1])).any(axis=1)] = -np.inf
    bodies = spines(found)
    chosen = _compatible(bodies, scores, animals)

    def of_chosen(values: np.ndarray, blank: float) -> np.ndarray:
        return np.concatenate([values[chosen], np.full((animals - len(chosen), *values.shape[1:]), blank)])

    poses, status = of_chosen(found, np.nan), np.full(animals, Status.ABSENT)
    for animal, own in enumerate(chosen):
        touching = any(overlap(bodies[own], bodies[other], 1.1) > 0 for other in chosen if other != own)
        status[animal] = Status.CONTACT if touching else Status.TRACKED
    calibration = model.cpr.still_calibration if model.cpr else model.calibration
    result = Poses(
        frame.index, frame.time_s, poses, status, calibrated(of_chosen(scores, -np.inf), calibration)
    )
    if not model.point_names:
        return result
    if points is not None:
        return result.with_points(poses, of_chosen(points[..., :3], np.nan))
    return model.refine(
        replace(result, patches=cut(frame, np.nan_to_num(poses[:, :2]), length)), careful=True
    )


def _candidates(
    model: Model, frame: Frame, animals: int, length: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Poses (n, D), their scores, and their points if those come with them."""
    cpr, voter = model.cpr, model.voter
    if cpr is None:
        assert voter is not None
        return voter.find(frame, length, animals)
    places = LearnedDetector(cpr, length, 4 * animals + 2).detect(frame).positions
    found, scores = search.regress(cpr, cut(frame, places, length), model.all_headings(places, length))
    found = found.reshape(-1, cpr.body.columns).astype(float)
    rough = found[distinct(cpr.body, found, scores.ravel(), SHORTLIST * animals)]
    if voter is None:
        return *_polished(cpr, frame, rough, length), None
    voted, merits, _ = voter.find(frame, length, animals)
    found, scores = _polished(cpr, frame, np.concatenate([rough, voted]), length)
    # The votes for a pose are those of the mode that it lies near.
    support = (merits - np.maximum(0, cpr.body.distance(found[:, None], voted) - NEAR_MODE)).max(
        axis=1, initial=NO_VOTES
    )
    scores += VOTES_SHARE * (support - scores)
    return np.concatenate([found, voted]), np.concatenate([scores, merits - UNVERIFIED]), None


def _polished(
    model: CprModel, frame: Frame, rough: np.ndarray, length: float
) -> tuple[np.ndarray, np.ndarray]:
    found, scores = search.polish(model, cut(frame, rough[:, :2], length), rough)
    return found, search.second_opinion(model, cut(frame, found[:, :2], length), found, scores)


def _compatible(bodies: np.ndarray, scores: np.ndarray, animals: int) -> list[int]:
    """The set with the most score and the least overlap: greedy, tried from several first choices."""
    costs = np.zeros((len(scores), len(scores)))
    apart = np.linalg.norm(bodies[:, None, 3, :2] - bodies[:, 3, :2], axis=-1)
    for a, b in np.argwhere(apart <= 2 * np.linalg.norm(bodies[:, 0, :2] - bodies[:, -1, :2], axis=-1)):
        shared = overlap(bodies[a], bodies[b], 1.0)
        costs[a, b] = clash(shared) if shared < ONE_BODY and a != b else np.inf
    best: tuple[float, list[int]] = 0.0, []
    for pick in np.argsort(-scores)[:8]:
        gains, chosen, total = scores - LEAST_SCORE, list[int](), 0.0
        while len(chosen) < animals and gains[pick] > 0:
            chosen.append(int(pick))
            total, gains = total + gains[pick], gains - costs[pick]
            pick = gains.argmax()
        best = max(best, (total, chosen))
    return sorted(best[1], key=lambda index: -scores[index])
