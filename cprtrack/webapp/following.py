"""Let a video's row, labels and results follow it when it is moved or renamed."""

import threading
from functools import partial
from pathlib import Path

from cprtrack._util.files import relative_path
from cprtrack.analysis.reporting.trials import finished_results_in
from cprtrack.results.files import Record, ResultFiles, set_up_of, write_record
from cprtrack.results.videos import stored_fingerprint, video_places
from cprtrack.study.sheet import SHEET_FILE, Cell, Sheet
from cprtrack.webapp.label_folder import label_folder_of
from cprtrack.webapp.project import Project

type Results = dict[Path, Record]  # by the pose CSV. The one that counts comes first.

_one_at_a_time = threading.Lock()


def refresh(project: Project) -> dict[str, Results]:
    """Look through the folder again. Return the results by video, even of videos that are gone."""
    with _one_at_a_time:
        project.list_videos()
        project.catalogue.update(project.videos, partial(_follow_in_set_up, project))
        project.catalogue.save()
        label_folder_of(project).follow_moves()
        return _results_by_video(project)


def _follow_in_set_up(project: Project, moves: dict[str, str]) -> None:
    if not moves or not project.app_path().exists():
        return
    with project.locked():
        drawn_on = project.recipe.drawn_on
        if drawn_on and (moved := moves.get(project.name_or_path_of(Path(drawn_on)))):
            project.change_recipe({"drawn_on": relative_path(project.root / moved, project.app_path())})
        sheet = Sheet(project.app_path(SHEET_FILE), project.root)
        if not sheet.videos:
            return
        sheet.rename(moves)
        new_paths = {sheet.as_written(old): sheet.as_written(new) for old, new in moves.items()}
        for video in sheet.videos:
            if new_path := new_paths.get(sheet.row(video).get("drawn_on", "")):
                sheet.set(Cell(video, "drawn_on"), new_path)
        sheet.save()


def _results_by_video(project: Project) -> dict[str, Results]:
    """A video's content must match too, since another video may have taken its name."""
    by_video: dict[str, Results] = {}
    parted = []  # from their videos
    for path, record in finished_results_in(project.root).items():
        names = [project.name_or_path_of(place) for place in video_places(path, record)]
        if not names or not project.contains(path):
            continue
        record = _with_set_up(project, path, record)
        fingerprint = stored_fingerprint(record)
        for name in names:
            if name in project.videos and (not fingerprint or project.catalogue.holds(name, fingerprint)):
                by_video.setdefault(name, {})[path] = record
                break
        else:
            parted.append((path, record, names[0]))

    taken = set(by_video)
    for path, record, old_name in parted:
        is_gone = not (project.root / old_name).exists()
        may_have_moved = is_gone or old_name in project.videos  # and not a video that lies elsewhere
        moved = project.catalogue.find(old_name, stored_fingerprint(record) or "", taken)
        if moved is not None and may_have_moved:
            by_video.setdefault(moved, {})[path] = _relinked(path, record, project.videos[moved])
        elif is_gone:
            by_video.setdefault(old_name, {})[path] = record
    return by_video


def _with_set_up(project: Project, poses: Path, record: Record) -> Record:
    """A result that was moved to a folder at another depth has lost the way to its set-up."""
    set_up = set_up_of(poses, record)
    if set_up is None or set_up.exists() or project.recipe_path is None:
        return record
    record = record | {"set_up": relative_path(project.recipe_path, poses.parent)}
    write_record(ResultFiles(poses).record, record)
    return record


def _relinked(poses: Path, record: Record, video: Path) -> Record:
    """The record is saved with the video's new place, so that the commands find it too."""
    record = record | {"input_path": str(video), "input_from_here": relative_path(video, poses.parent)}
    write_record(ResultFiles(poses).record, record)
    return record
