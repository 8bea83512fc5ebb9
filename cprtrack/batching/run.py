"""Run a batch on local processes or on Dask. One video's failure spoils no other."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cprtrack.batching.tasks import Task, list_tasks
from cprtrack.errors import InputError
from cprtrack.models.storage import load_model
from cprtrack.outputs import write_whole
from cprtrack.parallel import THREADS_VARIABLE, cores
from cprtrack.recipe import make_recipe
from cprtrack.text import cell
from cprtrack.tracking import track

DIED = "its worker died; is it short of memory?"


@dataclass(frozen=True)
class Outcome:
    video: str
    outcome: str  # "done", "skipped" (finished earlier) or "failed"
    frames: int | None = None
    found_percent: float | None = None
    mean_confidence: float | None = None  # of the rows that were found
    message: str = ""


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
    folder, settings = (
        Path(output).resolve(),
        {key: value for key, value in settings.items() if value is not None},
    )
    settings |= {
        key: Path(settings[key]).resolve()
        for key in ("model", "pipeline")
        if isinstance(settings.get(key), str | Path)
    }
    if isinstance(settings.get("model"), Path):
        load_model(settings["model"])
    make_recipe(
        settings.get("pipeline"),
        **{k: v for k, v in settings.items() if k not in ("pipeline", "model", "overwrite")},
    )
    if Path(videos).resolve() == folder / "batch.csv":
        raise InputError(f"{videos}: the closing table would replace this sheet; rename it")
    tasks = [Task(t.video, t.name, settings | t.settings) for t in list_tasks(Path(videos), folder)]
    results = (
        _on_dask(tasks, folder, scheduler)
        if scheduler
        else _locally(tasks, folder, min(workers or cores(), len(tasks)))
    )
    by_name = {
        o.video: o
        for o in tqdm(
            results, total=len(tasks), unit=" videos", leave=False, disable=None if progress else True
        )
    }
    outcomes = [by_name[task.name] for task in tasks]
    lines = [[field.name for field in fields(Outcome)], *map(astuple, outcomes)]
    text = "".join(
        ",".join(cell(str(value)) if value not in (None, "") else "" for value in line) + "\n"
        for line in lines
    )
    write_whole(folder / "batch.csv", text.encode(errors="surrogateescape"))
    return outcomes


def _track_one(task: Task, folder: Path) -> Outcome:
    try:
        done = track(task.video, folder / f"{task.name}.poses.csv", resume=True, **task.settings)
    except Exception as error:  # whatever it is, the other videos go on
        return Outcome(
            task.name,
            "failed",
            message=str(error) if isinstance(error, InputError | OSError) else repr(error),
        )
    found = 100 * (done.rows.get("tracked", 0) + done.rows.get("contact", 0)) / sum(done.rows.values())
    return Outcome(
        task.name, "skipped" if done.skipped else "done", done.frames, round(found, 2), done.confidence
    )


def _limit_threads(count: int) -> None:
    import cv2

    os.environ[THREADS_VARIABLE] = str(count)
    cv2.setNumThreads(count)


def _locally(tasks: list[Task], folder: Path, workers: int) -> Iterator[Outcome]:
    """A dead worker breaks its pool. Those that were running are then tried alone, and the rest go on."""
    spawn, left = multiprocessing.get_context("spawn"), {task.name: task for task in tasks}
    while left:
        pool = ProcessPoolExecutor(workers, spawn, _limit_threads, (max(1, cores() // workers),))
        try:
            for future in as_completed([pool.submit(_track_one, task, folder) for task in left.values()]):
                if not isinstance(future.exception(), BrokenProcessPool):
                    del left[future.result().video]
                    yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for the whole batch
        if len(tasks) == 1 and left:
            yield Outcome(left.popitem()[0], "failed", message=DIED)
        for name in list(left)[:workers]:
            yield from _locally([left.pop(name)], folder, 1)


def _on_dask(tasks: list[Task], folder: Path, scheduler: str) -> Iterator[Outcome]:
    import distributed

    with distributed.Client(scheduler) as client:
        futures = {client.submit(_track_one, task, folder, pure=False): task for task in tasks}
        for future in distributed.as_completed(futures):
            yield (
                future.result()
                if future.status == "finished"
                else Outcome(futures[future].name, "failed", message=DIED)
            )
