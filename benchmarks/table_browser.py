"""The part of table.py that times the browser app."""

import shutil
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from common import HERE, MS_PER_S, Options, print_row
from table_inputs import HOUR_S, MINUTE_S, MOUSE, SCENES, result_of_mouse, video_of

from cprtrack.results.files import ResultFiles, read_record, write_record

COHORT_VIDEOS = 200
FORWARD_FRAMES = range(900, 1020)
BACKWARD_FRAMES = range(900, 780, -1)
SEEKS = 60

# This runs in the page. It goes to each frame in turn, and gives the mean time until one is drawn, in ms.
VISIT_FRAMES = """return (async (frames) => {
  const canvas = document.getElementById("canvas");
  const slider = document.getElementById("slider");
  const began = performance.now();
  for (const frame of frames) {
    const drawn = new Promise((resolve) => {
      new MutationObserver(resolve).observe(canvas, { attributeFilter: ["data-frame"] });
    });
    slider.value = frame;
    slider.dispatchEvent(new Event("input"));
    await drawn;
  }
  return (performance.now() - began) / frames.length;
})(arguments[0])"""


def browser(options: Options) -> None:
    """the app in Chromium, in ms: the review screen, the home screen of a large cohort, and Stop"""
    # These are imported here so that the other parts run without Selenium.
    sys.path.append(str(HERE.parent / "tests"))
    from browser_support import Tab, launch
    from webapp_support import Server

    with launch("chromium") as chromium:
        print_row("review", "opening", "step forward", "step back", "seek")
        for seconds in (MINUTE_S, HOUR_S):
            result_of_mouse(options.out, seconds)  # the app finds it beside the video
            with closing(Server(video_of(options.out, MOUSE, seconds))) as server:
                _time_review(Tab(chromium, server), seconds)

        print_row(f"{COHORT_VIDEOS} videos", "first opening", "later opening", "a group typed", "Stop")
        with TemporaryDirectory() as folder:
            _fill_with_cohort(Path(folder), options.out)
            with closing(Server(folder)) as server:
                first_ms = _ms(lambda: Tab(chromium, server))
                later_ms = _ms(lambda: Tab(chromium, server))
                typing_ms = _ms(lambda: server.call("cohort/cells", cells=[["m0.mp4", "group", "a"]]))
                server.call("cohort/track", videos=["m0.mp4"], confirmed=True)
                server.wait_for_phase("Learning the animal")
                stop_ms = _ms(lambda: server.call("activity/stop-tracking"))
                print_row("all tracked", first_ms, later_ms, typing_ms, stop_ms)


def _ms(action: Callable[[], object]) -> int:
    began = time.perf_counter()
    action()
    return round(MS_PER_S * (time.perf_counter() - began))


def _time_review(tab: Any, seconds: int) -> None:
    opening_ms = _ms(lambda: tab.open("Review"))
    tab.wait_for("#timeline[aria-label*=turning]")  # the bouts are measured in the background
    random_frames = np.random.default_rng(0).integers(SCENES[MOUSE].fps * seconds, size=SEEKS).tolist()
    visits = (FORWARD_FRAMES, BACKWARD_FRAMES, random_frames)
    times_ms = [tab.browser.execute_script(VISIT_FRAMES, list(frames)) for frames in visits]
    print_row(f"{seconds} s", opening_ms, *times_ms)


def _fill_with_cohort(folder: Path, inputs: Path) -> None:
    """Copies of one video, each with a copy of its result."""
    result = result_of_mouse(inputs, MINUTE_S)
    record = read_record(result)
    for number in range(COHORT_VIDEOS):
        video = shutil.copy(video_of(inputs, MOUSE, MINUTE_S), folder / f"m{number}.mp4")
        poses = shutil.copy(result, folder / f"m{number}.poses.csv")
        write_record(
            ResultFiles(poses).record, record | {"input_from_here": video.name, "set_up": "recipe.toml"}
        )
