"""Start the real command, and call it as the page does."""

import http.client
import json
import re
import subprocess
import sys
import time
import urllib.request
from contextlib import closing
from urllib.error import HTTPError

import pytest

from cprtrack._util.handoff import start

TIMEOUT_S = 900  # only against a hang; a slow, busy machine takes minutes to compile and train
# Looking costs time, which the work that is waited for needs. So the pauses grow with the wait.
PAUSE_SHARE = 0.02
MIN_PAUSE_S = 0.02
MAX_PAUSE_S = 0.3
TWO_POINT_PLAN = {"kind": "keypoints", "points": ["snout", "tailbase"]}


def until(condition):
    """Wait until it gives something true, and return that."""
    start_s = time.monotonic()
    while not (outcome := condition()):
        waited_s = time.monotonic() - start_s
        assert waited_s < TIMEOUT_S, "it never came about"
        time.sleep(min(max(PAUSE_SHARE * waited_s, MIN_PAUSE_S), MAX_PAUSE_S))
    return outcome


def is_idle(queue):
    """By one status. Between two, the last video could go from waiting to running and be seen in neither."""
    return not queue["running"] and not queue["waiting"]


class Server:
    """`cprtrack gui` in a process of its own."""

    def __init__(self, folder):
        command = [sys.executable, "-m", "cprtrack", "gui", str(folder), "--no-browser"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        line = self.process.stderr.readline()
        self.log = []  # what it has printed since
        self._reader = start(lambda: self.log.extend(self.process.stderr))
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
        """Start a task that must succeed, and wait for it."""
        self.call(name, **body)
        until(lambda: self.call("activity")["task"]["state"] != "running")
        task = self.call("activity")["task"]
        assert task["state"] == "done", task["error"]

    def track(self, *videos):
        """Track these videos, or all that need it. Return `standings` once the queue is empty."""
        assert self.call("cohort/track", videos=list(videos) or None, confirmed=True) == {}
        self.wait_for_queue()
        return self.standings()

    def wait_for_queue(self):
        until(lambda: is_idle(self.queue()))

    def wait_for_phase(self, phase):
        until(lambda: phase in [progress["phase"] for progress in self.queue()["running"]])

    def queue(self):
        return self.call("activity")["queue"]

    def standings(self):
        return {standing["video"]: standing for standing in self.call("cohort")["videos"]}

    def set_plan(self, new_names=(), **plan):
        self.call("labels/plan", plan=plan, new_names=dict(new_names))

    def status(self, path, method="GET", **headers):
        """The HTTP status of a request whose path and headers are sent exactly as given."""
        body = "{}" if method == "POST" else None
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, headers)
            return connection.getresponse().status

    def close(self):
        """Its workers end with it. They share its log, which therefore ends only when they have."""
        self.process.kill()
        self.process.wait()
        self._reader.join()
        self.process.stderr.close()
