"""Make the simulated samples, their truth and a few labelled stills: `python sample_videos/make.py`."""

import csv
from pathlib import Path

import cv2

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
LABELLED_SCENARIO = Scenario(seconds=60, seed=104, reflections=True)
LABELLED_STILLS = 40
VIDEO_CRF = 24
JPEG_QUALITY = 70
DECIMALS = 2


def write_csv(path: Path, rows: list[list[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_truth(simulation: Simulation, path: Path) -> None:
    """Write every animal's true pose in every frame, with the pose CSV's columns."""
    pose_columns = (POSE_COLUMNS + BEND_COLUMNS)[: simulation.body.columns]
    rows = [["frame", "animal", *pose_columns]]
    for frame, poses in enumerate(simulation.poses):
        for animal, values in enumerate(to_columns(poses).round(DECIMALS).tolist()):
            rows.append([frame, animal, *values])
    write_csv(path, rows)


def write_labels(simulation: Simulation, folder: Path, count: int) -> None:
    """Write `count` stills and their true points, in DeepLabCut's layout."""
    folder.mkdir(exist_ok=True)
    scorers = ["scorer"]
    body_parts = ["bodyparts"]
    coordinates = ["coords"]
    for name in simulation.point_names:
        scorers += ["simulator", "simulator"]
        body_parts += [name, name]
        coordinates += ["x", "y"]
    rows = [scorers, body_parts, coordinates]
    for index, still in enumerate(simulation.labels(count).stills):
        image_name = f"img{index:02}.jpg"
        cv2.imwrite(str(folder / image_name), still.image(), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        rows.append([image_name, *still.points.ravel().round(DECIMALS).tolist()])
    write_csv(folder / "CollectedData_simulator.csv", rows)


def main() -> None:
    for name, scenario in SAMPLES.items():
        simulation = Simulation(scenario)
        simulation.save(HERE / f"{name}.mp4", crf=VIDEO_CRF)
        write_truth(simulation, HERE / f"{name}.truth.csv")
    write_labels(Simulation(LABELLED_SCENARIO), HERE / "mouse_labels", LABELLED_STILLS)


if __name__ == "__main__":
    main()
