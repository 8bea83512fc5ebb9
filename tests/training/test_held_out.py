import numpy as np

from cprtrack.pose.bodies import ELLIPSE
from cprtrack.training.crops import Example
from cprtrack.training.examples import Examples
from cprtrack.training.held_out import split


def examples_of_stills(count):
    nothing = np.empty(0)
    animals = [Example(nothing, nothing, nothing, length=1.0, still=index) for index in range(count)]
    return Examples(animals, [], ELLIPSE, None)


def test_the_end_of_each_third_is_held_out_and_not_trained_on():
    used, spared = split(examples_of_stills(30))
    spared_stills = {example.still for example in spared.animals}
    assert spared_stills == {8, 9, 18, 19, 28, 29}
    assert {example.still for example in used.animals} == set(range(30)) - spared_stills


def test_nothing_is_held_out_of_four_stills():
    assert split(examples_of_stills(4)) is None
