"""Save a run's state now and then, so that it can continue to the same bytes."""

import io
import json
import time
import zipfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.metadata import version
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
from cprtrack.results.files import Record
from cprtrack.tracking.job import Job
from cprtrack.tracking.measuring import MEASURING_KEYS
from cprtrack.tracking.recipe import Recipe
from cprtrack.tracking.settings import Settings

INTERVAL_S = 10.0
MAX_SHARE_OF_TIME = 0.02  # that goes to saving; a large state is saved less often
# As a message calls them.
SCENE = "learned background"
CLICKS = "clicks"
EMPTY_ARENA = "picture of the empty arena"
_DAMAGED = (ValueError, KeyError, EOFError, FileNotFoundError, zipfile.BadZipFile, msgspec.DecodeError)


class ChangedError(InputError):
    """What is stored belongs to another run, or is damaged."""


def fingerprint(job: Job, px_per_cm: float | None = None) -> dict[str, str]:
    """Digests of what a result with this scale depends on. The keys are the words that a message uses."""
    video = job.input_fingerprint
    if video is None:
        video = digest(b"".join(frame.image.tobytes() for frame in job.frames))
    model = digest(to_bytes(job.model)) if job.model_is_given else "learned"
    parts = {"input": video, "model": model, "settings": _digest_of_settings(job.recipe, px_per_cm)}
    if job.camera_fit is not None and job.layout.moves_arenas:
        parts["video on which the arenas were drawn"] = job.camera_fit.fingerprint
    if job.pixel_aspect != 1:
        parts["shape of the pixels"] = f"{job.pixel_aspect:.4f}"
    return parts | _digests_of_hints(job.settings)


def has_other_settings(record: Record, settings: Settings) -> bool:
    """Whether these settings would give other poses than the record's. The model is not looked at."""
    stored = record["fingerprint"]
    now = {"settings": _digest_of_settings(settings.recipe, record["settings"].get("px_per_cm"))}
    now |= _digests_of_hints(settings)
    return any(stored.get(key) != now.get(key) for key in ("settings", CLICKS, EMPTY_ARENA))


def _digests_of_hints(settings: Settings) -> dict[str, str]:
    parts = {}
    if settings.clicks:
        rows = [(click.frame, click.x, click.y) for click in settings.clicks]
        parts[CLICKS] = digest(msgspec.json.encode(rows))
    if settings.empty_arena is not None:
        parts[EMPTY_ARENA] = digest(settings.empty_arena.tobytes())
    return parts


def _digest_of_settings(recipe: Recipe, px_per_cm: float | None) -> str:
    """Files count by their content and not their names, and what is measured has no part in tracking."""
    settings = msgspec.to_builtins(recipe)
    for key in (*MEASURING_KEYS, "clicks", "empty_arena"):
        del settings[key]
    # The first release's digests have these keys.
    settings |= {"model": None, "zones": [], "px_per_cm": px_per_cm, "start_s": recipe.tracks_from_s}
    for key, default in (("passes", ()), ("whole_video", None)):
        if getattr(recipe, key) == default:  # so that results from before the key are still recognised
            del settings[key]
    return digest(msgspec.json.encode(settings, order="sorted"))


def require_same(path: Path, stored: dict[str, Any], now: dict[str, str]) -> None:
    changed = [key for key in now | stored if stored.get(key) != now.get(key)]
    if changed:
        raise ChangedError(f"{path}: the {' and '.join(changed)} changed since; start again with --overwrite")


class Checkpoints:
    def __init__(self, job: Job, pipeline: Pipeline):
        self.path = job.files.checkpoint
        self.fingerprint = fingerprint(job, job.recipe.px_per_cm)
        self._job = job
        self._pipeline = pipeline

    @cached_property
    def _identity(self) -> dict[str, str]:
        """All that must be the same for a run to continue."""
        identity = self.fingerprint | {"version of cprtrack": version("cprtrack")}
        if self._job.camera_fit is not None:
            identity["scale"] = str(self._job.layout.px_per_cm)
        if self._job.learns_model:
            identity["model"] = digest(to_bytes(self._job.model))
        return identity

    @cached_property
    def _scene_digest(self) -> str:
        """The scene is learned again by the run that continues, and the detector's state must fit it."""
        if not self._job.has_scene:
            return ""
        scene = self._job.required_scene
        return digest(
            b"".join(array.tobytes() for array in (scene.floor.background, *scene.skill.classifier))
        )

    def resume(self) -> tuple[int, Iterator[Frame]]:
        """Put the pipeline back as it was. Return the number of frames done, and the others."""
        try:
            with np.load(self.path, allow_pickle=False) as stored:
                state = dict(stored)
            require_same(self.path, json.loads(str(state["identity"])), self._identity)
            require_same(self.path, {SCENE: str(state.get("scene", ""))}, {SCENE: self._scene_digest})
            self._pipeline.restore(state)
            frames_done, last_index, last_time_s = state["position"].tolist()
        except _DAMAGED as error:
            raise ChangedError(
                f"{self.path}: cannot be resumed ({error}); run again without --resume"
            ) from None

        source = self._job.source
        if hasattr(source, "frames_from"):  # it can seek to a place shortly before
            frames = source.frames_from(int(last_index), last_time_s)
        else:
            frames = source.frames()
        return int(frames_done), dropwhile(lambda frame: frame.index <= last_index, frames)

    def saving(self, frames: Iterable[Frame], frames_done: int) -> Iterator[Frame]:
        """Pass the frames on. When the next is asked for, the last is done: that is the moment to save."""
        due_at = time.perf_counter() + INTERVAL_S
        previous_time_s = -np.inf
        for count, frame in enumerate(frames, frames_done + 1):
            yield frame
            now = time.perf_counter()
            # A seek finds a frame by its time, so that must differ from the time of the one before.
            if now >= due_at and frame.time_s > previous_time_s:
                self._save(count, frame)
                took_s = time.perf_counter() - now
                due_at = now + max(INTERVAL_S, took_s / MAX_SHARE_OF_TIME)
            previous_time_s = frame.time_s

    def _save(self, frames_done: int, last: Frame) -> None:
        arrays: dict[str, Any] = {
            "identity": json.dumps(self._identity),
            "scene": self._scene_digest,
            "position": np.array([frames_done, last.index, last.time_s]),
            **self._pipeline.state(),
        }
        content = io.BytesIO()
        np.savez(content, **arrays)
        write_whole(self.path, content.getvalue())
