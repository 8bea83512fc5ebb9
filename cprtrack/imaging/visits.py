"""The one rule for visits to a zone, which live runs and reports share.

A visit begins when the animal is seen inside the zone: that is an entry. It ends when the animal is
seen clearly outside, so that an animal that hovers on the border enters only once. Time in which the
animal is unseen neither begins nor ends a visit.
"""

from typing import Any

import numpy as np

EXIT_MARGIN_LENGTHS = 0.15  # a visit ends this many body lengths outside the zone
MIN_EXIT_MARGIN_PX = 1.5  # which is also the margin for an animal of unknown length


def is_visiting(depth_px: Any, length_px: Any, *, was_visiting: bool) -> Any:
    """Whether an animal that is seen is on a visit. It takes numbers, or arrays of one shape.

    `depth_px` is how far inside the zone it is (`Shape.depth`), and `length_px` the length of its pose.
    """
    if not was_visiting:
        return depth_px >= 0
    return depth_px >= -np.fmax(EXIT_MARGIN_LENGTHS * length_px, MIN_EXIT_MARGIN_PX)


def find_visits(depths_px: np.ndarray, entry_depths_px: np.ndarray, lengths_px: np.ndarray) -> np.ndarray:
    """Mark the frames of each visit. All arrays are (frames, animals), and a depth is NaN where unseen.

    A visit begins by the entry depth, which may ask more than the depth by which it goes on.
    """
    begins_visit = is_visiting(entry_depths_px, lengths_px, was_visiting=False)
    continues_visit = is_visiting(depths_px, lengths_px, was_visiting=True)
    ends_visit = ~continues_visit & ~np.isnan(depths_px)

    # In all other frames the animal stays as it was.
    frames = np.arange(len(depths_px))[:, None]
    last_deciding_frame = np.maximum.accumulate(np.where(begins_visit | ends_visit, frames, 0))
    return np.take_along_axis(begins_visit, last_deciding_frame, axis=0)
