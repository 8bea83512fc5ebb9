"""Time and memory of a report on 100 simulated trials of ten minutes, beside only reading their CSVs.

python benchmarks/study.py [TRIALS]

One trial is tracked, and its video and result are then copied, so the report has real work for each.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from common import repeat_video

import cprtrack
from cprtrack.simulate import Scenario, Simulation, save_cohort

TRIAL_S = 600
CLIP_S = 60
RECIPE = Path(__file__).parents[1] / "pipelines/assays/open_field.toml"
KB_PER_MB = 1024


def make_study(folder: Path, trials: int) -> Path:
    """Returns the batch's folder."""
    seconds = save_cohort(folder / "clips", mice_per_group=1, seconds=CLIP_S)["m1"].script.seconds
    video = repeat_video(folder / "clips/m1.mp4", folder / "t0.mp4", times=int(TRIAL_S / seconds) + 1)
    model = cprtrack.train(Simulation(Scenario(seconds=60, seed=1)).labels(150))
    settings = {"model": model, "pipeline": RECIPE, "arena": "rectangle:20,20,380,280", "px_per_cm": 8}
    settings |= {"drawn_on": video, "duration_s": TRIAL_S}
    out = folder / "out"
    cprtrack.track(video, out / "t0.mp4.poses.csv", **settings)

    lines = ["video,animal,genotype", "t0.mp4,0,a"]
    record = json.loads((out / "t0.mp4.poses.json").read_text())
    for number in range(1, trials):
        name = f"t{number}.mp4"
        os.link(video, folder / name)
        for ending in ("csv", "events.csv"):
            shutil.copy(out / f"t0.mp4.poses.{ending}", out / f"{name}.poses.{ending}")
        (out / f"{name}.poses.json").write_text(json.dumps(record | {"input_from_here": f"../{name}"}))
        lines.append(f"{name},{number},{'ab'[number % 2]}")
    (folder / "sheet.csv").write_text("\n".join(lines))
    cprtrack.batch(folder / "sheet.csv", out, **settings)
    return out


def measure(out: Path) -> None:
    began = time.perf_counter()
    for path in out.glob("*.poses.csv"):
        pd.read_csv(path)
    reading_s = time.perf_counter() - began

    # A small process in between keeps this one's memory out of the figure.
    command = [
        sys.executable,
        "-m",
        "cprtrack",
        "report",
        out,
        "--by",
        "genotype",
        "-o",
        out.with_name("r.html"),
    ]
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    for run in ("first", "second"):  # the first may compile
        began = time.perf_counter()
        peak_kb = subprocess.check_output([sys.executable, "-c", launcher, *command, "--overwrite"])
        report_s = time.perf_counter() - began
        print(
            f"{run} report: {report_s:.1f} s, {report_s / reading_s:.1f} times reading the CSVs; "
            f"{int(peak_kb) / KB_PER_MB:.0f} MB"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        measure(make_study(Path(name), int(sys.argv[1]) if sys.argv[1:] else 100))
