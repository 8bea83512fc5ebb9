"""What each animal looks like: its size, and the greys of its back.

A *view* is one frame's measurement of these features. Views are kept as weighted sums: rows of FEATURES
numbers, and then the sum of the weights, which is the number of independent views.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.imaging.looks import grey_at
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, X, Y
from cprtrack.pose.compare import RADIUS, SPINE_DISCS, spines
from cprtrack.records import PLACEMENT_STEP, Patches
from cprtrack.stages import State

# Greys are read on sections across the body: one at each disc of the spine, and one between each two.
SECTIONS = 2 * SPINE_DISCS - 1
ACROSS_HALF_WIDTHS = (-0.55, 0.0, 0.55)  # where on a section, from the midline
FLOOR_HALF_WIDTHS = 2  # the floor is read this far to each side of the midline
FLOOR_MARGIN_PX = 3  # and this many of the patch's pixels further
MIN_FLOOR_GREY = 1.0  # added to the floor's grey, so that a black picture divides by no zero

# The columns of a view.
LOG_LENGTH_FEATURE = 0
LOG_WIDTH_FEATURE = 1
FIRST_GREY = 2
FEATURES = FIRST_GREY + SECTIONS * len(ACROSS_HALF_WIDTHS)
VIEW_COUNT = FEATURES

# The values below are empirical.
INDEPENDENT_VIEW_S = 0.15  # views this far apart count as independent
MIN_VIEW_WEIGHT = 1e-3  # for a frame with the same time as the last
MAX_REMEMBERED_VIEWS = 400  # beyond this, an animal's older views fade
PERSISTENT_VARIANCE_SHARE = 0.5  # the part of the variance that a short stretch of views does not average out

# With few views, the features' covariance is pulled towards a simple one.
PRIOR_VIEWS = 30
PRIOR_SIGMA = 0.02
EXTRA_VARIANCE_SHARE = 0.1  # added to each feature's own variance, which weakens the correlations

TINY_VIEW_COUNT = 1e-9  # stands in for zero in a division
HUGE_COST = 1e9


class Appearances:
    """Compares what each track has looked like of late with what is known of each animal."""

    def __init__(self, animals: int):
        self._known = np.zeros((animals, FEATURES + 1))  # for each animal
        self._recent = np.zeros((animals, FEATURES + 1))  # for each track, since `commit`
        self._scatter = np.zeros((FEATURES + 1, FEATURES + 1))  # of all views, each about its animal's mean

    def add_views(
        self,
        patches: Patches,
        poses: np.ndarray,
        is_clear: np.ndarray,
        elapsed_s: float,
        identities: np.ndarray,
    ) -> None:
        """Measure the tracks that are in clear view (A,), at poses (A, D).

        identities (A,) gives each track's animal.
        """
        _add_views(
            images=patches.images,
            placement=patches.placement,
            poses=poses,
            is_clear=is_clear,
            weight=min(max(elapsed_s / INDEPENDENT_VIEW_S, MIN_VIEW_WEIGHT), 1.0),
            identities=identities,
            known=self._known,
            recent=self._recent,
            scatter=self._scatter,
        )

    def mismatch(self) -> np.ndarray:
        """(tracks, animals): the negative log likelihood of each track's recent views, if it is that animal.

        Each row's least value is 0. A track with no recent views has a row of zeros.
        """
        recent_views = self._recent[:, VIEW_COUNT, None]
        known_views = self._known[:, VIEW_COUNT]
        if not recent_views.any() or not known_views.any():
            return np.zeros((len(recent_views), len(known_views)))
        is_known = known_views > 1

        # A mean of few views lies further from everything, so that expected excess is taken off.
        known_variances = 1 / np.maximum(known_views, TINY_VIEW_COUNT)
        squared_distances = self._squared_distances() - FEATURES * known_variances
        recent_variances = PERSISTENT_VARIANCE_SHARE + 1 / np.maximum(recent_views, TINY_VIEW_COUNT)
        variances = recent_variances + 2 * known_variances.max(where=is_known, initial=0)
        costs = squared_distances / (2 * variances)

        # An animal that has hardly been seen may look like anything: it fits as well as the best of the rest.
        best_known_costs = costs.min(axis=1, keepdims=True, where=is_known, initial=HUGE_COST)
        costs = np.where(is_known, costs, best_known_costs)
        return np.where(recent_views > 0, costs - costs.min(axis=1, keepdims=True), 0)

    def commit(self, tracks: np.ndarray, identities: np.ndarray) -> None:
        """Move the recent views of these tracks (n,) into what is known of their animals (n,)."""
        known = self._known[identities] + self._recent[tracks]
        excess = np.maximum(1, known[:, VIEW_COUNT, None] / MAX_REMEMBERED_VIEWS)
        self._known[identities] = known / excess
        self._recent[tracks] = 0

    def _squared_distances(self) -> np.ndarray:
        """(tracks, animals) between mean views, in units of one view's spread (Mahalanobis distances)."""
        scatter = self._scatter[:FEATURES, :FEATURES]
        extra_scatter = EXTRA_VARIANCE_SHARE * np.diag(scatter.diagonal())
        prior_scatter = PRIOR_VIEWS * PRIOR_SIGMA**2 * np.eye(FEATURES)
        views = self._scatter[VIEW_COUNT, VIEW_COUNT] + PRIOR_VIEWS
        covariance = (scatter + extra_scatter + prior_scatter) / views
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        recent = _mean_views(self._recent) @ whitening
        known = _mean_views(self._known) @ whitening
        return (recent**2).sum(axis=1)[:, None] - 2 * recent @ known.T + (known**2).sum(axis=1)

    def _arrays(self) -> State:
        return {"known_views": self._known, "recent_views": self._recent, "view_scatter": self._scatter}

    def state(self) -> State:
        return {name: array.copy() for name, array in self._arrays().items()}

    def restore(self, state: State) -> None:
        for name, array in self._arrays().items():
            array[...] = state[name]


