"""Tell head from tail over time.

One frame often cannot show which end is the head. So each track keeps two *hypotheses* in every frame: the
chosen pose, and its reverse. A Viterbi search finds the cheapest path through them. A path gains by poses
that score well and that travel head first, and pays for sudden turns. All weights are empirical.
"""

from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import copy_row, helper, kernel
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X, unit, wrap
from cprtrack.pose.bodies import Body, blob_centre, head_direction, turn_round_into
from cprtrack.pose.compare import blend
from cprtrack.records import NO_CANDIDATE
from cprtrack.stages import State

AS_CHOSEN = 0  # the index of a hypothesis
REVERSED = 1

# What makes another candidate the reverse of the chosen one.
MAX_REVERSE_GAP_LENGTHS = 0.3
MIN_REVERSE_TURN_RAD = 0.75 * np.pi
UNFOUND_REVERSE_SCORE = -6.0  # of the reverse, when no candidate offers it

MISJUDGED_CHANCE = 0.01  # the chance that a right pose gets a very low score
INDEPENDENT_VIEW_S = 0.35  # views this far apart in time count as independent
INDEPENDENT_VIEW_LENGTHS = 0.15  # and so do views this far apart in place

TRAVEL_LOG_ODDS_PER_LENGTH = 6.0  # for moving head first, and not tail first
MAX_SPEED_LENGTHS_PER_S = 4.0  # faster travel is a jump, and says no more
MAX_TRAVEL_LENGTHS = 1  # a step that goes further says nothing of the heading
MAX_TRAVEL_S = 0.5  # nor does one that takes longer

FLIP_COST = 24.0  # log odds, of half a turn on the spot in no time
FLIP_HALVING_S = 0.5  # the cost is halved if the animal has this long to turn in
FLIP_HALVING_LENGTHS = 0.5  # or if it moves this far
FLIP_DISTANCE_POWER = 4  # beyond that distance, the cost falls steeply


class Hypotheses(NamedTuple):
    """One frame's two hypotheses for each track."""

    poses: np.ndarray  # (A, 2, D)
    scores: np.ndarray  # (A, 2)
    origins: np.ndarray  # (A, 2): the hypothesis of the frame before that each one continues


class Headings:
    """The ends of each track's two cheapest paths, one for each hypothesis."""

    def __init__(self, body: Body, tracks: int):
        self._sigmas = body.sigma_array
        self.last_poses = np.full((tracks, 2, body.columns), np.nan)  # from when the track was last seen
        self.costs = np.zeros((tracks, 2))  # of each path, less that of the cheaper one

    def extend(
        self,
        poses: np.ndarray,
        scores: np.ndarray,
        merits: np.ndarray,
        chosen: np.ndarray,
        unseen_s: np.ndarray,
    ) -> Hypotheses:
        """Add a frame to the paths. A track with no chosen candidate gets NaN poses, and scores of -inf.

        poses (A, K, D), scores (A, K) and merits (A, K) are the candidates'. chosen (A,) is each track's
        candidate, and unseen_s (A,) is the time since it last had one.
        """
        hypotheses = _extend_paths(
            poses=poses,
            scores=scores,
            merits=merits,
            chosen=chosen,
            unseen_s=unseen_s,
            sigmas=self._sigmas,
            last_poses=self.last_poses,
            costs=self.costs,
        )
        return Hypotheses(*hypotheses)

    def likelier(self) -> np.ndarray:
        """(A,) each track's hypothesis that the frames so far favour."""
        return self.costs.argmin(axis=1)

    def flip(self, track: int) -> None:
        """Make the track's less likely hypothesis by far the likelier one."""
        favoured = self.costs[track].argmin()
        self.costs[track] = 0.0
        self.costs[track, favoured] = FLIP_COST

    def state(self) -> State:
        return {"heading_last_poses": self.last_poses.copy(), "heading_costs": self.costs.copy()}

    def restore(self, state: State) -> None:
        self.last_poses[...] = state["heading_last_poses"]
        self.costs[...] = state["heading_costs"]


