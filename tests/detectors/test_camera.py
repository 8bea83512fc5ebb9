"""The detector follows a knock to the camera."""

import cv2
import numpy as np
import pytest
from support import rows

import cprtrack
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.records import Frame
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking import checkpoints
from cprtrack.tracking.job import open_job
from cprtrack.writers.encoder import encode

SIMULATION = Simulation(Scenario(seconds=4, seed=2, floor="bedding"))
KNOCKED_FRAME = 75
KNOCK_PX = (9, -6)


class StopsAtFrame:
    stop_at = None  # a setting of the object itself would make it another run

    def write(self, poses):
        if poses.frame == self.stop_at:
            raise KeyboardInterrupt

    def close(self, finished):
        pass


def shift_px(index):
    return np.multiply(KNOCK_PX, index >= KNOCKED_FRAME)


def knocked(frame):
    motion = np.column_stack([np.eye(2), shift_px(frame.index)])
    image = cv2.warpAffine(frame.image, motion, SIMULATION.scenario.size, borderMode=cv2.BORDER_REPLICATE)
    return Frame(frame.index, frame.time_s, image)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("knock") / "knocked.mp4", map(knocked, SIMULATION.frames()), 20)


def test_only_the_animal_is_found_before_and_after_a_knock(video):
    job = open_job(video)
    detector = BackgroundDetector(job.scene)
    knocked_frames = []
    for frame in job.source.frames():
        found = detector.detect(frame)
        (position,) = found.positions
        true_place = SIMULATION.poses[frame.index, 0, :2] + shift_px(frame.index)
        assert np.linalg.norm(position - true_place) < 10
        knocked_frames += [frame.index for _ in found.events]
    assert knocked_frames == [KNOCKED_FRAME]


def test_a_knock_is_listed_and_a_run_resumes_after_it_to_the_same_bytes(
    video, model_file, tmp_path, monkeypatch
):
    settings = {"model": model_file, "writers": [StopsAtFrame()], "causal": True}
    whole = tmp_path / "whole.csv"
    cprtrack.track(video, whole, **settings)
    events = rows(whole.with_suffix(".events.csv"))
    assert [float(event["start_s"]) for event in events if event["kind"] == "camera"] == [2.5]

    monkeypatch.setattr(checkpoints, "INTERVAL_S", 0)
    monkeypatch.setattr(checkpoints, "MAX_SHARE_OF_TIME", np.inf)
    resumed = tmp_path / "resumed.csv"
    monkeypatch.setattr(StopsAtFrame, "stop_at", KNOCKED_FRAME + 10)
    with pytest.raises(KeyboardInterrupt):
        cprtrack.track(video, resumed, **settings)
    monkeypatch.setattr(StopsAtFrame, "stop_at", KNOCKED_FRAME)  # this stops a run that starts again
    cprtrack.track(video, resumed, resume=True, **settings)
    for ending in (".csv", ".events.csv"):
        assert resumed.with_suffix(ending).read_bytes() == whole.with_suffix(ending).read_bytes()
