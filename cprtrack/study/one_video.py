"""What a worker does with one video of a batch."""

from pathlib import Path

from cprtrack.errors import InputError
from cprtrack.results import roster
from cprtrack.study.outcomes import Outcome
from cprtrack.study.tasks import Task
from cprtrack.tracking.run import track

WORKER_DIED = "its worker died; is it short of memory?"


def track_one(task: Task, folder: Path) -> Outcome:
    try:
        done = track(task.video, roster.poses_of(folder, task.name), resume=True, **task.settings)
    except Exception as error:  # whatever it is, the other videos go on
        message = str(error) if isinstance(error, InputError | OSError) else repr(error)
        return Outcome(task.name, "failed", message=message)
    found_rows = done.rows.get("tracked", 0) + done.rows.get("contact", 0)
    return Outcome(
        video=task.name,
        outcome="skipped" if done.skipped else "done",
        frames=done.frames,
        found_percent=round(100 * found_rows / sum(done.rows.values()), 2),
        mean_confidence=done.confidence,
    )
