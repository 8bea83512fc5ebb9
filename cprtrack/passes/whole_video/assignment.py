"""Give each tracklet of a chapter an identity, so that motion and looks together cost least.

Looks are learned from identities, and identities from looks. So the work grows from the start: tracklets
of the first page coexist, and are therefore different animals. What they look like names the next pages,
and the looks are learned again each time that twice as many pages are named.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack._util.compiling import kernel
from cprtrack.passes.whole_video.exchanges import Evidence, improve
from cprtrack.passes.whole_video.links import TRACK, link_cost
from cprtrack.passes.whole_video.recognition import FOLDS, looks_costs
from cprtrack.passes.whole_video.tracklets import Tracklets

PAGES_PER_CHECK = 8  # exchanges are weighed this often, over twice as many pages, so few errors pile up
PROPOSING_FOLDS = (2, 3)
# The identities were chosen to agree with the looks, which flatters both. Two halves share the least of that.
FINAL_FOLDS = 2
MIN_PROPOSED_VIEWS = 5.0  # a shorter exchange teaches the model too little to matter


def assign(
    tracklets: Tracklets, bounds: list[int], view_covariance: np.ndarray
) -> tuple[np.ndarray, Evidence]:
    """The identities (T,), and the evidence that they rest on.

    `bounds` gives each page's first tracklet, and then T. Those before the first page begin the lanes.
    `view_covariance` (F, F) is that of views within a tracklet.
    """
    animals = bounds[0]
    pages = len(bounds) - 1
    identities = np.arange(tracklets.size)
    lane_ends = [np.arange(animals)]  # each lane's last tracklet before each page

    def learn(taught_pages: int, judged_pages: int) -> Evidence:
        judged = tracklets.of(slice(bounds[judged_pages]))
        taught = identities[: bounds[taught_pages]]
        costs = looks_costs(judged, taught, animals, view_covariance)
        return Evidence(judged.first, judged.last, costs)

    def check(evidence: Evidence, first_page: int, stop_page: int) -> None:
        own = np.arange(bounds[first_page], bounds[stop_page])
        rows = np.append(lane_ends[first_page], own)
        improved = identities[rows]
        improve(Evidence(*(array[rows] for array in evidence)), improved)
        identities[rows] = improved
        del lane_ends[first_page + 1 :]
        for page in range(first_page, stop_page):
            note_ends(page)

    def note_ends(page: int) -> None:
        own = np.arange(bounds[page], bounds[page + 1])
        lane_ends.append(lane_ends[page].copy())
        np.maximum.at(lane_ends[-1], identities[own], own)

    named = 0
    while named < pages:
        stop = min(pages, max(1, 2 * named))
        evidence = learn(named, stop)
        for page in range(named, stop):
            own = slice(bounds[page], bounds[page + 1])
            costs = _track_costs(evidence, lane_ends[page], own.start, own.stop)
            _, identity_of_track = linear_sum_assignment(costs)
            identities[own] = identity_of_track[tracklets.first[own, TRACK].astype(int)]
            note_ends(page)
            if (page + 1) % PAGES_PER_CHECK == 0 or page + 1 == stop:
                check(evidence, max(0, page + 1 - 2 * PAGES_PER_CHECK), page + 1)
        named = stop

    return _reconsider(tracklets, identities, animals, view_covariance)


def _reconsider(
    tracklets: Tracklets, identities: np.ndarray, animals: int, view_covariance: np.ndarray
) -> tuple[np.ndarray, Evidence]:
    """The best identities that can be reached from these, with all the chapter in view, and their evidence.

    A long exchange teaches the model to agree with it. So models that have seen less of the chapter may
    propose other identities, and those win if they cost less once the looks are learned from them.
    """

    def learn(taught: np.ndarray, folds: int = FOLDS, is_final: bool = False) -> Evidence:
        costs = looks_costs(tracklets, taught, animals, view_covariance, folds, is_final)
        return Evidence(tracklets.first, tracklets.last, costs)

    least_cost = improve(learn(identities), identities)
    for folds in PROPOSING_FOLDS:
        proposed = identities.copy()
        improve(learn(identities, folds), proposed)
        if tracklets.views[proposed != identities].sum() >= MIN_PROPOSED_VIEWS:
            improve(learn(proposed), proposed)
            cost = improve(learn(proposed), proposed)
            if cost < least_cost:
                identities = proposed
                least_cost = cost

    evidence = learn(identities, FINAL_FOLDS, is_final=True)
    improve(evidence, identities)
    return identities, evidence


@kernel
def _track_costs(evidence: Evidence, lane_ends: np.ndarray, start: int, stop: int) -> np.ndarray:
    """(tracks, A): the cost of adding to each lane all that a track has among the tracklets of one page."""
    animals = len(lane_ends)
    costs = np.zeros((animals, animals))
    is_begun = np.zeros(animals, np.bool_)
    for tracklet in range(start, stop):
        track = int(evidence.first[tracklet, TRACK])
        for animal in range(animals):
            costs[track, animal] += evidence.looks_costs[tracklet, animal]
            if not is_begun[track]:
                costs[track, animal] += link_cost(evidence.last[lane_ends[animal]], evidence.first[tracklet])
        is_begun[track] = True
    return costs
