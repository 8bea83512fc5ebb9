"""The built-in pass, on made-up streams whose mistakes are known."""

from dataclasses import replace

import numpy as np
import pytest

from cprtrack.imaging.looks import ACROSS_HALF_WIDTHS, SECTIONS
from cprtrack.passes.whole_video import stage
from cprtrack.passes.whole_video.stage import WholeVideo
from cprtrack.pose.algebra import as_complex
from cprtrack.pose.bodies import turned_round
from cprtrack.pose.reach import reach_lengths
from cprtrack.records import Poses, Status

FPS = 30
LENGTH_PX = 40
GRID = (SECTIONS, len(ACROSS_HALF_WIDTHS))


def circling(animals, seconds, markings=6.0):
    """Each animal circles by itself, and has a dark head. `markings` is how far their greys differ."""
    rng = np.random.default_rng(0)
    coats = np.linspace(50, 110, SECTIONS)[:, None] + markings * rng.standard_normal((animals, *GRID))
    coats[..., [0, -1]] = 200  # the floor
    video = []
    for frame in range(seconds * FPS):
        phase = frame / FPS + np.arange(animals)
        place = 300 * np.arange(animals) + 80 * np.exp(1j * phase)
        poses = np.tile([0, 0, 0, np.log(LENGTH_PX), -1], (animals, 1))
        poses[:, :3] = np.transpose([place.real, place.imag, phase + np.pi / 2])
        looks = (coats + 5 * rng.standard_normal(coats.shape)).astype(np.uint8)
        status = np.full(animals, Status.TRACKED)
        video.append(Poses(frame, frame / FPS, poses, status, np.ones(animals), looks=looks))
    return video


def exchanged(video, start, order, pause_s=0):
    """From `start` on, the tracks are on other animals, perhaps after a pause in the recording."""
    later = [
        replace(poses.of_rows(np.array(order)), time_s=poses.time_s + pause_s) for poses in video[start:]
    ]
    return video[:start] + later


def revised(video, arenas=None, opposite_points=()):
    arenas = np.ones(len(video[0].poses), int) if arenas is None else np.array(arenas)
    return list(WholeVideo(arenas, opposite_points).revise(video))


def places(video):
    return as_complex(np.array([poses.poses for poses in video]))


def events_of(video):
    return [event for poses in video for event in poses.events]


def test_a_right_stream_stays_as_it_is_and_is_sure():
    truth = circling(3, 10)
    result = revised(truth)
    assert np.array_equal(places(result), places(truth))
    assert min(poses.identity_confidence.min() for poses in result) > 0.99
    assert not events_of(result)


def test_looks_tell_who_is_who_after_a_long_pause():
    truth = circling(4, 20)
    result = revised(exchanged(truth, 200, [2, 0, 3, 1], pause_s=600))
    assert np.array_equal(places(result), places(truth))
    assert result[-1].identity_confidence.min() > 0.95


def test_motion_mends_an_exchange_of_animals_that_look_alike():
    truth = circling(3, 10, markings=0)
    assert np.array_equal(places(revised(exchanged(truth, 100, [1, 0, 2]))), places(truth))


def test_it_says_so_where_nothing_can_tell_and_names_the_frame():
    result = revised(exchanged(circling(2, 20, markings=0), 200, [1, 0], pause_s=600))
    assert result[199].identity_confidence.min() > 0.95
    assert result[-1].identity_confidence.max() < 0.75
    (event,) = events_of(result)
    assert (event.kind, event.animals, event.frame) == ("identity", (0, 1), 200)
    assert event.at_stake_s > 1


def test_a_stretch_that_faces_backwards_is_turned_round_with_its_points():
    truth = [replace(poses, points=np.arange(18.0).reshape(2, 3, 3)) for poses in circling(2, 10)]
    stream = [poses.of_rows(np.arange(2)) for poses in truth]
    for poses in stream[100:220]:
        poses.poses[1] = turned_round(poses.poses[1])
        poses.looks[1] = poses.looks[1, ::-1, ::-1]
        poses.points[1] = poses.points[1, ::-1]
    result = revised(stream, opposite_points=(2, None, 0))
    assert min(np.cos(a.poses[1, 2] - b.poses[1, 2]) for a, b in zip(result, truth, strict=True)) > 0.99
    assert np.array_equal(result[150].points[1, ::2], truth[150].points[1, ::2])
    assert np.isnan(result[150].points[1, 1]).all()  # it was placed on the wrong end


def test_identities_carry_from_chapter_to_chapter(monkeypatch):
    monkeypatch.setattr(stage, "CHAPTER_PAGES", 12)
    truth = stream = circling(3, 60)
    for start in range(250, len(truth), 300):
        stream = exchanged(stream, start, [1, 2, 0], pause_s=100)
    assert np.array_equal(places(revised(stream)), places(truth))


def test_no_animal_takes_a_row_of_another_arena():
    stream = exchanged(circling(4, 10), 150, [2, 3, 0, 1], pause_s=100)
    result = revised(stream, arenas=[1, 1, 2, 2])
    assert set(places(result)[-1, :2]) == set(places(stream)[-1, :2])


@pytest.mark.parametrize("seed", range(5))
def test_whatever_the_stream_does_no_row_is_invented_or_used_twice_and_none_jumps(seed):
    rng = np.random.default_rng(seed)
    stream = circling(5, 6)
    for start in rng.integers(len(stream), size=6):
        stream = exchanged(stream, start, rng.permutation(5))
    for index, poses in enumerate(stream):
        poses.poses[rng.random(5) < 0.02, :2] += rng.normal(0, 500, 2)
        stream[index] = poses.without(rng.random(5) < 0.1)

    result = places(revised(stream))
    for own, given in zip(result, places(stream), strict=True):
        found = own[np.isfinite(own)]
        assert len(set(found)) == len(found) and set(found) <= set(given)
    for path in result.T:
        frames = np.flatnonzero(np.isfinite(path))
        assert (np.abs(np.diff(path[frames])) <= LENGTH_PX * reach_lengths(np.diff(frames) / FPS)).all()
    assert np.isfinite(result).mean() > 0.8


@pytest.mark.parametrize("frames", [1, 40])
def test_a_video_with_no_animal_stays_empty(frames):
    stream = [poses.without(np.ones(2, bool)) for poses in circling(2, 2)[:frames]]
    assert [poses.status.tolist() for poses in revised(stream)] == [[Status.ABSENT] * 2] * frames


def test_poses_with_no_looks_are_joined_by_motion():
    truth = [replace(poses, looks=None) for poses in circling(2, 5)]
    assert np.array_equal(places(revised(exchanged(truth, 70, [1, 0]))), places(truth))
