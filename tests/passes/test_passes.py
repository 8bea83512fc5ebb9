import json
from dataclasses import replace

import numpy as np
import pytest
from own_stages import Collector, MedianLength
from support import rows, tracked

import cprtrack
from cprtrack.passes.spool import Spool
from cprtrack.records import Event, Poses
from cprtrack.testing import are_same_results
from cprtrack.tracking import checkpoints


class Unchanged:
    def revise(self, video):
        return video


class ShiftRight:
    def revise(self, video):
        for poses in video:
            yield replace(poses, poses=poses.poses + np.array([10, 0, 0, 0, 0]))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def some_poses(frame):
    numbers = np.random.default_rng(frame).random((2, 5), np.float32)
    event = Event(np.float64(0.5), 1.0, "heading", (np.int64(1),), 0.25)
    return Poses(
        frame, frame / 30, numbers, np.array([0, 3]), np.ones(2), np.ones((2, 4, 3)), events=(event,)
    )


def test_a_spool_gives_its_frames_back_to_loops_that_run_side_by_side():
    spool = Spool()
    given = [some_poses(frame) for frame in range(5)]
    for poses in given:
        spool.add(poses)
    first, second = zip(*zip(spool, spool, strict=True), strict=True)
    assert are_same_results(first, given) and are_same_results(second, given)
    assert first[0].poses.flags.writeable and np.array_equal(first[0].points, given[0].points)
    spool.close()


def test_a_spool_resumes_where_it_was_synced_and_refuses_a_cut_file(tmp_path):
    spool = Spool(tmp_path / "spool")
    spool.add(some_poses(0))
    size = spool.sync()
    spool.add(some_poses(7))
    spool.resume_at(size)
    spool.add(some_poses(1))
    assert [poses.frame for poses in spool] == [0, 1]
    spool.close()
    spool.path.write_bytes(b"cut")
    with pytest.raises(ValueError, match="no longer all there"):
        spool.resume_at(size)
    spool.close()


def test_a_pass_that_changes_nothing_leaves_the_same_rows_and_no_other_file(clip, mouse_model, tmp_path):
    cprtrack.track(clip, tmp_path / "plain/out.csv", model=mouse_model)
    cprtrack.track(clip, tmp_path / "passed/out.csv", model=mouse_model, passes=[Unchanged()])
    plain = contents(tmp_path / "plain")
    passed = contents(tmp_path / "passed")
    assert json.loads(plain.pop("out.json"))["rows"] == json.loads(passed.pop("out.json"))["rows"]
    assert plain == passed


def test_passes_run_in_order_and_writers_get_each_frame_once(clip, mouse_model, tmp_path):
    writer = Collector()
    passes = [ShiftRight(), MedianLength(), ShiftRight()]
    done = cprtrack.track(clip, tmp_path / "out.csv", model=mouse_model, passes=passes, writers=[writer])
    plain_x = [poses.poses[0, 0] for poses in tracked(clip, model=mouse_model)]
    written = rows(done.output)
    assert [float(row["x"]) - 20 for row in written] == pytest.approx(plain_x, abs=0.01)
    assert len({row["length"] for row in written}) == 1
    assert writer.frames == list(range(120)) and done.frames == 120


def test_a_loop_of_ones_own_gets_the_revised_poses(clip, mouse_model):
    results = tracked(clip, model=mouse_model, passes=[MedianLength()])
    assert len(results) == 120 and len({poses.poses[0, 3] for poses in results}) == 1


def test_a_pass_that_loses_frames_fails_the_run_and_the_rows_stay(clip, mouse_model, tmp_path):
    class Careless:
        def revise(self, video):
            return list(video)[:-1]

    with pytest.raises(cprtrack.InputError, match="Careless must give every frame"):
        cprtrack.track(clip, tmp_path / "out.csv", model=mouse_model, passes=[Careless()])
    assert len(rows(tmp_path / "out.partial.csv")) == 120 and not (tmp_path / "out.csv").exists()


def test_a_failed_pass_whose_error_is_caught_still_finishes_nothing(clip, mouse_model, tmp_path):
    class Broken:
        def revise(self, video):
            raise RuntimeError

    job, pipeline = cprtrack.prepare(clip, tmp_path / "out.csv", model=mouse_model, passes=[Broken()])
    with pytest.raises(cprtrack.InputError, match="passes did not finish"), pipeline:
        pipeline.push(next(job.source.frames()))
        with pytest.raises(RuntimeError):
            pipeline.flush()
    assert not (tmp_path / "out.csv").exists()


def test_a_run_stopped_while_it_replaces_its_rows_resumes_to_the_same_bytes(
    clip, mouse_model, tmp_path, monkeypatch
):
    class Interrupt(Collector):
        def write(self, poses):
            if poses.frame == 10:
                raise KeyboardInterrupt

    settings = {"model": mouse_model, "passes": [MedianLength()]}
    cprtrack.track(clip, tmp_path / "whole/out.csv", **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "INTERVAL_S", 0)
        patch.setattr(checkpoints, "MAX_SHARE_OF_TIME", np.inf)
        cprtrack.track(clip, tmp_path / "broken/out.csv", writers=[Interrupt()], **settings)
    assert len(rows(tmp_path / "broken/out.partial.csv")) == 11
    cprtrack.track(clip, tmp_path / "broken/out.csv", resume=True, **settings)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_a_recipe_names_passes(clip, model_file, tmp_path):
    (tmp_path / "recipe.toml").write_text("[[passes]]\nuse = 'own_stages:MedianLength'")
    cprtrack.track(clip, tmp_path / "out.csv", model=model_file, pipeline=tmp_path / "recipe.toml")
    assert len({row["length"] for row in rows(tmp_path / "out.csv")}) == 1
    with pytest.raises(cprtrack.InputError, match="causal or live run can have none"):
        cprtrack.live(clip, model=model_file, pipeline=tmp_path / "recipe.toml")
