"""Train a voter.

Its database comes from all the labels. Its covariance scale, its mix of descriptors and its calibration
are chosen first, by trying a database without some labels on those held-out ones.
"""

from dataclasses import dataclass, replace
from itertools import product

import msgspec
import numpy as np

from cprtrack._util.threads import map_on_threads
from cprtrack.errors import InputError
from cprtrack.models.cpr.keypoints import POINT_TOLERANCE_LENGTHS
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.models.voting.database import Votes
from cprtrack.models.voting.density import peaks
from cprtrack.models.voting.voter import LOG_SUPPORT, MAX_POSE_LOG_ODDS, PEAKS_PER_ANIMAL, Modes, Voter
from cprtrack.pose.bodies import FAILURE_DISTANCE
from cprtrack.training import held_out
from cprtrack.training.augment import Augmenter, Batch
from cprtrack.training.examples import Examples
from cprtrack.training.logistic_regression import platt_scaling, point_weights
from cprtrack.training.reference_patches import View, database_of, views_of
from cprtrack.training.truth import distances_to_animals, is_on_neighbour

MIN_PATCHES_ON_BODIES = 100  # for a database
SCALES = (1.0, 1.5, 2.2, 3.3, 5.0, 7.5, 11.0, 16.0)  # the covariance scales that are tried
MIX_STEPS = 4  # a descriptor's weight is tried in steps of one over this
MAX_COUNTED_ERROR = 0.15  # body lengths: when settings are compared, a larger error counts as this much

TRIAL_PATCHES = 200  # of animals
ANIMALS_PER_EMPTY_PATCH = 5
MODES_AMONG_NEIGHBOURS = 3  # that are searched for a patch's own animal, since the best may be another
MODES_TO_CALIBRATE = 3  # of each patch, so that there are wrong ones too
USUAL_POINT_CALIBRATION = (0.0, 0.5, 0.5)  # until held-out labels say better; see `Voter`


@dataclass(frozen=True)
class Trial:
    """G patches that a database has not seen, with their votes.

    The votes do not depend on the scale or the mix, so they are cast once and serve for every setting.
    """

    batch: Batch
    votes: list[Votes]

    @classmethod
    def of(cls, voter: Voter, batch: Batch) -> Trial:
        patches = batch.patches

        def votes_on(index: int) -> Votes:
            return voter.cast(patches.images[index], patches.placement[index], batch.length)

        return cls(batch, list(map_on_threads(votes_on, range(len(patches.images)))))

    def best_modes(self, voter: Voter, count: int) -> list[Modes]:
        """Up to `count` modes of each patch, best first."""

        def modes_of(votes: Votes) -> Modes:
            votes = voter.mixed(votes)
            starts = peaks(votes, self.batch.length, PEAKS_PER_ANIMAL)
            return voter.modes(votes, starts, count)

        return list(map_on_threads(modes_of, self.votes))

    def own_modes(self, voter: Voter) -> Modes:
        """A row for each patch: its best mode that is not a neighbour's, or NaN if there is none."""
        has_neighbours = np.isfinite(self.batch.poses[:, 1:]).any()
        count = MODES_AMONG_NEIGHBOURS if has_neighbours else 1
        rows = []
        for modes, animals in zip(self.best_modes(voter, count), self.batch.poses, strict=True):
            own = np.flatnonzero(~is_on_neighbour(animals, modes.poses))
            if len(own):
                rows.append(modes.at(own[0]))
            else:
                rows.append(Modes(*(np.full(array.shape[1:], np.nan) for array in modes)))
        return Modes(*map(np.array, zip(*rows, strict=True)))

    def point_errors(self, own_modes: Modes) -> np.ndarray:
        """Each keypoint's error (G, N), in body lengths."""
        return np.linalg.norm(own_modes.points[..., :2] - self.batch.points, axis=-1) / self.batch.length

    def errors(self, voter: Voter) -> np.ndarray:
        """Each patch's mean error (G,) in body lengths; infinite if its animal is not found.

        The mean is over the keypoints or, if there are none, over the midline's joints.
        """
        found = self.own_modes(voter)
        if voter.skeleton:
            errors = self.point_errors(found)
        else:
            gaps = voter.body.midline(found.poses) - voter.body.midline(self.batch.own_poses)
            errors = np.linalg.norm(gaps, axis=-1) / self.batch.length
        return np.ma.masked_invalid(errors).mean(axis=1).filled(np.inf)

    def loss(self, voter: Voter) -> float:
        """The number that a voter's settings are chosen to make small."""
        return float(np.minimum(self.errors(voter), MAX_COUNTED_ERROR).mean())


