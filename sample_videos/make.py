"""Make the simulated samples, their truth and a few labelled stills: `python sample_videos/make.py`."""

import csv
from pathlib import Path

import cv2
import numpy as np

from cprtrack.pose.columns import BEND_COLUMNS, POSE_COLUMNS, to_columns
from cprtrack.simulate import Scenario, Simulation

HERE = Path(__file__).parent
SAMPLES = {
    "mouse": Scenario(seconds=20, seed=101, reflections=True, droppings=True),
    "two_mice": Scenario(animals=2, seconds=15, seed=102, sociability=0.6),
    "shoal": Scenario(
        "fish", animals=8, seconds=10, seed=103, size=(480, 360), length_px=42, sociability=0.1
    ),
}


def write_csv(path: Path, rows: list[list[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_truth(simulation: Simulation, path: Path) -> None:
    rows = [["frame", "animal", *(POSE_COLUMNS + BEND_COLUMNS)[: simulation.body.columns]]]
    for frame, poses in enumerate(simulation.poses):
        rows += [
            [frame, animal, *values] for animal, values in enumerate(to_columns(poses).round(2).tolist())
        ]
    write_csv(path, rows)


def write_labels(simulation: Simulation, folder: Path, count: int) -> None:
    """In DeepLabCut's layout."""
    folder.mkdir(exist_ok=True)
    names = np.repeat(simulation.point_names, 2).tolist()
    rows = [
        ["scorer", *["simulator"] * len(names)],
        ["bodyparts", *names],
        ["coords", *"xy" * (len(names) // 2)],
    ]
    for index, still in enumerate(simulation.labels(count).stills):
        cv2.imwrite(str(folder / f"img{index:02}.jpg"), still.image(), [cv2.IMWRITE_JPEG_QUALITY, 70])
        rows.append([f"img{index:02}.jpg", *still.points.ravel().round(2).tolist()])
    write_csv(folder / "CollectedData_simulator.csv", rows)


if __name__ == "__main__":
    for name, scenario in SAMPLES.items():
        simulation = Simulation(scenario)
        simulation.save(HERE / f"{name}.mp4", crf=24)
        write_truth(simulation, HERE / f"{name}.truth.csv")
    write_labels(
        Simulation(Scenario(seconds=60, seed=104, reflections=True)), HERE / "mouse_labels", count=40
    )
