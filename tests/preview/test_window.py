"""The real window, on a virtual display."""

import shutil
import subprocess
import threading
import time

import numpy as np
import pytest
from PIL import ImageGrab
from support import SAMPLES, rows

import cprtrack
from cprtrack.pose.algebra import wrap
from cprtrack.preview import window


@pytest.fixture
def display(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp"], stdout=subprocess.PIPE
    ) as server:
        monkeypatch.setenv("DISPLAY", name := f":{int(server.stdout.readline())}")
        yield name
        server.terminate()


def press(key):
    subprocess.run(["xdotool", "mousemove", "150", "150", "key", key], check=True)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_window_shows_poses_and_obeys_keys(display, mouse_model, tmp_path, caplog):
    def screen():
        return np.asarray(ImageGrab.grab(xdisplay=display)).astype(int)

    def pixels(colour):
        return (np.abs(screen() - colour).max(axis=-1) < 60).sum()

    def frozen():
        before = screen()
        time.sleep(0.3)
        return np.array_equal(before, screen())

    caplog.set_level("INFO", "cprtrack")
    headings, options = [], {"model": mouse_model, "window": True, "zones": ["nest=circle:100,100,60"]}
    run = threading.Thread(
        target=cprtrack.live,
        args=(SAMPLES / "mouse.mp4", tmp_path / "out.csv"),
        kwargs=options | {"on_frame": lambda update: headings.append(update.poses.poses[0, 2])},
    )
    run.start()
    eventually(lambda: pixels((40, 255, 40)) > 50 and pixels((0, 200, 255)) > 50)
    assert pixels((255, 0, 255)) < 20
    press("r")
    eventually(lambda: pixels((255, 0, 255)) > 40)
    ImageGrab.grab(xdisplay=display).save(tmp_path / "window.png")
    press("space")
    eventually(frozen)
    count = len(headings)
    eventually(lambda: len(headings) > count + 5 and "Tracking." in caplog.text)
    press("f")
    eventually(lambda: (np.abs(wrap(np.diff(headings[count:]))) > 2.5).any())
    press("b")
    eventually(lambda: caplog.text.count("Watching") == 2)
    press("q")
    run.join(30)
    assert 10 < len(rows(tmp_path / "out.csv")) < 600


def test_track_previews_without_changing_its_rows(display, cli, clip, model_file, tmp_path):
    for name, options in (("plain.csv", ()), ("shown.csv", ("--preview",))):
        result = cli("track", clip, "--model", model_file, *options, "-o", tmp_path / name)
        assert result.exit_code == 0 and "No preview" not in result.stderr
    assert (tmp_path / "plain.csv").read_bytes() == (tmp_path / "shown.csv").read_bytes()


@pytest.mark.parametrize(("platform", "closed"), [("darwin", False), ("linux", True), ("win32", True)])
def test_on_macos_a_window_that_is_not_visible_is_only_minimised(monkeypatch, platform, closed):
    monkeypatch.setattr(window.sys, "platform", platform)
    monkeypatch.setattr(window.cv2, "getWindowProperty", lambda title, which: 0.0)
    assert window.was_closed("cprtrack") == closed
