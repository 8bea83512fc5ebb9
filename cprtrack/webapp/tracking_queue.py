"""The videos that wait to be tracked. The list is on the disk, so that it goes on after a restart."""

import threading
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock, Timeout
from msgspec import Meta, Struct

from cprtrack._util.files import write_whole
from cprtrack._util.handoff import start
from cprtrack._util.threads import cores
from cprtrack.errors import InputError
from cprtrack.results.coverage import LOW_CONFIDENCE
from cprtrack.webapp import models
from cprtrack.webapp.project import RECIPE_FILE, Project
from cprtrack.webapp.states import settings_of
from cprtrack.webapp.wording import message_of
from cprtrack.webapp.workers import Progress, StoppedError, Worker

QUEUE_FILE = "queue.json"
THREADS_PER_VIDEO = 2  # one decodes, and one tracks
MAX_VIDEOS_AT_ONCE = 4
MIN_FOUND_SHARE_TO_SERVE = 0.5  # of its own video's rows, for a learned model to be used on all


class QueueFile(Struct):
    format_version: Annotated[int, Meta(ge=1, le=1)] = 1
    waiting: dict[str, str] = {}  # each video's output. It stays here while it runs.
    stopped: list[str] = []
    failures: dict[str, str] = {}  # each video's message


class TrackingQueue:
    """Each worker has a thread here, which hands it one video after another."""

    def __init__(self, project: Project):
        self._project = project
        self._changed = threading.Condition()  # it guards all that follows, and the file
        self._workers: dict[Worker, threading.Thread] = {}
        self._running: dict[str, Progress] = {}
        self._finished = 0  # since the queue was last empty
        self._tried_to_learn: dict[str, str] = {}  # as `waiting`: those that gave no model for the cohort
        self._gets_positions_only = False
        self._version = 0  # rises whenever a video's state changes
        self._one_server = FileLock(project.app_path(".queue.lock"), timeout=0, thread_local=False)

    def read(self) -> QueueFile:
        return self._project.read_json(QUEUE_FILE, QueueFile)

    def status(self) -> dict[str, Any]:
        with self._changed:
            waiting = self.read().waiting if self._workers else {}
            return {
                "running": list(self._running.values()),
                "waiting": [video for video in waiting if video not in self._running],
                "finished": self._finished,
                "version": self._version,
            }

    def go_on(self) -> None:
        """With what waited when the app was last closed."""
        if waiting := self.read().waiting:
            self.add(waiting)

    def add(self, outputs: dict[str, str]) -> None:
        with self._changed:
            if not self._workers:
                self._begin()
            queue = self.read()
            queue.waiting |= outputs
            queue.stopped = [video for video in queue.stopped if video not in outputs]
            queue.failures = {video: text for video, text in queue.failures.items() if video not in outputs}
            self._save(queue)
            wanted = min(max(1, cores() // THREADS_PER_VIDEO), MAX_VIDEOS_AT_ONCE, len(queue.waiting))
            while len(self._workers) < wanted:
                self._add_worker()

    def stop(self, keep_waiting: bool = False) -> None:
        """With `keep_waiting`, the next start of the app goes on."""
        with self._changed:
            workers = dict(self._workers)
            for worker in workers:
                worker.stop()
            if workers and not keep_waiting:
                queue = self.read()
                queue.stopped += self._running
                queue.waiting = {}
                self._save(queue)
            self._changed.notify_all()
        for thread in workers.values():
            thread.join()

    def _begin(self) -> None:
        try:
            self._one_server.acquire()
        except Timeout:
            raise InputError("another cprtrack is tracking this folder. Stop it there, or wait") from None
        self._finished = 0
        self._tried_to_learn = {}
        self._gets_positions_only = False

    def _add_worker(self) -> None:
        worker = Worker(max(THREADS_PER_VIDEO, cores() // MAX_VIDEOS_AT_ONCE))
        self._workers[worker] = start(lambda: self._work(worker))

    def _work(self, worker: Worker) -> None:
        try:
            while job := self._next_for(worker):
                self._track(worker, *job)
        finally:
            with self._changed:
                self._retire(worker)

    def _retire(self, worker: Worker) -> None:
        worker.stop()
        if self._workers.pop(worker, None) and not self._workers:
            self._one_server.release()
        self._version += 1
        self._changed.notify_all()

    def _next_for(self, worker: Worker) -> tuple[str, str] | None:
        """A video and its output. While there is no model, one video at a time tries to learn it."""
        with self._changed:
            while not worker.is_stopped:
                waiting = [job for job in self.read().waiting.items() if job[0] not in self._running]
                if not waiting and not self._running:
                    break
                is_learning = self._running and not self._gets_positions_only
                if waiting and not (is_learning and models.is_to_be_learned(self._project)):
                    video, output = waiting[0]
                    self._running[video] = Progress(video)
                    self._version += 1
                    return video, output
                self._changed.wait()
            self._retire(worker)
            return None

    def _track(self, worker: Worker, video: str, output: str) -> None:
        project = self._project
        outcome = None
        failure = None
        try:
            outcome = worker.run(
                "track",
                self._running[video],
                video=project.video_path(video),
                output=project.require_inside(project.root / output),
                set_up=project.app_path(RECIPE_FILE),
                **settings_of(project, video),
            )
        except (InputError, OSError) as error:
            failure = message_of(error).removeprefix(f"{project.root / video}: ")
        except StoppedError:
            pass
        finally:
            with self._changed:
                del self._running[video]
                if outcome or failure:
                    self._note_end(video, output, outcome, failure)

    def _note_end(self, video: str, output: str, outcome: dict[str, Any] | None, failure: str | None) -> None:
        queue = self.read()
        queue.waiting.pop(video, None)
        queue.stopped = [other for other in queue.stopped if other != video]
        if failure:
            queue.failures[video] = failure
        self._finished += 1
        if models.is_to_be_learned(self._project):
            self._learn_from(video, output, outcome, queue)
        self._save(queue)

    def _learn_from(self, video: str, output: str, outcome: dict[str, Any] | None, queue: QueueFile) -> None:
        """Take the video's own model for the cohort, if it did well. Earlier ones then get it too."""
        if outcome and not outcome["model"]:
            self._gets_positions_only = True
        elif outcome and _did_well(outcome):
            write_whole(self._project.app_path(models.LEARNED_FILE), Path(outcome["model"]).read_bytes())
            if video not in self._tried_to_learn and not any(worker.is_stopped for worker in self._workers):
                queue.waiting |= self._tried_to_learn
                self._finished -= len(self._tried_to_learn)
                for earlier in self._tried_to_learn:
                    queue.failures.pop(earlier, None)
        else:
            self._tried_to_learn[video] = output

    def _save(self, queue: QueueFile) -> None:
        self._project.write_json(QUEUE_FILE, queue)
        self._version += 1
        self._changed.notify_all()


def _did_well(outcome: dict[str, Any]) -> bool:
    return outcome["found_share"] >= MIN_FOUND_SHARE_TO_SERVE and outcome["confidence"] >= LOW_CONFIDENCE
