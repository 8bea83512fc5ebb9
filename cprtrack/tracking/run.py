"""Track a video: `track` does it all, and `prepare` gives the parts to those who drive the loop."""

import logging
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cprtrack._util.files import relative_path
from cprtrack.errors import InputError
from cprtrack.models.model import Model
from cprtrack.pipeline import Pipeline
from cprtrack.preview.client import Preview
from cprtrack.results.files import Record, ResultFiles, partial_path, read_record, write_record
from cprtrack.results.pending import PendingResult
from cprtrack.sources import Video, open_source
from cprtrack.sources.ahead import read_ahead
from cprtrack.stages import Writer
from cprtrack.tracking.assembly import make_stage, stage_name
from cprtrack.tracking.checkpoints import ChangedError, Checkpoints, fingerprint, require_same
from cprtrack.tracking.job import Job
from cprtrack.tracking.recipe import Stage, make_recipe
from cprtrack.tracking.result import describe, pending_result, result_writer
from cprtrack.writers.overlay import OverlayWriter
from cprtrack.writers.result import ResultWriter

STAGES = ("detector", "estimator", "selector", "refiner")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    output: Path | None
    frames: int
    rows: dict[str, int]  # by status
    model: Path | None  # where a model learned from the video was saved
    dropped: int = 0  # frames that a live run had no time for
    confidence: float | None = None  # the mean of the measured rows
    skipped: bool = False  # it was finished already


class _Plan:
    """A job, with the stages and writers that its settings ask for. Making one is quick."""

    def __init__(self, video: Video, output: str | Path | None, settings: dict[str, Any]):
        self._ready = {
            role: settings.pop(role) for role in STAGES if not isinstance(settings.get(role), dict | None)
        }
        extra = settings.pop("writers", ())
        self.job = open_job(video, output, **settings)
        self._writers: list[Stage | Writer] = []
        self._has_overlay = False
        for writer in (*self.job.recipe.writers, *extra):
            is_overlay = isinstance(writer, dict) and stage_name("writer", writer).lower() == "overlay"
            if not (is_overlay and self._has_overlay):  # a recipe and an option may both ask for it
                self._writers.append(writer)
            self._has_overlay |= is_overlay

    def result(self, resume: bool = False) -> PendingResult:
        beside = [self.job.files.overlay] if self._has_overlay else []
        return pending_result(self.job, beside, resume=resume)

    def pipeline(self, result: PendingResult | None) -> Pipeline:
        """Learn what is needed from the video. The result's writer, if there is one, comes first."""
        job = self.job
        pipeline = assemble(job, **self._ready)
        writers: list[Writer] = []
        if result is not None:
            names = job.model.point_names if pipeline.refiner is not None else ()
            first = result_writer(job, result, job.model.body, names, describe(job))
            first.learned_model = job.model if job.self_trained else None
            writers.append(first)
        for writer in self._writers:
            if isinstance(writer, dict):
                writers.append(make_stage("writer", writer, job.folder, job=job))
            else:
                writers.append(writer)
        return replace(pipeline, writers=writers)


def prepare(video: Video, output: str | Path | None = None, **settings: Any) -> tuple[Job, Pipeline]:
    """Learn what is needed from the video, and build its pipeline. With no `output`, nothing is written.

    `settings` are `model`, `overwrite`, `pipeline` (a recipe file), and the keys of a recipe, which
    override the file's. A stage is given as a recipe's table, or as a ready object.
    """
    plan = _Plan(video, output, settings)
    if output is None:
        return plan.job, plan.pipeline(None)
    # The pipeline may never be run, so it gives the files up here, and claims them again at its first row.
    with plan.result() as result:
        result.claim()
        return plan.job, plan.pipeline(result)


