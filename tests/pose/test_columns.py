import numpy as np
from pose_support import ellipses, for_each_body, random_poses

from cprtrack.pose.algebra import ANGLE
from cprtrack.pose.columns import from_columns, to_columns


@for_each_body
def test_poses_come_back_from_their_columns(body):
    (poses,) = random_poses(body, 1)
    np.testing.assert_allclose(from_columns(to_columns(poses)), poses, atol=1e-4)


def test_a_heading_that_rounds_to_minus_180_is_written_as_180():
    assert to_columns(ellipses(-179.999))[0, ANGLE] == 180
