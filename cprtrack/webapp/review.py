"""The review screen's requests: a video's results, their doubtful episodes, and edits."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from cprtrack._util.text import unguarded
from cprtrack.analysis.doubts import doubts
from cprtrack.errors import InputError
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.records import Status
from cprtrack.results.edits import Edit, edits_path, read_edits, write_edits
from cprtrack.results.files import ResultFiles, pose_files_in, read_record
from cprtrack.results.table import Results, load
from cprtrack.results.videos import is_video_of, video_places
from cprtrack.webapp.project import Project
from cprtrack.webapp.setup import At

TIMELINE = 1000  # columns
EPISODES = 200


class Of(Struct):
    result: str  # its path below the opened folder
    frame: int = 0


class Correction(Struct):
    result: str
    add: Edit | None = None
    undo: Edit | None = None  # the latest


def results_of(project: Project, at: At) -> list[str]:
    """The finished ones of this very video, newest first."""
    video = project.video(at.video).resolve()
    own = []
    for path in filter(project.contains, pose_files_in(project.root)):
        record = read_record(path)
        here = any(place.resolve() == video for place in video_places(path, record))
        if here and record.get("finished") and is_video_of(record, video):
            own.append(path)
    own.sort(key=lambda path: -path.stat().st_mtime)
    return [path.relative_to(project.root).as_posix() for path in own]


def result_path(project: Project, name: str) -> Path:
    path = project.root / name
    if path.suffix != ".csv" or "\0" in name or not project.inside(path).is_file():
        raise InputError(f"{name}: no such result in the opened folder")
    files = ResultFiles(path)
    for file in (files.record, files.events, files.edits):
        project.inside(file)
    return path


def _results(project: Project, name: str) -> Results:
    path = result_path(project, name)
    return _edited(
        path, *(file.stat().st_mtime_ns if file.exists() else 0 for file in (path, edits_path(path)))
    )


@lru_cache(1)
def _raw(path: Path, version: int) -> Results:
    return load(path, edits=False)


@lru_cache(1)
def _edited(path: Path, version: int, edits_version: int) -> Results:
    return _raw(path, version).edited(read_edits(path))


def overview(project: Project, of: Of) -> dict[str, Any]:
    results = _results(project, of.result)
    confidence = results.array("confidence")[..., 0]
    confidence = confidence[:, ~results.has_status("absent").all(axis=0)]  # an empty well is no doubt
    least = confidence.min(axis=1, initial=1 if confidence.size else 0)
    columns = np.linspace(0, len(least), min(TIMELINE, len(least)), endpoint=False).astype(int)
    return {
        "first": results.frames[0],
        "last": results.frames[-1],
        "animals": results.animals,
        "points": [unguarded(name) for name in results.point_names],
        "timeline": np.minimum.reduceat(least, columns),
        "doubts": doubts(results, EPISODES),
        "edits": results.edits,
    }


def of_frame(project: Project, of: Of) -> list[dict[str, Any]]:
    results = _results(project, of.result)
    if not results.table["frame"].iat[0] <= of.frame <= results.table["frame"].iat[-1]:
        return []
    poses = results.at(of.frame)
    assert poses.points is not None
    return [
        {
            "animal": animal,
            "status": Status(poses.status[animal]).name.lower(),
            "confidence": poses.confidence[animal],
            "line": results.body.midline(pose),
            "width": np.exp(pose[LOG_LENGTH] + pose[LOG_ASPECT]),
            "points": poses.points[animal],
        }
        for animal, pose in enumerate(poses.poses)
    ]


def correct(project: Project, wanted: Correction) -> dict[str, Any]:
    path = result_path(project, wanted.result)
    with project.locked():
        edits = read_edits(path)
        if wanted.undo:
            if edits[-1:] != [wanted.undo]:
                raise InputError("another tab has edited this result since; reload this page")
            edits.pop()
        if wanted.add:
            if max(wanted.add.animals) >= _results(project, wanted.result).animals:
                raise InputError(f"there is no animal {max(wanted.add.animals)}")
            edits.append(wanted.add)
        write_edits(path, edits)
        _edited.cache_clear()  # a file's time may be too coarse to show the change
    return overview(project, Of(wanted.result))
