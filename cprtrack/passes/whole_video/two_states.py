"""A row of stretches, each of which is either kept as it is or changed: exchanged, or turned round.

`change_costs` (n,) is what it costs to change each stretch. `seam_costs` (n,) is what it costs if a
stretch is treated otherwise than the one before it. Whatever lies before the first is kept.
"""

import numpy as np

from cprtrack._util.compiling import helper

NEGLIGIBLE_COST = 20.0  # a way that costs this much more than another adds nothing to its chance


@helper
def change_margins(change_costs: np.ndarray, seam_costs: np.ndarray, sums_ways: bool) -> np.ndarray:
    """(n,) the log odds for keeping each stretch, with all the others in view.

    With `sums_ways`, they are true odds. Without, they compare the best ways alone, so that those
    below 0 make up the cheapest way through all the stretches.
    """
    count = len(change_costs)
    margins = np.empty(count)
    margin = np.inf
    for stretch in range(count):
        margin = _across_seam(margin, seam_costs[stretch], sums_ways) + change_costs[stretch]
        margins[stretch] = margin
    margin = 0.0
    for stretch in range(count - 1, -1, -1):
        margins[stretch] += margin
        margin = _across_seam(margin + change_costs[stretch], seam_costs[stretch], sums_ways)
    return margins


@helper
def _across_seam(margin: float, seam_cost: float, sums_ways: bool) -> float:
    """What a margin on one side of a seam says of the other side."""
    return _either(margin, seam_cost, sums_ways) - _either(0.0, margin + seam_cost, sums_ways)


@helper
def _either(cost: float, other_cost: float, sums_ways: bool) -> float:
    """The cost of going one of two ways."""
    difference = abs(cost - other_cost)
    if sums_ways and difference < NEGLIGIBLE_COST:
        return min(cost, other_cost) - np.log1p(np.exp(-difference))
    return min(cost, other_cost)
