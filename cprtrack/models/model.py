"""What training learns about one kind of animal, by CPR, by voting, or by both."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cprtrack.models.cpr import search
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.voting.voter import Voter
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.bodies import FAILURE_DISTANCE, Body
from cprtrack.pose.skeleton import Skeleton
from cprtrack.pose.starts import all_headings
from cprtrack.records import Patches, Poses

METHODS = ("cpr", "voting", "voting+cpr")
DOUBT = 1.0  # log odds: where CPR's best restart scores less, voting is asked too
HIDDEN = -2.0  # and below this, as under a cover, the votes place the points
OFFERED = 4  # restarts that then make way for the votes' modes


@dataclass(frozen=True, eq=False)
class Model:
    cpr: CprModel | None = None
    voter: Voter | None = None

    @property
    def _main(self) -> CprModel | Voter:
        main = self.cpr or self.voter
        assert main is not None
        return main

    @property
    def method(self) -> str:
        return METHODS[0 if self.voter is None else 1 if self.cpr is None else 2]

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
        """Of the scores of `regress`; see `Candidates`."""
        return self.cpr.calibration if self.cpr else (1.0, 0.0)

    def refine(self, poses: Poses, careful: bool = False) -> Poses:
        """The refiner stage: CPR's points, or the votes' where CPR sees no animal."""
        if self.cpr is None or self.cpr.keypoints is None:
            return self.voter.refine(poses) if self.voter and self.point_names else poses
        refined = self.cpr.keypoints.refine(poses, careful)
        if self.voter is None:
            return refined
        assert poses.patches and refined.points is not None
        scores = self.cpr.verifier.score(poses.patches, poses.poses[:, None])[:, 0, 0]
        if (unsure := (scores < HIDDEN) & np.isfinite(poses.poses[:, 0])).any():
            voted = self.voter.refine(replace(poses, poses=np.where(unsure[:, None], poses.poses, np.nan)))
            assert voted.points is not None
            refined.poses[unsure], refined.points[unsure] = voted.poses[unsure], voted.points[unsure]
        return refined

    def all_headings(self, positions: np.ndarray, length_px: float) -> np.ndarray:
        return all_headings(self.typical, self._main.upright, positions, length_px)

    def regress(self, patches: Patches, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From starts (G, K, D) to poses (G, K, D) and their scores (G, K)."""
        if self.cpr is None:
            assert self.voter is not None
            return self.voter.regress(patches, starts)
        poses, scores = search.regress(self.cpr, patches, starts)
        if self.voter is not None and len(unsure := np.flatnonzero(scores.max(axis=1) < DOUBT)):
            own = patches.of(unsure)
            voted, merits = self.voter.regress(own, starts[unsure])
            voted, merits = self.after_votes(own, voted, merits)
            rows, best = np.arange(len(unsure))[:, None], np.argsort(-merits, kind="stable")[:, :OFFERED]
            worst = unsure[:, None], np.argsort(scores[unsure], kind="stable")[:, :OFFERED]
            poses[worst], scores[worst] = voted[rows, best], merits[rows, best]
        return poses, scores

    def after_votes(
        self, patches: Patches, voted: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Restart CPR from modes (G, K, D). Where it runs off, as under a cover, the mode stands."""
        assert self.cpr is not None
        poses, verified = search.regress(self.cpr, patches, voted)
        stays = self.body.distance(voted, poses) < FAILURE_DISTANCE / 2
        return np.where(stays[..., None], poses, voted), np.where(stays, np.maximum(scores, verified), scores)
