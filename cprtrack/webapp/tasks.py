"""The slow jobs, one at a time on a thread: training, tracking and the report.

A request starts a task and returns at once. The page then asks for its status until it ends.
"""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from cprtrack._util.handoff import start
from cprtrack.analysis.reporting.run import report
from cprtrack.errors import InputError
from cprtrack.labels.files import read_labels
from cprtrack.records import Poses
from cprtrack.results.files import ResultFiles, default_output
from cprtrack.tracking.job import HOW_TO_HELP
from cprtrack.tracking.recipe import Recipe
from cprtrack.tracking.run import track
from cprtrack.training.run import train
from cprtrack.webapp.label_store import LabelStore
from cprtrack.webapp.project import MODEL_FILE, RECIPE_FILE, Project
from cprtrack.webapp.review import result_path

HOW_TO_HELP_IN_APP = (
    "Under Set up, check the species and the number of animals, and draw the arena. "
    "If that does not help, label some frames and train"
)

log = logging.getLogger(__name__)


class TrackRequest(Struct):
    video: str
    use_model: bool = True  # the one trained from the labels, if there is one
    confirmed: bool = False  # whether the user has accepted the warnings


class ReportRequest(Struct):
    video: str
    result: str
    bin_s: Annotated[float, Meta(gt=0)] = 60
    point: str | None = None  # the point that decides whether an animal is in a zone; None for its centre


@dataclass
class Task:
    """The state of one slow job, as the page gets it."""

    name: str
    share: float | None = None  # done so far, from 0 to 1, where that is known
    running: bool = True
    stopping: bool = False
    error: str | None = None
    outcome: str | None = None  # the name of the file to show
    concerns: list[str] = field(default_factory=list)  # what went badly in tracking


class Tasks:
    """Runs one task at a time, and keeps the latest. `routes` passes the project to every call."""

    def __init__(self) -> None:
        self._latest = Task("", running=False)
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def status(self, project: Project) -> Task:
        return self._latest

    def stop(self, project: Project) -> None:
        """Ask the task to stop. Only tracking does so."""
        self._latest.stopping = True

    def close(self) -> None:
        """Wait for the task, since a thread that is in compiled code when Python exits aborts the process."""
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
            train(labels, project.app_path(MODEL_FILE), axis=store.plan.axis, overwrite=True)

        return self._begin("Training", work)

    def track(self, project: Project, request: TrackRequest) -> Task | dict[str, str]:
        """Start tracking, or return a question that the user has to confirm first."""
        video = project.video_path(request.video)
        output = project.require_inside(default_output(video))
        trained_model = project.app_path(MODEL_FILE)
        model = trained_model if request.use_model and trained_model.exists() else None
        warnings = _warnings_before_tracking(project, request.video, output, model)
        if warnings and not request.confirmed:
            return {"confirm": " ".join([*warnings, "Go on?"])}

        def work(task: Task) -> str:
            frame_count = len(project.reader(request.video).times_s)
            summary = track(
                video,
                output,
                model=model,
                pipeline=project.recipe_path,
                set_up=project.app_path(RECIPE_FILE),
                overwrite=True,
                writers=[_Progress(task, frame_count)],
            )
            task.concerns = summary.concerns
            return project.name_of(output)

        return self._begin("Tracking", work)

    def report(self, project: Project, request: ReportRequest) -> Task:
        result = result_path(project, request.result)
        video = project.video_path(request.video)

        def work(task: Task) -> str:
            page = project.require_inside(result.with_suffix(".report.html"))
            settings: dict[str, Any] = {"bin_s": request.bin_s, "point": request.point, "video": video}
            # Only the app's own result follows the set-up. A batch's trial keeps the scale from its sheet.
            if result == default_output(video):
                settings["set_up"] = project.recipe_path
            report(result, page, pipeline=project.recipe_path, overwrite=True, **settings)
            return project.name_of(page)

        return self._begin("Reporting", work)

    def _begin(self, name: str, work: Callable[[Task], str | None]) -> Task:
        with self._lock:
            if self._latest.running:
                raise InputError(f"{self._latest.name} is still going on")
            task = Task(name)
            self._latest = task
        self._thread = start(lambda: _run(task, work))
        return task


def _run(task: Task, work: Callable[[Task], str | None]) -> None:
    try:
        task.outcome = work(task)
    except Exception as error:
        task.error = str(error).replace(HOW_TO_HELP, HOW_TO_HELP_IN_APP) or repr(error)
        if not isinstance(error, InputError | OSError):
            raise  # this is a fault of ours, so its traceback should reach the terminal
    finally:
        task.running = False


def _warnings_before_tracking(project: Project, video: str, output: Path, model: Path | None) -> list[str]:
    recipe = project.recipe
    files = ResultFiles(output)
    warnings = []
    replaced = [path.name for path in _files_to_write(output, recipe, model) if path.exists()]
    if replaced:
        warnings.append(f"This replaces {', '.join(replaced)}.")
    if output.exists() and files.edits.exists():
        warnings.append("Its edits will be set aside.")
    if recipe.fps and project.reader(video).timed:
        warnings.append("The set-up's frame rate will replace this video's own times.")
    return warnings


def _files_to_write(output: Path, recipe: Recipe, model: Path | None) -> list[Path]:
    """What tracking will write. The record of a run that was stopped is left out, as it is no loss."""
    files = ResultFiles(output)
    paths = [output]
    if not files.record_is_unfinished():
        paths.append(files.record)
    paths.append(files.events)
    learns_a_model = model is None and recipe.model is None
    if learns_a_model:
        paths += [files.model, files.check_picture]
    if recipe.writers:
        paths.append(files.overlay)
    return paths


class _Progress:
    """A writer that tells a task how far tracking is, and stops it when asked."""

    def __init__(self, task: Task, frame_count: int):
        self._task = task
        self._frame_count = frame_count

    def write(self, poses: Poses) -> None:
        self._task.share = poses.frame / self._frame_count
        if self._task.stopping:
            raise InputError("stopped; any earlier result stands")

    def close(self, finished: bool) -> None:
        pass
