from dataclasses import replace

import numpy as np

from cprtrack.evaluation.models import split_into
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.simulate import Scenario, Simulation
from cprtrack.training.crops import Example
from cprtrack.training.examples import Examples
from cprtrack.training.held_out import spare


def examples_of_stills(count):
    nothing = np.empty(0)
    animals = [Example(nothing, nothing, nothing, length=1.0, still=index) for index in range(count)]
    return Examples(animals, [], ELLIPSE, None)


def test_the_end_of_each_third_is_held_out_and_not_trained_on():
    used, spared = spare(examples_of_stills(30))
    spared_stills = {example.still for example in spared.animals}
    assert spared_stills == {8, 9, 18, 19, 28, 29}
    assert {example.still for example in used.animals} == set(range(30)) - spared_stills


def test_nothing_is_held_out_of_four_stills():
    assert spare(examples_of_stills(4)) is None


def test_folds_keep_neighbours_and_recordings_together():
    labels = Simulation(Scenario(seconds=20, seed=7)).labels(8)
    folds, _ = split_into(labels, 4)
    assert folds.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]

    alternating = [replace(still, recording="ab"[index % 2]) for index, still in enumerate(labels.stills)]
    folds, _ = split_into(replace(labels, stills=tuple(alternating)), 4)
    assert folds.tolist() == [0, 1] * 4
