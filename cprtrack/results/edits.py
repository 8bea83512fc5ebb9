"""A person's corrections to a result. They live in OUT.edits.json, and the pose CSV is never changed."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from cprtrack._util.files import write_whole
from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.results.files import ResultFiles

FORMAT_VERSION = 1
Index = Annotated[int, Meta(ge=0)]


class Edit(Struct, frozen=True, forbid_unknown_fields=True):
    """Over the frames `first` to `last`, both included. Animals are as the earlier edits left them."""

    kind: Literal["flip", "swap"]
    first: Index
    last: Index
    animals: tuple[Index, ...]

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise ValueError("the range ends before it starts")
        if not len(set(self.animals)) == len(self.animals) == (1 if self.kind == "flip" else 2):
            raise ValueError("a flip takes one animal, and a swap two different ones")


class _File(Struct, forbid_unknown_fields=True):
    format_version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)]
    poses_sha256: str
    edits: list[Edit]


def edits_path(poses: Path) -> Path:
    return ResultFiles(poses).edits


def poses_digest(poses: Path) -> str:
    with poses.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_edits(poses: Path) -> list[Edit]:
    if not (path := edits_path(poses)).exists():
        return []
    try:
        stored = msgspec.json.decode(read_text(path), type=_File)
    except msgspec.MsgspecError as error:
        raise InputError(f"{path}: not an edits file of this cprtrack ({error}); mend or move it") from None
    if stored.edits and stored.poses_sha256 != poses_digest(poses):
        raise InputError(f"{path}: made for an earlier {poses.name}; move it away, or restore that result")
    return stored.edits


def write_edits(poses: Path, edits: Sequence[Edit]) -> None:
    stored = _File(FORMAT_VERSION, poses_digest(poses), list(edits))
    write_whole(edits_path(poses), msgspec.json.format(msgspec.json.encode(stored)) + b"\n")


def set_aside_stale_edits(poses: Path) -> None:
    """After tracking again: edits of the result that was replaced get another name, and are not lost."""
    try:
        read_edits(poses)
    except InputError:
        edits_path(poses).replace(ResultFiles(poses).edits_set_aside(poses_digest(edits_path(poses))[:8]))


def net_effect(edits: Sequence[Edit], frames: np.ndarray, animals: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of the `frames` and each animal: whose raw row it takes, and whether that is turned round."""
    source, turned = np.tile(np.arange(animals), (len(frames), 1)), np.zeros((len(frames), animals), bool)
    for edit in edits:
        rows, own = slice(*np.searchsorted(frames, [edit.first, edit.last + 1])), list(edit.animals)
        if max(own) >= animals:
            raise InputError(f"an edit names animal {max(own)}, but there are only 0 to {animals - 1}")
        source[rows, own], turned[rows, own] = source[rows, own[::-1]], turned[rows, own[::-1]]
        turned[rows, own] ^= edit.kind == "flip"
    return source, turned
