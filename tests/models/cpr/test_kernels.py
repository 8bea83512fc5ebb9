import numpy as np
import pytest
from cpr_support import bins_of, for_each_body, random_cascade, random_poses, smooth_image

from cprtrack.imaging.patches import unplaced
from cprtrack.pose.algebra import LOG_ASPECT, as_complex, axis, compose
from cprtrack.pose.bodies import NO_COLUMN


def reference_pixels(image, body, pose, points):
    greys = []
    for part_index, forward, rightward in points:
        part = body.parts[int(part_index)]
        joint = part.joint
        if part.shift_column != NO_COLUMN:
            joint = complex(pose[part.shift_column], pose[part.shift_column + 1])
        from_joint = complex(forward, rightward * np.exp(pose[LOG_ASPECT]))
        if part.bend_column != NO_COLUMN:
            from_joint *= np.exp(1j * pose[part.bend_column])
        place = as_complex(pose) + axis(pose) * (joint + from_joint)
        row, column = np.rint([place.imag, place.real]).clip(0, len(image) - 1).astype(int)
        greys.append(image[row, column])
    return np.array(greys, int)


def reference_run(cascade, image, pose):
    for phase, pairs in enumerate(cascade.pairs):
        pixels = reference_pixels(image, cascade.body, pose, cascade.points[phase])
        differences = pixels[pairs[..., 0]] - pixels[pairs[..., 1]]
        bins = bins_of(differences > cascade.thresholds[phase])
        steps = cascade.leaves[phase, np.arange(len(bins)), :, bins]
        pose = compose(pose, steps.sum(axis=0))
    return pose


@for_each_body
@pytest.mark.parametrize("scatter_px", [8, 80], ids=["inside", "across the edge"])
def test_the_cascade_agrees_with_numpy(body, scatter_px):
    rng = np.random.default_rng(0)
    image = smooth_image(rng)
    cascade = random_cascade(body, rng)
    poses = random_poses(body, rng, 53, scatter_px)
    found = cascade.run(unplaced(image[None]), poses[None])[0]
    expected = np.array([reference_run(cascade, image, pose.astype(float)) for pose in poses])
    assert np.mean(body.distance(expected, found) < 0.02) > 0.95  # a point may round to the next pixel
