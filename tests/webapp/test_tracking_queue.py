import json
import shutil

import pytest
from support import SAMPLES
from webapp_support import is_idle, until

from cprtrack.errors import InputError
from cprtrack.simulate import Scenario, Simulation
from cprtrack.webapp import tracking_queue
from cprtrack.webapp.project import Project

pytestmark = pytest.mark.slow


def test_the_queue_goes_on_after_a_kill_and_tracks_nothing_twice(serve, with_model, clip):
    for name in "abc":
        shutil.copy(clip, with_model / f"{name}.mp4")
    server, folder = serve()
    server.track("a.mp4")
    tracked_at = (folder / "a.poses.csv").stat().st_mtime_ns
    server.call("cohort/track")
    server.close()
    assert not (folder / "c.poses.csv").exists()

    restarted, _ = serve()
    restarted.wait_for_queue()
    assert {standing["state"] for standing in restarted.standings().values()} == {"done"}
    assert (folder / "a.poses.csv").stat().st_mtime_ns == tracked_at


def test_what_was_stopped_stays_stopped_after_a_restart(serve):
    server, _ = serve("mouse.mp4")
    server.call("cohort/track")
    server.wait_for_phase("Learning the animal")
    server.call("activity/stop-tracking")
    server.close()
    restarted, _ = serve()
    assert restarted.queue()["running"] == []
    assert restarted.standings()["mouse.mp4"]["state"] == "stopped"


def test_the_first_video_that_goes_well_teaches_the_model_of_all(folder, clip, monkeypatch):
    monkeypatch.setattr(tracking_queue, "cores", lambda: 6)
    Simulation(Scenario(seconds=1, empty=1)).save(folder / "a.mp4")
    shutil.copy(SAMPLES / "mouse.mp4", folder / "b.mp4")
    for name in "cd":
        shutil.copy(clip, folder / f"{name}.mp4")
    project = Project(folder)
    project.change_recipe({})
    queue = tracking_queue.TrackingQueue(project)
    queue.add({f"{name}.mp4": f"{name}.poses.csv" for name in "abcd"})
    with pytest.raises(InputError, match="another cprtrack"):
        tracking_queue.TrackingQueue(project).add({})
    until(lambda: is_idle(queue.status()))

    assert [path.name for path in folder.glob("*.model.npz")] == ["b.poses.model.npz"]
    for name in "cd":
        record = json.loads((folder / f"{name}.poses.json").read_text())
        assert record["model"]["path"].endswith("learned.npz")
    assert queue.status()["finished"] == 4
