"""The picture that shows what was learned, from `check` and beside a result."""

import json
from contextlib import suppress

import cv2
import numpy as np
import pytest

import cprtrack
from cprtrack.detectors.discovery import choice
from cprtrack.errors import NoAnimalError, NoPoseError
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking import check, checkpoints
from cprtrack.tracking.job import open_job

LARVA = Scenario("fish", seconds=3, size=(200, 160), length_px=10)


@pytest.fixture(scope="module")
def larva(tmp_path_factory):
    return Simulation(LARVA).save(tmp_path_factory.mktemp("larva") / "larva.mp4")


def has_blue_blobs(path):
    blue, _, red = cv2.split(cv2.imread(str(path)).astype(int))
    return (blue - red > 40).any()


def test_a_refusal_shows_the_best_guess(clip, tmp_path, monkeypatch):
    monkeypatch.setattr(choice, "MIN_SCORE", np.inf)
    with pytest.raises(NoAnimalError, match=r"the picture is in .*a\.png"):
        cprtrack.check(clip, tmp_path / "a.png")
    assert has_blue_blobs(tmp_path / "a.png")


def test_a_pose_that_is_demanded_and_cannot_be_learned_leaves_a_picture(larva, tmp_path):
    with pytest.raises(NoPoseError, match="the picture is in"):
        cprtrack.check(larva, tmp_path / "a.png", species="fish", estimator={"use": "restarts"})
    assert has_blue_blobs(tmp_path / "a.png")


@pytest.mark.parametrize("setting", ["empty_arena", "clicks"])
def test_the_picture_never_replaces_the_user_s_help(clip, tmp_path, setting):
    path = tmp_path / "help.png"
    if setting == "clicks":
        path.write_text("frame,x,y\n0,50,50\n")
    else:
        cv2.imwrite(str(path), np.zeros((300, 400), np.uint8))
    before = path.read_bytes()
    with pytest.raises(cprtrack.InputError, match="this run reads it"):
        cprtrack.check(clip, path, overwrite=True, **{setting: path})
    assert path.read_bytes() == before


def test_a_frame_is_drawn_the_same_whatever_came_before(clip, mouse_model):
    job = open_job(clip, model=mouse_model)
    after_others = check._with_poses(job, job.frames)[-1]
    (alone,) = check._with_poses(job, job.frames[-1:])
    assert np.array_equal(after_others, alone)


def test_a_run_with_positions_only_shows_what_it_learned(cli, larva, tmp_path):
    said = cli("track", larva, "--species", "fish", "-o", tmp_path / "out.csv").stderr
    assert "px long, 1 animal, positions only" in said
    assert has_blue_blobs(tmp_path / "out.check.png")
    record = json.loads((tmp_path / "out.json").read_text())
    assert record["learned"]["length_px"] == pytest.approx(LARVA.length_px, rel=0.4)
    assert not (tmp_path / "out.model.npz").exists()


class Stopper:
    """A writer that breaks the run off at a frame."""

    def __init__(self, frame):
        self.frame = frame
        self.first_frame = None

    def write(self, poses):
        if self.first_frame is None:
            self.first_frame = poses.frame
        if poses.frame == self.frame:
            raise KeyboardInterrupt

    def close(self, finished):
        pass


def stopped_run(video, output, monkeypatch, **settings):
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(checkpoints, "INTERVAL_S", 0)
        patch.setattr(checkpoints, "MAX_SHARE_OF_TIME", np.inf)
        cprtrack.track(video, output, writers=[Stopper(60)], **settings)
    return output.with_suffix(".checkpoint.npz")


@pytest.mark.slow
@pytest.mark.parametrize(("video_name", "species"), [("clip", "mouse"), ("larva", "fish")])
def test_a_run_that_learns_resumes_to_the_same_bytes(video_name, species, request, tmp_path, monkeypatch):
    video = request.getfixturevalue(video_name)
    whole = tmp_path / "whole"
    broken = tmp_path / "broken"
    cprtrack.track(video, whole / "out.csv", species=species)
    stopped_run(video, broken / "out.csv", monkeypatch, species=species)
    watcher = Stopper(frame=None)
    cprtrack.track(video, broken / "out.csv", species=species, resume=True, writers=[watcher])
    assert watcher.first_frame > 0
    assert {path.name: path.read_bytes() for path in broken.iterdir()} == {
        path.name: path.read_bytes() for path in whole.iterdir()
    }


@pytest.mark.slow
def test_a_checkpoint_of_another_detector_is_refused_or_started_again(larva, tmp_path, monkeypatch):
    output = tmp_path / "out.csv"
    path = stopped_run(larva, output, monkeypatch, species="fish")
    with np.load(path) as stored:
        older = {key: stored[key] for key in stored if key not in ("scene", "detector.noise")}
    np.savez(path, **older)
    with pytest.raises(cprtrack.InputError, match="background changed since; start again with --overwrite"):
        cprtrack.track(larva, output, species="fish", resume=True)
    assert cprtrack.track(larva, output, species="fish", resume=True, overwrite=True).frames == 90
