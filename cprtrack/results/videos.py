"""Find a result's video, and tell whether it is still the one that was tracked."""

from pathlib import Path

from cprtrack.results.files import Record, ResultFiles, is_live, is_partial, partial_path
from cprtrack.sources.fingerprint import fingerprint_of


def video_places(poses: Path, record: Record) -> list[Path]:
    """Where its video may be: as it lay relative to the result, or where it lay on the disk."""
    if is_partial(poses) and is_live(record):
        return [partial_path(ResultFiles.of(poses).recording)]
    return [poses.parent / record[key] for key in ("input_from_here", "input_path") if key in record]


def stored_fingerprint(record: Record) -> str | None:
    return record.get("fingerprint", {}).get("input")


def is_video_of(record: Record, video: Path) -> bool:
    """A record with no fingerprint has only the video's name to go by, so any content passes."""
    stored = stored_fingerprint(record)
    return video.exists() and (stored is None or stored == fingerprint_of(video))


def video_of(poses: Path, record: Record) -> Path | None:
    """None if it is gone, or if another video has taken its name."""
    return next((place for place in video_places(poses, record) if is_video_of(record, place)), None)


def video_was_replaced(poses: Path, record: Record) -> bool:
    return any(map(Path.exists, video_places(poses, record))) and video_of(poses, record) is None
