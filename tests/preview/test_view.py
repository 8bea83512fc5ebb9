"""What the window draws, with no display."""

import numpy as np
import pytest

from cprtrack.imaging.arenas import named_shapes
from cprtrack.imaging.drawing import colour_of
from cprtrack.imaging.grids import to_pixels
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.preview.view import Painter, View
from cprtrack.records import Poses, Status

SIDE = 100  # of the shown picture


def view_of(step, centres, points=None):
    """A black picture with animals at `centres`. All places are given in the shown picture's pixels."""
    poses = np.zeros((len(centres), ELLIPSE.columns))
    poses[:, :2] = to_pixels(np.array(centres, float), step)
    poses[:, LOG_LENGTH] = np.log(20 * step)
    if points is not None:
        points = np.dstack([to_pixels(np.array(points, float), step), np.ones(np.shape(points)[:2])])
    status = np.where(np.isnan(poses[:, 0]), Status.ABSENT, Status.TRACKED)
    result = Poses(0, 0.0, poses, status, np.ones(len(poses)), points)
    return View(np.zeros((SIDE, SIDE), np.uint8), step, "", ELLIPSE, result, restarts=poses[:, None])


def painted_scene(step):
    left, top, right, bottom = to_pixels(np.array([10.0, 10.0, 80.0, 40.0]), step)
    painter = Painter(
        named_shapes([f"nest=rectangle:{left},{top},{right},{bottom}"]).items(), shows_restarts=True
    )
    for x in (20, 40, 60):
        view = view_of(step, [(x, 70)], points=[[(x + 10, 85)]])
        painter.extend_trails(view)
    return painter.paint(view, paused=False)


@pytest.mark.parametrize("step", [2, 4])
def test_zones_trails_poses_and_points_lie_on_the_same_pixels_in_a_shrunk_frame(step):
    whole = painted_scene(1)
    assert whole[:SIDE].any()
    np.testing.assert_array_equal(painted_scene(step), whole)


def test_a_trail_breaks_where_the_animal_was_absent():
    painter = Painter({})
    for x in (10, 30, np.nan, 50, 70, np.nan):
        view = view_of(1, [(x, 50)])
        painter.extend_trails(view)
    row = painter.paint(view, paused=False)[50]
    trail_columns = np.flatnonzero((row == colour_of(0)).all(axis=1))
    assert trail_columns.tolist() == [*range(10, 31), *range(50, 71)]


def test_the_animal_after_the_last_is_the_first():
    painter = Painter({}, chosen_animal=2)
    painter.paint(view_of(1, [(20, 20), (60, 60)]), paused=False)
    assert painter.chosen_animal == 0
