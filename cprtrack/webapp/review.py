"""What the review screen shows: a result's poses, its doubtful episodes, and its bouts and visits."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct

from cprtrack.analysis.doubts import Doubt, doubts
from cprtrack.analysis.reporting.request import Request
from cprtrack.analysis.reporting.section import section_of
from cprtrack.analysis.reporting.sheets import sheet_rows
from cprtrack.analysis.reporting.trials import trials_named
from cprtrack.errors import InputError
from cprtrack.records import Status
from cprtrack.results.edits import NetEffect, edits_path, net_effect, read_edits
from cprtrack.results.files import ResultFiles
from cprtrack.results.reader import rough_length_px
from cprtrack.results.table import TIME_PRECISION_S, Results, load
from cprtrack.study.sheet import SHEET_FILE
from cprtrack.webapp import handles
from cprtrack.webapp.catalogue import FileVersion
from cprtrack.webapp.placing import has_midline_points
from cprtrack.webapp.project import RECIPE_FILE, Project

MAX_TIMELINE_COLUMNS = 1000
MAX_DOUBTFUL_EPISODES = 200


class ResultRequest(Struct):
    result: str  # the pose CSV's path below the opened folder


class PosesRequest(ResultRequest):
    frame: int = 0


class BehaviourRequest(ResultRequest):
    animal: int = 0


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
    results = load_results(project, request.result)
    effect = net_effect(results.edits, results.frames, results.animals)
    episodes = _doubts_as_tracked(results.path, _versions_of(results.path))
    return {
        "version": version_of(results.path),
        "first": results.frames[0],
        "last": results.frames[-1],
        "arenas": results.arenas,  # of each animal
        "length_px": rough_length_px(results.record),  # NaN is sent as null
        "handle_count": len(handles.NAMES[results.body.name]),
        "points_follow_pose": has_midline_points(results),
        "has_headings": bool(results.table["heading_deg"].notna().any()),
        "wells": {name: well.outline() for name, well in results.found_wells.items()},
        "timelines": {arena: _timeline(results, arena) for arena in dict.fromkeys(results.arenas)},
        "doubts": [_after_edits(doubt, effect, results.frames[0]) for doubt in episodes],
        "edits": results.edits,
    }


def version_of(poses: Path) -> str:
    """It changes when the video is tracked again."""
    return str(poses.stat().st_mtime_ns)


def _after_edits(doubt: Doubt, effect: NetEffect, first_frame: int) -> dict[str, Any]:
    """The episodes are those of the tracker, so that an edit does not reorder the list."""
    sources = effect.source_animal[doubt.worst - first_frame]
    animals = np.flatnonzero(np.isin(sources, doubt.animals))
    rows = slice(doubt.first - first_frame, doubt.last - first_frame + 1)
    is_theirs = np.isin(effect.source_animal[rows], doubt.animals)
    is_settled = effect.checked[rows] | effect.wrong[rows]
    is_checked = bool((is_settled & is_theirs).any(axis=1).all())
    return vars(replace(doubt, animals=tuple(animals.tolist()))) | {"is_checked": is_checked}


def _timeline(results: Results, arena: str) -> np.ndarray:
    """The lowest confidence of the arena's animals in each of the timeline's columns."""
    confidence = results.column("confidence")[:, np.array(results.arenas) == arena]
    # An animal that is never seen would otherwise make every frame look doubtful.
    is_ever_seen = confidence.any(axis=0)
    confidence = confidence[:, is_ever_seen]
    frame_count = len(confidence)
    lowest = confidence.min(axis=1, initial=1) if is_ever_seen.any() else np.zeros(frame_count)
    column_count = min(MAX_TIMELINE_COLUMNS, frame_count)
    column_starts = np.linspace(0, frame_count, column_count, endpoint=False).astype(int)
    return np.minimum.reduceat(lowest, column_starts)


def poses_of_frame(project: Project, request: PosesRequest) -> list[dict[str, Any]]:
    """What to draw for each animal; nothing for a frame outside the tracked part of the video."""
    results = load_results(project, request.result)
    first_frame = results.frames[0]
    if not first_frame <= request.frame <= results.frames[-1]:
        return []
    poses = results.at(request.frame)
    assert poses.points is not None
    is_wrong = np.zeros(results.animals, bool)
    if results.marked_wrong is not None:
        is_wrong = results.marked_wrong[request.frame - first_frame]
    all_handles = handles.handles_of(results.body, poses.poses)
    return [
        {
            "animal": animal,
            "status": "marked as wrong" if is_wrong[animal] else Status(poses.status[animal]).name.lower(),
            "confidence": poses.confidence[animal],
            "centre": None if np.isnan(pose[0]) else pose[:2],
            "handles": None if np.isnan(pose).any() else all_handles[animal],
            "points": [_point(*point) for point in poses.points[animal]] if results.point_names else [],
        }
        for animal, pose in enumerate(poses.poses)
    ]


def _point(x: float, y: float, confidence: float) -> dict[str, Any] | None:
    return None if np.isnan(x) else {"place": (x, y), "confidence": confidence}


def behaviour(project: Project, request: BehaviourRequest) -> dict[str, Any]:
    """One animal's visits and bouts as the report has them: each name's spans of frames."""
    results = load_results(project, request.result)
    sources = (results.path, edits_path(results.path), *map(project.app_path, (RECIPE_FILE, SHEET_FILE)))
    tables = _measured(project, request.result, tuple(map(_version_if_any, sources)))
    return {
        title: _spans(results, tables.get(title), column, request.animal)
        for title, column in (("visits", "zone"), ("bouts", "behaviour"))
    }


@lru_cache(1)
def _measured(project: Project, result: str, versions: object) -> dict[str, pd.DataFrame]:
    results = load_results(project, result)
    sheet = project.app_path(SHEET_FILE)
    rows, _ = sheet_rows(trials_named([results.path]), sheet if sheet.exists() else None)
    request = Request.of(project.recipe_path, {}).with_row(rows[results.path])
    return section_of(results, request).tables


def _spans(results: Results, table: pd.DataFrame | None, column: str, animal: int) -> list[tuple[str, Any]]:
    if table is None:
        return []
    spans = []
    for name, own in table[table["animal"] == animal].groupby(column, sort=False):
        times_s = own[["start_s", "end_s"]].to_numpy(float) - TIME_PRECISION_S
        firsts_and_stops = results.frames[0] + np.searchsorted(results.times_s, times_s)
        spans.append((name, firsts_and_stops - (0, 1)))
    return spans


def load_results(project: Project, name: str) -> Results:
    """The result with its edits applied. Each of the two files is read again only when it has changed."""
    path = result_path(project, name)
    return _with_edits(path, _versions_of(path), _version_if_any(edits_path(path)))


def forget_edits() -> None:
    """Call this after a change, since a file's time may be too coarse to show it."""
    _with_edits.cache_clear()
    _measured.cache_clear()


def _version_if_any(path: Path) -> FileVersion | None:
    return FileVersion.of(path) if path.exists() else None


def _versions_of(poses: Path) -> object:
    return FileVersion.of(poses), _version_if_any(ResultFiles(poses).record)


@lru_cache(1)
def _with_edits(path: Path, versions: object, edits_version: FileVersion | None) -> Results:
    return _as_tracked(path, versions).edited(read_edits(path))


@lru_cache(1)
def _as_tracked(path: Path, versions: object) -> Results:
    return load(path, edits=False)


@lru_cache(1)
def _doubts_as_tracked(path: Path, versions: object) -> list[Doubt]:
    return doubts(_as_tracked(path, versions), MAX_DOUBTFUL_EPISODES)
