import time

import pytest
from support import rows

import cprtrack
from cprtrack.simulate import Scenario, Simulation


def test_tracking_asks_before_it_replaces_a_result_or_a_video_s_times(serve):
    server, folder = serve("mouse.mp4")
    server.call("setup/change", set={"fps": 100})
    (folder / "mouse.poses.csv").write_text("earlier")
    question = server.call("task/track", video="mouse.mp4")["confirm"]
    assert "replaces mouse.poses.csv" in question
    assert "own times" in question
    assert not server.call("task")["running"]
    assert (folder / "mouse.poses.csv").read_text() == "earlier"


def test_videos_that_differ_only_in_their_ending_keep_their_results_apart(served_with_model):
    server, folder = served_with_model
    (folder / "mouse.mp4").rename(folder / "a.avi")
    server.call("folder")
    names = [server.run_task("task/track", video=video) for video in ("a.mp4", "a.avi")]
    assert [len(rows(folder / name)) for name in names] == [120, 600]
    assert [server.call("results", video=video) for video in ("a.mp4", "a.avi")] == [[name] for name in names]
    assert "replaces a.avi.poses.csv" in server.call("task/track", video="a.avi")["confirm"]


def test_reports_follow_the_set_up_as_it_is_now(served_with_model, tmp_path):
    server, folder = served_with_model
    zone = ["zones", "left=rectangle:0,0,200,300"]
    server.call("setup/change", set={"px_per_cm": 5}, add=zone)
    result = server.run_task("task/track", video="a.mp4")
    server.call("setup/change", set={"px_per_cm": 10})
    in_cm = cprtrack.report(folder, tmp_path / "r.html")["by-animal"]["distance"].item()
    server.call("setup/change", set={"px_per_cm": None}, remove=zone)
    server.run_task("task/report", video="a.mp4", result=result)
    (row,) = rows(folder / "a.poses.report.by-animal.csv")
    assert row["unit"] == "px"
    assert float(row["distance"]) == pytest.approx(10 * in_cm, abs=0.01)
    assert not (folder / "a.poses.report.by-zone.csv").exists()


def test_a_refusal_names_only_what_the_app_offers(serve):
    server, folder = serve("mouse.mp4")
    Simulation(Scenario(seconds=1, empty=1)).save(folder / "empty.mp4")
    server.call("folder")
    server.call("task/track", video="empty.mp4")
    while (task := server.call("task"))["running"]:
        time.sleep(0.1)
    assert "cannot tell what the animal is" in task["error"]
    assert "label some frames" in task["error"]
    assert "--" not in task["error"]


def test_what_went_badly_reaches_the_page(served_with_model):
    server, _ = served_with_model
    server.call("setup/change", set={"animals": 2})
    server.run_task("task/track", video="a.mp4")
    assert "fewer than 2 animals" in " ".join(server.call("task")["concerns"])
