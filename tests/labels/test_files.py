import pytest
from labels_support import CLEAN, POINTS

from cprtrack.errors import InputError
from cprtrack.labels.files import read_labels


def test_projects_and_several_files_merge_by_name(save, tmp_path):
    first = save(CLEAN)
    save(
        CLEAN.replace("snout,snout,tailbase,tailbase", "TailBase,TailBase,snout,snout"),
        "CollectedData_you.csv",
    )
    stills = read_labels([tmp_path, first]).stills
    assert len(stills) == 4
    assert stills[2].points[0].tolist() == POINTS[0][0][::-1]


def test_another_skeleton_is_refused(save):
    with pytest.raises(InputError, match=r"other\.csv, row 4: labels nose"):
        read_labels([save(CLEAN), save(CLEAN.replace("snout", "nose"), "other.csv")])