def open_job(
    video: Video,
    output: str | Path | None = None,
    *,
    model: Model | str | Path | None = None,
    pipeline: str | Path | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Job:
    """Check the settings and the input, and do nothing slow."""
    given = model if isinstance(model, Model) else None
    recipe = make_recipe(pipeline, model=None if given else model, **settings)
    folder = Path(pipeline).resolve().parent if pipeline else None
    if recipe.source:
        source = make_stage("source", recipe.source, folder, video=video, recipe=recipe)
    else:
        source = open_source(video, recipe.fps, (recipe.start_s, recipe.end_s or math.inf))
    return Job(
        name=str(video) if isinstance(video, str | Path) else "the frames",
        source=source,
        recipe=recipe,
        given_model=given,
        output=None if output is None else Path(output),
        overwrite=overwrite,
        folder=folder,
    )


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
    set_up: Path | None = None,
    **settings: Any,
) -> Summary:
    """Write the poses of a whole video to a CSV. `settings` are those of `prepare`.

    `resume` continues an unfinished run, and leaves a finished one alone unless `overwrite` is set.
    `set_up` is a recipe whose zones and scale, as they then are, the result's reports will use.
    """
    plan = _Plan(video, output, settings)
    job = plan.job
    with plan.result(resume) as result, ExitStack() as closing:
        if resume and job.files.poses.exists() and not job.overwrite:
            return _keep_finished(job)
        result.claim()
        window = Preview(str(video)[:200]) if preview else None
        if window:
            closing.callback(window.close)
        pipeline = plan.pipeline(result)
        writer = pipeline.writers[0]
        assert isinstance(writer, ResultWriter)
        checkpoints = Checkpoints(job, pipeline, version("cprtrack"))
        writer.record["fingerprint"] = checkpoints.fingerprint
        if set_up is not None:
            writer.record["set_up"] = relative_path(set_up, job.files.poses.parent)
        if window:
            pipeline = window.watching(pipeline, job.model.body)
        _run(job, pipeline, checkpoints, resume, progress)
    table = writer.table
    saved_model = job.files.model if job.self_trained else None
    return Summary(job.output, table.frames, dict(table.counts), saved_model, confidence=table.confidence)


def _run(job: Job, pipeline: Pipeline, checkpoints: Checkpoints, resume: bool, progress: bool) -> None:
    # An overlay cannot be continued, so such a run starts again, and ends with the same rows.
    resume &= not any(isinstance(writer, OverlayWriter) for writer in pipeline.writers)
    try:
        done, frames = checkpoints.remaining(resume)
    except ChangedError:
        if not job.overwrite:
            raise
        done, frames = checkpoints.remaining(resume=False)
    bar = tqdm(
        read_ahead(frames),
        total=job.source.frame_count,
        initial=done,
        unit=" frames",
        leave=False,
        disable=None if progress else True,
    )
    try:
        with bar, pipeline:
            for frame in checkpoints.saving(bar, done):
                pipeline.push(frame)
    except OSError as error:
        raise InputError(
            f"{job.output}: stopped ({error.strerror or error}); mend that, and run it again with --resume"
        ) from error


def _keep_finished(job: Job) -> Summary:
    """Zones have no part in tracking, so new ones only change the record."""
    files = job.files
    record = read_record(files.poses)
    if not _vouches_for_rows(files, record):
        raise InputError(f"{files.poses}: already exists, with no record of its run; give --overwrite")
    require_same(files.poses, record["fingerprint"], fingerprint(job))
    if record["settings"].get("zones", []) != list(job.recipe.zones):
        record["settings"]["zones"] = job.recipe.zones
        write_record(files.record, record)
        log.info(f"The zones of {files.poses} are now: {'; '.join(job.recipe.zones) or 'none'}.")
    confidence = record["mean_confidence"]
    return Summary(files.poses, record["frames"], record["rows"], None, confidence=confidence, skipped=True)


def _vouches_for_rows(files: ResultFiles, record: Record) -> bool:
    """Partial rows with no record of their own may be the rows that OUT.json describes."""
    stray_rows = partial_path(files.poses).exists() and not files.unfinished_record()
    return bool(record.get("finished")) and "fingerprint" in record and not stray_rows
