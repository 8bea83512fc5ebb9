"""Find the animals that are missed within a blob that several share.

In a crowd, every animal's restarts flock to the clearest body. The foreground that they leave uncovered is
searched afresh, with the clear bodies painted out, and what is found is offered to the animals nearby.
All numbers are empirical.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.estimators.blobs import NO_BLOB, occupants_of
from cprtrack.estimators.search import PoseSearch, best_poses
from cprtrack.imaging.grids import cells_near
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, X, Y, has_bends
from cprtrack.pose.compare import cover, left_uncovered, spines
from cprtrack.records import Candidates, Frame

WINDOW_LENGTHS = 0.9  # uncovered foreground is looked for up to this far from an animal
MIN_UNCOVERED_SHARE = 0.08  # of length times width; this much may be an animal that was missed
DENSITY_RADIUS_LENGTHS = 0.2  # the densest cell is the one with the most others this near
CLUSTER_RADIUS_LENGTHS = 0.35  # the place to search is the mean of the cells this near to it
MIN_PLACE_GAP_LENGTHS = 0.3  # places that are closer count as one

MIN_PLAIN_SCORE = 0.0  # an animal whose best pose scores more is painted out for the search
MAX_OFFER_GAP_LENGTHS = 0.8  # from a place to the centre of an animal's patch
REPLACED_RESTARTS = 6  # an animal gives up this many of its worst for the best on offer


@kernel
def uncovered_places(poses: np.ndarray, own_blobs: np.ndarray, labels: np.ndarray, step: int) -> np.ndarray:
    """Places (n, 2) in blobs that several animals share, where none of their poses (A, D) lies.

    own_blobs (A,) is each animal's blob, and labels and step are the `Foreground`'s.
    """
    bodies = spines(poses)
    places = np.empty((2, len(poses)))
    count = 0
    for animal, blob in enumerate(own_blobs):
        if blob == NO_BLOB or occupants_of(blob, own_blobs) < 2:
            continue
        pose = poses[animal]
        length = np.exp(pose[LOG_LENGTH])
        x, y = cells_near(
            labels, step, pose[X], pose[Y], reach_px=WINDOW_LENGTHS * length, stride=1, label=blob + 1
        )
        covered = np.zeros(len(x), np.uint8)
        for other, other_blob in enumerate(own_blobs):
            if other_blob == blob:
                cover(bodies[other], x, y, covered)
        x, y = left_uncovered(x, y, covered)
        min_area = MIN_UNCOVERED_SHARE * length**2 * np.exp(pose[LOG_ASPECT])
        if len(x) * step**2 < min_area:
            continue
        place_x, place_y = _centre_of_densest_cluster(x, y, length)
        if not _count_near(
            places[X, :count], places[Y, :count], place_x, place_y, MIN_PLACE_GAP_LENGTHS * length
        ):
            places[X, count] = place_x
            places[Y, count] = place_y
            count += 1
    return places[:, :count].T


@helper
def _centre_of_densest_cluster(x: np.ndarray, y: np.ndarray, length: float) -> tuple[float, float]:
    """Of the cells at x (n,), y (n,)."""
    densest = most_neighbours = 0
    for cell in range(len(x)):
        neighbours = _count_near(x, y, x[cell], y[cell], DENSITY_RADIUS_LENGTHS * length)
        if neighbours > most_neighbours:
            densest = cell
            most_neighbours = neighbours
    total_x = total_y = count = 0.0
    for cell in range(len(x)):
        if (x[cell] - x[densest]) ** 2 + (y[cell] - y[densest]) ** 2 < (CLUSTER_RADIUS_LENGTHS * length) ** 2:
            total_x += x[cell]
            total_y += y[cell]
            count += 1
    return total_x / count, total_y / count


@helper
def _count_near(x: np.ndarray, y: np.ndarray, centre_x: float, centre_y: float, radius: float) -> int:
    count = 0
    for index in range(len(x)):
        count += (x[index] - centre_x) ** 2 + (y[index] - centre_y) ** 2 < radius**2
    return count


def offer_poses_at(
    search: PoseSearch, frame: Frame, places: np.ndarray, candidates: Candidates, centres: np.ndarray
) -> None:
    """Search the places (n, 2), and put the best poses among the candidates of the animals nearby.

    centres (A, 2) are those of the animals' patches. The selector decides which animal takes which pose.
    """
    best = best_poses(candidates.poses, candidates.scores)
    # A broad animal hides too much of its neighbour, and a patch's usual grey is nothing like bedding.
    without = best[candidates.scores.max(axis=1) > MIN_PLAIN_SCORE] if has_bends(best[0]) else None
    found = search.from_all_headings(frame, places, without)
    # These three are (places, animals).
    is_near = np.linalg.norm(places[:, None] - centres, axis=-1) < MAX_OFFER_GAP_LENGTHS * search.length_px
    is_own_arena = search.arena_map.at(frame, places)[:, None] == search.arena_map.of_animals(len(centres))
    is_offered = is_near & is_own_arena & (candidates.scores.max(axis=1) > -np.inf)
    for animal in np.flatnonzero(is_offered.any(axis=0)):
        offered_poses = np.concatenate(found.poses[is_offered[:, animal]])
        offered_scores = np.concatenate(found.scores[is_offered[:, animal]])
        best = np.argsort(-offered_scores, kind="stable")[:REPLACED_RESTARTS]
        worst = np.argsort(candidates.scores[animal], kind="stable")[:REPLACED_RESTARTS]
        candidates.poses[animal, worst] = offered_poses[best]
        candidates.scores[animal, worst] = offered_scores[best]
