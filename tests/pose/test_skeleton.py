import numpy as np
import pytest

from cprtrack.errors import InputError
from cprtrack.pose.skeleton import Skeleton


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
    assert skeleton.head == head
    assert skeleton.tail == tail
    assert skeleton.mirror_order().tolist() == mirror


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


def test_one_labelled_point_gives_no_pose():
    points = np.array([[[10.0, 0], [0, 0]], [[np.nan, np.nan], [3, 4]]])
    poses = Skeleton.named(("snout", "tailbase")).ellipses(points)
    assert np.isfinite(poses[0]).all()
    assert np.isnan(poses[1]).all()
