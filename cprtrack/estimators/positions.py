"""An estimator with no model, for animals that are too small for a pose or are not seen from above.

Each blob offers a *slot* to one animal, and further slots if it is large or tracks have walked into it.
Tracks and slots are paired within each arena for the greatest gain. Gains are in log odds.
Sizes are areas, counted in animals. The weights are empirical.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from cprtrack._util.compiling import helper, kernel
from cprtrack.estimators.arena_map import ArenaMap
from cprtrack.estimators.splitting import split_blob
from cprtrack.imaging.arenas import OUTSIDE, Arenas
from cprtrack.imaging.patches import cut
from cprtrack.pose.algebra import X, Y
from cprtrack.records import Candidates, Detections, Frame, Prediction
from cprtrack.stages import State

NO_BLOB = -1
MIN_LENGTH_FOR_PATCHES_PX = 20  # the pixels of a smaller animal do not tell freezing from rest
EVEN_CHANCE = 0.5  # a position that is less likely than this is not given
MAX_CHANCE = 0.999
UNSCORED_CHANCE = 0.95  # that a blob is an animal, if the detector gives no scores

# How a blob's size bears on that chance.
DOUBTFUL_SIZE_RATIO = 4.0  # the chance is halved for a blob this many times too large or too small
SIZE_RATIO_POWER = 4
OVERLAP_SIZE = 0.35  # a blob that is short of N animals by this much is as likely to hold N as not
LOG_ODDS_PER_SIZE = 6.0

# How motion bears on the choice.
NEAR_LENGTHS = 0.5  # how far a blob's centre may be from a perfect prediction
MAX_GAIN_OF_NEARNESS = 5.0
GAIN_OF_WAITING = 1.0  # a track that was just seen would rather miss a frame than jump to a doubtful blob

# Tracks that walk into one blob may stay there, though it looks too small for them.
GAIN_OF_STAYING = 0.5  # over waiting; it is low, so that they leave for any likely blob that is free
MIN_SIZE_PER_ANIMAL = 0.7  # with less, the animals are squeezed
MAX_SQUEEZED_S = 1.0
SQUEEZED_CHANCE = 0.75  # that a squeezed animal is really there


class _Blobs(NamedTuple):
    """The detections, with all that is optional filled in. Each array has n rows."""

    positions: np.ndarray
    sizes: np.ndarray
    scores: np.ndarray
    arenas: np.ndarray
    max_animals: np.ndarray  # that it can be split among


class _Tracks(NamedTuple):
    """Each array has A rows."""

    positions: np.ndarray  # as predicted; NaN if the animal was never seen
    spreads_px: np.ndarray
    arenas: np.ndarray
    may_squeeze: np.ndarray


class PositionEstimator:
    """Gives each animal one candidate: a position, with NaN for the rest of the pose.

    `length_px` is the animals' rough length. Without a foreground, a blob holds at most one animal.
    """

    def __init__(self, length_px: float, arenas: Arenas | None = None):
        self.length_px = float(length_px)
        self._arena_map = ArenaMap(arenas)
        self._squeezed_since_s = np.empty(0)  # (A,) infinite for an animal that has room

    def estimate(self, frame: Frame, detections: Detections, prediction: Prediction) -> Candidates:
        self._arena_map.follow_camera(detections)
        tracks = self._tracks(frame.time_s, prediction)
        blobs = self._blobs(frame, detections, tracks)
        gains, blob_of_slot = _gains(tracks, blobs, self.length_px)
        _, slots = linear_sum_assignment(gains, maximize=True)
        blob_of_track = blob_of_slot[slots]

        found = np.flatnonzero(blob_of_track != NO_BLOB)
        own_blobs = blob_of_track[found]
        occupants = np.bincount(own_blobs, minlength=len(blobs.sizes))

        poses = np.full(prediction.poses.shape, np.nan, np.float32)
        poses[found, :2] = blobs.positions[own_blobs]
        for blob in np.flatnonzero(occupants > 1).tolist():
            assert detections.foreground is not None
            sharing = blob_of_track == blob
            poses[sharing, :2] = split_blob(
                detections.foreground,
                label=blob + 1,
                centre=blobs.positions[blob],
                reach_px=self.length_px * max(blobs.sizes[blob], occupants[blob]),
                expected=tracks.positions[sharing],
            )

        size_per_animal = blobs.sizes[own_blobs] / occupants[own_blobs]
        is_squeezed = (occupants[own_blobs] > 1) & (size_per_animal < MIN_SIZE_PER_ANIMAL)
        since_s = np.minimum(self._squeezed_since_s[found], frame.time_s)
        self._squeezed_since_s[found] = np.where(is_squeezed, since_s, np.inf)

        chances = np.zeros(len(poses))
        size_chances = np.where(is_squeezed, SQUEEZED_CHANCE, _chance_of_size(size_per_animal))
        chances[found] = blobs.scores[own_blobs] * size_chances
        candidates = _candidates(frame, detections, poses, chances)
        if self.length_px < MIN_LENGTH_FOR_PATCHES_PX:
            return candidates
        return replace(candidates, patches=cut(frame, np.nan_to_num(poses[:, :2]), self.length_px))

    def _tracks(self, time_s: float, prediction: Prediction) -> _Tracks:
        animals = len(prediction.poses)
        if len(self._squeezed_since_s) != animals:
            self._squeezed_since_s = np.full(animals, np.inf)
        return _Tracks(
            positions=np.array(prediction.poses[:, :2], float),
            spreads_px=np.array(prediction.spread_px, float),
            arenas=self._arena_map.of_animals(animals),
            may_squeeze=time_s - self._squeezed_since_s < MAX_SQUEEZED_S,
        )

    def _blobs(self, frame: Frame, detections: Detections, tracks: _Tracks) -> _Blobs:
        positions = np.array(detections.positions, float).reshape(-1, 2)
        count = len(positions)
        is_known = np.isfinite(positions).all(axis=1)
        arenas = np.full(count, OUTSIDE)
        arenas[is_known] = self._arena_map.at(frame, positions[is_known])
        can_be_split = detections.foreground is not None
        scores = np.full(count, UNSCORED_CHANCE) if detections.scores is None else detections.scores
        return _Blobs(
            positions=positions,
            sizes=np.ones(count) if detections.sizes is None else np.array(detections.sizes, float),
            scores=np.minimum(scores, MAX_CHANCE, dtype=float),
            arenas=arenas,
            max_animals=np.bincount(tracks.arenas)[arenas] if can_be_split else np.ones(count, int),
        )

    def state(self) -> State:
        return {"squeezed_since_s": self._squeezed_since_s.copy()}

    def restore(self, state: State) -> None:
        self._squeezed_since_s = state["squeezed_since_s"].copy()


def _candidates(frame: Frame, detections: Detections, poses: np.ndarray, chances: np.ndarray) -> Candidates:
    """One for each animal whose position is more likely right than not."""
    is_likely = chances > EVEN_CHANCE
    scores = np.full(len(poses), -np.inf, np.float32)
    scores[is_likely] = _log_odds(chances[is_likely])
    poses[~is_likely] = np.nan
    return Candidates(
        frame.index, frame.time_s, poses[:, None], scores[:, None], foreground=detections.foreground
    )


@kernel
def _gains(tracks: _Tracks, blobs: _Blobs, length_px: float) -> tuple[np.ndarray, np.ndarray]:
    """The gain (A, slots) of each pairing, and the blob (slots,) of each slot.

    The first A slots belong to no blob. Each lets one track go without.
    """
    animals = len(tracks.arenas)
    slot_counts = np.array([_slot_count(tracks, blobs, blob, length_px) for blob in range(len(blobs.sizes))])
    gains = np.full((animals, animals + slot_counts.sum()), -np.inf)
    blob_of_slot = np.full(gains.shape[1], NO_BLOB)
    for track in range(animals):
        gains[track, track] = GAIN_OF_WAITING * _sharpness(tracks, track, length_px)

    slot = animals
    for blob, slot_count in enumerate(slot_counts):
        for rank in range(1, slot_count + 1):
            blob_of_slot[slot] = blob
            for track in range(animals):
                if tracks.arenas[track] == blobs.arenas[blob]:
                    gains[track, slot] = _gain(tracks, track, blobs, blob, rank, length_px)
            slot += 1
    return gains, blob_of_slot


@helper
def _slot_count(tracks: _Tracks, blobs: _Blobs, blob: int, length_px: float) -> int:
    if blobs.arenas[blob] == OUTSIDE or not _chance_of_slot(blobs, blob, 1) > EVEN_CHANCE:
        return 0
    if blobs.max_animals[blob] == 1:
        return 1
    walked_in = 0
    squeezing = 0
    for track in range(len(tracks.arenas)):
        if _has_walked_in(tracks, track, blobs, blob, length_px):
            walked_in += 1
            squeezing += tracks.may_squeeze[track]
    size = blobs.sizes[blob]
    with_room = min(walked_in, int(size / MIN_SIZE_PER_ANIMAL))
    by_size_alone = int(size + OVERLAP_SIZE)
    return min(blobs.max_animals[blob], max(1, by_size_alone, with_room, squeezing))


@helper
def _gain(tracks: _Tracks, track: int, blobs: _Blobs, blob: int, rank: int, length_px: float) -> float:
    """The gain if this track is the blob's first animal, or its second, and so on, as `rank` says."""
    chance = _chance_of_slot(blobs, blob, rank)
    nearness = _nearness(tracks, track, blobs, blob, length_px)
    gain = -np.inf
    if chance > EVEN_CHANCE:
        # A doubtful blob holds its track only weakly, so that a speck cannot keep it from the animal.
        certainty = 2 * chance - 1
        gain = _log_odds(chance) + MAX_GAIN_OF_NEARNESS * certainty * nearness
    if rank > 1 and _has_walked_in(tracks, track, blobs, blob, length_px):
        waiting = GAIN_OF_WAITING * _sharpness(tracks, track, length_px)
        gain = max(gain, waiting + GAIN_OF_STAYING * nearness)
    return gain


