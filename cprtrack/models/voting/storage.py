"""Voting's share of a model file.

The search trees are not stored. They are built again after loading, which takes about a second.
"""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from cprtrack.models.voting.database import Database
from cprtrack.models.voting.voter import POINT_CALIBRATION_TERMS, Voter
from cprtrack.pose.bodies import Body
from cprtrack.pose.skeleton import Skeleton

Positive = Annotated[float, Meta(gt=0)]

# The name in the file of each array of a `Database`. Each descriptor adds NAME.rows and NAME.basis.
_STORED_NAMES = {
    "body_places": "votes.seats",
    "relative_axes": "votes.turns",
    "pose_indices": "votes.owners",
    "shapes": "votes.shapes",
    "log_aspects": "votes.log_aspects",
}


class Header(Struct):
    """The small fields of a `Voter`, which go in the file's header."""

    mix: Annotated[dict[str, Positive], Meta(min_length=1)]
    point_calibration: list[tuple[float, float, float]]
    scale: Positive
    growth: Annotated[float, Meta(ge=0)]
    calibration: tuple[Positive, float]
    upright: bool
    notes: dict[str, Any]


def take_apart(voter: Voter) -> tuple[Header, dict[str, np.ndarray]]:
    """A voter's header, and its arrays by their names in the file."""
    database = voter.database
    arrays = {stored_name: getattr(database, field) for field, stored_name in _STORED_NAMES.items()}
    for name in voter.mix:
        arrays[f"{name}.rows"] = database.descriptors[name]
        arrays[f"{name}.basis"] = database.bases[name]
    header = Header(
        mix=voter.mix,
        point_calibration=voter.point_calibration.tolist(),
        scale=voter.scale,
        growth=voter.growth,
        calibration=voter.calibration,
        upright=voter.upright,
        notes=voter.notes,
    )
    return header, arrays


def put_together(
    header: Header, stored: Any, body: Body, typical: np.ndarray, skeleton: Skeleton | None
) -> Voter:
    """The inverse of `take_apart`. Raises ValueError if the pieces do not fit together."""
    database = Database(
        descriptors={name: stored[f"{name}.rows"] for name in header.mix},
        bases={name: stored[f"{name}.basis"] for name in header.mix},
        **{field: stored[stored_name] for field, stored_name in _STORED_NAMES.items()},
    )
    joint_count = len(body.parts) + 1
    point_count = len(skeleton.names) if skeleton else 0
    database.check(joint_count + point_count)
    if len(header.point_calibration) != point_count:
        raise ValueError("its keypoints do not fit its skeleton")
    return Voter(
        database=database,
        body=body,
        skeleton=skeleton,
        typical=typical,
        mix=header.mix,
        point_calibration=np.reshape(header.point_calibration, (-1, POINT_CALIBRATION_TERMS)),
        scale=header.scale,
        growth=header.growth,
        calibration=header.calibration,
        upright=header.upright,
        notes=header.notes,
    )
