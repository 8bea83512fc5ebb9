"""Set up a live run, and leave complete files however it ends."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from cprtrack.errors import InputError
from cprtrack.pipeline import Pipeline
from cprtrack.pose.bodies import BODIES
from cprtrack.pose.species import SPECIES
from cprtrack.preview.client import Preview
from cprtrack.realtime.camera import Camera
from cprtrack.realtime.closed_loop import ClosedLoop, Update
from cprtrack.realtime.learner import Remembered
from cprtrack.realtime.recorder import Recorder
from cprtrack.realtime.session import Session
from cprtrack.realtime.zones import ZoneEvent, Zones
from cprtrack.records import Poses, Status
from cprtrack.results.pending import PendingResult
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking.job import Job
from cprtrack.tracking.result import describe, pending_result, result_writer
from cprtrack.tracking.run import Summary, assemble, open_job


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

    `settings` are those of `prepare`. docs/live.md describes the rest.
    """
    camera = Camera(str(source), size, fps, pixel_format)
    job = replace(open_job(Remembered([]), output, causal=True, **settings), name=camera.name)
    recipe, named = job.recipe, Zones(job.recipe.zones)
    if recipe.animals == "auto" or recipe.start_s or recipe.end_s or recipe.writers or recipe.fps:
        raise InputError(
            "a live run needs a number of animals, and takes no time range, rate or writers from a recipe"
        )
    if record and job.output is None:
        raise InputError("the video is recorded beside the CSV; give an output")
    species = SPECIES[recipe.species]
    body, names = (
        (BODIES[species.body_name], species.point_names)
        if job.self_trained
        else (job.model.body, job.model.point_names)
    )
    names = () if recipe.refiner.get("use") == "none" else names
    blank = (
        np.full((job.animals, body.columns), np.nan),
        np.full(job.animals, Status.ABSENT),
        np.zeros(job.animals),
    )
    nobody = Poses(0, 0.0, *blank, np.full((job.animals, len(names), 3), np.nan))
    with ExitStack() as closing:
        writer = None
        if job.output is not None:
            result = closing.enter_context(_pending_result(job, record))
            result.claim()
            writer = result_writer(job, result, body, names, describe(job, learned=False))
        pipeline, preview = None if job.self_trained else _first_pipeline(job), None
        if window:
            preview = Preview(camera.name, named.shapes)
            closing.callback(preview.close)
            pipeline = pipeline and preview.watching(pipeline, body)
        loop = ClosedLoop(on_frame, on_zone, osc)
        closing.callback(loop.close)
        recorder = Recorder(writer, record, bool(recipe.zones)) if writer else None
        session = Session(
            camera, job, nobody, loop, named, recorder, preview, stop or threading.Event(), lead_s, pipeline
        )
        closing.enter_context(_signals_set(session.stop))
        closing.callback(session.wait_for_learning)  # once the files are safe
        finished = False
        try:
            session.run()
            finished = True
        finally:
            if recorder:
                _finish(session, recorder, finished)
    rows = dict(writer.table.counts) if writer else {}
    saved_model = job.files.model if writer and writer.learned_model else None
    return Summary(job.output, session.frames, rows, saved_model, session.dropped)


def _pending_result(job: Job, record: bool) -> PendingResult:
    beside = []
    if record:
        beside.append(job.files.recording)
    if job.recipe.zones:
        beside.append(job.files.zones)
    return pending_result(job, beside, live=True)


def _finish(session: Session, recorder: Recorder, finished: bool) -> None:
    has_model = session.pipeline is not None
    if has_model and session.learns_model:
        recorder.writer.learned_model = session.job.model
    counts = {"dropped_frames": session.dropped, "callback_failures": session.loop.failures}
    recorder.close(finished, describe(session.job, learned=has_model) | counts)


def _first_pipeline(job: Job) -> Pipeline:
    """Until the background is learned, the model's own detector finds the animals. This also compiles."""
    frames = list(Simulation(Scenario(seconds=0.2)).frames())
    job.source = Remembered([frames[:1]])  # one frame gives no background
    recipe = (
        structs.replace(job.recipe, detector={"use": "learned"}) if not job.recipe.detector else job.recipe
    )
    anywhere = structs.replace(recipe, arena=(), holes=(), regions=(), wells=None)
    assemble(replace(job, recipe=anywhere)).run(frames)
    return assemble(replace(job, recipe=recipe))


@contextmanager
def _signals_set(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C and SIGTERM are the ordinary ways to end a live run."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
