"""The loop of a live run: take the newest frame, track it, and tell everyone."""

import logging
import threading
import time
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from cprtrack._util.handoff import Newest, start
from cprtrack.errors import InputError
from cprtrack.pipeline import Pipeline
from cprtrack.preview.client import Preview
from cprtrack.realtime.camera import Camera
from cprtrack.realtime.closed_loop import ClosedLoop, Update
from cprtrack.realtime.learner import Learner
from cprtrack.realtime.recorder import Recorder
from cprtrack.realtime.rows import LiveRows
from cprtrack.realtime.start import Columns
from cprtrack.realtime.zones import LOST_S, ZoneEvent, Zones
from cprtrack.records import Frame, Poses
from cprtrack.stages import PredictsMotion, TakesFlips
from cprtrack.tracking.assembly import assemble
from cprtrack.tracking.job import Job

POLL_S = LOST_S / 4  # how often to look at the triggers and keys while no frame comes
MISSED_FRAMES = 4  # after a silence of this many frames, the source counts as stopped
CAPTURE_END_S = 3  # the longest wait for the capturing thread at the end
MS_PER_S = 1000

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Session:
    """One thread captures frames, and the thread that calls `run` tracks the newest."""

    camera: Camera
    job: Job
    pipeline: Pipeline | None  # None until enough is learned
    columns: Columns
    rows: LiveRows
    zones: Zones
    loop: ClosedLoop
    recorder: Recorder | None
    preview: Preview | None
    stop: threading.Event
    lead_s: float

    def __post_init__(self) -> None:
        self._newest = Newest[tuple[Frame, float]]()  # with the moment at which it was decoded
        self._last_decoded_at = time.perf_counter()
        self._learner: Learner | None = None
        self._capture_error: Exception | None = None
        self._message = ""
        self._predicts_motion = False
        self._points_stay_empty = False

    def run(self) -> None:
        if self.pipeline is not None:
            self._use(self.pipeline)
        # The user's own detector needs no background, and with no model there is no size to learn either.
        if self.pipeline is None or self.job.uses_model or "detector" not in self.job.settings.objects:
            self._learner = Learner(self.job, self._tell)
        capture = start(self._capture)
        try:
            self._track_until_stopped()
        finally:
            self.stop.set()
            capture.join(CAPTURE_END_S)
            self._end()
        error = self._capture_error or self._recorder_error
        if error is not None:
            raise error

    def _end(self) -> None:
        """Write the last rows, and turn every trigger off even if that fails."""
        try:
            self.rows.skip_to(np.inf, "learning" if self.pipeline is None else "dropped")
        finally:
            self._announce(self.zones.expire(self.rows.last_time_s, after_s=-np.inf))

    def wait_for_learning(self) -> None:
        """A thread that is still in compiled code when Python exits aborts the process."""
        if self._learner is not None:
            self._learner.join()

    @property
    def _recorder_error(self) -> Exception | None:
        return None if self.recorder is None else self.recorder.error

    def _capture(self) -> None:
        try:
            for frame in self.camera.frames(self.stop):
                if self.recorder and frame.index == 0:
                    self.recorder.begin(frame)
                self.rows.captured(frame)
                self._newest.put((frame, time.perf_counter()))
                if self.recorder:
                    self.recorder.film(frame)
        except Exception as error:
            self._capture_error = error
        finally:
            self._newest.close()

    def _track_until_stopped(self) -> None:
        while not self.stop.is_set() and self._recorder_error is None:
            arrival = self._newest.take(POLL_S)
            if arrival is not None:
                frame, self._last_decoded_at = arrival
                self._track(frame)
                self._learn_from(frame)
            elif self._newest.closed:
                return
            else:
                self._expire_triggers()
            self._obey_keys()

    def _track(self, frame: Frame) -> None:
        if self.pipeline is None:
            # This frame's rows wait for the next frame. If none comes, they carry the event of learning.
            self.rows.skip_to(frame.index, "learning")
            if self.preview:
                self.preview.show(frame, self._message)
            return
        settled = self.pipeline.push(frame)
        if [poses.frame for poses in settled] != [frame.index]:
            raise InputError("in a live run, the selector must return each frame at once; see docs/stages.md")
        (poses,) = settled
        if self._points_stay_empty:
            poses = replace(poses, points=self.rows.absent.points)
        self._react(poses, self.pipeline)
        self.rows.tracked(poses)

    def _react(self, poses: Poses, pipeline: Pipeline) -> None:
        """Tell the callbacks and other programs. This comes before the files, since a stimulus may wait."""
        self.zones.follow_camera(poses.events)
        events = self.zones.update(poses.time_s, poses.poses)
        latency_s = time.perf_counter() - self._last_decoded_at
        ahead = poses.poses[:, :3]
        if self._predicts_motion:
            velocities = cast(PredictsMotion, pipeline.selector).velocities()
            ahead = ahead + velocities * (latency_s + self.lead_s)
        self.loop.frame(Update(poses, ahead, self.zones.occupied, latency_s, self._last_decoded_at))
        self._announce(events)
        if self.preview:
            latency = f"latency {MS_PER_S * latency_s:.1f} ms"
            self.preview.status = f"{latency}  dropped {self.rows.dropped}  {self._message}"

    def _expire_triggers(self) -> None:
        """Triggers turn off even when no frame comes."""
        silent_s = time.perf_counter() - self._last_decoded_at
        if silent_s > MISSED_FRAMES * self.rows.usual_step_s:
            self._announce(self.zones.expire(self.rows.last_time_s + silent_s))

    def _announce(self, events: list[ZoneEvent]) -> None:
        for event in events:
            self.loop.zone(event)
            if self.recorder:
                self.recorder.add(event)

    def _learn_from(self, frame: Frame) -> None:
        if self._learner is None:
            return
        self._learner.see(frame)
        learned = self._learner.learned.take(0)
        if learned is not None:
            self._adopt(learned)

    def _adopt(self, job: Job) -> None:
        """Go on with what was learned. A new background alone leaves the tracks running."""
        self.wait_for_learning()
        self._learner = None
        fresh = assemble(job)
        if self.pipeline is not None and (not job.uses_model or job.length_px == self.job.length_px):
            self.pipeline.detector = fresh.detector
            self.job = job
        else:
            self.job = job
            self._use(fresh)
        self._tell("Tracking.")

    def _use(self, pipeline: Pipeline) -> None:
        # The columns were chosen before the animals turned out to be too small for a pose.
        self._points_stay_empty = self.job.positions_only and not pipeline.point_names
        point_names = self.columns.point_names if self._points_stay_empty else pipeline.point_names
        if Columns(self.job.body, point_names) != self.columns:
            raise InputError(
                "the stages give other columns than those that were written while learning; "
                "give a --model, so that they are known from the start"
            )
        self._predicts_motion = isinstance(pipeline.selector, PredictsMotion)
        if not self._predicts_motion:
            lack = f"The selector {type(pipeline.selector).__name__} has no velocities()"
            if self.lead_s:
                raise InputError(f"{lack}, so it cannot predict ahead; leave out --lead")
            log.warning(f"{lack}, so the poses ahead are the measured ones.")
        if self.preview:
            self.preview.watch(pipeline, self.job.body)
        self.pipeline = pipeline

    def _obey_keys(self) -> None:
        if self.preview is None:
            return
        for command, animal in self.preview.commands():
            if command == "quit":
                self.stop.set()
            elif command == "flip" and self.pipeline is not None:
                self._flip(self.pipeline.selector, animal)
            elif command == "relearn" and self._learner is None:
                self._relearn_background()

    def _flip(self, selector: object, animal: int) -> None:
        if isinstance(selector, TakesFlips):
            selector.flip(animal)
        else:
            self._tell(f"The selector {type(selector).__name__} has no flip(), so this key does nothing.")

    def _relearn_background(self) -> None:
        job = self.job
        if job.uses_model:
            job = replace(job, settings=replace(job.settings, model=job.model))
        self._learner = Learner(job, self._tell)

    def _tell(self, message: str) -> None:
        if message != self._message:
            log.info(message)
        self._message = message
