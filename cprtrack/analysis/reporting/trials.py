"""Decide which results of a folder are its trials, and say why each of the others is not counted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, named_shapes
from cprtrack.results import roster
from cprtrack.results.files import (
    Record,
    ResultFiles,
    is_partial,
    pose_files_in,
    read_record,
    record_if_ours,
    set_up_of,
)
from cprtrack.results.videos import stored_fingerprint, video_of, video_places, video_was_replaced
from cprtrack.sources.listing import videos_in

REPLACED = "another video has taken its video's name since it was tracked"
WITHDRAWN = "a later batch no longer lists this trial"


@dataclass(frozen=True)
class Trial:
    path: Path  # its pose CSV, whether or not that exists; or a video that has no result
    left_out: str = ""  # why it is not counted
    listing: Listing | None = None  # by a batch
    video: Path | None = None  # where it is, or was
    set_up: Path | None = None  # the recipe that its reports follow

    @property
    def should_count(self) -> bool:
        """Whether a batch still lists it, so that it is missing from the study if it is left out."""
        return self.listing is not None and self.listing.entry.state != "withdrawn"


@dataclass(frozen=True)
class _Result:
    """A result that counts, unless it repeats another."""

    path: Path
    record: Record
    video: Path | None  # where it is, or was
    batch: Path | None  # the folder of the batch that lists it

    @property
    def settings(self) -> Record:
        return self.record.get("settings", {})

    @property
    def has_video(self) -> bool:
        return self.video is not None and self.video.exists()


class Listing(NamedTuple):
    """How a batch lists a trial."""

    batch: Path  # the batch's folder
    name: str
    entry: roster.Entry


def trials_in(folder: Path) -> list[Trial]:
    """Every trial that the folder tree has, or should have."""
    listings = _listed_by_batches(folder)
    on_disk = {ResultFiles.of(path).poses for path in pose_files_in(folder)}
    known_videos = {batch / entry.video for batch, _, entry in listings.values() if entry.video}

    reasons: dict[Path, str] = {}  # why each trial is left out; empty for those that count
    results = []
    for path in sorted(on_disk | set(listings)):
        batch, _, entry = listings.get(path, (None, "", None))
        try:
            record = read_record(path) if path.exists() else ResultFiles(path).unfinished_record()
        except InputError as error:
            reasons[path] = str(error)
            continue
        known_videos.update(video_places(path, record))
        if entry is not None and entry.state == "withdrawn" and not path.exists():
            continue
        reasons[path] = _reason_against(path, record, entry)
        if reasons[path]:
            continue
        video = video_of(path, record)
        if video is None and video_was_replaced(path, record):
            reasons[path] = REPLACED
            continue
        results.append(_Result(path, record, _last_known_place(video, path, record), batch))

    results = _following_renames(results)
    reasons |= _repeats(results)
    trials = {path: Trial(path, reason, listings.get(path)) for path, reason in reasons.items()}
    for result in results:
        set_up = set_up_of(result.path, result.record)
        trials[result.path] = replace(trials[result.path], video=result.video, set_up=set_up)
    for untracked in _videos_without_result(folder, known_videos):
        trials[untracked] = Trial(
            untracked, "this video has no result in the folder", video=untracked.resolve()
        )
    return list(trials.values())


def finished_results_in(folder: Path) -> dict[Path, Record]:
    """The records by their pose CSVs. Of two results of one trial, the first is the one that counts."""
    listings = _listed_by_batches(folder)
    results = []
    for path in pose_files_in(folder):
        record = record_if_ours(ResultFiles(path).record)
        batch, _, entry = listings.get(path, (None, "", None))
        if record.get("finished") and not is_partial(path) and not _reason_against(path, record, entry):
            results.append(_Result(path, record, None, batch))
    return {result.path: result.record for result in sorted(results, key=_precedence)}


def trials_named(files: Sequence[Path]) -> list[Trial]:
    """Those of pose CSVs that are given by their names. They always count."""
    folders = {folder for file in files for folder in file.parents}
    listings = _listings_of(sorted(folders))
    trials = []
    for file in files:
        record = read_record(file)
        video = _last_known_place(video_of(file, record), file, record)
        trials.append(Trial(file, listing=listings.get(file), video=video, set_up=set_up_of(file, record)))
    return trials


def _listed_by_batches(folder: Path) -> dict[Path, Listing]:
    """Each pose CSV that a batch should have made in the folder. The batch's own folder may lie above it."""
    batches_within: set[Path] = set()
    for file_name in (roster.ROSTER, roster.TABLE):
        batches_within.update(path.parent for path in folder.rglob(file_name))

    listings = _listings_of([*reversed(folder.parents), *sorted(batches_within)])
    return {path: listing for path, listing in listings.items() if path.is_relative_to(folder)}