def _mean_views(sums: np.ndarray) -> np.ndarray:
    return sums[:, :FEATURES] / np.maximum(sums[:, VIEW_COUNT, None], TINY_VIEW_COUNT)


@kernel
def _add_views(
    images: np.ndarray,
    placement: np.ndarray,
    poses: np.ndarray,
    is_clear: np.ndarray,
    weight: float,
    identities: np.ndarray,
    known: np.ndarray,
    recent: np.ndarray,
    scatter: np.ndarray,
) -> None:
    """Add each clear track's view to `recent`, and its deviation from the usual view to `scatter`."""
    track_spines = spines(poses)
    view = np.ones(FEATURES + 1)
    for track in np.flatnonzero(is_clear):
        view[LOG_LENGTH_FEATURE] = poses[track, LOG_LENGTH]
        view[LOG_WIDTH_FEATURE] = poses[track, LOG_LENGTH] + poses[track, LOG_ASPECT]
        _read_greys(images[track], placement[track], track_spines[track], view[FIRST_GREY:FEATURES])
        recent[track] += weight * view

        animal = identities[track]
        has_longer_history = known[animal, VIEW_COUNT] > recent[track, VIEW_COUNT]
        usual = known[animal] if has_longer_history else recent[track]
        deviation = view - usual / usual[VIEW_COUNT]
        deviation[VIEW_COUNT] = 1  # so that the scatter's last element counts the views
        for i in range(FEATURES + 1):
            for j in range(FEATURES + 1):
                scatter[i, j] += weight * deviation[i] * deviation[j]


@helper
def _read_greys(image: np.ndarray, placement: np.ndarray, spine: np.ndarray, greys: np.ndarray) -> None:
    """Fill `greys` from one patch. They are relative to the brightness nearby, so the light cancels out."""
    step = placement[PLACEMENT_STEP]
    floor_grey = MIN_FLOOR_GREY
    for section in range(SECTIONS):
        # The section lies half way between these two discs, which may be the same one.
        front = section // 2
        back = (section + 1) // 2
        middle_x = (spine[front, X] + spine[back, X]) / 2 - placement[X]
        middle_y = (spine[front, Y] + spine[back, Y]) / 2 - placement[Y]
        middle = complex(middle_x, middle_y) / step
        half_width = (spine[front, RADIUS] + spine[back, RADIUS]) / (2 * step)

        ahead = max(back - 1, 0)
        behind = min(front + 1, SPINE_DISCS - 1)
        forwards = complex(spine[ahead, X] - spine[behind, X], spine[ahead, Y] - spine[behind, Y])
        sideways = 1j * forwards / abs(forwards)

        for index, across in enumerate(ACROSS_HALF_WIDTHS):
            place = middle + sideways * across * half_width
            greys[section * len(ACROSS_HALF_WIDTHS) + index] = grey_at(image, place)
        for side in (-1.0, 1.0):
            place = middle + sideways * side * (FLOOR_HALF_WIDTHS * half_width + FLOOR_MARGIN_PX)
            floor_grey += grey_at(image, place) / (2 * SECTIONS)
    greys /= floor_grey + greys.mean()
