"""Start the real command, and drive it in headless Chromium."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request

import pytest

QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")


class Server:
    def __init__(self, folder):
        command = [sys.executable, "-m", "cprtrack", "gui", str(folder), "--no-browser"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        line = self.process.stderr.readline()
        found = re.search(r"http://127\.0\.0\.1:(\d+)/(\S+)/", line)
        assert found, line
        self.address, self.port, self.token = found[0], int(found[1]), found[2]

    def call(self, name, **body):
        with urllib.request.urlopen(f"{self.address}api/{name}", json.dumps(body).encode()) as response:
            return json.load(response)

    def close(self):
        self.process.kill()
        self.process.communicate()


def launch(playwright):
    if (
        path := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    ) is None:
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    return playwright.chromium.launch(executable_path=path, args=QUIET)


class Tab:
    """A page, with the mouse in the frame's pixels. Set SCREENSHOTS to a folder to keep pictures."""

    def __init__(self, browser, server, size=(400, 300)):
        self.page, self.size, self.problems = (
            browser.new_page(viewport={"width": 1280, "height": 800}),
            size,
            [],
        )
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on(
            "request", lambda r: r.url.startswith((server.address, "data:")) or self.problems.append(r.url)
        )
        self.page.goto(server.address)
        self.page.wait_for_selector("#canvas[data-frame]")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def go(self, frame):
        self.page.locator("#frame").fill(str(frame))
        self.page.keyboard.press("Enter")
        self.page.wait_for_selector(f"#canvas[data-frame='{frame}']")

    @property
    def frame(self):
        return int(self.page.get_attribute("#canvas", "data-frame"))

    def _on_screen(self, x, y):
        box, (width, height) = self.page.locator("#canvas").bounding_box(), self.size
        scale = 0.98 * min(box["width"] / width, box["height"] / height)
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        return middle[0] + (x - (width - 1) / 2) * scale, middle[1] + (y - (height - 1) / 2) * scale

    def click(self, place):
        self.page.mouse.click(*self._on_screen(*map(float, place)))

    def drag(self, start, end):
        self.page.mouse.move(*self._on_screen(*map(float, start)))
        self.page.mouse.down()
        self.page.mouse.move(*self._on_screen(*map(float, end)), steps=4)
        self.page.mouse.up()

    def picture(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=f"{folder}/{name}.png")
