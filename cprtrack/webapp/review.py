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
from cprtrack.webapp.frames import VideoRequest
from cprtrack.webapp.project import Project

MAX_TIMELINE_COLUMNS = 1000  # the width of the timeline's canvas in index.html
MAX_DOUBTFUL_EPISODES = 200


class ResultRequest(Struct):
    result: str  # the pose CSV's path below the opened folder


class PosesRequest(ResultRequest):
    frame: int = 0


class CorrectionRequest(ResultRequest):
    add: Edit | None = None
    undo: Edit | None = None  # it must be the latest edit


def list_results(project: Project, request: VideoRequest) -> list[str]:
    """The names of the video's finished results, newest first."""
    video = project.video_path(request.video).resolve()
    paths = []
    for path in pose_files_in(project.root):
        if project.contains(path) and _is_finished_result_of(video, path):
            paths.append(path)
    paths.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    return [project.name_of(path) for path in paths]


def _is_finished_result_of(video: Path, result: Path) -> bool:
    """The video's content must match too, since another video may have taken its name."""
    record = read_record(result)
    names_the_video = any(place.resolve() == video for place in video_places(result, record))
    return names_the_video and bool(record.get("finished")) and is_video_of(record, video)


def result_path(project: Project, name: str) -> Path:
    """The path of a pose CSV. Neither it nor its side files may lead out of the opened folder."""
    path = project.root / name
    if path.suffix != ".csv" or not project.has_file(name):
        raise InputError(f"{name}: no such result in the opened folder")
    files = ResultFiles(path)
    for side_file in (files.record, files.events, files.edits):
        project.require_inside(side_file)
    return path


def overview(project: Project, request: ResultRequest) -> dict[str, Any]:
    results = _load_results(project, request.result)
    return {
        "first": results.frames[0],
        "last": results.frames[-1],
        "animals": results.animals,
        "points": [unguarded(name) for name in results.point_names],
        "has_headings": bool(results.table["heading_deg"].notna().any()),
        "wells": {name: well.outline() for name, well in results.found_wells.items()},
        "timeline": _timeline(results),
        "doubts": doubts(results, MAX_DOUBTFUL_EPISODES),
        "edits": results.edits,
    }


def _timeline(results: Results) -> np.ndarray:
    """The lowest confidence of any animal in each of the timeline's columns."""
    # An animal that is never seen, as in an empty well, would otherwise make every frame look doubtful.
    is_ever_seen = ~results.has_status("absent").all(axis=0)
    confidence = results.array("confidence")[:, is_ever_seen, 0]  # (frames, animals)
    frame_count = len(confidence)
    lowest = confidence.min(axis=1, initial=1) if is_ever_seen.any() else np.zeros(frame_count)
    column_count = min(MAX_TIMELINE_COLUMNS, frame_count)
    column_starts = np.linspace(0, frame_count, column_count, endpoint=False).astype(int)
    return np.minimum.reduceat(lowest, column_starts)


def poses_of_frame(project: Project, request: PosesRequest) -> list[dict[str, Any]]:
    """What to draw for each animal; nothing for a frame outside the tracked part of the video."""
    results = _load_results(project, request.result)
    frame_column = results.table["frame"]
    if not frame_column.iat[0] <= request.frame <= frame_column.iat[-1]:
        return []
    poses = results.at(request.frame)
    assert poses.points is not None
    return [
        {
            "animal": animal,
            "status": Status(poses.status[animal]).name.lower(),
            "confidence": poses.confidence[animal],
            "centre": pose[:2],
            "line": None if np.isnan(pose).any() else results.body.midline(pose),
            "width": np.exp(pose[LOG_LENGTH] + pose[LOG_ASPECT]),
            "points": poses.points[animal],
        }
        for animal, pose in enumerate(poses.poses)
    ]


def correct(project: Project, request: CorrectionRequest) -> dict[str, Any]:
    """Add an edit or undo the latest, and return the new overview."""
    path = result_path(project, request.result)
    with project.locked():
        edits = read_edits(path)
        if request.undo:
            if not edits or edits[-1] != request.undo:
                raise InputError("another tab has edited this result since; reload this page")
            edits.pop()
        if request.add:
            highest_animal = max(request.add.animals)
            if highest_animal >= _load_results(project, request.result).animals:
                raise InputError(f"there is no animal {highest_animal}")
            edits.append(request.add)
        write_edits(path, edits)
        _cached_with_edits.cache_clear()  # a file's time may be too coarse to show the change
    return overview(project, request)


def _load_results(project: Project, name: str) -> Results:
    """The result with its edits applied. Each of the two files is read again only when it has changed."""
    path = result_path(project, name)
    return _cached_with_edits(path, _modified_ns(path), _modified_ns(edits_path(path)))


def _modified_ns(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


@lru_cache(1)
def _cached_with_edits(path: Path, modified_ns: int, edits_modified_ns: int) -> Results:
    return _cached_without_edits(path, modified_ns).edited(read_edits(path))


@lru_cache(1)
def _cached_without_edits(path: Path, modified_ns: int) -> Results:
    return load(path, edits=False)
