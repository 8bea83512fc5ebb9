import numpy as np
import pandas as pd
import pytest
from study_support import LENGTH, about, poses_of, tables_of, tour, trial_of

import cprtrack
from cprtrack.imaging.moves import CameraMove
from cprtrack.pose.algebra import as_complex, as_points
from cprtrack.simulate.script import Script

BOX = "rectangle:0,0,400,400"
LID = ["dark=rectangle:300,0,400,400"]


def under_the_lid(poses):
    poses[poses[..., 0] > 290] = np.nan  # it is lost a little before its centre is in
    return poses


def test_shapes_of_one_name_are_one_zone_with_a_list_of_visits(tmp_path):
    zones = [
        "a=rectangle:100,0,200,99",
        "a=rectangle:200,0,250,99",
        "a=circle:400,50,25",
        "far=circle:0,300,9",
    ]
    tables = tables_of(poses_of(tour(50j, 500 + 50j)), tmp_path, zones=zones, px_per_cm=10)
    row = tables["by-trial"].iloc[0]
    assert row[["a_time_s", "a_entries", "a_latency_s"]].tolist() == about([2, 2, 1], 0.1)
    assert row["a_share"] == about(0.4, 0.02) and row["a_distance"] == about(20, 1)
    assert tables["visits"][["start_s", "end_s"]].to_numpy() == about(np.array([[1, 2.5], [3.75, 4.25]]))
    assert tables["visits"]["time_s"].sum() == pytest.approx(row["a_time_s"])
    assert row["far_time_s"] == row["far_entries"] == 0 and pd.isna(row["far_latency_s"])


@pytest.mark.parametrize("arena", [BOX, "circle:200,200,200", "polygon:400,400,0,400,0,0,400,0"])
def test_rings_and_percents_are_of_the_arena(arena, tmp_path):
    zones = ["in=ring:0%,50%", "out=ring:50%,100%", "left=rectangle:0%,0%,25%,100%"]
    row = trial_of(poses_of(tour(200j, 420 + 200j)), tmp_path, zones=zones, arena=arena)
    assert row[["in_time_s", "out_time_s", "left_time_s"]].tolist() == about([2, 2.2, 1])


def test_a_zone_in_percent_is_empty_without_an_arena(tmp_path, caplog):
    row = trial_of(poses_of(tour(0j, 100 + 0j)), tmp_path, zones=["in=ring:0%,50%"])
    assert pd.isna(row["in_time_s"]) and "Give --arena" in caplog.text


@pytest.mark.parametrize(
    "text", ["a=ring:0,50", "a=ring:60%,50%", "a=ring:0%,120%", "a=rectangle:0%,0,50%,50%"]
)
def test_a_zone_that_is_half_in_percent_is_refused(text, tmp_path):
    with pytest.raises(cprtrack.InputError, match="not a part of an arena"):
        trial_of(poses_of(tour(0j, 100 + 0j)), tmp_path, zones=[text])


def test_the_whole_body_enters_later_than_the_centre_and_a_peek_is_no_entry(tmp_path):
    poses = np.vstack([poses_of(tour(50j, 110 + 50j)), poses_of(tour(50j, 300 + 50j))])
    zones = [f"{name}=rectangle:100,0,400,99" for name in ("middle", "whole")]
    row = trial_of(poses, tmp_path, zones=zones, zone_points={"whole": "Body"})
    assert (row["middle_entries"], row["whole_entries"]) == (2, 1)
    assert row["whole_time_s"] == about((200 - LENGTH / 2) / 100)


def test_an_object_is_investigated_only_with_the_nose_near_and_facing(tmp_path):
    def seconds(place, heading_deg):
        poses = poses_of(Script(place, heading_deg).freeze(1))
        return trial_of(poses, tmp_path, object_zones=["cup=circle:200,0,30"])["cup_time_s"]

    assert seconds(140 + 0j, 0) == about(1)
    assert seconds(120 + 0j, 0) == 0  # too far
    assert seconds(165 - 25j, 90) == 0  # passing by
    assert seconds(190 + 0j, 0) == 0  # sitting on it


