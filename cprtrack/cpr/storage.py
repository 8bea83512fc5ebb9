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

from cprtrack.cpr.cascade import ARRAYS, Cascade
from cprtrack.cpr.keypoints import KeypointModel
from cprtrack.cpr.model import Model
from cprtrack.errors import InputError
from cprtrack.outputs import write_whole
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import BODIES, ELLIPSE, Body, keypoint_body
from cprtrack.pose.skeleton import Skeleton

FORMAT_VERSION = 1
MAX_BYTES = 1_000_000_000  # unpacked; a default model is about 2 MB


class _Keypoints(Struct):
    skeleton: Skeleton
    shape: list[tuple[float, float]]
    calibration: list[tuple[float, float, float]]
    offset_px: tuple[float, float]


class _Header(Struct):
    format_version: int
    method: Literal["cpr"]
    body: Literal["ellipse", "three-part"]
    sigmas: list[Annotated[float, Meta(gt=0)]]
    typical: list[Annotated[float, Meta(ge=-10, le=10)]]
    calibration: tuple[Annotated[float, Meta(gt=0)], float]
    still_calibration: tuple[Annotated[float, Meta(gt=0)], float]
    upright: bool
    keypoints: _Keypoints | None
    notes: dict[str, Any]


def to_bytes(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    points = model.keypoints
    header = _Header(
        FORMAT_VERSION,
        "cpr",
        model.body.name,  # type: ignore[arg-type]
        list(model.body.sigmas),
        model.typical.tolist(),
        model.calibration,
        model.still_calibration,
        model.upright,
        _Keypoints(points.skeleton, points.shape.tolist(), points.calibration.tolist(), points.offset_px)
        if points
        else None,
        model.notes,
    )
    cascades = {
        "pose": model.cascade,
        "verifier": model.verifier,
        "finder": model.finder,
        "keypoints": points.cascade if points else None,
        "point_verifier": points.verifier if points else None,
    }
    arrays = {
        f"{role}.{name}": getattr(cascade, name)
        for role, cascade in cascades.items()
        if cascade
        for name in ARRAYS
    }
    content = io.BytesIO()
    np.savez(content, header=np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays)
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
    def cascade(role: str, body: Body, outputs: int) -> Cascade:
        loaded = Cascade(body, *(stored[f"{role}.{name}"] for name in ARRAYS))
        loaded.check(outputs)
        return loaded

    body, keypoints = replace(BODIES[header.body], sigmas=tuple(header.sigmas)), None
    if (
        not body.columns == len(header.typical) == BODIES[header.body].columns
        or header.typical[LOG_LENGTH] < 1
    ):
        raise ValueError("its typical pose does not fit its body")
    if points := header.keypoints:
        count, ends = len(points.skeleton.names), (points.skeleton.head, points.skeleton.tail)
        if not count == len(points.shape) == len(points.calibration) or not all(
            end and set(end) <= set(range(count)) for end in ends
        ):
            raise ValueError("its keypoints do not fit its skeleton")
        refiner = cascade("keypoints", keypoint_body(count), 2 * count)
        judge = cascade("point_verifier", refiner.body, count) if "point_verifier.leaves" in stored else None
        keypoints = KeypointModel(
            points.skeleton,
            refiner,
            judge,
            np.array(points.shape),
            np.array(points.calibration),
            points.offset_px,
        )
    finder = cascade("finder", ELLIPSE, 1) if "finder.leaves" in stored else None
    pose, verifier = cascade("pose", body, body.columns), cascade("verifier", body, 1)
    return Model(
        pose,
        verifier,
        finder,
        keypoints,
        np.array(header.typical),
        header.calibration,
        header.still_calibration,
        header.upright,
        header.notes,
    )
