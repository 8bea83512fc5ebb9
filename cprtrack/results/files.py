"""The name of every file of a result, and the JSON record that describes it (docs/formats.md)."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cprtrack._util.files import write_whole
from cprtrack.errors import InputError

FORMAT_VERSION = 1
PARTIAL = ".partial"
POSES_ENDING = ".poses.csv"
POSES_HEADER = b"frame,time_s,animal,"
Record = dict[str, Any]


def partial_path(path: Path) -> Path:
    """Where a file grows while its run lasts, and stays if the run does not finish."""
    return path.with_suffix(f"{PARTIAL}{path.suffix}")


def is_partial(path: Path) -> bool:
    return path.stem.endswith(PARTIAL)


@dataclass(frozen=True)
class ResultFiles:
    """The files of the result OUT.csv. A run makes only some of them."""

    poses: Path

    @classmethod
    def of(cls, path: Path) -> ResultFiles:
        """From its pose CSV, finished or partial."""
        return cls(path.with_stem(path.stem.removesuffix(PARTIAL)))

    @property
    def record(self) -> Path:
        return self.poses.with_suffix(".json")

    @property
    def events(self) -> Path:
        return self.poses.with_suffix(".events.csv")

    @property
    def zones(self) -> Path:
        return self.poses.with_suffix(".zones.csv")

    @property
    def model(self) -> Path:
        return self.poses.with_suffix(".model.npz")

    @property
    def check_picture(self) -> Path:
        return self.poses.with_suffix(".check.png")

    @property
    def overlay(self) -> Path:
        return self.poses.with_suffix(".overlay.mp4")

    @property
    def recording(self) -> Path:
        return self.poses.with_suffix(".mkv")

    @property
    def checkpoint(self) -> Path:
        return self.poses.with_suffix(".checkpoint.npz")

    @property
    def spool(self) -> Path:
        """The poses so far, where passes will revise them."""
        return self.poses.with_suffix(".checkpoint.poses")

    @property
    def for_resuming(self) -> list[Path]:
        return [self.checkpoint, self.spool]

    @property
    def edits(self) -> Path:
        return self.poses.with_suffix(".edits.json")

    def edits_set_aside(self, mark: str) -> Path:
        return self.poses.with_suffix(f".edits-{mark}.json")

    def unfinished(self) -> list[Path]:
        """All that a run may leave when it does not finish, but for a record under the name OUT.json."""
        growing = self.poses, self.record, self.events, self.zones, self.overlay, self.recording
        learned = self.model, self.check_picture
        return [*map(partial_path, growing + learned), *self.for_resuming]

    def unfinished_record(self) -> Record:
        """That of a run that did not finish; empty if there is none."""
        record = record_if_ours(partial_path(self.record))
        if record:
            return record | {"finished": False}
        return record_if_ours(self.record) if self.record_is_unfinished() else {}

    def record_is_unfinished(self) -> bool:
        """Whether OUT.json is that of a run that did not finish, and not a result's or the user's own."""
        return record_if_ours(self.record).get("finished") is False


def record_if_ours(path: Path) -> Record:
    """Empty if there is no such file, or if it is the user's own."""
    try:
        record = json.loads(path.read_bytes())
    except OSError, ValueError:
        return {}
    is_ours = isinstance(record, dict) and "format_version" in record and "finished" in record
    return record if is_ours else {}


def read_record(poses: Path) -> Record:
    """The record of a pose CSV, finished or partial. It is empty if a finished one has none."""
    if is_partial(poses):
        return ResultFiles.of(poses).unfinished_record() | {"finished": False}
    path = ResultFiles(poses).record
    if not path.exists():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: not the record of {poses.name} ({error}); restore or move it") from None


def write_record(path: Path, record: Record) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION} | record, indent=2)
    write_whole(path, f"{text}\n".encode())


def has_own_check_picture(files: ResultFiles) -> bool:
    """Whether the result's run made OUT.check.png. `cprtrack check` may give its picture the same name."""
    return "check_picture" in record_if_ours(files.record)


def scale_in(record: Record) -> float | None:
    """The pixels per cm of the CSV's columns. The first release had them in the settings alone."""
    return record.get("px_per_cm", record.get("settings", {}).get("px_per_cm"))


def set_up_of(poses: Path, record: Record) -> Path | None:
    """The recipe that says what the result's reports measure, if it has one."""
    return poses.parent / record["set_up"] if "set_up" in record else None


def is_live(record: Record) -> bool:
    return "started" in record


def pose_files_in(folder: Path) -> list[Path]:
    """The pose CSVs of `track` and `live` in a folder tree, finished or partial."""
    found = []
    for path in sorted(folder.rglob("*.[cC][sS][vV]")):
        if path.is_file() and not path.name.startswith("."):
            with path.open("rb") as file:
                if file.read(len(POSES_HEADER)) == POSES_HEADER:
                    found.append(path)
    return found


def default_output(video: Path) -> Path:
    """Beside the video: a.poses.csv for a.mp4, or a.mp4.poses.csv if the first belongs to a.avi."""
    if video.is_dir():
        return Path(f"{video.resolve()}{POSES_ENDING}")
    short = ResultFiles(video.with_suffix(POSES_ENDING))
    long = ResultFiles(Path(f"{video}{POSES_ENDING}"))
    owner = record_if_ours(short.record).get("input_from_here")
    if owner is None:
        return long.poses if long.record.exists() else short.poses
    return short.poses if Path(owner).name == video.resolve().name else long.poses
