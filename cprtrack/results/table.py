"""A result in memory, as a table or as arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cprtrack._util.claims import is_half_published
from cprtrack._util.text import unguarded
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Shape, named_shapes
from cprtrack.pose.algebra import X
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, Body
from cprtrack.pose.columns import (
    BEND_COLUMNS,
    POSE_COLUMNS,
    from_columns,
    stretched,
)
from cprtrack.pose.skeleton import Axis
from cprtrack.records import Poses
from cprtrack.results.editing import edited_table
from cprtrack.results.edits import NO_EDIT, Edit, net_effect, read_edits
from cprtrack.results.files import FORMAT_VERSION, is_partial, read_record
from cprtrack.results.reader import POINT_PARTS, STATUS_BY_NAME, PoseCsv, point_names_in, rough_length_px
from cprtrack.results.videos import video_of

TIME_PRECISION_S = 1e-6  # the file's times are rounded to this
# Indices into the last axis of `Results.points`.
POINT_PLACE = slice(0, 2)
POINT_CONFIDENCE = 2
# What stands for the keypoints of a result that has none: the ends of the body's parts.
PART_END_NAMES = {ELLIPSE.name: ("head", "tail"), THREE_PART.name: ("head", "neck", "waist", "tail")}
CENTRE_NAME = "centre"  # of the point that stands for an animal with a position and no pose


@dataclass(frozen=True)
class Results:
    """`table` has a row per frame and animal, as in the file. `record` is OUT.json, if there is one."""

    path: Path
    table: pd.DataFrame
    record: dict[str, Any]
    animals: int
    edits: tuple[Edit, ...] = ()  # those that have been applied to the table
    marked_wrong: np.ndarray | None = None  # (frames, animals): the rows that an edit has made absent

    @property
    def point_names(self) -> list[str]:
        return point_names_in(list(self.table.columns))

    @property
    def body(self) -> Body:
        has_bends = any(name in self.table for name in BEND_COLUMNS)
        return THREE_PART if has_bends else ELLIPSE

    @property
    def axis(self) -> Axis | None:
        """The keypoints at the ends of the body. Only a model knows them, and a run may have had none."""
        return self.record.get("model", {}).get("axis")

    @property
    def pose_columns(self) -> list[str]:
        return [*POSE_COLUMNS, *BEND_COLUMNS][: self.body.columns]

    @property
    def frames(self) -> np.ndarray:
        """(frames,) the number of each frame in its video."""
        return self.table["frame"].to_numpy()[:: self.animals]

    @property
    def times_s(self) -> np.ndarray:
        """(frames,) the time of each frame in its video."""
        return self.table["time_s"].to_numpy(float)[:: self.animals]

    @property
    def arenas(self) -> list[str]:
        """The name of each animal's arena. The names are empty if there is only one arena."""
        if "arena" not in self.table:
            return [""] * self.animals
        return [unguarded(name) for name in self.table["arena"].iloc[: self.animals]]

    @property
    def found_wells(self) -> dict[str, Shape]:
        """The wells that the run found, by name. Empty unless its plate was given with no coordinates."""
        return named_shapes(self.record.get("found_wells", ()))

    @property
    def settings(self) -> dict[str, Any]:
        return self.record.get("settings", {})

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height. Positions are in such pixels; angles and sizes allow for them."""
        return self.record.get("pixel_aspect", 1.0)

    @property
    def video(self) -> Path | None:
        return video_of(self.path, self.record)

    @property
    def lacks_pose(self) -> np.ndarray:
        """(frames, animals): whether the row has a position, but no heading or no size."""
        is_empty = np.isnan(self.array(*self.pose_columns).astype(float))
        return ~is_empty[..., X] & is_empty.any(axis=-1)

    @property
    def usual_lengths_px(self) -> np.ndarray:
        """(animals,) the median of each one's lengths, or else the record's rough length, or else NaN."""
        medians = self.table.groupby("animal")["length"].median()
        return medians.fillna(rough_length_px(self.record)).to_numpy(float)

    def has_status(self, *names: str) -> np.ndarray:
        """(frames, animals): whether the status is one of these."""
        return self.table["status"].isin(names).to_numpy().reshape(-1, self.animals)

    def column(self, name: str) -> np.ndarray:
        """One column, as (frames, animals)."""
        return self.table[name].to_numpy().reshape(-1, self.animals)

    def array(self, *columns: str) -> np.ndarray:
        """Several columns, as (frames, animals, columns)."""
        return self.table[list(columns)].to_numpy().reshape(-1, self.animals, len(columns))

    def poses(self) -> np.ndarray:
        """(frames, animals, D), as the stages have them."""
        true_poses = from_columns(self.array(*self.pose_columns).astype(float))
        return stretched(true_poses, 1 / self.pixel_aspect)

    def points(self) -> tuple[list[str], np.ndarray]:
        """The keypoints' names, and (frames, animals, N, 3): x, y, confidence; NaN where unknown.

        A result with no keypoints gives the ends of the body's parts. If any row has only a position,
        there is also the point "centre", so that no export loses that row.
        """
        names, points = self._body_points()
        if CENTRE_NAME in names or not self.lacks_pose.any():
            return names, points
        centres = self._with_confidence(self.array("x", "y").astype(float)[:, :, None])
        return [*names, CENTRE_NAME], np.concatenate([points, centres], axis=2)

    def _body_points(self) -> tuple[list[str], np.ndarray]:
        names = self.point_names
        if not names:
            return list(PART_END_NAMES[self.body.name]), self._with_confidence(
                self.body.midline(self.poses())
            )
        columns = [f"{name}_{part}" for name in names for part in POINT_PARTS]
        values = self.array(*columns).astype(float)
        return names, values.reshape(-1, self.animals, len(names), len(POINT_PARTS))

    def each_frame(self) -> Iterator[Poses]:
        """The frames in order, as the pipeline gave them."""
        times_s = self.times_s.tolist()
        poses = self.poses()
        _, points = self._body_points()
        confidences = self.column("confidence")
        statuses = self.column("status")
        for index, frame in enumerate(self.frames.tolist()):
            yield Poses(
                frame=frame,
                time_s=times_s[index],
                poses=poses[index],
                status=np.array([STATUS_BY_NAME[name] for name in statuses[index]]),
                confidence=confidences[index],
                points=points[index],
            )

    def at(self, frame: int) -> Poses:
        """One frame, as the pipeline gave it."""
        first_row = (frame - self.table["frame"].iat[0]) * self.animals
        rows = self.table.iloc[first_row : first_row + self.animals]
        (poses,) = replace(self, table=rows).each_frame()
        return poses

    def of_animals(self, animals: np.ndarray) -> Results:
        """These must be in rising order."""
        if len(animals) == self.animals:
            return self
        rows = self.animals * np.arange(len(self.frames))[:, None] + animals
        wrong = None if self.marked_wrong is None else self.marked_wrong[:, animals]
        return replace(self, table=self.table.iloc[rows.ravel()], animals=len(animals), marked_wrong=wrong)

    def edited(self, edits: Sequence[Edit]) -> Results:
        """A copy with these edits applied."""
        if not edits:
            return self
        effect = net_effect(edits, self.frames, self.animals)
        wrong = effect.wrong
        if self.marked_wrong is not None:
            was_wrong = np.take_along_axis(self.marked_wrong, effect.source_animal, axis=1)
            wrong = wrong | (was_wrong & (effect.pose_edit == NO_EDIT))
        table = edited_table(self, edits, effect)
        return replace(self, table=table, edits=(*self.edits, *edits), marked_wrong=wrong)

    def _with_confidence(self, places: np.ndarray) -> np.ndarray:
        """From places (frames, animals, N, 2) to points, each with the confidence of its row."""
        confidences = np.where(np.isnan(places[..., X]), np.nan, self.column("confidence")[..., None])
        return np.concatenate([places, confidences[..., None]], axis=-1)


def load(path: str | Path, edits: bool = True) -> Results:
    """Read a result of `track` or `live`, with the corrections made to it unless `edits` is false."""
    path = Path(path)
    if is_half_published(path):
        raise InputError(f"{path}: a run is replacing it, or was killed doing so; run that one again")
    table = PoseCsv(path, unfinished=is_partial(path)).table()
    record = read_record(path)
    format_version = record.get("format_version", 1)
    if not isinstance(format_version, int | float):
        raise _not_a_result(path, f"its record has the format version {format_version!r}")
    if format_version > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer cprtrack; upgrade to read it")

    _check_columns(path, table)
    animals = table["animal"].nunique()
    if is_partial(path):  # a run that was killed may end among the rows of one frame
        table = table.iloc[: len(table) // animals * animals]
    results = Results(path, table, record, animals)
    if not _has_every_row_in_order(results):
        raise _not_a_result(path, "rows are missing or out of order")
    return results.edited(read_edits(path)) if edits else results


def _check_columns(path: Path, table: pd.DataFrame) -> None:
    required = ["time_s", "animal", "status", "confidence", *POSE_COLUMNS]
    if any(name in table for name in BEND_COLUMNS):
        required += BEND_COLUMNS
    missing = [name for name in required if name not in table]
    if missing:
        raise _not_a_result(path, f"it has no column {', '.join(missing)}")


def _has_every_row_in_order(results: Results) -> bool:
    if len(results.table) % results.animals:
        return False
    animals_in_order = (results.column("animal") == np.arange(results.animals)).all()
    frames_in_order = (np.diff(results.column("frame"), axis=0) == 1).all()
    return bool(animals_in_order and frames_in_order)


def _not_a_result(path: Path, reason: str) -> InputError:
    return InputError(f"{path}: not a pose CSV as `track` wrote it ({reason}); give the unedited file")
