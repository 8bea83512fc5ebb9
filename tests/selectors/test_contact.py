"""What keeps two poses off one animal."""

import numpy as np
import pytest

from cprtrack.imaging.patches import cut, paint_out
from cprtrack.models.cpr.keypoint_kernels import hold_to_poses
from cprtrack.records import Frame
from cprtrack.selectors.neighbours import doubt_doubles


def fish(x, y, heading=0.0):
    return [x, y, heading, np.log(60), np.log(0.1), 0, 0]


@pytest.mark.parametrize(
    ("other", "is_doubted"),
    [(fish(101, 100), True), (fish(100, 100, np.pi), False), (fish(100, 100, 1.0), False)],
    ids=["same body", "head to tail", "crossing"],
)
def test_poses_that_coincide_lose_their_confidence(other, is_doubted):
    poses = np.array([[fish(100, 100)], [other]], np.float32)
    scores = np.full((2, 2), 4.0)
    support = np.full(2, 5.0)
    doubt_doubles(np.array([[0, 1]]), poses, np.zeros(2, int), scores, support)
    assert (scores < 0).all() == (support == 0).all() == is_doubted


def test_a_midline_that_slid_onto_a_neighbour_goes_back():
    points = np.ones((3, 7, 3))
    points[..., 0] = np.linspace(130, 70, 7)
    points[..., 1] = [[108], [102], [108]]
    hold_to_poses(np.array([fish(100, 100)] * 3), np.array([True, True, False]), points)
    assert points[:, 0].tolist() == [[130, 100, 0.5], [130, 102, 1], [130, 108, 1]]


def test_a_body_is_painted_out_and_its_neighbour_stays():
    image = np.full((200, 200), 200, np.uint8)
    image[[98, 99, 100, 101, 110], 70:130] = 30
    patches = cut(Frame(0, 0.0, image), np.array([[100.0, 100]]), 60)
    paint_out(patches, np.array([[[130.0, 100], [70, 100]]]), np.array([6.0]))
    assert np.count_nonzero(patches.images != 200) == 60
    assert image[100, 100] == 30
