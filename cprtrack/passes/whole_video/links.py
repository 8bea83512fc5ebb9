"""The cost of supposing that one tracklet continues another, by motion alone.

Costs are negative log likelihoods. All weights are empirical.
"""

import numpy as np

from cprtrack._util.compiling import helper
from cprtrack.pose.reach import reach_lengths

# A *sighting* is one measured row of a track, as these numbers. Its place is that of the blob's centre.
# Its doubt is the chance that the pose is wrong.
TIME_S, X_PX, Y_PX, X_PX_PER_S, Y_PX_PER_S, HEADING, LENGTH_PX, TRACK, FRAME, DOUBT = range(10)
SIGHTING_COLUMNS = DOUBT + 1

# How far an animal strays from where its velocity would take it.
MEASUREMENT_SIGMA_LENGTHS = 0.07
WRONG_POSE_SIGMA_LENGTHS = 0.25
STRAYING_LENGTHS_PER_S = 1.5
STRAYING_SLOWS_AFTER_S = 2.0  # from then on it grows as a random walk does
VELOCITY_LASTS_S = 0.25
DEGREES_OF_FREEDOM = 4  # of a Student's t distribution; few, since animals dart

RIGHT_ANGLE_TURN_COST = 4.0  # of the body's axis, in no time
TURN_COST_HALVING_S = 0.2
SAME_TRACK_GAIN = 1.5  # the selector saw more than these few numbers, and is usually right
FIRST_SIGHT_COST = 12.0  # an animal that is found again is likelier than one that was never seen
OUT_OF_REACH_COST = 40.0


@helper
def link_cost(before: np.ndarray, after: np.ndarray) -> float:
    """For the last sighting of one tracklet and the first of a later one. `before` may be NaN, for none."""
    is_same_track = before[TRACK] == after[TRACK]
    elapsed_s = after[TIME_S] - before[TIME_S]
    if np.isnan(elapsed_s):
        return FIRST_SIGHT_COST - SAME_TRACK_GAIN * is_same_track

    length = (before[LENGTH_PX] + after[LENGTH_PX]) / 2
    squared_step = (after[X_PX] - before[X_PX]) ** 2 + (after[Y_PX] - before[Y_PX]) ** 2
    if squared_step > (length * reach_lengths(elapsed_s)) ** 2:
        return OUT_OF_REACH_COST

    straying = STRAYING_LENGTHS_PER_S * elapsed_s / np.sqrt(1 + elapsed_s / STRAYING_SLOWS_AFTER_S)
    misplacing = WRONG_POSE_SIGMA_LENGTHS * max(before[DOUBT], after[DOUBT])
    variance = (MEASUREMENT_SIGMA_LENGTHS + misplacing + straying) ** 2
    squared_sigmas = miss_lengths(before, after) ** 2 / variance
    cost = np.log(variance) + (DEGREES_OF_FREEDOM + 2) / 2 * np.log1p(squared_sigmas / DEGREES_OF_FREEDOM)

    # These two say less, the longer the animal was out of sight.
    turn_cost = RIGHT_ANGLE_TURN_COST * np.sin(after[HEADING] - before[HEADING]) ** 2
    return cost + (turn_cost - SAME_TRACK_GAIN * is_same_track) / (1 + elapsed_s / TURN_COST_HALVING_S)


@helper
def miss_lengths(before: np.ndarray, after: np.ndarray) -> float:
    """How far a sighting lies from where an earlier one was heading."""
    elapsed_s = after[TIME_S] - before[TIME_S]
    coasting_s = elapsed_s / (1 + elapsed_s / VELOCITY_LASTS_S)
    miss_x = after[X_PX] - before[X_PX] - coasting_s * before[X_PX_PER_S]
    miss_y = after[Y_PX] - before[Y_PX] - coasting_s * before[Y_PX_PER_S]
    return np.sqrt(miss_x**2 + miss_y**2) * 2 / (before[LENGTH_PX] + after[LENGTH_PX])
