import numpy as np
from support import result_of

from cprtrack.analysis.doubts import doubts
from cprtrack.results.edits import Edit
from cprtrack.simulate import Scenario, Simulation


def test_doubts_come_worst_first_and_follow_earlier_swaps(tmp_path):
    poses = Simulation(Scenario(animals=3, seconds=10)).poses.copy()
    poses[:40, 0] = poses[100:103, 1] = poses[200:260, 2] = np.nan
    results = result_of(poses, tmp_path)
    events = "start_s,end_s,kind,animals,margin\n5,5.5,identity,0 1,0.1\n1,2,identity,1 2,15\n"
    results.path.with_suffix(".events.csv").write_text(events)
    found = doubts(results.edited([Edit("swap", 120, 180, (0, 2))]), 3)
    assert [(d.kind, d.first, d.last, d.animals) for d in found] == [
        ("identity", 150, 165, (1, 2)),
        ("absent", 200, 259, (2,)),
        ("absent", 100, 102, (1,)),
    ]


def test_an_encounter_is_shown_where_a_swap_adds_no_distance(tmp_path):
    poses = Simulation(Scenario(animals=2, seconds=4)).poses.copy()
    poses[:, :, 0] = np.arange(120)[:, None]
    poses[:, :, 1] = (50, 200)
    poses[37:] = poses[37:, ::-1]
    results = result_of(poses, tmp_path)
    results.path.with_suffix(".events.csv").write_text(
        "start_s,end_s,kind,animals,margin\n1,3,identity,0 1,0\n"
    )
    (doubt,) = doubts(results, 1)
    assert (doubt.first, doubt.worst, doubt.last, doubt.outlasts) == (30, 37, 90, True)
