import re
import shutil
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from support import result_of

import cprtrack
from cprtrack.analysis.measures import movement, shoals, zones
from cprtrack.simulate import Scenario, Simulation


def test_a_batch_gets_one_page_that_needs_nothing_else(cli, clip, model_file, tmp_path):
    for name in ("=a/<b>.mp4", "c.mp4"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, tmp_path / "in" / name)
    settings = {"model": model_file, "zones": ["$left$=rectangle:0,0,200,300"], "px_per_cm": 10}
    cprtrack.batch(tmp_path / "in", tmp_path / "out", workers=1, **settings)
    page = tmp_path / "r.html"
    assert cli("report", tmp_path / "out", "--bin", 2, "-o", page).exit_code == 0
    text = page.read_text(encoding="utf-8")
    assert "&lt;b&gt;.mp4" in text and "could not be read" not in text and "<script" not in text
    assert set(re.findall(r'src="(\w+):', text)) == {"data"}
    assert text.index("Quality") < text.index("Movement")
    animals = pd.read_csv(tmp_path / "r.by-animal.csv")
    by_zone = pd.read_csv(tmp_path / "r.by-zone.csv")
    assert animals["video"].tolist() == ["'=a/<b>.mp4.poses.csv"] * 2 + ["c.mp4.poses.csv"] * 2
    assert set(animals["unit"]) == {"cm"} and set(by_zone["zone"]) == {"$left$"}
    assert "already exists" in cli("report", tmp_path / "out", "-o", page).output


def test_a_result_with_no_video_and_no_animal_is_still_reported(tmp_path):
    for frames in (1, 50):
        results = result_of(np.full((frames, 2, 5), np.nan), tmp_path)
        page = tmp_path / "r.html"
        tables = cprtrack.report(results.path, page, overwrite=True)
        assert tables["by-animal"]["distance"].isna().all() and "could not be read" in page.read_text("utf-8")


def test_bins_and_totals_share_one_computation_of_the_measures(tmp_path, monkeypatch):
    results = result_of(Simulation(Scenario(animals=2, seconds=2, seed=3)).poses, tmp_path)
    for module, name in ((movement, "_distances_along_path"), (shoals, "_spacing"), (zones, "find_visits")):
        monkeypatch.setattr(module, name, Mock(wraps=getattr(module, name)))
    cprtrack.report(results.path, tmp_path / "r.html", bin_s=1, zones=["a=circle:200,150,70"])
    assert movement._distances_along_path.call_count == results.animals
    assert shoals._spacing.call_count == zones.find_visits.call_count == 1


def test_a_file_that_is_no_result_gets_one_line(cli, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    for given in ("a.csv", "missing.csv", "."):
        done = cli("report", tmp_path / given, "-o", tmp_path / "r.html")
        assert done.exit_code == 1 and len(done.output.splitlines()) == 1
    assert not (tmp_path / "r.html").exists()


def test_a_result_with_no_concerns_on_record_is_judged_by_its_rows(tmp_path):
    poses = Simulation(Scenario(animals=2, seconds=2, seed=3)).poses.copy()
    poses[:, 1] = np.nan
    trials = cprtrack.report(result_of(poses, tmp_path).path, tmp_path / "r.html")["by-video"]
    assert trials["concerns"][0].startswith("Animal 1 was never found")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.index("never found") < page.index("Quality")


@pytest.mark.parametrize("rows", [slice(None), slice(20, 90)], ids=["all rows", "some rows"])
def test_rows_with_only_a_position_are_measured_and_shown(rows, clip, tmp_path):
    poses = Simulation(Scenario(seconds=4, seed=2)).poses.copy()  # those of the clip
    settings = {"video": clip, "zones": ["left=rectangle:0,0,200,300"], "overwrite": True}
    whole = cprtrack.report(result_of(poses, tmp_path).path, tmp_path / "r.html", **settings)
    poses[rows, :, 2:] = np.nan
    results = result_of(poses, tmp_path)
    results.table.loc[30, "confidence"] = 0.1
    results.table.to_csv(results.path, index=False)
    tables = cprtrack.report(results.path, tmp_path / "r.html", **settings)
    assert tables["by-animal"]["distance"][0] == pytest.approx(whole["by-animal"]["distance"][0], rel=0.1)
    assert tables["by-zone"]["entries"][0] == whole["by-zone"]["entries"][0]
    assert 'alt="Frame 30"' in (tmp_path / "r.html").read_text("utf-8")


def test_a_long_loss_is_doubted_if_it_lies_within_the_trial(tmp_path):
    poses = Simulation(Scenario(seconds=60)).poses.copy()
    poses[1200:1320] = np.nan
    path = result_of(poses, tmp_path).path
    (whole,) = cprtrack.report(path, start_s="auto")["by-video"].itertuples()
    assert whole.quality == "doubtful" and "from 40.0 s to 44.0 s" in whole.concerns
    assert cprtrack.report(path, duration_s=30)["by-video"]["quality"].item() == "good"
