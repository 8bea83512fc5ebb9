"""Train a voter: its database on all labels, its covariance scale and kernel weights on held-out ones."""

from dataclasses import dataclass, replace
from itertools import product

import msgspec
import numpy as np

from cprtrack._util.threads import map_on_threads
from cprtrack.errors import InputError
from cprtrack.models.cpr.keypoints import TOLERANCE
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.models.voting.database import Votes
from cprtrack.models.voting.density import peaks
from cprtrack.models.voting.voter import PEAKS, Modes, Voter
from cprtrack.pose.bodies import FAILURE_DISTANCE
from cprtrack.training import held_out
from cprtrack.training.augment import Augmenter, Batch
from cprtrack.training.examples import Examples
from cprtrack.training.reference_patches import View, database_of, views_of

SCALES = (1.0, 1.5, 2.2, 3.3, 5.0, 7.5, 11.0, 16.0)
WEIGHT_STEPS = 4  # along each side of the triangle of weights
TRIALS = 200
WORST = 0.15  # body lengths: a larger error counts as this much
LEAST_PATCHES = 100


@dataclass(frozen=True)
class Trial:
    """Patches that a database has not seen, with their votes, which no setting of the voter changes."""

    batch: Batch
    votes: list[Votes]

    @classmethod
    def of(cls, voter: Voter, batch: Batch) -> "Trial":
        patches = batch.patches

        def votes_on(index: int) -> Votes:
            return voter.cast(patches.images[index], patches.placement[index], batch.length)

        return cls(batch, list(map_on_threads(votes_on, range(len(patches.images)))))

    def modes(self, voter: Voter, count: int) -> list[Modes]:
        """Per patch, best first."""

        def of_patch(votes: Votes) -> Modes:
            votes = voter.mixed(votes)
            return voter.modes(votes, peaks(votes, self.batch.length, PEAKS), count)

        return list(map_on_threads(of_patch, self.votes))

    def own(self, voter: Voter) -> Modes:
        """Each patch's best mode that is not a neighbour's; NaN if there is none."""
        rows = []
        for modes, truth in zip(self.modes(voter, 1 + self._crowded), self.batch.poses, strict=True):
            gaps = np.nan_to_num(np.linalg.norm(modes.poses[:, None, :2] - truth[:, :2], axis=-1), nan=np.inf)
            mine = gaps.argmin(axis=1) == 0
            rows.append([a[mine][0] if mine.any() else np.full(a.shape[1:], np.nan) for a in modes])
        return Modes(*map(np.array, zip(*rows, strict=True)))

    @property
    def _crowded(self) -> int:
        return 2 * bool(np.isfinite(self.batch.poses[:, 1:]).any())

    def point_errors(self, found: Modes) -> np.ndarray:
        """(G, N) in body lengths."""
        return np.linalg.norm(found.points[..., :2] - self.batch.points, axis=-1) / self.batch.length

    def errors(self, voter: Voter) -> np.ndarray:
        """(G,) the mean over the keypoints, or else the midline, in body lengths; infinite if not found."""
        found, midline = self.own(voter), voter.body.midline
        errors = self.point_errors(found)
        if not voter.skeleton:
            gaps = midline(found.poses) - midline(self.batch.poses[:, 0])
            errors = np.linalg.norm(gaps, axis=-1) / self.batch.length
        return np.ma.masked_invalid(errors).mean(axis=1).filled(np.inf)

    def loss(self, voter: Voter) -> float:
        return float(np.minimum(self.errors(voter), WORST).mean())


def mixes(names: list[str]) -> list[dict[str, float]]:
    """A grid over the weights that sum to 1."""
    grid = (
        steps for steps in product(range(WEIGHT_STEPS + 1), repeat=len(names)) if sum(steps) == WEIGHT_STEPS
    )
    return [{name: step / WEIGHT_STEPS for name, step in zip(names, steps, strict=True)} for steps in grid]


def with_best_scale(voter: Voter, trial: Trial) -> Voter:
    return min((replace(voter, scale=scale) for scale in SCALES), key=trial.loss)


def learned(voter: Voter, trial: Trial) -> Voter:
    voter = with_best_scale(voter, trial)
    return min((replace(voter, mix=mix) for mix in mixes(list(voter.mix))), key=trial.loss)


def unlearned(examples: Examples, views: list[View], settings: TrainingSettings) -> Voter:
    """A voter of these views, with equal weights and the default scale."""
    if sum(int(view.on_body.sum()) for view in views) < LEAST_PATCHES:
        raise InputError("the labelled animals show too few local features to vote; use --method cpr")
    names, count = settings.descriptors, len(examples.animals[0].points)
    mix, weights = dict.fromkeys(names, 1 / len(names)), np.tile([0.0, 0.5, 0.5], (count, 1))
    database = database_of(views, names)
    return Voter(
        database, examples.body, examples.skeleton, examples.typical, mix, weights, upright=settings.upright
    )


def fit_voter(examples: Examples, settings: TrainingSettings) -> Voter:
    rng, notes = np.random.default_rng(settings.seed), {"animals": len(examples.animals)}
    if (split := held_out.spare(examples)) is None:
        return replace(unlearned(examples, views_of(examples, settings, 1, rng), settings), notes=notes)
    used, unused = (
        views_of(part, settings, len(part.animals) / len(examples.animals), rng) for part in split
    )
    voter, spared = unlearned(examples, used, settings), split[1]

    def trial_of(count: int, empty: int, **changes: bool) -> Trial:
        augmenter = Augmenter(spared, msgspec.structs.replace(settings, **changes), rng)
        return Trial.of(voter, augmenter.batch(count, empty))

    honest = trial_of(min(len(spared.animals), TRIALS), 0, augment=False)
    varied = trial_of(TRIALS, TRIALS // 5, augment=True, neighbours=False)
    # A few stills would give settings that suit only them.
    voter = _calibrated(learned(voter, honest if len(honest.votes) >= TRIALS // 2 else varied), varied)
    found = honest.own(voter)
    right = examples.body.distance(honest.batch.poses[:, 0], found.poses) < FAILURE_DISTANCE
    names = examples.skeleton.names if examples.skeleton else ()
    errors = held_out.summary(right, honest.point_errors(found) * spared.length_px, names)
    mix = {name: weight for name, weight in voter.mix.items() if weight}
    database = database_of(used + unused, list(mix))
    return replace(voter, database=database, mix=mix, notes=notes | {"held_out": errors})


def _calibrated(voter: Voter, trial: Trial) -> Voter:
    modes = trial.modes(replace(voter, calibration=(1.0, 0.0)), 3)
    densities = np.concatenate([found.scores for found in modes])
    distances = np.concatenate(
        [
            np.nan_to_num(voter.body.distance(truth, found.poses[:, None]), nan=1e3).min(axis=1)
            for found, truth in zip(modes, trial.batch.poses, strict=True)
        ]
    )
    voter = replace(
        voter, calibration=held_out.platt(densities, distances < FAILURE_DISTANCE, voter.calibration)
    )
    if voter.skeleton is None:
        return voter
    found = trial.own(voter)
    errors, odds = trial.point_errors(found), found.scores[:, None].clip(-7, 7)
    features = np.stack(np.broadcast_arrays(1.0, odds, found.points[..., 3]), axis=-1)
    weights = held_out.point_weights(
        features, errors < TOLERANCE, np.isfinite(errors), voter.point_calibration[0]
    )
    return replace(voter, point_calibration=weights)
