"""Each recipe of pipelines/assays, on a scripted animal whose index is known."""

import numpy as np
import pandas as pd
import pytest
from study_support import ASSAYS, about, poses_of, tour, trial_of
from support import SHARED, result_of

import cprtrack
from cprtrack.simulate.script import Script
from cprtrack.tracking.recipe import make_recipe

SIDES = ["rectangle:-400,-50,-50,50", "rectangle:50,-50,400,50"]
UP_AND_DOWN = ["rectangle:-50,-400,50,-50", "rectangle:-50,50,50,400"]
FIELD = "rectangle:-200,-200,200,200"


def stays(*places_and_seconds):
    """Poses that jump from place to place, so that the time in each is exact."""
    return np.vstack(
        [poses_of(Script(complex(place)).freeze(seconds)) for place, seconds in places_and_seconds]
    )


@pytest.fixture
def assay(tmp_path):
    return lambda name, poses, **settings: trial_of(
        poses, tmp_path, pipeline=ASSAYS / f"{name}.toml", **settings
    )


def test_open_field(assay):
    row = assay("open_field", poses_of(tour(-200 + 0j, 200 + 0j, 4.0)), arena=FIELD)
    assert row[["centre_percent", "centre_distance_percent"]].tolist() == about([25, 50], 1.5)


def test_plus_maze(assay):
    zones = [*(f"open={arm}" for arm in SIDES), *(f"closed={arm}" for arm in UP_AND_DOWN)]
    poses = stays((0, 1), (200, 1), (200j, 4), (0, 1), (60, 1), (0, 1), (-200j, 2), (-200, 1), (200j, 2))
    row = assay("plus_maze", poses, zones=zones)
    assert row[["open_time_percent", "open_entries_percent"]].tolist() == about([20, 40])


def test_y_maze(assay):
    zones = [f"a={SIDES[0]}", f"b={SIDES[1]}", f"c={UP_AND_DOWN[0]}"]
    arms = {"a": -200, "b": 200, "c": -200j}
    row = assay("y_maze", stays(*((place, 1) for arm in "abcacbb" for place in (0, arms[arm]))), zones=zones)
    assert row[["arm_entries", "alternation_percent"]].tolist() == about([7, 60])


def test_novel_object(assay):
    objects = ["novel=circle:100,0,20", "familiar=circle:100,200,20"]
    row = assay("novel_object", stays((50, 3), (-100, 2), (50 + 200j, 1), (150, 5)), object_zones=objects)
    assert row[["discrimination_index", "exploration_s"]].tolist() == about([0.5, 4], 0.01)


def test_three_chambers(assay):
    zones = [f"social={SIDES[0]}", f"empty={SIDES[1]}"]
    assert assay("three_chambers", stays((0, 2), (-99, 4), (99, 1)), zones=zones)[
        "sociability_index"
    ] == about(0.6, 0.01)


def test_light_dark_box(assay):
    poses = stays((-99, 2), (40, 1), (np.nan, 6), (40, 1))
    assert assay("light_dark_box", poses, hidden_zones=[f"dark={SIDES[1]}"])["light_percent"] == about(40)


def test_water_maze(assay):
    poses = poses_of(tour(0j, 900 + 0j))
    found = assay("water_maze", poses, zones=["platform=circle:320,0,20"], duration_s=6)
    assert found["escape_latency_s"] == about(3) and found["distance"] == about(300, 7)
    missed = assay("water_maze", poses, zones=["platform=circle:320,99,20"], duration_s=6)
    assert missed["escape_latency_s"] == about(6) and pd.isna(missed["platform_latency_s"])
    with pytest.raises(cprtrack.InputError, match="give --zone platform=SHAPE"):
        assay("water_maze", poses)


def test_water_maze_probe(assay):
    zones = ["platform=circle:90,-90,20", "target=rectangle:50%,0%,100%,50%"]
    poses = stays((-99, 3), (90 - 90j, 1), (40 - 40j, 1), (90 - 90j, 1))
    row = assay("water_maze_probe", poses, zones=zones, arena="circle:0,0,200")
    assert row[["target_percent", "platform_crossings"]].tolist() == about([50, 2])


def test_fear_conditioning(tmp_path):
    results = result_of(stays((0, 330)), tmp_path)
    is_frozen = results.table["time_s"].between(108, 165)
    results.table.assign(pixel_motion=np.where(is_frozen, 0.2, 12)).to_csv(results.path, index=False)
    settings = {
        "pipeline": ASSAYS / "fear_conditioning.toml",
        "epochs": ASSAYS / "fear_conditioning.epochs.csv",
    }
    row = cprtrack.report(results.path, **settings)["by-trial"].iloc[0]
    assert row[["baseline_freezing_percent", "tone_freezing_percent"]].tolist() == about([10, 33.3], 0.2)


def test_novel_tank(assay):
    row = assay("novel_tank", stays((150j, 7), (30j, 1), (-100j, 2)), arena=FIELD)
    assert row[["top_percent", "bottom_percent", "top_latency_s"]].tolist() == about([20, 70, 8])


def test_larval_light_dark(assay):
    script = Script(-600 + 0j, fps=1).walk_to(0, 1).walk_to(1800, 3)
    settings = {"epochs": ASSAYS / "larval_light_dark.epochs.csv", "arena": "circle:0,0,1697", "fps": 1}
    row = assay("larval_light_dark", poses_of(script, fish=True), **settings)
    assert row["dark_response"] == about(0.5, 0.01) and row["thigmotaxis_percent"] == about(16.7, 0.3)


def test_shoaling(assay):
    row = assay("shoaling", poses_of(*(Script(place).freeze(1) for place in (0j, 30 + 0j, 40j)), fish=True))
    assert row[["inter_individual_distance", "polarisation"]].tolist() == about([40, 1])


def test_an_index_whose_zone_is_not_drawn_is_empty_and_says_so(assay, caplog):
    assert pd.isna(assay("plus_maze", stays((0, 2)))["open_time_percent"])
    assert "needs open_time_s" in caplog.text


@pytest.mark.parametrize(
    "formula", ["__import__('os')", "a.b", "2 ** 99", "'a' * 9", "1 +", "a + " * 99 + "a"]
)
def test_a_formula_is_only_arithmetic(formula):
    with pytest.raises(cprtrack.InputError, match="is not a formula"):
        make_recipe(indices={"bad": formula})


@pytest.mark.slow
@pytest.mark.skipif(not SHARED.exists(), reason="needs the real recordings")
def test_a_real_larva_has_the_one_bout_that_its_frames_show(tmp_path):
    recipe = ASSAYS / "larval_light_dark.toml"
    cprtrack.track(SHARED / "larva/video.mkv", tmp_path / "a.csv", pipeline=recipe)
    (bout,) = cprtrack.report(tmp_path / "a.csv")["bouts"].query("behaviour == 'swim'").itertuples()
    # Its tail beats from frame 139 to about 245, with a beat every 19 frames. The file has 100 a second.
    assert (bout.start_s, bout.end_s) == about((1.39, 2.45), 0.08)
    assert bout.tail_beat_hz == about(100 / 19, 0.3)
