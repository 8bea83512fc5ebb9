"""CPR's share of a model file: a header, and four arrays named `role.array` for each cascade."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from cprtrack.models.cpr.cascade import ARRAY_DTYPES, Cascade
from cprtrack.models.cpr.keypoint_kernels import CALIBRATION_TERMS
from cprtrack.models.cpr.keypoints import KeypointModel
from cprtrack.models.cpr.model import CprModel
from cprtrack.pose.bodies import ELLIPSE, Body, keypoint_body
from cprtrack.pose.skeleton import Skeleton


class _KeypointsHeader(Struct):
    """The fields of `KeypointModel` other than its skeleton and cascades."""

    shape: list[tuple[float, float]]
    calibration: list[list[list[float]]]
    mirror: list[int] | None
    offset_px: tuple[float, float]


class Header(Struct):
    """The fields of `CprModel` other than its cascades and its typical pose."""

    calibration: tuple[Annotated[float, Meta(gt=0)], float]
    still_calibration: tuple[Annotated[float, Meta(gt=0)], float]
    upright: bool
    keypoints: _KeypointsHeader | None
    notes: dict[str, Any]


def take_apart(model: CprModel) -> tuple[Header, dict[str, np.ndarray]]:
    """The header and the named arrays to store."""
    cascades = {"pose": model.cascade, "verifier": model.verifier, "finder": model.finder}
    keypoints_header = None
    if keypoints := model.keypoints:
        cascades["keypoints"] = keypoints.cascade
        cascades["point_verifier"] = keypoints.verifier
        keypoints_header = _KeypointsHeader(
            shape=keypoints.shape.tolist(),
            calibration=keypoints.calibration.tolist(),
            mirror=keypoints.mirror,
            offset_px=keypoints.offset_px,
        )

    arrays = {}
    for role, cascade in cascades.items():
        if cascade is not None:
            for name in ARRAY_DTYPES:
                arrays[f"{role}.{name}"] = getattr(cascade, name)
    header = Header(model.calibration, model.still_calibration, model.upright, keypoints_header, model.notes)
    return header, arrays


def put_together(
    header: Header,
    stored: Mapping[str, np.ndarray],
    body: Body,
    typical: np.ndarray,
    skeleton: Skeleton | None,
) -> CprModel:
    """The inverse of `take_apart`. Raise ValueError or KeyError if the parts do not make a sound model."""
    keypoints = _read_keypoints(header.keypoints, stored, skeleton) if skeleton else None
    return CprModel(
        cascade=_read_cascade(stored, "pose", body, outputs=body.columns),
        verifier=_read_cascade(stored, "verifier", body, outputs=1),
        finder=_read_cascade(stored, "finder", ELLIPSE, outputs=1),
        keypoints=keypoints,
        typical=typical,
        calibration=header.calibration,
        still_calibration=header.still_calibration,
        upright=header.upright,
        notes=header.notes,
    )


def _read_cascade(stored: Mapping[str, np.ndarray], role: str, body: Body, outputs: int) -> Cascade:
    cascade = Cascade(body, **{name: stored[f"{role}.{name}"] for name in ARRAY_DTYPES})
    cascade.check(outputs)
    return cascade


def _read_keypoints(
    header: _KeypointsHeader | None, stored: Mapping[str, np.ndarray], skeleton: Skeleton
) -> KeypointModel:
    count = len(skeleton.names)
    if (
        not header
        or len(header.shape) != count
        or np.shape(header.calibration) != (2, count, CALIBRATION_TERMS)
    ):
        raise ValueError("its keypoints do not fit its skeleton")
    if header.mirror is not None and sorted(header.mirror) != list(range(count)):
        raise ValueError("its mirror order does not fit its skeleton")

    body = keypoint_body(count)
    cascade = _read_cascade(stored, "keypoints", body, outputs=2 * count)
    verifier = None
    if "point_verifier.leaves" in stored:
        verifier = _read_cascade(stored, "point_verifier", body, outputs=count)
    return KeypointModel(
        skeleton=skeleton,
        cascade=cascade,
        verifier=verifier,
        shape=np.array(header.shape),
        calibration=np.array(header.calibration),
        mirror=header.mirror,
        offset_px=header.offset_px,
    )
