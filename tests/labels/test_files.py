import json

import cv2
import numpy as np
import pytest

from cprtrack.errors import InputError
from cprtrack.labels.files import read_labels
from cprtrack.training.examples import from_labels

CLEAN = """scorer,me,me,me,me
bodyparts,snout,snout,tailbase,tailbase
coords,x,y,x,y
labeled-data/007/a.png,10.5,20,40,20.25
labeled-data/007/b.png,30,5,30,45
"""
POINTS = [[[[10.5, 20], [40, 20.25]]], [[[30, 5], [30, 45]]]]
GROUP = """scorer,,,me,me,me,me,me,me,me,me,me,me
individuals,,,m1,m1,m1,m1,m2,m2,m2,m2,single,single
bodyparts,,,snout,snout,tailbase,tailbase,snout,snout,tailbase,tailbase,corner,corner
coords,,,x,y,x,y,x,y,x,y,x,y
labeled-data,7,a.png,10.5,20,40,20.25,,,,,1,1
labeled-data,7,b.png,,,,,30,5,30,45,1,1
"""


@pytest.fixture
def save(tmp_path):
    folder = tmp_path / "labeled-data" / "007"
    folder.mkdir(parents=True)
    for name in "ab":
        cv2.imwrite(str(folder / f"{name}.png"), np.full((50, 60), ord(name), np.uint8))

    def write(text, name="CollectedData_me.csv", encoding="utf-8"):
        (folder / name).write_bytes(text.encode(encoding))
        return folder / name

    return write


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (GROUP, "utf-8"),
        (CLEAN.replace("/", "\\").replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("Mäuse, Tag 1\n\n" + CLEAN.replace("\n", ",,\n,,,\n"), "cp1252"),
        (CLEAN.replace("coords,x,y", "Coords, X, Y").replace("bodyparts", "BODYPARTS"), "utf-8"),
    ],
)
def test_files_as_people_save_them(save, text, encoding):
    labels = read_labels(save(text, encoding=encoding))
    assert labels.names == ("snout", "tailbase")
    assert [still.points.tolist() for still in labels.stills] == POINTS
    assert [still.image()[0, 0] for still in labels.stills] == [ord("a"), ord("b")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accents_survive(save, encoding):
    assert (
        read_labels(save(CLEAN.replace("snout", "Schnäuzchen"), encoding=encoding)).names[0] == "Schnäuzchen"
    )


def test_projects_and_several_files_merge_by_name(save, tmp_path):
    first = save(CLEAN)
    save(
        CLEAN.replace("snout,snout,tailbase,tailbase", "TailBase,TailBase,snout,snout"),
        "CollectedData_you.csv",
    )
    stills = read_labels([tmp_path, first]).stills
    assert len(stills) == 4 and stills[2].points[0].tolist() == POINTS[0][0][::-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("b.png", "c.png"), "row 5: cannot find the image"),
        (CLEAN.replace("30,45", "30,450"), "row 5: the label at .30, 450. is far outside"),
        (CLEAN.replace("10.5", "10,5"), "row 4: .*decimal comma"),
        (CLEAN.replace("10.5", "ten"), "row 4, column 2"),
        (CLEAN.replace("10.5", ""), "row 4: .*only one of x and y"),
        (CLEAN[:-12], "row 5"),
        (CLEAN.replace("x,y,x,y", "x,y,likelihood,x"), "predictions"),
        ("", "not a table"),
    ],
)
def test_mistakes_name_the_file_and_row(save, text, message):
    with pytest.raises(InputError, match=rf"CollectedData_me\.csv.*{message}"):
        from_labels(read_labels(save(text)))


def test_another_skeleton_is_refused_and_a_point_past_the_edge_is_not(save):
    with pytest.raises(InputError, match=r"other\.csv, row 4: labels nose"):
        read_labels([save(CLEAN), save(CLEAN.replace("snout", "nose"), "other.csv")])
    assert len(from_labels(read_labels(save(CLEAN.replace("10.5", "-3")))).animals) == 2


def test_our_own_pose_labels(save):
    text = "Image,X,Y,heading_deg,length,width,head_bend_deg,tail_bend_deg\n"
    text += "a.png,5,6,90,40,8,0,-45\na.png,9,9,0,30,6,0,0\n"
    labels = read_labels(save(text, "poses.csv"))
    assert labels.body.name == "three-part" and len(labels.stills) == 1
    np.testing.assert_allclose(
        labels.stills[0].poses[0], [5, 6, np.pi / 2, np.log(40), np.log(0.2), 0, -np.pi / 4]
    )


def coco():
    return {
        "images": [{"id": i, "file_name": f"{name}.png"} for i, name in enumerate("ab")],
        "categories": [
            {"id": 1, "name": "mouse", "keypoints": ["snout", "tailbase"]},
            {"id": 2, "name": "unused", "keypoints": ["corner"]},
        ],
        "annotations": [
            {"id": i, "image_id": i, "category_id": 1, "keypoints": [*p[0][0], 2, *p[0][1], 2]}
            for i, p in enumerate(POINTS)
        ],
    }


def test_sleap_and_coco(save):
    sleap_io, folder = pytest.importorskip("sleap_io"), save(CLEAN).parent
    skeleton, video = (
        sleap_io.Skeleton(["snout", "tailbase"]),
        sleap_io.load_video([str(folder / f"{n}.png") for n in "ab"]),
    )
    frames = [
        sleap_io.LabeledFrame(video, i, [sleap_io.Instance.from_numpy(np.array(p[0]), skeleton)])
        for i, p in enumerate(POINTS)
    ]
    sleap_io.save_slp(
        sleap_io.Labels(frames, skeletons=[sleap_io.Skeleton(["unused"]), skeleton]),
        str(folder / "labels.slp"),
    )
    for path in (folder / "labels.slp", save(json.dumps(coco()), "labels.json")):
        stills = read_labels(path).stills
        assert [still.points.tolist() for still in stills] == POINTS
        assert [still.image()[0, 0] for still in stills] == [ord("a"), ord("b")]


@pytest.mark.parametrize("images", ["images", "images/train2017", "train2017"])
def test_cocos_usual_layout(tmp_path, images):
    for folder, greys in ((images, (10, 20)), ("val2017", (99, 99))):
        (tmp_path / folder).mkdir(parents=True)
        for name, grey in zip("ab", greys, strict=True):
            cv2.imwrite(str(tmp_path / folder / f"{name}.png"), np.full((50, 60), grey, np.uint8))
    (tmp_path / "annotations").mkdir()
    (path := tmp_path / "annotations/keypoints_train2017.json").write_text(json.dumps(coco()))
    stills = read_labels(path).stills
    assert [still.points.tolist() for still in stills] == POINTS
    assert [still.image()[0, 0] for still in stills] == [10, 20]


def test_coco_predictions_are_no_labels(save):
    dataset = coco()
    dataset["annotations"][0]["score"] = 0.9
    (still,) = read_labels(save(json.dumps(dataset), "mixed.json")).stills
    assert still.points.tolist() == POINTS[1]
    dataset["annotations"][1]["score"] = 0.8
    for predictions in (dataset, dataset["annotations"]):
        with pytest.raises(InputError, match="predictions"):
            read_labels(save(json.dumps(predictions), "results.json"))
