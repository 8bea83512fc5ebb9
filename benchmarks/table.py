"""Every feature, through the command and through Python, beside its limit and its peers.

The inputs are simulated, from seeds that nothing else uses, and kept in --out. Keep the machine idle.
"""

import json
import os
import runpy
import subprocess
import sys
import time
from functools import cache

import cv2
import numpy as np
from common import HERE, Cost, called, command, python, repeated, row, run_parts

import cprtrack
from cprtrack.labels.files import read_labels
from cprtrack.simulate import Plate, Scenario, Simulation
from cprtrack.writers.encoder import encode

CLIP_S = 5
HOUR_S = 3630  # not a round number of clips, or evenly spaced samples would all be one frame
PLATE = Plate(Scenario("fish", seconds=CLIP_S, size=(128, 128), length_px=40, noise=2, seed=904), 8, 12)
SCENES = {
    "mouse, 480p": Scenario(seconds=30, size=(640, 480), length_px=100, noise=3, seed=901),
    "mouse, 1080p": Scenario(seconds=CLIP_S, size=(1920, 1080), length_px=220, noise=3, seed=902),
    "mouse, 4K": Scenario(seconds=CLIP_S, size=(3840, 2160), length_px=440, noise=3, seed=903),
    "10 fish, 1080p": Scenario("fish", 10, CLIP_S, size=(1920, 1080), length_px=40, noise=2, seed=905),
    "100 fish, 1080p": Scenario("fish", 100, CLIP_S, size=(1920, 1080), length_px=40, noise=2, seed=906),
    "96 wells": PLATE.well,
}
MOUSE = "mouse, 480p"


def limit(kind, *paths) -> Cost:
    return python(HERE / "yardsticks.py", kind, *paths)


def line(name, words, work, limit_name, least: Cost, peers=()):
    cost, own = command(*words), called(work)
    others = ", ".join(f"{peer} {wall_s / cost.wall_s:.1f}" for peer, wall_s in peers)
    ratios = cost.wall_s / least.wall_s, cost.cpu_s / least.cpu_s
    row(name, cost.wall_s, own.wall_s, limit_name, least.wall_s, *ratios, others)


def heading():
    row("", "command s", "Python s", "limit", "limit s", "wall / limit", "CPU / limit", "peer / command")


def video(out, name, seconds):
    scene, path = SCENES[name], out / f"{name}, {seconds} s.mp4"
    if not (clip := out / f"{name}.mp4").exists():
        encode(clip, PLATE.frames() if scene is PLATE.well else Simulation(scene).frames(), 26)
    if not path.exists() and seconds < scene.seconds:
        encode(path, (frame for frame in Simulation(scene).frames() if frame.time_s < seconds), 26)
    return path if path.exists() else repeated(clip, path, round(seconds / scene.seconds))


