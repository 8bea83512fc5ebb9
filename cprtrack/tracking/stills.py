"""Find and pose the animals of a single image."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.detectors.learned import LearnedDetector
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.patches import cut
from cprtrack.models.cpr import search
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.model import Model
from cprtrack.pose.algebra import X, Y
from cprtrack.pose.compare import SPINE_DISCS, clash, distinct, overlap, spines
from cprtrack.records import Frame, Poses, Status, calibrated

MIN_SCORE = -2.0  # log odds: a pose that scores less is no animal
PLACES_PER_ANIMAL = 4  # at which CPR starts
SPARE_PLACES = 2
SHORTLIST_PER_ANIMAL = 8  # poses that get a second look

# An animal that rears or climbs towards the camera is much larger than usual, and one that curls is smaller.
OTHER_SIZES = (0.75, 1.35)  # they are tried unless every animal is found with this score
MIN_SURE_SCORE = 1.0

# Choosing poses that can be true together.
ONE_BODY_OVERLAP = 0.75  # poses that overlap this much cannot be two animals
MAX_OVERLAP_DISTANCE = 2  # in lengths: bodies that are further apart cannot touch
FIRST_CHOICES = 8
CONTACT_REACH = 1.1  # bodies are in contact if they overlap when this much wider

# A model with both CPR and voting. The weights are empirical.
VOTES_SHARE = 0.35  # of a pose's score
NEAR_MODE_DISTANCE = 1.5  # normalised: a pose this near to a mode of the votes gets all of its score
NO_VOTES_SCORE = -6.0
UNVERIFIED_COST = 2.0  # so that a mode as it is wins only where CPR sees nothing, as under a cover


class _Found(NamedTuple):
    """The poses that an image may hold."""

    poses: np.ndarray  # (n, D)
    scores: np.ndarray  # (n,) log odds
    points: np.ndarray | None = None  # (n, N, 3 or more), if they come with the poses


def find_poses(
    model: Model, frame: Frame, animals: int, length_px: float | None = None, arenas: Arenas | None = None
) -> Poses:
    """The best `animals` poses that can all be true together, best first. The rest are absent."""
    length_px = length_px or model.length_px
    found, chosen = _search_and_choose(model, frame, animals, length_px, arenas)
    if model.cpr is not None and np.count_nonzero(found.scores[chosen] > MIN_SURE_SCORE) < animals:
        found, chosen = _with_other_sizes(model, frame, animals, length_px, arenas, found)
    scores = _padded(found.scores[chosen], animals, -np.inf)
    calibration = model.cpr.still_calibration if model.cpr else model.calibration
    result = Poses(
        frame=frame.index,
        time_s=frame.time_s,
        poses=_padded(found.poses[chosen], animals, np.nan),
        status=_status(spines(found.poses)[chosen], animals),
        confidence=calibrated(scores, calibration),
    )

    if not model.point_names:
        return result
    if found.points is not None:
        return result.with_points(result.poses, _padded(found.points[chosen, :, :3], animals, np.nan))
    patches = cut(frame, np.nan_to_num(result.poses[:, :2]), length_px)
    return model.refine(replace(result, patches=patches), careful=True)


def likely_poses(model: Model, frame: Frame, most: int, length_px: float) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` poses (n, D) that can all be true together, and their scores (n,), the best first."""
    found, chosen = _search_and_choose(model, frame, most, length_px)
    return found.poses[chosen], found.scores[chosen]


def _search_and_choose(
    model: Model, frame: Frame, animals: int, length_px: float, arenas: Arenas | None = None
) -> tuple[_Found, list[int]]:
    found = _search(model, frame, animals, length_px, arenas)

    # Beyond the frame a patch holds only streaks, which can look like anything.
    height, width = frame.image.shape
    places = found.poses[:, :2]
    outside = ((places < 0) | (places > (width, height))).any(axis=1)
    if arenas is not None:
        outside |= ~arenas.contain(*places.T)
    found.scores[outside] = -np.inf
    return found, _best_compatible(spines(found.poses), found.scores, animals)


def _with_other_sizes(
    model: Model, frame: Frame, animals: int, length_px: float, arenas: Arenas | None, usual: _Found
) -> tuple[_Found, list[int]]:
    searches = [
        usual,
        *(_search_and_choose(model, frame, animals, size * length_px, arenas)[0] for size in OTHER_SIZES),
    ]
    poses = np.concatenate([found.poses for found in searches])
    scores = np.concatenate([found.scores for found in searches])
    return _Found(poses, scores), _best_compatible(spines(poses), scores, animals)


