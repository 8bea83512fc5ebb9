"""A sample of a video file is even in time, and its cost is bounded."""

import numpy as np
import pytest
from sources_support import COUNT, FPS, encode, number

from cprtrack.sources import open_source, sampling
from cprtrack.sources.decoding import Decoder


@pytest.fixture
def decoded(monkeypatch):
    """Every frame that is decoded."""
    seen = []
    frames = Decoder.frames

    def counted_frames(decoder):
        for frame in frames(decoder):
            seen.append(frame)
            yield frame

    monkeypatch.setattr(Decoder, "frames", counted_frames)
    return seen


def allow_frames(monkeypatch, count):
    monkeypatch.setattr(sampling, "BUDGET_PIXELS", count * sampling.MIN_PIXELS_PER_FRAME)


def numbers(source, places, run=1):
    return [number(frame) for frame in source.sample(places, run)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.h264"])
def test_one_key_frame_is_enough_for_an_even_sample(tmp_path, name):
    source = open_source(encode(tmp_path / name, key_frame_interval=COUNT), fps=FPS)
    np.testing.assert_allclose(numbers(source, 4), [0, 15, 30, 45], atol=1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
@pytest.mark.parametrize("interval", [7, 11, 25])
def test_places_neither_crowd_nor_leave_a_gap(tmp_path, name, interval):
    sample = numbers(open_source(encode(tmp_path / name, key_frame_interval=interval)), 6)
    assert len(sample) == 6
    assert 4 <= np.diff(sample).min() <= np.diff(sample).max() < 20


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_plenty_of_key_frames_cost_one_frame_for_each_place(tmp_path, name, decoded):
    source = open_source(encode(tmp_path / name, key_frame_interval=4), fps=FPS)
    decoded.clear()
    assert len(numbers(source, 3)) == 3
    assert len(decoded) == 3


def test_the_budget_is_shared_between_the_key_frames(tmp_path, monkeypatch, decoded):
    allow_frames(monkeypatch, 16)
    source = open_source(encode(tmp_path / "a.mp4", key_frame_interval=30))
    decoded.clear()
    assert numbers(source, 6) == [0, 4, 8, 30, 34, 38]
    assert len(decoded) <= 16 + 6


def test_the_budget_holds_where_the_rate_varies(tmp_path, monkeypatch, decoded):
    allow_frames(monkeypatch, 10)
    times_ms = np.cumsum([0] + [10] * 50 + [1000] * 9)
    source = open_source(encode(tmp_path / "a.mp4", key_frame_interval=COUNT, times_ms=times_ms))
    decoded.clear()
    assert len(numbers(source, 4)) == 4
    assert len(decoded) <= 10 + 4


@pytest.mark.parametrize(("places", "run"), [(100, 1), (40, 3)])
def test_a_short_video_gives_each_frame_once(tmp_path, places, run):
    assert numbers(open_source(encode(tmp_path / "a.mp4")), places, run) == list(range(COUNT))


def test_runs_are_consecutive_and_within_the_span(tmp_path):
    source = open_source(encode(tmp_path / "a.mp4", key_frame_interval=COUNT), span=(0.8, 2))
    assert numbers(source, 3, run=2) == [20, 21, 30, 31, 40, 41]
