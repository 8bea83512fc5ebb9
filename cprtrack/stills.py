"""Find and pose the animals of a single image."""

from dataclasses import replace

import numpy as np

from cprtrack.cpr import search
from cprtrack.cpr.model import CprModel
from cprtrack.detectors.learned import LearnedDetector
from cprtrack.models.model import Model
from cprtrack.patches import cut
from cprtrack.pose.compare import clash, distinct, overlap, spines
from cprtrack.records import Frame, Poses, Status, calibrated
from cprtrack.restarts.starts import all_headings

LEAST_SCORE = -2.0  # a pose that scores less is no animal
ONE_BODY = 0.75  # poses that overlap this much cannot be two animals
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
    if model.refiner is None:
        return result
    if points is not None:
        return result.with_points(poses, of_chosen(points[..., :3], np.nan))
    return model.refiner.refine(replace(result, patches=cut(frame, np.nan_to_num(poses[:, :2]), length)))


def _candidates(
    model: Model, frame: Frame, animals: int, length: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Poses (n, D), their scores, and their points if those come with them."""
    if model.cpr is None:
        assert model.voter is not None
        return model.voter.find(frame, length, animals)
    found, scores = _by_cpr(model.cpr, frame, animals, length)
    if model.voter is not None:
        voted, merits, _ = model.voter.find(frame, length, animals)
        voted, merits = model.after_votes(cut(frame, voted[:, :2], length), voted[:, None], merits[:, None])
        found, scores = np.concatenate([found, voted[:, 0]]), np.concatenate([scores, merits[:, 0]])
    return found, scores, None


def _by_cpr(model: CprModel, frame: Frame, animals: int, length: float) -> tuple[np.ndarray, np.ndarray]:
    places = LearnedDetector(model, length, 4 * animals + 2).detect(frame).positions
    starts = all_headings(model.typical, model.upright, places, length)
    found, scores = search.regress(model, cut(frame, places, length), starts)
    found = found.reshape(-1, model.body.columns).astype(float)
    rough = found[distinct(model.body, found, scores.ravel(), SHORTLIST * animals)]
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
