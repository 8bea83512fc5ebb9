import numpy as np

from cprtrack.pose.bodies import ELLIPSE
from cprtrack.selectors.heading import AS_CHOSEN, REVERSED, Headings, cheapest_paths


def extend(headings, heading):
    """Offer one still animal a single good candidate."""
    poses = np.array([[[50, 50, heading, np.log(40), -1]]], np.float32)
    scores = np.full((1, 1), 5, np.float32)
    return headings.extend(poses, scores, np.ones((1, 1)), np.array([0]), unseen_s=np.array([1 / 30]))


def test_one_reversed_frame_does_not_turn_the_path():
    headings = Headings(ELLIPSE, 1)
    origins = [extend(headings, heading).origins for heading in (0, 0, np.pi, 0)]
    path = cheapest_paths(np.array(origins), headings.costs)
    assert path[:, 0].tolist() == [AS_CHOSEN, AS_CHOSEN, REVERSED, AS_CHOSEN]


def test_a_flip_by_the_user_outlasts_the_next_frame():
    headings = Headings(ELLIPSE, 1)
    extend(headings, 0)
    headings.flip(0)
    extend(headings, 0)
    assert headings.likelier().tolist() == [REVERSED]
