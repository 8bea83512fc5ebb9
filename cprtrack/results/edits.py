"""A person's corrections to a result. They live in OUT.edits.json, and the pose CSV is never changed."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct, structs

from cprtrack._util.files import write_whole
from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.results.files import ResultFiles

FORMAT_VERSION = 2
NAME_DIGEST_CHARACTERS = 8  # of its digest, in the name of an edits file that is set aside
NO_EDIT = -1

Index = Annotated[int, Meta(ge=0)]
Place = tuple[float, float]


class Edit(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """It covers the frames `first` to `last`, both included. Animals are as the earlier edits left them.

    flip       exchanges an animal's head and tail
    swap       exchanges two animals
    wrong      takes these animals' rows out of every measure
    pose       puts an animal where a person saw it, in one frame
    checked    changes nothing, and says that a person has looked
    """

    kind: Literal["flip", "swap", "wrong", "pose", "checked"]
    first: Index
    last: Index
    animals: tuple[Index, ...]
    pose: tuple[float, ...] = ()  # the pose columns of the CSV, or only x and y
    points: tuple[Place | None, ...] = ()  # each keypoint of the CSV; None where it is hidden

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise ValueError("the range ends before it starts")
        if not self.animals or len(set(self.animals)) < len(self.animals):
            raise ValueError("an edit takes different animals, and at least one")
        if self.kind == "swap" and len(self.animals) != 2:
            raise ValueError("a swap takes two animals")
        if self.kind in ("flip", "pose") and len(self.animals) != 1:
            raise ValueError(f"a {self.kind} takes one animal")
        if self.kind == "pose" and (self.first != self.last or len(self.pose) < 2):
            raise ValueError("a pose takes one frame, and at least x and y")


class NetEffect(NamedTuple):
    """What a list of edits does. Each array is (frames, animals), for the animals as they end up."""

    source_animal: np.ndarray  # the animal of the unedited file whose row this one takes
    pose_edit: np.ndarray  # the index of the edit that gives that row a new pose, or `NO_EDIT`
    flipped: np.ndarray  # whether its head and tail are then exchanged
    wrong: np.ndarray
    checked: np.ndarray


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


def has_edits(poses: Path) -> bool:
    """This does not read the pose CSV, and so cannot tell whether they still fit it."""
    try:
        return bool(msgspec.json.decode(edits_path(poses).read_bytes(), type=_EditsFile).edits)
    except OSError, msgspec.MsgspecError:
        return False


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
    shape = (len(frames), animals)
    effect = NetEffect(
        source_animal=np.tile(np.arange(animals), (len(frames), 1)),
        pose_edit=np.full(shape, NO_EDIT, np.int32),
        flipped=np.zeros(shape, bool),
        wrong=np.zeros(shape, bool),
        checked=np.zeros(shape, bool),
    )
    for index, edit in enumerate(edits):
        if max(edit.animals) >= animals:
            raise InputError(
                f"an edit names animal {max(edit.animals)}, but there are only 0 to {animals - 1}"
            )
        rows = slice(*np.searchsorted(frames, [edit.first, edit.last + 1]))
        cells = (rows, list(edit.animals))
        match edit.kind:
            case "flip":
                effect.flipped[cells] ^= True
            case "swap":
                for array in effect:
                    array[cells] = array[cells][:, ::-1]
            case "wrong":
                effect.wrong[cells] = True
                effect.pose_edit[cells] = NO_EDIT
            case "pose":
                effect.pose_edit[cells] = index
                effect.flipped[cells] = False
                effect.wrong[cells] = False
            case "checked":
                effect.checked[cells] = True
    return effect


def without_edit(edits: Sequence[Edit], index: int) -> list[Edit]:
    """The edits less one. Those that followed a swap are renumbered, so that each stays on its animal."""
    removed = edits[index]
    later = list(edits[index + 1 :])
    if removed.kind == "swap":
        later = [part for edit in later for part in _before_swap(edit, removed)]
    return [*edits[:index], *later]


def _before_swap(edit: Edit, swap: Edit) -> list[Edit]:
    """The same edit in the numbers that held before the swap. It is cut where the swap begins and ends."""
    one, other = swap.animals
    animals = tuple({one: other, other: one}.get(animal, animal) for animal in edit.animals)
    if set(animals) == set(edit.animals):
        return [edit]
    parts = (
        (edit.first, min(edit.last, swap.first - 1), edit.animals),
        (max(edit.first, swap.first), min(edit.last, swap.last), animals),
        (max(edit.first, swap.last + 1), edit.last, edit.animals),
    )
    return [
        structs.replace(edit, first=first, last=last, animals=own)
        for first, last, own in parts
        if first <= last
    ]
