"""Learn the background, and a model if there is none, from the latest frames of a live source."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from cprtrack._util.handoff import Newest, start
from cprtrack.errors import InputError
from cprtrack.records import Frame
from cprtrack.sources.common import spread
from cprtrack.tracking.job import Job
from cprtrack.tracking.run import assemble
from cprtrack.training.sightings import RUN

MOST_BYTES = 400_000_000
PLACES = 80
QUICK_S = 1.0  # a longer wait for learning to end gets a message
WATCH_S = {False: 2.0, True: 5.0}  # before the first try: for a background, and for a model too


class Remembered:
    """A source made of short runs of frames."""

    frame_count: int | None = None

    def __init__(self, runs: list[list[Frame]]):
        self._runs = runs

    def frames(self) -> Iterator[Frame]:
        return (frame for run in self._runs for frame in run)

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        return (frame for index in spread(len(self._runs), places, 1) for frame in self._runs[index][:run])


class Learner:
    """Watches until it can learn, on a thread of its own, and leaves the finished job in `learned`."""

    def __init__(self, template: Job, tell: Callable[[str], None]):
        self.learned, self._template, self._tell = Newest[Job](), template, tell
        self._runs, self._watch_s = deque[list[Frame]](), WATCH_S[template.self_trained]
        self._due_s, self._busy = np.nan, False
        self._thread: threading.Thread | None = None
        what = "animal" if template.self_trained else "background"
        tell(f"Watching for {self._watch_s:g} s to learn the {what}.")

    def see(self, frame: Frame) -> None:
        runs = self._runs
        if not runs:
            self._due_s = frame.time_s + self._watch_s
        most = max(8, min(PLACES, MOST_BYTES // (RUN * frame.image.size)))
        if not runs or (
            len(runs[-1]) == RUN and frame.time_s - runs[-1][0].time_s >= 2 * self._watch_s / most
        ):
            runs.append([])
        if len(runs[-1]) < RUN:
            runs[-1].append(replace(frame, image=frame.image.copy()))  # or the camera runs out of buffers
        if len(runs) > most:
            runs.popleft()
        if frame.time_s >= self._due_s and not self._busy:
            self._busy, self._due_s = True, frame.time_s + self._watch_s
            job = replace(self._template, source=Remembered([list(run) for run in runs]))
            self._thread = start(lambda: self._learn(job))

    def join(self) -> None:
        if self._thread is not None:
            self._thread.join(QUICK_S)
            if self._thread.is_alive():
                self._tell("Waiting for learning to end.")
            self._thread.join()

    def _learn(self, job: Job) -> None:
        try:
            if job.moving_scene is None:
                raise InputError("Nothing moves yet")
            if job.self_trained:
                self._tell(f"Learning what this {job.recipe.species} looks like.")
            assemble(job).run(job.frames)  # so that no kernel compiles while frames wait
            self.learned.put(job)
        except InputError as error:
            self._tell(f"{str(error).partition('. ')[0]}; still watching.")
            self._busy = False
