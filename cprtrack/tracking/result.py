"""The result of a job, from a file or a camera: which files it has, and what its record says."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import msgspec

from cprtrack._util.files import relative_path
from cprtrack.imaging.arenas import shape_texts
from cprtrack.pipeline import Pipeline
from cprtrack.pose.bodies import Body
from cprtrack.results.concerns import Circumstances
from cprtrack.results.coverage import Coverage
from cprtrack.results.files import Record, partial_path
from cprtrack.results.pending import PendingResult
from cprtrack.tracking.assembly import axis_of_points
from cprtrack.tracking.job import Job
from cprtrack.tracking.measuring import TABLE_KEYS
from cprtrack.tracking.plates import well_share_in
from cprtrack.tracking.recipe import PATH_KEYS
from cprtrack.writers.events import EventWriter
from cprtrack.writers.result import ResultWriter
from cprtrack.writers.table import CsvWriter


@dataclass(frozen=True)
class Learned:
    """What a run took the animals to be."""

    species: str
    length_px: float
    animals: int  # in all arenas together
    positions_only: bool = False

    def __str__(self) -> str:
        count = "1 animal" if self.animals == 1 else f"{self.animals} animals"
        limit = ", positions only" if self.positions_only else ""
        return f"{self.species}, {self.length_px:.0f} px long, {count}{limit}"


def learned_by(job: Job) -> Learned | None:
    """None if the job has its animals from a given model, or from the user's own stages."""
    if job.model_is_given or not (job.uses_model or job.positions_only):
        return None
    return Learned(job.species.name, round(job.length_px, 2), job.animals, job.positions_only)


@dataclass(frozen=True)
class Summary:
    """How a run went."""

    output: Path | None
    frames: int
    rows: dict[str, int]  # by status
    model: Path | None  # where a model learned from the video was saved
    dropped: int = 0  # frames that a live run had no time for
    confidence: float | None = None  # the mean of the measured rows
    skipped: bool = False  # it was finished already
    concerns: list[str] = field(default_factory=list)  # what went badly, and what to do
    learned: Learned | None = None
    check_picture: Path | None = None  # it shows what was learned
    identity_accuracy: float | None = None  # an estimate: the share of measured rows with the right identity

    @property
    def found_rows(self) -> int:
        return count_found(self.rows)


def count_found(rows_by_status: dict[str, int]) -> int:
    """The rows in which an animal was measured."""
    return rows_by_status.get("tracked", 0) + rows_by_status.get("contact", 0)


def summary_of(writer: ResultWriter) -> Summary:
    """That of a run whose writer has closed."""
    files = writer.result.files
    return Summary(
        output=files.poses,
        frames=writer.table.frames,
        rows=dict(writer.table.counts),
        model=None if writer.learned_model is None else files.model,
        dropped=writer.record.get("dropped_frames", 0),
        confidence=writer.table.confidence,
        concerns=writer.concerns,
        learned=learned_in(writer.record),
        check_picture=None if writer.check_png is None else files.check_picture,
        identity_accuracy=writer.table.identity_accuracy,
    )


def learned_in(record: Record) -> Learned | None:
    return msgspec.convert(record.get("learned"), Learned | None)


def pending_result(
    job: Job, beside: Sequence[Path], *, resume: bool = False, live: bool = False
) -> PendingResult:
    """`beside` are its files other than the CSV, the record, the events and a learned model."""
    files = job.files
    beside = [files.events, *beside]
    if not job.model_is_given:
        beside.append(files.model)
    origin = _origin(job)
    if live:
        origin |= started_now()
    return PendingResult(
        files,
        origin,
        beside=beside,
        inputs=[job.input_path, *(getattr(job.recipe, key) for key in PATH_KEYS)],
        overwrite=job.settings.overwrite,
        resume=resume,
    )


def result_writer(
    job: Job, result: PendingResult, body: Body, point_names: Sequence[str], record: Record
) -> ResultWriter:
    arena_names = []
    if job.arenas is not None and job.arenas.names:
        arena_names = [job.arenas.names[number - 1] for number in job.arena_of_animal]
    table = CsvWriter(
        partial_path(job.files.poses),
        body,
        point_names,
        px_per_cm=job.layout.px_per_cm,
        arenas=arena_names,
        animals=job.animals,
        rates_identities=job.settles_whole_video,
        has_motion=job.recipe.stage_name("estimator") in ("restarts", "positions"),  # these cut patches
    )
    table.pixel_aspect = job.pixel_aspect
    events = EventWriter(partial_path(job.files.events))
    coverage = Coverage(job.animals, waits_for_animals=job.recipe.start_s == "auto")
    writer = ResultWriter(result, table, record, events, coverage)
    writer.circumstances = Circumstances(job.model_is_given, arena_names, bool(job.recipe.hidden_zones))
    return writer


def started_now() -> Record:
    """What marks a record as that of a live run."""
    return {"started": datetime.now().astimezone().isoformat()}


def describe(job: Job, pipeline: Pipeline | None) -> Record:
    """For the JSON record. A live run has no pipeline while it is still learning."""
    record: Record = {
        "cprtrack": version("cprtrack"),
        **_origin(job),
        "animals": job.animals,
        "pixel_aspect": job.pixel_aspect,
    }
    if pipeline is not None and job.uses_model:
        record["model"] = _describe_model(job, pipeline)
    if pipeline is not None and (job.uses_model or job.positions_only):
        record["length_px"] = round(job.length_px, 2)
        record["positions_only"] = job.positions_only
    if job.found_wells:
        record["found_wells"] = shape_texts(job.found_wells)
    if pipeline is not None and (learned := learned_by(job)):
        record["learned"] = msgspec.to_builtins(learned)
    if pipeline is not None and job.concerns:
        record["concerns"] = list(job.concerns)
    if job.has_scene:
        record["size"] = job.frames[0].image.shape[::-1]
    record |= describe_settings(job)
    if job.input_fingerprint is not None:
        record["fingerprint"] = {"input": job.input_fingerprint}
    return record


def describe_settings(job: Job) -> Record:
    """The part of the record that a finished result takes anew when its job is run again."""
    folder = job.files.poses.parent
    tables = {key: getattr(job.recipe, key) for key in TABLE_KEYS}
    record: Record = {
        "settings": msgspec.to_builtins(job.recipe),
        "camera_fit": msgspec.to_builtins(job.camera_fit),
        "px_per_cm": job.layout.px_per_cm,
        "tables_from_here": {key: relative_path(Path(path), folder) for key, path in tables.items() if path},
    }
    if job.recipe.wells and job.can_wait_for_end:  # as in `track`; a live run has no picture yet
        record["well_share"] = well_share_in(job.source, job.layout)
    return record


def _origin(job: Job) -> Record:
    origin = {"input": job.name}
    if job.input_path is not None:
        origin["input_path"] = str(job.input_path.absolute())
        origin["input_from_here"] = relative_path(job.input_path, job.files.poses.parent)
    return origin


def _describe_model(job: Job, pipeline: Pipeline) -> Record:
    model = job.model
    record: Record = {
        "path": job.recipe.model,
        "method": model.method,
        "body": model.body.name,
        "points": model.point_names,
    }
    if axis := axis_of_points(job, pipeline):  # a flip edit exchanges the points at these indices
        record["axis"] = axis
    notes = {key: value for key, value in model.notes.items() if key != "settings"}
    return record | notes
