"""A user's stages work through every entry point, and the result says that they were used."""

import json
import shutil
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from own_stages import BestScore, Centre, Collector, DarkestSpot, OnTheSpot, Silhouette
from support import rows

import cprtrack
from cprtrack.sources import open_source
from cprtrack.tracking.recipe import Recipe
from cprtrack.tracking.stage_objects import describe_object
from cprtrack.training.from_video import self_training


def all_my_own():
    return {"detector": DarkestSpot(), "estimator": OnTheSpot(), "selector": BestScore()}


@pytest.fixture
def no_learning(monkeypatch):
    monkeypatch.setattr(self_training, "self_train", lambda *_, **__: pytest.fail("a model was learned"))


def test_an_object_is_in_the_record_and_another_run_is_not_taken_for_it(clip, mouse_model, tmp_path):
    out = tmp_path / "out.csv"
    cprtrack.track(clip, out, model=mouse_model, detector=DarkestSpot())
    recorded = json.loads(out.with_suffix(".json").read_text())["settings"]["detector"]
    assert recorded["class"] == "own_stages:DarkestSpot"

    assert cprtrack.track(clip, out, model=mouse_model, detector=DarkestSpot(), resume=True).skipped
    for other in (None, DarkestSpot(blur_px=31)):
        with pytest.raises(cprtrack.InputError, match="the settings changed"):
            cprtrack.track(clip, out, model=mouse_model, detector=other, resume=True)


def test_an_objects_description_follows_its_options_and_hides_them():
    class Network:
        def __init__(self, weights, token):
            self._layers = [weights]
            self.token = token
            self.frames_seen = 0

        def state(self):
            return {"frames_seen": np.array(self.frames_seen)}

        def restore(self, state):
            self.frames_seen = int(state["frames_seen"])

    network = Network(np.ones(3), "secret")
    before = describe_object(network)
    network.frames_seen = 9
    assert describe_object(network) == before != describe_object(Network(np.zeros(3), "secret"))
    assert "secret" not in str(before)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"detector": DarkestSpot}, r"is a class; give an object, DarkestSpot\(\)"),
        ({"selector": DarkestSpot()}, "methods of a selector"),
        ({"passes": DarkestSpot()}, "must be a list"),
        ({"writers": [DarkestSpot()]}, "methods of a writer"),
        ({"passes": [DarkestSpot()]}, "methods of a pass"),
    ],
)
def test_a_wrong_object_is_refused_before_any_work(settings, complaint, clip, tmp_path, no_learning):
    with pytest.raises(cprtrack.InputError, match=complaint):
        cprtrack.track(clip, tmp_path / "out.csv", **settings)


@pytest.mark.parametrize("lost", [7, 119], ids=["on the way", "at the end"])
def test_a_selector_that_loses_a_frame_finishes_nothing(lost, clip, tmp_path):
    class Forgetful(BestScore):
        def select(self, candidates):
            return [] if candidates.frame == lost else super().select(candidates)

    with pytest.raises(cprtrack.InputError, match="every frame once"):
        cprtrack.track(clip, tmp_path / "out.csv", **all_my_own() | {"selector": Forgetful()})
    assert not (tmp_path / "out.csv").exists()


def test_stages_that_leave_an_animal_out_finish_nothing(clip, tmp_path):
    with pytest.raises(cprtrack.InputError, match="1 poses in frame 0, but there are 2 animals"):
        cprtrack.track(clip, tmp_path / "out.csv", animals=2, **all_my_own())


def test_a_pose_with_no_position_is_written_as_absent(clip, tmp_path):
    class Erase:
        def refine(self, poses):
            return replace(poses, poses=poses.poses * np.nan)

    done = cprtrack.track(clip, tmp_path / "out.csv", refiner=Erase(), **all_my_own())
    assert {(row["status"], row["confidence"]) for row in rows(done.output)} == {("absent", "0.000")}


def test_a_source_that_cannot_follow_a_time_range_refuses_one(clip, tmp_path):
    source = {"use": "cprtrack.sources:open_source"}
    assert cprtrack.track(clip, tmp_path / "out.csv", source=source, **all_my_own()).frames == 120
    with pytest.raises(cprtrack.InputError, match="cannot follow"):
        cprtrack.track(clip, tmp_path / "part.csv", source=source, end_s=1, **all_my_own())
    with pytest.raises(cprtrack.InputError, match="use track or prepare"):
        cprtrack.live(open_source(clip))


def test_stages_that_need_no_model_get_none(clip, tmp_path, no_learning):
    done = cprtrack.track(clip, tmp_path / "out.csv", writers=[{"use": "overlay"}], **all_my_own())
    assert done.rows == {"tracked": 120} and done.model is None
    assert list(rows(done.output)[0])[-1] == "width"
    assert "model" not in json.loads((tmp_path / "out.json").read_text())


