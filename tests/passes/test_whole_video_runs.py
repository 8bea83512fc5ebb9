"""The built-in pass, as part of a run."""

import json

import numpy as np
import pytest
from own_stages import Collector
from support import rows

import cprtrack
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking import checkpoints
from cprtrack.writers.table import CsvWriter


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    simulation = Simulation(Scenario(animals=2, sociability=1, seconds=6, seed=41))
    return simulation.save(tmp_path_factory.mktemp("pair") / "pair.mp4")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_group_is_rated_unless_the_run_is_causal(pair, model_file, cli, tmp_path):
    said = cli("track", pair, "--model", model_file, "--animals", 2, "-o", tmp_path / "out.csv").output
    ratings = [float(row["identity_confidence"]) for row in rows(tmp_path / "out.csv") if row["x"]]
    estimate = json.loads((tmp_path / "out.json").read_text())["identity_accuracy"]
    assert estimate == pytest.approx(np.mean(ratings), abs=0.01)
    assert f"An estimated {estimate:.1%}" in said
    assert not (tmp_path / "out.edits.json").exists()

    causal = cprtrack.track(pair, tmp_path / "causal.csv", model=model_file, animals=2, causal=True)
    assert causal.identity_accuracy is None and "identity_confidence" not in rows(causal.output)[0]


@pytest.mark.parametrize("stops_in", ["the stream", "the final rows"])
def test_a_stopped_run_resumes_to_the_same_bytes(stops_in, pair, mouse_model, tmp_path, monkeypatch):
    write = CsvWriter.write

    def interrupted_write(self, poses):
        is_final = poses.identity_confidence is not None
        if poses.frame == 100 and is_final == (stops_in == "the final rows"):
            raise KeyboardInterrupt
        write(self, poses)

    settings = {"model": mouse_model, "animals": 2}
    cprtrack.track(pair, tmp_path / "whole/out.csv", **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "INTERVAL_S", 0)
        patch.setattr(checkpoints, "MAX_SHARE_OF_TIME", np.inf)
        patch.setattr(CsvWriter, "write", interrupted_write)
        cprtrack.track(pair, tmp_path / "broken/out.csv", **settings)
    assert (tmp_path / "broken/out.checkpoint.npz").exists()
    cprtrack.track(pair, tmp_path / "broken/out.csv", resume=True, **settings)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_a_writer_gets_each_frame_once(pair, mouse_model, tmp_path):
    writer = Collector()
    cprtrack.track(pair, tmp_path / "out.csv", model=mouse_model, animals=2, writers=[writer])
    assert writer.frames == list(range(180))


def test_a_loop_of_ones_own_has_the_pass_only_if_it_asks(pair, mouse_model):
    for whole_video in (None, True):
        job, pipeline = cprtrack.prepare(pair, model=mouse_model, animals=2, whole_video=whole_video)
        first = next(pipeline.track(job.source.frames()))
        assert (first.identity_confidence is not None) == bool(whole_video)
