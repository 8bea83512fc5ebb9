"""The pose CSV and its JSON record (docs/formats.md)."""

import csv
import io
import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cprtrack.outputs import partial_path, write_whole
from cprtrack.pose.algebra import BASE
from cprtrack.pose.bodies import Body
from cprtrack.pose.columns import BEND_COLUMNS, POSE_COLUMNS, to_columns
from cprtrack.records import Poses, Status
from cprtrack.stages import State

FORMAT_VERSION = 1
_STATUS = [status.name.lower() for status in Status]
_FORMULA = tuple("=+-@\t\r")  # a spreadsheet runs a cell that begins with one of these


def _line(cells: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().removesuffix("\r\n")


class CsvWriter:
    """Rows go to OUT.partial.csv, which becomes OUT.csv when the run finishes.

    `record` is added to OUT.json. With `images`, rows name the image in place of a frame and time.
    """

    def __init__(
        self,
        path: str | Path,
        body: Body,
        point_names: Sequence[str] = (),
        record: dict[str, Any] | None = None,
        px_per_cm: float | None = None,
        images: Sequence[str] | None = None,
    ):
        self.path, self.record, self.px_per_cm, self.images = Path(path), record or {}, px_per_cm, images
        self.frames, self.counts = 0, Counter[str]()
        numbers = [*POSE_COLUMNS, *BEND_COLUMNS[: body.columns - BASE]]
        names = [f"'{name}" if name.startswith(_FORMULA) else name for name in point_names]
        numbers += [f"{name}_{column}" for name in names for column in ("x", "y", "confidence")]
        formats = ["%.2f"] * body.columns + ["%.2f", "%.2f", "%.3f"] * len(names)
        distances = [
            0,
            1,
            3,
            4,
            *(body.columns + 3 * point + axis for point in range(len(names)) for axis in (0, 1)),
        ]
        self._scaled = distances if px_per_cm else []
        numbers += [f"{numbers[column]}_cm" for column in self._scaled]
        self._format = ",".join(formats + ["%.4f"] * len(self._scaled))
        self._blank, self._pointed = "," * (len(numbers) - 1), bool(names)
        self._header = _line(
            [
                *(("frame", "time_s") if images is None else ("image",)),
                "animal",
                "status",
                "confidence",
                *numbers,
            ]
        )
        self._file: BinaryIO | None = None

    def write(self, poses: Poses) -> None:
        start = (
            f"{poses.frame},{poses.time_s:.6f}"
            if self.images is None
            else self._image(self.images[poses.frame])
        )
        rows, lines = to_columns(poses.poses).tolist(), []
        if self._pointed:
            if poses.points is None:
                raise ValueError("the writer was given point names, but no refiner adds points")
            rows = [
                row + points
                for row, points in zip(rows, poses.points.reshape(len(rows), -1).tolist(), strict=True)
            ]
        for animal, (row, status, confidence) in enumerate(
            zip(rows, poses.status.tolist(), poses.confidence.tolist(), strict=True)
        ):
            row += [row[column] / self.px_per_cm for column in self._scaled]
            numbers = self._blank if status == Status.ABSENT else self._format % tuple(row)
            lines.append(f"{start},{animal},{_STATUS[status]},{confidence:.3f},{numbers}\n")
            self.counts[_STATUS[status]] += 1
        (self._file or self._open()).write("".join(lines).encode(errors="surrogateescape"))
        self.frames += 1

    def close(self, finished: bool) -> None:
        if self._file is None and not finished:
            return
        with self._file or self._open() as file:
            file.flush()
            os.fsync(file.fileno())
        record = {"format_version": FORMAT_VERSION, **self.record, "frames": self.frames}
        record |= {"rows": {status: self.counts[status] for status in _STATUS}, "finished": finished}
        own = self.path.with_suffix(".json")
        content = json.dumps(record, indent=2).encode() + b"\n"
        write_whole(own if finished or not self.path.exists() else partial_path(own), content)
        if finished:
            partial_path(self.path).replace(self.path)
            partial_path(own).unlink(missing_ok=True)

    def state(self) -> State:
        file = self._file or self._open()
        file.flush()
        return {
            "progress": np.array([file.tell(), self.frames, *(self.counts[status] for status in _STATUS)])
        }

    def restore(self, state: State) -> None:
        """Continue the partial file from where the state was taken."""
        size, self.frames, *counts = state["progress"].tolist()
        if self._file is not None:
            self._file.close()
        if partial_path(self.path).stat().st_size < size:
            raise ValueError(f"{partial_path(self.path)} is shorter than when the state was saved")
        self.counts, self._file = (
            Counter(dict(zip(_STATUS, counts, strict=True))),
            partial_path(self.path).open("r+b"),
        )
        self._file.truncate(self._file.seek(size))

    def _open(self) -> BinaryIO:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = partial_path(self.path).open("wb")
        self._file.write(f"{self._header}\n".encode())
        return self._file

    @staticmethod
    def _image(name: str) -> str:
        return _line([f"./{name}" if name.startswith(_FORMULA) else name])
