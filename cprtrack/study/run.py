"""Run a batch on local processes or on Dask. One video's failure spoils no other."""

import logging
import time
from collections.abc import Generator
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cprtrack._util.threads import cores
from cprtrack.errors import InputError
from cprtrack.models.storage import load_model
from cprtrack.results import roster
from cprtrack.study.outcomes import Ledger, Outcome
from cprtrack.study.tasks import Task, list_tasks
from cprtrack.study.workers import usable_workers, worker_pool
from cprtrack.tracking.recipe import make_recipe
from cprtrack.tracking.run import track

DIED = "its worker died; is it short of memory?"
DESERTED = "all of Dask's workers are gone, as after a time limit; start new ones, and run the batch again"
DASK_CHECK_S = 0.2
DASK_PATIENCE_S = 600.0  # for new workers, once all are gone

log = logging.getLogger(__name__)


def batch(
    videos: str | Path,
    output: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> list[Outcome]:
    """Track a folder tree or a sheet into the folder `output`, and write `batch.csv` there.

    `settings` are those of `track`; a sheet's cells override them. `scheduler` is a Dask address.
    Local workers import the main module, so call this under `if __name__ == "__main__":`.
    """
    source = Path(videos)
    folder = Path(output).resolve()
    if source.resolve() == folder / roster.TABLE:
        raise InputError(f"{videos}: the closing table would replace this sheet; rename it")
    settings = _checked(settings)
    tasks = [Task(t.video, t.name, settings | t.settings) for t in list_tasks(source, folder)]
    ledger = Ledger(folder, source, tasks, settings.get("overwrite", False))
    if scheduler:
        outcomes = _on_dask(tasks, folder, scheduler)
    else:
        outcomes = _locally(tasks, folder, usable_workers(min(workers or cores(), len(tasks))))
    try:
        with closing(outcomes):
            hidden = None if progress else True
            for outcome in tqdm(outcomes, total=len(tasks), unit=" videos", leave=False, disable=hidden):
                ledger.add(outcome)
    finally:
        ledger.save()
    return ledger.outcomes


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    """With paths that hold on any worker. What would fail every video is refused here, once."""
    settings = {key: value for key, value in given.items() if value is not None}
    for key in ("model", "pipeline"):
        if isinstance(settings.get(key), str | Path):
            settings[key] = Path(settings[key]).resolve()
    if isinstance(settings.get("model"), Path):
        load_model(settings["model"])
    of_recipe = {
        key: value for key, value in settings.items() if key not in ("pipeline", "model", "overwrite")
    }
    make_recipe(settings.get("pipeline"), **of_recipe)
    return settings


def _track_one(task: Task, folder: Path) -> Outcome:
    try:
        done = track(task.video, roster.poses_of(folder, task.name), resume=True, **task.settings)
    except Exception as error:  # whatever it is, the other videos go on
        message = str(error) if isinstance(error, InputError | OSError) else repr(error)
        return Outcome(task.name, "failed", message=message)
    found = 100 * (done.rows.get("tracked", 0) + done.rows.get("contact", 0)) / sum(done.rows.values())
    return Outcome(
        task.name, "skipped" if done.skipped else "done", done.frames, round(found, 2), done.confidence
    )


def _locally(tasks: list[Task], folder: Path, workers: int) -> Generator[Outcome, None, None]:
    """A dead worker breaks its pool. Those that were running are then tried alone, and the rest go on."""
    left = {task.name: task for task in tasks}
    while left:
        with worker_pool(workers) as pool:
            for future in as_completed([pool.submit(_track_one, task, folder) for task in left.values()]):
                if not isinstance(future.exception(), BrokenProcessPool):
                    del left[future.result().video]
                    yield future.result()
        if len(tasks) == 1 and left:
            yield Outcome(left.popitem()[0], "failed", message=DIED)
        for name in list(left)[:workers]:
            yield from _locally([left.pop(name)], folder, 1)


def _on_dask(tasks: list[Task], folder: Path, scheduler: str) -> Generator[Outcome, None, None]:
    import distributed

    with distributed.Client(scheduler) as client:
        left = {client.submit(_track_one, task, folder, pure=False): task for task in tasks}
        finishing = distributed.as_completed(left)
        watch = _WorkerWatch()
        while left and not watch.has_given_up(len(client.nthreads())):
            for future in finishing.next_batch(block=False):
                try:
                    outcome = future.result(timeout=DASK_CHECK_S) if future.done() else None
                except TimeoutError:
                    outcome = None
                except Exception:
                    outcome = Outcome(left[future].name, "failed", message=DIED)
                if outcome is None:  # its worker was lost before we asked
                    finishing.add(future)
                    continue
                del left[future]
                future.release()  # or Dask would track it again if its worker is lost
                yield outcome
            time.sleep(DASK_CHECK_S)
        for task in left.values():
            yield Outcome(task.name, "failed", message=DESERTED)


class _WorkerWatch:
    """A cluster's queue may take hours to give the first worker, but those that end seldom come back."""

    def __init__(self) -> None:
        self._last_seen_at: float | None = None
        self._told = False

    def has_given_up(self, workers: int) -> bool:
        if workers:
            self._last_seen_at = time.monotonic()
            self._told = False
            return False
        if self._last_seen_at is None:
            self._tell("Dask has no workers yet; waiting for one.")
            return False
        self._tell(f"Dask has no workers left; waiting {DASK_PATIENCE_S / 60:g} minutes for one.")
        return time.monotonic() - self._last_seen_at > DASK_PATIENCE_S

    def _tell(self, message: str) -> None:
        if not self._told:
            log.warning(message)
        self._told = True
