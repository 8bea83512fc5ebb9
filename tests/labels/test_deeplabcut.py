import pytest
from labels_support import CLEAN, assert_are_the_two_images

from cprtrack.errors import InputError
from cprtrack.labels.files import read_labels
from cprtrack.training.examples import from_labels

GROUP = """scorer,,,me,me,me,me,me,me,me,me,me,me
individuals,,,m1,m1,m1,m1,m2,m2,m2,m2,single,single
bodyparts,,,snout,snout,tailbase,tailbase,snout,snout,tailbase,tailbase,corner,corner
coords,,,x,y,x,y,x,y,x,y,x,y
labeled-data,7,a.png,10.5,20,40,20.25,,,,,1,1
labeled-data,7,b.png,,,,,30,5,30,45,1,1
"""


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
    assert_are_the_two_images(labels)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accents_survive(save, encoding):
    file = save(CLEAN.replace("snout", "Schnäuzchen"), encoding=encoding)
    assert read_labels(file).names[0] == "Schnäuzchen"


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


def test_a_point_just_past_the_edge_is_accepted(save):
    labels = read_labels(save(CLEAN.replace("10.5", "-3")))
    assert len(from_labels(labels).animals) == 2
