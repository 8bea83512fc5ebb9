"""Every feature, through the command and through Python, beside its limit and its peers.

A feature's limit is work that no program could avoid, such as decoding the video. The inputs are simulated,
and kept in --out. Keep the machine idle.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from common import (
    Cost,
    Options,
    print_row,
    repeat_video,
    run_parts,
    time_call,
    time_command,
    time_python,
    time_yardstick,
)
from peers import DLIB_CROP_PX, ONLY_FOR_TRAINING, run_dlib, time_sleap
from table_browser import browser
from table_inputs import (
    CLIP_S,
    HOUR_S,
    MINUTE_S,
    MOUSE,
    MOUSE_MODEL_LABELS,
    WELLS,
    animal_settings,
    labels_of_mouse,
    model_for,
    result_of_mouse,
    video_of,
)

import cprtrack
from cprtrack._util.threads import THREADS_VARIABLE
from cprtrack.labels.files import read_labels

HEADINGS = ("", "command s", "Python s", "limit", "limit s", "wall / limit", "CPU / limit", "peer / command")
FIRST_FRAME_END_S = 0.01
SECONDS_BY_SCENE = {
    "mouse, 1080p": 120,
    "mouse, 4K": 30,
    "10 fish, 1080p": 120,
    "100 fish, 1080p": 30,
    WELLS: 30,
}
LEARNING_VIDEO_S = 630
FEW_STILLS = 25
SOME_STILLS = 500
MANY_STILLS = 5000
DLIB_SETTINGS = {"tree_depth": 3, "oversampling_amount": 20}
ENDING_OF_EXPORT = {"parquet": "parquet", "dlc-csv": "csv", "sleap": "slp"}
BATCH_VIDEOS = 4
BATCH_VIDEO_MINUTES = 5
LIVE_S = 30


class Limit(NamedTuple):
    name: str
    cost: Cost


def time_feature(
    name: str,
    command: list[object],
    call: Callable[[], object],
    limit: Limit,
    peer_times_s: dict[str, float] | None = None,
) -> None:
    """Time a feature as a command and as a Python call, and print its row."""
    command_cost = time_command(*command)
    call_cost = time_call(call)
    peer_ratios = []
    for peer, wall_s in (peer_times_s or {}).items():
        peer_ratios.append(f"{peer} {wall_s / command_cost.wall_s:.1f}")
    print_costs(name, command_cost, limit, python_s=call_cost.wall_s, peers=", ".join(peer_ratios))


def print_costs(name: str, cost: Cost, limit: Limit, python_s: float | str = "", peers: str = "") -> None:
    cells = [name, cost.wall_s, python_s, limit.name, limit.cost.wall_s, *cost.ratios_to(limit.cost), peers]
    print_row(*cells)


def start(options: Options) -> None:
    """a warm start, on one frame"""
    print_row(*HEADINGS)
    video = video_of(options.out, MOUSE, CLIP_S)
    model = model_for(options.out, MOUSE)
    output = options.out / "out.csv"
    time_feature(
        "start-up",
        command=["track", video, "--model", model, "--end", FIRST_FRAME_END_S, "-o", output],
        call=lambda: cprtrack.track(video, output, model=model, end_s=FIRST_FRAME_END_S, overwrite=True),
        limit=Limit("imports", time_yardstick("imports")),
    )
    help_cost = time_python("-m", "cprtrack", "--help")
    print_costs("--help", help_cost, Limit("importing click", time_python("-c", "import click")))


def track(options: Options) -> None:
    """with a model, and learning one"""
    print_row(*HEADINGS)
    time_tracking(options, MOUSE, CLIP_S)
    time_tracking(options, MOUSE, MINUTE_S, against_sleap=bool(options.sleap))
    time_tracking(options, MOUSE, HOUR_S)
    for scene, seconds in SECONDS_BY_SCENE.items():
        time_tracking(options, scene, seconds)
    time_tracking(options, MOUSE, LEARNING_VIDEO_S, learn=True)


def time_tracking(
    options: Options, scene: str, seconds: int, learn: bool = False, against_sleap: bool = False
) -> None:
    video = video_of(options.out, scene, seconds)
    output = video.with_suffix(".csv")
    settings = animal_settings(scene)
    if not learn:
        settings["model"] = model_for(options.out, scene)
    command = ["track", video]
    for name, value in settings.items():
        command += [f"--{name}", value]

    peer_times_s = {}
    if seconds < HOUR_S:
        peer_times_s["centroid loop"] = time_yardstick("centroid", video).wall_s
    if against_sleap:
        peer_times_s["sleap-nn"] = time_sleap(
            options, labels_of_mouse(options.out, MOUSE_MODEL_LABELS), video
        )

    title = "learn and track" if learn else "track"
    time_feature(
        f"{title} {scene}, {seconds} s",
        command=[*command, "-o", output],
        call=lambda: cprtrack.track(video, output, overwrite=True, **settings),
        limit=Limit("decoding", time_yardstick("decode", video)),
        peer_times_s=peer_times_s,
    )


def stills(options: Options) -> None:
    """training and predicting"""
    print_row(*HEADINGS)
    cpr_model = model_for(options.out, MOUSE)
    time_training(options, FEW_STILLS, "cpr")
    time_training(options, SOME_STILLS, "cpr")
    time_training(options, MANY_STILLS, "cpr")
    voting_model = time_training(options, SOME_STILLS, "voting")
    time_predicting(options, FEW_STILLS, "cpr", cpr_model)
    time_predicting(options, MANY_STILLS, "cpr", cpr_model)
    time_predicting(options, SOME_STILLS, "voting", voting_model)


def time_training(options: Options, count: int, method: str) -> Path:
    """Return the model's file, which the next training replaces."""
    labels = labels_of_mouse(options.out, count)
    model = options.out / "trained.npz"
    peer_times_s = {}
    if options.dlib and method == "cpr" and count < MANY_STILLS:
        peer_times_s["dlib"] = time_dlib_training(options, labels)
    time_feature(
        f"train, {count} labels, {method}",
        command=["train", labels, "--method", method, "-o", model],
        call=lambda: cprtrack.train(labels, model, method=method, overwrite=True),
        limit=Limit("reading the images", time_yardstick("images", labels)),
        peer_times_s=peer_times_s,
    )
    return model


