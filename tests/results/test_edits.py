import numpy as np
import pandas as pd
import pytest
from support import result_of

import cprtrack
from cprtrack.pose.bodies import turned_round
from cprtrack.results.edits import Edit, edits_path, write_edits
from cprtrack.simulate import Scenario, Simulation


@pytest.mark.parametrize("seed", range(5))
def test_edits_apply_in_order_and_each_undoes_itself(seed, tmp_path):
    rng = np.random.default_rng(seed)
    raw = result_of(Simulation(Scenario("fish", 3, seconds=1, seed=seed)).poses, tmp_path)
    expected = raw.poses()
    edits = []
    for kind in rng.choice(["flip", "swap"], 6).tolist():
        first, last = sorted(rng.integers(30, size=2).tolist())
        one, other = rng.permutation(3)[:2].tolist()
        rows = expected[first : last + 1]
        if kind == "flip":
            edits.append(Edit(kind, first, last, (one,)))
            rows[:, one] = turned_round(rows[:, one])
        else:
            edits.append(Edit(kind, first, last, (one, other)))
            rows[:, [one, other]] = rows[:, [other, one]]
    assert np.allclose(raw.edited(edits).poses(), expected, atol=1e-3)
    pd.testing.assert_frame_equal(raw.edited(edits + edits[::-1]).table, raw.table)


def test_exports_apply_a_flip_and_tracking_again_sets_it_aside(cli, clip, model_file, tmp_path):
    path = tmp_path / "a.csv"
    cprtrack.track(clip, path, model=model_file)
    raw = cprtrack.load(path).table
    write_edits(path, [Edit("flip", 10, 19, (0,))])
    cprtrack.export(path, "parquet", tmp_path / "a.parquet", fill_s=0.1, smooth_s=0.001)
    table = pd.read_parquet(tmp_path / "a.parquet")
    assert np.allclose(table["snout_x"][11:19], raw["tailbase_x"][11:19], atol=0.5)
    assert table["leftear_x"].isna().tolist() == [10 <= frame < 20 for frame in range(len(raw))]
    path.write_text(path.read_text().replace("tracked", "contact", 1))
    assert "made for an earlier a.csv" in cli("report", path, "-o", tmp_path / "r.html").output
    cprtrack.track(clip, path, model=model_file, causal=True, end_s=2, overwrite=True)
    assert not edits_path(path).exists() and len(list(tmp_path.glob("a.edits-*.json"))) == 1


def test_a_point_that_a_flip_emptied_is_neither_in_a_zone_nor_outside(clip, model_file, tmp_path):
    path = tmp_path / "a.csv"
    cprtrack.track(clip, path, model=model_file, zones=["all=rectangle:0,0,400,300"])
    write_edits(path, [Edit("flip", 0, 44, (0,))])
    table = cprtrack.report(path, tmp_path / "r.html", point="leftear", bin_s=1)["by-zone"]
    np.testing.assert_allclose(table["time_s"], [np.nan, 0.5, 1, 1], atol=1e-3)
    np.testing.assert_allclose(table["unknown_s"], [1, 0.5, 0, 0], atol=1e-3)
    assert table["entries"].tolist() == [pd.NA, 1, 0, 0]
