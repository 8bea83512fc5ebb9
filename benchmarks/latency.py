"""Live latency and memory, replaying the open-field video at its real speed. Run it with a display."""

import resource
import threading
import time
from pathlib import Path

import numpy as np
from common import MS_PER_S, Options, print_row, real_data, repeat_video, run_parts

import cprtrack
from cprtrack.models.model import Model
from cprtrack.realtime.camera import Camera
from cprtrack.realtime.closed_loop import Update
from cprtrack.sources import open_source

SHORT_RUN_S = 30
LONG_RUN_S = 20 * 60
VIDEO_S = 77.4  # a little under the length of the open-field video
PACED_FRAMES = 150  # that are decoded at a camera's pace, to time one decode
WARM_UP_FRAMES = 150  # left out of the table
FRAMES_PER_MEMORY_READING = 30
QUARTERS = 4
MEDIAN_AND_HIGH_QUANTILES = (0.5, 0.99)
BYTES_PER_MB = 1e6


def flat_out_decode_s(video: Path) -> float:
    """The mean time to decode a frame, with no pause between frames."""
    began = time.perf_counter()
    frame_count = sum(1 for _ in open_source(video).frames())
    return (time.perf_counter() - began) / frame_count


def paced_decode_s(video: Path) -> float:
    """The median CPU time to decode a frame at a camera's pace, which lets the caches go cold."""
    frames = Camera(str(video)).frames(threading.Event())
    times_s = []
    for _ in range(PACED_FRAMES):
        began = time.thread_time()
        next(frames)
        times_s.append(time.thread_time() - began)
    return np.median(times_s)


def resident_mb() -> float:
    _total_pages, resident_pages, *_ = Path("/proc/self/statm").read_text().split()
    return int(resident_pages) * resource.getpagesize() / BYTES_PER_MB


def run_live(video: Path, model: Model, output: Path, seconds: float) -> tuple[list[float], list[float]]:
    """Each frame's latency up to the callback, and the memory in MB, which is NaN between readings."""
    stop = threading.Event()
    latencies_s = []
    memory_mb = []

    def note(update: Update) -> None:
        latencies_s.append(time.perf_counter() - update.decoded_at)
        reads_memory = update.poses.frame % FRAMES_PER_MEMORY_READING == 0
        memory_mb.append(resident_mb() if reads_memory else np.nan)
        if update.poses.time_s > seconds:
            stop.set()

    cprtrack.live(video, output, model=model, window=True, on_frame=note, stop=stop, overwrite=True)
    return latencies_s, memory_mb


def measure(options: Options, seconds: float) -> None:
    original = real_data(options, "openfield/video.mp4")
    video = repeat_video(original, options.out / "live.mp4", int(seconds / VIDEO_S) + 1)
    model = cprtrack.train(real_data(options, "openfield"))
    flat_out_s = flat_out_decode_s(original)
    paced_s = paced_decode_s(video)
    latencies_s, memory_mb = run_live(video, model, options.out / "live.csv", seconds)

    print(f"one decode: {MS_PER_S * flat_out_s:.2f} ms flat out, {MS_PER_S * paced_s:.2f} ms when paced")
    print_row(
        "quarter",
        "median ms",
        "99th percentile ms",
        "median / flat-out decode",
        "median / paced decode",
        "memory MB",
    )
    latencies_by_quarter = np.array_split(latencies_s[WARM_UP_FRAMES:], QUARTERS)
    memory_by_quarter = np.array_split(memory_mb[WARM_UP_FRAMES:], QUARTERS)
    for quarter in range(QUARTERS):
        median_s, high_s = np.quantile(latencies_by_quarter[quarter], MEDIAN_AND_HIGH_QUANTILES)
        print_row(
            quarter + 1,
            MS_PER_S * median_s,
            MS_PER_S * high_s,
            median_s / flat_out_s,
            median_s / paced_s,
            np.nanmax(memory_by_quarter[quarter]),
        )


def short(options: Options) -> None:
    """half a minute, window open"""
    measure(options, SHORT_RUN_S)


def long(options: Options) -> None:
    """20 minutes, window open"""
    measure(options, LONG_RUN_S)


if __name__ == "__main__":
    run_parts(__doc__, short, long)
