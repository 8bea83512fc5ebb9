"""A simulated cohort, from its sheet to the comparison."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from study_support import ASSAYS, about

import cprtrack
from cprtrack.pipeline import Pipeline
from cprtrack.simulate import Scenario, Simulation, save_cohort
from cprtrack.simulate.cohort import HAND_TRAVEL_S
from cprtrack.study.one_video import track_one

ARENA = "rectangle:20,20,380,280"


def run_batch(folder, model_file, **changes):
    """In this process, which is quicker, and lets a test see whether anything is tracked."""
    settings = {"model": model_file, "pipeline": ASSAYS / "open_field.toml", "arena": ARENA, "px_per_cm": 8}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "cprtrack.study.run.track_locally", lambda tasks, out, _: (track_one(task, out) for task in tasks)
        )
        return cprtrack.batch(
            folder / "sheet.csv", folder / "out", drawn_on=folder / "m1.mp4", **settings | changes
        )


@pytest.fixture(scope="module")
def tracked(tmp_path_factory, model_file):
    folder = tmp_path_factory.mktemp("cohort")
    truth = save_cohort(folder, mice_per_group=2, seconds=10)
    run_batch(folder, model_file)
    return folder, truth


@pytest.fixture
def lab(tracked, tmp_path):
    return shutil.copytree(tracked[0], tmp_path / "lab")


def edit_sheet(lab, **columns):
    pd.read_csv(lab / "sheet.csv").assign(**columns).to_csv(lab / "sheet.csv", index=False)


def test_each_trial_has_the_start_the_zone_time_and_the_freezing_of_its_script(tracked):
    folder, truth = tracked
    table = cprtrack.report(folder / "out")["by-trial"].set_index("animal")
    assert set(table["quality"]) == {"good"}
    for name, trial in truth.items():
        row = table.loc[name]
        assert trial.lands_s < row["start_s"] < trial.lands_s + HAND_TRAVEL_S + 0.2
        path = trial.script.movement().place[round(30 * row["start_s"]) :, 0]
        in_centre = (np.abs(path.real - 200) < 90) & (np.abs(path.imag - 150) < 65)
        assert row["centre_time_s"] == about(in_centre.sum() / 30, 0.15)
        assert row["distance"] == pytest.approx(np.abs(np.diff(path)).sum() / 8, 0.04)
        assert row["freezing_s"] == about(trial.script.seconds_of("freeze"), 0.4)


def test_the_page_opens_with_the_comparison_and_the_labs_columns_are_in_every_table(cli, lab):
    edit_sheet(lab, Sex=["♀", "♂", "=1+1", "<b>"], day=["007", "-1", "2", "3"], unit="x")
    assert cli("report", lab / "out", "--by", "Genotype", "--bin", 4, "-o", lab / "r.html").exit_code == 0
    page = (lab / "r.html").read_text("utf-8")
    assert page.index("Comparison") < page.index("Quality") < page.index("Methods")
    assert "1.5% of the animal" in page and "100 * centre_share" in page
    for title in ("comparison", "time-course", "occupancy"):
        assert "mutant" in "".join(ElementTree.parse(lab / f"r.{title}.svg").getroot().itertext())
    for title in ("by-trial", "by-animal", "by-zone", "bouts", "visits", "by-video"):
        table = pd.read_csv(lab / f"r.{title}.csv", dtype=str).drop_duplicates("animal")
        assert table["day"].tolist() == ["007", "-1", "2", "3"] and set(
            table.get("sheet_unit", table["unit"])
        ) == {"x"}
        assert table["Sex"].tolist() == ["♀", "♂", "'=1+1", "<b>"]

    trials = pd.read_csv(lab / "r.by-trial.csv")
    mutants, wild = (rows["distance"] for _, rows in trials.groupby("genotype"))
    row = pd.read_csv(lab / "r.comparison.csv").query("measure == 'distance' and genotype == 'mutant'")
    assert row["p"].item() == pytest.approx(stats.ttest_ind(mutants, wild, equal_var=False).pvalue, 1e-3)


def test_an_animal_with_two_trials_counts_once(lab):
    edit_sheet(lab, animal=["a", "b", "A", "c"])
    tables = cprtrack.report(lab / "out", by="genotype")
    assert tables["comparison"].query("measure == 'distance'")["n"].tolist() == [1, 2]
    assert tables["by-subject"]["distance"][0] == pytest.approx(tables["by-trial"]["distance"][[0, 2]].mean())
    assert len(cprtrack.report(lab / "out", by="genotype", subject="video")["by-subject"]) == 4


def test_the_labs_columns_may_have_the_names_of_ours(lab):
    edit_sheet(lab, subject=list("abab"), test=["early", "early", "late", "late"])
    tables = cprtrack.report(lab / "out", lab / "r.html", by="test", subject="subject")
    assert tables["by-trial"]["subject"].tolist() == list("abab")
    row = tables["comparison"].query("measure == 'distance' and test == 'late'")
    assert row["test_"].item() == "paired t"


def test_new_zones_and_a_new_scale_need_no_tracking(lab, model_file, monkeypatch):
    before = cprtrack.report(lab / "out")["by-trial"]
    monkeypatch.delattr(Pipeline, "push")
    edit_sheet(lab, zones=["", "centre=rectangle:0,0,399,299", "", ""])
    outcomes = run_batch(lab, model_file, px_per_cm=4, zones=["centre=rectangle:110,85,290,215"])
    assert {outcome.outcome for outcome in outcomes} == {"skipped"}
    after = cprtrack.report(lab / "out")["by-trial"]
    assert after["distance"].tolist() == pytest.approx((2 * before["distance"]).tolist())
    assert after["centre_time_s"].drop(1).tolist() == about(before["centre_time_s"].drop(1).tolist())
    assert after["centre_share"][1] == 1
    poses = cprtrack.load(lab / "out/m1.mp4.poses.csv").table.dropna()
    assert np.allclose(poses["x_cm"], poses["x"] / 4, atol=1e-3)


def test_zones_that_are_first_given_to_the_report_follow_the_camera_too(lab):
    tables = cprtrack.report(lab / "out", zones=["centre=rectangle:110,85,290,215"], drawn_on=lab / "m1.mp4")
    as_tracked = cprtrack.report(lab / "out")["by-trial"]["centre_time_s"].tolist()
    assert tables["by-trial"]["centre_time_s"].tolist() == about(as_tracked)
    moved = json.loads((lab / "out/m2.mp4.poses.json").read_text())["camera_fit"]["move"]
    on_another = cprtrack.report(lab / "out", zones=["a=circle:55,55,9"], drawn_on=lab / "m2.mp4")["by-trial"]
    assert np.hypot(*moved[:2]) > 5 and on_another["a_time_s"].notna().all()


def test_bad_rows_are_named_and_empty(cli, lab, model_file):
    Simulation(Scenario(seconds=1, size=(400, 240))).save(lab / "other rig.mp4")
    with (lab / "sheet.csv").open("a") as sheet:
        sheet.write("lost.mp4,m5,mutant\nother rig.mp4,m6,mutant\n")
    edit_sheet(
        lab,
        genotype=["wt", "mutant", "wt", "mutnat", "mutant", "mutant"],
        zones=["", "", "far=circle:900,900,50", "", "", ""],
    )
    messages = [outcome.message for outcome in run_batch(lab, model_file)]
    assert "row 4" in messages[2] and "lies off the picture" in messages[2]
    assert "row 6" in messages[4] and "no such video" in messages[4]
    assert "row 7" in messages[5] and "does not match that of m1.mp4" in messages[5]

    done = cli("report", lab / "out", "--by", "genotype", "-o", lab / "r.html")
    assert "(sheet.csv, row 5) is the only one of the group 'mutnat'" in done.stderr
    failed = pd.read_csv(lab / "r.by-trial.csv").query("quality == 'failed'")
    assert failed["animal"].tolist() == ["m3", "m5", "m6"] and failed["distance"].isna().all()
    assert "is genotype meant?" in cli("report", lab / "out", "--by", "genotpye", "-o", lab / "s.html").stderr


def test_trials_of_unequal_length_get_a_warning(lab, model_file, caplog):
    cprtrack.report(lab / "out", by="genotype", duration_s=9)
    assert "not comparable" not in caplog.text
    edit_sheet(lab, duration_s=[9, 5, 9, 5])
    run_batch(lab, model_file)
    cprtrack.report(lab / "out", by="genotype")
    assert "from 5 to 9 s" in caplog.text


def test_a_sheet_that_is_gone_or_changed(lab, caplog):
    edit_sheet(lab, start_s=["", "3", "", ""])
    cprtrack.report(lab / "out")
    assert "new settings for m2.mp4" in caplog.text
    (lab / "sheet.csv").unlink()
    assert cprtrack.report(lab / "out/m2.mp4.poses.csv")["by-trial"]["genotype"].item() == "mutant"
