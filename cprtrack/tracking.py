"""Track a video: `track` does it all, and `prepare` gives the parts to those who drive the loop."""

import json
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from tqdm import tqdm

from cprtrack.assembly import make_stage
from cprtrack.checkpoints import ChangedError, Checkpoints, fingerprint, require_same
from cprtrack.errors import InputError
from cprtrack.job import Job
from cprtrack.models.model import Model
from cprtrack.models.storage import save_model
from cprtrack.outputs import claim
from cprtrack.pipeline import Pipeline
from cprtrack.pose.bodies import Body
from cprtrack.preview.client import Preview
from cprtrack.recipe import make_recipe
from cprtrack.results.edits import set_aside_stale_edits
from cprtrack.sources import Video, open_source
from cprtrack.sources.ahead import read_ahead
from cprtrack.stages import Writer
from cprtrack.writers.events import EventWriter
from cprtrack.writers.overlay import OverlayWriter
from cprtrack.writers.table import CsvWriter

STAGES = ("detector", "estimator", "selector", "refiner")


@dataclass(frozen=True)
class Summary:
    output: Path | None
    frames: int
    rows: dict[str, int]  # by status
    model: Path | None  # where a model learned from the video was saved
    dropped: int = 0  # frames that a live run had no time for
    confidence: float | None = None  # the mean of the measured rows
    skipped: bool = False  # it was finished already


def prepare(video: Video, output: str | Path | None = None, **settings: Any) -> tuple[Job, Pipeline]:
    """Learn what is needed from the video, and build its pipeline. With no `output`, nothing is written.

    `settings` are `model`, `overwrite`, `pipeline` (a recipe file), and the keys of a recipe, which
    override the file's. A stage is given as a recipe's table, or as a ready object.
    """
    ready = {role: settings.pop(role) for role in STAGES if not isinstance(settings.get(role), dict | None)}
    extra = settings.pop("writers", ())
    job = open_job(video, output, **settings)
    pipeline, writers = assemble(job, **ready), list[Writer]()
    if job.output is not None:
        names = job.model.point_names if pipeline.refiner is not None else ()
        writers.append(csv_writer(job, job.model.body, names, describe(job)))
        writers.append(EventWriter(job.output.with_suffix(".events.csv")))
    for writer in (*job.recipe.writers, *extra):
        writers.append(
            make_stage("writer", writer, job.folder, job=job) if isinstance(writer, dict) else writer
        )
    return job, replace(pipeline, writers=writers)


def open_job(
    video: Video,
    output: str | Path | None = None,
    *,
    model: Model | str | Path | None = None,
    pipeline: str | Path | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Job:
    """Check the settings, the output and the input, and do nothing slow."""
    given, path = model if isinstance(model, Model) else None, None if output is None else Path(output)
    recipe = make_recipe(pipeline, model=None if given else model, **settings)
    folder = Path(pipeline).resolve().parent if pipeline else None
    if recipe.source:
        source = make_stage("source", recipe.source, folder, video=video, recipe=recipe)
    else:
        source = open_source(video, recipe.fps, (recipe.start_s, recipe.end_s or math.inf))
    job = Job(
        str(video) if isinstance(video, str | Path) else "the frames",
        source,
        recipe,
        given,
        path,
        overwrite,
        folder,
    )
    if path is not None:
        claim(path, ".csv", overwrite)
        if job.self_trained:
            claim(path.with_suffix(".model.npz"), ".npz", overwrite)
    return job


def assemble(job: Job, **ready: Any) -> Pipeline:
    """The job's pipeline, without writers."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(import_module, "filterpy.kalman")  # while this thread learns the scene
        return Pipeline(
            *(ready.get(r) or make_stage(r, getattr(job.recipe, r), job.folder, job=job) for r in STAGES)
        )


def track(
    video: Video,
    output: str | Path,
    *,
    resume: bool = False,
    progress: bool = False,
    preview: bool = False,
    **settings: Any,
) -> Summary:
    """Write the poses of a whole video to a CSV. `settings` are those of `prepare`.

    `resume` continues an unfinished run, and leaves a finished one alone unless `overwrite` is set.
    """
    path, overwrite = Path(output), settings.pop("overwrite", False)
    if resume and path.exists() and not overwrite:
        return _finished(
            path, open_job(video, **{key: value for key, value in settings.items() if key != "writers"})
        )
    with ExitStack() as closing:
        if window := Preview(str(video)[:200]) if preview else None:
            closing.callback(window.close)
        job, pipeline = prepare(video, path, overwrite=overwrite or resume, **settings)
        table, checkpoints = pipeline.writers[0], Checkpoints(job, pipeline, version("cprtrack"))
        assert isinstance(table, CsvWriter)
        table.record["fingerprint"] = checkpoints.fingerprint
        # An overlay cannot be continued, so such a run starts again, and ends with the same rows.
        resume &= not any(isinstance(writer, OverlayWriter) for writer in pipeline.writers)
        try:
            done, frames = checkpoints.remaining(resume)
        except ChangedError:
            if not overwrite:
                raise
            done, frames = checkpoints.remaining(resume=False)
        pipeline = window.watching(pipeline, job.model.body) if window else pipeline
        bar = tqdm(
            read_ahead(frames),
            total=job.source.frame_count,
            initial=done,
            unit=" frames",
            leave=False,
            disable=None if progress else True,
        )
        saved = path.with_suffix(".model.npz") if job.self_trained else None
        try:
            with bar, pipeline:
                for frame in checkpoints.saving(bar, done):
                    pipeline.push(frame)
                if saved:
                    save_model(job.model, saved)
        except OSError as error:
            raise InputError(
                f"{path}: stopped ({error.strerror or error}); mend that, and go on with --resume"
            ) from error
    checkpoints.path.unlink(missing_ok=True)
    set_aside_stale_edits(path)
    return Summary(path, table.frames, dict(table.counts), saved, confidence=table.confidence)


def _finished(path: Path, job: Job) -> Summary:
    try:
        record = json.loads(path.with_suffix(".json").read_text())
        require_same(path, record["fingerprint"], fingerprint(job))
        return Summary(
            path, record["frames"], record["rows"], None, 0, record["mean_confidence"], skipped=True
        )
    except (ValueError, KeyError, FileNotFoundError):
        raise InputError(f"{path}: already exists, with no record of its run; give --overwrite") from None


def csv_writer(job: Job, body: Body, names: Sequence[str], record: dict[str, Any] | None = None) -> CsvWriter:
    assert job.output is not None
    arenas = [job.arenas.names[home - 1] for home in job.homes] if job.arenas and job.arenas.names else []
    return CsvWriter(job.output, body, names, record, job.recipe.px_per_cm, None, arenas)


def describe(job: Job, learned: bool = True) -> dict[str, Any]:
    """For the JSON record. Without `learned`, the job has no model, and is not asked for one."""
    record = {"cprtrack": version("cprtrack"), "input": job.name, "animals": job.animals}
    if job.output is not None and os.path.exists(job.name):  # noqa: PTH110 (a URL may be too long for a path)
        path = Path(job.name).absolute()
        record["input_path"] = str(path)
        if path.anchor == job.output.absolute().anchor:  # so that the two can move together
            record["input_from_here"] = os.path.relpath(path.resolve(), job.output.resolve().parent)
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
    return record | {"settings": msgspec.to_builtins(job.recipe)}
