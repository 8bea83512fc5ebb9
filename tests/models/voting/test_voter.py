from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import TINY, measured, same, tracked

import cprtrack
from cprtrack.models.model import Model
from cprtrack.models.storage import to_bytes
from cprtrack.models.voting.database import Votes
from cprtrack.models.voting.density import NEAR, WIDE, climb, peaks
from cprtrack.models.voting.features import DESCRIPTORS, find_features
from cprtrack.pose.algebra import to_image, wrap
from cprtrack.simulate import Scenario, Simulation

LABELS = Simulation(Scenario(seconds=60, seed=1)).labels(150)
UNSEEN = Simulation(Scenario(seconds=20, seed=61))
REAR = (0, -0.8), (0, 0.8), (-1.2, 0.8), (-1.2, -0.8)  # in body lengths
STILLS = UNSEEN.labels(30).stills


@pytest.fixture(scope="module")
def model(voting_model):
    return voting_model


def errors(model, images, points):
    found = np.array([poses.points[0, :, :2] for poses in cprtrack.predict(images, model)])
    return np.nan_to_num(np.linalg.norm(found - points, axis=-1), nan=1e3)


def test_mean_shift_ends_on_the_peak_of_the_votes_density():
    rng = np.random.default_rng(0)
    seats, noise = (rng.normal(0, spread, (200, 2)) @ [1, 1j] for spread in (0.3, 0.05))
    axes = 50j * np.exp(noise)
    places = np.repeat([100 + 100j, 300 + 100j], [140, 60]) + 50j * seats
    votes = Votes(places, axes, seats, np.zeros(200, np.int32), np.zeros(200, int), np.ones(200))
    modes, densities = climb(votes, peaks(votes, 50.0, 8), 1.0, 5.0)

    def density(ends):
        offsets = np.array([0.5, -0.5]) - seats[:, None]
        variances = (np.abs(offsets) ** 2 + NEAR**2) * (WIDE * np.abs(axes[:, None]) / 5) ** 2
        return np.exp(
            -(np.abs(places[:, None] + axes[:, None] * offsets - ends) ** 2 / variances).sum(1) / 2
        ).sum()

    best = modes[densities.argmax()]
    assert (
        np.allclose(best, [100 + 125j, 100 + 75j], atol=0.5) and np.abs(modes[:, 0] - (300 + 125j)).min() < 1
    )
    assert densities.max() == pytest.approx(density(best), 1e-3)
    assert all(
        density(best + np.array(step)) < density(best) for step in ([1, 0], [-1j, 0], [0, 1j], [0, -1])
    )


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_a_descriptor_knows_a_feature_again_when_the_image_is_turned_and_dimmed(name):
    image = cv2.GaussianBlur(
        np.random.default_rng(0).integers(256, size=(160, 160), dtype=np.uint8), (0, 0), 2
    )
    image = cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX)
    first, second = (find_features(each, [name], False) for each in (image, np.rot90(image) // 4 * 3 + 20))
    gaps = np.linalg.norm(second.descriptors[name][:, None] * 1.0 - first.descriptors[name], axis=-1)
    assert np.mean(np.abs(159j - 1j * first.places[gaps.argmin(axis=1)] - second.places) < 1.5) > 0.7


def test_points_are_found_at_any_heading_and_beat_plain_votes(model):
    images, points = [still.image() for still in STILLS], np.array([still.points[0] for still in STILLS])
    plain = [Model(voter=replace(model.voter, growth=0.0, scale=scale)) for scale in (1.0, 2.2)]
    learned = np.median(errors(model, images, points))
    assert learned < 1.5 and all(learned < np.median(errors(each, images, points)) for each in plain)
    assert sum(model.voter.mix.values()) == 1 and model.notes["held_out"]["failure_rate"] < 0.2
    assert (
        cprtrack.predict([np.full((300, 400), 170, np.uint8)], model)[0].status[0] == cprtrack.Status.ABSENT
    )


def test_votes_rescue_cpr_under_a_cover(model, mouse_model):
    images = [
        cv2.fillConvexPoly(s.image(), to_image(s.poses[0], np.array(REAR)).astype(np.int32), 0)
        for s in STILLS
    ]
    points = np.array([still.points[0] for still in STILLS])
    alone, both = (
        errors(m, images, points)[:, :3] < 6 for m in (mouse_model, Model(mouse_model.cpr, model.voter))
    )
    assert both.mean() > max(0.7, alone.mean())


def test_several_animals_are_several_modes_in_a_frame_of_many_tiles(model):
    group = Simulation(Scenario(animals=6, size=(2200, 1100), seconds=1, seed=62))
    found = cprtrack.predict([group.image(0)], model, animals=6)[0].poses
    assert np.linalg.norm(group.poses[0, :, None, :2] - found[:, :2], axis=-1).min(axis=1).max() < 6


@pytest.mark.parametrize("detector", ["background", "voting"])
def test_a_voting_model_tracks(model, detector):
    video = Simulation(Scenario(seconds=2, seed=63))
    results = tracked(video, model=model, detector={"use": detector})
    assert np.mean(np.abs(wrap(measured(results)[..., 2] - video.poses[..., 2])) < 0.3) > 0.95
    assert np.nanmedian(np.linalg.norm([r.points[..., :2] for r in results] - video.points, axis=-1)) < 2


def test_cpr_asks_for_votes_only_in_doubt(model, mouse_model, monkeypatch):
    video, asked = Simulation(Scenario(seconds=2, seed=63)), []
    cast = type(model.voter).cast
    monkeypatch.setattr(type(model.voter), "cast", lambda *given: asked.append(1) or cast(*given))
    pipeline = cprtrack.prepare(video, model=Model(mouse_model.cpr, model.voter))[1]
    asked.clear()
    assert not np.isnan(measured(list(pipeline.track(video.frames())))).any() and len(asked) < 10


def test_three_parts_are_voted_for():
    labels = Simulation(Scenario("fish", seconds=60, seed=1, length_px=60)).labels(100, points=False)
    model, unseen = (
        cprtrack.train(labels, method="voting"),
        Simulation(Scenario("fish", seed=64, length_px=60)),
    )
    found = np.array(
        [poses.poses for poses in cprtrack.predict([unseen.image(i) for i in range(0, 600, 20)], model)]
    )
    assert np.mean(model.body.distance(unseen.poses[::20], found) < 2.5) > 0.7


def test_the_file_gives_the_same_poses_and_a_damaged_one_is_refused(model, tmp_path):
    cprtrack.save_model(model, path := tmp_path / "votes.npz")
    images, loaded = [still.image() for still in STILLS[:5]], cprtrack.load_model(path)
    assert same(cprtrack.predict(images, model), cprtrack.predict(images, loaded))
    assert to_bytes(loaded) == path.read_bytes()
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {"votes.owners": arrays["votes.owners"] + 10**6})
    with pytest.raises(cprtrack.InputError, match="does not exist"):
        cprtrack.load_model(path)


def test_evaluate_takes_the_method(monkeypatch):
    monkeypatch.setattr("cprtrack.training.reference_patches.VIEWS", 200)
    monkeypatch.setattr("cprtrack.training.fit_voter.TRIALS", 20)
    evaluation = cprtrack.evaluate(LABELS.subset(range(0, 150, 5)), folds=2, method="voting", preset=TINY)
    assert evaluation.failure_rate < 0.3
