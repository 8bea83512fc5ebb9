import http.client
import mimetypes
import shutil
import signal
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.error import HTTPError

import numpy as np
import pytest
import yaml
from starlette.responses import FileResponse
from support import SAMPLES, rows

import cprtrack
from cprtrack.labels.files import read_labels
from cprtrack.webapp.project import Project
from cprtrack.webapp.routes import make_app
from cprtrack.webapp.tasks import Tasks

POINTS = {"kind": "keypoints", "points": ["snout", "tailbase"]}


def status(server, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request(method, path, "{}" if method == "POST" else None, headers)
        return connection.getresponse().status


def refusal(server, name, **body):
    with pytest.raises(HTTPError) as caught:
        server.call(name, **body)
    assert caught.value.code == 400
    return caught.value.read().decode()


def test_only_its_own_page_with_the_token_gets_in(serve):
    server, _ = serve("mouse.mp4")
    own = f"/{server.token}/api/folder"
    assert status(server, own, "POST", Origin=f"http://127.0.0.1:{server.port}") == 200
    assert (
        status(server, own, "POST", Host="localhost:9000", Origin="http://localhost:9000") == 200
    )  # a tunnel
    for path in ("/", "/api/folder", "/main.js", f"/{server.token[:-1]}/", f"/{server.token}x/", "/%ff/"):
        assert status(server, path) == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{server.port + 1}"):
        assert status(server, own, "POST", Origin=origin) == 403
    for host in ("other.example", "127.0.0.1.example", "localhost1", "127.0.0.12"):
        assert status(server, own, "POST", Host=host) == 403


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="needs Linux")
def test_it_listens_on_loopback_only(serve):
    server, _ = serve("mouse.mp4")
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [own[1] for own in sockets if own[1].endswith(f":{server.port:04X}") and own[3] == "0A"]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_nothing_outside_the_folder_is_served(serve, tmp_path):
    server, folder = serve("mouse.mp4")
    shutil.copy(SAMPLES / "mouse.mp4", outside := tmp_path / "outside.mp4")
    (page := tmp_path / "outside.report.html").write_text("private")
    (folder / "link.mp4").symlink_to(outside)
    (folder / "link.report.html").symlink_to(page)
    (folder / "notes.txt").write_text("private")
    assert server.call("folder")["videos"] == ["mouse.mp4"]
    assert status(server, f"/{server.token}/frame?video=mouse.mp4&frame=3") == 200
    paths = [f"frame?video={name}" for name in ("../outside.mp4", outside, "link.mp4")]
    paths += [f"reports/{name}" for name in ("../outside.report.html", page, "link.report.html", "notes.txt")]
    for path in (*paths, "../routes.py", "%2e%2e/routes.py"):
        assert status(server, f"/{server.token}/{path}") in (400, 404)
    assert "leads out" in refusal(server, "review", result="../outside.csv")
    assert "Invalid enum" in refusal(server, "setup/change", set={"model": str(outside)})


def test_a_kill_while_saving_loses_no_label_that_was_confirmed(serve):
    server, folder = serve("mouse.mp4")
    server.call("labels/plan", **POINTS)
    confirmed = []
    with suppress(OSError, http.client.HTTPException):
        for frame in range(600):
            server.call("labels/update", video="mouse.mp4", frame=frame, after=[[[frame % 300, 5], [60, 70]]])
            confirmed.append(frame)
            if frame == 10:
                threading.Timer(0.1, server.process.kill).start()
    assert 10 < len(confirmed) < 600
    assert serve()[0].call("labels", video="mouse.mp4")["frames"][: len(confirmed)] == confirmed
    assert [s.points[0, 0, 0] for s in read_labels(folder / "cprtrack-project").stills][:10] == confirmed[:10]


def test_a_stale_tab_neither_overwrites_labels_with_its_guess_nor_removes_them(serve):
    server, _ = serve("mouse.mp4")
    server.call("labels/plan", **POINTS)
    at, first = {"video": "mouse.mp4", "frame": 5}, [[[1, 1], [50, 50]]]
    server.call("labels/update", **at, after=first)
    merged = server.call("labels/update", **at, after=[[[9, 9], [70, 70]]], touched=[[0, 1]])["saved"]
    assert merged == [[[1, 1], [70, 70]]]
    assert "another tab" in refusal(server, "labels/update", **at, before=first, after=None)
    assert server.call("labels/frame", **at)["saved"] == merged


def test_the_skeleton_and_the_animals_can_grow_but_labels_are_never_dropped(serve):
    server, folder = serve("mouse.mp4", "two_mice.mp4")
    server.call("labels/plan", **POINTS)
    server.call("labels/update", video="mouse.mp4", after=[[[1, 2], [50, 60]]])
    assert "would lose" in refusal(server, "labels/plan", kind="keypoints", points=["nose", "tailbase"])
    assert "would lose" in refusal(server, "labels/plan", kind="ellipse")
    server.call("labels/plan", kind="keypoints", points=["tailbase", "ear", "snout"])
    server.call(
        "labels/update", video="two_mice.mp4", after=[[[5, 5], None, [50, 5]], [[9, 9], None, [9, 60]]]
    )
    one, two = read_labels(folder / "cprtrack-project/config.yaml").stills
    assert (
        np.array_equal(one.points, [[[50, 60], [np.nan] * 2, [1, 2]]], equal_nan=True)
        and len(two.points) == 2
    )
    config = yaml.safe_load((folder / "cprtrack-project/config.yaml").read_text())
    assert config["multianimalbodyparts"] == ["tailbase", "ear", "snout"] and len(config["individuals"]) == 2


