"""A result of a user's own stages: no model, keypoints of any name, and cells that are empty."""

import json

import numpy as np
import pandas as pd
import pytest
from support import result_of

import cprtrack
from cprtrack._util.text import guarded, unguarded
from cprtrack.analysis.exports.run import FORMATS
from cprtrack.results.edits import Edit, write_edits
from cprtrack.simulate import Scenario, Simulation

NAMES = ["paw, left", "Ear", "ear", "-x", "confidence", "tilt_deg", "fin/tip:é", "never seen"]
FRAMES = 30
UNKNOWN = slice(10, 15)  # the frames in which no point is known
SESSION = {"session_start": "2026-05-14T09:30", "subject": "m12", "species": "Mus musculus", "age": "P12W"}


@pytest.fixture
def path(tmp_path):
    """Each point lies as many pixels right of the centre as its index."""
    made = result_of(Simulation(Scenario(seconds=1, seed=2)).poses, tmp_path)
    table = made.table.copy()
    for index, name in enumerate(NAMES):
        point = np.column_stack([table["x"] + index, table["y"], np.ones(FRAMES)])
        point[UNKNOWN] = np.nan
        if name == "never seen":
            point[:] = np.nan
        table[[guarded(f"{name}_{part}") for part in ("x", "y", "confidence")]] = point
    table.to_csv(made.path, index=False)
    made.path.with_suffix(".json").write_text(json.dumps({"format_version": 1, "finished": True}))
    return made.path


def test_points_keep_their_names_and_an_empty_cell_is_nan(path):
    names, points = cprtrack.load(path).points()
    assert [unguarded(name) for name in names] == NAMES
    assert np.isnan(points[UNKNOWN]).all()
    assert np.isfinite(points[0, 0, :-1]).all()


def test_with_no_model_a_flip_turns_the_pose_and_empties_every_point(path):
    raw = cprtrack.load(path)
    write_edits(path, [Edit("flip", 0, 4, (0,))])
    flipped = cprtrack.load(path)
    turn_deg = (flipped.table["heading_deg"] - raw.table["heading_deg"]).abs()
    assert np.allclose(turn_deg[:5], 180)
    assert np.isnan(flipped.points()[1][:5]).all()
    pd.testing.assert_frame_equal(flipped.table[5:], raw.table[5:])


@pytest.mark.parametrize(("point", "known_frames"), [("-x", 25), ("never seen", 0)])
def test_the_report_counts_an_empty_point_as_unknown(path, tmp_path, point, known_frames):
    tables = cprtrack.report(path, tmp_path / "r.html", zones=["all=rectangle:0,0,400,300"], point=point)
    assert tables["by-zone"]["unknown_s"].item() == pytest.approx((FRAMES - known_frames) / 30, 1e-3)
    assert tables["by-animal"]["tracked_s"].item() == pytest.approx(1, 1e-3)


@pytest.mark.parametrize("to", FORMATS)
def test_every_export_takes_it(path, clip, tmp_path, to):
    output = tmp_path / f"exported{FORMATS[to].ending}"
    cprtrack.export(path, to, output, fill_s=0.1, smooth_s=0.05, video=clip, **SESSION)
    assert output.stat().st_size > 0


def test_cleaning_does_not_depend_on_the_order_of_the_columns(path, tmp_path):
    cprtrack.export(path, "parquet", tmp_path / "a.parquet", smooth_s=0.1)
    pd.read_csv(path).iloc[:, ::-1].to_csv(path, index=False)
    cprtrack.export(path, "parquet", tmp_path / "b.parquet", smooth_s=0.1)
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "a.parquet"), pd.read_parquet(tmp_path / "b.parquet"), check_like=True
    )


def test_other_programs_get_the_points_own_names(path, tmp_path):
    cprtrack.export(path, "sleap", tmp_path / "a.slp")
    labels = pytest.importorskip("sleap_io").load_slp(str(tmp_path / "a.slp"))
    assert labels.skeleton.node_names == NAMES
    cprtrack.export(path, "dlc-h5", tmp_path / "a.h5")
    assert pd.read_hdf(tmp_path / "a.h5").columns.unique("bodyparts").tolist() == NAMES
