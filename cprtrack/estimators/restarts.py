"""The default estimator: 16 rough starts for each animal, which a model refines into scored poses."""

import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.estimators.anchoring import blob_support
from cprtrack.estimators.arena_map import ArenaMap
from cprtrack.estimators.blobs import NO_BLOB, Blobs, find_own_blobs
from cprtrack.estimators.crowds import offer_poses_at, uncovered_places
from cprtrack.estimators.few_restarts import regress_by_difficulty
from cprtrack.estimators.free_blobs import MIN_GOOD_SCORE, move_to_free_blobs
from cprtrack.estimators.search import Found, PoseSearch, Regressor, best_poses
from cprtrack.estimators.seeding import seed_restarts
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.patches import cut
from cprtrack.pose.algebra import X
from cprtrack.pose.starts import RESTARTS
from cprtrack.records import NO_FOREGROUND, Candidates, Detections, Frame, Prediction

MAX_SPREAD_LENGTHS = 2.5


class RestartEstimator:
    """`length_px` is the animals' usual length in this video.

    Of the detections, it needs only the positions. It also uses their angles (or else their headings),
    sizes, scores and foreground where they are given.

    With `all_restarts` off, a lone animal that is plain to see gets only a few of them (`few_restarts`).
    """

    def __init__(
        self, model: Regressor, length_px: float, arenas: Arenas | None = None, all_restarts: bool = True
    ):
        self._all_restarts = all_restarts
        self._arena_map = ArenaMap(arenas)
        self._search = PoseSearch(model, length_px, self._arena_map)

    def estimate(self, frame: Frame, detections: Detections, prediction: Prediction) -> Candidates:
        """The candidates of each animal in the prediction. Those of one that is not found score poorly."""
        frame = detections.picture or frame
        self._arena_map.follow_camera(detections)
        animals = len(prediction.poses)
        arena_of_animal = self._arena_map.of_animals(animals)
        blobs = Blobs.of(detections, frame, self._arena_map)
        foreground = detections.foreground or NO_FOREGROUND

        # A prediction from long ago is no place to start, and its animal is looked for afresh.
        predicted = _without_vague(
            prediction.poses, prediction.spread_px, MAX_SPREAD_LENGTHS * self._search.length_px
        )

        # 1. Find the blob that each animal is on.
        own_blobs = find_own_blobs(
            predicted=predicted,
            spread_px=prediction.spread_px,
            arena_of_animal=arena_of_animal,
            blob_positions=blobs.positions,
            blob_arenas=blobs.arenas,
            labels=foreground.labels,
            step=foreground.step,
        )

        # 2. Spread starts around its prediction and its blob, and let the model refine and score them.
        starts, centres = seed_restarts(
            predicted=predicted,
            spread_px=prediction.spread_px,
            own_blobs=own_blobs,
            blob_positions=blobs.positions,
            blob_angles=blobs.angles,
            blob_sizes=blobs.sizes,
            typical=self._search.typical,
            restarts=RESTARTS,
        )
        model = self._search.model
        patches = cut(frame, centres, self._search.length_px)
        if self._all_restarts:
            poses, scores = model.regress(patches, starts)
        else:
            poses, scores = regress_by_difficulty(model, patches, starts, own_blobs, blobs.sizes)
        found = self._search.within_arenas(frame, Found(patches, poses, scores), arena_of_animal)
        self._search.anchor(found, own_blobs, blobs)
        scores[np.isnan(predicted[:, X])] = -np.inf  # with no prediction, the starts were placeholders
        support = np.zeros_like(scores) if blobs.scores is not None and blobs.have_outlines else None
        candidates = Candidates(
            frame.index,
            frame.time_s,
            poses,
            scores,
            patches=patches,
            foreground=detections.foreground,
            calibration=model.calibration,
            support=support,
        )

        # 3. Move animals that are lost or crowded out to the blobs that no animal explains.
        if len(blobs.positions) and (animals > 1 or scores.max() < MIN_GOOD_SCORE):
            moved = move_to_free_blobs(self._search, frame, candidates, prediction.poses, blobs, own_blobs)
            for animal in moved:
                # The next step must not offer it poses from the crowd that it has left.
                centres[animal] = np.inf
                own_blobs[animal] = NO_BLOB

        # 4. Where animals share a blob, search the parts of it that their best poses leave uncovered.
        if animals > 1 and foreground.labels.size:
            best = best_poses(candidates.poses, candidates.scores)
            places = uncovered_places(best, own_blobs, foreground.labels, foreground.step)
            if len(places):
                offer_poses_at(self._search, frame, places, candidates, centres)

        # 5. Say how far the detector bears each pose out.
        if support is not None and blobs.scores is not None:
            support[...] = blob_support(
                poses,
                scores,
                foreground.labels,
                foreground.step,
                blobs.positions,
                blobs.sizes,
                blobs.scores,
                animals // self._arena_map.count,
            )
        return candidates


@kernel
def _without_vague(poses: np.ndarray, spread_px: np.ndarray, max_spread_px: float) -> np.ndarray:
    """A copy of the predicted poses (A, D), with NaN for those whose spread (A,) is too wide."""
    kept = poses.copy()
    for animal in range(len(poses)):
        if spread_px[animal] > max_spread_px:
            kept[animal] = np.nan
    return kept
