"""The slow jobs, one at a time on a thread: training, tracking and the report."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from cprtrack.errors import InputError
from cprtrack.labels.files import read_labels
from cprtrack.outputs import default_output
from cprtrack.records import Poses
from cprtrack.reporting.run import report
from cprtrack.results.edits import edits_path
from cprtrack.threads import start
from cprtrack.tracking import track
from cprtrack.training import train
from cprtrack.webapp.label_store import LabelStore
from cprtrack.webapp.project import Project
from cprtrack.webapp.review import result_path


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

    def status(self, project: Project) -> Task:
        return self._latest

    def stop(self, project: Project) -> None:
        self._latest.stopping = True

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
        doubts = {
            f"This replaces {name}.": output.exists(),
            "Its edits will be set aside.": output.exists() and edits_path(output).exists(),
            "The set-up's frame rate will replace this video's own times.": project.recipe.fps
            and project.reader(wanted.video).timed,
        }
        if any(doubts.values()) and not wanted.confirmed:
            return {"confirm": " ".join([*(text for text, holds in doubts.items() if holds), "Go on?"])}

        def work(task: Task) -> str:
            progress = _Progress(task, len(project.reader(wanted.video).times_s))
            chosen = model if wanted.use_model and model.exists() else None
            track(
                video, output, model=chosen, pipeline=project.recipe_path, overwrite=True, writers=[progress]
            )
            return name

        return self._begin("Tracking", work)

    def report(self, project: Project, wanted: Reporting) -> Task:
        poses, video = result_path(project, wanted.result), project.video(wanted.video)

        def work(task: Task) -> str:
            page: Path = project.inside(poses.with_suffix(".report.html"))
            settings: dict[str, Any] = {"bin_s": wanted.bin_s, "point": wanted.point, "video": video}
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

        start(run)
        return task
