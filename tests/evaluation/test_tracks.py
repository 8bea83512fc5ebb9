import numpy as np
import pytest

import cprtrack
from cprtrack.evaluation.tracks import UNMATCHED, score_tracks

RADIUS_PX = 10


def test_scores_count_misses_flips_and_switches():
    truth = np.tile([[0.0, 0, 0], [100, 0, 0]], (10, 1, 1))
    given = truth.copy()
    given[0, 0] = np.nan
    given[1, 1, 2] = 3
    given[6:] = truth[6:, ::-1]
    score = score_tracks(truth, given, RADIUS_PX)
    assert (score.found, score.flips, score.switches) == (0.95, 1, [(6, 0, 1), (6, 1, 0)])
    assert score.idf1 == pytest.approx(2 * 11 / 39)


def random_tracks(seed, spread_px, frames=200, animals=4):
    """A reference, and tracks of it with noise, misses, exchanges and one track of nothing."""
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, spread_px, (animals + 1, 3))
    paths = starts + rng.normal(0, 1, (frames, animals + 1, 3)).cumsum(axis=0)
    given = paths + rng.normal(0, 4, paths.shape)
    for frame in rng.integers(frames, size=6):
        one, other = rng.permutation(animals)[:2]
        given[frame:, [one, other]] = given[frame:, [other, one]]
    truth = paths[:, :animals]
    for tracks in (truth, given):
        tracks[rng.random(tracks.shape[:2]) < 0.1] = np.nan
    return truth, given


def scores_of_motmetrics(truth, given):
    motmetrics = pytest.importorskip("motmetrics")
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for expected, found in zip(truth, given, strict=True):
        animals = np.flatnonzero(np.isfinite(expected[:, 0]))
        identities = np.flatnonzero(np.isfinite(found[:, 0]))
        distances = np.linalg.norm(expected[animals, None, :2] - found[identities, :2], axis=-1)
        accumulator.update(animals, identities, np.where(distances <= RADIUS_PX, distances, np.nan))
    names = ["idf1", "recall", "num_switches"]
    return motmetrics.metrics.create().compute(accumulator, metrics=names).iloc[0]


@pytest.mark.parametrize("spread_px", [2000, 20], ids=["apart", "in a crowd"])
@pytest.mark.parametrize("seed", range(4))
def test_all_scores_are_those_of_motmetrics(seed, spread_px):
    truth, given = random_tracks(seed, spread_px)
    ours = score_tracks(truth, given, RADIUS_PX)
    theirs = scores_of_motmetrics(truth, given)
    assert ours.idf1 == pytest.approx(theirs["idf1"])
    assert ours.found == pytest.approx(theirs["recall"])
    assert len(ours.switches) == theirs["num_switches"] > 0


def on_a_line(*frames):
    """Tracks from each frame's x positions."""
    x = np.array(frames, float)
    return np.stack([x, 0 * x, 0 * x], axis=-1)


def test_a_pair_stays_when_another_identity_comes_closer():
    truth = on_a_line([0], [0])
    given = on_a_line([1, 50], [8, 0])
    assert score_tracks(truth, given, RADIUS_PX).matches.tolist() == [[0], [0]]
    assert scores_of_motmetrics(truth, given)["num_switches"] == 0


def test_a_pair_is_not_given_up_to_match_one_more_animal():
    truth = on_a_line([0, 50], [0, 15])
    given = on_a_line([0, -50], [8, -5])
    assert score_tracks(truth, given, RADIUS_PX).matches.tolist() == [[0, UNMATCHED], [0, UNMATCHED]]
    assert scores_of_motmetrics(truth, given)["num_switches"] == 0


def test_identities_are_the_csvs_own_numbers_beyond_ten(tmp_path):
    rows = [f"0,{animal},{100 * animal},0" for animal in range(12)]
    (tmp_path / "poses.csv").write_text("\n".join(["frame,animal,x,y", *rows]))
    (tmp_path / "reference.csv").write_text("frame,x,y\n0,1000,0\n")
    score = cprtrack.evaluate_tracks(tmp_path / "poses.csv", tmp_path / "reference.csv", RADIUS_PX)
    assert score.matches.tolist() == [[10]]


def test_a_switch_has_its_frame_number_even_if_the_reference_skips_frames(tmp_path):
    (tmp_path / "poses.csv").write_text("frame,animal,x,y\n10,0,0,0\n10,1,90,0\n50,0,90,0\n50,1,0,0\n")
    (tmp_path / "reference.csv").write_text("frame,x,y\n10,0,0\n50,0,0\n")
    score = cprtrack.evaluate_tracks(tmp_path / "poses.csv", tmp_path / "reference.csv", RADIUS_PX)
    assert score.switches == [(50, 0, 1)]


@pytest.mark.parametrize(
    ("reference", "says"),
    [
        ("frame,x,y\n0,5,5\n1,6,5\n", "flipped rows: unknown"),
        ("frame,x,y,heading_deg\n0,5,5,170\n1,6,5,\n", "flipped rows: 1, and 1 unknown"),
        ("frame,x,y\n0,5,5\n0,60,5\n", "row 3: a second row of one frame"),
        ("frame,x,y\n0,,\n", "no measured position"),
    ],
)
def test_evaluate_does_not_score_what_the_reference_lacks(cli, tmp_path, reference, says):
    (tmp_path / "poses.csv").write_text("frame,x,y,heading_deg,length\n0,5,5,0,30\n1,6,5,0,30\n")
    (tmp_path / "reference.csv").write_text(reference)
    assert says in cli("evaluate", tmp_path / "poses.csv", "--reference", tmp_path / "reference.csv").output
