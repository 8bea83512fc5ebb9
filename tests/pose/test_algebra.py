import numpy as np
import pytest

from cprtrack.errors import InputError
from cprtrack.pose.algebra import between, compose, inverse, to_body, to_image, wrap
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, three_part_from, turned_round
from cprtrack.pose.columns import from_columns, to_columns
from cprtrack.pose.compare import blend, densest, squared_distance
from cprtrack.pose.skeleton import Skeleton

SIGMAS = np.array(ELLIPSE.sigmas)


@pytest.fixture(params=[ELLIPSE, THREE_PART], ids=lambda body: body.name)
def body(request):
    return request.param


def random_poses(body, sets):
    return (
        np.random.default_rng(0).uniform(-1, 1, (sets, 200, body.columns))
        * [50, 50, np.pi, 1, 1, 1, 1][: body.columns]
    )


def ellipses(*degrees):
    return np.array([[50, 50, np.radians(angle), 4, -1] for angle in degrees])


def test_poses_form_a_group(body):
    a, b, c = random_poses(body, 3)
    np.testing.assert_allclose(compose(compose(a, b), c), compose(a, compose(b, c)), atol=1e-9)
    for same in (compose(a, 0 * a), compose(0 * a, a)):
        np.testing.assert_allclose(same, a, atol=1e-9)
    for identity in (compose(a, inverse(a)), compose(inverse(a), a)):
        np.testing.assert_allclose(identity, 0, atol=1e-9)
    np.testing.assert_allclose(between(a, b), compose(inverse(a), b), atol=1e-9)


def test_distance_depends_only_on_the_relative_pose(body):
    a, b, shift = random_poses(body, 3)
    np.testing.assert_allclose(body.distance(compose(shift, a), compose(shift, b)), body.distance(a, b))


def test_compiled_distance_agrees(body):
    a, b = random_poses(body, 2)[:, 0]
    assert squared_distance(np.array([a, b]), 0, 1, np.array(body.sigmas)) == pytest.approx(
        body.distance(a, b) ** 2
    )


def test_points_and_columns_come_back(body):
    poses, points = random_poses(body, 1)[0], np.random.default_rng(1).normal(size=(200, 3, 2))
    np.testing.assert_allclose(to_body(poses, to_image(poses, points)), points, atol=1e-9)
    np.testing.assert_allclose(from_columns(to_columns(poses)), poses, atol=1e-4)


def test_three_parts_and_their_joints_say_the_same():
    poses = random_poses(THREE_PART, 1)[0]
    np.testing.assert_allclose(
        three_part_from(THREE_PART.midline(poses), np.exp(poses[:, 4])), poses, atol=1e-9
    )
    np.testing.assert_allclose(
        THREE_PART.midline(turned_round(poses)), THREE_PART.midline(poses)[:, ::-1], atol=1e-9
    )


def test_the_seam_at_180_degrees_is_no_gap():
    assert wrap(-np.pi) == np.pi
    assert ELLIPSE.distance(*ellipses(179, -179)) == pytest.approx(ELLIPSE.distance(*ellipses(-1, 1)))
    assert abs(blend(ellipses(179, -179), np.zeros(2), 0, SIGMAS)[2]) == pytest.approx(np.pi, abs=1e-3)
    assert densest(ellipses(0, 3, 179, -179, 180)[None], SIGMAS)[0] == 4
    assert to_columns(ellipses(-179.999))[0, 2] == 180


def test_sigmas_from_redundant_labels_put_two_labellers_one_apart(body):
    first, spread = random_poses(body, 1)[0], np.linspace(0.02, 0.1, body.columns)
    second = compose(first, np.random.default_rng(2).normal(size=first.shape) * spread)
    measured = body.with_sigmas_from(first, second)
    np.testing.assert_allclose(measured.sigmas, spread, rtol=0.2)
    assert np.mean(measured.distance(first, second) ** 2) == pytest.approx(1)


@pytest.mark.parametrize(
    ("names", "head", "tail", "mirror"),
    [
        ("snout leftear rightear tailbase", (0,), (3,), [0, 2, 1, 3]),
        ("Tail_Base Ear_L Nose Ear_R tail_tip", (2,), (0,), [0, 3, 2, 1, 4]),
        ("head abdomen forelegL4 forelegR4", (0,), (1,), [0, 1, 3, 2]),
        ("Lear Rear rump", (0, 1), (2,), [1, 0, 2]),
        ("right_pupil left_pupil chin", (0, 1), (2,), [1, 0, 2]),
    ],
)
def test_names_give_the_axis_and_the_mirror(names, head, tail, mirror):
    skeleton = Skeleton.named(tuple(names.split()))
    assert (skeleton.head, skeleton.tail, skeleton.mirror_order().tolist()) == (head, tail, mirror)


def test_unknown_names_need_an_axis():
    with pytest.raises(InputError, match="--axis"):
        Skeleton.named(("a", "b", "c"))
    assert Skeleton.named(("a", "b", "c"), ("A+b", "c")).head == (0, 1)


def test_an_unlabelled_end_is_placed_from_the_other_points():
    whole = np.array([[10.0, 0], [7, -2], [7, 2], [0, 0]])
    points = np.array([whole, whole * 2 + 5])
    points[1, 0] = np.nan
    poses = Skeleton.named(("snout", "leftear", "rightear", "tailbase")).ellipses(points)
    np.testing.assert_allclose(poses[1], [15, 5, 0, np.log(20), 0], atol=1e-9)
