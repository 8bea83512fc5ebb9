import numpy as np
import pytest

from cprtrack.pose.bodies import ELLIPSE, THREE_PART
from cprtrack.webapp.handles import NAMES, handles_of, poses_of


@pytest.mark.parametrize("body", [ELLIPSE, THREE_PART], ids=lambda body: body.name)
def test_a_pose_comes_back_from_its_handles(body):
    bent_pose = [30, 40, 0.7, np.log(50), np.log(0.3), 0.2, -0.4]
    poses = np.array([bent_pose[: body.columns]])
    handles = handles_of(body, poses)
    assert handles.shape == (1, len(NAMES[body.name]), 2)
    np.testing.assert_allclose(poses_of(body, handles), poses)
