import numpy as np
import pytest

from cprtrack.evaluation.random_rigs import judge, track_and_judge
from cprtrack.simulate.random_rig import random_rig


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_no_run_on_a_random_rig_is_confidently_wrong(seed, tmp_path):
    rig = random_rig(seed)
    verdict = track_and_judge(rig, tmp_path / "poses.csv")
    assert verdict.outcome != "wrong", f"{rig.plan}: {verdict.detail}"


@pytest.mark.parametrize(
    ("status", "shift_px", "outcome"),
    [("tracked", 0, "right"), ("contact", 1000, "wrong"), ("predicted", 1000, "missed")],
)
def test_only_measured_rows_away_from_every_animal_are_wrong(status, shift_px, outcome, tmp_path):
    rig = random_rig(2)
    lines = ["frame,status,x,y"]
    for frame, animal in np.ndindex(rig.poses.shape[:2]):
        x, y = rig.poses[frame, animal, :2]
        lines.append(f"{frame},{status},{x + shift_px},{y}")
    poses = tmp_path / "poses.csv"
    poses.write_text("\n".join(lines))
    assert judge(rig, poses).outcome == outcome
