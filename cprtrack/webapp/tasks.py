"""Slow work. Training, a report or an export runs beside the queue of videos, one such task at a time.

A request starts the work and returns at once. The page then asks for its status until it ends.
"""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cprtrack._util.handoff import start
from cprtrack.errors import InputError
from cprtrack.webapp.project import Project
from cprtrack.webapp.tracking_queue import TrackingQueue
from cprtrack.webapp.wording import message_of
from cprtrack.webapp.workers import Progress, StoppedError, Worker


@dataclass
class Task:
    progress: Progress
    name: str = field(default_factory=secrets.token_hex)  # by which the page tells it from the last one
    state: str = "running"  # or done, stopped or failed
    error: str = ""


class Tasks:
    def __init__(self, project: Project):
        self.queue = TrackingQueue(project)
        self._latest: Task | None = None
        self._worker = Worker()  # it stays, so that the next task starts sooner
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def begin(self, title: str, job: str, then: Callable[[], object] = str, **arguments: Any) -> None:
        """Run a function of `jobs`, and `then` if it succeeds."""

        def work() -> None:
            try:
                worker.run(job, task.progress, **arguments)
                then()
                task.state = "done"
            except StoppedError:
                task.state = "stopped"
            except (InputError, OSError) as error:
                task.error = message_of(error)
                task.state = "failed"

        with self._lock:
            if self._latest is not None and self._latest.state == "running":
                raise InputError(f"{self._latest.progress.title} is still going on. Wait for it, or stop it")
            if self._worker.is_stopped:
                self._worker = Worker()
            worker = self._worker
            task = self._latest = Task(Progress(title, phase=""))
            self._thread = start(work)

    def status(self) -> dict[str, Any]:
        return {"queue": self.queue.status(), "task": self._latest}

    def stop_task(self) -> None:
        self._worker.stop()
        if self._thread is not None:
            self._thread.join()

    def stop_tracking(self) -> None:
        self.queue.stop()

    def close(self) -> None:
        self.stop_task()
        self.queue.stop(keep_waiting=True)
