"""A table of clicks gives the right frames and places, or a message."""

import pytest

from cprtrack.errors import InputError
from cprtrack.tracking.clicks import clicks_from_rows, load_clicks

EXPECTED = [(0, 20.5, 30), (7, 140, 8)]


def load(tmp_path, text):
    path = tmp_path / "clicks.csv"
    path.write_text(text)
    return [(click.frame, click.x, click.y) for click in load_clicks(path)]


@pytest.mark.parametrize(
    "text",
    [
        "frame,x,y\n0,20.5,30\n7,140,8\n",
        "My clicks\n\nFrame;X;Y\n7;140;8\n;;\n0;20,500;30\n",
        "y,x,note,frame\n30,20.5,,0.0\n8,140,nest,7.0\n8,140,again,7\n",
        " ,Area,Mean,Min,Max,X,Y,Slice\n1,0,9,9,9,20.500,30,1\n2,0,9,9,9,140,8,8\n",
        " \tX\tY\tSlice\n1\t20.500\t30.000\t1\n2\t140.000\t8.000\t8\n",
        "slice,x,y\n1,20.5,30\n8,140,8\n",
        " ,Area,X,Y,Ch,Frame\n1,0,20.5,30,1,1\n2,0,140,8,1,8\n",
        " ,X,Y,Slice,Frame\n1,20.5,30,1,1\n2,140,8,1,8\n",
        " ,X,Y,Slice,Frame\n1,20.5,30,1,1\n2,140,8,8,1\n",
    ],
)
def test_our_table_and_imagej_s_give_the_same_clicks(tmp_path, text):
    assert load(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,x,y\n", "holds no clicks"),
        ("time,x,y\n1,2,3\n", "row 1: needs one column named frame"),
        ("frame,x,y,x\n1,2,3,4\n", "row 1: needs one column named x"),
        ("frame,x,y\n1,2,3\n4,,\n", "row 3: a click needs"),
        ("frame,x,y\n1.5,2,3\n", "row 2: there is no frame 1.5"),
        ("frame,x,y\n-1,2,3\n", "row 2: there is no frame -1"),
        ("frame,x,y\n1,20,5,30,5\n", "row 2: a cell has no heading"),
        ("frame;x;y\n1.000;20;30\n", "row 2: '1.000' may be thousands"),
        ("frame;x;y\n1;1.204;30\n", "row 2: '1.204' may be thousands"),
        ("X,Y,Frame\n1,2,3\n", "row 1: it is not clear how Frame counts"),
        (",X,Y,Frame\n1,1,2,3\n", "row 1: it is not clear how Frame counts"),
        (" ,X,Y,Slice\n1,1,2,0\n", "row 2: there is no frame 0"),
        (" ,X,Y,Slice,Frame\n1,1,2,3,4\n", "both Slice and Frame"),
        (" ,X,Y,Slice\n1,2.847,1.213,3\n", "row 2: 2.847 may not be in pixels"),
        pytest.param("frame,x,y\n" + "".join(f"{n},1,1\n" for n in range(101)), "row 102: more", id="many"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"clicks\.csv.*{message}"):
        load(tmp_path, text)


@pytest.mark.parametrize("rows", [[], [1, 2, 3], [(1, 2)], [(1, 2, "a")], 5, [(0, float("nan"), 1)]])
def test_rows_must_be_three_numbers_each(rows):
    with pytest.raises(InputError, match="the clicks"):
        clicks_from_rows(rows)
