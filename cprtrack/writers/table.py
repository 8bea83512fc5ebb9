"""The pose CSV and its JSON record (docs/formats.md)."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cprtrack.outputs import partial_path, write_whole
from cprtrack.pose.algebra import BASE
from cprtrack.pose.bodies import Body
from cprtrack.pose.columns import BEND_COLUMNS, POSE_COLUMNS, to_columns
from cprtrack.records import Poses, Status
from cprtrack.stages import State
from cprtrack.text import cell
from cprtrack.writers.rows import RowFile

FORMAT_VERSION = 1
_STATUS = [status.name.lower() for status in Status]


class CsvWriter:
    """Rows go to OUT.partial.csv, which becomes OUT.csv when the run finishes.

    `record` is added to OUT.json. With `images`, rows name the image in place of a frame and time.
    `arenas` names each animal's.
    """

    def __init__(
        self,
        path: str | Path,
        body: Body,
        point_names: Sequence[str] = (),
        record: dict[str, Any] | None = None,
        px_per_cm: float | None = None,
        images: Sequence[str] | None = None,
        arenas: Sequence[str] = (),
    ):
        self.path, self.record, self.px_per_cm, self.images = Path(path), record or {}, px_per_cm, images
        self.frames, self.counts, self._pointed = 0, Counter[str](), bool(point_names)
        numbers = [*POSE_COLUMNS, *BEND_COLUMNS[: body.columns - BASE]]
        numbers += [f"{name}_{column}" for name in point_names for column in ("x", "y", "confidence")]
        formats = ["%.2f"] * body.columns + ["%.2f", "%.2f", "%.3f"] * len(point_names)
        places = [body.columns + 3 * point + axis for point in range(len(point_names)) for axis in (0, 1)]
        self._thousandths = 0  # the sum of the confidences
        self._scaled = [0, 1, 3, 4, *places] if px_per_cm else []
        numbers += [f"{numbers[column]}_cm" for column in self._scaled]
        self._format, self._blank = ",".join(formats + ["%.4f"] * len(self._scaled)), "," * (len(numbers) - 1)
        self._animals = [f"{animal},{cell(name)}" for animal, name in enumerate(arenas)]
        keys = [
            *(("frame", "time_s") if images is None else ("image",)),
            "animal",
            *(["arena"] if arenas else []),
        ]
        self._rows = RowFile(self.path, [*keys, "status", "confidence", *numbers])

    @property
    def confidence(self) -> float:
        """The mean over the rows that were measured."""
        return round(self._thousandths / 1000 / max(1, self.counts["tracked"] + self.counts["contact"]), 3)

    def write(self, poses: Poses) -> None:
        start = (
            f"{poses.frame},{poses.time_s:.6f}"
            if self.images is None
            else cell(self.images[poses.frame], "./")
        )
        rows, lines = to_columns(poses.poses).tolist(), []
        if self._pointed:
            if poses.points is None:
                raise ValueError("the writer was given point names, but no refiner adds points")
            rows = [
                row + points
                for row, points in zip(rows, poses.points.reshape(len(rows), -1).tolist(), strict=True)
            ]
        for animal, row, status, confidence in zip(
            self._animals or range(len(rows)),
            rows,
            poses.status.tolist(),
            poses.confidence.tolist(),
            strict=True,
        ):
            row += [row[column] / self.px_per_cm for column in self._scaled]
            numbers = self._blank if status == Status.ABSENT else self._format % tuple(row)
            lines.append(f"{start},{animal},{_STATUS[status]},{confidence:.3f},{numbers}\n")
            self.counts[_STATUS[status]] += 1
            self._thousandths += round(1000 * confidence)
        self._rows.write("".join(lines))
        self.frames += 1

    def close(self, finished: bool) -> None:
        own = self.path.with_suffix(".json")
        try:
            if finished or self._rows.begun:
                self._rows.sync()
                record = {"format_version": FORMAT_VERSION, **self.record, "frames": self.frames}
                record |= {
                    "rows": {status: self.counts[status] for status in _STATUS},
                    "mean_confidence": self.confidence,
                    "finished": finished,
                }
                content = json.dumps(record, indent=2).encode() + b"\n"
                write_whole(own if finished or not self.path.exists() else partial_path(own), content)
        except OSError:
            finished = False
            raise
        finally:
            self._rows.close(finished)
        if finished:
            partial_path(own).unlink(missing_ok=True)

    def state(self) -> State:
        return {
            "progress": np.array(
                [self._rows.sync(), self.frames, self._thousandths, *(self.counts[name] for name in _STATUS)]
            )
        }

    def restore(self, state: State) -> None:
        """Continue the partial file from where the state was taken."""
        size, self.frames, self._thousandths, *counts = state["progress"].tolist()
        self.counts = Counter(dict(zip(_STATUS, counts, strict=True)))
        self._rows.resume_at(size)
