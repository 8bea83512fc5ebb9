import numpy as np
import pytest

from cprtrack.imaging.patches import unplaced
from cprtrack.selectors.appearance import Appearances
from cprtrack.selectors.identity import Identities

POSES = np.array([[50, 50, 0, np.log(40), -1]] * 2)


def patches(*greys):
    """Animals of these greys on a light floor."""
    images = np.full((len(greys), 100, 100), 200, np.uint8)
    images[:, 42:58, 30:70] = np.array(greys)[:, None, None]
    return unplaced(images)


def meet(identities, greys_after):
    """Two seconds apart, one frame in contact, and two seconds apart. Returns the exchanges."""
    exchanges = []
    for frame in range(121):
        touching = np.array([[0, 1]]) if frame == 60 else np.empty((0, 2), np.intp)
        seen = patches(20, 120) if frame <= 60 else patches(*greys_after)
        exchanges += identities.observe(frame / 30, 1 / 30, POSES, np.full(2, 3.0), touching, seen)
    return exchanges


@pytest.mark.parametrize(("greys_after", "exchanges"), [((20, 120), []), ((120, 20), [(0, 1, 2.0)])])
def test_appearance_shows_whether_tracks_swapped_at_a_contact(greys_after, exchanges):
    identities = Identities(np.array([1, 1]))
    assert meet(identities, greys_after) == exchanges
    (event,) = identities.take_events(np.inf)
    assert (event.start_s, event.end_s, event.animals) == (2, 2, (0, 1))
    assert identities.take_events(np.inf) == []


def test_tracks_in_different_arenas_never_swap():
    assert meet(Identities(np.array([1, 2])), (120, 20)) == []


def test_a_view_fits_the_animal_that_looked_the_same():
    appearances = Appearances(2)
    tracks = np.arange(2)
    for _ in range(10):
        appearances.add_views(patches(20, 120), POSES, np.array([True, True]), 1.0, tracks)
    assert not appearances.mismatch().any()  # nothing is known yet
    appearances.commit(tracks, tracks)
    appearances.add_views(patches(120, 20), POSES, np.array([True, False]), 1.0, tracks)
    mismatch = appearances.mismatch()
    assert mismatch[0, 0] > 10
    assert mismatch[0, 1] == 0
    assert not mismatch[1].any()  # that track was not in clear view
