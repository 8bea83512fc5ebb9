import numpy as np

from cprtrack.imaging.arenas import Arenas
from cprtrack.pose.algebra import X, Y
from cprtrack.simulate import Plate, Scenario


def test_each_animal_stays_in_its_own_well_and_an_empty_well_has_none():
    well = Scenario("fish", seconds=1, size=(80, 60), length_px=20)
    plate = Plate(well, rows=2, columns=3, empty=(4,))
    poses = plate.poses()
    wells = Arenas.parse([], holes=[], regions=[], wells=plate.wells_option).shapes

    assert next(plate.frames()).image.shape == (120, 240)
    assert np.isnan(poses[:, 4]).all()
    for index in (0, 1, 2, 3, 5):
        assert wells[index].contains(poses[:, index, X], poses[:, index, Y]).all()
