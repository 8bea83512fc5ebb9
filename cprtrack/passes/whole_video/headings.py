"""Settle head and tail along each animal's tracklets.

The selector has done so with a few seconds in view, and is nearly always right. So the tracklets show what
an animal that faces the right way looks like in this video. One that looks the reverse, travels backwards
and joins its neighbours by half a turn is turned round. All weights are empirical, and in log odds.
"""

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.imaging.looks import ACROSS_HALF_WIDTHS
from cprtrack.passes.whole_video.links import HEADING, TIME_S
from cprtrack.passes.whole_video.recognition import FLOOR_COLUMNS, MIN_VARIANCE, SIZE_FEATURES
from cprtrack.passes.whole_video.tracklets import Tracklets
from cprtrack.passes.whole_video.two_states import change_margins

# For each view, up to `MAX_VIEWS` in one tracklet.
SELECTOR_LOG_ODDS = 1.5
MAX_LOOKS_LOG_ODDS = 3.0
MAX_VIEWS = 2.0

TRAVEL_LOG_ODDS_PER_LENGTH = 3.0

FLIP_COST = 12.0  # of half a turn in no time
FLIP_HALVING_S = 0.25


def heading_margins(tracklets: Tracklets, identities: np.ndarray, animals: int) -> np.ndarray:
    """(T,) the log odds that each tracklet faces the right way. The first of each lane is taken to."""
    per_view = SELECTOR_LOG_ODDS + _looks_log_odds(tracklets)
    change_costs = per_view * np.minimum(tracklets.views, MAX_VIEWS)
    change_costs += TRAVEL_LOG_ODDS_PER_LENGTH * tracklets.forward_lengths

    margins = np.full(tracklets.size, np.inf)
    for animal in range(animals):
        lane = np.flatnonzero(identities == animal)
        ends = tracklets.last[lane[:-1]]
        starts = tracklets.first[lane[1:]]
        agreement = np.cos(starts[:, HEADING] - ends[:, HEADING])
        elapsed_s = starts[:, TIME_S] - ends[:, TIME_S]
        seam_costs = np.nan_to_num(FLIP_COST * agreement / (1 + elapsed_s / FLIP_HALVING_S))
        margins[lane[1:]] = _margins(change_costs[lane[1:]], seam_costs)
    return margins


def _looks_log_odds(tracklets: Tracklets) -> np.ndarray:
    """(T,) from how the front half of each tracklet's looks differs from the back half, as usual or not."""
    greys = tracklets.features[:, SIZE_FEATURES:]
    if not greys.size or not tracklets.views.any():
        return np.zeros(tracklets.size)
    # Each section counts by its contrast with the floor beside it, so that a dark wall is no head.
    grids = greys.reshape(len(greys), -1, len(ACROSS_HALF_WIDTHS))
    sections = grids.mean(axis=-1) - grids[..., FLOOR_COLUMNS].mean(axis=-1)
    differences = sections - sections[:, ::-1]
    usual = np.average(differences, axis=0, weights=tracklets.views)
    variances = np.average((differences - usual) ** 2, axis=0, weights=tracklets.views) + MIN_VARIANCE
    # Neighbouring sections say much the same, so their log odds are averaged and not added.
    log_odds = (2 * usual * differences / variances).mean(axis=1)
    return log_odds.clip(-MAX_LOOKS_LOG_ODDS, MAX_LOOKS_LOG_ODDS)


@kernel
def _margins(change_costs: np.ndarray, seam_costs: np.ndarray) -> np.ndarray:
    return change_margins(change_costs, seam_costs, False)
