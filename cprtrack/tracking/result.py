"""The result of a job, from a file or a camera: which files it has, and what its record says."""

from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from cprtrack._util.files import relative_path
from cprtrack.pose.bodies import Body
from cprtrack.results.files import Record, partial_path
from cprtrack.results.pending import PendingResult
from cprtrack.tracking.job import Job
from cprtrack.writers.events import EventWriter
from cprtrack.writers.result import ResultWriter
from cprtrack.writers.table import CsvWriter


def pending_result(
    job: Job, beside: Sequence[Path], *, resume: bool = False, live: bool = False
) -> PendingResult:
    """`beside` are its files other than the CSV, the record, the events and a learned model."""
    files = job.files
    beside = [files.events, *beside]
    if job.self_trained:
        beside.append(files.model)
    return PendingResult(
        files,
        _origin(job) | (started_now() if live else {}),
        beside=beside,
        inputs=[job.input_path, job.recipe.model],
        overwrite=job.overwrite,
        resume=resume,
    )


def result_writer(
    job: Job, result: PendingResult, body: Body, point_names: Sequence[str], record: Record
) -> ResultWriter:
    arenas = (
        [job.arenas.names[home - 1] for home in job.arena_of_animal]
        if job.arenas and job.arenas.names
        else []
    )
    table = CsvWriter(
        partial_path(job.files.poses), body, point_names, px_per_cm=job.recipe.px_per_cm, arenas=arenas
    )
    table.pixel_aspect = job.pixel_aspect
    return ResultWriter(result, table, record, EventWriter(partial_path(job.files.events)))


def started_now() -> Record:
    """What marks a record as that of a live run."""
    return {"started": datetime.now().astimezone().isoformat()}


def _origin(job: Job) -> Record:
    origin = {"input": job.name}
    if job.input_path is not None:
        origin["input_path"] = str(job.input_path.absolute())
        origin["input_from_here"] = relative_path(job.input_path, job.files.poses.parent)
    return origin


def describe(job: Job, learned: bool = True) -> Record:
    """For the JSON record. Without `learned`, the job has no model, and is not asked for one."""
    record: Record = {"cprtrack": version("cprtrack"), **_origin(job), "animals": job.animals}
    record["pixel_aspect"] = job.pixel_aspect
    if learned:
        model: dict[str, Any] = {
            "path": job.recipe.model,
            "method": job.model.method,
            "body": job.model.body.name,
            "points": job.model.point_names,
        }
        if skeleton := job.model.skeleton:
            model["axis"] = skeleton.head, skeleton.tail
        notes = {key: value for key, value in job.model.notes.items() if key != "settings"}
        record |= {"model": model | notes, "length_px": round(job.length_px, 2)}
    record["settings"] = msgspec.to_builtins(job.recipe)
    if job.input_fingerprint is not None:
        record["fingerprint"] = {"input": job.input_fingerprint}
    return record