@helper
def _chance_of_slot(blobs: _Blobs, blob: int, rank: int) -> float:
    """The chance, by its looks alone, that the blob holds at least `rank` animals."""
    size = blobs.sizes[blob]
    likely_animals = min(max(size, 1.0), blobs.max_animals[blob])
    chance = blobs.scores[blob] * _chance_of_size(size / likely_animals)
    if rank == 1:
        return chance
    return chance / (1 + np.exp(-LOG_ODDS_PER_SIZE * (size + OVERLAP_SIZE - rank)))


@helper
def _chance_of_size(size: Any) -> Any:
    """Nearly 1 for the size of one animal. It takes a number or an array."""
    ratio = np.maximum(size, 1 / size)
    return 1 / (1 + (ratio / DOUBTFUL_SIZE_RATIO) ** SIZE_RATIO_POWER)


@helper
def _log_odds(chance: Any) -> Any:
    return np.log(chance / (1 - chance))


@helper
def _sharpness(tracks: _Tracks, track: int, length_px: float) -> float:
    """How much the prediction says: 1 if it is exact, falling to 0 as the last sighting recedes."""
    if np.isnan(tracks.positions[track, X]):
        return 0.0
    near_px = NEAR_LENGTHS * length_px
    return near_px / np.hypot(near_px, tracks.spreads_px[track])


