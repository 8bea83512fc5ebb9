from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import measured, tracked

import cprtrack
from cprtrack.models.model import Model
from cprtrack.models.voting.voter import Voter
from cprtrack.pose.algebra import ANGLE, to_image, wrap
from cprtrack.simulate import Scenario, Simulation

STILLS = Simulation(Scenario(seconds=20, seed=61)).labels(30).stills
COVER = np.array([(0.2, -0.8), (0.2, 0.8), (-1.2, 0.8), (-1.2, -0.8)])  # its corners, in body lengths
HEAD_POINTS = slice(3)  # the snout and the ears


def point_errors_px(model, images):
    """The errors on an image of each of the STILLS; huge where no animal is found."""
    found = np.array([prediction.points[0, :, :2] for prediction in cprtrack.predict(images, model)])
    truth = np.array([still.points[0] for still in STILLS])
    return np.nan_to_num(np.linalg.norm(found - truth, axis=-1), nan=1e3)


def test_points_are_found_at_any_heading_and_beat_plain_votes(voting_model):
    images = [still.image() for still in STILLS]
    error_px = np.median(point_errors_px(voting_model, images))
    assert error_px < 1.5
    for scale in (1.0, 2.2):
        plain = Model(voter=replace(voting_model.voter, growth=0.0, scale=scale))
        assert error_px < np.median(point_errors_px(plain, images))


def test_a_bare_floor_has_no_animal(voting_model):
    (prediction,) = cprtrack.predict([np.full((300, 400), 170, np.uint8)], voting_model)
    assert prediction.status[0] == cprtrack.Status.ABSENT


def test_votes_rescue_cpr_under_a_cover(voting_model, mouse_model):
    images = []
    for still in STILLS:
        corners = to_image(still.poses[0], COVER).astype(np.int32)
        images.append(cv2.fillConvexPoly(still.image(), corners, 0))

    def share_placed(model):
        return np.mean(point_errors_px(model, images)[:, HEAD_POINTS] < 6)

    with_votes = share_placed(Model(mouse_model.cpr, voting_model.voter))
    assert with_votes > 0.7
    assert with_votes > share_placed(mouse_model)


def test_several_animals_are_several_modes_in_a_frame_of_many_tiles(voting_model):
    group = Simulation(Scenario(animals=6, size=(2200, 1100), seconds=1, seed=62))
    (prediction,) = cprtrack.predict([group.image(0)], voting_model, animals=6)
    gaps_px = np.linalg.norm(group.poses[0, :, None, :2] - prediction.poses[:, :2], axis=-1)
    assert gaps_px.min(axis=1).max() < 6


@pytest.mark.parametrize("detector", ["background", "voting"])
def test_a_voting_model_tracks(voting_model, detector):
    video = Simulation(Scenario(seconds=2, seed=63))
    results = tracked(video, model=voting_model, detector={"use": detector})
    heading_errors = np.abs(wrap(measured(results)[..., ANGLE] - video.poses[..., ANGLE]))
    assert np.mean(heading_errors < 0.3) > 0.95
    points = np.array([result.points[..., :2] for result in results])
    assert np.nanmedian(np.linalg.norm(points - video.points, axis=-1)) < 2


def test_cpr_asks_for_votes_only_in_doubt(voting_model, mouse_model, monkeypatch):
    video = Simulation(Scenario(seconds=2, seed=63))
    _, pipeline = cprtrack.prepare(video, model=Model(mouse_model.cpr, voting_model.voter))
    calls = []
    cast = Voter.cast

    def recorded_cast(*arguments):
        calls.append(arguments)
        return cast(*arguments)

    monkeypatch.setattr(Voter, "cast", recorded_cast)
    results = list(pipeline.track(video.frames()))
    assert not np.isnan(measured(results)).any()
    assert len(calls) < 10