def fit_voter(examples: Examples, settings: TrainingSettings) -> Voter:
    """A calibrated voter, with its held-out error in its notes. With too few stills, it keeps defaults."""
    rng = np.random.default_rng(settings.seed)
    notes = {"animals": len(examples.animals)}
    split = held_out.split(examples)
    if split is None:
        views = views_of(examples, settings, 1, rng)
        return replace(untuned_voter(examples, views, settings), notes=notes)

    used, spared = split
    used_views = views_of(used, settings, len(used.animals) / len(examples.animals), rng)
    spared_views = views_of(spared, settings, len(spared.animals) / len(examples.animals), rng)
    voter = untuned_voter(examples, used_views, settings)

    augmenter = Augmenter(spared, msgspec.structs.replace(settings, augment=False), rng)
    plain = Trial.of(voter, augmenter.batch(min(len(spared.animals), TRIAL_PATCHES)))
    augmenter = Augmenter(spared, msgspec.structs.replace(settings, augment=True, neighbours=False), rng)
    varied = Trial.of(voter, augmenter.batch(TRIAL_PATCHES, TRIAL_PATCHES // ANIMALS_PER_EMPTY_PATCH))

    # A few stills, as they are, would give settings that suit only them.
    has_enough_plain = len(plain.votes) >= TRIAL_PATCHES // 2
    voter = with_best_scale_and_mix(voter, plain if has_enough_plain else varied)
    voter = _with_pose_calibration(voter, varied)
    if voter.skeleton:
        voter = _with_point_calibration(voter, varied)

    found = plain.own_modes(voter)
    right = examples.body.distance(plain.batch.own_poses, found.poses) < FAILURE_DISTANCE
    errors_px = plain.point_errors(found) * spared.length_px
    summary = held_out.summary(right, errors_px, examples.point_names)

    mix = {name: weight for name, weight in voter.mix.items() if weight > 0}
    database = database_of(used_views + spared_views, list(mix))
    return replace(voter, database=database, mix=mix, notes=notes | {"held_out": summary})


def untuned_voter(examples: Examples, views: list[View], settings: TrainingSettings) -> Voter:
    """A voter of these views, with an equal mix, and the default scale and calibration."""
    if sum(view.on_body.sum() for view in views) < MIN_PATCHES_ON_BODIES:
        raise InputError("the labelled animals show too few local features to vote; use --method cpr")
    names = settings.descriptors
    point_count = len(examples.animals[0].points)
    return Voter(
        database=database_of(views, names),
        body=examples.body,
        skeleton=examples.skeleton,
        typical=examples.typical,
        mix=dict.fromkeys(names, 1 / len(names)),
        point_calibration=np.tile(USUAL_POINT_CALIBRATION, (point_count, 1)),
        upright=settings.upright,
    )


def with_best_scale_and_mix(voter: Voter, trial: Trial) -> Voter:
    """The voter with the scale, and then the mix, that do best in the trial."""
    voter = with_best_scale(voter, trial)
    candidates = [replace(voter, mix=mix) for mix in mixes(list(voter.mix))]
    return min(candidates, key=trial.loss)


def with_best_scale(voter: Voter, trial: Trial) -> Voter:
    candidates = [replace(voter, scale=scale) for scale in SCALES]
    return min(candidates, key=trial.loss)


def mixes(names: list[str]) -> list[dict[str, float]]:
    """Every way to share a weight of 1 among the named descriptors, in whole steps."""
    grid = []
    for steps in product(range(MIX_STEPS + 1), repeat=len(names)):
        if sum(steps) == MIX_STEPS:
            grid.append({name: step / MIX_STEPS for name, step in zip(names, steps, strict=True)})
    return grid


def _with_pose_calibration(voter: Voter, trial: Trial) -> Voter:
    """Make the voter's scores match how often the trial's modes were right."""
    uncalibrated = replace(voter, calibration=(1.0, 0.0))  # its scores are the log densities themselves
    modes_by_patch = trial.best_modes(uncalibrated, MODES_TO_CALIBRATE)
    log_densities = []
    distances = []
    for modes, animals in zip(modes_by_patch, trial.batch.poses, strict=True):
        log_densities.append(modes.scores)
        distances.append(distances_to_animals(voter.body, animals, modes.poses).min(axis=-1))
    right = np.concatenate(distances) < FAILURE_DISTANCE
    calibration = platt_scaling(np.concatenate(log_densities), right, prior=voter.calibration)
    return replace(voter, calibration=calibration)


def _with_point_calibration(voter: Voter, trial: Trial) -> Voter:
    """Make the points' confidences match how often the trial's points were right."""
    found = trial.own_modes(voter)
    pose_log_odds = found.scores[:, None].clip(-MAX_POSE_LOG_ODDS, MAX_POSE_LOG_ODDS)
    log_support = found.points[..., LOG_SUPPORT]
    features = np.stack(np.broadcast_arrays(1.0, pose_log_odds, log_support), axis=-1)
    prior = np.array(USUAL_POINT_CALIBRATION)
    weights = point_weights(features, trial.point_errors(found), POINT_TOLERANCE_LENGTHS, prior)
    return replace(voter, point_calibration=weights)
