"""Weigh exchanges between two identities, over all their tracklets at once.

An identity's tracklets, in order, are its *lane*. Two lanes can cross only at a moment when neither is
within a tracklet, and such moments divide them into stretches. Each stretch can be kept or exchanged.
The first tracklet of a lane stands for all that came before, and stays where it is.
"""

from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.passes.whole_video.links import FRAME, link_cost
from cprtrack.passes.whole_video.two_states import NEGLIGIBLE_COST, change_margins

MAX_ROUNDS = 8  # over all pairs; one exchange may open the way for another
MIN_GAIN = 1e-6
MIN_NOTED_CHANCE = 0.02
RULED_OUT_COST = 1e6


class Evidence(NamedTuple):
    """What is known of T tracklets. The first A of them begin the lanes of the A identities."""

    first: np.ndarray  # (T, SIGHTING_COLUMNS)
    last: np.ndarray
    looks_costs: np.ndarray  # (T, A)


@kernel
def improve(evidence: Evidence, identities: np.ndarray) -> float:
    """Change the identities (T,) by exchanges until none lowers the total cost, and return that cost."""
    animals = evidence.looks_costs.shape[1]
    lanes = [np.flatnonzero(identities == animal) for animal in range(animals)]
    changed_in_round = np.zeros(animals, np.int64)
    for this_round in range(1, MAX_ROUNDS + 1):
        for b in range(animals):
            for a in range(b):
                if max(changed_in_round[a], changed_in_round[b]) < this_round - 1:
                    continue
                both, stretches, change_costs, seam_costs = _stretches(evidence, lanes[a], lanes[b])
                is_exchanged = change_margins(change_costs, seam_costs, False) < -MIN_GAIN
                if not is_exchanged.any():
                    continue
                in_a = (identities[both] == a) != is_exchanged[stretches]
                lane_a = np.append(a, both[in_a])
                lane_b = np.append(b, both[~in_a])
                # The costs of two seams in one gap do not quite add up, so the gain is checked.
                old_cost = _lane_cost(evidence, lanes[a]) + _lane_cost(evidence, lanes[b])
                if _lane_cost(evidence, lane_a) + _lane_cost(evidence, lane_b) < old_cost - MIN_GAIN:
                    for animal, lane in ((a, lane_a), (b, lane_b)):
                        lanes[animal] = lane
                        changed_in_round[animal] = this_round
                        for tracklet in lane:
                            identities[tracklet] = animal
    total_cost = 0.0
    for lane in lanes:
        total_cost += _lane_cost(evidence, lane)
    return total_cost


@kernel
def weigh_doubts(
    evidence: Evidence, identities: np.ndarray, earlier_odds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How likely it is that identities (T,) are exchanged.

    earlier_odds (A,) are the odds against each identity where its lane begins. Returns the odds (T,) against
    each tracklet's identity, and rows (n, 4) for the stretches of each pair that is in doubt, in order:
    the two identities, the stretch's first tracklet, and the chance that it should be exchanged.
    """
    animals = len(earlier_odds)
    lanes = [np.flatnonzero(identities == animal) for animal in range(animals)]
    odds = np.zeros(len(identities))
    doubts = []
    for b in range(animals):
        for a in range(b):
            both, stretches, change_costs, seam_costs = _stretches(evidence, lanes[a], lanes[b])
            if not len(both):
                continue
            seam_costs[0] = _opening_cost(evidence, a, b, seam_costs[0], earlier_odds)
            margins = change_margins(change_costs, seam_costs, True)
            if margins.min() > NEGLIGIBLE_COST:
                continue
            stretch_odds = np.exp(-np.maximum(margins, 0.0))
            is_noted = stretch_odds.max() > MIN_NOTED_CHANCE
            for index, tracklet in enumerate(both):
                own_odds = stretch_odds[stretches[index]]
                odds[tracklet] += own_odds
                if is_noted and (index == 0 or stretches[index] != stretches[index - 1]):
                    for number in (float(a), float(b), float(tracklet), own_odds / (1 + own_odds)):
                        doubts.append(number)
    return odds, np.array(doubts).reshape(-1, 4)


@helper
def _opening_cost(evidence: Evidence, a: int, b: int, seam_cost: float, earlier_odds: np.ndarray) -> float:
    """The cost of two identities' being exchanged from the start of their lanes."""
    if np.isnan(evidence.last[a, FRAME]) and np.isnan(evidence.last[b, FRAME]):
        return RULED_OUT_COST  # an identity means the animal that it was first seen on
    # An animal's earlier doubt is shared among the others, in proportion to their own.
    others_odds = earlier_odds.sum() - max(earlier_odds[a], earlier_odds[b])
    pair_odds = earlier_odds[a] * earlier_odds[b] / (others_odds + MIN_GAIN)
    return -np.log(np.exp(-max(seam_cost, 0.0)) + min(pair_odds, 1.0))


@kernel
def _stretches(
    evidence: Evidence, lane_a: np.ndarray, lane_b: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The tracklets (n,) of two lanes in order, the stretch (n,) of each, and the stretches' two costs."""
    first, last, looks_costs = evidence
    a = lane_a[0]
    b = lane_b[0]
    count = len(lane_a) + len(lane_b) - 2
    both = np.empty(count, np.int64)
    stretches = np.empty(count, np.int64)
    change_costs = np.zeros(count)
    seam_costs = np.zeros(count)
    next_a = next_b = 1  # places in the lanes
    stretch = -1
    stretch_end = -np.inf
    for index in range(count):
        has_a = next_a < len(lane_a)
        has_b = next_b < len(lane_b)
        is_of_a = not has_b or (has_a and lane_a[next_a] < lane_b[next_b])
        tracklet = lane_a[next_a] if is_of_a else lane_b[next_b]

        if first[tracklet, FRAME] > stretch_end:
            stretch += 1
            end_a = last[lane_a[next_a - 1]]
            end_b = last[lane_b[next_b - 1]]
            if has_a:
                start_a = first[lane_a[next_a]]
                seam_costs[stretch] += link_cost(end_b, start_a) - link_cost(end_a, start_a)
            if has_b:
                start_b = first[lane_b[next_b]]
                seam_costs[stretch] += link_cost(end_a, start_b) - link_cost(end_b, start_b)

        both[index] = tracklet
        stretches[index] = stretch
        stretch_end = max(stretch_end, last[tracklet, FRAME])
        cost_of_b_over_a = looks_costs[tracklet, b] - looks_costs[tracklet, a]
        if is_of_a:
            change_costs[stretch] += cost_of_b_over_a
            next_a += 1
        else:
            change_costs[stretch] -= cost_of_b_over_a
            next_b += 1
    return both, stretches, change_costs[: stretch + 1], seam_costs[: stretch + 1]


@kernel
def _lane_cost(evidence: Evidence, lane: np.ndarray) -> float:
    cost = 0.0
    for index in range(1, len(lane)):
        cost += link_cost(evidence.last[lane[index - 1]], evidence.first[lane[index]])
        cost += evidence.looks_costs[lane[index], lane[0]]
    return cost
