import numpy as np
import pytest

from cprtrack.detectors.hands import HandWatch

ARENAS = np.tile(np.repeat([1, 2], 50), (60, 1))


def episodes(thing, is_labelled=False, until_s=2.0):
    """For a thing that is in view from 1 s on. An animal has 100 cells."""
    watch = HandWatch(np.array([1, 2]), animal_cells=100)
    events = []
    for time_s in np.arange(40) / 10:
        change = np.zeros(ARENAS.shape, np.float32)
        change[thing] = 80 * (1 <= time_s < until_s)
        events += watch.look(time_s, change > 0, (change > 0) * is_labelled, ARENAS)
    return [(event.start_s, round(event.end_s, 1), event.animals) for event in events]


@pytest.mark.parametrize("is_labelled", [False, True])
def test_a_hand_is_reported_for_its_arena_even_if_it_passes_for_an_animal(is_labelled):
    assert episodes(np.s_[10:22, 70:100], is_labelled) == [(1.0, 2.0, (1,))]


def test_an_animal_a_cable_and_a_passing_shadow_are_no_hand():
    assert not episodes(np.s_[10:20, 10:25], is_labelled=True)
    assert not episodes(np.s_[10:12, :])
    assert not episodes(np.s_[10:22, 70:100], until_s=1.2)
