"""A process for slow work. Compiled code cannot be interrupted, but a process can be ended at any moment.

It is no process pool, because that would run the program that called `gui` again in each worker.
"""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cprtrack._util.threads import THREADS_VARIABLE, cores
from cprtrack.errors import InputError

COMMAND = (sys.executable, "-P", "-m", "cprtrack.webapp.jobs")


class StoppedError(Exception):
    """The user has stopped the work."""


@dataclass
class Progress:
    title: str  # the video, or the kind of task
    phase: str = "Starting"
    share: float | None = None  # of the phase, from 0 to 1, where that is known


class Worker:
    """It does one job at a time. Once it is stopped, it does no more."""

    def __init__(self, threads: int | None = None):
        self._threads = threads or cores()
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()
        self.is_stopped = False

    def run(self, job: str, progress: Progress, **arguments: Any) -> Any:
        """Call a function of `jobs`, and keep `progress` up to date."""
        process = self._started()
        assert process.stdin is not None and process.stdout is not None
        with suppress(OSError):  # the process has ended, which reading will show
            print(json.dumps([job, arguments], default=str), file=process.stdin, flush=True)
        for line in process.stdout:
            if not line.endswith("\n"):
                break
            message = json.loads(line)
            if "result" in message:
                return message["result"]
            if "error" in message:
                raise InputError(message["error"])
            progress.phase = message["phase"]
            progress.share = message["share"]
        process.wait()
        if self.is_stopped:
            raise StoppedError
        raise InputError("the work ended without a word; is the computer short of memory?")

    def stop(self) -> None:
        with self._lock:
            self.is_stopped = True
            if self._process is not None:
                self._process.kill()
                self._process.wait()

    def _started(self) -> subprocess.Popen[str]:
        with self._lock:
            if self.is_stopped:
                raise StoppedError
            if self._process is None or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    COMMAND,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                    env=os.environ | {THREADS_VARIABLE: str(self._threads)},
                    start_new_session=True,  # so that Ctrl-C does not reach it while it starts
                )
            return self._process
