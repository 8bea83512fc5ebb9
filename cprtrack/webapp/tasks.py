"""The slow jobs, one at a time on a thread: training, tracking and the report."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from cprtrack._util.handoff import start
from cprtrack.analysis.reporting.run import report
from cprtrack.errors import InputError
from cprtrack.labels.files import read_labels
from cprtrack.records import Poses
from cprtrack.results.files import ResultFiles, default_output
from cprtrack.tracking.run import track
from cprtrack.training.run import train
from cprtrack.webapp.label_store import LabelStore
from cprtrack.webapp.project import RECIPE_FILE, Project
from cprtrack.webapp.review import result_path

log = logging.getLogger(__name__)


class Tracking(Struct):
    video: str
    use_model: bool = True  # the one trained from the labels, if there is one
    confirmed: bool = False


class Reporting(Struct):
    video: str
    result: str
    bin_s: Annotated[float, Meta(gt=0)] = 60
    point: str | None = None


@dataclass
class Task:
    name: str
    share: float | None = None  # done so far, where that is known
    running: bool = True
    stopping: bool = False
    error: str | None = None
    outcome: Any = None


class _Progress:
    """A writer that tells a task how far tracking is, and stops it when asked."""

    def __init__(self, task: Task, frames: int):
        self._task, self._frames = task, frames

    def write(self, poses: Poses) -> None:
        self._task.share = poses.frame / self._frames
        if self._task.stopping:
            raise InputError("stopped; any earlier result stands")

    def close(self, finished: bool) -> None:
        pass


class Tasks:
    def __init__(self) -> None:
        self._latest, self._lock = Task("", running=False), threading.Lock()
        self._thread: threading.Thread | None = None

    def status(self, project: Project) -> Task:
        return self._latest

    def stop(self, project: Project) -> None:
        self._latest.stopping = True

    def close(self) -> None:
        """A thread that is still in compiled code when Python exits aborts the process."""
        self._latest.stopping = True
        if self._latest.running:
            log.info(f"Waiting for {self._latest.name.lower()} to end.")
        if self._thread is not None:
            self._thread.join()

    def train(self, project: Project) -> Task:
        def work(task: Task) -> None:
            with project.locked():
                store = LabelStore(project)
                if store.plan is None or not store.files():
                    raise InputError("label some frames first")
                labels = read_labels(store.files())
            train(labels, project.own("model.npz"), axis=store.plan.axis, overwrite=True)

        return self._begin("Training", work)

    def track(self, project: Project, wanted: Tracking) -> Task | dict[str, str]:
        video, model = project.video(wanted.video), project.own("model.npz")
        output = project.inside(default_output(video))
        name = output.relative_to(project.root).as_posix()
        files = ResultFiles(output)
        chosen = model if wanted.use_model and model.exists() else None
        written = {
            output: True,
            files.record: not files.record_is_unfinished(),
            files.events: True,
            files.model: chosen is None and project.recipe.model is None,
            files.overlay: bool(project.recipe.writers),
        }
        replaced = [path for path, is_written in written.items() if is_written and path.exists()]
        doubts = {
            f"This replaces {', '.join(path.name for path in replaced)}.": bool(replaced),
            "Its edits will be set aside.": output.exists() and files.edits.exists(),
            "The set-up's frame rate will replace this video's own times.": project.recipe.fps
            and project.reader(wanted.video).timed,
        }
        if any(doubts.values()) and not wanted.confirmed:
            return {"confirm": " ".join([*(text for text, holds in doubts.items() if holds), "Go on?"])}

        def work(task: Task) -> str:
            progress = _Progress(task, len(project.reader(wanted.video).times_s))
            track(
                video,
                output,
                model=chosen,
                pipeline=project.recipe_path,
                set_up=project.own(RECIPE_FILE),
                overwrite=True,
                writers=[progress],
            )
            return name

        return self._begin("Tracking", work)

    def report(self, project: Project, wanted: Reporting) -> Task:
        poses, video = result_path(project, wanted.result), project.video(wanted.video)

        def work(task: Task) -> str:
            page: Path = project.inside(poses.with_suffix(".report.html"))
            settings: dict[str, Any] = {"bin_s": wanted.bin_s, "point": wanted.point, "video": video}
            if poses == default_output(video):  # a batch's trial keeps the scale that its sheet gave it
                settings["set_up"] = project.recipe_path
            report(poses, page, pipeline=project.recipe_path, overwrite=True, **settings)
            return page.relative_to(project.root).as_posix()

        return self._begin("Reporting", work)

    def _begin(self, name: str, work: Callable[[Task], Any]) -> Task:
        with self._lock:
            if self._latest.running:
                raise InputError(f"{self._latest.name} is still going on")
            task = self._latest = Task(name)

        def run() -> None:
            try:
                task.outcome = work(task)
            except Exception as error:
                task.error = str(error) or repr(error)
                if not isinstance(error, InputError | OSError):
                    raise
            finally:
                task.running = False

        self._thread = start(run)
        return task