def test_time_under_a_lid_counts_for_that_zone_and_those_that_hold_it(tmp_path):
    script = tour(100 + 200j, 350 + 200j, 47.0, 100 + 200j)
    true_s = (script.movement().place.real > 300).sum() / 30
    zones = ["right=rectangle:200,0,400,400", "left=rectangle:0,0,200,400"]
    row = trial_of(under_the_lid(poses_of(script)), tmp_path, hidden_zones=LID, zones=zones)
    assert row["dark_time_s"] == about(true_s, 0.25) and row["dark_entries"] == 1
    assert row["left_share"] + row["right_share"] == about(1, 0.01) and row["right_entries"] == 1
    assert pd.isna(row["dark_distance"])


def test_a_loss_elsewhere_is_not_taken_for_hiding(tmp_path):
    poses = poses_of(tour(100 + 200j, 280 + 200j, 3.0, 100 + 200j, 2.0))
    poses[60:-30] = np.nan  # it vanishes at the lid, but is next seen far from it
    row = trial_of(poses, tmp_path, hidden_zones=LID)
    assert row["dark_time_s"] == 0 and row["dark_unknown_s"] > 5 and row["quality"] == "failed"


def test_a_trial_starts_when_the_hand_has_gone_in_each_arena(tmp_path):
    scripts = [Script(100 + 100j).be_absent(wait_s).freeze(10) for wait_s in (2, 5, 20)]
    poses = poses_of(*scripts)
    poses[10:15, 0] = poses[-1, 0]  # the glove
    events = "1.5,3,hand,0,0,\n4,5.5,hand,1,0,\n"
    settings = {"arenas": ["a", "b", "c"], "events": events, "start_s": "auto", "duration_s": 4}
    table = tables_of(poses, tmp_path, **settings)["by-trial"]
    assert table["start_s"][:2].tolist() == about([3, 5.5]) and table["duration_s"][:2].tolist() == about(
        [4, 4]
    )
    assert table.loc[2, ["start_s", "distance", "running_bouts"]].isna().all()


def test_an_animal_that_is_put_in_the_dark_starts_there(tmp_path):
    script = Script(350 + 200j, 180).be_absent(3).freeze(5).walk_to(100 + 200j, 100)
    settings = {"hidden_zones": LID, "start_s": "auto", "events": "2,4,hand,0,0,\n"}
    row = trial_of(under_the_lid(poses_of(script)), tmp_path, **settings)
    assert row[["start_s", "dark_time_s", "dark_latency_s"]].tolist() == about([4, 4.6, 0])


def test_what_stays_for_long_is_no_hand(tmp_path):
    poses = poses_of(Script(0j).be_absent(1).freeze(20))
    assert trial_of(poses, tmp_path, start_s="auto", events="0.5,18,hand,0,0,\n")["start_s"] == about(1)


def test_a_trial_that_the_video_cuts_short_is_doubtful(tmp_path, caplog):
    assert trial_of(poses_of(tour(0j, 2.0)), tmp_path, duration_s=2)["quality"] == "good"
    assert trial_of(poses_of(tour(0j, 2.0)), tmp_path, duration_s=3)["quality"] == "doubtful"
    assert "ends before the trial's set time" in caplog.text


def test_a_knock_changes_no_measure(tmp_path):
    poses = poses_of(tour(50j, 500 + 50j))
    settings = {"zones": ["a=rectangle:301,20,401,80"]}
    calm = trial_of(poses, tmp_path, **settings)
    knock = CameraMove(40, -45, 3, 1.05)
    poses[60:, :, :2] = as_points(knock.apply(as_complex(poses[60:])))
    knocked = trial_of(poses, tmp_path, events="2.1,2.1,camera,,0,(40 -45 3 1.05)\n", **settings)
    columns = ["distance", "a_time_s", "a_latency_s"]
    assert knocked[columns].tolist() == pytest.approx(calm[columns].tolist(), 0.04)