def _listings_of(batches: list[Path]) -> dict[Path, Listing]:
    """Outer folders come first, so that the batch nearest to a result has the last word."""
    return {
        roster.poses_of(batch, name): Listing(batch, name, entry)
        for batch in batches
        for name, entry in roster.read_roster(batch).items()
    }


def _reason_against(path: Path, record: Record, entry: roster.Entry | None) -> str:
    """Why the trial has no finished result that counts. It is empty if it has one."""
    if entry is None:
        if not path.exists():
            return "its run did not finish"
        if not record.get("finished"):
            return "it has no record of a finished run"
        return ""
    if entry.state == "withdrawn":
        return WITHDRAWN
    if entry.state == "failed":
        return f"it failed: {entry.message}"
    if entry.state == "waiting":
        return "its batch has not finished it; run the batch again"
    if not path.exists():
        return "its pose CSV is gone"
    return ""


def _last_known_place(video: Path | None, poses: Path, record: Record) -> Path | None:
    """Where the video is, or else where the record says that it was."""
    if video is not None:
        return video.resolve()
    places = video_places(poses, record)
    return places[0].resolve() if places else None


def _videos_without_result(folder: Path, known_videos: set[Path]) -> list[Path]:
    known = {video.resolve() for video in known_videos}
    return [video for video in videos_in(folder) if video.resolve() not in known and not is_partial(video)]


def _following_renames(results: list[_Result]) -> list[_Result]:
    """A video that is gone may have been renamed and tracked again. Point its old result to the new name."""
    video_by_fingerprint = {}
    for result in results:
        fingerprint = stored_fingerprint(result.record)
        if fingerprint and result.has_video:
            video_by_fingerprint[fingerprint] = result.video

    followed = []
    for result in results:
        fingerprint = stored_fingerprint(result.record)
        if fingerprint in video_by_fingerprint and not result.has_video:
            followed.append(replace(result, video=video_by_fingerprint[fingerprint], batch=None))
        else:
            followed.append(result)
    return followed


def _repeats(results: list[_Result]) -> dict[Path, str]:
    """The results that repeat a trial, each with the reason for leaving it out."""
    counted_by_video: dict[Path, list[_Result]] = {}
    reasons = {}
    for result in sorted(results, key=_precedence):
        if result.video is None:
            continue
        counted = counted_by_video.setdefault(result.video, [])
        same_trial = next((other for other in counted if _is_same_trial(result, other)), None)
        if same_trial is not None:
            reasons[result.path] = f"the same part of its video is counted from {same_trial.path.name}"
        elif any(_was_relisted(result, other) for other in counted):
            reasons[result.path] = WITHDRAWN
        else:
            counted.append(result)
    return reasons


def _precedence(result: _Result) -> tuple[bool, float]:
    """A key that sorts the results of batches and of set-ups first, and then the newest first."""
    return result.batch is None and "set_up" not in result.record, -result.path.stat().st_mtime


def _was_relisted(result: _Result, counted: _Result) -> bool:
    """The first release kept no list of earlier trials, so they are known by the names that it gave them."""
    if result.batch is not None or counted.batch is None or result.video is None:
        return False
    return result.path.parent == counted.path.parent and result.path.name.startswith(result.video.name)


def _is_same_trial(result: _Result, counted: _Result) -> bool:
    """Whether two results of one video overlap both in time and in place."""
    if counted.batch is not None and result.batch == counted.batch:
        return False  # a sheet may list trials that overlap
    both_settings = (result.settings, counted.settings)
    later_start_s = max(map(_tracked_from_s, both_settings))
    earlier_end_s = min(settings.get("end_s") or np.inf for settings in both_settings)
    if later_start_s >= earlier_end_s:
        return False
    return _share_a_place(_arenas(result), _arenas(counted))


def _tracked_from_s(settings: Record) -> float:
    start_s = settings.get("start_s") or 0
    return 0 if start_s == "auto" else start_s


def _arenas(result: _Result) -> Arenas:
    settings = result.settings
    arena = settings.get("arena", ())
    no_holes = ()
    regions = settings.get("regions", ())
    found_wells = named_shapes(result.record.get("found_wells", ()))
    whole_frame = Arenas()
    return Arenas.parse(arena, no_holes, regions, settings.get("wells"), found_wells) or whole_frame


def _share_a_place(first: Arenas, second: Arenas) -> bool:
    """Two boxes under one camera are two trials, even where their outlines touch."""
    if not first.shapes or not second.shapes:
        return True
    return _holds_a_centre_of(second, first) or _holds_a_centre_of(first, second)


def _holds_a_centre_of(arenas: Arenas, others: Arenas) -> bool:
    x, y = np.array([shape.outline().mean(axis=0) for shape in others.shapes]).T
    return any(shape.contains(x, y).any() for shape in arenas.shapes)