@helper
def _nearness(tracks: _Tracks, track: int, blobs: _Blobs, blob: int, length_px: float) -> float:
    """1 for a blob that is just where a sharp prediction is, falling to 0."""
    sharpness = _sharpness(tracks, track, length_px)
    if sharpness == 0:
        return 0.0
    sigma_px = NEAR_LENGTHS * length_px / sharpness
    sigmas = _distance_px(tracks, track, blobs, blob, length_px) / sigma_px
    return sharpness / (1 + sigmas**2 / 2)


@helper
def _has_walked_in(tracks: _Tracks, track: int, blobs: _Blobs, blob: int, length_px: float) -> bool:
    if tracks.arenas[track] != blobs.arenas[blob] or tracks.spreads_px[track] > length_px:
        return False
    return _distance_px(tracks, track, blobs, blob, length_px) < length_px


@helper
def _distance_px(tracks: _Tracks, track: int, blobs: _Blobs, blob: int, length_px: float) -> float:
    """From the prediction to the part of the blob in which an animal's centre may lie."""
    across = tracks.positions[track, X] - blobs.positions[blob, X]
    down = tracks.positions[track, Y] - blobs.positions[blob, Y]
    leeway_px = length_px * (np.sqrt(max(blobs.sizes[blob], 1.0)) - 1)
    return np.maximum(np.hypot(across, down) - leeway_px, 0.0)
