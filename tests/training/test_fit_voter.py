import numpy as np
import pytest
from support import TINY

import cprtrack
from cprtrack.pose.bodies import FAILURE_DISTANCE
from cprtrack.simulate import Scenario, Simulation


def test_the_mix_sums_to_one_and_the_held_out_error_is_noted(voting_model):
    assert sum(voting_model.voter.mix.values()) == 1
    assert voting_model.notes["held_out"]["failure_rate"] < 0.2


@pytest.mark.slow
def test_three_parts_are_voted_for():
    labels = Simulation(Scenario("fish", seconds=60, seed=1, length_px=60)).labels(100, points=False)
    model = cprtrack.train(labels, method="voting")
    unseen = Simulation(Scenario("fish", seed=64, length_px=60))
    predictions = cprtrack.predict([unseen.image(index) for index in range(0, 600, 20)], model)
    found = np.array([prediction.poses for prediction in predictions])
    assert np.mean(model.body.distance(unseen.poses[::20], found) < FAILURE_DISTANCE) > 0.7


@pytest.mark.slow
def test_evaluate_takes_the_method(monkeypatch):
    monkeypatch.setattr("cprtrack.training.reference_patches.WANTED_VIEWS", 200)
    monkeypatch.setattr("cprtrack.training.fit_voter.TRIAL_PATCHES", 20)
    labels = Simulation(Scenario(seconds=60, seed=1)).labels(150).subset(range(0, 150, 5))
    evaluation = cprtrack.evaluate(labels, folds=2, method="voting", preset=TINY)
    assert evaluation.failure_rate < 0.3
