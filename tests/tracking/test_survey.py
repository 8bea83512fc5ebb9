"""The look at a video finds its animal whatever that looks like, or says that it cannot."""

import numpy as np
import pytest
from drawn_support import (
    DARK,
    FPS,
    FRAMES,
    GREY,
    LENGTH_PX,
    LIGHT,
    ORANGE,
    WIDTH,
    animal,
    clock,
    floor,
    glove,
    video,
    walk,
)

import cprtrack
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking.job import open_job

PATH = walk()
LEFT_PATH = walk(centre=(60, 90), radii=(35, 60))
RIGHT_PATH = walk(centre=(180, 90), radii=(35, 60))[::-1]


def job_of(images, **settings):
    return open_job(images, fps=FPS, **settings)


def assert_finds_only(path, job):
    """The detector gives one blob on the path, and none where that is NaN."""
    detector = BackgroundDetector(job.required_scene)
    is_right = []
    for frame, place in zip(job.source.frames(), path[:, :2], strict=True):
        positions = detector.detect(frame).positions
        is_near = np.linalg.norm(positions - place, axis=1) < LENGTH_PX / 6
        is_right.append(is_near.tolist() == ([] if np.isnan(place).any() else [True]))
    assert np.mean(is_right) > 0.95
    assert job.scene.length_px == pytest.approx(LENGTH_PX, rel=0.2)


@pytest.mark.parametrize("coat", [DARK, LIGHT, ORANGE], ids=["dark", "light", "only its colour differs"])
def test_an_animal_of_any_coat_is_found(coat):
    job = job_of(video(floor(), animal(PATH, coat)))
    assert_finds_only(PATH, job)
    assert job.concerns == []
    assert (job.view is not None) == (coat == ORANGE)


def test_a_grey_animal_is_found_on_both_halves_of_a_black_and_white_floor():
    background = floor(LIGHT)
    background[:, : WIDTH // 2] = DARK
    assert_finds_only(PATH, job_of(video(background, animal(PATH, GREY))))


def test_an_animal_that_mostly_rests_is_not_taken_for_floor():
    path = np.concatenate([PATH[[0] * (FRAMES - 16)], walk(laps=0.6, frames=16)])
    assert_finds_only(path, job_of(video(floor(), animal(path, DARK))))


def test_an_animal_that_is_seldom_seen_is_found():
    path = np.full_like(PATH, np.nan)
    path[30:46] = walk(laps=0.6, frames=16)
    assert_finds_only(path, job_of(video(floor(), animal(path, DARK))))


@pytest.mark.parametrize("light", [False, True])
def test_a_sitting_mouse_is_measured_without_its_tail(light):
    scene = open_job(Simulation(Scenario(seed=4, light_animals=light, sitting=0.8))).scene
    assert scene.length_px == pytest.approx(60, rel=0.2)
    assert scene.width_px == pytest.approx(24, rel=0.2)


@pytest.mark.parametrize("things", [(), (clock,), (glove,)], ids=["empty", "clock", "glove"])
def test_a_video_with_no_animal_is_refused(things):
    with pytest.raises(cprtrack.InputError, match=r"cannot tell what the animal is.*--clicks"):
        cprtrack.prepare(video(floor(), *things), fps=FPS)


def test_a_clock_does_not_distract_from_the_animal():
    path = walk(centre=(120, 105), radii=(85, 45))
    assert_finds_only(path, job_of(video(floor(), clock, animal(path, DARK))))


@pytest.mark.parametrize("path", [LEFT_PATH, RIGHT_PATH], ids=["the dark one", "the light one"])
def test_clicks_choose_between_two_different_things_that_move(path):
    images = video(floor(), animal(LEFT_PATH, DARK), animal(RIGHT_PATH, LIGHT))
    clicks = [(frame, *path[frame, :2]) for frame in range(3, FRAMES, 17)]
    assert_finds_only(path, job_of(images, clicks=clicks))


def test_without_clicks_two_different_things_are_not_passed_off_as_one_animal():
    job = job_of(video(floor(), animal(LEFT_PATH, DARK), animal(RIGHT_PATH, LIGHT)))
    assert job.scene is None or job.concerns


def test_a_picture_of_the_empty_arena_finds_an_animal_that_never_moves():
    path = PATH[[10] * FRAMES]
    images = video(floor(), animal(path, DARK))
    assert_finds_only(path, job_of(images, empty_arena=video(floor())[-1]))


@pytest.mark.slow
def test_animals_are_counted_and_more_than_were_asked_for_are_a_concern():
    images = video(floor(), animal(LEFT_PATH, DARK), animal(RIGHT_PATH, DARK))
    assert job_of(images, animals="auto").animals == 2
    for animals, concern_count in ((1, 1), (2, 0)):
        job = job_of(images, animals=animals)
        assert job.scene.animals == 2
        assert ["--animals" in concern for concern in job.concerns] == [True] * concern_count
