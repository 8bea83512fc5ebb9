"""CPR's share of a model file."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from cprtrack.models.cpr.cascade import ARRAYS, Cascade
from cprtrack.models.cpr.keypoints import CALIBRATION_TERMS, KeypointModel
from cprtrack.models.cpr.model import CprModel
from cprtrack.pose.bodies import ELLIPSE, Body, keypoint_body
from cprtrack.pose.skeleton import Skeleton


class _Keypoints(Struct):
    shape: list[tuple[float, float]]
    calibration: list[list[list[float]]]
    mirror: list[int] | None
    offset_px: tuple[float, float]


class Header(Struct):
    calibration: tuple[Annotated[float, Meta(gt=0)], float]
    still_calibration: tuple[Annotated[float, Meta(gt=0)], float]
    upright: bool
    keypoints: _Keypoints | None
    notes: dict[str, Any]


def take_apart(model: CprModel) -> tuple[Header, dict[str, np.ndarray]]:
    cascades, points = {"pose": model.cascade, "verifier": model.verifier, "finder": model.finder}, None
    if own := model.keypoints:
        cascades |= {"keypoints": own.cascade, "point_verifier": own.verifier}
        points = _Keypoints(own.shape.tolist(), own.calibration.tolist(), own.mirror, own.offset_px)
    arrays = {f"{role}.{name}": getattr(c, name) for role, c in cascades.items() if c for name in ARRAYS}
    return Header(model.calibration, model.still_calibration, model.upright, points, model.notes), arrays


def put_together(
    header: Header, stored: Any, body: Body, typical: np.ndarray, skeleton: Skeleton | None
) -> CprModel:
    def cascade(role: str, body: Body, outputs: int) -> Cascade:
        loaded = Cascade(body, *(stored[f"{role}.{name}"] for name in ARRAYS))
        loaded.check(outputs)
        return loaded

    keypoints = None
    if skeleton:
        count, points = len(skeleton.names), header.keypoints
        if (
            not points
            or len(points.shape) != count
            or np.shape(points.calibration) != (2, count, CALIBRATION_TERMS)
        ):
            raise ValueError("its keypoints do not fit its skeleton")
        if points.mirror is not None and sorted(points.mirror) != list(range(count)):
            raise ValueError("its mirror order does not fit its skeleton")
        refiner = cascade("keypoints", keypoint_body(count), 2 * count)
        judge = cascade("point_verifier", refiner.body, count) if "point_verifier.leaves" in stored else None
        shape, calibration = np.array(points.shape), np.array(points.calibration)
        keypoints = KeypointModel(
            skeleton, refiner, judge, shape, calibration, points.mirror, points.offset_px
        )
    cascades = (
        cascade("pose", body, body.columns),
        cascade("verifier", body, 1),
        cascade("finder", ELLIPSE, 1),
    )
    calibrations = header.calibration, header.still_calibration
    return CprModel(*cascades, keypoints, typical, *calibrations, header.upright, header.notes)
