"""Learn the background, and a model if there is none, from the latest frames of a live source."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from cprtrack._util.handoff import Newest, start
from cprtrack.errors import InputError
from cprtrack.realtime.warm_up import warm_up, warm_up_detector
from cprtrack.records import Frame
from cprtrack.sources.common import spread, with_own_memory
from cprtrack.tracking.hints import read_empty_arena
from cprtrack.tracking.job import HOW_TO_HELP, Job
from cprtrack.training.from_video.sightings import RUN

# The frames are remembered in short runs, from which learning sees how the animals move.
MIN_RUNS = 8
MAX_RUNS = 80
MAX_BYTES = 400_000_000
WATCH_FOR_BACKGROUND_S = 2.0
WATCH_FOR_MODEL_S = 5.0
QUIET_WAIT_S = 1.0  # a longer wait for learning to end gets a message


class RememberedFrames:
    """A source made of short runs of frames."""

    frame_count: int | None = None

    def __init__(self, runs: list[list[Frame]]):
        self._runs = runs

    def frames(self) -> Iterator[Frame]:
        for run in self._runs:
            yield from run

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        for index in spread(len(self._runs), places, 1):
            yield from self._runs[index][:run]


class Learner:
    """Watches until it can learn, does so on a thread of its own, and leaves the job in `learned`.

    A job learns when it is first asked for something. So a job with frames is first asked on that thread.
    """

    def __init__(self, job: Job, tell: Callable[[str], None]):
        self.learned = Newest[Job]()
        self._job = job
        self._tell = tell
        self._runs = deque[list[Frame]]()
        # The animals of a run with positions alone are tried for a pose again, unless the recipe forbids it.
        self._trains = job.learns_model or (job.positions_only and not job.recipe.estimator)
        self._watch_s = WATCH_FOR_MODEL_S if self._trains else WATCH_FOR_BACKGROUND_S
        self._next_try_s = np.nan
        self._is_learning = False
        self._thread: threading.Thread | None = None
        subject = "animal" if self._trains else "background"
        tell(f"Watching for {self._watch_s:g} s to learn the {subject}.")

    def see(self, frame: Frame) -> None:
        if not self._runs:
            # This refuses a picture of another size, which no amount of watching would mend.
            read_empty_arena(self._job.settings, RememberedFrames([[frame]]))
        if not self._runs or self._is_learning:  # a try that fails is followed by a whole new watch
            self._next_try_s = frame.time_s + self._watch_s
        self._remember(frame)
        if frame.time_s >= self._next_try_s and not self._is_learning:
            self._is_learning = True
            self._next_try_s = frame.time_s + self._watch_s
            job = replace(self._job, source=RememberedFrames([list(run) for run in self._runs]))
            self._thread = start(lambda: self._learn(job))

    def _remember(self, frame: Frame) -> None:
        """Keep runs that are spread evenly over twice the watching time."""
        runs = self._runs
        frame_bytes = _size_in_bytes(runs[0][0]) if runs else frame.image.nbytes
        max_runs = max(MIN_RUNS, min(MAX_RUNS, MAX_BYTES // (RUN * frame_bytes)))
        interval_s = 2 * self._watch_s / max_runs
        if not runs or (len(runs[-1]) == RUN and frame.time_s - runs[-1][0].time_s >= interval_s):
            runs.append([])
        if len(runs[-1]) < RUN:
            # A camera has only a few buffers, and runs out if its own frames are kept.
            runs[-1].append(with_own_memory(frame))
        if len(runs) > max_runs:
            runs.popleft()

    def join(self) -> None:
        if self._thread is not None:
            self._thread.join(QUIET_WAIT_S)
            if self._thread.is_alive():
                self._tell("Waiting for learning to end.")
            self._thread.join()

    def _learn(self, job: Job) -> None:
        try:
            self._prepare(job)
        except InputError as error:
            cause = str(error).removesuffix(f". {HOW_TO_HELP}")  # a live run takes no clicks
            self._tell(f"Still watching. {cause}.")
            self._is_learning = False
        else:
            self.learned.put(job)

    def _prepare(self, job: Job) -> None:
        """Do all that is slow. The job keeps what it learns, so the tracking thread will not have to wait."""
        _ = job.required_scene
        if self._trains:
            self._tell(f"Learning what this {job.species.name} looks like.")
        if job.uses_model or job.positions_only:
            _ = job.length_px
            warm_up(job, job.frames)
        else:
            warm_up_detector(job)


def _size_in_bytes(frame: Frame) -> int:
    return frame.image.nbytes + sum(plane.nbytes for plane in frame.chroma() or ())
