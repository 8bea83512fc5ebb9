"""The estimator stage: CPR from 16 starts per animal, each scored by the verifier."""

from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack.arenas import Arenas
from cprtrack.cpr import search
from cprtrack.cpr.lanes import WIDTH
from cprtrack.cpr.model import Model
from cprtrack.cpr.patches import cut
from cprtrack.cpr.seeding import NO_BLOB, own_blobs, seed, unexplained
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.records import NO_FOREGROUND, Candidates, Detections, Frame, Patches, Prediction

POOR_SCORE = -3.0  # an animal whose restarts all score less is looked for on the blobs that nobody explains
BETTER_BY = 2.0  # and moves there if that scores this much more
SHARED = 6  # restarts that an animal in a heap gives up for poses found where nobody was
SPARE_BLOBS = 3  # tried per frame, beyond one for each missing animal


class CprEstimator:
    """`length_px` is the animals' usual length in this video, if that differs from the labels'."""

    def __init__(self, model: Model, length_px: float | None = None, arenas: Arenas | None = None):
        self.model, self.length_px, self.arenas = model, length_px or model.length_px, arenas
        self._typical = model.typical.copy()
        self._typical[LOG_LENGTH] = np.log(self.length_px)
        self._homes = cache(
            lambda animals: (arenas or Arenas()).homes(animals // max(1, len(arenas.names) if arenas else 1))
        )
        self._cells: np.ndarray | None = None

    def estimate(self, frame: Frame, detections: Detections, prediction: Prediction) -> Candidates:
        positions, foreground = (
            np.ascontiguousarray(detections.positions, float).reshape(-1, 2),
            detections.foreground or NO_FOREGROUND,
        )
        angles = np.full(len(positions), np.nan) if detections.angles is None else detections.angles
        sizes = np.ones(len(positions)) if detections.sizes is None else detections.sizes
        homes, lie_in = self._homes(len(prediction.poses)), self._arena_at(frame, positions)
        blobs = own_blobs(
            prediction.poses,
            prediction.spread_px,
            homes,
            positions,
            lie_in,
            foreground.labels,
            foreground.step,
        )
        starts, centres = seed(
            prediction.poses, prediction.spread_px, blobs, positions, angles, sizes, self._typical, WIDTH
        )
        patches = cut(frame, centres, self.length_px)
        poses, scores = search.regress(self.model, patches, starts)
        scores[np.isnan(prediction.poses[:, 0])] = -np.inf
        found = Candidates(
            frame.index, frame.time_s, poses, scores, patches, detections.foreground, self.model.calibration
        )
        self._confine(frame, poses, scores, homes)
        if len(positions) and (len(scores) > 1 or scores.max() < POOR_SCORE):
            self._search_free_blobs(frame, found, prediction, blobs, positions, sizes)
        if len(scores) > 1 and foreground.labels.size:
            best = poses[np.arange(len(poses)), scores.argmax(axis=1)]
            if len(places := unexplained(best, blobs, foreground.labels, foreground.step)):
                self._share_out(frame, found, centres, places)
        return found

    def _search(self, frame: Frame, places: np.ndarray) -> tuple[Patches, np.ndarray, np.ndarray]:
        """Patches, poses and scores from every heading at each place."""
        patches = cut(frame, places, self.length_px)
        poses, scores = search.regress(
            self.model, patches, search.all_headings(self.model, places, self.length_px)
        )
        self._confine(frame, poses, scores, self._arena_at(frame, places))
        return patches, poses, scores

    def _share_out(self, frame: Frame, found: Candidates, centres: np.ndarray, places: np.ndarray) -> None:
        """In a heap, restarts flock to the plainest body. Offer what lies at the bare places to those near."""
        _, poses, scores = self._search(frame, places)
        near = np.linalg.norm(places[:, None] - centres, axis=-1) < 0.8 * self.length_px
        near &= (self._arena_at(frame, places)[:, None] == self._homes(len(centres))) & (
            found.scores.max(axis=1) > -np.inf
        )
        for animal in np.flatnonzero(near.any(axis=0)):
            offered, merit = np.concatenate(poses[near[:, animal]]), np.concatenate(scores[near[:, animal]])
            best, worst = (
                np.argsort(-merit, kind="stable")[:SHARED],
                np.argsort(found.scores[animal], kind="stable")[:SHARED],
            )
            found.poses[animal, worst], found.scores[animal, worst] = offered[best], merit[best]

    def _search_free_blobs(
        self,
        frame: Frame,
        found: Candidates,
        prediction: Prediction,
        blobs: np.ndarray,
        positions: np.ndarray,
        sizes: np.ndarray,
    ) -> None:
        """Give the blobs that nobody explains to animals that are lost, doing badly, or crowded out."""
        best, placed = found.scores.max(axis=1), blobs != NO_BLOB
        claims = np.bincount(blobs[placed], minlength=len(sizes))
        crowded = placed & (claims > np.maximum(1, sizes + 0.3))[blobs]
        needy = np.flatnonzero((best < POOR_SCORE) | crowded)
        room = np.maximum(1, np.rint(sizes)) - np.bincount(
            blobs[placed & (best >= POOR_SCORE)], minlength=len(sizes)
        )
        homes, lie_in = self._homes(len(best)), self._arena_at(frame, positions)
        free = np.flatnonzero((room > 0) & (lie_in[:, None] == homes[needy]).any(axis=1))
        if not len(free):
            return
        free = free[np.argsort(np.abs(np.log(sizes[free])), kind="stable")][: len(needy) + SPARE_BLOBS]
        free = np.repeat(free, np.minimum(room[free], len(needy)).astype(int))
        places = np.array(
            [self._place(found, blob, positions, sizes, slot) for slot, blob in enumerate(free)]
        )
        patches, poses, scores = self._search(frame, places)
        travel = np.linalg.norm(prediction.poses[needy, None, :2] - places, axis=-1) / self.length_px
        gain = (
            np.maximum(scores.max(axis=1), -20)
            - np.where(crowded, POOR_SCORE - BETTER_BY, np.maximum(best, -12))[needy, None]
        )
        gain = np.where(homes[needy, None] == lie_in[free], gain - BETTER_BY, -1)
        worth = np.where(
            gain > 0, 100 + np.minimum(gain, 4) - 4 * np.log1p(np.nan_to_num(travel, nan=20) ** 2), 0
        )
        assert found.patches is not None
        for row, slot in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
            animal, source = needy[row], blobs[needy[row]]
            if gain[row, slot] > 0 and (
                best[animal] < POOR_SCORE or claims[source] > max(1, sizes[source] + 0.3)
            ):
                found.poses[animal], found.scores[animal] = poses[slot], scores[slot]
                found.patches.images[animal], found.patches.placement[animal] = (
                    patches.images[slot],
                    patches.placement[slot],
                )
                claims[source] -= source != NO_BLOB

    def _place(
        self, found: Candidates, blob: int, positions: np.ndarray, sizes: np.ndarray, slot: int
    ) -> np.ndarray:
        """A blob's centre or, if it holds several animals, another part of it on each try."""
        if found.foreground is None or sizes[blob] < 1.5:
            return positions[blob]
        cells = np.argwhere(found.foreground.labels == blob + 1)
        row, column = cells[int((found.frame * 0.382 + slot * 0.618) % 1 * len(cells))]
        return (np.array([column, row]) + 0.5) * found.foreground.step - 0.5

    def _arena_at(self, frame: Frame, places: np.ndarray) -> np.ndarray:
        """The arena's number at each place (..., 2), or 0."""
        if self.arenas is None:
            return np.ones(places.shape[:-1], np.int16)
        if self._cells is None:
            self._cells = self.arenas.grid(frame.image.shape, 1)
        x, y = np.rint(places[..., 0]).astype(int), np.rint(places[..., 1]).astype(int)
        return self._cells[y.clip(0, self._cells.shape[0] - 1), x.clip(0, self._cells.shape[1] - 1)]

    def _confine(self, frame: Frame, poses: np.ndarray, scores: np.ndarray, homes: np.ndarray) -> None:
        """Rule out the restarts that end outside their animal's arena."""
        if self.arenas is not None:
            scores[self._arena_at(frame, poses[..., :2]) != homes[:, None]] = -np.inf
