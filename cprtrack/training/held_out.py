"""Choose labels to hold out of training, and report a model's error on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cprtrack.training.examples import Examples

HELD_OUT_SHARE = 0.2
# The stills are cut into blocks of neighbours, and the end of each is held out. The end of a single block
# might show only one posture.
MAX_BLOCKS = 3
MIN_STILLS_PER_BLOCK = 5  # with fewer stills in all, none can be spared


def split(examples: Examples) -> tuple[Examples, Examples] | None:
    """The examples to train on and those held out; None if there are too few."""
    stills = np.unique([example.still for example in examples.animals])
    block_count = min(MAX_BLOCKS, len(stills) // MIN_STILLS_PER_BLOCK)
    if not block_count:
        return None
    held_out: list[int] = []
    for block in np.array_split(stills, block_count):
        count = max(1, round(HELD_OUT_SHARE * len(block)))
        held_out.extend(block[-count:])
    return examples.of_stills(np.setdiff1d(stills, held_out)), examples.of_stills(held_out)


def summary(right: np.ndarray, errors_px: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    """The held-out error for a model's notes, from which poses (G,) were right and the errors (G, N)."""
    points = {}
    for name, errors in zip(names, np.ma.masked_invalid(errors_px).T, strict=True):
        if errors.count():
            points[name] = {"mean_px": float(errors.mean()), "median_px": float(np.ma.median(errors))}
    return {"animals": len(right), "failure_rate": float(1 - right.mean()), "points": points}
