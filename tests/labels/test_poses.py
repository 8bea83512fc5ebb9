import numpy as np

from cprtrack.labels.files import read_labels


def test_rows_of_one_image_become_the_poses_of_one_still(save):
    text = "Image,X,Y,heading_deg,length,width,head_bend_deg,tail_bend_deg\n"
    text += "a.png,5,6,90,40,8,0,-45\na.png,9,9,0,30,6,0,0\n"
    labels = read_labels(save(text, "poses.csv"))
    assert labels.body.name == "three-part"
    assert len(labels.stills) == 1
    np.testing.assert_allclose(
        labels.stills[0].poses[0], [5, 6, np.pi / 2, np.log(40), np.log(0.2), 0, -np.pi / 4]
    )
