"""A run that goes badly says so wherever a user looks, and one that learns shows what it learned."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import rows

import cprtrack
from cprtrack.analysis.doubts import doubts
from cprtrack.records import Detections, Event
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking import checkpoints

KNOCKED_FRAME = 45
TRUTH = Simulation(Scenario(seconds=4, seed=2)).poses  # of the `clip` fixture


class KnockedCamera:
    stop_at = None  # a setting of the object itself would make it another run

    def detect(self, frame):
        if frame.index == self.stop_at:
            raise KeyboardInterrupt
        knock = Event(frame.time_s, frame.time_s, "camera", animals=(), margin=np.float32(2))
        return Detections(TRUTH[frame.index, :, :2], events=(knock,) if frame.index == KNOCKED_FRAME else ())


class ForgetsEvents:
    def revise(self, video):
        return (replace(poses, events=()) for poses in video)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("passes", [[], [ForgetsEvents()]], ids=["plain", "with a pass"])
def test_a_knock_reaches_events_record_and_report_also_when_resumed(
    passes, clip, model_file, tmp_path, monkeypatch
):
    settings = {"model": model_file, "detector": KnockedCamera(), "passes": passes}
    whole = tmp_path / "whole" / "out.csv"
    (concern,) = cprtrack.track(clip, whole, **settings).concerns
    assert concern.startswith("The camera moved at 1.5 s")
    knocks = [row for row in rows(whole.with_suffix(".events.csv")) if row["kind"] == "camera"]
    assert [(float(row["start_s"]), row["animals"]) for row in knocks] == [(1.5, "")]

    monkeypatch.setattr(checkpoints, "INTERVAL_S", 0)
    monkeypatch.setattr(checkpoints, "MAX_SHARE_OF_TIME", np.inf)
    resumed = tmp_path / "resumed" / "out.csv"
    monkeypatch.setattr(KnockedCamera, "stop_at", KNOCKED_FRAME + 2)
    with pytest.raises(KeyboardInterrupt):  # the selector still holds the knocked frame back
        cprtrack.track(clip, resumed, **settings)
    monkeypatch.setattr(KnockedCamera, "stop_at", KNOCKED_FRAME)  # this stops a run that starts again
    cprtrack.track(clip, resumed, resume=True, **settings)
    assert contents(resumed.parent) == contents(whole.parent)

    assert "camera" not in {doubt.kind for doubt in doubts(cprtrack.load(whole), count=100)}
    cprtrack.report(whole, tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text("utf-8").count(concern) == 2  # at the top, and with the trial


@pytest.mark.slow
def test_a_batch_does_not_show_an_empty_or_doubtful_video_as_fine(cli, clip, model_file, tmp_path):
    videos = tmp_path / "in"
    videos.mkdir()
    shutil.copy(clip, videos / "good.mp4")
    Simulation(Scenario(seconds=1, empty=1)).save(videos / "empty.mp4")
    Simulation(Scenario(seconds=4, seed=2, empty=0.35)).save(videos / "brief.mp4")
    for outcome in ("done", "skipped"):
        said = cli("batch", videos, "--model", model_file, "--workers", 1, "-o", tmp_path / "out").stderr
        assert "2 of 3 videos need a look" in said and "Nothing was tracked" in said
        brief, empty, good = rows(tmp_path / "out" / "batch.csv")
        assert (good["outcome"], good["message"], good["concerns"]) == (outcome, "", "")
        assert (brief["outcome"], brief["message"]) == (outcome, "needs a look")
        assert "found in only" in brief["concerns"]
        assert empty["outcome"] == "empty"
    trials = cprtrack.report(tmp_path / "out", tmp_path / "r.html")["by-video"]
    assert trials["concerns"].tolist() == [brief["concerns"], empty["concerns"], ""]


def test_what_the_look_at_the_video_found_is_told_too(cli, model_file, tmp_path):
    video = Simulation(Scenario(animals=3, seconds=4, seed=2)).save(tmp_path / "three.mp4")
    said = cli("track", video, "--model", model_file, "-o", tmp_path / "a.csv").stderr
    concern = json.loads((tmp_path / "a.json").read_text())["concerns"][0]
    assert "About 3 animals" in concern and "--animals" in concern
    assert f"Warning: {concern}" in said


@pytest.mark.slow
def test_a_run_that_learns_shows_what_it_learned(cli, clip, tmp_path):
    picture = tmp_path / "out.check.png"
    picture.write_text("the user's own")
    words = "track", clip, "-o", tmp_path / "out.csv"
    assert "is not written" in cli(*words).stderr
    assert picture.read_text() == "the user's own"

    said = cli(*words, "--overwrite").stderr
    assert "Learned: mouse" in said and str(picture) in said
    assert cv2.imread(str(picture)).std() > 0
    kept = cprtrack.track(clip, tmp_path / "out.csv", resume=True)
    assert (kept.learned.species, kept.learned.animals, kept.check_picture) == ("mouse", 1, picture)
    assert kept.learned.length_px == pytest.approx(60, rel=0.2)
