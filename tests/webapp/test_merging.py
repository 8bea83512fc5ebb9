import numpy as np
import pytest

from cprtrack.errors import InputError
from cprtrack.webapp.merging import merge

BEFORE = np.array([[[1.0, 1], [50, 50]]])
FIRST_POINT_MOVED = np.array([[[2.0, 2], [50, 50]]])


def test_an_added_animal_and_another_tabs_moved_point_both_stay():
    new_animal = [[7, 7], [np.nan, np.nan]]
    merged = merge(saved=FIRST_POINT_MOVED, before=BEFORE, after=np.array([BEFORE[0], new_animal]))
    np.testing.assert_array_equal(merged, [FIRST_POINT_MOVED[0], new_animal])


def test_two_changes_to_one_point_are_refused():
    with pytest.raises(InputError, match="another tab"):
        merge(saved=FIRST_POINT_MOVED, before=BEFORE, after=BEFORE + 5)


def test_the_rounding_of_a_label_file_is_not_another_tabs_change():
    merged = merge(saved=BEFORE + 0.005, before=BEFORE, after=FIRST_POINT_MOVED)
    np.testing.assert_array_equal(merged, FIRST_POINT_MOVED)
