"""A pose CSV in memory, as a table or as arrays."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cprtrack._util.claims import is_half_published
from cprtrack._util.text import unguarded
from cprtrack.errors import InputError
from cprtrack.pose.algebra import wrap
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, Body
from cprtrack.pose.columns import BEND_COLUMNS, POSE_COLUMNS, from_columns, stretched
from cprtrack.pose.species import MIDLINE_POINTS
from cprtrack.records import Poses, Status
from cprtrack.results.edits import Edit, net_effect, read_edits
from cprtrack.results.files import FORMAT_VERSION, is_partial, read_record
from cprtrack.results.videos import video_of


@dataclass(frozen=True)
class Results:
    """`table` has a row per frame and animal, as in the file. `record` is OUT.json, if there is one."""

    path: Path
    table: pd.DataFrame
    record: dict[str, Any]
    animals: int
    edits: tuple[Edit, ...] = ()  # those applied

    @property
    def point_names(self) -> list[str]:
        return [name.removesuffix("_confidence") for name in self.table if name.endswith("_confidence")]

    @property
    def body(self) -> Body:
        return THREE_PART if BEND_COLUMNS[0] in self.table else ELLIPSE

    @property
    def pose_columns(self) -> list[str]:
        return [*POSE_COLUMNS, *BEND_COLUMNS][: self.body.columns]

    @property
    def frames(self) -> np.ndarray:
        return self.table["frame"].to_numpy()[:: self.animals]

    @property
    def times_s(self) -> np.ndarray:
        return self.table["time_s"].to_numpy(float)[:: self.animals]

    @property
    def arenas(self) -> list[str]:
        """Each animal's; empty names if there is only one."""
        names = self.table["arena"][: self.animals] if "arena" in self.table else [""] * self.animals
        return [unguarded(name) for name in names]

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

    def has_status(self, *names: str) -> np.ndarray:
        """(frames, animals)."""
        return self.table["status"].isin(names).to_numpy().reshape(-1, self.animals)

    def array(self, *columns: str) -> np.ndarray:
        """(frames, animals, columns)."""
        return self.table[list(columns)].to_numpy().reshape(-1, self.animals, len(columns))

    def poses(self) -> np.ndarray:
        """(frames, animals, D), as the stages have them."""
        return stretched(from_columns(self.array(*self.pose_columns).astype(float)), 1 / self.pixel_aspect)

    def points(self) -> tuple[list[str], np.ndarray]:
        """Names and (frames, animals, N, 3): x, y, confidence. With no keypoints, the ends of the parts."""
        if names := self.point_names:
            values = self.array(*(f"{name}_{part}" for name in names for part in ("x", "y", "confidence")))
            return names, values.reshape(*values.shape[:2], -1, 3).astype(float)
        line, chance = self.body.midline(self.poses()), self.array("confidence")[:, :, None]
        names = ["head", "tail"] if self.body is ELLIPSE else ["head", "neck", "waist", "tail"]
        return names, np.concatenate([line, np.where(np.isnan(line[..., :1]), np.nan, chance)], axis=-1)

    def at(self, frame: int) -> Poses:
        """One frame, as the pipeline gave it."""
        first = (frame - self.table["frame"].iat[0]) * self.animals
        one = replace(self, table=self.table[first : first + self.animals])
        status = np.array([Status[name.upper()] for name in one.table["status"]])
        confidence = one.table["confidence"].to_numpy(float)
        return Poses(frame, float(one.times_s[0]), one.poses()[0], status, confidence, one.points()[1][0])

    def of_animal(self, animal: int) -> "Results":
        return replace(self, table=self.table[animal :: self.animals], animals=1)

    def edited(self, edits: Sequence[Edit]) -> "Results":
        """A flip exchanges the ends. Other points were placed on the wrong end, so they become empty."""
        if not edits:
            return self
        source, turned = net_effect(edits, self.frames, self.animals)
        table = self.table.iloc[(source + self.animals * np.arange(len(source))[:, None]).ravel()]
        table = table.reset_index(drop=True).assign(animal=self.table["animal"].to_numpy())
        old = table[turned.ravel()]
        new = {"heading_deg": np.degrees(wrap(np.radians(old["heading_deg"] + 180))).round(2)}
        if self.body is THREE_PART:
            new |= {name: old[other] for name, other in zip(BEND_COLUMNS, BEND_COLUMNS[::-1], strict=True)}
        for name, other in self._opposites().items():
            for part in ("x", "y", "confidence", "x_cm", "y_cm"):
                if f"{name}_{part}" in table:
                    new[f"{name}_{part}"] = old[f"{other}_{part}"] if other else np.nan
        table.loc[old.index, list(new)] = pd.DataFrame(new)
        return replace(self, table=table, edits=(*self.edits, *edits))

    def _opposites(self) -> dict[str, str | None]:
        names, ends = self.point_names, self.record.get("model", {}).get("axis") or [[], []]
        if tuple(names) == MIDLINE_POINTS:
            return dict(zip(names, names[::-1], strict=True))
        head, tail = ([names[index] for index in end if index < len(names)] for end in ends)
        pair = {head[0]: tail[0], tail[0]: head[0]} if len(head) == len(tail) == 1 else {}
        return {name: pair.get(name) for name in names}

    def with_measures(self, change: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> "Results":
        """Pass each animal's times, and its places, sizes and unwrapped angles, through `change`."""
        table = self.table.copy()
        names = [
            name for name in table.columns[table.columns.get_loc("x") :] if not name.endswith("confidence")
        ]
        values, angles = self.array(*names).astype(float), [name.endswith("_deg") for name in names]
        for own in values.swapaxes(0, 1):
            seen, alike = np.isfinite(own[:, 0]), defaultdict[bytes, list[int]](list)
            own[np.ix_(seen, angles)] = np.unwrap(own[np.ix_(seen, angles)], axis=0, period=360)
            for column, known in enumerate(np.isfinite(own.T)):  # a flip leaves some points empty
                alike[known.tobytes()].append(column)
            for columns in alike.values():
                own[:, columns] = change(self.times_s, own[:, columns])
            own[:, angles] = np.degrees(wrap(np.radians(own[:, angles])))
        table[names] = values.reshape(len(table), -1).round(4)
        filled = (table["status"] == "absent") & table["x"].notna()
        table.loc[filled, "status"] = "predicted"
        table.loc[filled, [name for name in table if name.endswith("confidence")]] = 0.0
        return replace(self, table=table)


def load(path: str | Path, edits: bool = True) -> Results:
    """Read a result of `track` or `live`, with the corrections made to it unless `edits` is false."""
    path = Path(path)
    if is_half_published(path):
        raise InputError(f"{path}: a run is replacing it, or was killed doing so; run that one again")
    try:
        table = _whole_frames(path) if is_partial(path) else _read_rows(path)
        record = read_record(path)
        if record.get("format_version", 1) > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer cprtrack; upgrade to read it")
        results = Results(path, table, record, table["animal"].nunique())
        results.array("time_s", "confidence", *results.pose_columns).astype(float)
        frames, animals = results.array("frame", "animal").T
        if (
            "status" not in table
            or (np.arange(len(animals)) != animals.T).any()
            or (np.diff(frames) != 1).any()
        ):
            raise ValueError("rows are missing or out of order")
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: not a pose CSV as `track` wrote it ({error}); give the unedited file"
        ) from None
    return results.edited(read_edits(path)) if edits else results


def _read_rows(file: Path | io.BytesIO) -> pd.DataFrame:
    return pd.read_csv(file, dtype={"arena": str}, keep_default_na=False, na_values=[""])


def _whole_frames(path: Path) -> pd.DataFrame:
    """A run that was killed may end in the middle of a row, or of a frame's rows."""
    whole_lines = path.read_bytes().rpartition(b"\n")[0]
    table = _read_rows(io.BytesIO(whole_lines))
    animals = max(1, table["animal"].nunique())
    return table[: len(table) // animals * animals]