def time_dlib_training(options: Options, labels: Path) -> float:
    """dlib trains on crops round the labels, which spare it finding the animal."""
    crops = []
    points = []
    for still in read_labels(labels).stills:
        middle = still.points[0].mean(axis=0)
        crops.append(cv2.getRectSubPix(still.image(), (DLIB_CROP_PX, DLIB_CROP_PX), middle.tolist()))
        points.append(still.points[0] - middle + (DLIB_CROP_PX - 1) / 2)
    folds = np.full(len(crops), ONLY_FOR_TRAINING)
    folds[0] = 0  # with one crop to test on, dlib trains once
    return run_dlib(options, crops, np.array(points), folds, DLIB_SETTINGS).train_s


def time_predicting(options: Options, count: int, method: str, model: Path) -> None:
    images = labels_of_mouse(options.out, count)
    output = options.out / "out.csv"
    time_feature(
        f"predict, {count} stills, {method}",
        command=["predict", images, "--model", model, "-o", output],
        call=lambda: cprtrack.predict(images, model, output, overwrite=True),
        limit=Limit("reading the images", time_yardstick("images", images)),
    )


def results(options: Options) -> None:
    """what follows tracking"""
    print_row(*HEADINGS)
    folder = options.out
    # This loads the report's libraries before any timing.
    cprtrack.report(result_of_mouse(folder, CLIP_S), folder / "report.html", overwrite=True)

    transcoding = time_yardstick("transcode", video_of(folder, MOUSE, MINUTE_S), folder / "copy.mp4")
    time_export("overlay", MINUTE_S, folder / "overlay.mp4", Limit("decoding and encoding", transcoding))
    for to, ending in ENDING_OF_EXPORT.items():
        copying = time_yardstick("table", result_of_mouse(folder, HOUR_S), folder / f"copy.{ending}")
        time_export(to, HOUR_S, folder / f"export.{ending}", Limit("copying it by pandas", copying))
    time_report(folder, CLIP_S)
    time_report(folder, HOUR_S)


def time_export(to: str, seconds: int, output: Path, limit: Limit) -> None:
    poses = result_of_mouse(output.parent, seconds)
    time_feature(
        f"export {to}, {seconds} s",
        command=["export", poses, "--to", to, "-o", output],
        call=lambda: cprtrack.export(poses, to, output, overwrite=True),
        limit=limit,
    )


def time_report(folder: Path, seconds: int) -> None:
    poses = result_of_mouse(folder, seconds)
    output = folder / "report.html"
    time_feature(
        f"report, {seconds} s",
        command=["report", poses, "-o", output],
        call=lambda: cprtrack.report(poses, output, overwrite=True),
        limit=Limit("reading it by pandas", time_yardstick("table", poses)),
    )


def many(options: Options) -> None:
    """a batch, and a live run, whose wall time is the clip's"""
    print_row(*HEADINGS)
    model = model_for(options.out, MOUSE)
    folder = options.out / "videos"
    folder.mkdir(exist_ok=True)
    minute = video_of(options.out, MOUSE, MINUTE_S)
    videos = [
        repeat_video(minute, folder / f"{index}.mp4", BATCH_VIDEO_MINUTES) for index in range(BATCH_VIDEOS)
    ]
    output = options.out / "batch"
    batch_command = ["batch", folder, "--model", model, "-o", output]
    time_feature(
        f"batch, {BATCH_VIDEOS} videos of {BATCH_VIDEO_MINUTES * MINUTE_S} s",
        command=batch_command,
        call=lambda: cprtrack.batch(folder, output, model=model, overwrite=True),
        limit=Limit("decoding", time_yardstick("decode", *videos)),
    )
    time_live(options.out, model)

    os.environ[THREADS_VARIABLE] = "1"
    one_worker = time_command(*batch_command, "--workers", 1)
    two_workers = time_command(*batch_command, "--workers", 2)
    del os.environ[THREADS_VARIABLE]
    print(
        f"\nTwo workers of one thread are {one_worker.wall_s / two_workers.wall_s:.2f} times as fast as one."
    )


def time_live(folder: Path, model: Path) -> None:
    video = video_of(folder, MOUSE, LIVE_S)
    output = folder / "live.csv"
    time_feature(
        f"live, {LIVE_S} s",
        command=["live", video, "--model", model, "--no-window", "-o", output],
        call=lambda: cprtrack.live(video, output, model=model, overwrite=True),
        limit=Limit("real time", Cost(wall_s=LIVE_S, cpu_s=LIVE_S)),
    )


if __name__ == "__main__":
    run_parts(__doc__, start, track, stills, results, many, browser)
