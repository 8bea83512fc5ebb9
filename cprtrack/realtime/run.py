"""Set up a live run, and leave complete files however it ends."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import plate_to_find
from cprtrack.preview.client import Preview
from cprtrack.realtime.camera import Camera
from cprtrack.realtime.closed_loop import ClosedLoop, Update
from cprtrack.realtime.learner import RememberedFrames
from cprtrack.realtime.recorder import Recorder
from cprtrack.realtime.rows import LiveRows, absent_poses
from cprtrack.realtime.session import Session
from cprtrack.realtime.start import columns_of, first_pipeline
from cprtrack.realtime.zones import ZoneEvent, Zones
from cprtrack.records import Poses
from cprtrack.results.pending import PendingResult
from cprtrack.stages import Writer
from cprtrack.tracking.assembly import has_overlay, make_writers
from cprtrack.tracking.job import Job
from cprtrack.tracking.result import Summary, describe, pending_result, result_writer, summary_of
from cprtrack.tracking.settings import lists_settings, read_settings

_NO_OWN_SOURCE = (
    "live takes a camera, a stream or a file; to track a source of your own, use track or prepare"
)


@lists_settings
def live(
    source: str | int | Path,
    output: str | Path | None = None,
    *,
    size: str | None = None,
    fps: float | None = None,
    pixel_format: str | None = None,
    record: bool = False,
    window: bool = False,
    osc: str | None = None,
    lead_s: float = 0.0,
    on_frame: Callable[[Update], object] | None = None,
    on_zone: Callable[[ZoneEvent], object] | None = None,
    stop: threading.Event | None = None,
    **settings: Any,
) -> Summary:
    """Track until `stop` is set, the window is closed, a signal comes or a replayed file ends.

    Arguments (docs/live.md):
        source: a camera's index or part of its name, a stream's URL, or a file to replay.
        size, fps, pixel_format: requests to a camera.
        record: also write the video, beside the CSV `output`.
        window: show the poses.
        osc: "PORT" or "HOST:PORT", to send poses and zone events to.
        lead_s: how far to predict beyond the measured latency.
        on_frame, on_zone: functions to call with each `Update` and each `ZoneEvent`.

    A live run is always causal, and takes no time range, clicks, passes, source stage or animals="auto".
    """
    if not isinstance(source, str | int | PathLike):
        raise InputError(_NO_OWN_SOURCE)
    camera = Camera(str(source), size, fps, pixel_format)
    settings["causal"] = True
    job = Job(
        name=camera.name,
        source=RememberedFrames([]),
        settings=read_settings(**settings),
        output=None if output is None else Path(output),
    )
    _require_live_settings(job, record)
    zones = Zones(job.recipe.zones, list(job.layout.floors.values()))

    with ExitStack() as cleanup:
        result = None
        if job.output is not None:
            result = cleanup.enter_context(_result_of(job, record))
            result.claim()

        pipeline = first_pipeline(job)
        columns = columns_of(job, pipeline)
        learns_model = job.learns_model
        preview = cleanup.enter_context(closing(Preview(camera.name, zones.borders))) if window else None
        loop = cleanup.enter_context(closing(ClosedLoop(on_frame, on_zone, osc)))
        own_writers = make_writers(job)
        recorder = None
        if result is not None:
            writer = result_writer(job, result, columns.body, columns.point_names, describe(job, None))
            recorder = Recorder(writer, record, bool(job.recipe.zones))

        def write(poses: Poses) -> None:
            if recorder is not None:
                recorder.add(poses)
            for own in own_writers:
                own.write(poses)

        session = Session(
            camera=camera,
            job=job,
            pipeline=pipeline,
            columns=columns,
            rows=LiveRows(absent_poses(job.animals, columns.body, len(columns.point_names)), write),
            zones=zones,
            preview=preview,
            loop=loop,
            recorder=recorder,
            stop=stop or threading.Event(),
            lead_s=lead_s,
        )
        cleanup.enter_context(_stopped_by_signals(session.stop))
        cleanup.callback(session.wait_for_learning)  # once the files are safe
        _run(session, own_writers, learns_model)
    return _summary(session)


def _require_live_settings(job: Job, record: bool) -> None:
    recipe = job.recipe
    if recipe.animals == "auto" or recipe.tracks_from_s or recipe.end_s or recipe.fps or has_overlay(job):
        raise InputError("a live run needs a number of animals, and takes no time range, rate or overlay")
    if plate_to_find(recipe.wells):
        raise InputError(f"a live run cannot find wells; give their centres, as in {recipe.wells}:X,Y,X,Y")
    if recipe.drawn_on:
        raise InputError(
            "a live run takes its shapes as they are; draw them on this camera, without --drawn-on"
        )
    if job.settings.clicks:
        raise InputError(
            "clicks belong to the frames of a recording, so a live run takes none; "
            "track a short recording with them, and give its OUT.model.npz as --model"
        )
    if recipe.source:
        raise InputError(_NO_OWN_SOURCE)
    if record and job.output is None:
        raise InputError("the video is recorded beside the CSV; give an output")


def _result_of(job: Job, record: bool) -> PendingResult:
    beside = []
    if record:
        beside.append(job.files.recording)
    if job.recipe.zones:
        beside.append(job.files.zones)
    return pending_result(job, beside, live=True)


def _run(session: Session, own_writers: Sequence[Writer], learns_model: bool) -> None:
    finished = False
    try:
        session.run()
        finished = True
    finally:
        with ExitStack() as closing_files:
            # The result closes last, and is finished only if the other writers closed well.
            closing_files.push(
                lambda failure, *_: _close_result(session, finished and not failure, learns_model)
            )
            for writer in own_writers:
                closing_files.callback(writer.close, finished)


def _close_result(session: Session, finished: bool, learns_model: bool) -> None:
    recorder = session.recorder
    if recorder is None:
        return
    if learns_model and session.pipeline is not None and not session.job.positions_only:
        recorder.writer.learned_model = session.job.model
    counts = {"dropped_frames": session.rows.dropped, "callback_failures": session.loop.failures}
    recorder.close(finished, describe(session.job, session.pipeline) | counts)


def _summary(session: Session) -> Summary:
    if session.recorder is not None:
        return summary_of(session.recorder.writer)
    return Summary(output=None, frames=session.rows.frames, rows={}, model=None, dropped=session.rows.dropped)


@contextmanager
def _stopped_by_signals(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C and SIGTERM are the ordinary ways to end a live run. Only the main thread can catch them."""
    with ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                earlier_handler = signal.signal(number, lambda *_: stop.set())
                restoring.callback(signal.signal, number, earlier_handler)
        yield
