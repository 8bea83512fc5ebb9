"""Run a batch's tasks on a Dask cluster."""

import logging
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

from cprtrack.study.one_video import WORKER_DIED, track_one
from cprtrack.study.outcomes import Outcome
from cprtrack.study.tasks import Task

NO_WORKERS_LEFT = (
    "all of Dask's workers are gone, as after a time limit; start new ones, and run the batch again"
)
POLL_S = 0.2
PATIENCE_S = 600.0  # for new workers, once all are gone
S_PER_MINUTE = 60

log = logging.getLogger(__name__)


def track_on_dask(tasks: list[Task], folder: Path, scheduler: str) -> Generator[Outcome]:
    """Each task's outcome, as it ends."""
    import distributed

    with distributed.Client(scheduler) as client:
        left = {client.submit(track_one, task, folder, pure=False): task for task in tasks}
        ended = distributed.as_completed(left)
        watch = _WorkerWatch()
        while left and not watch.has_given_up(workers=len(client.nthreads())):
            for future in ended.next_batch(block=False):
                outcome = _outcome_of(future, left[future])
                if outcome is None:
                    ended.add(future)
                    continue
                del left[future]
                future.release()  # or Dask would track it again if its worker is lost
                yield outcome
            time.sleep(POLL_S)
        for task in left.values():
            yield Outcome(task.name, "failed", message=NO_WORKERS_LEFT)


def _outcome_of(future: Any, task: Task) -> Outcome | None:
    """None if its worker was lost before we asked. Dask then runs it again."""
    try:
        return future.result(timeout=POLL_S) if future.done() else None
    except TimeoutError:
        return None
    except Exception:
        return Outcome(task.name, "failed", message=WORKER_DIED)


class _WorkerWatch:
    """A cluster's queue may take hours to give the first worker, but those that end seldom come back."""

    def __init__(self) -> None:
        self._last_seen_at: float | None = None
        self._is_waiting = False

    def has_given_up(self, workers: int) -> bool:
        if workers:
            self._last_seen_at = time.monotonic()
            self._is_waiting = False
            return False
        if self._last_seen_at is None:
            self._begin_waiting("Dask has no workers yet; waiting for one.")
            return False
        self._begin_waiting(
            f"Dask has no workers left; waiting {PATIENCE_S / S_PER_MINUTE:g} minutes for one."
        )
        return time.monotonic() - self._last_seen_at > PATIENCE_S

    def _begin_waiting(self, message: str) -> None:
        if not self._is_waiting:
            log.warning(message)
        self._is_waiting = True
