"""The loop of a live run: take the newest frame, track it, and tell everyone."""

import logging
import threading
import time
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from cprtrack._util.handoff import Newest, start
from cprtrack.pipeline import Pipeline
from cprtrack.preview.client import Preview
from cprtrack.realtime.camera import Camera
from cprtrack.realtime.closed_loop import ClosedLoop, Update
from cprtrack.realtime.learner import Learner
from cprtrack.realtime.recorder import Recorder
from cprtrack.realtime.zones import LOST_S, ZoneEvent, Zones
from cprtrack.records import Event, Frame, Poses
from cprtrack.selectors.kalman import KalmanSelector
from cprtrack.tracking.job import Job
from cprtrack.tracking.run import assemble

GAP_S, GAP_FRAMES = 0.5, 4  # a wait for a frame that exceeds both is a gap

log = logging.getLogger(__name__)


@dataclass
class Session:
    """Every captured frame gets its rows. Those that were not tracked are absent, and an event says why."""

    camera: Camera
    job: Job
    nobody: Poses  # a frame's rows when nothing is known
    loop: ClosedLoop
    zones: Zones
    recorder: Recorder | None
    preview: Preview | None
    stop: threading.Event
    lead_s: float = 0.0
    pipeline: Pipeline | None = None

    def __post_init__(self) -> None:
        self.frames = self.dropped = 0
        self.learns_model = self.job.self_trained
        self._newest, self._captured = Newest[tuple[Frame, float]](), deque[tuple[int, float]]()
        self._learner: Learner | None = None
        self._failure: Exception | None = None
        self._untracked: Event | None = None
        self._last_s, self._last_at, self._interval_s, self._message = 0.0, time.perf_counter(), np.inf, ""

    def run(self) -> None:
        self._learner, capture = Learner(self.job, self._tell), start(self._capture)
        try:
            while not self.stop.is_set() and not (self.recorder and self.recorder.error):
                if (arrival := self._newest.take(LOST_S / 4)) is not None:
                    self._track(*arrival)
                elif self._newest.closed:
                    break
                else:
                    self._wait()
                self._obey()
        finally:
            self.stop.set()
            capture.join(3)
            self._pass_over(np.inf, last=True)
            self._announce(self.zones.expire(self._last_s, after_s=-np.inf))
        if failure := self._failure or (self.recorder and self.recorder.error):
            raise failure

    def wait_for_learning(self) -> None:
        """A thread that is still in compiled code when Python exits aborts the process."""
        if self._learner is not None:
            self._learner.join()

    def _capture(self) -> None:
        try:
            for frame in self.camera.frames(self.stop):
                if self.recorder and frame.index == 0:
                    self.recorder.begin(frame)
                self._captured.append((frame.index, frame.time_s))
                self._newest.put((frame, time.perf_counter()))
                if self.recorder:
                    self.recorder.film(frame)
        except Exception as error:
            self._failure = error
        finally:
            self._newest.close()

    def _track(self, frame: Frame, decoded_at: float) -> None:
        self._last_at = decoded_at
        if self.pipeline is None:
            self._pass_over(frame.index)  # this one follows with the next, so the last can close the event
            if self.preview:
                self.preview.show(frame, self._message)
        else:
            results = self.pipeline.push(frame)
            for poses in results:
                self._react(poses, decoded_at)
            self._pass_over(frame.index)
            self._captured.popleft()
            for poses in results:
                self._keep(poses)
        if self._learner is not None:
            self._learner.see(frame)
            if (learned := self._learner.learned.take(0)) is not None:
                self._adopt(learned)

    def _react(self, poses: Poses, decoded_at: float) -> None:
        assert self.pipeline is not None
        events, selector = self.zones.update(poses.time_s, poses.poses), self.pipeline.selector
        latency_s, ahead = time.perf_counter() - decoded_at, poses.poses[:, :3]
        if isinstance(selector, KalmanSelector):
            ahead = ahead + selector.velocities() * (latency_s + self.lead_s)
        self.loop.frame(Update(poses, ahead, self.zones.occupied, latency_s, decoded_at))
        self._announce(events)
        if self.preview:
            self.preview.status = (
                f"latency {1000 * latency_s:.1f} ms  dropped {self.dropped}  {self._message}"
            )

    def _wait(self) -> None:
        """No frame has come: triggers turn off all the same."""
        silent_s = time.perf_counter() - self._last_at
        if silent_s > GAP_FRAMES * self._interval_s:
            self._announce(self.zones.expire(self._last_s + silent_s))

    def _announce(self, events: list[ZoneEvent]) -> None:
        for event in events:
            self.loop.zone(event)
            if self.recorder:
                self.recorder.add(event)

    def _pass_over(self, index: float, last: bool = False) -> None:
        """Write absent rows for the captured frames before `index`."""
        while self._captured and self._captured[0][0] < index:
            frame, time_s = self._captured.popleft()
            self.dropped += self.pipeline is not None
            begun = self._untracked or Event(
                time_s, time_s, "dropped" if self.pipeline else "learning", (), 0.0
            )
            self._untracked = replace(begun, end_s=time_s)
            self._keep(
                replace(self.nobody, frame=frame, time_s=time_s), ends_untracked=last and not self._captured
            )

    def _keep(self, poses: Poses, ends_untracked: bool = True) -> None:
        events, waited_s = list(poses.events), poses.time_s - self._last_s
        if waited_s > max(GAP_S, GAP_FRAMES * self._interval_s):
            events.append(Event(self._last_s, poses.time_s, "gap", (), 0.0))
        elif self.frames:
            self._interval_s = (
                waited_s if np.isinf(self._interval_s) else 0.9 * self._interval_s + 0.1 * waited_s
            )
        if self._untracked and ends_untracked:
            events, self._untracked = [self._untracked, *events], None
        self.frames, self._last_s = self.frames + 1, poses.time_s
        if self.recorder:
            self.recorder.add(replace(poses, events=tuple(events)))

    def _adopt(self, job: Job) -> None:
        """A new background alone leaves the tracks running."""
        self.wait_for_learning()
        fresh = assemble(job)
        if self.pipeline is not None and job.length_px == self.job.length_px:
            self.pipeline.detector = fresh.detector
        else:
            self.pipeline = self.preview.watching(fresh, job.model.body) if self.preview else fresh
        self.job, self._learner = job, None
        self._tell("Tracking.")

    def _obey(self) -> None:
        for command, animal in self.preview.commands() if self.preview else ():
            selector = self.pipeline and self.pipeline.selector
            if command == "quit":
                self.stop.set()
            elif command == "flip" and isinstance(selector, KalmanSelector):
                selector.flip(animal)
            elif command == "relearn" and self._learner is None:
                self._learner = Learner(replace(self.job, given_model=self.job.model), self._tell)

    def _tell(self, message: str) -> None:
        if message != self._message:
            log.info(message)
        self._message = message
