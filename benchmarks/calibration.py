"""Plot confidence against the share of rows that are right, on real rigs or on random simulated ones.

A row is right if it lies within the rig's radius of an animal that no other row has taken, and is not
turned round. A folder of rigs has a folder for each, with rig.json, reference.csv, and video.mp4 or frames.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from common import print_row
from scipy.optimize import linear_sum_assignment

import cprtrack
from cprtrack.evaluation.random_rigs import RADIUS_LENGTHS
from cprtrack.evaluation.reference import read_tracks
from cprtrack.evaluation.tracks import OUT_OF_REACH_COST, RADII_PER_BODY_LENGTH
from cprtrack.pose.algebra import ANGLE, X, wrap
from cprtrack.simulate.random_rig import random_rig
from cprtrack.sources import Video

BINS = 10
FIGURE_INCHES = (12, 5.5)
DOT_AREAS_PT2 = (10, 200)  # of an empty bin, and of one that holds all of a curve's rows
MAX_LEGEND_ENTRIES = 20


@dataclass(frozen=True)
class Case:
    """A recording with its truth."""

    name: str
    video: Video
    settings: dict[str, Any]
    truth: dict[int, np.ndarray]  # by frame, (animals, 3 or more): x, y, heading in radians; NaN if unknown
    radius_px: float
    animals_present: int


class Curve(NamedTuple):
    """Each array has a number for each bin of confidence that holds any rows."""

    rows: np.ndarray
    confidence: np.ndarray  # the mean
    right_share: np.ndarray

    @classmethod
    def of(cls, judged: np.ndarray) -> Curve:
        """`judged` is (rows, 2): the confidence, and 1 if the row is right."""
        confidences, rights = judged.T
        bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
        rows = np.bincount(bins)
        used = rows > 0
        means = [np.bincount(bins, values)[used] / rows[used] for values in (confidences, rights)]
        return cls(rows[used], *means)

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.rows))

    @property
    def expected_calibration_error(self) -> float:
        return self.mean(np.abs(self.confidence - self.right_share))


def real_cases(folder: Path, only: list[str] | None) -> Iterator[Case]:
    for description in sorted(folder.glob("*/rig.json")):
        home = description.parent
        if only and home.name not in only:
            continue
        rig = json.loads(description.read_text())
        reference = read_tracks(home / "reference.csv")
        radius_lengths = rig.get("radius", 1 / RADII_PER_BODY_LENGTH)
        yield Case(
            name=home.name,
            video=home / "frames" if (home / "frames").is_dir() else home / "video.mp4",
            settings={key: rig[key] for key in ("species", "animals", "fps") if key in rig},
            truth=dict(zip(reference.frames.tolist(), reference.values, strict=True)),
            radius_px=radius_lengths * float(np.nanmedian(reference.lengths_px)),
            animals_present=rig["animals"],
        )


def simulated_cases(first_seed: int, last_seed: int) -> Iterator[Case]:
    for seed in range(first_seed, last_seed + 1):
        rig = random_rig(seed)
        scenario = rig.scenario
        yield Case(
            name=f"seed {seed}",
            video=rig,
            settings={"species": scenario.species, "animals": scenario.animals},
            truth=dict(enumerate(rig.poses)),
            radius_px=RADIUS_LENGTHS * scenario.length_px,
            animals_present=scenario.animals if rig.plan.has_animals else 0,
        )


def track_and_judge(case: Case) -> np.ndarray:
    """(rows, 2), as for `Curve.of`. Every row that has a position counts, in the frames that have a truth."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "poses.csv"
        cprtrack.track(case.video, output, **case.settings)
        results = cprtrack.load(output)
    judged = []
    for poses in results.each_frame():
        if poses.frame in case.truth:
            judged += judge_frame(case, poses)
    return np.reshape(judged, (-1, 2))


def judge_frame(case: Case, poses: cprtrack.Poses) -> list[tuple[float, bool]]:
    truth = case.truth[poses.frame]
    truth = truth[np.isfinite(truth[:, X])]
    distances = np.linalg.norm(poses.poses[:, None, :2] - truth[:, :2], axis=-1)
    in_reach = distances <= case.radius_px
    pairs = zip(*linear_sum_assignment(np.where(in_reach, distances, OUT_OF_REACH_COST)), strict=True)
    animal_of_row = {row: animal for row, animal in pairs if in_reach[row, animal]}

    judged = []
    for row in np.flatnonzero(np.isfinite(poses.poses[:, X])):
        if row in animal_of_row:
            turn = wrap(poses.poses[row, ANGLE] - truth[animal_of_row[row], ANGLE])
            is_turned_round = abs(turn) > np.pi / 2  # false if either heading is unknown
            judged.append((poses.confidence[row], not is_turned_round))
        elif len(truth) >= case.animals_present:  # otherwise it may be on an animal that has no label
            judged.append((poses.confidence[row], False))
    return judged


def print_totals(name: str, curve: Curve) -> None:
    means = curve.mean(curve.confidence), curve.mean(curve.right_share)
    print_row(name, curve.rows.sum(), *means, curve.expected_calibration_error)


def plot(pooled: Curve, by_rig: dict[str, Curve], path: Path) -> None:
    figure, (left, right) = plt.subplots(1, 2, figsize=FIGURE_INCHES, layout="constrained")
    left.set_title(f"All rows: expected calibration error {pooled.expected_calibration_error:.3f}")
    right.set_title("Each rig (a dot's area shows its share of the rows)")
    for axes, curves in ((left, {"all": pooled}), (right, by_rig)):
        axes.plot([0, 1], [0, 1], color="grey", linestyle="--")
        axes.set(xlabel="confidence", ylabel="share of rows that are right", aspect=1)
        for name, curve in curves.items():
            axes.plot(curve.confidence, curve.right_share, label=name)
            areas = np.interp(curve.rows / curve.rows.sum(), (0, 1), DOT_AREAS_PT2)
            axes.scatter(curve.confidence, curve.right_share, areas)
    if len(by_rig) <= MAX_LEGEND_ENTRIES:
        right.legend(loc="upper left", bbox_to_anchor=(1, 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    rigs = parser.add_mutually_exclusive_group(required=True)
    rigs.add_argument("folder", nargs="?", type=Path, help="a folder of real rigs")
    rigs.add_argument("--seeds", nargs=2, type=int, metavar=("FIRST", "LAST"), help="random simulated rigs")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these of the folder's rigs")
    parser.add_argument("-o", "--output", type=Path, default=Path("out/benchmarks/calibration.png"))
    return parser.parse_args()


def main() -> None:
    options = read_options()
    cases = simulated_cases(*options.seeds) if options.seeds else real_cases(options.folder, options.only)
    judged = {}
    print_row("rig", "rows", "mean confidence", "share right", "expected calibration error")
    for case in cases:
        try:
            rows = track_and_judge(case)
        except cprtrack.InputError as error:
            print_row(case.name, f"refused: {error}")
            continue
        if len(rows):
            judged[case.name] = rows
            print_totals(case.name, Curve.of(rows))
        else:
            print_row(case.name, 0)
    if not judged:
        raise SystemExit("No rig gave any rows to judge.")

    pooled = Curve.of(np.concatenate(list(judged.values())))
    print_totals("all", pooled)
    print()
    print_row("rows", "mean confidence", "share right")
    for cells in zip(*pooled, strict=True):
        print_row(*cells)
    plot(pooled, {name: Curve.of(rows) for name, rows in judged.items()}, options.output)
    print(f"Wrote {options.output}.")


if __name__ == "__main__":
    main()
