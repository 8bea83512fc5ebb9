import json

import cv2
import numpy as np
import pytest
from labels_support import POINTS, assert_are_the_two_images

from cprtrack.errors import InputError
from cprtrack.labels.files import read_labels


def coco_dataset():
    return {
        "images": [{"id": 0, "file_name": "a.png"}, {"id": 1, "file_name": "b.png"}],
        "categories": [
            {"id": 1, "name": "mouse", "keypoints": ["snout", "tailbase"]},
            {"id": 2, "name": "unused", "keypoints": ["corner"]},
        ],
        "annotations": [
            {"id": 0, "image_id": 0, "category_id": 1, "keypoints": [10.5, 20, 2, 40, 20.25, 2]},
            {"id": 1, "image_id": 1, "category_id": 1, "keypoints": [30, 5, 2, 30, 45, 2]},
        ],
    }


def test_images_beside_the_file_are_read_and_an_unused_skeleton_is_ignored(save):
    path = save(json.dumps(coco_dataset()), "labels.json")
    assert_are_the_two_images(read_labels(path))


@pytest.mark.parametrize("images", ["images", "images/train2017", "train2017"])
def test_images_are_found_in_cocos_usual_layouts(tmp_path, images):
    for folder, greys in ((images, (10, 20)), ("val2017", (99, 99))):
        (tmp_path / folder).mkdir(parents=True)
        for name, grey in zip("ab", greys, strict=True):
            cv2.imwrite(str(tmp_path / folder / f"{name}.png"), np.full((50, 60), grey, np.uint8))
    (tmp_path / "annotations").mkdir()
    path = tmp_path / "annotations/keypoints_train2017.json"
    path.write_text(json.dumps(coco_dataset()))
    stills = read_labels(path).stills
    assert [still.points.tolist() for still in stills] == POINTS
    assert [still.image()[0, 0] for still in stills] == [10, 20]


def test_coco_predictions_are_no_labels(save):
    dataset = coco_dataset()
    dataset["annotations"][0]["score"] = 0.9
    (still,) = read_labels(save(json.dumps(dataset), "mixed.json")).stills
    assert still.points.tolist() == POINTS[1]
    dataset["annotations"][1]["score"] = 0.8
    for predictions in (dataset, dataset["annotations"]):
        with pytest.raises(InputError, match="predictions"):
            read_labels(save(json.dumps(predictions), "results.json"))
