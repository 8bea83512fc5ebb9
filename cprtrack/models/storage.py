"""Model files: an .npz of plain arrays and one JSON header (docs/formats.md)."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from cprtrack._util.files import write_whole
from cprtrack.errors import InputError
from cprtrack.models.cpr import storage as cpr_storage
from cprtrack.models.model import Model
from cprtrack.models.voting import storage as voting_storage
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import BODIES, Body
from cprtrack.pose.skeleton import Skeleton

FORMAT_VERSION = 1
BYTES_PER_MB = 10**6
MAX_UNPACKED_MB = 1000  # a CPR model is about 2 MB, and a voting model up to 30
MIN_TYPICAL_LOG_LENGTH = 1  # about 3 px

# What zipfile, numpy, msgspec and our own checks raise for a file that is not a sound model.
_DAMAGED_FILE_ERRORS = (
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
)


class _Header(Struct):
    format_version: int
    body: Literal["ellipse", "three-part"]
    sigmas: list[Annotated[float, Meta(gt=0)]]
    typical: list[Annotated[float, Meta(ge=-10, le=10)]]
    skeleton: Skeleton | None
    cpr: cpr_storage.Header | None
    voting: voting_storage.Header | None


def save_model(model: Model, path: str | Path) -> None:
    """Write a model file. A reader never sees half of it."""
    write_whole(Path(path), to_bytes(model))


def to_bytes(model: Model) -> bytes:
    """The content of a model file. The same model always gives the same bytes."""
    cpr_header, cpr_arrays = cpr_storage.take_apart(model.cpr) if model.cpr else (None, {})
    voting_header, voting_arrays = voting_storage.take_apart(model.voter) if model.voter else (None, {})
    body_name: Any = model.body.name
    header = _Header(
        format_version=FORMAT_VERSION,
        body=body_name,
        sigmas=list(model.body.sigmas),
        typical=model.typical.tolist(),
        skeleton=model.skeleton,
        cpr=cpr_header,
        voting=voting_header,
    )
    header_array = np.frombuffer(msgspec.json.encode(header), np.uint8)
    arrays: dict[str, Any] = {"header": header_array, **cpr_arrays, **voting_arrays}
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


def load_model(path: str | Path) -> Model:
    """Read a model file. Raise InputError if it is missing, damaged or too new."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such model; make one with `cprtrack train`")
    try:
        _check_unpacked_size(path)
        with np.load(path, allow_pickle=False) as stored:
            fields = msgspec.json.decode(stored["header"].tobytes(), type=dict[str, Any])
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: made by a newer cprtrack; upgrade to use it")
            return _put_together(msgspec.convert(fields, _Header), stored)
    except _DAMAGED_FILE_ERRORS as error:
        raise InputError(
            f"{path}: damaged, or not a cprtrack model ({error}); copy or train it again"
        ) from None


def _check_unpacked_size(path: str | Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    if unpacked_bytes > MAX_UNPACKED_MB * BYTES_PER_MB:
        raise ValueError(f"it is larger than {MAX_UNPACKED_MB} MB")


def _put_together(header: _Header, stored: Mapping[str, np.ndarray]) -> Model:
    body = _read_body(header)
    typical = np.array(header.typical)
    skeleton = header.skeleton
    if skeleton:
        _check_axis(skeleton)
    if header.cpr is None and header.voting is None:
        raise ValueError("it holds no method")
    return Model(
        cpr=cpr_storage.put_together(header.cpr, stored, body, typical, skeleton) if header.cpr else None,
        voter=voting_storage.put_together(header.voting, stored, body, typical, skeleton)
        if header.voting
        else None,
    )


def _read_body(header: _Header) -> Body:
    body = BODIES[header.body]
    columns_agree = len(header.sigmas) == len(header.typical) == body.columns
    if not columns_agree or header.typical[LOG_LENGTH] < MIN_TYPICAL_LOG_LENGTH:
        raise ValueError("its typical pose does not fit its body")
    return replace(body, sigmas=tuple(header.sigmas))


def _check_axis(skeleton: Skeleton) -> None:
    points = set(range(len(skeleton.names)))
    for end in (skeleton.head, skeleton.tail):
        if not end or not set(end) <= points:
            raise ValueError("its axis does not fit its skeleton")
