"""Share work among the cores. No result depends on how many there are.

Every pool of computing threads is made here, so that `CPRTRACK_THREADS` limits them all.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np

THREADS_VARIABLE = "CPRTRACK_THREADS"
MAX_THREADS = 8
MIN_ROWS_PER_THREAD = 12  # fewer do not repay waking a thread


def cores() -> int:
    """The cores that this process may use; on a cluster, that is its allocation."""
    if limit := os.environ.get(THREADS_VARIABLE):
        return max(1, int(limit))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_on_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], max_threads: int = MAX_THREADS
) -> Iterator[Result]:
    """`map`, for work that releases the GIL. The results come in order."""
    with ThreadPoolExecutor(min(cores(), max_threads)) as pool:
        yield from pool.map(function, items)


def run_both[Result, Other](first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """Call `first` on this thread, and `second` beside it if there is a core to spare."""
    if cores() == 1:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(second)
        return first(), coming.result()


def by_rows(function: Callable[[slice], np.ndarray], rows: int) -> np.ndarray:
    """`function(slice(None))`, computed in parts. This is cheap enough to call for every frame."""
    parts = rows // MIN_ROWS_PER_THREAD
    if parts > 1:
        parts = min(parts, cores(), MAX_THREADS)
    if parts <= 1:
        return function(slice(None))
    bounds = [rows * part // parts for part in range(parts + 1)]
    own, *others = (slice(start, stop) for start, stop in pairwise(bounds))
    coming = _lasting_pool(os.getpid()).map(function, others)
    return np.concatenate([function(own), *coming])


@cache
def _lasting_pool(process_id: int) -> ThreadPoolExecutor:
    """One per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_THREADS)
