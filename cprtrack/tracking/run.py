"""Track a video: `track` does it all, and `prepare` gives the parts to those who drive the loop."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from cprtrack._util.files import relative_path
from cprtrack.errors import InputError
from cprtrack.imaging.drawing import png
from cprtrack.passes.spool import Spool
from cprtrack.pipeline import Pipeline
from cprtrack.preview.client import Preview
from cprtrack.records import Frame
from cprtrack.results.files import has_own_check_picture
from cprtrack.results.pending import PendingResult
from cprtrack.sources import Video
from cprtrack.sources.ahead import read_ahead
from cprtrack.tracking.assembly import assemble, has_overlay, make_passes, make_writers
from cprtrack.tracking.check import check_picture
from cprtrack.tracking.checkpoints import ChangedError, Checkpoints
from cprtrack.tracking.finished import keep_finished
from cprtrack.tracking.fitting import first_image
from cprtrack.tracking.job import Job, open_job
from cprtrack.tracking.progress import Display, Progress
from cprtrack.tracking.result import (
    Summary,
    describe,
    learned_by,
    pending_result,
    result_writer,
    summary_of,
)
from cprtrack.tracking.settings import lists_settings
from cprtrack.writers.result import ResultWriter

log = logging.getLogger(__name__)


@lists_settings
def track(
    video: Video,
    output: str | Path,
    *,
    resume: bool = False,
    progress: bool | Progress = False,
    preview: bool = False,
    set_up: Path | None = None,
    **settings: Any,
) -> Summary:
    """Write the poses of a whole video to the CSV `output`.

    Arguments:
        video: a video file, a TIFF stack, a folder of images, an array of frames, or a source.
        resume: continue an unfinished run, and leave a finished one alone unless `overwrite` is set.
        progress: show a progress bar. A function gets each phase's name, and the share of it done or None.
        preview: show the poses in a window.
        set_up: a recipe that, as it then is, says what the result's reports measure.
    """
    job = open_job(video, output, **settings)
    job.can_wait_for_end = True
    against_picture = _reason_against_check_picture(job)
    with _result_of(job, resume, with_picture=not against_picture) as result, ExitStack() as cleanup:
        if job.recipe.zone_names():
            job.layout.require_zones_in_picture(first_image(job.source).shape[::-1], job.name)
        if resume and job.files.poses.exists() and not job.settings.overwrite:
            return keep_finished(job)

        # What can be refused is refused before the slow work of learning.
        result.claim()
        window = cleanup.enter_context(closing(Preview(job.name))) if preview else None

        display = cleanup.enter_context(Display(progress).ticking())
        job.announce = display.announce
        pipeline = _whole_pipeline(job)
        writer = _write_result(job, pipeline, result)
        checkpoints = Checkpoints(job, pipeline)
        # This says that the rows are those of the whole video, which `prepare` cannot promise.
        writer.record["fingerprint"] = checkpoints.fingerprint
        if set_up is not None:
            writer.record["set_up"] = relative_path(set_up, job.files.poses.parent)
        if learned_by(job) and against_picture:
            log.warning(f"{job.files.check_picture} is not written, because {against_picture}.")
        elif learned_by(job):
            writer.check_png = png(check_picture(job))
        if window is not None:
            window.watch(pipeline, job.body)

        _run(job, pipeline, checkpoints, resume, display)

    return summary_of(writer)


@lists_settings
def prepare(video: Video, output: str | Path | None = None, **settings: Any) -> tuple[Job, Pipeline]:
    """Learn what is needed from the video, and build its pipeline. With no `output`, nothing is written."""
    job = open_job(video, output, **settings)
    if output is None:
        return job, _whole_pipeline(job)
    # The pipeline may never be run, so it gives the files up here, and claims them again at its first row.
    with _result_of(job) as result:
        result.claim()
        pipeline = _whole_pipeline(job)
        _write_result(job, pipeline, result)
    return job, pipeline


def _result_of(job: Job, resume: bool = False, with_picture: bool = False) -> PendingResult:
    beside = [job.files.overlay] if has_overlay(job) else []
    if with_picture:
        beside.append(job.files.check_picture)
    return pending_result(job, beside, resume=resume)


def _reason_against_check_picture(job: Job) -> str:
    """It is empty if OUT.check.png may be written. The picture is no reason to refuse a run."""
    picture = job.files.check_picture
    if job.input_path is not None and job.input_path.resolve() == picture.parent.resolve():
        return "it would be taken for one of the input's images"
    if picture.exists() and not (job.settings.overwrite or has_own_check_picture(job.files)):
        return "a file of that name exists; --overwrite replaces it"
    return ""


def _whole_pipeline(job: Job) -> Pipeline:
    pipeline = assemble(job)
    pipeline.passes = make_passes(job, pipeline)
    pipeline.writers = make_writers(job)
    return pipeline


def _write_result(job: Job, pipeline: Pipeline, result: PendingResult) -> ResultWriter:
    """Add the writer of the result. It comes first, so that it closes last and publishes every file."""
    writer = result_writer(job, result, job.body, pipeline.point_names, describe(job, pipeline))
    if job.learns_model:
        writer.learned_model = job.model
    pipeline.writers = [writer, *pipeline.writers]
    pipeline.spool = Spool(job.files.spool)
    return writer


def _run(job: Job, pipeline: Pipeline, checkpoints: Checkpoints, resume: bool, display: Display) -> None:
    frames_done, frames = _frames_to_track(job, checkpoints, resume)
    frames = display.counting(read_ahead(frames), frames_done, job.source.frame_count)
    try:
        pipeline.run(checkpoints.saving(frames, frames_done))
    except OSError as error:
        raise InputError(
            f"{job.output}: stopped ({error.strerror or error}); mend that, and run it again with --resume"
        ) from error


def _frames_to_track(job: Job, checkpoints: Checkpoints, resume: bool) -> tuple[int, Iterator[Frame]]:
    """How many frames an earlier run has done, and the others."""
    # An overlay cannot be continued, so such a run starts again, and ends with the same rows.
    if resume and checkpoints.path.exists() and not has_overlay(job):
        try:
            return checkpoints.resume()
        except ChangedError:
            if not job.settings.overwrite:
                raise
    return 0, job.source.frames()
