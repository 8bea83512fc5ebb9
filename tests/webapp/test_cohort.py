import shutil

import pytest
from support import SAMPLES, rows

import cprtrack
from cprtrack.simulate import Scenario, Simulation

pytestmark = pytest.mark.slow

LEFT = {
    "key": "zones",
    "kind": "rectangle",
    "name": "left",
    "points": [[0, 0], [200, 0], [200, 299], [0, 299]],
}


def test_tracking_asks_before_it_replaces_a_result_or_a_video_s_times(served_with_model):
    server, folder = served_with_model
    server.track()
    before = (folder / "a.poses.csv").read_bytes()
    server.call("setup/settings", video="a.mp4", values={"fps": 100})
    question = server.call("cohort/track")["question"]
    assert "replaces the tracking of a.mp4" in question and "own times" in question
    assert server.queue()["waiting"] == server.queue()["running"] == []
    assert (folder / "a.poses.csv").read_bytes() == before


def test_no_file_is_taken_from_another_video_or_from_the_user(served_with_model):
    server, folder = served_with_model
    shutil.copy(SAMPLES / "mouse.mp4", folder / "a.avi")
    shutil.copy(folder / "a.mp4", folder / "b.mp4")
    (folder / "b.poses.csv").write_text("mine")
    results = {video: standing["results"] for video, standing in server.track().items()}
    assert {video: len(rows(folder / result)) for video, (result,) in results.items()} == {
        "a.avi": 600,
        "a.mp4": 120,
        "b.mp4": 120,
    }
    assert (folder / "b.poses.csv").read_text() == "mine"


def test_a_result_is_outdated_by_what_changes_poses_and_by_nothing_else(served_with_model):
    server, folder = served_with_model
    server.track()
    server.call("setup/shape", video="a.mp4", new=LEFT)
    server.call("setup/settings", video="a.mp4", values={"px_per_cm": 5, "start_s": "auto"})
    server.call("cohort/cells", cells=[["a.mp4", "group", "x"]])
    assert not server.standings()["a.mp4"]["needs_tracking"]
    for name, change in (
        ("setup/shape", {"new": LEFT | {"key": "arena"}}),
        ("setup/clicks", {"clicks": [[0, 50, 50]]}),
        ("setup/settings", {"values": {"animals": 2}}),
        ("setup/settings", {"values": {"animals": 2}, "alone": True}),
    ):
        step = server.call(name, video="a.mp4", **change)["step"]
        assert server.standings()["a.mp4"]["is_outdated"]
        server.call("reverse", step=step)
        assert not server.standings()["a.mp4"]["is_outdated"]
    shutil.copy(SAMPLES.parent / "tests/released/7440fdc/models/ellipse.npz", folder / "other.npz")
    server.call("cohort/model", model="other.npz")
    assert server.standings()["a.mp4"]["is_outdated"]


def test_the_command_reports_with_the_set_up_and_the_sheet_as_they_are_now(served_with_model):
    server, folder = served_with_model
    at = {"video": "a.mp4"}
    server.call("setup/settings", **at, values={"px_per_cm": 5})
    zone = server.call("setup/shape", **at, new=LEFT)["overview"]["shapes"][0]
    server.track()
    server.call("setup/settings", **at, values={"px_per_cm": 10}, alone=True)
    server.call("cohort/cells", cells=[["a.mp4", "group", "+/+"]])
    (in_cm,) = cprtrack.report(folder)["by-trial"].itertuples()
    assert (in_cm.group, in_cm.unit) == ("+/+", "cm")

    server.call("setup/alone", **at, is_on=False)
    server.call("setup/settings", **at, values={"px_per_cm": None})
    server.call("setup/shape", **at, old={"key": "zones", "index": 0, "text": zone["text"]})
    server.run_task("outputs/report", results=["a.poses.csv"], is_study=False)
    (row,) = rows(folder / "a.poses.report.by-animal.csv")
    assert row["unit"] == "px"
    assert float(row["distance"]) == pytest.approx(10 * in_cm.distance, abs=0.01)
    assert not (folder / "a.poses.report.by-zone.csv").exists()


def test_trouble_is_told_in_the_apps_words_and_spoils_no_other_video(served_with_model):
    server, folder = served_with_model
    Simulation(Scenario(seconds=1, empty=1)).save(folder / "0-empty.mp4")
    (folder / "1-broken.mp4").write_text("no video")
    server.call("setup/settings", video="a.mp4", values={"animals": 2})
    empty, broken, doubtful = server.track().values()
    assert [empty["state"], broken["state"], doubtful["state"]] == ["failed", "failed", "doubtful"]
    assert "fewer than 2 animals" in " ".join(doubtful["notes"])
    for note in (*empty["notes"], *broken["notes"], *doubtful["notes"]):
        assert "--" not in note and "`" not in note and str(folder) not in note


def test_results_of_the_commands_count_with_the_apps_groups(served_with_model, model_file):
    server, folder = served_with_model
    shutil.copy(folder / "a.mp4", folder / "b.mp4")
    cprtrack.track(folder / "a.mp4", folder / "out/first.csv", model=model_file, end_s=2)
    assert [standing["needs_tracking"] for standing in server.standings().values()] == [False, True]
    server.call("cohort/cells", cells=[["a.mp4", "dose", "0"], ["b.mp4", "dose", "5"]])
    server.track()
    server.run_task("outputs/report", results=[], by="dose")
    trials = rows(folder / "cprtrack-project/report/study.report.by-trial.csv")
    assert [(row["dose"], round(float(row["duration_s"]))) for row in trials] == [("0", 2), ("5", 4)]


def test_the_sheet_and_the_recipe_give_the_same_poses_in_a_batch(served_with_model, tmp_path):
    server, folder = served_with_model
    server.call("setup/shape", video="a.mp4", new=LEFT | {"key": "arena"}, alone=True)
    server.track()
    app = folder / "cprtrack-project"
    cprtrack.batch(app / "sheet.csv", tmp_path / "out", pipeline=app / "recipe.toml", model=app / "model.npz")
    assert (tmp_path / "out/a.mp4.poses.csv").read_bytes() == (folder / "a.poses.csv").read_bytes()
