"""The part of table.py that times the app's review screen."""

import sys
import time

import numpy as np
from common import HERE, MS_PER_S, Options, print_row
from table_inputs import HOUR_S, MINUTE_S, MOUSE, SCENES, result_of_mouse, video_of

FORWARD_FRAMES = range(900, 1020)
BACKWARD_FRAMES = range(900, 780, -1)
SEEKS = 60

# This runs in the page. It goes to each frame in turn, and gives the mean time until one is drawn, in ms.
VISIT_FRAMES = """async (frames) => {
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
}"""


def browser(options: Options) -> None:
    """the review screen in Chromium, in ms until the frame and its poses are drawn"""
    # These are imported here so that the other parts run without Playwright.
    from playwright.sync_api import sync_playwright

    sys.path.append(str(HERE.parent / "tests"))
    from webapp_support import Server, Tab, launch

    print_row("", "opening", "step forward", "step back", "seek")
    with sync_playwright() as playwright:
        chromium = launch(playwright)
        for seconds in (MINUTE_S, HOUR_S):
            result_of_mouse(options.out, seconds)  # the app finds it beside the video
            server = Server(video_of(options.out, MOUSE, seconds))

            began = time.perf_counter()
            tab = Tab(chromium, server)
            tab.press("3 Track and review")
            tab.page.wait_for_selector("#now:has-text('Animal')")
            opening_ms = MS_PER_S * (time.perf_counter() - began)

            random_frames = np.random.default_rng(0).integers(SCENES[MOUSE].fps * seconds, size=SEEKS)
            forward_ms = tab.page.evaluate(VISIT_FRAMES, list(FORWARD_FRAMES))
            backward_ms = tab.page.evaluate(VISIT_FRAMES, list(BACKWARD_FRAMES))
            seek_ms = tab.page.evaluate(VISIT_FRAMES, random_frames.tolist())
            print_row(f"{seconds} s", round(opening_ms), forward_ms, backward_ms, seek_ms)
            server.close()
