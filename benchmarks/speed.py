"""Speed, as ratios from one run. Keep the machine otherwise idle."""

import json
import subprocess
import time
import timeit

import cv2
import numpy as np
from common import HERE, command, python, repeated, row, run_parts

import cprtrack
from cprtrack.evaluation.models import split_into
from cprtrack.imaging.patches import cut
from cprtrack.labels.files import read_labels
from cprtrack.models.cpr import search
from cprtrack.pose.algebra import as_points, to_body
from cprtrack.pose.skeleton import Skeleton
from cprtrack.simulate import Scenario, Simulation
from cprtrack.training.examples import poses_of

YARDSTICKS = HERE / "yardsticks.py"


def pipeline(options):
    """whole commands on the open-field recording"""
    video, model, out = (
        options.data / "openfield/video.mp4",
        options.out / "mouse.npz",
        options.out / "out.csv",
    )
    long = repeated(video, options.out / "long.mp4", 10)
    for _ in range(2):  # the first round compiles
        training = command("train", options.data / "openfield", "-o", model)
        command("track", video, "-o", out)
    decode, centroid = (python(YARDSTICKS, kind, long) for kind in ("decode", "centroid"))
    ours = command("track", long, "--model", model, "-o", out)
    row("", "wall s", "CPU s", "wall / ten decodes", "CPU / ten decodes")
    for name, cost in {
        "decode ten times": decode,
        "centroid loop": centroid,
        "track": ours,
        "train": training,
    }.items():
        row(name, cost.wall_s, cost.cpu_s, cost.wall_s / decode.wall_s, cost.cpu_s / decode.cpu_s)
    for name, path in {"78 s": video, "one hour": repeated(video, options.out / "hour.mp4", 47)}.items():
        learning, given = (
            python("-c", f"import cprtrack; cprtrack.prepare({str(path)!r}, model={m!r})")
            for m in (None, str(model))
        )
        wall_s, cpu_s = learning.wall_s - given.wall_s, learning.cpu_s - given.cpu_s
        row(f"self-training adds, {name}", wall_s, cpu_s, wall_s / decode.wall_s, cpu_s / decode.cpu_s)


def dlib(options):
    """four contiguous folds of the open-field stills; dlib gets crops aligned to within 3 px and 5 degrees"""
    labels, side = read_labels(options.data / "openfield"), 200
    poses = np.concatenate(poses_of(labels, Skeleton.named(labels.names)))
    poses[:, 3] = 0
    poses[:, :3] += np.random.default_rng(0).normal(
        0, (3, 3, 0.08), (len(poses), 3)
    )  # exact ones would give the labels away
    crops = []
    for still, (x, y, angle) in zip(labels.stills, poses[:, :3], strict=True):
        turn = np.exp(1j * angle)
        warp = as_points(np.array([turn, 1j * turn, complex(x, y) - turn * (1 + 1j) * side / 2])).T
        crops.append(
            cv2.warpAffine(
                still.image(), warp, (side, side), None, cv2.WARP_INVERSE_MAP | 1, cv2.BORDER_REPLICATE
            )
        )
    points = to_body(poses, np.array([still.points[0] for still in labels.stills])) + side / 2
    np.savez(file := options.out / "crops.npz", crops=crops, points=points, folds=split_into(labels, 4)[0])
    row("", "mean error px", "training s", "us per pose")
    for depth, nu, copies, shift in (
        (3, 0.1, 20, 0),
        (2, 0.1, 30, 0.05),
        (4, 0.05, 20, 0.1),
    ):
        settings = {
            "tree_depth": depth,
            "nu": nu,
            "oversampling_amount": copies,
            "oversampling_translation_jitter": shift,
        }
        done = subprocess.run(
            [options.dlib, HERE / "dlib_peer.py", file, json.dumps(settings)], capture_output=True, check=True
        )
        error_px, train_s, call_s = json.loads(done.stdout).values()
        row(
            f"dlib, 10 x 500 trees of depth {depth}, nu {nu}, {copies} copies, shift {shift}",
            error_px,
            train_s,
            call_s * 1e6,
        )
    frames = [cprtrack.Frame(0, 0, still.image()) for still in labels.stills]
    for preset in ("paper", "standard"):
        began = time.perf_counter()
        model = cprtrack.train(labels.subset(range(87)), preset=preset)
        train_s, length = time.perf_counter() - began, model.length_px
        jobs = [
            (cut(f, p[None, :2], length), model.all_headings(p[None, :2], length))
            for f, p in zip(frames, poses, strict=True)
        ]

        def work(model=model, jobs=jobs, preset=preset):
            for patches, starts in jobs:
                if preset == "paper":
                    model.cpr.cascade.run(patches, starts)
                else:
                    model.cpr.keypoints.locate(
                        patches, search.best(model.body, *model.regress(patches, starts))[0], np.ones(1)
                    )

        call_s = min(timeit.repeat(work, number=5, repeat=3)) / (5 * len(jobs))
        errors = (
            [outcome.errors_px for outcome in cprtrack.evaluate(labels).outcomes]
            if preset == "standard"
            else None
        )
        name = (
            "16 restarts, the paper's settings" if errors is None else "16 restarts, verifier and keypoints"
        )
        row(name, "" if errors is None else float(np.mean(errors)), train_s, call_s * 1e6)


def memory(options):
    """peak MB of the whole process, on a simulated mouse at 160 x 120"""
    simulation = Simulation(Scenario(size=(160, 120), length_px=30, seconds=1000 / 30))
    clip, model = simulation.save(options.out / "small.mp4"), options.out / "small.npz"
    cprtrack.train(simulation.labels(100), model, overwrite=True)
    for copies in (10, 1000):
        video, peak = repeated(clip, options.out / "many.mp4", copies), options.out / "peak.txt"
        out = options.out / "out.csv"
        run = f"cprtrack.track({str(video)!r}, {str(out)!r}, model={str(model)!r}, overwrite=True)"
        python("-c", f"import cprtrack, shutil; {run}; shutil.copyfile('/proc/self/status', {str(peak)!r})")
        row(f"{1000 * copies} frames", int(peak.read_text().split("VmHWM:")[1].split()[0]) // 1000)


if __name__ == "__main__":
    run_parts(__doc__, pipeline, dlib, memory)
