"""Move animals that are lost, score poorly or are crowded out to the blobs that no animal explains.

This is also how every track begins. All weights are empirical.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack._util.compiling import kernel
from cprtrack.estimators.blobs import MIN_SIZE_OF_SEVERAL, NO_BLOB, Blobs
from cprtrack.estimators.search import Found, PoseSearch, best_poses
from cprtrack.estimators.splitting import split_blob
from cprtrack.imaging.grids import to_pixels
from cprtrack.pose.compare import overlap, spines
from cprtrack.records import Candidates, Foreground, Frame

MIN_GOOD_SCORE = -3.0  # an animal whose restarts all score less is looked for on the free blobs
MIN_SCORE_GAIN_TO_MOVE = 2.0  # and moves to one that scores this much more
MIN_COMPARED_SCORE = -12  # a lower score counts as this one, so that no animal moves to a hopeless blob
SIZE_ALLOWANCE = 0.3  # a blob can hold this many more animals than its area says
EXTRA_BLOBS_TRIED = 3  # in each frame, beyond one for each animal that seeks a blob

# The value of a move, which decides who gets a blob when there is a choice. See `_move_values`.
BASE_MOVE_VALUE = 100  # so large that making more moves comes first
MAX_VALUED_GAIN = 4  # beyond this, a better score adds nothing
TRAVEL_COST_WEIGHT = 4
UNTRACKED_TRAVEL_LENGTHS = 20  # taken as the distance for an animal with no prediction
DUPLICATE_VALUE = 20.0  # for moving a track that lies wholly on another

# The two golden sections. Their multiples, less the whole parts, are spread evenly between 0 and 1.
FRACTION_PER_FRAME = 0.382
FRACTION_PER_VACANCY = 0.618


def move_to_free_blobs(
    search: PoseSearch,
    frame: Frame,
    candidates: Candidates,
    predicted: np.ndarray,
    blobs: Blobs,
    own_blobs: np.ndarray,
) -> list[int]:
    """Return the animals that move. Their candidates and patches are replaced in place.

    predicted (A, D) are the predicted poses, and own_blobs (A,) is each animal's blob.
    """
    # 1. Find the seekers: animals that score poorly, or are on a blob too small for all its animals.
    best_scores = candidates.scores.max(axis=1)
    is_poor = best_scores < MIN_GOOD_SCORE
    has_blob = own_blobs != NO_BLOB
    occupants = np.bincount(own_blobs[has_blob], minlength=len(blobs.sizes))
    surplus = occupants - np.maximum(1, blobs.sizes + SIZE_ALLOWANCE)
    is_crowded = has_blob & (surplus[own_blobs] > 0)
    seekers = np.flatnonzero(is_poor | is_crowded)
    if not len(seekers):
        return []

    # 2. Search the vacancies: one for each further animal that a blob has room for.
    seeker_arenas = search.arena_map.of_animals(len(own_blobs))[seekers]
    vacancies = _vacancies(blobs, own_blobs[has_blob & ~is_poor], seeker_arenas)
    if not len(vacancies):
        return []
    places = _places_to_search(blobs, vacancies, candidates.foreground, frame.index, search.length_px)
    found = search.from_all_headings(frame, places)
    search.anchor(found, vacancies, blobs)

    # 3. Value each move. These arrays are (seekers, vacancies), and a move needs a gain above 0.
    improved_scores = np.maximum(best_scores, MIN_COMPARED_SCORE) + MIN_SCORE_GAIN_TO_MOVE
    scores_to_beat = np.where(is_crowded, MIN_GOOD_SCORE, improved_scores)
    is_own_arena = seeker_arenas[:, None] == blobs.arenas[vacancies]
    gains = np.where(is_own_arena, found.scores.max(axis=1) - scores_to_beat[seekers, None], -1)
    travel_px = np.linalg.norm(predicted[seekers, None, :2] - places, axis=-1)
    duplication = _duplication(best_poses(candidates.poses, candidates.scores), own_blobs)
    values = _move_values(gains, travel_px / search.length_px, duplication[seekers, None])

    # 4. Make the best set of moves, but take no more animals off a crowded blob than it has too many.
    moved = []
    for seeker, vacancy in zip(*linear_sum_assignment(values, maximize=True), strict=True):
        animal = seekers[seeker]
        blob = own_blobs[animal]
        if gains[seeker, vacancy] > 0 and (is_poor[animal] or surplus[blob] > 0):
            _replace_candidates(candidates, animal, found, vacancy)
            moved.append(animal)
            if blob != NO_BLOB:
                surplus[blob] -= 1
    return moved


def _vacancies(blobs: Blobs, taken_blobs: np.ndarray, seeker_arenas: np.ndarray) -> np.ndarray:
    """The most promising blobs with room, each repeated for as many seekers as it could take.

    `taken_blobs` holds the blob of each animal that scores well where it is.
    """
    seeker_count = len(seeker_arenas)
    capacity = np.maximum(1, np.rint(blobs.sizes))
    room = capacity - np.bincount(taken_blobs, minlength=len(capacity))
    has_seeker_in_arena = (blobs.arenas[:, None] == seeker_arenas).any(axis=1)
    free = np.flatnonzero((room > 0) & has_seeker_in_arena)
    if not len(free):
        return free
    # Those with the detector's best scores come first, and then those nearest to the size of one animal.
    size_misfit = np.abs(np.log(blobs.sizes[free]))
    free = free[np.argsort(size_misfit, kind="stable")]
    if blobs.scores is not None:
        free = free[np.argsort(-blobs.scores[free], kind="stable")]
    free = free[: seeker_count + EXTRA_BLOBS_TRIED]
    return np.repeat(free, np.minimum(room[free], seeker_count).astype(int))


def _places_to_search(
    blobs: Blobs, vacancies: np.ndarray, foreground: Foreground | None, frame_index: int, length_px: float
) -> np.ndarray:
    """(vacancies, 2) the centre of each vacancy's blob, unless that holds several animals.

    The centre of several animals is no one animal's, so a blob that is wholly free is split among them.
    Of any other, another part is tried each time.
    """
    places = blobs.positions[vacancies]
    if foreground is None:
        return places
    for vacancy in np.flatnonzero(blobs.sizes[vacancies] >= MIN_SIZE_OF_SEVERAL).tolist():
        blob = vacancies[vacancy]
        sharing = np.flatnonzero(vacancies == blob)
        if len(sharing) == round(blobs.sizes[blob]):
            if vacancy == sharing[0]:
                unknown = np.full((len(sharing), 2), np.nan)
                places[sharing] = split_blob(
                    foreground, blob + 1, blobs.positions[blob], length_px * blobs.sizes[blob], unknown
                )
            continue
        cells = np.argwhere(foreground.labels == vacancies[vacancy] + 1)
        fraction = (frame_index * FRACTION_PER_FRAME + vacancy * FRACTION_PER_VACANCY) % 1
        row, column = cells[int(fraction * len(cells))].tolist()
        places[vacancy] = to_pixels(column, foreground.step), to_pixels(row, foreground.step)
    return places


def _move_values(gains: np.ndarray, travel_lengths: np.ndarray, duplication: np.ndarray) -> np.ndarray:
    """A move is worth more if it gains score, is short, and takes away a track that duplicates another."""
    score_value = np.minimum(gains, MAX_VALUED_GAIN)
    travel_lengths = np.nan_to_num(travel_lengths, nan=UNTRACKED_TRAVEL_LENGTHS)
    travel_cost = TRAVEL_COST_WEIGHT * np.log1p(travel_lengths**2)
    duplicate_value = DUPLICATE_VALUE * duplication
    return np.where(gains > 0, BASE_MOVE_VALUE + score_value - travel_cost + duplicate_value, 0)


def _replace_candidates(candidates: Candidates, animal: int, found: Found, vacancy: int) -> None:
    assert candidates.patches is not None
    candidates.poses[animal] = found.poses[vacancy]
    candidates.scores[animal] = found.scores[vacancy]
    candidates.patches.images[animal] = found.patches.images[vacancy]
    candidates.patches.placement[animal] = found.patches.placement[vacancy]


@kernel
def _duplication(poses: np.ndarray, own_blobs: np.ndarray) -> np.ndarray:
    """(A,) how much each of the poses (A, D) lies on another of the same blob, from 0 to 1."""
    bodies = spines(poses)
    most = np.zeros(len(poses))
    for animal, blob in enumerate(own_blobs):
        for other, other_blob in enumerate(own_blobs):
            if blob != NO_BLOB and other_blob == blob and other != animal:
                most[animal] = max(most[animal], overlap(bodies[animal], bodies[other], 1.0))
    return most
