"""Find a result's video, and tell whether it is still the one that was tracked."""

from pathlib import Path

from cprtrack.results.files import Record, ResultFiles, is_live, is_partial, partial_path
from cprtrack.sources.fingerprint import fingerprint_of


def video_places(poses: Path, record: Record) -> list[Path]:
    """Where its video may be: as it lay relative to the result, or where it lay on the disk."""
    if is_partial(poses) and is_live(record):
        return [partial_path(ResultFiles.of(poses).recording)]
    stored_paths = [record[key] for key in ("input_from_here", "input_path") if key in record]
    return [poses.parent / path for path in stored_paths]


def stored_fingerprint(record: Record) -> str | None:
    """That of the video when it was tracked."""
    return record.get("fingerprint", {}).get("input")


def is_video_of(record: Record, video: Path) -> bool:
    """A record with no fingerprint has only the video's name to go by, so any content passes."""
    if not video.exists():
        return False
    stored = stored_fingerprint(record)
    return stored is None or stored == fingerprint_of(video)


def video_of(poses: Path, record: Record) -> Path | None:
    """The video that was tracked. None if it is gone, or if another video has taken its name."""
    for place in video_places(poses, record):
        if is_video_of(record, place):
            return place
    return None


def video_was_replaced(poses: Path, record: Record) -> bool:
    """Whether a file has the video's name, but is not the one that was tracked."""
    name_is_taken = any(place.exists() for place in video_places(poses, record))
    return name_is_taken and video_of(poses, record) is None