def labels(out, count):
    if not (folder := out / f"labels{count}").exists():
        scene = Scenario(seconds=max(60, count // 10), size=(640, 480), length_px=100, noise=3, seed=907)
        runpy.run_path(str(HERE.parent / "sample_videos/make.py"))["write_labels"](
            Simulation(scene), folder, count
        )
    return folder


@cache
def model(out, name):
    """Mice get four keypoints from labels, and fish a model learned from their video."""
    path = out / f"{'mouse' if name.startswith('mouse') else name}.npz"
    if name.startswith("mouse"):
        command("train", labels(out, 100), "-o", path)
    else:
        job = cprtrack.prepare(video(out, name, 60), species="fish", **group(name))[0]
        cprtrack.save_model(job.model, path)
    # Compile and load everything before any timing.
    cprtrack.track(video(out, name, CLIP_S), out / "out.csv", model=path, overwrite=True, **group(name))
    return path


def group(name):
    return {"wells": PLATE.wells_option} if name == "96 wells" else {"animals": SCENES[name].animals}


def tracking_line(options, title, name, seconds, learn=False, peers=()):
    source, out = video(options.out, name, seconds), options.out / f"{name}, {seconds} s.csv"
    settings = group(name) | {
        "model": model(options.out, name if "fish" in name or "wells" in name else MOUSE)
    }
    settings = group(name) if learn else settings
    words = [word for key, value in settings.items() for word in (f"--{key}", value)]
    peers = [("centroid loop", limit("centroid", source).wall_s), *peers] if seconds < HOUR_S else ()
    line(
        f"{title} {name}, {seconds} s",
        ("track", source, *words, "-o", out),
        lambda: cprtrack.track(source, out, overwrite=True, **settings),
        "decoding",
        limit("decode", source),
        peers,
    )


def start(options):
    """a warm start, on one frame"""
    heading()
    source, out, path = video(options.out, MOUSE, CLIP_S), options.out / "out.csv", model(options.out, MOUSE)
    line(
        "start-up",
        ("track", source, "--model", path, "--end", 0.01, "-o", out),
        lambda: cprtrack.track(source, out, model=path, end_s=0.01, overwrite=True),
        "imports",
        limit("imports"),
    )
    asked, bare = python("-m", "cprtrack", "--help"), python("-c", "import click")
    row(
        "--help",
        asked.wall_s,
        "",
        "importing click",
        bare.wall_s,
        asked.wall_s / bare.wall_s,
        asked.cpu_s / bare.cpu_s,
        "",
    )


def track(options):
    """with a model, and learning one"""
    heading()
    tracking_line(options, "track", MOUSE, CLIP_S)
    tracking_line(options, "track", MOUSE, 60, peers=sleap(options, video(options.out, MOUSE, 60)))
    tracking_line(options, "track", MOUSE, HOUR_S)
    for name in list(SCENES)[1:]:
        tracking_line(
            options, "track", name, 30 if name in ("mouse, 4K", "100 fish, 1080p", "96 wells") else 120
        )
    tracking_line(options, "learn and track", MOUSE, 630, learn=True)


def sleap(options, source):
    if not options.sleap:
        return []
    stills = labels(options.out, 100)
    done = subprocess.run(
        [options.sleap, HERE / "sleap_peer.py", stills, options.out / "sleap", source],
        capture_output=True,
        check=True,
        text=True,
    )
    return [("sleap-nn", float(done.stdout.split()[-1]))]


def dlib(options, folder):
    """On crops round the labels, which spare it finding the animal."""
    if not options.dlib:
        return []
    stills = read_labels(folder).stills
    middles = np.array([still.points[0].mean(axis=0) for still in stills])
    crops = [
        cv2.getRectSubPix(s.image(), (200, 200), m.tolist()) for s, m in zip(stills, middles, strict=True)
    ]
    points = np.array([still.points[0] for still in stills]) - middles[:, None] + 99.5
    np.savez(
        file := options.out / "crops.npz", crops=crops, points=points, folds=(np.arange(len(crops)) == 0) - 1
    )
    settings = json.dumps({"tree_depth": 3, "oversampling_amount": 20})
    done = subprocess.run(
        [options.dlib, HERE / "dlib_peer.py", file, settings], capture_output=True, check=True
    )
    return [("dlib", json.loads(done.stdout)["train_s"])]


def stills(options):
    """training and predicting"""
    heading()
    out, path = options.out / "trained.npz", model(options.out, MOUSE)
    for count, method in ((25, "cpr"), (500, "cpr"), (5000, "cpr"), (500, "voting")):
        folder = labels(options.out, count)
        line(
            f"train, {count} labels, {method}",
            ("train", folder, "--method", method, "-o", out),
            lambda folder=folder, method=method: cprtrack.train(folder, out, method=method, overwrite=True),
            "reading the images",
            limit("images", folder),
            dlib(options, folder) if method == "cpr" and count < 5000 else (),
        )
    for count, method, own in ((25, "cpr", path), (5000, "cpr", path), (500, "voting", out)):
        folder, table = labels(options.out, count), options.out / "out.csv"
        line(
            f"predict, {count} stills, {method}",
            ("predict", folder, "--model", own, "-o", table),
            lambda folder=folder, own=own, table=table: cprtrack.predict(folder, own, table, overwrite=True),
            "reading the images",
            limit("images", folder),
        )


def results(options):
    """what follows tracking"""
    heading()
    out, poses = options.out, {}
    for seconds in (CLIP_S, 60, HOUR_S):
        poses[seconds] = out / f"{MOUSE}, {seconds} s.csv"
        if not poses[seconds].exists():
            cprtrack.track(video(out, MOUSE, seconds), poses[seconds], model=model(out, MOUSE))
    cprtrack.report(poses[CLIP_S], out / "report.html", overwrite=True)
    copying = limit("transcode", video(out, MOUSE, 60), out / "copy.mp4")
    exports = [("overlay", 60, out / "overlay.mp4", "decoding and encoding", copying)]
    for to, ending in (("parquet", "parquet"), ("dlc-csv", "csv"), ("sleap", "slp")):
        copying = limit("table", poses[HOUR_S], out / f"copy.{ending}")
        exports.append((to, HOUR_S, out / f"export.{ending}", "copying it by pandas", copying))
    for to, seconds, path, *least in exports:
        line(
            f"export {to}, {seconds} s",
            ("export", poses[seconds], "--to", to, "-o", path),
            lambda to=to, seconds=seconds, path=path: cprtrack.export(
                poses[seconds], to, path, overwrite=True
            ),
            *least,
        )
    for seconds in (CLIP_S, HOUR_S):
        line(
            f"report, {seconds} s",
            ("report", poses[seconds], "-o", out / "report.html"),
            lambda seconds=seconds: cprtrack.report(poses[seconds], out / "report.html", overwrite=True),
            "reading it by pandas",
            limit("table", poses[seconds]),
        )


def many(options):
    """a batch, and a live run, whose wall time is the clip's"""
    heading()
    folder, path, out = options.out / "videos", model(options.out, MOUSE), options.out / "batch"
    folder.mkdir(exist_ok=True)
    videos = [repeated(video(options.out, MOUSE, 60), folder / f"{index}.mp4", 5) for index in range(4)]
    line(
        "batch, 4 videos of 300 s",
        ("batch", folder, "--model", path, "-o", out),
        lambda: cprtrack.batch(folder, out, model=path, overwrite=True),
        "decoding",
        limit("decode", *videos),
    )
    source, table = video(options.out, MOUSE, 30), options.out / "live.csv"
    line(
        "live, 30 s",
        ("live", source, "--model", path, "--no-window", "-o", table),
        lambda: cprtrack.live(source, table, model=path, overwrite=True),
        "real time",
        Cost(30, 30),
    )
    os.environ["CPRTRACK_THREADS"] = "1"
    one, two = (command("batch", folder, "--model", path, "--workers", n, "-o", out) for n in (1, 2))
    del os.environ["CPRTRACK_THREADS"]
    print(f"\nTwo workers of one thread are {one.wall_s / two.wall_s:.2f} times as fast as one.")


def browser(options):
    """the review screen in Chromium, in ms until the frame and its poses are drawn"""
    from playwright.sync_api import sync_playwright

    sys.path.append(str(HERE.parent / "tests"))
    from webapp_support import Server, Tab, launch

    row("", "opening", "step forward", "step back", "seek")
    with sync_playwright() as playwright:
        chromium = launch(playwright)
        for seconds in (60, HOUR_S):
            source = video(options.out, MOUSE, seconds)
            if not source.with_suffix(".csv").exists():
                cprtrack.track(source, source.with_suffix(".csv"), model=model(options.out, MOUSE))
            server = Server(source)
            began, tab = time.perf_counter(), Tab(chromium, server)
            tab.press("3 Track and review")
            tab.page.wait_for_selector("#now:has-text('Animal')")
            opening_ms, places = (
                1000 * (time.perf_counter() - began),
                np.random.default_rng(0).integers(30 * seconds, size=60),
            )
            walks = range(900, 1020), range(900, 780, -1), places.tolist()
            row(f"{seconds} s", round(opening_ms), *(tab.page.evaluate(WALK, list(walk)) for walk in walks))
            server.close()


WALK = """async (frames) => {
  const [canvas, slider] = ["canvas", "slider"].map((id) => document.getElementById(id));
  const [began, changes] = [performance.now(), { attributeFilter: ["data-frame"] }];
  for (const frame of frames) {
    const drawn = new Promise((resolve) => new MutationObserver(resolve).observe(canvas, changes));
    Object.assign(slider, { value: frame }).dispatchEvent(new Event("input"));
    await drawn;
  }
  return (performance.now() - began) / frames.length;
}"""

if __name__ == "__main__":
    run_parts(__doc__, start, track, stills, results, many, browser)