def _padded(rows: np.ndarray, count: int, blank: float) -> np.ndarray:
    return np.concatenate([rows, np.full((count - len(rows), *rows.shape[1:]), blank)])


def _status(bodies: np.ndarray, animals: int) -> np.ndarray:
    status = np.full(animals, Status.ABSENT)
    for animal, body in enumerate(bodies):
        others = np.delete(bodies, animal, axis=0)
        is_touching = any(overlap(body, other, CONTACT_REACH) > 0 for other in others)
        status[animal] = Status.CONTACT if is_touching else Status.TRACKED
    return status


def _search(model: Model, frame: Frame, animals: int, length_px: float, arenas: Arenas | None) -> _Found:
    cpr = model.cpr
    if cpr is None:
        assert model.voter is not None
        return _Found(*model.voter.find(frame, length_px, animals))

    detector = LearnedDetector(cpr, length_px, PLACES_PER_ANIMAL * animals + SPARE_PLACES, arenas)
    places = detector.detect(frame).positions
    poses, scores = search.regress(cpr, cut(frame, places, length_px), model.all_headings(places, length_px))
    poses = poses.reshape(-1, cpr.body.columns).astype(float)
    shortlist = poses[distinct(cpr.body, poses, scores.ravel(), SHORTLIST_PER_ANIMAL * animals)]
    if model.voter is None:
        return _polished(cpr, frame, shortlist, length_px)

    voted = _Found(*model.voter.find(frame, length_px, animals))
    polished = _polished(cpr, frame, np.concatenate([shortlist, voted.poses]), length_px)
    return _with_votes(cpr, polished, voted)


def _polished(model: CprModel, frame: Frame, rough: np.ndarray, length_px: float) -> _Found:
    poses, scores = search.polish(model, cut(frame, rough[:, :2], length_px), rough)
    patches = cut(frame, poses[:, :2], length_px)
    return _Found(poses, search.second_opinion(model, patches, poses, scores))


def _with_votes(model: CprModel, regressed: _Found, voted: _Found) -> _Found:
    """CPR's poses, each scored also by the mode of the votes that it lies near, and the modes themselves."""
    distances = model.body.distance(regressed.poses[:, None], voted.poses)
    votes = voted.scores - np.maximum(0, distances - NEAR_MODE_DISTANCE)
    scores = regressed.scores
    scores += VOTES_SHARE * (votes.max(axis=1, initial=NO_VOTES_SCORE) - scores)
    return _Found(
        np.concatenate([regressed.poses, voted.poses]),
        np.concatenate([scores, voted.scores - UNVERIFIED_COST]),
    )


def _best_compatible(bodies: np.ndarray, scores: np.ndarray, animals: int) -> list[int]:
    """The set with the most score and the least overlap, best first.

    A greedy choice can be led astray by its first pose, so several first poses are tried.
    """
    costs = _overlap_costs(bodies)
    best_total = 0.0
    best: list[int] = []
    for first in np.argsort(-scores)[:FIRST_CHOICES]:
        total, chosen = _choose_greedily(first, scores, costs, animals)
        if (total, chosen) > (best_total, best):
            best_total = total
            best = chosen
    return sorted(best, key=lambda index: -scores[index])


def _choose_greedily(
    first: int, scores: np.ndarray, costs: np.ndarray, animals: int
) -> tuple[float, list[int]]:
    """Add the pose that gains the most, until none gains anything. Return the gain and the poses."""
    gains = scores - MIN_SCORE
    total = 0.0
    chosen: list[int] = []
    pick = int(first)
    while len(chosen) < animals and gains[pick] > 0:
        chosen.append(pick)
        total += gains[pick]
        gains = gains - costs[pick]
        pick = int(gains.argmax())
    return total, chosen


@kernel
def _overlap_costs(bodies: np.ndarray) -> np.ndarray:
    """(n, n) in log odds: what it costs to choose both of two bodies, as `spines` gives them."""
    middle = SPINE_DISCS // 2
    costs = np.zeros((len(bodies), len(bodies)))
    for first in range(len(bodies)):
        for second in range(len(bodies)):
            other = bodies[second]
            if _gap(bodies[first, middle], other[middle]) <= MAX_OVERLAP_DISTANCE * _gap(other[0], other[-1]):
                shared = overlap(bodies[first], other, 1.0)
                are_two_animals = first != second and shared < ONE_BODY_OVERLAP
                costs[first, second] = clash(shared) if are_two_animals else np.inf
    return costs


@helper
def _gap(disc: np.ndarray, other: np.ndarray) -> float:
    return np.sqrt((disc[X] - other[X]) ** 2 + (disc[Y] - other[Y]) ** 2)
