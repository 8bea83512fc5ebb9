"""The videos, labels and models that table.py times its features on.

They are simulated, from seeds that nothing else uses. Videos and labels are kept for the next run.
"""

import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

from common import HERE, repeat_video, time_command

import cprtrack
from cprtrack.simulate import Plate, Scenario, Simulation
from cprtrack.writers.encoder import encode

CLIP_S = 5
MINUTE_S = 60
HOUR_S = 3630  # not a round number of clips, or evenly spaced samples would all be one frame
VIDEO_CRF = 26

MOUSE = "mouse, 480p"
WELLS = "96 wells"
WELL = Scenario("fish", seconds=CLIP_S, size=(128, 128), length_px=40, noise=2, seed=904)
PLATE = Plate(WELL, rows=8, columns=12)
SHOAL = Scenario("fish", seconds=CLIP_S, size=(1920, 1080), length_px=40, noise=2)
SCENES = {
    MOUSE: Scenario(seconds=30, size=(640, 480), length_px=100, noise=3, seed=901),
    "mouse, 1080p": Scenario(seconds=CLIP_S, size=(1920, 1080), length_px=220, noise=3, seed=902),
    "mouse, 4K": Scenario(seconds=CLIP_S, size=(3840, 2160), length_px=440, noise=3, seed=903),
    "10 fish, 1080p": replace(SHOAL, animals=10, seed=905),
    "100 fish, 1080p": replace(SHOAL, animals=100, seed=906),
    WELLS: WELL,
}

LABELS_SEED = 907
MAX_LABELS_PER_S = 10
MOUSE_MODEL_LABELS = 100


def video_of(folder: Path, scene: str, seconds: int) -> Path:
    """A video of one of `SCENES`. The scene is cut short, or repeated, to last `seconds`."""
    path = folder / f"{scene}, {seconds} s.mp4"
    if path.exists():
        return path
    scenario = SCENES[scene]
    simulation = PLATE if scene == WELLS else Simulation(scenario)
    if seconds < scenario.seconds:
        first_frames = (frame for frame in simulation.frames() if frame.time_s < seconds)
        return encode(path, first_frames, VIDEO_CRF)
    clip = folder / f"{scene}.mp4"
    if not clip.exists():
        encode(clip, simulation.frames(), VIDEO_CRF)
    return repeat_video(clip, path, round(seconds / scenario.seconds))


def labels_of_mouse(folder: Path, count: int) -> Path:
    """A folder of `count` labelled stills, in DeepLabCut's layout."""
    labels_folder = folder / f"labels{count}"
    if not labels_folder.exists():
        seconds = max(MINUTE_S, count // MAX_LABELS_PER_S)
        simulation = Simulation(replace(SCENES[MOUSE], seconds=seconds, seed=LABELS_SEED))
        write_labels = runpy.run_path(str(HERE.parent / "sample_videos/make.py"))["write_labels"]
        write_labels(simulation, labels_folder, count)
    return labels_folder


def animal_settings(scene: str) -> dict[str, object]:
    """The setting that tells `track` which animals the scene has."""
    if scene == WELLS:
        return {"wells": PLATE.wells_option}
    return {"animals": SCENES[scene].animals}


def model_for(folder: Path, scene: str) -> Path:
    """Mice share a model that is trained on four labelled points. Fish get one learned from their video."""
    if SCENES[scene].species == "mouse":
        return _mouse_model(folder)
    return _fish_model(folder, scene)


@cache
def _mouse_model(folder: Path) -> Path:
    path = folder / "mouse.npz"
    time_command("train", labels_of_mouse(folder, MOUSE_MODEL_LABELS), "-o", path)
    _warm_up(folder, MOUSE, path)
    return path


@cache
def _fish_model(folder: Path, scene: str) -> Path:
    path = folder / f"{scene}.npz"
    job, _ = cprtrack.prepare(video_of(folder, scene, MINUTE_S), species="fish", **animal_settings(scene))
    cprtrack.save_model(job.model, path)
    _warm_up(folder, scene, path)
    return path


def _warm_up(folder: Path, scene: str, model: Path) -> None:
    """Compile and load everything before any timing."""
    video = video_of(folder, scene, CLIP_S)
    cprtrack.track(video, folder / "out.csv", model=model, overwrite=True, **animal_settings(scene))


def result_of_mouse(folder: Path, seconds: int) -> Path:
    """The pose CSV of a video of the mouse, which lies beside that video."""
    video = video_of(folder, MOUSE, seconds)
    poses = video.with_suffix(".csv")
    if not poses.exists():
        cprtrack.track(video, poses, model=model_for(folder, MOUSE))
    return poses
