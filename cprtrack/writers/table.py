"""The pose CSV (docs/formats.md)."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cprtrack._util.text import cell
from cprtrack.errors import InputError
from cprtrack.pose.algebra import BASE_COLUMNS, X
from cprtrack.pose.bodies import Body
from cprtrack.pose.columns import (
    BEND_COLUMNS,
    HEAD_COLUMNS,
    IDENTITY_COLUMN,
    MOTION_COLUMN,
    POSE_COLUMNS,
    head_columns,
    stretched,
    to_columns,
)
from cprtrack.records import Poses, Status
from cprtrack.stages import State
from cprtrack.writers.rows import RowFile

PIXELS_FORMAT = "%.2f"
CONFIDENCE_FORMAT = "%.3f"
CM_FORMAT = "%.4f"
PERCENT_FORMAT = "%.1f"
THOUSAND = 1000  # confidences are summed as whole thousandths, so that a resumed run has the same mean
_STATUS_NAMES = [status.name.lower() for status in Status]


class _InCentimetres(NamedTuple):
    """A column that is given again in centimetres."""

    column: int
    runs_across: bool  # from left to right, where a pixel's width counts


class CsvWriter:
    """With `images`, rows name the image in place of a frame and time. `arenas` names each animal's.

    `animals` is the number of rows that every frame must have, if that is known. `rates_identities` adds
    the column `identity_confidence`, and `has_motion` the column `pixel_motion`.
    """

    def __init__(
        self,
        path: Path,
        body: Body,
        point_names: Sequence[str] = (),
        *,
        px_per_cm: float | None = None,
        images: Sequence[str] | None = None,
        arenas: Sequence[str] = (),
        animals: int | None = None,
        rates_identities: bool = False,
        has_motion: bool = False,
    ):
        self.path = path
        self.pixel_aspect = 1.0  # a pixel's width over its height, which a camera tells only once it runs
        self.frames = 0
        self.counts = Counter[str]()  # of rows, by status
        self._confidence_thousandths = 0
        self._rates_identities = rates_identities
        self._has_motion = has_motion
        self._rated_rows = 0  # measured ones with an identity confidence
        self._identity_confidence_sum = 0.0
        self._animals = animals
        self._body = body
        self._point_count = len(point_names)
        self._px_per_cm = px_per_cm
        self._images = images
        self._animal_cells = [f"{animal},{cell(name)}" for animal, name in enumerate(arenas)]

        names = [*POSE_COLUMNS, *BEND_COLUMNS[: body.columns - BASE_COLUMNS]]
        formats = [PIXELS_FORMAT] * body.columns
        for point in point_names:
            names += [f"{point}_x", f"{point}_y", f"{point}_confidence"]
            formats += [PIXELS_FORMAT, PIXELS_FORMAT, CONFIDENCE_FORMAT]
        if body.bends:
            names += HEAD_COLUMNS
            formats += [PIXELS_FORMAT] * len(HEAD_COLUMNS)
        self._in_cm = columns_in_cm(names) if px_per_cm else []
        for column, _ in self._in_cm:
            names.append(f"{names[column]}_cm")
            formats.append(CM_FORMAT)
        if rates_identities:
            names.append(IDENTITY_COLUMN)
            formats.append(CONFIDENCE_FORMAT)
        if has_motion:
            names.append(MOTION_COLUMN)
            formats.append(PERCENT_FORMAT)
        self._format = ",".join(formats)
        self._empty_cells = "," * (len(names) - 1)

        keys = ["frame", "time_s", "animal"] if images is None else ["image", "animal"]
        if arenas:
            keys.append("arena")
        self._rows = RowFile(path, [*keys, "status", "confidence", *names])

    @property
    def confidence(self) -> float | None:
        """The mean over the rows that were measured; None if there are none."""
        measured = self.counts["tracked"] + self.counts["contact"]
        return round(self._confidence_thousandths / THOUSAND / measured, 3) if measured else None

    @property
    def identity_accuracy(self) -> float | None:
        """The mean identity confidence of the measured rows; None if they have none."""
        return round(self._identity_confidence_sum / self._rated_rows, 4) if self._rated_rows else None

    def totals(self) -> dict[str, Any]:
        """For the record."""
        rows = {status: self.counts[status] for status in _STATUS_NAMES}
        totals = {"frames": self.frames, "rows": rows, "mean_confidence": self.confidence}
        if self._rated_rows:
            totals["identity_accuracy"] = self.identity_accuracy
        return totals

    def write(self, poses: Poses) -> None:
        if self._images is None:
            frame_cells = f"{poses.frame},{poses.time_s:.6f}"
        else:
            frame_cells = cell(self._images[poses.frame], "./")
        numbers = self._numbers(poses)
        animals = self._animal_cells or range(len(numbers))
        lines = []
        for animal, status, confidence, own_numbers in zip(
            animals, poses.status.tolist(), poses.confidence.tolist(), numbers, strict=True
        ):
            if status == Status.ABSENT or math.isnan(own_numbers[X]):
                status = Status.ABSENT
                confidence = 0.0
                cells = self._empty_cells
            else:
                cells = (self._format % tuple(own_numbers)).replace("nan", "")  # what is unknown stays empty
            status_name = _STATUS_NAMES[status]
            lines.append(f"{frame_cells},{animal},{status_name},{confidence:.3f},{cells}\n")
            self.counts[status_name] += 1
            self._confidence_thousandths += round(THOUSAND * confidence)
        self._rows.write("".join(lines))
        self.frames += 1
        if poses.identity_confidence is not None:
            rated = poses.identity_confidence[poses.status < Status.PREDICTED].tolist()
            self._rated_rows += len(rated)
            self._identity_confidence_sum += sum(rated)

    def _numbers(self, poses: Poses) -> list[list[float]]:
        """Each animal's cells after its confidence."""
        self._require_our_columns(poses)
        rows = to_columns(stretched(poses.poses, self.pixel_aspect)).tolist()
        if poses.points is not None:
            for row, points in zip(rows, poses.points.reshape(len(rows), -1).tolist(), strict=True):
                row += points
        if self._body.bends:
            heads = head_columns(np.asarray(poses.poses, float), float(self.pixel_aspect))
            for row, head in zip(rows, heads.tolist(), strict=True):
                row += head
        if self._px_per_cm:
            for row in rows:
                for column, runs_across in self._in_cm:
                    stretch = self.pixel_aspect if runs_across else 1
                    row.append(row[column] * stretch / self._px_per_cm)
        if self._rates_identities:
            _append(rows, poses.identity_confidence)  # a draft has none
        if self._has_motion:
            _append(rows, poses.pixel_motion)
        return rows

    def _require_our_columns(self, poses: Poses) -> None:
        if self._animals not in (None, len(poses.poses)):
            raise InputError(
                f"the stages give {len(poses.poses)} poses in frame {poses.frame}, but there are "
                f"{self._animals} animals; each needs a row, even when it is absent (docs/stages.md)"
            )
        if poses.poses.shape[1] != self._body.columns:
            raise InputError(
                f"the stages give poses of {poses.poses.shape[1]} numbers, not {self._body.columns}; "
                "set the species, or give the estimator a `body` (docs/stages.md)"
            )
        point_count = 0 if poses.points is None else poses.points.shape[1]
        if point_count != self._point_count:
            raise InputError(
                f"the stages give {point_count} keypoints, but name {self._point_count}; a stage that makes "
                "points needs their `point_names`, and later stages must pass them on (docs/stages.md)"
            )

    def close(self, finished: bool) -> None:
        self._rows.close(finished)

    def start_over(self) -> None:
        self.frames = 0
        self.counts.clear()
        self._confidence_thousandths = 0
        self._rated_rows = 0
        self._identity_confidence_sum = 0.0
        self._rows.start_over()

    def state(self) -> State:
        return {
            "table_size": np.array(self._rows.sync()),
            "frames": np.array(self.frames),
            "counts": np.array([self.counts[name] for name in _STATUS_NAMES]),
            "confidence_thousandths": np.array(self._confidence_thousandths),
        }

    def restore(self, state: State) -> None:
        """Continue the file from where the state was taken."""
        self.frames = int(state["frames"])
        self.counts = Counter(dict(zip(_STATUS_NAMES, state["counts"].tolist(), strict=True)))
        self._confidence_thousandths = int(state["confidence_thousandths"])
        self._rows.resume_at(int(state["table_size"]))


def _append(rows: list[list[float]], values: np.ndarray | None) -> None:
    for animal, row in enumerate(rows):
        row.append(math.nan if values is None else values[animal])


def columns_in_cm(names: list[str]) -> list[_InCentimetres]:
    """All that are in pixels."""
    return [
        _InCentimetres(column, runs_across=name == "x" or name.endswith("_x"))
        for column, name in enumerate(names)
        if not name.endswith(("_deg", "_confidence"))
    ]
