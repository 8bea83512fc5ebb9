"""Run a batch's tasks in local processes."""

from collections.abc import Generator
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from cprtrack.study.one_video import WORKER_DIED, track_one
from cprtrack.study.outcomes import Outcome
from cprtrack.study.tasks import Task
from cprtrack.study.workers import worker_pool


def track_locally(tasks: list[Task], folder: Path, workers: int) -> Generator[Outcome]:
    """Each task's outcome, as it ends.

    A worker that dies breaks its whole pool, and nothing tells whose it was. The videos that were
    running are then tried alone, one by one, and the rest go on in a new pool.
    """
    left = {task.name: task for task in tasks}
    while left:
        with worker_pool(workers) as pool:
            futures = [pool.submit(track_one, task, folder) for task in left.values()]
            for future in as_completed(futures):
                if not isinstance(future.exception(), BrokenProcessPool):
                    outcome = future.result()
                    del left[outcome.video]
                    yield outcome

        if left and len(tasks) == 1:
            yield Outcome(tasks[0].name, "failed", message=WORKER_DIED)
            return
        were_running = list(left)[:workers]
        for name in were_running:
            yield from track_locally([left.pop(name)], folder, workers=1)
