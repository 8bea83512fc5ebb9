import sys

import numpy as np
import pandas as pd
import pytest
from support import result_of

import cprtrack
from cprtrack.evaluation.reference import read_tracks
from cprtrack.results import reader
from cprtrack.simulate import Scenario, Simulation


@pytest.fixture
def results(tmp_path):
    poses = Simulation(Scenario("fish", 2, seconds=1, seed=1)).poses.copy()
    poses[5:8, 1] = np.nan
    return result_of(poses, tmp_path, arenas=["NA", "=01"])


@pytest.fixture(params=["with pandas", "without pandas"])
def tracks_of(request, tmp_path, monkeypatch):
    if request.param == "without pandas":
        monkeypatch.setitem(sys.modules, "pandas", None)

    def read(text):
        (tmp_path / "a.csv").write_text(text)
        return read_tracks(tmp_path / "a.csv")

    return read


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace(",", ";").replace(".", ","), "cp1252"),
        (lambda text: text.replace(",", "\t"), "utf-16"),
        (lambda text: text.replace(",", ", "), "utf-8"),
        (lambda text: "Day 1\n\n" + text, "utf-8"),
        (lambda text: text.replace("tracked", "Tracked").replace("frame", "Frame"), "utf-8-sig"),
    ],
    ids=["decimal commas", "tabs", "spaces", "title", "capitals"],
)
def test_a_result_that_a_spreadsheet_saved_loads_as_before(results, tmp_path, change, encoding):
    saved = tmp_path / "saved.csv"
    saved.write_text(change(results.path.read_text()), encoding)
    pd.testing.assert_frame_equal(cprtrack.load(saved).table, results.table)
    np.testing.assert_array_equal(read_tracks(saved).values, read_tracks(results.path).values)


def test_our_own_file_is_never_read_cell_by_cell(results, monkeypatch):
    monkeypatch.delattr(reader, "read_table")
    assert cprtrack.load(results.path).arenas == ["NA", "=01"]
    assert read_tracks(results.path).values.shape == (30, 2, 4)


def test_a_reference_may_have_named_animals_any_order_and_anything_in_cells_that_are_not_used(tracks_of):
    tracks = tracks_of(
        "X,Y,frame,animal,status,time_s\n3,4,7, Bo,,0:01\n?,?,2,Al,Absent,0:00\n1,2,2,Bo,ok,0:00\n"
    )
    assert (tracks.frames.tolist(), tracks.animals) == ([2, 7], ("Al", "Bo"))
    np.testing.assert_array_equal(tracks.values[..., 0], [[np.nan, 1], [np.nan, 3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,x,y\n0,1,2\n\n1,3 px,4\n", "row 4, column 2: '3 px' is not a plain number"),
        ("frame,x,y\n0,inf,2\n", "row 2, column 2: 'inf' is not a plain number"),
        ("frame,x,y\n0,1,2,5\n1,3,4,5\n", "row 2: needs a whole frame number, and no more cells"),
        ("frame,x,y\n0.5,1,2\n", "row 2: needs a whole frame number"),
        ("frame,x,y\n0,1,2\n\n0,1,2\n", "row 4: a second row of one frame"),
        ("frame,x,y\n", "at least one row"),
        ("frame,x\n0,1\n", "needs the columns frame, x and y"),
    ],
)
def test_an_error_names_the_row(tracks_of, text, message):
    with pytest.raises(cprtrack.InputError, match=message):
        tracks_of(text)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(index=3), "rows are missing or out of order"),
        (lambda table: table.drop(index=[2, 3]), "rows are missing or out of order"),
        (lambda table: table.drop(columns="status"), "no column status"),
        (lambda table: table.assign(width="wide"), "row 2, column 11: 'wide' is not a plain number"),
        (lambda table: table.assign(animal=0.5), "row 2: needs a whole animal number"),
    ],
)
def test_load_refuses_a_result_that_is_not_whole(results, change, message):
    change(results.table).to_csv(results.path, index=False)
    with pytest.raises(cprtrack.InputError, match=message):
        cprtrack.load(results.path)


def test_a_partial_file_gives_its_whole_frames_wherever_it_was_cut(results, tmp_path):
    content = results.path.read_bytes()
    partial = tmp_path / "cut.partial.csv"
    for size in range(len(content) - 200, len(content) + 1, 5):
        partial.write_bytes(content[:size])
        whole_rows = content[:size].count(b"\n") - 1
        pd.testing.assert_frame_equal(cprtrack.load(partial).table, results.table[: whole_rows // 2 * 2])
