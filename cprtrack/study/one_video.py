"""What a worker does with one video of a batch."""

from pathlib import Path

from cprtrack._util.files import relative_path
from cprtrack.errors import InputError
from cprtrack.results import roster
from cprtrack.study.outcomes import Outcome
from cprtrack.study.tasks import Task
from cprtrack.tracking.result import Summary
from cprtrack.tracking.run import track

WORKER_DIED = "its worker died; is it short of memory?"
NEEDS_A_LOOK = "needs a look"


def track_one(task: Task, folder: Path) -> Outcome:
    try:
        done = track(task.video, roster.poses_of(folder, task.name), resume=True, **task.settings)
    except Exception as error:  # whatever it is, the other videos go on
        message = str(error) if isinstance(error, InputError | OSError) else repr(error)
        return Outcome(task.name, "failed", message=f"{task.where}: {message}" if task.where else message)
    return Outcome(
        video=task.name,
        outcome=_outcome_of(done),
        frames=done.frames,
        found_percent=round(100 * done.found_rows / sum(done.rows.values()), 2),
        mean_confidence=done.confidence,
        identity_accuracy=done.identity_accuracy,
        message=NEEDS_A_LOOK if done.concerns else "",
        concerns=" ".join(done.concerns),
        learned=str(done.learned or ""),
        check_picture=relative_path(done.check_picture, folder) if done.check_picture else "",
    )


def _outcome_of(done: Summary) -> str:
    if not done.found_rows:
        return "empty"
    return "skipped" if done.skipped else "done"
