"""The estimator stage: 16 starts per animal, which a model takes to poses and scores."""

from typing import Protocol

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack.estimators.seeding import NO_BLOB, doubled, own_blobs, seed, unexplained
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.patches import cut
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.pose.starts import RESTARTS
from cprtrack.records import NO_FOREGROUND, Candidates, Detections, Frame, Patches, Prediction

POOR_SCORE = -3.0  # an animal whose restarts all score less is looked for on the blobs that nobody explains
BETTER_BY = 2.0  # and moves there if that scores this much more
SPARE_BLOBS = 3  # tried per frame, beyond one for each missing animal
SPARE_WORTH = 20.0  # of moving, from a crowded blob, a track that lies wholly on another
SHARED = 6  # restarts that an animal in a heap gives up for poses found where nobody was


class Regressor(Protocol):
    """What this stage needs of a model; `cprtrack.models.model.Model` says what each member is."""

    @property
    def typical(self) -> np.ndarray: ...

    @property
    def calibration(self) -> tuple[float, float]: ...

    def all_headings(self, positions: np.ndarray, length_px: float) -> np.ndarray: ...

    def regress(self, patches: Patches, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


class RestartEstimator:
    """`length_px` is the animals' usual length in this video."""

    def __init__(self, model: Regressor, length_px: float, arenas: Arenas | None = None):
        self.model, self.length_px, self.arenas = model, length_px, arenas
        self._typical = model.typical.copy()
        self._typical[LOG_LENGTH] = np.log(self.length_px)
        self._cells, self._arena_of_animal = np.empty((0, 0), np.int16), np.empty(0, int)

    def estimate(self, frame: Frame, detections: Detections, prediction: Prediction) -> Candidates:
        if len(self._arena_of_animal) != len(prediction.poses):
            arenas = self.arenas or Arenas()
            self._arena_of_animal = arenas.arena_of_animal(len(prediction.poses) // max(1, len(arenas.names)))
        positions, seen = (
            np.ascontiguousarray(detections.positions, float).reshape(-1, 2),
            detections.foreground or NO_FOREGROUND,
        )
        angles = np.full(len(positions), np.nan) if detections.angles is None else detections.angles
        sizes = np.ones(len(positions)) if detections.sizes is None else detections.sizes
        if not len(positions) == len(angles) == len(sizes):
            raise ValueError("detections need one angle and one size for each position, or none")
        expected, spread, lie_in = prediction.poses, prediction.spread_px, self._arena_at(frame, positions)
        blobs = own_blobs(expected, spread, self._arena_of_animal, positions, lie_in, seen.labels, seen.step)
        starts, centres = seed(expected, spread, blobs, positions, angles, sizes, self._typical, RESTARTS)
        patches = cut(frame, centres, self.length_px)
        poses, scores = self._regress(frame, patches, starts, self._arena_of_animal)
        scores[np.isnan(expected[:, 0])] = -np.inf
        found = Candidates(
            frame.index, frame.time_s, poses, scores, patches, detections.foreground, self.model.calibration
        )
        if len(positions) and (len(scores) > 1 or scores.max() < POOR_SCORE):
            moved = self._search_free_blobs(frame, found, expected, blobs, positions, sizes)
            centres[moved], blobs[moved] = np.inf, NO_BLOB  # or their old heap would win them back
        if len(scores) > 1 and seen.labels.size:
            best = poses[np.arange(len(poses)), scores.argmax(axis=1)]
            if len(places := unexplained(best, blobs, seen.labels, seen.step)):
                self._share_out(frame, found, centres, places)
        return found

    def _regress(
        self, frame: Frame, patches: Patches, starts: np.ndarray, arena_of_animal: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        poses, scores = self.model.regress(patches, starts)
        if self.arenas is not None:
            scores[self._arena_at(frame, poses[..., :2]) != arena_of_animal[:, None]] = -np.inf
        return poses, scores

    def _search(self, frame: Frame, places: np.ndarray) -> tuple[Patches, np.ndarray, np.ndarray]:
        """Patches, poses and scores from every heading at each place."""
        patches, starts = (
            cut(frame, places, self.length_px),
            self.model.all_headings(places, self.length_px),
        )
        return patches, *self._regress(frame, patches, starts, self._arena_at(frame, places))

    def _share_out(self, frame: Frame, found: Candidates, centres: np.ndarray, places: np.ndarray) -> None:
        """In a heap, restarts flock to the plainest body. Offer those near what lies at the bare places."""
        _, poses, scores = self._search(frame, places)
        near = np.linalg.norm(places[:, None] - centres, axis=-1) < 0.8 * self.length_px
        near &= (self._arena_at(frame, places)[:, None] == self._arena_of_animal) & (
            found.scores.max(axis=1) > -np.inf
        )
        for animal in np.flatnonzero(near.any(axis=0)):
            offered, merit = np.concatenate(poses[near[:, animal]]), np.concatenate(scores[near[:, animal]])
            best, worst = (np.argsort(s, kind="stable")[:SHARED] for s in (-merit, found.scores[animal]))
            found.poses[animal, worst], found.scores[animal, worst] = offered[best], merit[best]

    def _search_free_blobs(
        self,
        frame: Frame,
        found: Candidates,
        expected: np.ndarray,
        blobs: np.ndarray,
        positions: np.ndarray,
        sizes: np.ndarray,
    ) -> list[int]:
        """Give unexplained blobs to animals that are lost, doing badly or crowded out, and return those."""
        best, placed, lie_in = found.scores.max(axis=1), blobs != NO_BLOB, self._arena_at(frame, positions)
        surplus = np.bincount(blobs[placed], minlength=len(sizes)) - np.maximum(1, sizes + 0.3)
        crowded, poor = placed & (surplus[blobs] > 0), best < POOR_SCORE
        needy = np.flatnonzero(poor | crowded)
        room = np.maximum(1, np.rint(sizes)) - np.bincount(blobs[placed & ~poor], minlength=len(sizes))
        free = np.flatnonzero((room > 0) & (lie_in[:, None] == self._arena_of_animal[needy]).any(axis=1))
        if not len(free):
            return []
        free = free[np.argsort(np.abs(np.log(sizes[free])), kind="stable")][: len(needy) + SPARE_BLOBS]
        free = np.repeat(free, np.minimum(room[free], len(needy)).astype(int))
        places = positions[free]
        for slot in np.flatnonzero(sizes[free] >= 1.5).tolist() if found.foreground else ():
            places[slot] = _somewhere_in(found, free[slot], slot)
        patches, poses, scores = self._search(frame, places)
        to_beat = np.where(crowded, POOR_SCORE, np.maximum(best, -12) + BETTER_BY)[needy, None]
        gain = np.where(self._arena_of_animal[needy, None] == lie_in[free], scores.max(axis=1) - to_beat, -1)
        travel = np.nan_to_num(
            np.linalg.norm(expected[needy, None, :2] - places, axis=-1) / self.length_px, nan=20
        )
        spare = SPARE_WORTH * doubled(found.poses[np.arange(len(best)), found.scores.argmax(axis=1)], blobs)
        worth = np.where(
            gain > 0, 100 + np.minimum(gain, 4) - 4 * np.log1p(travel**2) + spare[needy, None], 0
        )
        assert found.patches is not None
        moved = []
        for row, slot in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
            animal = needy[row]
            if gain[row, slot] > 0 and (poor[animal] or surplus[blobs[animal]] > 0):
                found.poses[animal], found.scores[animal] = poses[slot], scores[slot]
                found.patches.images[animal], found.patches.placement[animal] = (
                    patches.images[slot],
                    patches.placement[slot],
                )
                surplus[blobs[animal]] -= placed[animal]
                moved.append(animal)
        return moved

    def _arena_at(self, frame: Frame, places: np.ndarray) -> np.ndarray:
        """The arena's number at each place (..., 2), or 0."""
        if self.arenas is None:
            return np.ones(places.shape[:-1], np.int16)
        if self._cells.shape != frame.image.shape:
            self._cells = self.arenas.grid(frame.image.shape, 1)
        x, y = np.rint(places[..., 0]).astype(int), np.rint(places[..., 1]).astype(int)
        return self._cells[y.clip(0, self._cells.shape[0] - 1), x.clip(0, self._cells.shape[1] - 1)]


def _somewhere_in(found: Candidates, blob: int, attempt: int) -> np.ndarray:
    """The centre of several animals is nobody's, so try another part of their blob each time."""
    assert found.foreground is not None
    cells = np.argwhere(found.foreground.labels == blob + 1)[:, ::-1]
    return (
        cells[int((found.frame * 0.382 + attempt * 0.618) % 1 * len(cells))] + 0.5
    ) * found.foreground.step - 0.5
