"""A knock to the camera is measured, and nothing else is taken for one."""

import cv2
import numpy as np
import pytest

from cprtrack.imaging.registration import camera_motion

HEIGHT, WIDTH = 360, 480
PLAIN = np.full((HEIGHT, WIDTH), 180.0)
CORNERS = np.array([[0, 0, 1], [WIDTH, 0, 1], [0, HEIGHT, 1], [WIDTH, HEIGHT, 1]]).T


def texture(seed, grey):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(HEIGHT, WIDTH)), (0, 0), 3)
    return grey + 20 * noise / noise.std()


BEDDING = texture(0, 170)
BOX = cv2.GaussianBlur(cv2.rectangle(PLAIN.copy(), (60, 50), (420, 310), 60, 9), (0, 0), 1)


def motion_of(x, y, turn_deg=0, zoom=1):
    motion = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), turn_deg, zoom)
    motion[:, 2] += x, y
    return motion


def moved(picture, motion):
    return cv2.warpAffine(picture, motion, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)


def with_animal(floor, x, y, half_axes=(50, 22)):
    """A textured animal, this far from the centre."""
    body = cv2.ellipse(np.zeros_like(floor), (WIDTH // 2, HEIGHT // 2), half_axes, 20, 0, 360, 1, -1)
    cover = moved(body, motion_of(x, y))
    return floor * (1 - cover) + cover * moved(texture(1, 70), motion_of(x, y))


def with_clock(picture, text):
    return cv2.putText(np.uint8(picture), f"2020-02-20 {text}", (20, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 0, 2)


def measured(*pictures):
    rng = np.random.default_rng(2)
    noisy = [picture + rng.normal(0, 2, picture.shape) for picture in pictures]
    return camera_motion(*(picture.clip(0, 255).astype(np.uint8) for picture in noisy))


@pytest.mark.parametrize("floor", [BEDDING, BOX], ids=["bedding", "box"])
@pytest.mark.parametrize("knock", [(2, 0), (15, 4), (-40, 25), (10, -5, 9, 1.0), (0, 8, -6, 0.91)])
def test_a_knock_is_measured_despite_an_animal_a_clock_and_dimmer_light(floor, knock):
    motion = motion_of(*knock)
    before = with_clock(with_animal(floor, -80, 0), "11:20:00")
    after = with_clock(0.7 * moved(with_animal(floor, 60, 40), motion), "11:21:37")
    np.testing.assert_allclose(measured(before, after) @ CORNERS, motion @ CORNERS, atol=0.7)


def test_the_answer_is_in_pixels_of_a_large_picture():
    large = cv2.resize(BEDDING, None, fx=5, fy=5)
    motion = cv2.getRotationMatrix2D((500, 700), 4, 1.05)
    found = measured(large, cv2.warpAffine(large, motion, large.shape[::-1]))
    np.testing.assert_allclose(found, motion, atol=0.5)


@pytest.mark.parametrize("floor", [BEDDING, BOX, PLAIN], ids=["bedding", "box", "plain"])
@pytest.mark.parametrize("step", [3, 40])
def test_an_animal_that_fills_a_sixth_of_the_picture_is_no_knock(floor, step):
    before, after = (with_animal(floor, x, 0, half_axes=(135, 68)) for x in (0, step))
    assert measured(before, after) is None


def test_an_arm_is_no_knock():
    before, after = (cv2.line(PLAIN.copy(), (0, y), (400, y + 90), 60, 80) for y in (100, 115))
    assert measured(before, after) is None


def test_a_change_of_light_is_no_knock():
    assert measured(BEDDING, BEDDING * np.linspace(0.3, 1.1, WIDTH)) is None


def test_a_tremor_of_under_a_pixel_is_no_knock():
    assert measured(BEDDING, moved(BEDDING, motion_of(0.4, 0.3))) is None


def test_unrelated_or_blank_pictures_give_no_motion():
    assert measured(BEDDING, texture(5, 170)) is None
    assert measured(BEDDING, 0 * PLAIN) is None
    assert measured(PLAIN, PLAIN) is None


@pytest.mark.parametrize("shape", [(16, 16), (16, 1400), (16, 4000), (1001, 17)])
def test_any_size_is_taken(shape):
    first, second = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    assert camera_motion(first, second) is None
