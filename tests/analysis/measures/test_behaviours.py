import numpy as np
import pandas as pd
import pytest
from study_support import LENGTH, about, poses_of, tables_of, tour, trial_of

import cprtrack
from cprtrack.simulate import Scenario, Simulation
from cprtrack.simulate.script import Script


def spans(tables, behaviour, animal=0):
    bouts = tables["bouts"].query("behaviour == @behaviour and animal == @animal")
    return bouts[["start_s", "end_s"]].to_numpy()


def spans_of(script, name):
    return np.array([(act.start_s, act.end_s) for act in script.acts if act.name == name])


@pytest.mark.parametrize("rig", [{}, {"tether": True}, {"floor": "grid", "light": "drifting"}], ids=str)
def test_freezing_is_not_grooming_whatever_the_cable_does(rig, mouse_model, tmp_path):
    script = (
        tour(80 + 80j, 300 + 80j)
        .freeze(2)
        .groom(2)
        .walk_to(300 + 220j, 100)
        .freeze(3)
        .walk_to(80 + 220j, 100)
    )
    simulation = Simulation(Scenario(seconds=script.seconds, seed=4, **rig), script.movement())
    cprtrack.track(simulation.save(tmp_path / "v.mp4"), tmp_path / "v.csv", model=mouse_model)
    tables = cprtrack.report(tmp_path / "v.csv")
    assert spans(tables, "freezing") == about(spans_of(script, "freeze"), 0.25)
    strict = cprtrack.report(tmp_path / "v.csv", thresholds={"min_freezing_s": 2.5})
    assert strict["by-trial"]["freezing_bouts"].item() == 1


def test_freezing_is_empty_where_the_pixels_were_not_measured(tmp_path):
    row = trial_of(poses_of(tour(0j, 3.0)), tmp_path)
    assert row[["freezing_s", "freezing_bouts", "freezing_share"]].isna().all()
    assert row["immobile_s"] == about(3)


def test_running_and_rest(tmp_path):
    script = (
        Script(0j).freeze(2).walk_to(300, 3 * LENGTH).walk_to(400, LENGTH).freeze(0.3).walk_to(450, LENGTH)
    )
    tables = tables_of(poses_of(script), tmp_path)
    assert spans(tables, "running") == about(np.array([[2, 4]]), 0.1)
    assert spans(tables, "immobile") == about(np.array([[0, 2]]))


def test_turns_and_circles(tmp_path):
    script = Script(0j).freeze(1)
    for degrees in (90, -20, -180, 800, -370):
        script.turn(degrees).freeze(1)
    poses = poses_of(script)
    poses[10:20, :, 2] += np.pi  # an exchange of head and tail is no turn
    tables = tables_of(poses, tmp_path)
    assert tables["bouts"].query("behaviour == 'turning'")["turn_deg"].tolist() == about(
        [90, -180, 800, -370], 1
    )
    row = tables["by-trial"].iloc[0]
    assert (row["circling_clockwise_bouts"], row["circling_anticlockwise_bouts"]) == (2, 1)


def test_one_mouse_approaches_meets_and_follows_the_other(tmp_path):
    visitor = Script(0j).walk_to(245, 100).freeze(2.4).walk_to(545, 100).freeze(1)
    host = Script(300 + 0j, 180).freeze(4).walk_to(700, 100)
    tables = tables_of(poses_of(visitor, host), tmp_path)
    assert spans(tables, "approach") == about(np.array([[0, 2.25]]), 0.1)
    assert spans(tables, "nose_to_nose") == about(np.array([[2.38, 4.08]]), 0.1)
    assert spans(tables, "following") == about(np.array([[4.85, 7.85]]), 0.1)
    of_host = tables["by-trial"].iloc[1]
    assert of_host[["approach_bouts", "nose_to_nose_bouts", "following_bouts"]].tolist() == [0, 1, 0]
    assert tables["bouts"].query("behaviour == 'following'")["partner"].item() == 1


def larva(fps):
    script = Script(0j, fps=fps).freeze(0.5)
    return script.swim(40, 0.2, 25, 30, 20).freeze(0.7).swim(60, 0.3, 30, 45, -50).freeze(0.5)


def test_swim_bouts_with_their_turns_and_tail_beats(tmp_path):
    poses = poses_of(larva(300), fish=True)
    poses[..., -1] += np.random.default_rng(0).normal(0, np.radians(1), poses.shape[:2])
    tables = tables_of(poses, tmp_path, fps=300)
    bouts = tables["bouts"].query("behaviour == 'swim'")
    assert spans(tables, "swim") == about(spans_of(larva(300), "swim"), 0.012)
    assert bouts["turn_deg"].tolist() == about([20, -50], 1.5)
    assert bouts["tail_beat_hz"].tolist() == pytest.approx([25, 30], 0.03)
    assert bouts["tail_amplitude_deg"].tolist() == pytest.approx([30, 45], 0.06)
    assert pd.isna(bouts["interval_s"].iloc[0]) and bouts["interval_s"].iloc[1] == about(0.7, 0.02)
    assert tables["by-trial"][["swim_bouts", "swim_turn_deg"]].iloc[0].tolist() == about([2, 35], 1.5)


def test_slow_video_gives_bouts_and_no_false_tail_beat(tmp_path):
    tables = tables_of(poses_of(larva(30), fish=True), tmp_path)
    assert spans(tables, "swim") == about(spans_of(larva(30), "swim"))
    assert tables["by-trial"][["tail_beat_hz", "tail_amplitude_deg"]].isna().all(axis=None)


def test_a_mill_rotates_and_a_school_is_polarised(tmp_path):
    angles = np.arange(6) * np.pi / 3
    milling = [Script(100 * np.exp(1j * angle), np.degrees(angle) + 90).freeze(1) for angle in angles]
    schooling = [Script(100 * np.exp(1j * angle), 30).freeze(1) for angle in angles]
    frames = tables_of(np.vstack([poses_of(*milling), poses_of(*schooling)]), tmp_path)["by-frame"]
    columns = ["nearest_neighbour", "polarisation", "rotation"]
    assert len(frames) == 60
    assert frames.loc[[0, 59], columns].to_numpy() == about(np.array([[100, 0, 1], [100, 1, 0]]), 0.01)


def test_epochs_count_from_the_start_and_those_of_one_name_are_pooled(tmp_path):
    epochs = tmp_path / "epochs.csv"
    epochs.write_text("My protocol\nEpoch;Start_s;End_s\nquiet;0;1,5\ntone;1,5;2,5\n\nTone;3;4\nlate;50;60\n")
    poses = poses_of(tour(0j, 2.5, 100 + 0j, 0.5, 200 + 0j, 1.0))
    tables = tables_of(poses, tmp_path, epochs=epochs, start_s=1)
    by_epoch = tables["by-epoch"]
    assert by_epoch["repeat"].tolist() == [1, 1, 2, 1]
    assert by_epoch["distance"][:3].tolist() == about([0, 100, 100], 4) and pd.isna(by_epoch["distance"][3])
    assert tables["by-trial"]["distance_during_tone"].item() == pytest.approx(by_epoch["distance"][1:3].sum())

    epochs.write_text("epoch,start_s,end_s\ntone,5,2\n")
    with pytest.raises(cprtrack.InputError, match="row 2: an epoch needs"):
        tables_of(poses, tmp_path, epochs=epochs)
