"""Every built-in stage keeps the contracts of `cprtrack.testing`, and those catch stages that do not."""

from dataclasses import replace

import numpy as np
import pytest
from own_stages import BestScore, DarkestSpot, MedianLength, Silhouette
from support import SAMPLES

from cprtrack import testing
from cprtrack.errors import InputError
from cprtrack.models.model import Model
from cprtrack.records import Detections
from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources import open_source
from cprtrack.tracking.built_in import BUILT_IN
from cprtrack.tracking.recipe import DEFAULT_STAGES


def built_in_stages():
    """The default stages all run together, so one of them stands for all in the quick tests."""
    for role, factories in BUILT_IN.items():
        for name in factories:
            if name == "kalman":
                yield pytest.param(role, name)
            elif name not in (*DEFAULT_STAGES.values(), "voting", "as-detected"):
                yield pytest.param(role, name, marks=pytest.mark.slow)


@pytest.mark.parametrize(("role", "name"), list(built_in_stages()))
def test_a_built_in_stage_keeps_the_contracts(role, name, mouse_model):
    testing.check_stage(role, {"use": name}, model=mouse_model, animals=2)


@pytest.mark.slow
def test_the_voting_detector_keeps_them_but_is_too_slow_for_the_long_run(mouse_model, voting_model, tmp_path):
    settings = {"model": Model(mouse_model.cpr, voting_model.voter), "animals": 2}
    trial = testing.Trial("detector", {"use": "voting"}, tmp_path, settings=settings)
    for contract in testing.CONTRACTS:
        if contract is not testing.keeps_memory_flat:
            contract(trial)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "stage"), [("detector", DarkestSpot), ("selector", BestScore), ("pass", MedianLength)]
)
def test_a_users_stage_keeps_the_contracts(role, stage, mouse_model):
    testing.check_stage(role, stage, model=mouse_model)


@pytest.mark.slow
def test_a_networks_detector_keeps_the_contracts():
    estimator = {"use": "as-detected", "width_to_length": 0.4}
    testing.check_stage("detector", Silhouette, estimator=estimator)


class Scribbler(DarkestSpot):
    def detect(self, frame):
        frame.image[0, 0] = 0
        return super().detect(frame)


class Blind:
    def detect(self, frame):
        return Detections(np.empty((0, 2)))


class Boastful(BestScore):
    def select(self, candidates):
        return [replace(poses, confidence=poses.confidence + 1) for poses in super().select(candidates)]


class Drifting:
    """It remembers how many frames it has seen, and has no state() to say so."""

    def __init__(self):
        self.seen = 0

    def refine(self, poses):
        self.seen += 1
        return replace(poses, poses=poses.poses + self.seen / 1000)


class Hoarder(DarkestSpot):
    def __init__(self):
        super().__init__()
        self.kept = []

    def detect(self, frame):
        self.kept.append(frame.image[:40].copy())
        return super().detect(frame)


class Credulous(BestScore):
    MIN_SCORE = -np.inf


@pytest.mark.parametrize(
    ("role", "stage", "contract", "complaint"),
    [
        ("selector", Boastful, testing.gives_every_frame_once_and_well_formed, "from 0 to 1"),
        ("detector", Blind, testing.finds_the_simulated_animals, "only 0%"),
        ("detector", Scribbler, testing.repeats_itself_and_leaves_the_frames_alone, "must not change"),
        ("selector", Credulous, testing.finds_no_animal_in_a_blank_picture, "blank picture"),
        ("refiner", Drifting, testing.resumes_to_the_same_result, r"needs state\(\)"),
        ("detector", Hoarder, testing.keeps_memory_flat, "memory grows"),
    ],
)
def test_a_broken_contract_is_named(role, stage, contract, complaint, mouse_model, tmp_path):
    settings = {"model": mouse_model, "detector": DarkestSpot()}
    with pytest.raises(AssertionError, match=complaint):
        contract(testing.Trial(role, stage, tmp_path, settings=settings))


def test_a_selector_that_drops_the_patches_is_told_so(mouse_model):
    class Careless(BestScore):
        def select(self, candidates):
            return [replace(poses, patches=None) for poses in super().select(candidates)]

    with pytest.raises(InputError, match="patches"):
        testing.check_stage("selector", Careless, model=mouse_model)


def test_a_source_is_not_checked_as_another_stage():
    with pytest.raises(InputError, match="use check_source"):
        testing.check_stage("source", lambda: None)


def test_the_built_in_sources_keep_their_contracts():
    simulation = Simulation(Scenario(seconds=1))
    images = np.array([frame.image for frame in simulation.frames()])
    for source in (simulation, open_source(images, fps=30), open_source(SAMPLES / "two_mice.mp4")):
        testing.check_source(source)


def test_a_source_that_cannot_start_again_is_caught():
    source = Simulation(Scenario(seconds=1))
    once = source.frames()
    source.frames = lambda: once
    with pytest.raises(AssertionError, match="from the beginning"):
        testing.check_source(source)
