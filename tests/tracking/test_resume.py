import errno
import subprocess
import sys
from itertools import islice

import cv2
import pytest
from support import SAMPLES

import cprtrack
from cprtrack.sources import open_source
from cprtrack.tracking import checkpoints
from cprtrack.writers.rows import RowFile

VIDEO = SAMPLES / "two_mice.mp4"
KILLED = """
import os, sys, cprtrack
from cprtrack.tracking import checkpoints
checkpoints.INTERVAL_S = 0.01
checkpoints.MAX_SHARE_OF_TIME = 1
class Bomb:
    def write(self, poses):
        if poses.frame == int(sys.argv[4]):
            os._exit(9)
    def close(self, finished):
        os._exit(9)
cprtrack.track(sys.argv[1], sys.argv[2], model=sys.argv[3], animals=2, resume=True, writers=[Bomb()])
"""


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def unbroken(model_file, tmp_path):
    cprtrack.track(VIDEO, tmp_path / "whole" / "out.csv", model=model_file, animals=2)
    return contents(tmp_path / "whole")


@pytest.mark.slow
def test_a_run_killed_again_and_again_ends_with_the_same_bytes(model_file, unbroken, tmp_path):
    out = tmp_path / "broken" / "out.csv"
    for frame in (0, 200, 330, -1):
        assert (
            subprocess.run([sys.executable, "-c", KILLED, VIDEO, out, model_file, str(frame)]).returncode == 9
        )
    assert out.with_suffix(".checkpoint.npz").exists() and not out.exists()
    for video, settings, cause in (
        (SAMPLES / "mouse.mp4", {}, "input"),
        (VIDEO, {"causal": True}, "settings"),
    ):
        with pytest.raises(cprtrack.InputError, match=f"the {cause} changed"):
            cprtrack.track(video, out, model=model_file, animals=2, resume=True, **settings)
    cprtrack.track(VIDEO, out, model=model_file, animals=2, resume=True)
    assert contents(out.parent) == unbroken
    assert cprtrack.track(VIDEO, out, model=model_file, animals=2, resume=True).skipped


def test_the_few_frames_of_ones_own_loop_are_not_taken_for_the_whole_video(clip, model_file, tmp_path):
    job, pipeline = cprtrack.prepare(clip, tmp_path / "out.csv", model=model_file)
    pipeline.run(islice(job.source.frames(), 10))
    with pytest.raises(cprtrack.InputError, match="--overwrite"):
        cprtrack.track(clip, tmp_path / "out.csv", model=model_file, resume=True)


def test_a_full_disk_is_named_and_can_be_resumed(model_file, unbroken, tmp_path, monkeypatch):
    write, out = RowFile.write, tmp_path / "broken" / "out.csv"

    def failing(self, lines):
        if lines.startswith("300,"):
            write(self, lines[:20])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(self, lines)

    with monkeypatch.context() as patch, pytest.raises(cprtrack.InputError, match=r"No space left.*--resume"):
        patch.setattr(RowFile, "write", failing)
        patch.setattr(checkpoints, "INTERVAL_S", 0)
        cprtrack.track(VIDEO, out, model=model_file, animals=2)
    cprtrack.track(VIDEO, out, model=model_file, animals=2, resume=True)
    assert contents(out.parent) == unbroken


@pytest.mark.parametrize("index", [10, 100, 249, 251, 400, 449])
def test_a_seek_gives_the_frames_that_reading_in_order_does(index):
    source = open_source(VIDEO)
    frames = list(source.frames())
    sought = [frame for frame in source.frames_from(index, frames[index].time_s) if frame.index >= index]
    assert [(f.index, f.time_s, cv2.sumElems(f.image)) for f in sought] == [
        (f.index, f.time_s, cv2.sumElems(f.image)) for f in frames[index:]
    ]


def test_new_zones_reach_a_finished_result_without_tracking_again(cli, clip, model_file, tmp_path):
    words = "track", clip, "--model", model_file, "-o", tmp_path / "out.csv"
    cli(*words, "--zone", "old=circle:1,2,3")
    assert "Kept" in cli(*words, "--resume", "--zone", "new=rectangle:0,0,400,300").stderr
    zones = cprtrack.report(tmp_path / "out.csv", tmp_path / "r.html")["by-zone"]
    assert zones[["zone", "time_s"]].to_numpy().tolist() == [["new", pytest.approx(4, abs=1e-3)]]
