"""What a live run remembers, and how it learns from that."""

import threading
from types import SimpleNamespace

import av
import numpy as np
import pytest

from cprtrack.errors import InputError
from cprtrack.realtime.camera import _FrameSequence
from cprtrack.realtime.learner import Learner, RememberedFrames
from cprtrack.realtime.start import first_pipeline
from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources.common import with_own_memory
from cprtrack.tracking import job as job_module
from cprtrack.tracking.assembly import assemble
from cprtrack.tracking.job import Job
from cprtrack.tracking.settings import read_settings

SMALL = (200, 160)  # not the size of the frames that warm the stages up


def camera_frame(pixel_format):
    red = np.full((34, 50, 3), (30, 60, 220), np.uint8)
    picture = av.VideoFrame.from_ndarray(red, "bgr24").reformat(format=pixel_format)
    return _FrameSequence("camera").add(SimpleNamespace(picture=picture, arrived_at=0.0, pixel_aspect=1.0))


def test_a_camera_gives_views_of_its_chroma():
    frame = camera_frame("yuv420p")
    assert frame.read_chroma()[0].shape == (17, 25)
    assert np.shares_memory(frame.read_chroma()[0], frame.read_chroma()[0])


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuyv422", "nv12"])
def test_a_remembered_frame_has_chroma_of_its_own(pixel_format):
    frame = camera_frame(pixel_format)
    for kept, original in zip(with_own_memory(frame).chroma(), frame.chroma(), strict=True):
        assert np.array_equal(kept, original)
        assert not np.shares_memory(kept, original)


def test_a_remembered_grey_frame_has_no_chroma():
    assert with_own_memory(camera_frame("gray")).chroma() is None


def watched(scenario, **settings):
    """The job that a learner ends with, or None, and what it told. No frame comes while it learns."""
    job = Job("camera", RememberedFrames([]), read_settings(causal=True, **settings))
    first_pipeline(job)
    told = []
    learner = Learner(job, told.append)
    for frame in Simulation(scenario).frames():
        learner.see(frame)
        learner.join()
    return learner.learned.take(0), [message for message in told if not message.startswith("Waiting")]


def empty_arena():
    return Simulation(Scenario(seconds=1, size=SMALL, length_px=40, empty=1)).image(0)


@pytest.mark.slow
def test_with_no_animal_it_keeps_watching_and_asks_for_no_clicks():
    learned, (watching, *failures) = watched(Scenario(seconds=10.5, fps=10, size=SMALL, empty=1))
    assert learned is None
    assert "learn the animal" in watching
    assert len(failures) == 2
    assert all(message.startswith("Still watching") and "clicks" not in message for message in failures)


def test_the_empty_arena_is_held_against_the_camera_s_frames_alone(mouse_model):
    scenario = Scenario(seconds=2.2, size=SMALL, length_px=40)
    learned, _ = watched(scenario, model=mouse_model, empty_arena=empty_arena())
    assert learned.scene is not None


def test_an_empty_arena_of_another_size_is_refused_at_the_first_frame():
    with pytest.raises(InputError, match="is 200 x 160, and the video is 400 x 300"):
        watched(Scenario(seconds=0.1), empty_arena=empty_arena())


@pytest.mark.slow
def test_nothing_is_learned_on_the_thread_that_tracks(monkeypatch):
    threads = []
    survey = job_module.survey

    def noting_survey(source, hints):
        threads.append(threading.current_thread())
        return survey(source, hints)

    monkeypatch.setattr(job_module, "survey", noting_survey)
    learned, told = watched(Scenario("fish", seconds=5.2, size=SMALL, length_px=10), species="fish")
    assert told[-1] == "Learning what this fish looks like."
    assert "_learned" in vars(learned)
    assemble(learned)
    assert learned.positions_only
    assert len(threads) == 1 and threading.current_thread() not in threads
