"""Decide which results of a folder are its trials, and say why each of the others is not counted."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas
from cprtrack.results import roster
from cprtrack.results.files import Record, ResultFiles, is_partial, pose_files_in, read_record
from cprtrack.results.videos import stored_fingerprint, video_of, video_places, video_was_replaced
from cprtrack.sources.listing import videos_in

REPLACED = "another video has taken its video's name since it was tracked"
WITHDRAWN = "a later batch no longer lists this trial"


@dataclass(frozen=True)
class Trial:
    path: Path  # its pose CSV, whether or not that exists; or a video that has no result
    left_out: str = ""  # why it is not counted


@dataclass(frozen=True)
class _Result:
    path: Path
    record: Record
    video: Path | None  # where it is, or was
    batch: Path | None  # the folder of the batch that lists it


def trials_in(folder: Path) -> list[Trial]:
    """Every trial that the folder tree has, or should have."""
    listed = _listed_by_batches(folder)
    found = pose_files_in(folder)
    reasons: dict[Path, str] = {}
    results: list[_Result] = []
    videos = {batch / entry.video for batch, entry in listed.values() if entry.video}
    for path in sorted({*listed, *(ResultFiles.of(path).poses for path in found)}):
        batch, entry = listed.get(path, (None, None))
        try:
            record = read_record(path) if path.exists() else ResultFiles(path).unfinished_record()
        except InputError as error:
            reasons[path] = str(error)
            continue
        places = video_places(path, record)
        videos.update(places)
        if entry is not None and entry.state == "withdrawn" and not path.exists():
            continue
        reasons[path] = _reason_against(path, record, entry)
        if reasons[path]:
            continue
        video = video_of(path, record)
        if video is None and video_was_replaced(path, record):
            reasons[path] = REPLACED
            continue
        video = video or next(iter(places), None)
        results.append(_Result(path, record, video and video.resolve(), batch))
    reasons |= _repeats(_following_renames(results))
    videos = {video.resolve() for video in videos}
    for video in videos_in(folder):
        if video.resolve() not in videos and not is_partial(video):
            reasons[video] = "this video has no result in the folder"
    return [Trial(path, reason) for path, reason in reasons.items()]


def _listed_by_batches(folder: Path) -> dict[Path, tuple[Path, roster.Entry]]:
    """Each pose CSV that a batch should have made in the folder, with the batch's own folder and entry."""
    below = {path.parent for name in (roster.ROSTER, roster.TABLE) for path in folder.rglob(name)}
    listed = {}
    for batch in (*reversed(folder.parents), *sorted(below)):
        for name, entry in roster.read_roster(batch).items():
            if (path := roster.poses_of(batch, name)).is_relative_to(folder):
                listed[path] = batch, entry
    return listed


def _reason_against(path: Path, record: Record, entry: roster.Entry | None) -> str:
    if entry is not None and entry.state == "withdrawn":
        return WITHDRAWN
    if entry is not None and entry.state == "failed":
        return f"it failed: {entry.message}"
    if entry is not None and entry.state == "waiting":
        return "its batch has not finished it; run the batch again"
    if not path.exists():
        return "its run did not finish" if entry is None else "its pose CSV is gone"
    if not record.get("finished") and entry is None:
        return "it has no record of a finished run"
    return ""


def _following_renames(results: list[_Result]) -> list[_Result]:
    """A video that is gone may have been renamed and tracked again. Its first result is then of that one."""

    def fingerprint(result: _Result) -> str | None:
        return stored_fingerprint(result.record)

    def has_video(result: _Result) -> bool:
        return result.video is not None and result.video.exists()

    now_at = {fingerprint(own): own.video for own in results if has_video(own) and fingerprint(own)}
    return [
        replace(result, video=now_at[fingerprint(result)], batch=None)
        if not has_video(result) and fingerprint(result) in now_at
        else result
        for result in results
    ]


def _repeats(results: list[_Result]) -> dict[Path, str]:
    """Of two results of one trial, a batch's counts, and otherwise the newer."""
    counted: dict[Path, list[_Result]] = {}
    reasons = {}
    for result in sorted(results, key=lambda own: (own.batch is None, -own.path.stat().st_mtime)):
        if result.video is None:
            continue
        of_video = counted.setdefault(result.video, [])
        if twin := next((other for other in of_video if _same_trial(result, other)), None):
            reasons[result.path] = f"the same part of its video is counted from {twin.path.name}"
        elif any(_was_relisted(result, other) for other in of_video):
            reasons[result.path] = WITHDRAWN
        else:
            of_video.append(result)
    return reasons


def _was_relisted(result: _Result, counted: _Result) -> bool:
    """The first release kept no list of earlier trials, so they are known by the names that it gave them."""
    if result.batch is not None or counted.batch is None or result.video is None:
        return False
    return result.path.parent == counted.path.parent and result.path.name.startswith(result.video.name)


def _same_trial(result: _Result, counted: _Result) -> bool:
    """For two results of one video."""
    if counted.batch is not None and result.batch == counted.batch:
        return False  # a sheet may list trials that overlap
    settings = [own.record.get("settings", {}) for own in (result, counted)]
    start_s = max(own.get("start_s") or 0 for own in settings)
    end_s = min(own.get("end_s") or np.inf for own in settings)
    return start_s < end_s and _share_a_place(*map(_arenas, settings))


def _arenas(settings: Record) -> Arenas:
    shapes = settings.get("arena", ()), (), settings.get("regions", ()), settings.get("wells")
    return Arenas.parse(*shapes) or Arenas()


def _share_a_place(first: Arenas, second: Arenas) -> bool:
    """Two boxes under one camera are two trials, even where their outlines touch."""
    if not first.shapes or not second.shapes:
        return True
    for own, other in ((first, second), (second, first)):
        x, y = np.array([shape.outline().mean(axis=0) for shape in own.shapes]).T
        if any(shape.contains(x, y).any() for shape in other.shapes):
            return True
    return False
