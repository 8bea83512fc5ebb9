"""A person's corrections to a result. They live in OUT.edits.json, and the pose CSV is never changed."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct

from cprtrack._util.files import write_whole
from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.results.files import ResultFiles

FORMAT_VERSION = 1
ANIMALS_PER_EDIT = {"flip": 1, "swap": 2}
NAME_DIGEST_CHARACTERS = 8  # of its digest, in the name of an edits file that is set aside

Index = Annotated[int, Meta(ge=0)]


class Edit(Struct, frozen=True, forbid_unknown_fields=True):
    """A flip exchanges an animal's head and tail, and a swap exchanges two animals.

    It covers the frames `first` to `last`, both included. Animals are as the earlier edits left them.
    """

    kind: Literal["flip", "swap"]
    first: Index
    last: Index
    animals: tuple[Index, ...]

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise ValueError("the range ends before it starts")
        all_differ = len(set(self.animals)) == len(self.animals)
        if not all_differ or len(self.animals) != ANIMALS_PER_EDIT[self.kind]:
            raise ValueError("a flip takes one animal, and a swap two different ones")


class NetEffect(NamedTuple):
    """What a list of edits does. Both arrays are (frames, animals)."""

    source_animal: np.ndarray  # the animal of the unedited file whose row this one takes
    flipped: np.ndarray  # whether that row's head and tail are exchanged


class _EditsFile(Struct, forbid_unknown_fields=True):
    format_version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)]
    poses_sha256: str  # ties the edits to the very result that they correct
    edits: list[Edit]


def edits_path(poses: Path) -> Path:
    return ResultFiles(poses).edits


def _sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_edits(poses: Path) -> list[Edit]:
    """The edits of a pose CSV, oldest first."""
    path = edits_path(poses)
    if not path.exists():
        return []
    try:
        stored = msgspec.json.decode(read_text(path), type=_EditsFile)
    except msgspec.MsgspecError as error:
        raise InputError(f"{path}: not an edits file of this cprtrack ({error}); mend or move it") from None
    if stored.edits and stored.poses_sha256 != _sha256_of(poses):
        raise InputError(f"{path}: made for an earlier {poses.name}; move it away, or restore that result")
    return stored.edits


def write_edits(poses: Path, edits: Sequence[Edit]) -> None:
    stored = _EditsFile(FORMAT_VERSION, _sha256_of(poses), list(edits))
    content = msgspec.json.format(msgspec.json.encode(stored))
    write_whole(edits_path(poses), content + b"\n")


def set_aside_stale_edits(poses: Path) -> None:
    """After tracking again: edits of the result that was replaced get another name, and are not lost."""
    try:
        read_edits(poses)
    except InputError:
        stale = edits_path(poses)
        mark = _sha256_of(stale)[:NAME_DIGEST_CHARACTERS]
        stale.replace(ResultFiles(poses).edits_set_aside(mark))


def net_effect(edits: Sequence[Edit], frames: np.ndarray, animals: int) -> NetEffect:
    """Combine the edits, in their order, for a result with these frame numbers and this many animals."""
    source_animal = np.tile(np.arange(animals), (len(frames), 1))
    flipped = np.zeros((len(frames), animals), bool)
    for edit in edits:
        if max(edit.animals) >= animals:
            raise InputError(
                f"an edit names animal {max(edit.animals)}, but there are only 0 to {animals - 1}"
            )
        start, stop = np.searchsorted(frames, [edit.first, edit.last + 1])
        if edit.kind == "flip":
            (animal,) = edit.animals
            flipped[start:stop, animal] ^= True
        else:
            one, other = edit.animals
            source_animal[start:stop, [one, other]] = source_animal[start:stop, [other, one]]
            flipped[start:stop, [one, other]] = flipped[start:stop, [other, one]]
    return NetEffect(source_animal, flipped)
