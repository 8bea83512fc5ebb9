"""Tell animals apart by their looks, with a linear discriminant that checks itself.

The identities that it learns from may be wrong, and a model agrees with whatever it was taught. So each
tracklet is judged by a model that has not seen its part of the video. How well those verdicts agree with
the identities then sets how much they count: for nothing, if the animals look alike.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from cprtrack.passes.whole_video.tracklets import Tracklets
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH

SIZE_FEATURES = 2  # the logarithms of length and width come first, and then the greys
FLOOR_COLUMNS = [0, -1]  # of the looks

# The values below are empirical.
FOLDS = 5  # an odd number, so that two halves that disagree cannot both be outvoted
EXTRA_VARIANCE_SHARE = 0.2  # added to each feature's own variance, which weakens the correlations
MIN_VARIANCE = 1e-5
PRIOR_VIEWS = 1.0  # an animal is taken to look like the average, until it has been seen this often
MAX_TRACKLET_VIEWS = 3.0  # the views of one tracklet share a posture and a light, so more add little
MISLEADING_CHANCE = 0.02  # that a tracklet's looks say nothing of its animal
TRUSTS = tuple(2.0**power for power in range(-7, 3))  # the factors on the verdicts that are tried
MIN_EARLY_TRUST = 0.5
MAX_TRACKLETS_FOR_TRUST = 1000
# The share of a tracklet's evidence that counts, since the next repeats the rest. A faint likeness may be
# only that of light and place, and however often it is seen, it proves little.
MAX_SHARE = 0.7
SHARE_BY_SKILL = ((0.08, 0.25), (0.05, MAX_SHARE))


def features_of(poses: np.ndarray, looks: np.ndarray | None) -> np.ndarray:
    """(..., F) for poses (..., D) and their looks. Greys are relative to the floor, so light cancels out."""
    sizes = np.stack([poses[..., LOG_LENGTH], poses[..., LOG_LENGTH] + poses[..., LOG_ASPECT]], axis=-1)
    if looks is None:
        return sizes.astype(np.float32)
    greys = looks.reshape(*poses.shape[:-1], -1).astype(np.float32)
    floor = looks[..., FLOOR_COLUMNS].mean(axis=(-2, -1), dtype=np.float32)
    greys /= (1 + floor + greys.mean(axis=-1))[..., None]
    return np.concatenate([sizes, greys], axis=-1, dtype=np.float32)


def looks_costs(
    tracklets: Tracklets,
    identities: np.ndarray,
    animals: int,
    view_covariance: np.ndarray,
    fold_count: int = FOLDS,
    is_final: bool = False,
) -> np.ndarray:
    """(T, animals): the cost of each tracklet's being each animal.

    It learns from the first tracklets, which have `identities`. The first of all, one for each animal, hold
    what is known from earlier chapters. `view_covariance` (F, F) is that of views within a tracklet.
    The tracklets are divided in time into `fold_count` parts, and each part is judged by the others.

    Until the identities are final, a poor agreement may be their own fault, so looks are given their say.
    """
    taught = len(identities)
    views = tracklets.views
    features = tracklets.features - np.average(tracklets.features, axis=0, weights=views + MIN_VARIANCE)
    features = features.astype(np.float32)
    folds = np.array_split(np.arange(animals, taught), fold_count)
    lessons = [_Lesson(features[rows], views[rows], identities[rows], animals) for rows in folds]
    known = _Lesson(features[:animals], views[:animals], identities[:animals], animals)

    verdicts = np.zeros((tracklets.size, animals), np.float32)
    for rows, own in zip([*folds, np.arange(taught, tracklets.size)], [*lessons, None], strict=True):
        if len(rows):
            others = [lesson for lesson in (known, *lessons) if lesson is not own]
            verdicts[rows] = _log_likelihoods(features[rows], others, view_covariance)
    verdicts *= (views / (1 + views / MAX_TRACKLET_VIEWS))[:, None]

    checked = slice(animals, taught, 1 + taught // MAX_TRACKLETS_FOR_TRUST)
    trust, skill = _check(verdicts[checked], identities[checked], views[checked])
    share = float(np.interp(skill, *SHARE_BY_SKILL))
    if not is_final:
        trust = max(trust, MIN_EARLY_TRUST)
        share = MAX_SHARE
    return np.float32(share) * _costs(trust * verdicts)


class _Lesson:
    """The sums over some tracklets that a discriminant is made from."""

    def __init__(self, features: np.ndarray, views: np.ndarray, identities: np.ndarray, animals: int):
        weighted = features * views[:, None].astype(np.float32)
        self.views = np.bincount(identities, views, animals)
        self.sums = (identities == np.arange(animals)[:, None]).astype(np.float32) @ weighted
        self.products = weighted.T @ features


def _log_likelihoods(features: np.ndarray, lessons: list[_Lesson], view_covariance: np.ndarray) -> np.ndarray:
    """(n, animals) of one view with each of the features (n, F), apart from a constant in each row."""
    views = np.sum([lesson.views for lesson in lessons], axis=0)[:, None]
    sums = np.sum([lesson.sums for lesson in lessons], axis=0, dtype=float)
    products = np.sum([lesson.products for lesson in lessons], axis=0, dtype=float)
    between_tracklets = products - sums.T @ (sums / np.maximum(views, MIN_VARIANCE))
    covariance = view_covariance + between_tracklets / (views.sum() + PRIOR_VIEWS)
    covariance += np.diag(EXTRA_VARIANCE_SHARE * covariance.diagonal() + MIN_VARIANCE)

    means = sums / (views + PRIOR_VIEWS)
    weights = cho_solve(cho_factor(covariance), means.T)
    return features @ weights.astype(np.float32) - (means.T * weights).sum(axis=0) / 2


def _check(verdicts: np.ndarray, identities: np.ndarray, views: np.ndarray) -> tuple[float, float]:
    """The factor on the verdicts (n, animals) under which the identities (n,) are likeliest, and the skill.

    Skill is the share of a blind guess's cost that the verdicts then save. Tracklets count by their views
    (n,), since the many short ones within a heap would hide what the clear ones show.
    """
    count, animals = verdicts.shape
    if not views.any() or animals == 1:
        return 1.0, 0.0
    weights = views / views.sum()
    costs = [_costs(trust * verdicts)[np.arange(count), identities] @ weights for trust in TRUSTS]
    return TRUSTS[np.argmin(costs)], 1 - min(costs) / np.log(animals)


def _costs(verdicts: np.ndarray) -> np.ndarray:
    """From log likelihoods (n, animals) to negative log chances, none of which rules an animal out."""
    chances = np.exp(verdicts - verdicts.max(axis=1, keepdims=True))
    chances *= (1 - MISLEADING_CHANCE) / chances.sum(axis=1, keepdims=True)
    return -np.log(chances + MISLEADING_CHANCE / verdicts.shape[1])
