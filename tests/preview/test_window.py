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
from cprtrack.pose.algebra import ANGLE, wrap
from cprtrack.preview import window

# As a screenshot has them: red, green, blue.
POSE_GREEN = (40, 255, 40)
ZONE_BLUE = (0, 200, 255)
RESTART_MAGENTA = (255, 0, 255)


@pytest.fixture
def display(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        name = f":{int(server.stdout.readline())}"
        monkeypatch.setenv("DISPLAY", name)
        yield name
        server.terminate()


def press(key):
    subprocess.run(["xdotool", "mousemove", "150", "150", "key", key], check=True)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def screenshot(display):
    return np.asarray(ImageGrab.grab(xdisplay=display)).astype(int)


def count_pixels(display, colour):
    differences = np.abs(screenshot(display) - colour).max(axis=-1)
    return (differences < 60).sum()


def is_frozen(display):
    before = screenshot(display)
    time.sleep(0.3)
    return np.array_equal(before, screenshot(display))


def has_flip(headings):
    turns = np.abs(wrap(np.diff(headings)))
    return (turns > 2.5).any()


@pytest.mark.slow
def test_the_window_shows_poses_and_obeys_keys(display, mouse_model, tmp_path, caplog):
    caplog.set_level("INFO", "cprtrack")
    headings = []

    def track_live():
        cprtrack.live(
            SAMPLES / "mouse.mp4",
            tmp_path / "out.csv",
            model=mouse_model,
            window=True,
            zones=["nest=circle:100,100,60"],
            on_frame=lambda update: headings.append(update.poses.poses[0, ANGLE]),
        )

    run = threading.Thread(target=track_live)
    run.start()
    eventually(lambda: count_pixels(display, POSE_GREEN) > 50 and count_pixels(display, ZONE_BLUE) > 50)

    assert count_pixels(display, RESTART_MAGENTA) < 20
    press("r")
    eventually(lambda: count_pixels(display, RESTART_MAGENTA) > 40)
    ImageGrab.grab(xdisplay=display).save(tmp_path / "window.png")

    # A pause stops the picture, and not the tracking.
    press("space")
    eventually(lambda: is_frozen(display))
    frames_at_pause = len(headings)
    eventually(lambda: len(headings) > frames_at_pause + 5 and "Tracking." in caplog.text)

    press("f")
    eventually(lambda: has_flip(headings[frames_at_pause:]))
    press("b")
    eventually(lambda: caplog.text.count("Watching") == 2)
    press("q")
    run.join(30)
    assert 10 < len(rows(tmp_path / "out.csv")) < 600


def test_track_previews_without_changing_its_rows(display, cli, clip, model_file, tmp_path):
    plain = cli("track", clip, "--model", model_file, "-o", tmp_path / "plain.csv")
    shown = cli("track", clip, "--model", model_file, "--preview", "-o", tmp_path / "shown.csv")
    assert plain.exit_code == shown.exit_code == 0
    assert "No preview" not in plain.stderr + shown.stderr
    assert (tmp_path / "plain.csv").read_bytes() == (tmp_path / "shown.csv").read_bytes()


@pytest.mark.parametrize(("platform", "closed"), [("darwin", False), ("linux", True), ("win32", True)])
def test_on_macos_a_window_that_is_not_visible_is_only_minimised(monkeypatch, platform, closed):
    monkeypatch.setattr(window.sys, "platform", platform)
    monkeypatch.setattr(window.cv2, "getWindowProperty", lambda title, which: 0.0)
    assert window.was_closed("cprtrack") == closed
