"""A pose CSV in memory, as a table or as arrays."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cprtrack.errors import InputError
from cprtrack.pose.algebra import wrap
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, Body
from cprtrack.pose.columns import BEND_COLUMNS, POSE_COLUMNS, from_columns
from cprtrack.writers.table import FORMAT_VERSION

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Results:
    """`table` has a row per frame and animal, as in the file. `record` is OUT.json, if there is one."""

    path: Path
    table: "pd.DataFrame"
    record: dict[str, Any]

    @property
    def animals(self) -> int:
        return self.table["animal"].nunique()

    @property
    def point_names(self) -> list[str]:
        return [name.removesuffix("_confidence") for name in self.table if name.endswith("_confidence")]

    @property
    def body(self) -> Body:
        return THREE_PART if BEND_COLUMNS[0] in self.table else ELLIPSE

    @property
    def pose_columns(self) -> list[str]:
        return [*POSE_COLUMNS, *BEND_COLUMNS][: self.body.columns]

    def array(self, *columns: str) -> np.ndarray:
        """(frames, animals, columns)."""
        return self.table[list(columns)].to_numpy().reshape(-1, self.animals, len(columns))

    def poses(self) -> np.ndarray:
        """(frames, animals, D), as the stages have them."""
        return from_columns(self.array(*self.pose_columns).astype(float))

    def points(self) -> tuple[list[str], np.ndarray]:
        """Names and (frames, animals, N, 3): x, y, confidence. With no keypoints, the ends of the parts."""
        if names := self.point_names:
            values = self.array(*(f"{name}_{part}" for name in names for part in ("x", "y", "confidence")))
            return names, values.reshape(*values.shape[:2], -1, 3).astype(float)
        line, chance = self.body.midline(self.poses()), self.array("confidence")[:, :, None]
        names = ["head", "tail"] if self.body is ELLIPSE else ["head", "neck", "waist", "tail"]
        return names, np.concatenate([line, np.where(np.isnan(line[..., :1]), np.nan, chance)], axis=-1)

    def with_measures(self, change: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> "Results":
        """Pass each animal's times, and its places, sizes and unwrapped angles, through `change`."""
        table, times_s = self.table.copy(), self.array("time_s")[:, 0, 0]
        names = [
            name for name in table.columns[table.columns.get_loc("x") :] if not name.endswith("confidence")
        ]
        values, angles = self.array(*names).astype(float), [name.endswith("_deg") for name in names]
        for own in values.swapaxes(0, 1):
            seen = np.isfinite(own).all(axis=1)
            own[np.ix_(seen, angles)] = np.unwrap(own[np.ix_(seen, angles)], axis=0, period=360)
            own[...] = change(times_s, own)
            own[:, angles] = np.degrees(wrap(np.radians(own[:, angles])))
        table[names] = values.reshape(len(table), -1).round(4)
        filled = (table["status"] == "absent") & table["x"].notna()
        table.loc[filled, "status"] = "predicted"
        table.loc[filled, [name for name in table if name.endswith("confidence")]] = 0.0
        return replace(self, table=table)


def load(path: str | Path) -> Results:
    """Read a result of `track` or `live`, as it was written."""
    try:
        import pandas as pd
    except ImportError:
        raise InputError("reading results needs the extra 'export'; run: pip install pandas") from None
    path = Path(path)
    try:
        table, own = pd.read_csv(path, dtype={"arena": str}), path.with_suffix(".json")
        record = json.loads(own.read_text()) if own.exists() else {}
        if record.get("format_version", 1) > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer cprtrack; upgrade to read it")
        results = Results(path, table, record)
        results.array("time_s", "confidence", *results.pose_columns).astype(float)
        frames, animals = results.array("frame", "animal").T
        if (
            "status" not in table
            or (np.arange(len(animals)) != animals.T).any()
            or (np.diff(frames) != 1).any()
        ):
            raise ValueError("rows are missing or out of order")
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{path}: not a pose CSV as `track` wrote it ({error}); give the unedited file"
        ) from None
    return results
