"""Run a job whose result is finished. Nothing is tracked, but it takes the job's zones and scale."""

import json
import logging

from cprtrack.errors import InputError
from cprtrack.results.concerns import NOTHING_TRACKED
from cprtrack.results.files import Record, ResultFiles, partial_path, read_record, scale_in, write_record
from cprtrack.tracking.checkpoints import fingerprint, require_same
from cprtrack.tracking.job import Job
from cprtrack.tracking.result import Summary, describe_settings, learned_in
from cprtrack.writers.rescaling import rescale

log = logging.getLogger(__name__)


def keep_finished(job: Job) -> Summary:
    """Refuses a result that was tracked in another way than this job would."""
    files = job.files
    record = read_record(files.poses)
    if not _describes_rows(record, files):
        raise InputError(f"{files.poses}: already exists, with no record of its run; give --overwrite")
    stored_scale = record["settings"].get("px_per_cm")
    require_same(files.poses, record["fingerprint"], fingerprint(job, stored_scale))
    _take_new_settings(job, record)

    has_picture = "check_picture" in record and files.check_picture.exists()
    summary = Summary(
        output=files.poses,
        frames=record["frames"],
        rows=record["rows"],
        model=None,
        confidence=record["mean_confidence"],
        skipped=True,
        identity_accuracy=record.get("identity_accuracy"),
        concerns=record.get("concerns", []),
        learned=learned_in(record),
        check_picture=files.check_picture if has_picture else None,
    )
    if not summary.found_rows and not summary.concerns:  # the first release recorded no concerns
        summary.concerns.append(NOTHING_TRACKED)
    return summary


def _take_new_settings(job: Job, record: Record) -> None:
    """The record is written last, so that a run that is killed before that makes the change again."""
    files = job.files
    changes = describe_settings(job) | {"fingerprint": fingerprint(job, job.recipe.px_per_cm)}
    renewed = record | json.loads(json.dumps(changes))  # as it would be read again
    if scale_in(renewed) != scale_in(record):
        rescale(files.poses, scale_in(renewed), job.pixel_aspect)
        log.info(f"The columns in cm of {files.poses} now follow the new scale.")
    if list(job.recipe.zones) != record["settings"].get("zones", []):
        log.info(f"The zones of {files.poses} are now: {'; '.join(job.recipe.zones) or 'none'}.")
    if renewed != record:
        write_record(files.record, renewed)


def _describes_rows(record: Record, files: ResultFiles) -> bool:
    """Whether OUT.json is surely that of OUT.csv. It may belong to partial rows that have no record."""
    has_stray_rows = partial_path(files.poses).exists() and not files.unfinished_record()
    return bool(record.get("finished")) and "fingerprint" in record and not has_stray_rows