@helper
def likelier_of(costs: np.ndarray, track: int) -> int:
    """`Headings.likelier` of one track, for kernels."""
    return REVERSED if costs[track, REVERSED] < costs[track, AS_CHOSEN] else AS_CHOSEN


@kernel
def cheapest_paths(origins: np.ndarray, final_costs: np.ndarray) -> np.ndarray:
    """Follow origins (frames, A, 2) back from the cheaper of final_costs (A, 2).

    Returns the hypothesis (frames, A) that each track's path takes in each frame.
    """
    frames, tracks, _ = origins.shape
    paths = np.empty((frames, tracks), np.intp)
    for track in range(tracks):
        hypothesis = likelier_of(final_costs, track)
        for frame in range(frames - 1, -1, -1):
            paths[frame, track] = hypothesis
            hypothesis = origins[frame, track, hypothesis]
    return paths


def hypothesis_points(
    points: np.ndarray, poses: np.ndarray, merits: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """Of the candidates' points (A, K, N, 3), those (A, 2, N, 3) that belong to each hypothesis.

    They are NaN for a hypothesis that no candidate offered: a pose can be turned round, but points cannot.
    """
    sources = _source_candidates(poses, merits, chosen)
    tracks = np.arange(len(chosen))[:, None]
    is_offered = sources != NO_CANDIDATE
    return np.where(is_offered[..., None, None], points[tracks, sources], np.nan)


@kernel
def _source_candidates(poses: np.ndarray, merits: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(A, 2) the candidate that each hypothesis is made from, or `NO_CANDIDATE`."""
    sources = np.full((len(chosen), 2), NO_CANDIDATE)
    for track, choice in enumerate(chosen):
        if choice != NO_CANDIDATE:
            sources[track, AS_CHOSEN] = choice
            sources[track, REVERSED] = _reverse_candidate(poses[track], merits[track], choice)
    return sources


@kernel
def _extend_paths(
    poses: np.ndarray,
    scores: np.ndarray,
    merits: np.ndarray,
    chosen: np.ndarray,
    unseen_s: np.ndarray,
    sigmas: np.ndarray,
    last_poses: np.ndarray,
    costs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The work of `Headings.extend`. It updates `last_poses` and `costs`, and returns `Hypotheses` fields."""
    tracks, _, columns = poses.shape
    new_poses = np.full((tracks, 2, columns), np.nan)
    new_scores = np.full((tracks, 2), -np.inf)
    origins = np.empty((tracks, 2), np.int8)
    totals = np.empty(2)
    for track, choice in enumerate(chosen):
        origins[track, AS_CHOSEN] = AS_CHOSEN
        origins[track, REVERSED] = REVERSED
        if choice == NO_CANDIDATE:
            continue

        # Make the two hypotheses.
        new = new_poses[track]
        copy_row(blend(poses[track], scores[track], choice, sigmas), new[AS_CHOSEN])
        new_scores[track, AS_CHOSEN] = scores[track, choice]
        reverse = _reverse_candidate(poses[track], merits[track], choice)
        if reverse == NO_CANDIDATE:
            turn_round_into(new[AS_CHOSEN], new[REVERSED])
            new_scores[track, REVERSED] = min(UNFOUND_REVERSE_SCORE, new_scores[track, AS_CHOSEN])
        else:
            copy_row(blend(poses[track], scores[track], reverse, sigmas), new[REVERSED])
            new_scores[track, REVERSED] = scores[track, reverse]

        # Join each to the path that leads to it most cheaply.
        last = last_poses[track]
        length = np.exp(poses[track, choice, LOG_LENGTH])
        is_first_sight = np.isnan(last[AS_CHOSEN, X])
        if is_first_sight:
            totals[:] = 0.0
            novelty = 1.0
        else:
            for hypothesis in range(2):
                totals[hypothesis], origins[track, hypothesis] = _cheapest_origin(
                    new[hypothesis], last, costs[track], length, unseen_s[track]
                )
            novelty = _novelty(new[AS_CHOSEN], last[AS_CHOSEN], length, unseen_s[track])

        # Add what this frame's scores say.
        score_lead = _log_chance(new_scores[track, AS_CHOSEN]) - _log_chance(new_scores[track, REVERSED])
        totals[AS_CHOSEN] -= novelty * score_lead
        for hypothesis in range(2):
            costs[track, hypothesis] = totals[hypothesis] - min(totals[AS_CHOSEN], totals[REVERSED])
            copy_row(new[hypothesis], last[hypothesis])
    return new_poses, new_scores, origins


@helper
def _reverse_candidate(poses: np.ndarray, merits: np.ndarray, choice: int) -> int:
    """The best of the poses (K, D) that lie where the chosen one does, but face the other way."""
    chosen_centre = blob_centre(poses[choice])
    max_gap = MAX_REVERSE_GAP_LENGTHS * np.exp(poses[choice, LOG_LENGTH])
    best = NO_CANDIDATE
    best_merit = -np.inf
    for candidate in range(len(poses)):
        turn = abs(wrap(poses[candidate, ANGLE] - poses[choice, ANGLE]))
        if turn > MIN_REVERSE_TURN_RAD and merits[candidate] > best_merit:
            gap = abs(blob_centre(poses[candidate]) - chosen_centre)
            if gap < max_gap:
                best = candidate
                best_merit = merits[candidate]
    return best


@helper
def _cheapest_origin(
    pose: np.ndarray, last_poses: np.ndarray, last_costs: np.ndarray, length: float, elapsed_s: float
) -> tuple[float, int]:
    """The least cost of reaching a pose (D,) from one of `last_poses` (2, D), and which one that is."""
    least_cost = np.inf
    cheapest = AS_CHOSEN
    for origin in range(2):
        shift = (blob_centre(pose) - blob_centre(last_poses[origin])) / length
        turn = head_direction(pose) - head_direction(last_poses[origin])
        travel_gain = _travel_gain(shift, pose[ANGLE], elapsed_s)
        cost = last_costs[origin] - travel_gain + _turn_cost(turn, abs(shift), elapsed_s)
        if cost < least_cost:
            least_cost = cost
            cheapest = origin
    return least_cost, cheapest


@helper
def _travel_gain(shift_lengths: complex, heading: float, elapsed_s: float) -> float:
    """Positive for a step head first, and as negative for one tail first."""
    if not (abs(shift_lengths) < MAX_TRAVEL_LENGTHS and elapsed_s < MAX_TRAVEL_S):
        return 0.0
    forward = (shift_lengths * unit(-heading)).real
    limit = MAX_SPEED_LENGTHS_PER_S * elapsed_s
    return TRAVEL_LOG_ODDS_PER_LENGTH / 2 * min(max(forward, -limit), limit)


@helper
def _turn_cost(turn: float, distance_lengths: float, elapsed_s: float) -> float:
    """A turn costs less the more time and room the animal had for it."""
    half_turns = wrap(turn) / np.pi
    time_allowance = elapsed_s / FLIP_HALVING_S
    room_allowance = (distance_lengths / FLIP_HALVING_LENGTHS) ** FLIP_DISTANCE_POWER
    return FLIP_COST * half_turns**2 / (1 + time_allowance + room_allowance)


@helper
def _novelty(pose: np.ndarray, last_pose: np.ndarray, length: float, elapsed_s: float) -> float:
    """How far a view is independent of the last, from 0 to 1.

    A still animal shows the same view again and again, and a misleading one must not add up.
    """
    distance_lengths = abs(blob_centre(pose) - blob_centre(last_pose)) / length
    return min(1.0, elapsed_s / INDEPENDENT_VIEW_S + distance_lengths / INDEPENDENT_VIEW_LENGTHS)


@helper
def _log_chance(score: float) -> float:
    """The log of the chance that a pose with this score is right. No score rules a pose out."""
    return np.log(MISJUDGED_CHANCE + 1 / (1 + np.exp(-score)))
