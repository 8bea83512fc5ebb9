"""A pool of local processes that end when their parent stops or dies. This module is quick to import."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import wait
from typing import Any

from cprtrack._util.handoff import start
from cprtrack._util.threads import THREADS_VARIABLE, cores

MAX_WORKERS_ON_WINDOWS = 61  # Python refuses a larger pool there


def usable_workers(wanted: int) -> int:
    return min(wanted, MAX_WORKERS_ON_WINDOWS) if sys.platform == "win32" else wanted


@contextmanager
def worker_pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    """Leaving the block by an error, such as Ctrl-C, ends the workers at once. Their runs can be resumed."""
    spawn = multiprocessing.get_context("spawn")
    # Each worker watches the lifeline, and ends when the parent's end of it closes.
    lifeline, parents_end = spawn.Pipe(duplex=False)
    threads = max(1, cores() // workers)
    pool = ProcessPoolExecutor(workers, spawn, initializer=_begin_work, initargs=(threads, lifeline))
    with lifeline, pool, parents_end:
        yield pool
        pool.shutdown()


def _begin_work(threads: int, lifeline: Any) -> None:
    def end_with_parent() -> None:
        wait([lifeline])  # nothing is ever sent: this returns when the parent's end closes
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C to all; the parent acts on it
    start(end_with_parent)
    os.environ[THREADS_VARIABLE] = str(threads)
    import cv2

    cv2.setNumThreads(threads)
