"""Decode on another core while the pipeline works."""

import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple

from cprtrack._util.threads import cores
from cprtrack.errors import InputError
from cprtrack.records import Frame

# Frames are handed over in batches, since each hand-over costs a switch of threads.
MAX_BATCH_PIXELS = 4_000_000
MAX_BATCH_FRAMES = 64
# Several are asked for at once, so that decoding goes on while the selector settles many frames in a burst.
BATCHES_AHEAD = 3
# The decoder sets the pace, so it must not wait long for its turn to run Python (the GIL).
THREAD_SWITCH_INTERVAL_S = 1e-5


class _Batch(NamedTuple):
    frames: list[Frame]  # empty at the end of the video
    error: InputError | None = None  # what stopped the reading after these frames


def read_ahead(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Give the same frames, and then raise the same error, if there is one."""
    remaining = iter(frames)
    # Even on one core batches save time, since decoding and tracking drive each other out of its cache.
    batches = _batches_in_turn(remaining) if cores() == 1 else _batches_from_thread(remaining)
    with closing(batches):
        for batch in batches:
            yield from batch.frames
            if batch.error is not None:
                raise batch.error
            if not batch.frames:
                return


def _batches_in_turn(remaining: Iterator[Frame]) -> Generator[_Batch]:
    while True:
        yield _read_batch(remaining)


def _batches_from_thread(remaining: Iterator[Frame]) -> Generator[_Batch]:
    with _decoding_thread() as thread:
        coming = deque(thread.submit(_read_batch, remaining) for _ in range(BATCHES_AHEAD))
        while True:
            batch = coming.popleft().result()
            coming.append(thread.submit(_read_batch, remaining))
            yield batch


@contextmanager
def _decoding_thread() -> Iterator[ThreadPoolExecutor]:
    """A single thread, so that the batches are read in order."""
    usual_interval_s = sys.getswitchinterval()
    sys.setswitchinterval(THREAD_SWITCH_INTERVAL_S)
    thread = ThreadPoolExecutor(1)
    try:
        yield thread
    finally:
        sys.setswitchinterval(usual_interval_s)
        thread.shutdown(cancel_futures=True)


def _read_batch(remaining: Iterator[Frame]) -> _Batch:
    frames: list[Frame] = []
    try:
        for frame in remaining:
            frames.append(frame)
            if len(frames) == MAX_BATCH_FRAMES or len(frames) * frame.image.size >= MAX_BATCH_PIXELS:
                break
    except InputError as error:
        return _Batch(frames, error)
    return _Batch(frames)
