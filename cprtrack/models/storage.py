"""Model files: an .npz of plain arrays and one JSON header (docs/formats.md)."""

import io
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from cprtrack._util.files import write_whole
from cprtrack.errors import InputError
from cprtrack.models.cpr import storage as cpr
from cprtrack.models.model import Model
from cprtrack.models.voting import storage as voting
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import BODIES
from cprtrack.pose.skeleton import Skeleton

FORMAT_VERSION = 1
MAX_BYTES = 1_000_000_000  # unpacked; a CPR model is about 2 MB, and a voting model up to 30


class _Header(Struct):
    format_version: int
    body: Literal["ellipse", "three-part"]
    sigmas: list[Annotated[float, Meta(gt=0)]]
    typical: list[Annotated[float, Meta(ge=-10, le=10)]]
    skeleton: Skeleton | None
    cpr: cpr.Header | None
    voting: voting.Header | None


def to_bytes(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    cpr_header, cpr_arrays = cpr.take_apart(model.cpr) if model.cpr else (None, {})
    voting_header, voting_arrays = voting.take_apart(model.voter) if model.voter else (None, {})
    name: Any = model.body.name
    sigmas, typical = list(model.body.sigmas), model.typical.tolist()
    header = _Header(FORMAT_VERSION, name, sigmas, typical, model.skeleton, cpr_header, voting_header)
    arrays: dict[str, Any] = {"header": np.frombuffer(msgspec.json.encode(header), np.uint8)}
    arrays |= cpr_arrays | voting_arrays
    np.savez(content := io.BytesIO(), **arrays)
    return content.getvalue()


def save_model(model: Model, path: str | Path) -> None:
    write_whole(Path(path), to_bytes(model))


def load_model(path: str | Path) -> Model:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such model; make one with `cprtrack train`")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
        with np.load(path, allow_pickle=False) as stored:
            fields = msgspec.json.decode(stored["header"].tobytes(), type=dict[str, Any])
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: made by a newer cprtrack; upgrade to use it")
            return _assemble(msgspec.convert(fields, _Header), stored)
    except (
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        MemoryError,
        RuntimeError,
        OSError,
        zipfile.BadZipFile,
        zlib.error,
        msgspec.MsgspecError,
    ) as error:
        raise InputError(
            f"{path}: damaged, or not a cprtrack model ({error}); copy or train it again"
        ) from None


def _assemble(header: _Header, stored: Any) -> Model:
    body, typical = replace(BODIES[header.body], sigmas=tuple(header.sigmas)), np.array(header.typical)
    if not body.columns == len(typical) == BODIES[header.body].columns or typical[LOG_LENGTH] < 1:
        raise ValueError("its typical pose does not fit its body")
    if (skeleton := header.skeleton) and not all(
        end and set(end) <= set(range(len(skeleton.names))) for end in (skeleton.head, skeleton.tail)
    ):
        raise ValueError("its axis does not fit its skeleton")
    if header.cpr is None and header.voting is None:
        raise ValueError("it holds no method")
    return Model(
        cpr.put_together(header.cpr, stored, body, typical, skeleton) if header.cpr else None,
        voting.put_together(header.voting, stored, body, typical, skeleton) if header.voting else None,
    )
