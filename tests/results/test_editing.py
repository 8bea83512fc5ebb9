import json

import numpy as np
import pandas as pd
import pytest
from support import result_of

import cprtrack
from cprtrack.errors import InputError
from cprtrack.results.edits import Edit, edits_path, net_effect, without_edit, write_edits
from cprtrack.simulate import Scenario, Simulation


@pytest.fixture
def tracked(clip, model_file, tmp_path):
    path = tmp_path / "a.csv"
    cprtrack.track(clip, path, model=model_file, px_per_cm=10)
    return path


def test_a_stretch_marked_as_wrong_is_in_no_measure_and_is_not_taken_for_hiding(tracked):
    everywhere = "rectangle:0,0,400,300"
    write_edits(tracked, [Edit("wrong", 30, 59, (0,))])
    table = cprtrack.load(tracked).table
    assert set(table["status"][30:60]) == {"absent"}
    assert table.loc[30:59, ["x", "snout_x", "x_cm", "pixel_motion"]].isna().all(axis=None)
    for kind in ("zones", "hidden_zones"):
        (trial,) = cprtrack.report(tracked, **{kind: [f"all={everywhere}"]})["by-trial"].itertuples()
        assert (trial.tracked_s, trial.all_time_s) == pytest.approx((3, 3), abs=0.01)


def test_a_placed_pose_replaces_its_row_and_a_later_flip_turns_it(tracked):
    points = ((130, 50), None, (110, 55), (70, 50))
    placed = Edit("pose", 5, 5, (0,), pose=(100, 50, 0, 60, 20), points=points)
    write_edits(tracked, [Edit("flip", 0, 9, (0,)), Edit("wrong", 4, 6, (0,)), placed])
    row = cprtrack.load(tracked).table.iloc[5]
    assert (row.status, row.confidence, row.heading_deg) == ("tracked", 1, 0)
    assert (row.x, row.x_cm, row.snout_x, row.snout_x_cm) == (100, 10, 130, 13)
    assert np.isnan(row.leftear_x)
    flipped = cprtrack.load(tracked).edited([Edit("flip", 5, 5, (0,))]).table.iloc[5]
    assert (flipped.heading_deg, flipped.snout_x) == (180, 70)


def test_a_pose_with_other_points_than_the_result_is_refused(tracked):
    write_edits(tracked, [Edit("pose", 5, 5, (0,), pose=(100, 50, 0, 60, 20))])
    with pytest.raises(InputError, match="frame 5"):
        cprtrack.load(tracked)


def test_a_check_changes_no_row(tmp_path):
    raw = result_of(Simulation(Scenario("fish", 2, seconds=1)).poses, tmp_path)
    write_edits(raw.path, [Edit("checked", 0, 20, (0, 1))])
    assert json.loads(edits_path(raw.path).read_text())["format_version"] == 2
    pd.testing.assert_frame_equal(cprtrack.load(raw.path).table, raw.table)


@pytest.mark.parametrize("seed", range(10))
def test_removing_a_swap_leaves_every_later_edit_on_its_animal(seed):
    rng = np.random.default_rng(seed)
    edits = []
    for kind in ["swap", *rng.choice(["flip", "swap", "wrong"], 6).tolist()]:
        first, last = sorted(rng.integers(30, size=2).tolist())
        animals = rng.permutation(3)[: 2 if kind == "swap" else 1]
        edits.append(Edit(kind, first, last, tuple(animals.tolist())))

    def as_tracked(edits):
        effect = net_effect(edits, np.arange(30), 3)
        order = effect.source_animal.argsort(axis=1)
        return [np.take_along_axis(array, order, axis=1) for array in (effect.flipped, effect.wrong)]

    assert np.array_equal(as_tracked(without_edit(edits, 0)), as_tracked(edits))