def test_videos_of_one_name_keep_their_labels_apart_and_the_recipe_its_comments(serve):
    server, folder = serve("mouse.mp4")
    (folder / "day2").mkdir()
    shutil.copy(SAMPLES / "two_mice.mp4", folder / "day2/mouse.mp4")
    server.call("labels/plan", **POINTS)
    for offset, video in enumerate(server.call("folder")["videos"]):
        server.call("labels/update", video=video, after=[[[offset, 2], [50, 60]]])
    assert sorted(s.points[0, 0, 0] for s in read_labels(folder / "cprtrack-project").stills) == [0, 1]
    (recipe := folder / "cprtrack-project/recipe.toml").write_text("# rig 3\nSeed = 4\n")
    server.call("setup/change", set={"wells": "2x3:70,80,330,220"})
    assert "either" in refusal(server, "setup/change", add=["arena", "circle:9,9,9"])
    assert recipe.read_text() == '# rig 3\nSeed = 4\nwells = "2x3:70,80,330,220"\n'


def test_tracking_asks_before_it_replaces_a_result_or_a_video_s_times(serve):
    server, folder = serve("mouse.mp4")
    server.call("setup/change", set={"fps": 100})
    (folder / "mouse.poses.csv").write_text("earlier")
    question = server.call("task/track", video="mouse.mp4")["confirm"]
    assert "replaces mouse.poses.csv" in question and "own times" in question
    assert not server.call("task")["running"] and (folder / "mouse.poses.csv").read_text() == "earlier"


def finish(server, name, **body):
    task = server.call(name, **body)
    while task["running"]:
        time.sleep(0.1)
        task = server.call("task")
    assert task["error"] is None
    return task["outcome"]


@pytest.fixture
def with_model(serve, model_file, clip):
    """The app on a folder with the clip as a.mp4, and a trained model."""
    server, folder = serve("mouse.mp4")
    (folder / "cprtrack-project").mkdir()
    shutil.copy(model_file, folder / "cprtrack-project/model.npz")
    shutil.copy(clip, folder / "a.mp4")
    server.call("folder")
    return server, folder


def test_videos_that_differ_only_in_their_ending_keep_their_results_apart(with_model):
    server, folder = with_model
    (folder / "mouse.mp4").rename(folder / "a.avi")
    server.call("folder")
    names = [finish(server, "task/track", video=video) for video in ("a.mp4", "a.avi")]
    assert [len(rows(folder / name)) for name in names] == [120, 600]
    assert [server.call("results", video=video) for video in ("a.mp4", "a.avi")] == [[name] for name in names]
    assert "replaces a.avi.poses.csv" in server.call("task/track", video="a.avi")["confirm"]


def test_reports_follow_the_set_up_as_it_is_now(with_model, tmp_path):
    server, folder = with_model
    zone = ["zones", "left=rectangle:0,0,200,300"]
    server.call("setup/change", set={"px_per_cm": 5}, add=zone)
    result = finish(server, "task/track", video="a.mp4")
    server.call("setup/change", set={"px_per_cm": 10})
    in_cm = cprtrack.report(folder, tmp_path / "r.html")["by-animal"]["distance"].item()
    server.call("setup/change", set={"px_per_cm": None}, remove=zone)
    finish(server, "task/report", video="a.mp4", result=result)
    (row,) = rows(folder / "a.poses.report.by-animal.csv")
    assert row["unit"] == "px" and float(row["distance"]) == pytest.approx(10 * in_cm, abs=0.01)
    assert not (folder / "a.poses.report.by-zone.csv").exists()


def test_a_video_that_takes_anothers_name_has_neither_its_poses_nor_its_labels(with_model):
    server, folder = with_model
    server.call("labels/plan", **POINTS)
    server.call("labels/update", video="a.mp4", frame=7, after=[[[1, 2], [50, 60]]])
    finish(server, "task/track", video="a.mp4")
    shutil.copy(folder / "mouse.mp4", folder / "a.mp4")
    assert server.call("video", video="a.mp4")["frames"] == 600
    assert server.call("results", video="a.mp4") == server.call("labels", video="a.mp4")["frames"] == []
    server.call("labels/update", video="a.mp4", frame=7, after=[[[3, 4], [50, 60]]])
    old, new = read_labels(folder / "cprtrack-project").stills
    assert (old.points[0, 0, 0], new.points[0, 0, 0]) == (1, 3)
    assert not np.array_equal(old.image(), new.image())


def test_scripts_keep_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")  # as the registry of some Windows machines does
    make_app(Project(SAMPLES), Tasks())
    assert FileResponse("main.js").media_type == "text/javascript"


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_ctrl_c_while_it_learns_ends_the_app_cleanly(serve):
    server, folder = serve("mouse.mp4")
    server.call("task/track", video="mouse.mp4")
    assert "Learning" in server.process.stderr.readline()
    server.process.send_signal(signal.SIGINT)
    assert "Traceback" not in server.process.stderr.read() and server.process.wait() == 0
    assert not (folder / "mouse.poses.csv").exists()
