"""A folder's report counts each trial once, and names what it does not count."""

import json
import shutil

import pytest
from support import SAMPLES, rows

import cprtrack
from cprtrack.analysis.reporting.trials import trials_in


class StopAt:
    def __init__(self, frame):
        self.frame = frame

    def write(self, poses):
        if poses.frame == self.frame:
            raise KeyboardInterrupt

    def close(self, finished):
        pass


@pytest.fixture
def study(clip, tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(clip, folder / name)
    return folder


@pytest.fixture
def run_sheet(study, model_file):
    def run(text, name="sheet.csv", **settings):
        (study / name).write_text(text)
        cprtrack.batch(study / name, study / "out", model=model_file, workers=1, **settings)

    return run


@pytest.fixture
def report(tmp_path):
    def run(given):
        """The seconds of each trial that counts, and the note on each that does not."""
        tables = cprtrack.report(given, tmp_path / "r.html", overwrite=True)
        left_out = tables["by-video"].query("not counted")
        page = (tmp_path / "r.html").read_text("utf-8")
        assert page.count("Not counted") == len(left_out)
        seconds = tables["by-animal"].groupby("video")["tracked_s"].sum().round(2)
        return seconds.to_dict(), dict(zip(left_out["video"], left_out["note"], strict=True))

    return run


@pytest.mark.slow
def test_a_corrected_trial_and_a_removed_one_no_longer_count(study, run_sheet, report):
    run_sheet("video,start_s,end_s\na.mp4,0,1\na.mp4,1,2\nb.mp4,,\n")
    run_sheet("video,start_s,end_s\na.mp4,0,1\na.mp4,2,4\n", overwrite=True)
    seconds, left_out = report(study / "out")
    assert sorted(seconds.values()) == [1, 2]
    assert list(left_out.values()) == ["a later batch no longer lists this trial"] * 2


@pytest.mark.slow
def test_two_sheets_may_share_a_folder_and_one_may_list_trials_that_overlap(study, run_sheet, report):
    run_sheet("video,end_s\na.mp4,1\na.mp4,2\n", "day1.csv")
    run_sheet("video\nb.mp4\n", "day2.csv")
    seconds, left_out = report(study / "out")
    assert sorted(seconds.values()) == [1, 2, 4] and not left_out


def test_a_video_that_two_runs_tracked_counts_once(study, model_file, run_sheet, report):
    run_sheet("video\na.mp4\n")
    cprtrack.track(study / "a.mp4", study / "a.poses.csv", model=model_file, end_s=2)
    for name, start_s, end_s in (("b1", 0, 1), ("b2", 1, 4)):
        cprtrack.track(study / "b.mp4", study / f"{name}.csv", model=model_file, start_s=start_s, end_s=end_s)
    seconds, left_out = report(study)
    assert seconds == {"out/a.mp4.poses.csv": 4, "b1.csv": 1, "b2.csv": 3}
    assert left_out == {"a.poses.csv": "the same part of its video is counted from a.mp4.poses.csv"}


@pytest.mark.slow
def test_a_video_that_was_moved_away_still_counts_and_a_renamed_one_counts_once(study, model_file, report):
    shutil.copy(SAMPLES / "mouse.mp4", study / "b.mp4")
    cprtrack.batch(study, study / "out", model=model_file, workers=1)
    (study / "a.mp4").rename(study / "c.mp4")
    (study / "b.mp4").unlink()
    cprtrack.batch(study, study / "out", model=model_file, workers=1)
    seconds, left_out = report(study / "out")
    assert seconds == {"b.mp4.poses.csv": 20, "c.mp4.poses.csv": 4} and list(left_out) == ["a.mp4.poses.csv"]


def test_two_boxes_under_one_camera_are_two_trials(study, model_file, report):
    for name, arena in (("left", "rectangle:0,0,200,300"), ("right", "rectangle:200,0,400,300")):
        cprtrack.track(study / "a.mp4", study / f"out/{name}.csv", model=model_file, arena=arena)
    seconds, left_out = report(study / "out")
    assert set(seconds) == {"left.csv", "right.csv"} and not left_out


def test_failed_stopped_and_untracked_videos_are_named(cli, study, clip, model_file, run_sheet, report):
    run_sheet("video\na.mp4\nlost.mp4\n")
    shutil.copy(clip, study / "c.mp4")
    with pytest.raises(KeyboardInterrupt):
        cprtrack.track(study / "b.mp4", study / "b.csv", model=model_file, writers=[StopAt(10)])
    seconds, left_out = report(study)
    assert seconds == {"a.mp4.poses.csv": 4}
    assert left_out.pop("lost.mp4.poses.csv").endswith("no such video or folder")
    assert left_out == {
        "../b.csv": "its run did not finish",
        "../c.mp4": "this video has no result in the folder",
    }
    assert cli("report", study, "-o", study / "r.html").stderr.count("Not counted") == 3


def test_partial_rows_are_reported_as_unfinished_even_if_cut_in_a_line(study, model_file, report, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        cprtrack.track(study / "a.mp4", study / "a.csv", model=model_file, causal=True, writers=[StopAt(30)])
    partial = study / "a.partial.csv"
    partial.write_bytes(partial.read_bytes()[:-40])
    assert report(partial)[0] == {"a.partial.csv": 1}
    assert "did not finish" in rows(tmp_path / "r.by-video.csv")[0]["note"]
    assert ">unfinished<" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.slow
def test_results_of_old_settings_do_not_count_beside_new_ones(study, run_sheet, report):
    run_sheet("video\na.mp4\n", end_s=1)
    run_sheet("video\na.mp4\nb.mp4\n", end_s=2)
    seconds, left_out = report(study / "out")
    assert list(seconds) == ["b.mp4.poses.csv"] and "settings changed" in left_out["a.mp4.poses.csv"]


def test_each_trials_scale_and_zones_are_stated(study, run_sheet, report, tmp_path):
    run_sheet('video,px_per_cm,zones\na.mp4,5,"nest=circle:1,2,3"\nb.mp4,7.5,\n')
    report(study / "out")
    stated = [(row["px_per_cm"], row["zones"]) for row in rows(tmp_path / "r.by-video.csv")]
    assert stated == [("5.0", "nest=circle:1,2,3"), ("7.5", "")]
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "different scales" in page and "7.5 px per cm" in page and "nest=circle:1,2,3" in page


def test_poses_are_not_taken_for_those_of_a_video_that_replaced_theirs(study, run_sheet, report, tmp_path):
    run_sheet("video\na.mp4\nb.mp4\n")
    (study / "a.mp4").rename(study / "moved.mp4")
    shutil.copy(SAMPLES / "mouse.mp4", study / "a.mp4")
    seconds, left_out = report(study / "out")
    assert list(seconds) == ["b.mp4.poses.csv"] and "another video" in left_out["a.mp4.poses.csv"]
    poses = study / "out/a.mp4.poses.csv"
    assert cprtrack.load(poses).video is None
    report(poses)
    assert "another video" in rows(tmp_path / "r.by-video.csv")[0]["note"]
    with pytest.raises(cprtrack.InputError, match="another video"):
        cprtrack.export(poses, "overlay", tmp_path / "a.mp4")
    cprtrack.export(poses, "overlay", tmp_path / "a.mp4", video=study / "moved.mp4")


@pytest.mark.parametrize(("other_x", "counted"), [(50, 1), (250, 2)], ids=["same wells", "other wells"])
def test_plates_whose_wells_were_found_are_told_apart_by_them(other_x, counted, study, model_file):
    for name, x in (("one", 50), ("other", other_x)):
        output = cprtrack.track(study / "a.mp4", study / "out" / f"{name}.csv", model=model_file).output
        record = json.loads(output.with_suffix(".json").read_text())
        record["settings"]["wells"] = "2x2"
        record["found_wells"] = [
            f"{row}{n}=circle:{x + 50 * n},{y},20" for row, y in (("A", 50), ("B", 100)) for n in (1, 2)
        ]
        output.with_suffix(".json").write_text(json.dumps(record))
    assert sum(not trial.left_out for trial in trials_in(study / "out")) == counted
