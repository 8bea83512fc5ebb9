"""Voting's share of a model file. The trees are grown again on loading, which takes about a second."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from cprtrack.models.voting.database import Database
from cprtrack.models.voting.voter import Voter
from cprtrack.pose.bodies import Body
from cprtrack.pose.skeleton import Skeleton

Positive = Annotated[float, Meta(gt=0)]
_ARRAYS = ("seats", "turns", "owners", "shapes", "log_aspects")


class Header(Struct):
    mix: Annotated[dict[str, Positive], Meta(min_length=1)]
    point_calibration: list[tuple[float, float, float]]
    scale: Positive
    growth: Annotated[float, Meta(ge=0)]
    calibration: tuple[Positive, float]
    upright: bool
    notes: dict[str, Any]


def take_apart(voter: Voter) -> tuple[Header, dict[str, np.ndarray]]:
    arrays = {f"votes.{name}": getattr(voter.database, name) for name in _ARRAYS}
    for name in voter.mix:
        arrays |= {
            f"{name}.rows": voter.database.descriptors[name],
            f"{name}.basis": voter.database.bases[name],
        }
    learned = voter.mix, voter.point_calibration.tolist(), voter.scale, voter.growth, voter.calibration
    return Header(*learned, voter.upright, voter.notes), arrays


def put_together(
    header: Header, stored: Any, body: Body, typical: np.ndarray, skeleton: Skeleton | None
) -> Voter:
    count, weights = len(skeleton.names) if skeleton else 0, np.reshape(header.point_calibration, (-1, 3))
    rows, bases = ({name: stored[f"{name}.{kind}"] for name in header.mix} for kind in ("rows", "basis"))
    database = Database(**{name: stored[f"votes.{name}"] for name in _ARRAYS}, descriptors=rows, bases=bases)
    database.check(len(body.parts) + 1 + count)
    if len(weights) != count:
        raise ValueError("its keypoints do not fit its skeleton")
    learned = header.mix, weights, header.scale, header.growth, header.calibration
    return Voter(database, body, skeleton, typical, *learned, header.upright, header.notes)
