"""Where each video of the cohort stands."""

from dataclasses import dataclass, field
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import Any

from cprtrack.errors import InputError
from cprtrack.results.concerns import NOTHING_TRACKED
from cprtrack.results.edits import has_edits
from cprtrack.results.files import POSES_ENDING, Record, ResultFiles, default_output, record_if_ours
from cprtrack.sources.fingerprint import fingerprint_of
from cprtrack.study.tasks import Task, with_shared_settings
from cprtrack.tracking.checkpoints import has_other_settings
from cprtrack.tracking.layout import ARENA_KEYS, keys_that_follow
from cprtrack.tracking.result import count_found
from cprtrack.tracking.settings import Settings, read_settings
from cprtrack.webapp import models
from cprtrack.webapp.following import refresh
from cprtrack.webapp.project import Project
from cprtrack.webapp.wording import in_app_words


@dataclass
class Standing:
    video: str
    state: str = "new"  # or stopped, done, doubtful or failed. The queue tells which are running or waiting.
    notes: list[str] = field(default_factory=list)  # why it is doubtful, or has failed
    results: list[str] = field(default_factory=list)  # the one that counts comes first
    is_outdated: bool = False  # whether tracking it again would give other poses
    is_reviewed: bool = False
    is_gone: bool = False  # then it has only a result
    found_percent: float | None = None

    @property
    def needs_tracking(self) -> bool:
        return not self.is_gone and (self.is_outdated or self.state in ("new", "stopped", "failed"))


def shared_settings(project: Project) -> dict[str, Any]:
    """What `batch` would be given for the whole sheet."""
    model = None if models.is_to_be_learned(project) else models.model_path(project)
    return {"pipeline": project.recipe_path, "model": model}


def settings_of(project: Project, video: str) -> dict[str, Any]:
    """The keywords with which the video is tracked."""
    return shared_settings(project) | project.sheet().settings_of(video)


def standings(project: Project, stopped: list[str], failures: dict[str, str]) -> list[Standing]:
    """`stopped` and `failures` are the queue's."""
    results_by_video = refresh(project)
    tasks = project.sheet().tasks()
    judge = _Judge(project)
    found = []
    for video in project.videos | results_by_video:
        standing = Standing(video, is_gone=video not in project.videos)
        if results := results_by_video.get(video):
            poses, record = next(iter(results.items()))
            _note_result(standing, poses, record)
            standing.results = [project.name_of(path) for path in results]
            standing.is_outdated = not standing.is_gone and judge.is_outdated(tasks[video], poses, record)
        if video in failures:
            standing.state = "failed"
            standing.notes = [failures[video]]
        elif video in stopped:
            standing.state = "stopped"
        found.append(standing)
    return found


def outputs_of(project: Project, videos: list[Standing], waiting: dict[str, str]) -> dict[str, Path]:
    """Where to track each video: never to the file of another, even of one that is still `waiting`."""
    outputs = {}
    taken = {output.casefold() for output in waiting.values()}
    for standing in videos:
        name = waiting.get(standing.video) or _output_of(project, standing, taken)
        outputs[standing.video] = project.require_inside(project.root / name)
        taken.add(name.casefold())
    return outputs


def _output_of(project: Project, standing: Standing, taken: set[str]) -> str:
    for result in standing.results:
        if "set_up" in record_if_ours(ResultFiles(project.root / result).record):
            return result
    usual = project.name_of(default_output(project.video_path(standing.video)))
    numbered = (f"{standing.video}.{number}{POSES_ENDING}" for number in count(2))
    names = chain([usual, f"{standing.video}{POSES_ENDING}"], numbered)

    def is_free(name: str) -> bool:
        return name.casefold() not in taken and (
            name in standing.results or not (project.root / name).exists()
        )

    return next(filter(is_free, names))


def _note_result(standing: Standing, poses: Path, record: Record) -> None:
    rows = record.get("rows", {})
    found_rows = count_found(rows)
    standing.notes = [in_app_words(concern) for concern in record.get("concerns", [])]
    standing.state = "doubtful" if standing.notes else "done"
    standing.is_reviewed = has_edits(poses)
    if rows:
        standing.found_percent = 100 * found_rows / sum(rows.values())
    if rows and not found_rows:
        standing.state = "failed"
        standing.notes = standing.notes or [NOTHING_TRACKED]


class _Judge:
    """Tells whether the set-up has changed under a result. Those of the commands keep their own settings."""

    def __init__(self, project: Project):
        self._shared = shared_settings(project)
        self._settings = cache(lambda items: read_settings(**dict(items)))  # most videos have the same
        self._fingerprint_of = cache(fingerprint_of)

    def is_outdated(self, task: Task, poses: Path, record: Record) -> bool:
        if "set_up" not in record:
            return False
        keywords = with_shared_settings(task, self._shared).settings
        try:
            settings = self._settings(tuple(keywords.items()))
            has_same_model = models.was_tracked_with(keywords["model"], poses, record)
            return not has_same_model or has_other_settings(record, settings) or self._moves(record, settings)
        except InputError:  # tracking it will tell what is wrong
            return True

    def _moves(self, record: Record, settings: Settings) -> bool:
        """Whether its arenas now follow from another video than they did."""
        if not {*ARENA_KEYS, "holes"} & set(keys_that_follow(settings.recipe)):
            return False
        then = (record.get("camera_fit") or {}).get("fingerprint")
        drawn_on = settings.recipe.drawn_on
        if not drawn_on:
            return then is not None
        return Path(drawn_on).exists() and then != self._fingerprint_of(Path(drawn_on))