def test_a_network_that_reads_colour_is_tracked_with_its_own_points(tmp_path, no_learning):
    frames = np.full((30, 120, 200, 3), 150, np.uint8)
    for index, frame in enumerate(frames):
        cv2.ellipse(frame, (50 + 3 * index, 60), (30, 12), 0, 0, 360, (0, 180, 150), cv2.FILLED)  # same grey
    settings = {"detector": Silhouette(), "estimator": {"use": "as-detected", "width_to_length": 0.4}}
    cprtrack.track(frames, tmp_path / "out.csv", fps=30, **settings)
    written = rows(tmp_path / "out.csv")
    assert [float(row["x"]) for row in written] == pytest.approx(50 + 3 * np.arange(30), abs=1)
    assert {(row["status"], row["confidence"], row["length"]) for row in written} == {
        ("tracked", "0.600", "60.00")
    }
    assert {row["nose_confidence"] for row in written} == {"0.900"}
    assert cprtrack.report(tmp_path / "out.csv", tmp_path / "r.html")["by-animal"].distance[0] > 80


def test_a_refiners_points_have_its_own_names(clip, mouse_model, tmp_path):
    cprtrack.track(clip, tmp_path / "out.csv", model=mouse_model, refiner=Centre())
    first = rows(tmp_path / "out.csv")[0]
    assert first["centre_x"] == first["x"] and "snout_x" not in first


def test_points_without_names_are_refused(clip, mouse_model, tmp_path):
    nameless = Centre()
    nameless.point_names = ()
    with pytest.raises(cprtrack.InputError, match="needs their `point_names`"):
        cprtrack.track(clip, tmp_path / "out.csv", model=mouse_model, refiner=nameless)
    assert not (tmp_path / "out.csv").exists()


def test_check_draws_what_the_objects_find(clip, tmp_path, no_learning):
    class Counting(DarkestSpot):
        frames = frozenset()

        def detect(self, frame):
            self.frames |= {frame.index}
            return super().detect(frame)

    detector = Counting()
    cprtrack.check(clip, tmp_path / "check.png", **all_my_own() | {"detector": detector})
    assert len(detector.frames) > 1 and cv2.imread(str(tmp_path / "check.png")).std() > 0


@pytest.mark.slow
def test_a_batch_takes_objects(clip, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(clip, tmp_path / "in")
    for expected in ("done", "skipped"):
        (outcome,) = cprtrack.batch(tmp_path / "in", tmp_path / "out", **all_my_own())
        assert (outcome.outcome, outcome.frames) == (expected, 120)


def test_a_batch_says_when_an_object_cannot_reach_its_workers(clip, tmp_path):
    class Local(DarkestSpot):
        pass

    with pytest.raises(cprtrack.InputError, match="the detector cannot be copied"):
        cprtrack.batch(clip.parent, tmp_path / "out", detector=Local())


def test_live_takes_objects_and_says_what_the_selector_lacks(clip, tmp_path, no_learning, caplog):
    writer = Collector()
    done = cprtrack.live(clip, tmp_path / "out.csv", refiner=Centre(), writers=[writer], **all_my_own())
    assert done.rows["tracked"] > 60 and "centre_x" in rows(done.output)[0]
    assert writer.frames == list(range(120)) and writer.finished
    assert "BestScore has no velocities()" in caplog.text
    with pytest.raises(cprtrack.InputError, match="cannot predict ahead"):
        cprtrack.live(clip, lead_s=0.1, **all_my_own())


@pytest.mark.slow
def test_live_predicts_ahead_with_any_selector_that_has_velocities(clip, mouse_model):
    class Rightwards(BestScore):
        def velocities(self):
            return np.array([[100.0, 0, 0]])

    updates = []
    cprtrack.live(clip, model=mouse_model, selector=Rightwards(), lead_s=1, on_frame=updates.append)
    leads = [update.ahead[0, 0] - update.poses.poses[0, 0] for update in updates]
    assert 100 <= np.nanmedian(leads) < 150


@pytest.mark.slow
@pytest.mark.parametrize("has_model", [False, True])
def test_live_keeps_a_networks_own_points(has_model, clip, mouse_model, tmp_path):
    estimator = {"use": "as-detected", "width_to_length": 0.4}
    model = mouse_model if has_model else None
    done = cprtrack.live(clip, tmp_path / "out.csv", detector=Silhouette(), estimator=estimator, model=model)
    assert done.rows["tracked"] > 60 and "nose_x" in rows(done.output)[0]


def test_a_writer_that_fails_leaves_no_live_trigger_on(clip):
    class Broken(Collector):
        def write(self, poses):
            time.sleep(0.2)  # so that more frames wait for their rows
            raise RuntimeError

    events = []
    zones = ["all=rectangle:0,0,400,300"]
    with pytest.raises(RuntimeError):
        cprtrack.live(clip, zones=zones, on_zone=events.append, writers=[Broken()], **all_my_own())
    assert [event.kind for event in events] == ["enter", "lost"]


def test_live_refuses_a_selector_that_holds_frames_back(clip):
    class Slow(BestScore):
        def select(self, candidates):
            return []

    with pytest.raises(cprtrack.InputError, match="each frame at once"):
        cprtrack.live(clip, **all_my_own() | {"selector": Slow()})


@pytest.mark.parametrize("name", ["track", "prepare", "check", "batch", "live"])
def test_help_lists_every_setting(name):
    text = getattr(cprtrack, name).__doc__
    listed = {word.strip() for line in text.splitlines() for word in line.partition(":")[0].split(",")}
    assert set(Recipe.__struct_fields__) - listed == {"format_version"}
