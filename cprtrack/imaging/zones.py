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


def find_entries(depths_px: np.ndarray, lengths_px: np.ndarray) -> np.ndarray:
    """Mark the frames in which a visit begins. All arrays are (frames, animals).

    A depth is NaN where the animal is unseen.
    """
    begins_visit = is_visiting(depths_px, lengths_px, was_visiting=False)
    continues_visit = is_visiting(depths_px, lengths_px, was_visiting=True)
    ends_visit = ~continues_visit & ~np.isnan(depths_px)

    entries = np.zeros(depths_px.shape, bool)
    for animal in range(depths_px.shape[1]):
        # In all other frames the animal stays as it was, so they can be left out.
        deciding_frames = np.flatnonzero(begins_visit[:, animal] | ends_visit[:, animal])
        visiting = begins_visit[deciding_frames, animal]
        changed = np.diff(visiting, prepend=False)
        entries[deciding_frames, animal] = visiting & changed
    return entries
