import cv2
import numpy as np
import pytest

from cprtrack.imaging.patches import cut, unplaced
from cprtrack.models.cpr.cascade import Cascade
from cprtrack.models.cpr.ferns import PRIOR_SHARE, best_random_fern, boost_ferns
from cprtrack.models.cpr.kernels import read_pixels
from cprtrack.pose.algebra import as_complex, axis, compose
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, keypoint_body
from cprtrack.records import Frame

BODIES = pytest.mark.parametrize("body", [ELLIPSE, THREE_PART, keypoint_body(3)], ids=lambda body: body.name)


def smooth_image(rng, side=120):
    noise = cv2.GaussianBlur(rng.random((side, side)), (0, 0), 3)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def random_cascade(body, rng, phases=6, ferns=3, pool=12):
    points = rng.uniform(-0.8, 0.8, (phases, pool, 3))
    points[..., 0] = rng.integers(len(body.parts), size=(phases, pool))
    pairs, thresholds = rng.integers(pool, size=(phases, ferns, 5, 2)), rng.normal(0, 20, (phases, ferns, 5))
    leaves = rng.normal(0, 0.02, (phases, ferns, body.columns, 32))
    return Cascade(body, np.float32(points), np.uint16(pairs), np.float32(thresholds), np.float32(leaves))


def random_poses(body, rng, count, scatter=8):
    poses = rng.normal(0, 0.2, (count, body.columns))
    poses[:, :4] = rng.normal([60, 60, 0, 3.6], [scatter, scatter, 3, 0.1], (count, 4))
    return np.float32(poses)


def reference_pixels(image, body, pose, points):
    values = []
    for index, forward, rightward in points:
        part = body.parts[int(index)]
        joint = complex(*pose[part.shift_column :][:2]) if part.shift_column >= 0 else part.joint
        turn = np.exp(1j * pose[part.bend_column]) if part.bend_column >= 0 else 1
        place = as_complex(pose) + axis(pose) * (joint + turn * complex(forward, rightward * np.exp(pose[4])))
        values.append(image[tuple(np.rint([place.imag, place.real]).clip(0, len(image) - 1).astype(int))])
    return np.array(values, int)


def reference_run(cascade, image, pose):
    for points, pairs, thresholds, leaves in zip(
        cascade.points, cascade.pairs, cascade.thresholds, cascade.leaves, strict=True
    ):
        pixels = reference_pixels(image, cascade.body, pose, points)
        bins = (pixels[pairs[..., 0]] - pixels[pairs[..., 1]] > thresholds) @ [16, 8, 4, 2, 1]
        pose = compose(pose, leaves[np.arange(len(bins)), :, bins].sum(axis=0))
    return pose


def kernel_pixels(image, body, poses, points):
    patches, rows = unplaced(image[None].copy()), np.arange(len(poses))[None]
    return read_pixels(
        patches.images, patches.placement, np.float32(poses[None]), body.part_table, points[None], rows
    )


@BODIES
@pytest.mark.parametrize("scatter", [8, 80], ids=["inside", "across the edge"])
def test_the_cascade_agrees_with_numpy(body, scatter):
    rng = np.random.default_rng(0)
    image, cascade, poses = smooth_image(rng), random_cascade(body, rng), random_poses(body, rng, 53, scatter)
    found = cascade.run(unplaced(image[None]), poses[None])[0]
    expected = np.array([reference_run(cascade, image, pose.astype(float)) for pose in poses])
    assert np.mean(body.distance(expected, found) < 0.02) > 0.95  # a point may round to the next pixel


@BODIES
def test_features_are_weakly_invariant(body):
    rng = np.random.default_rng(1)
    image, poses, points = smooth_image(rng), random_poses(body, rng, 40), random_cascade(body, rng).points[0]
    quarter_turn = np.zeros(body.columns)
    quarter_turn[:3] = len(image) - 1, 0, np.pi / 2
    moved = kernel_pixels(np.rot90(image, -1), body, compose(quarter_turn, poses), points)
    assert np.mean(moved == kernel_pixels(image, body, poses, points)) > 0.99


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_a_senseless_pose_reads_inside_the_image(value):
    rng = np.random.default_rng(2)
    pixels = kernel_pixels(
        np.full((9, 9), 7, np.uint8), ELLIPSE, np.full((3, 5), value), random_cascade(ELLIPSE, rng).points[0]
    )
    assert (pixels == 7).all()


@pytest.mark.parametrize("centre", [(0, 0), (199, 50), (-500, 900), (100, 100)])
def test_patches_keep_their_place_at_the_edge(centre):
    ramp = np.tile(np.arange(200, dtype=np.uint8), (160, 1))
    patches = cut(Frame(0, 0, ramp), np.array([centre], float), 190)
    x, _, step = patches.placement[0]
    np.testing.assert_allclose(
        patches.images[0, 5], np.clip(x + step * np.arange(patches.images.shape[1]), 1, 196), atol=0.5
    )


def test_the_best_random_fern_agrees_with_numpy():
    rng = np.random.default_rng(3)
    pixels, targets = (
        rng.integers(256, size=(16, 500), dtype=np.uint8),
        np.float32(rng.normal(1, 1, (500, 3))),
    )
    features, thresholds = rng.integers(8, size=(6, 5)), np.float32(rng.uniform(-50, 50, (6, 5)))
    differences, prior, options = pixels[::2].astype(int) - pixels[1::2], PRIOR_SHARE * 500, []
    for fern in range(6):
        bins = [16, 8, 4, 2, 1] @ (differences[features[fern]] > thresholds[fern, :, None])
        for output, target in enumerate(targets.T):
            leaves = (np.bincount(bins, target, 32) + prior * target.mean()) / (
                np.bincount(bins, None, 32) + prior
            )
            options.append((np.sum((target - leaves[bins]) ** 2 - target**2), fern, output, leaves))
    _, fern, output, leaves = min(options, key=lambda option: option[0])
    found, found_leaves = best_random_fern(pixels, targets, features, thresholds)
    assert found == fern
    np.testing.assert_allclose(found_leaves, np.eye(3)[output, :, None] * leaves, atol=1e-4)


def test_a_boosted_fern_is_the_weighted_mean_of_its_bins():
    rng = np.random.default_rng(4)
    pixels, weights = (
        rng.integers(256, size=(640, 32), dtype=np.uint8),
        np.float32(rng.random((640, 2)) < 0.7),
    )
    targets, fitted = (
        np.float32(rng.normal(size=(640, 2)) + 3 * (pixels[:, [2]] > pixels[:, [18]])),
        np.zeros((2, 640), np.float32),
    )
    draws = np.array([[[[0, 16, sample] for sample in range(20)]] * 2])
    pairs, thresholds, leaves = boost_ferns(
        pixels, pixels.T.copy(), targets, weights, fitted, draws, 640, 0.5, 4.0, False
    )
    assert pairs[0, 0].tolist() == [2, 18]
    bins = (pixels[:, pairs[0, :, 0]].astype(int) - pixels[:, pairs[0, :, 1]] > thresholds[0]) @ [2, 1]
    for output in range(2):
        means = np.bincount(bins, (weights * targets)[:, output], 32) / (
            np.bincount(bins, weights[:, output], 32) + 4
        )
        np.testing.assert_allclose(leaves[0, output], 0.5 * means, atol=1e-4)
        np.testing.assert_allclose(fitted[output], leaves[0, output, bins])
