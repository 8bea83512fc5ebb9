"""What training learns about one kind of animal, by CPR, by voting, or by both."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cprtrack.models.cpr import search
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.voting.voter import Voter
from cprtrack.pose.algebra import LOG_LENGTH, X
from cprtrack.pose.bodies import FAILURE_DISTANCE, Body
from cprtrack.pose.skeleton import Skeleton
from cprtrack.pose.starts import all_headings
from cprtrack.records import Patches, Poses

METHODS = ("cpr", "voting", "voting+cpr")

# How a model with both methods shares the work between them. The values are empirical.
MIN_LOG_ODDS_TO_SKIP_VOTING = 1.0  # where CPR's best restart scores less, voting is asked too
VOTED_RESTARTS = 4  # this many of CPR's worst restarts then make way for the best modes of the votes
MIN_LOG_ODDS_FOR_CPR_POINTS = -2.0  # below this, as under a cover, the votes place the points
MAX_DISTANCE_FROM_MODE = FAILURE_DISTANCE / 2  # if CPR moves further from a mode, it has run off

MAX_POSES_AT_ONCE = 48  # their patches still fit in the processor's cache


@dataclass(frozen=True, eq=False)
class Model:
    """At least one of the two methods. Where there are both, CPR leads, and voting helps if it is unsure."""

    cpr: CprModel | None = None
    voter: Voter | None = None

    @property
    def _main(self) -> CprModel | Voter:
        main = self.cpr or self.voter
        assert main is not None
        return main

    @property
    def method(self) -> str:
        """One of `METHODS`."""
        if self.voter is None:
            return "cpr"
        if self.cpr is None:
            return "voting"
        return "voting+cpr"

    @property
    def body(self) -> Body:
        return self._main.body

    @property
    def typical(self) -> np.ndarray:
        """(D,) the labels' median pose, at the origin."""
        return self._main.typical

    @property
    def length_px(self) -> float:
        return float(np.exp(self.typical[LOG_LENGTH]))

    @property
    def skeleton(self) -> Skeleton | None:
        return self._main.skeleton

    @property
    def point_names(self) -> tuple[str, ...]:
        return self.skeleton.names if self.skeleton else ()

    @property
    def notes(self) -> dict[str, Any]:
        """How it was trained, and its held-out error."""
        return self._main.notes

    @property
    def calibration(self) -> tuple[float, float]:
        """What turns the scores of `regress` into chances; see `Candidates`."""
        return self.cpr.calibration if self.cpr else (1.0, 0.0)

    @property
    def needs_all_restarts(self) -> bool:
        """Votes cost the same for any number of them, and the paper's phases of one fern often go astray."""
        return self.cpr is None or self.voter is not None or self.cpr.cascade.ferns == 1

    def all_headings(self, positions: np.ndarray, length_px: float) -> np.ndarray:
        """Starts (G, 16, D) around positions (G, 2), for animals whose heading is unknown."""
        return all_headings(self.typical, self._main.upright, positions, length_px)

    def regress(self, patches: Patches, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From starts (G, K, D) to poses (G, K, D) and their scores (G, K)."""
        if self.cpr is None:
            assert self.voter is not None
            return self.voter.regress(patches, starts)
        poses, scores = search.regress(self.cpr, patches, starts)
        if self.voter is None:
            return poses, scores
        unsure = np.flatnonzero(scores.max(axis=1) < MIN_LOG_ODDS_TO_SKIP_VOTING)
        if len(unsure) == 0:
            return poses, scores

        unsure_patches = patches.of(unsure)
        modes, mode_scores = self.voter.regress(unsure_patches, starts[unsure])
        modes, mode_scores = self.after_votes(unsure_patches, modes, mode_scores)
        best_modes = np.argsort(-mode_scores, kind="stable")[:, :VOTED_RESTARTS]
        worst_restarts = np.argsort(scores[unsure], kind="stable")[:, :VOTED_RESTARTS]
        rows = np.arange(len(unsure))[:, None]
        replaced = (unsure[:, None], worst_restarts)
        poses[replaced] = modes[rows, best_modes]
        scores[replaced] = mode_scores[rows, best_modes]
        return poses, scores

    def after_votes(
        self, patches: Patches, voted: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Restart CPR from the modes of the votes (G, K, D), and return poses and their scores (G, K).

        Where CPR runs off, as under a cover, the mode and its score stand.
        """
        assert self.cpr is not None
        cpr_poses, cpr_scores = search.regress(self.cpr, patches, voted)
        stayed = self.body.distance(voted, cpr_poses) < MAX_DISTANCE_FROM_MODE
        poses = np.where(stayed[..., None], cpr_poses, voted)
        return poses, np.where(stayed, np.maximum(scores, cpr_scores), scores)

    def refine(self, poses: Poses, careful: bool = False) -> Poses:
        """The refiner stage: CPR's points, or the votes' where CPR sees no animal."""
        if self.cpr is None or self.cpr.keypoints is None:
            if self.voter and self.point_names:
                return self.voter.refine(poses)
            return poses
        refined = self.cpr.keypoints.refine(poses, careful)
        if self.voter is None:
            return refined

        assert poses.patches is not None
        scores = self.cpr.verifier.score(poses.patches, poses.poses[:, None])[:, 0, 0]
        hidden = (scores < MIN_LOG_ODDS_FOR_CPR_POINTS) & np.isfinite(poses.poses[:, X])
        if hidden.any():
            only_hidden = replace(poses, poses=np.where(hidden[:, None], poses.poses, np.nan))
            voted = self.voter.refine(only_hidden)
            assert refined.points is not None and voted.points is not None
            refined.poses[hidden] = voted.poses[hidden]
            refined.points[hidden] = voted.points[hidden]
        return refined

    def refine_many(self, frames: list[Poses]) -> list[Poses]:
        """A call costs about as much as a pose, so a few frames are refined as if they were one."""
        animals = len(frames[0].poses)
        frames_at_once = MAX_POSES_AT_ONCE // animals
        if (
            self.voter
            or not self.point_names
            or frames_at_once < 2
            or any(poses.patches is None for poses in frames)
        ):
            return [self.refine(poses) for poses in frames]
        results = []
        for start in range(0, len(frames), frames_at_once):
            some = frames[start : start + frames_at_once]
            refined = self.refine(_as_one_frame(some))
            assert refined.points is not None
            for index, poses in enumerate(some):
                rows = slice(index * animals, (index + 1) * animals)
                results.append(poses.with_points(refined.poses[rows], refined.points[rows]))
        return results


def _as_one_frame(frames: list[Poses]) -> Poses:
    """The animals of all the frames, with what the keypoints need of them."""
    patches = [poses.patches for poses in frames if poses.patches is not None]
    return Poses(
        frame=frames[0].frame,
        time_s=frames[0].time_s,
        poses=np.concatenate([poses.poses for poses in frames]),
        status=np.concatenate([poses.status for poses in frames]),
        confidence=np.concatenate([poses.confidence_of_model for poses in frames]),
        patches=Patches(
            images=np.concatenate([each.images for each in patches]),
            placement=np.concatenate([each.placement for each in patches]),
        ),
    )
