import numpy as np
import pytest
from labels_support import POINTS, assert_are_the_two_images

from cprtrack.labels.files import read_labels


def test_labels_of_images_are_read_and_an_unused_skeleton_is_ignored(image_folder):
    sleap_io = pytest.importorskip("sleap_io")
    skeleton = sleap_io.Skeleton(["snout", "tailbase"])
    video = sleap_io.load_video([str(image_folder / "a.png"), str(image_folder / "b.png")])
    frames = []
    for index, (points,) in enumerate(POINTS):
        instance = sleap_io.Instance.from_numpy(np.array(points), skeleton)
        frames.append(sleap_io.LabeledFrame(video, index, [instance]))
    path = image_folder / "labels.slp"
    sleap_io.save_slp(sleap_io.Labels(frames, skeletons=[sleap_io.Skeleton(["unused"]), skeleton]), str(path))
    assert_are_the_two_images(read_labels(path))
