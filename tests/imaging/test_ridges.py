import cv2
import numpy as np

from cprtrack.imaging.patches import cut
from cprtrack.imaging.ridges import follow_ridges
from cprtrack.pose.algebra import as_complex, as_points
from cprtrack.records import Frame

LENGTH_PX = 60
POSE = np.array([[100, 100, 0, np.log(LENGTH_PX), np.log(0.1), 0, 0]])


def midline(snout, backwards, turn):
    """61 places from the snout. The head is straight, and the rest turns by so many radians."""
    turns = np.interp(np.arange(LENGTH_PX), (LENGTH_PX / 3, LENGTH_PX), (0, turn))
    return snout + np.append(0, np.cumsum(backwards * np.exp(1j * turns)))


def followed(true_line, guess, is_alone=True):
    """The seven points that `guess` becomes, on a picture of a larva whose tail fades."""
    image = np.random.default_rng(0).normal(200, 2, (200, 200)).astype(np.uint8)
    for index, place in reversed(list(enumerate(true_line))):
        centre = (round(16 * place.real), round(16 * place.imag))
        grey = np.interp(index, (15, 25, 60), (40, 130, 180))
        cv2.circle(image, centre, 40 if index < 18 else 16, grey, cv2.FILLED, cv2.LINE_AA, shift=4)
    patches = cut(Frame(0, 0.0, image), as_points(guess[3:4]), LENGTH_PX)
    points = as_points(guess)[None].copy()
    follow_ridges(patches.images, patches.placement, POSE, np.array([is_alone]), points)
    return as_complex(points[0])


def test_a_straight_guess_follows_a_deep_bend():
    curled = midline(130 + 100j, -1, turn=3.0)
    found = followed(curled, midline(130 + 100j, -1, turn=0)[::10])
    assert np.abs(found - curled[::10]).max() < 4


def test_a_guess_whose_tail_lies_ahead_of_the_head_is_turned_round():
    truth = midline(110 + 100j, -1, turn=0.5)
    found = followed(truth, midline(90 + 100j, 1, turn=0)[::10])
    assert np.abs(found - truth[::10]).max() < 4


def test_a_right_guess_stays_and_so_does_one_that_touches_another_fish():
    truth = midline(130 + 100j, -1, turn=2.0)
    assert np.array_equal(followed(truth, truth[::10]), truth[::10])
    straight = midline(130 + 100j, -1, turn=0)[::10]
    assert np.array_equal(followed(truth, straight, is_alone=False), straight)


def test_no_ridge_is_followed_beyond_the_frame():
    truth = midline(100 + 202j, -1j, turn=2.5)  # its snout is cut off by the lower edge
    found = followed(truth, midline(100 + 202j, -1j, turn=0)[::10])
    assert found[1:].imag.max() < 200
