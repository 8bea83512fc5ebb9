"""The pose CSV (docs/formats.md)."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cprtrack._util.text import cell
from cprtrack.pose.algebra import BASE
from cprtrack.pose.bodies import Body
from cprtrack.pose.columns import BEND_COLUMNS, POSE_COLUMNS, stretched, to_columns
from cprtrack.records import Poses, Status
from cprtrack.stages import State
from cprtrack.writers.rows import RowFile

_STATUS = [status.name.lower() for status in Status]


class CsvWriter:
    """With `images`, rows name the image in place of a frame and time. `arenas` names each animal's."""

    def __init__(
        self,
        path: Path,
        body: Body,
        point_names: Sequence[str] = (),
        *,
        px_per_cm: float | None = None,
        images: Sequence[str] | None = None,
        arenas: Sequence[str] = (),
    ):
        self.path = path
        self.pixel_aspect = 1.0  # a pixel's width over its height, which a camera tells only once it runs
        self.frames = 0
        self.counts = Counter[str]()
        self._px_per_cm = px_per_cm
        self._images = images
        self._has_points = bool(point_names)
        self._thousandths = 0  # the sum of the confidences
        self._animals = [f"{animal},{cell(name)}" for animal, name in enumerate(arenas)]

        numbers = [*POSE_COLUMNS, *BEND_COLUMNS[: body.columns - BASE]]
        numbers += [f"{name}_{column}" for name in point_names for column in ("x", "y", "confidence")]
        formats = ["%.2f"] * body.columns + ["%.2f", "%.2f", "%.3f"] * len(point_names)
        # The columns that are given again in centimetres, and whether each runs across the picture.
        self._scaled = [
            (column, name == "x" or name.endswith("_x"))
            for column, name in enumerate(numbers)
            if px_per_cm and not name.endswith(("_deg", "_confidence"))
        ]
        numbers += [f"{numbers[column]}_cm" for column, _ in self._scaled]
        self._format = ",".join(formats + ["%.4f"] * len(self._scaled))
        self._blank = "," * (len(numbers) - 1)

        keys = ["frame", "time_s", "animal"] if images is None else ["image", "animal"]
        if arenas:
            keys.append("arena")
        self._rows = RowFile(path, [*keys, "status", "confidence", *numbers])

    @property
    def confidence(self) -> float | None:
        """The mean over the rows that were measured; None if there are none."""
        measured = self.counts["tracked"] + self.counts["contact"]
        return round(self._thousandths / 1000 / measured, 3) if measured else None

    def totals(self) -> dict[str, Any]:
        """For the record."""
        rows = {status: self.counts[status] for status in _STATUS}
        return {"frames": self.frames, "rows": rows, "mean_confidence": self.confidence}

    def write(self, poses: Poses) -> None:
        if self._images is None:
            start = f"{poses.frame},{poses.time_s:.6f}"
        else:
            start = cell(self._images[poses.frame], "./")
        rows = self._numbers(poses)
        lines = []
        for animal, row, status, confidence in zip(
            self._animals or range(len(rows)),
            rows,
            poses.status.tolist(),
            poses.confidence.tolist(),
            strict=True,
        ):
            numbers = self._blank if status == Status.ABSENT else self._format % tuple(row)
            lines.append(f"{start},{animal},{_STATUS[status]},{confidence:.3f},{numbers}\n")
            self.counts[_STATUS[status]] += 1
            self._thousandths += round(1000 * confidence)
        self._rows.write("".join(lines))
        self.frames += 1

    def _numbers(self, poses: Poses) -> list[list[float]]:
        """Each animal's cells after its confidence."""
        rows = to_columns(stretched(poses.poses, self.pixel_aspect)).tolist()
        if self._has_points:
            if poses.points is None:
                raise ValueError("the writer was given point names, but no refiner adds points")
            for row, points in zip(rows, poses.points.reshape(len(rows), -1).tolist(), strict=True):
                row += points
        if self._px_per_cm:
            for row in rows:
                row += [
                    row[column] * (self.pixel_aspect if across else 1) / self._px_per_cm
                    for column, across in self._scaled
                ]
        return rows

    def close(self, finished: bool) -> None:
        self._rows.close(finished)

    def state(self) -> State:
        counts = [self.counts[name] for name in _STATUS]
        return {"progress": np.array([self._rows.sync(), self.frames, self._thousandths, *counts])}

    def restore(self, state: State) -> None:
        """Continue the file from where the state was taken."""
        size, self.frames, self._thousandths, *counts = state["progress"].tolist()
        self.counts = Counter(dict(zip(_STATUS, counts, strict=True)))
        self._rows.resume_at(size)
