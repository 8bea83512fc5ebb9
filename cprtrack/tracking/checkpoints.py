"""Save a run's state now and then, so that it can continue to the same bytes."""

import io
import json
import time
import zipfile
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cprtrack._util.files import digest, write_whole
from cprtrack.errors import InputError
from cprtrack.models.storage import to_bytes
from cprtrack.pipeline import Pipeline
from cprtrack.records import Frame
from cprtrack.tracking.job import Job

INTERVAL_S = 10.0
SHARE = 0.02  # of the time, at most, goes to saving


class ChangedError(InputError):
    """What is stored belongs to another run."""


def fingerprint(job: Job) -> dict[str, str]:
    """What a result depends on."""
    video = job.input_fingerprint
    if video is None:
        video = digest(b"".join(frame.image.tobytes() for frame in job.frames))
    settings = msgspec.json.encode(msgspec.structs.replace(job.recipe, model=None, zones=()), order="sorted")
    model = "learned" if job.self_trained else digest(to_bytes(job.model))
    parts = {"input": video, "model": model, "settings": digest(settings)}
    if job.pixel_aspect != 1:
        parts["shape of the pixels"] = f"{job.pixel_aspect:.4f}"
    return parts


def require_same(path: Path, stored: dict[str, Any], now: dict[str, str]) -> None:
    if changed := [key for key, value in now.items() if stored.get(key) != value]:
        raise ChangedError(f"{path}: the {' and '.join(changed)} changed since; start again with --overwrite")


class Checkpoints:
    def __init__(self, job: Job, pipeline: Pipeline, version: str):
        self.path, self._job, self._pipeline = job.files.checkpoint, job, pipeline
        self.fingerprint = fingerprint(job)
        learned = {"model": digest(to_bytes(job.model))} if job.self_trained else {}
        self._identity = self.fingerprint | learned | {"version of cprtrack": version}

    def remaining(self, resume: bool) -> tuple[int, Iterator[Frame]]:
        """The number of frames done, and the others. With `resume`, the pipeline is put back as it was."""
        source = self._job.source
        if not (resume and self.path.exists()):
            return 0, source.frames()
        try:
            with np.load(self.path, allow_pickle=False) as stored:
                state = dict(stored)
            require_same(self.path, json.loads(str(state["identity"])), self._identity)
            self._pipeline.restore(state)
            done, index, time_s = state["position"].tolist()
        except (ValueError, KeyError, EOFError, FileNotFoundError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{self.path}: cannot be resumed ({error}); run again without --resume"
            ) from None
        frames = source.frames_from(int(index), time_s) if hasattr(source, "frames_from") else source.frames()
        return int(done), dropwhile(lambda frame: frame.index <= index, frames)

    def saving(self, frames: Iterable[Frame], done: int) -> Iterator[Frame]:
        """When the next frame is asked for, the last is fully processed: that is the moment to save."""
        due, before_s = time.perf_counter() + INTERVAL_S, -np.inf
        for count, frame in enumerate(frames, done + 1):
            yield frame
            if (now := time.perf_counter()) >= due and frame.time_s > before_s:
                content, position = io.BytesIO(), np.array([count, frame.index, frame.time_s])
                arrays: dict[str, Any] = {"identity": json.dumps(self._identity), "position": position}
                arrays |= self._pipeline.state()
                np.savez(content, **arrays)
                write_whole(self.path, content.getvalue())
                due = now + max(INTERVAL_S, (time.perf_counter() - now) / SHARE)
            before_s = frame.time_s
