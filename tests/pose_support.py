"""Poses for the tests of `cprtrack.pose`."""

import numpy as np
import pytest

from cprtrack.pose.bodies import ELLIPSE, THREE_PART

for_each_body = pytest.mark.parametrize("body", [ELLIPSE, THREE_PART], ids=lambda body: body.name)


def random_poses(body, sets):
    """Poses (sets, 200, D) that face every way."""
    ranges = [50, 50, np.pi, 1, 1, 1, 1][: body.columns]
    return np.random.default_rng(0).uniform(-1, 1, (sets, 200, body.columns)) * ranges


def ellipses(*headings_deg):
    """Ellipses that differ only in their headings."""
    return np.array([[50, 50, np.radians(heading), 4, -1] for heading in headings_deg])
