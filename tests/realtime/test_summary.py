import json

import cprtrack
from cprtrack.simulate import Scenario, Simulation


def test_a_live_run_that_found_nothing_says_so(model_file, tmp_path):
    video = Simulation(Scenario(seconds=0.5, empty=1)).save(tmp_path / "empty.mp4")
    summary = cprtrack.live(video, tmp_path / "out.csv", model=model_file)
    assert summary.concerns[0].startswith("Nothing was tracked")
    assert json.loads((tmp_path / "out.json").read_text())["concerns"] == summary.concerns
