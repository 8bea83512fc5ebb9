"""Decode on another core while the pipeline works."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from cprtrack._util.threads import cores
from cprtrack.errors import InputError
from cprtrack.records import Frame

BATCH_PIXELS = 4_000_000  # frames change hands in batches, since each hand-over costs a thread switch
BATCH_FRAMES = 64
BATCHES = 3  # asked for at once, so that the decoder goes on while held frames are settled in a burst
SWITCH_S = 1e-5  # the decoder sets the pace, so it must not wait long for the GIL


def read_ahead(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The same frames, and then the same error, if there is one."""
    if cores() == 1:
        yield from frames
        return
    remaining = iter(frames)

    def read() -> tuple[list[Frame], InputError | None]:
        batch: list[Frame] = []
        try:
            for frame in remaining:
                batch.append(frame)
                if len(batch) * frame.image.size >= BATCH_PIXELS or len(batch) == BATCH_FRAMES:
                    break
        except InputError as error:
            return batch, error
        return batch, None

    with ThreadPoolExecutor(1) as pool, ExitStack() as restoring:
        restoring.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_S)
        restoring.callback(pool.shutdown, cancel_futures=True)
        coming = deque(pool.submit(read) for _ in range(BATCHES))
        while True:
            batch, error = coming.popleft().result()
            coming.append(pool.submit(read))
            yield from batch
            if error is not None:
                raise error
            if not batch:
                return
