import numpy as np
import pytest
from study_support import poses_of, tables_of, tour

import cprtrack
from cprtrack.analysis.plate_maps import read_plate_map

WELLS = ["A1", "A2", "A3", "B1", "B2", "B3"]
GRID = "genotype,1,2,3\nA,wt,wt,\nB,ko,ko,ko\n"


@pytest.mark.parametrize(
    "text",
    [
        GRID,
        "Plate 3\n\ngenotype;01;02;03;;\na;wt;wt\nb;ko;ko;ko;;\n",
        GRID + "\ndose,1,2,3\nA,1,2,3\nB,1,2,3\n",
        "Well\tgenotype\nA01\twt\na2\twt\nB1\tko\nB2\tko\nB03\tko\n",
    ],
)
def test_a_grid_and_a_list_say_the_same(text, tmp_path):
    (tmp_path / "map.csv").write_text(text)
    plate_map = read_plate_map(tmp_path / "map.csv")
    assert [plate_map.cells_of(well)["genotype"] for well in WELLS] == ["wt", "wt", "", "ko", "ko", "ko"]


def test_wells_are_compared_by_their_groups_and_an_empty_one_is_left_out(tmp_path):
    (tmp_path / "map.csv").write_text(GRID.removeprefix("genotype"))
    poses = poses_of(*(tour(0j, 900 + 0j, speed=speed) for speed in (100, 120, 100, 200, 220, 240)))
    poses[:, 2] = np.nan
    tables = tables_of(poses, tmp_path, arenas=WELLS, plate_map=tmp_path / "map.csv", by="group")
    speeds = tables["comparison"].query("measure == 'mean_speed'")
    assert speeds["group"].tolist() == ["wt", "ko"] and speeds["n"].tolist() == [2, 3]
    assert speeds["mean"].tolist() == pytest.approx([110, 220], 0.02)
    assert set(tables["bouts"].query("arena == 'B2'")["group"]) == {"ko"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("well,genotype\nA1,wt\nC7,ko\n", "row 3: made.csv has no well or region C7"),
        ("well,genotype\nA1,wt\nA01,ko\n", "row 3: gives A01 its genotype a second time"),
        (",1,2\nA,wt,wt,ko\n", "row 2: a grid's row needs"),
        ("wt,wt\nko,ko\n", "not a table with a row that holds well"),
    ],
)
def test_a_wrong_map_is_refused_by_its_row(text, message, tmp_path):
    (tmp_path / "map.csv").write_text(text)
    with pytest.raises(cprtrack.InputError, match=message):
        tables_of(poses_of(*[tour(0j, 1.0)] * 6), tmp_path, arenas=WELLS, plate_map=tmp_path / "map.csv")
