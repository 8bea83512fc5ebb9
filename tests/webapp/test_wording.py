import msgspec
import pytest

from cprtrack.errors import InputError
from cprtrack.tracking.recipe import make_recipe
from cprtrack.webapp.corrections import AddRequest
from cprtrack.webapp.wording import message_of


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"animals": 0}, "The value for animals must be at least 1"),
        ({"px_per_cm": -2}, "The value for px per cm must be above 0"),
        ({"fps": "fast"}, "The value for fps cannot be used"),
    ],
)
def test_a_wrong_setting_is_told_in_plain_words(settings, message):
    with pytest.raises(InputError) as caught:
        make_recipe(**settings)
    assert message_of(caught.value) == message


def test_a_wrong_request_is_told_without_its_path():
    edit = {"kind": "swap", "first": 9, "last": 1, "animals": [0, 1]}
    with pytest.raises(msgspec.ValidationError) as caught:
        msgspec.convert({"result": "a.csv", "version": "", "seen": [], "edit": edit}, AddRequest)
    assert message_of(caught.value) == "the range ends before it starts"
