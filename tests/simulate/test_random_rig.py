from dataclasses import replace

import numpy as np
import pytest

from cprtrack.simulate.random_rig import Rig, random_rig
from cprtrack.simulate.rig_plan import CLUTTER, COATS, FLOORS, LIGHTS, draw_plan
from cprtrack.stages import Source


def test_a_seed_gives_the_same_colour_frames_in_any_order():
    rig = random_rig(3)
    first, last = rig.sample(2)
    assert isinstance(rig, Source)
    assert first.chroma() is not None
    again = random_rig(3)
    np.testing.assert_array_equal(again.picture(last.index), last.colour())
    np.testing.assert_array_equal(again.picture(first.index), first.colour())


def test_the_seeds_draw_everything():
    plans = [draw_plan(seed) for seed in range(60)]
    assert {plan.coat for plan in plans} == set(COATS)
    assert {plan.floor for plan in plans} == set(FLOORS)
    assert {name for plan in plans for name in plan.features} == {*LIGHTS, *CLUTTER}
    assert {plan.scenario.animals for plan in plans} == {1, 2, 3}
    assert {plan.has_animals for plan in plans} == {True, False}


@pytest.mark.parametrize("seed", range(4))
def test_the_animals_are_painted_where_the_truth_says(seed):
    plan = replace(draw_plan(seed), features=())
    rig = Rig(replace(plan, scenario=replace(plan.scenario, seconds=1, empty=0)))
    empty = Rig(replace(plan, scenario=replace(plan.scenario, seconds=1, empty=1)))
    assert np.isnan(empty.poses).all()
    change = np.abs(rig.picture(20).astype(int) - empty.picture(20)).max(axis=-1)
    for x, y in np.rint(rig.poses[20, :, :2]).astype(int):
        assert change[y - 1 : y + 2, x - 1 : x + 2].max() > 20
