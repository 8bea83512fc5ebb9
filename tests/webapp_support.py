"""Start the real command, and drive it in headless Chromium."""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import closing
from urllib.error import HTTPError

import pytest

QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")
FITTED_SHARE = 0.98  # of the canvas that a frame fills, as in view.js
TWO_POINT_PLAN = {"kind": "keypoints", "points": ["snout", "tailbase"]}


class Server:
    """`cprtrack gui` in a process of its own."""

    def __init__(self, folder):
        command = [sys.executable, "-m", "cprtrack", "gui", str(folder), "--no-browser"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        line = self.process.stderr.readline()
        match = re.search(r"http://127\.0\.0\.1:(?P<port>\d+)/(?P<token>\S+)/", line)
        assert match, line
        self.address = match.group()
        self.port = int(match["port"])
        self.token = match["token"]

    def call(self, name, **body):
        with urllib.request.urlopen(f"{self.address}api/{name}", json.dumps(body).encode()) as response:
            return json.load(response)

    def refusal(self, name, **body):
        """The message of a call that must be refused."""
        with pytest.raises(HTTPError) as caught:
            self.call(name, **body)
        assert caught.value.code == 400
        return caught.value.read().decode()

    def run_task(self, name, **body):
        """Start a task that must succeed, wait for it, and return its outcome."""
        task = self.call(name, **body)
        while task["running"]:
            time.sleep(0.1)
            task = self.call("task")
        assert task["error"] is None
        return task["outcome"]

    def status(self, path, method="GET", **headers):
        """The HTTP status of a request whose path and headers are sent exactly as given."""
        body = "{}" if method == "POST" else None
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, headers)
            return connection.getresponse().status

    def close(self):
        self.process.kill()
        self.process.communicate()


def launch(playwright):
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    return playwright.chromium.launch(executable_path=path, args=QUIET)


class Tab:
    """A page, with the mouse in the frame's pixels. Set SCREENSHOTS to a folder to keep pictures."""

    def __init__(self, browser, server, frame_size=(400, 300)):
        self.page = browser.new_page(viewport={"width": 1280, "height": 800})
        self.problems = []  # errors in the page's scripts, and requests to anywhere but the server
        self._frame_size = frame_size

        def note_foreign_request(request):
            if not request.url.startswith((server.address, "data:")):
                self.problems.append(request.url)

        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("request", note_foreign_request)
        self.page.goto(server.address)
        self.page.wait_for_selector("#canvas[data-frame]")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def go(self, frame):
        self.page.locator("#frame").fill(str(frame))
        self.page.keyboard.press("Enter")
        self.wait_for_frame(frame)

    def wait_for_frame(self, frame):
        self.page.wait_for_selector(f"#canvas[data-frame='{frame}']")

    @property
    def frame(self):
        return int(self.page.get_attribute("#canvas", "data-frame"))

    def _on_screen(self, place):
        x, y = map(float, place)
        width, height = self._frame_size
        box = self.page.locator("#canvas").bounding_box()
        scale = FITTED_SHARE * min(box["width"] / width, box["height"] / height)
        screen_x = box["x"] + box["width"] / 2 + (x - (width - 1) / 2) * scale
        screen_y = box["y"] + box["height"] / 2 + (y - (height - 1) / 2) * scale
        return screen_x, screen_y

    def click(self, place):
        self.page.mouse.click(*self._on_screen(place))

    def drag(self, start, end):
        self.page.mouse.move(*self._on_screen(start))
        self.page.mouse.down()
        self.page.mouse.move(*self._on_screen(end), steps=4)
        self.page.mouse.up()

    def screenshot(self, name):
        folder = os.environ.get("SCREENSHOTS")
        if folder:
            self.page.screenshot(path=f"{folder}/{name}.png")
