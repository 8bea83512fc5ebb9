"""What runs in a worker's process. It reads a job from each line of its input, and answers in JSON."""

import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TextIO

from tqdm import tqdm

import cprtrack
from cprtrack._util.handoff import start
from cprtrack.errors import InputError
from cprtrack.webapp.wording import message_of

MIN_PROGRESS_INTERVAL_S = 0.2  # within one phase


class _Progress:
    def __init__(self, send: Callable[..., None]):
        self._send = send
        self._phase = ""
        self._due_at = 0.0

    def __call__(self, phase: str, share: float | None) -> None:
        if phase != self._phase or time.monotonic() > self._due_at:
            self._phase = phase
            self._due_at = time.monotonic() + MIN_PROGRESS_INTERVAL_S
            self._send(phase=phase, share=share)


def track(progress: _Progress, video: str, output: str, set_up: str, **settings: Any) -> dict[str, Any]:
    """It goes on from where an earlier run stopped, if the settings are the same."""
    summary = cprtrack.track(
        video, output, set_up=Path(set_up), resume=True, overwrite=True, progress=progress, **settings
    )
    return {
        "model": summary.model and str(summary.model),
        "found_share": summary.found_rows / sum(summary.rows.values()),
        "confidence": summary.confidence or 0,
    }


def train(progress: _Progress, labels: list[str], output: str, axis: tuple[str, str] | None) -> None:
    cprtrack.train(labels, output, axis=axis, overwrite=True)


def report(progress: _Progress, poses: str, output: str, **settings: Any) -> None:
    cprtrack.report(poses, output, overwrite=True, **settings)


def export(progress: _Progress, exports: list[dict[str, Any]]) -> None:
    for done, settings in enumerate(exports):
        progress(Path(settings["output"]).name, done / len(exports))
        cprtrack.export(**settings, overwrite=True)


JOBS: dict[str, Callable[..., Any]] = {job.__name__: job for job in (track, train, report, export)}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C to all; the server acts on it
    tqdm.set_lock(threading.RLock())  # its own lock would be left behind when the process is ended
    requests, answers = _private_pipes()
    waiting = SimpleQueue[str]()

    def read_until_the_server_ends() -> None:
        for line in requests:
            waiting.put(line)
        os._exit(0)

    def send(**message: Any) -> None:
        print(json.dumps(message), file=answers, flush=True)

    start(read_until_the_server_ends)
    while True:
        name, arguments = json.loads(waiting.get())
        try:
            send(result=JOBS[name](_Progress(send), **arguments))
        except (InputError, OSError, ModuleNotFoundError) as error:
            send(error=message_of(error))
        except Exception as error:
            traceback.print_exc()
            send(error=f"cprtrack has met a fault of its own: {error!r}")


def _private_pipes() -> tuple[TextIO, TextIO]:
    """Take the pipes off the standard streams, where a stage of the user's own could read or print."""
    requests = os.fdopen(os.dup(sys.stdin.fileno()))
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return requests, answers


if __name__ == "__main__":
    main()
