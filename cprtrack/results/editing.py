"""Apply a person's edits to the rows of a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cprtrack.errors import InputError
from cprtrack.pose.algebra import wrap
from cprtrack.pose.columns import BEND_COLUMNS, HALF_TURN_DEG, HEAD_COLUMNS, head_columns
from cprtrack.pose.skeleton import opposite_points
from cprtrack.results.edits import NO_EDIT, Edit, NetEffect
from cprtrack.results.files import scale_in
from cprtrack.results.reader import POINT_PARTS, float_columns

if TYPE_CHECKING:
    from cprtrack.results.table import Results

# As in the file.
POSE_DECIMALS = 2
CM_DECIMALS = 4


def edited_table(results: Results, edits: Sequence[Edit], effect: NetEffect) -> pd.DataFrame:
    """A copy of the result's table. `effect` is that of the edits."""
    first_row_of_frame = results.animals * np.arange(len(results.frames))
    source_rows = first_row_of_frame[:, None] + effect.source_animal
    table = results.table.iloc[source_rows.ravel()].reset_index(drop=True)
    table = table.assign(animal=results.table["animal"].to_numpy())

    pose_edits = effect.pose_edit.ravel()
    posed_rows = np.flatnonzero(pose_edits != NO_EDIT)
    _put_poses(results, table, posed_rows, [edits[index] for index in pose_edits[posed_rows]])
    flipped_rows = np.flatnonzero(effect.flipped)
    _flip(results, table, flipped_rows)
    if set(HEAD_COLUMNS) <= set(table):
        _move_heads(results, table, np.union1d(posed_rows, flipped_rows))
    _make_absent(table, np.flatnonzero(effect.wrong))
    return table


def _put_poses(results: Results, table: pd.DataFrame, rows: np.ndarray, edits: list[Edit]) -> None:
    """What a person has placed has a confidence of 1."""
    if not edits:
        return
    cells = pd.DataFrame([_cells_of(results, edit) for edit in edits], index=rows)
    table.loc[rows, list(cells)] = cells
    table.loc[rows, "confidence"] = 1.0
    table.loc[rows, "status"] = table.loc[rows, "status"].where(lambda status: status == "contact", "tracked")
    _renew_centimetres(results, table, rows, list(cells))


def _cells_of(results: Results, edit: Edit) -> dict[str, float]:
    names = results.point_names
    if len(edit.pose) > len(results.pose_columns) or len(edit.points) != len(names):
        raise InputError(f"{results.path}: the edit of frame {edit.first} does not have its columns")
    cells = dict.fromkeys(results.pose_columns, np.nan)
    cells.update(zip(results.pose_columns, edit.pose, strict=False))
    for name, place in zip(names, edit.points, strict=True):
        values = (np.nan, np.nan, np.nan) if place is None else (*place, 1.0)
        cells.update({f"{name}_{part}": value for part, value in zip(POINT_PARTS, values, strict=True)})
    return cells


def _flip(results: Results, table: pd.DataFrame, rows: np.ndarray) -> None:
    """A point that has no opposite was placed on the wrong end of the animal, so it becomes empty."""
    old = table.loc[rows]
    heading = wrap(np.radians(old["heading_deg"] + HALF_TURN_DEG))
    cells = {"heading_deg": np.degrees(heading).round(POSE_DECIMALS)}
    if results.body.bends:
        head_bend, tail_bend = BEND_COLUMNS
        cells[head_bend] = old[tail_bend]
        cells[tail_bend] = old[head_bend]

    opposites = _opposite_points(results)
    for name in results.point_names:
        for part in (*POINT_PARTS, "x_cm", "y_cm"):
            column = f"{name}_{part}"
            if column in old:
                cells[column] = old[f"{opposites[name]}_{part}"] if name in opposites else np.nan
    table.loc[rows, list(cells)] = pd.DataFrame(cells)


def _opposite_points(results: Results) -> dict[str, str]:
    """For each keypoint that has one, the keypoint whose place it takes in a flip."""
    names = results.point_names
    opposites = opposite_points(names, results.axis)
    return {name: names[other] for name, other in zip(names, opposites, strict=True) if other is not None}


def _move_heads(results: Results, table: pd.DataFrame, rows: np.ndarray) -> None:
    """Put the heads of these rows where their poses now say."""
    poses = replace(results, table=table.loc[rows], animals=1).poses()[:, 0]
    heads = head_columns(np.ascontiguousarray(poses), float(results.pixel_aspect))
    table.loc[rows, list(HEAD_COLUMNS)] = heads.round(POSE_DECIMALS)
    _renew_centimetres(results, table, rows, HEAD_COLUMNS)


def _renew_centimetres(
    results: Results, table: pd.DataFrame, rows: np.ndarray, columns: Sequence[str]
) -> None:
    px_per_cm = scale_in(results.record) or np.nan
    for column in columns:
        if f"{column}_cm" in table:
            stretch = results.pixel_aspect if column == "x" or column.endswith("_x") else 1
            centimetres = table.loc[rows, column] * stretch / px_per_cm
            table.loc[rows, f"{column}_cm"] = centimetres.round(CM_DECIMALS)


def _make_absent(table: pd.DataFrame, rows: np.ndarray) -> None:
    measured = float_columns(list(table)) - {"time_s"}
    table.loc[rows, [name for name in table if name in measured]] = np.nan
    table.loc[rows, "confidence"] = 0.0
    table.loc[rows, "status"] = "absent"
