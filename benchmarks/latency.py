"""Live latency and memory, replaying the open-field video at its real speed. Run it with a display."""

import resource
import threading
import time
from pathlib import Path

import numpy as np
from common import repeated, row, run_parts

import cprtrack
from cprtrack.realtime.camera import Camera
from cprtrack.sources import open_source


def measure(options, minutes):
    video = repeated(options.data / "openfield/video.mp4", options.out / "live.mp4", int(minutes / 1.29) + 1)
    model, stop, seen = cprtrack.train(options.data / "openfield"), threading.Event(), []
    began = time.perf_counter()
    count = sum(1 for _ in open_source(options.data / "openfield/video.mp4").frames())
    flat_out_s, paced, frames = (time.perf_counter() - began) / count, [], Camera(str(video)).frames(stop)
    for _ in range(150):
        began = time.thread_time()
        next(frames)
        paced.append(time.thread_time() - began)

    def note(update):
        latency_s = time.perf_counter() - update.decoded_at
        pages = (
            int(Path("/proc/self/statm").read_text().split()[1]) if update.poses.frame % 30 == 0 else np.nan
        )
        seen.append((latency_s, pages * resource.getpagesize() / 1e6))
        if update.poses.time_s > 60 * minutes:
            stop.set()

    cprtrack.live(
        video, options.out / "live.csv", model=model, window=True, on_frame=note, stop=stop, overwrite=True
    )
    print(f"one decode: {1e3 * flat_out_s:.2f} ms flat out, {1e3 * np.median(paced):.2f} ms when paced")
    row(
        "quarter",
        "median ms",
        "99th percentile ms",
        "median / flat-out decode",
        "median / paced decode",
        "memory MB",
    )
    for quarter, part in enumerate(np.array_split(np.array(seen[150:]), 4), 1):
        median, worst = np.quantile(part[:, 0], [0.5, 0.99])
        row(
            quarter,
            1e3 * median,
            1e3 * worst,
            median / flat_out_s,
            median / np.median(paced),
            np.nanmax(part[:, 1]),
        )


def short(options):
    """half a minute, window open"""
    measure(options, 0.5)


def long(options):
    """20 minutes, window open"""
    measure(options, 20)


if __name__ == "__main__":
    run_parts(__doc__, short, long)
