"""Share a kernel's rows among the cores. The result does not depend on how many there are."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np

LEAST_ROWS = 12  # per thread: fewer do not repay waking it
MOST_THREADS = 8
THREADS_VARIABLE = "CPRTRACK_THREADS"
Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """The cores that this process may use; on a cluster, that is its allocation."""
    if limit := os.environ.get(THREADS_VARIABLE):
        return max(1, int(limit))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MOST_THREADS)


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, on threads, for work that releases the GIL."""
    with ThreadPoolExecutor(min(cores(), MOST_THREADS)) as pool:
        return list(pool.map(function, items))


def by_rows(function: Callable[[slice], np.ndarray], rows: int) -> np.ndarray:
    """`function(slice(None))`, computed in parts."""
    if rows < 2 * LEAST_ROWS or (parts := min(cores(), MOST_THREADS, rows // LEAST_ROWS)) == 1:
        return function(slice(None))
    own, *others = (slice(*ends) for ends in pairwise(rows * part // parts for part in range(parts + 1)))
    coming = _pool(os.getpid()).map(function, others)
    return np.concatenate([function(own), *coming])
