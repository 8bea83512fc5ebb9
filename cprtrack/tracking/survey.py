"""Look at frames from across a video: its background, and how many animals there are and how large."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.scene import Scene, survey
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.patches import cut
from cprtrack.models.cpr import search
from cprtrack.models.model import Model
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.records import Detections, Frame
from cprtrack.stages import Source
from cprtrack.tracking.stills import find_poses

SCENE_FRAMES = 40  # that the background is made of
KEEP_EVERY = 4  # of those, for counting and measuring the animals

# Counting. Sizes are a blob's area, in animals.
MIN_ANIMAL_SIZE = 0.35
MAX_LONE_SIZE = 1.5  # one animal may stretch
OVERLAP_SIZE = 0.1  # what animals in a cluster hide of one another
COUNT_QUANTILE = 0.6  # of the frames' counts: a frame in which few are hidden

# Measuring.
SAME_LENGTH = 0.2  # a log ratio of lengths that training covers
WHOLE_OVER_BLOB = 1.5  # a blob may be only the darkest part of an animal
MIN_SCORE_GAIN = 1.0  # log odds by which another length must beat the model's own
EVEN_ODDS = 0.0  # as a score

# Taking still animals out of the background.
MIN_STILL_CONFIDENCE = 0.8
ERASED_WIDTHS = 1.6
ERASED_MARGIN_CELLS = 2


class _Fit(NamedTuple):
    """The median score and length of the poses that a model finds on the blobs."""

    score: float
    length_px: float


class Survey:
    """`animals` is their number in all arenas together, if that is known.

    Where nothing moves, `scene` is None, and the methods cannot be used.
    """

    def __init__(self, source: Source, animals: int | None, arenas: Arenas | None):
        self._arenas = arenas
        self.frames: list[Frame] = []
        self.scene = survey(self._keeping_some(source.sample(SCENE_FRAMES)), animals, arenas)
        if not self.frames:
            self.frames.append(next(iter(source.frames())))

    def _keeping_some(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for number, frame in enumerate(frames):
            if number % KEEP_EVERY == 0:
                self.frames.append(Frame(frame.index, frame.time_s, np.array(frame.grey())))
            yield frame

    @cached_property
    def _blobs(self) -> list[Detections]:
        """For each of `frames`."""
        assert self.scene is not None
        detector = BackgroundDetector(self.scene, self._arenas, memory_s=np.inf)
        return [detector.detect(frame) for frame in self.frames]

    def count_animals(self) -> int:
        """How many the fullest arena holds."""
        arena_at = (self._arenas or Arenas()).grid(self.frames[0].image.shape, 1)
        counts = []
        for blobs in self._blobs:
            x, y = blobs.positions.astype(int).T
            sizes = np.asarray(blobs.sizes)
            animals = np.where(sizes < MAX_LONE_SIZE, sizes > MIN_ANIMAL_SIZE, np.rint(sizes + OVERLAP_SIZE))
            counts.append(np.bincount(arena_at[y, x], weights=animals, minlength=1).max())
        return max(1, int(np.quantile(counts, COUNT_QUANTILE, method="nearest")))

    def sees_all(self, animals: int) -> bool:
        """Whether most frames have a blob for each animal."""
        return bool(np.median([len(blobs.positions) for blobs in self._blobs_of_animals(animals)]) >= animals)

    def _blobs_of_animals(self, animals: int) -> list[Detections]:
        """In each frame, the blobs that are nearest to one animal's size."""
        chosen = []
        for blobs in self._blobs:
            size_errors = np.abs(np.log(np.asarray(blobs.sizes)))
            chosen.append(Detections(blobs.positions[np.argsort(size_errors)[:animals]]))
        return chosen

    def length_for(self, model: Model, animals: int) -> float:
        """The model's own length, unless its poses fit this video better at the size of what moves."""
        assert self.scene is not None
        blob_length_px = self.scene.length_px
        if _is_same_length(blob_length_px, model.length_px):
            return model.length_px
        own = self._fit(model, animals, model.length_px)
        best = max(
            own,
            self._fit(model, animals, blob_length_px),
            self._fit(model, animals, WHOLE_OVER_BLOB * blob_length_px),
        )
        # A fit that is itself unlikely to be an animal says only that the blobs were something else.
        is_better = best.score >= max(own.score + MIN_SCORE_GAIN, EVEN_ODDS)
        if is_better and not _is_same_length(best.length_px, model.length_px):
            return best.length_px
        return model.length_px

    def _fit(self, model: Model, animals: int, start_length_px: float) -> _Fit:
        # The first entries give the medians a value where there are no blobs.
        scores = [-np.inf]
        lengths_px = [start_length_px]
        for frame, blobs in zip(self.frames, self._blobs_of_animals(animals), strict=True):
            patches = cut(frame, blobs.positions, start_length_px)
            starts = model.all_headings(blobs.positions, start_length_px)
            best_poses, best_scores = search.best(model.body, *model.regress(patches, starts))
            scores.extend(best_scores)
            lengths_px.extend(np.exp(best_poses[:, LOG_LENGTH]))
        return _Fit(float(np.median(scores)), float(np.median(lengths_px)))

    def without_still_animals(self, model: Model, animals: int, length_px: float) -> Scene:
        """The scene, less the animals that the model finds in its background."""
        scene = self.scene
        assert scene is not None
        background = Frame(0, 0, cv2.convertScaleAbs(scene.background))
        found = find_poses(model, background, animals, length_px / scene.step)
        mask = np.zeros_like(background.image)
        for pose in found.poses[found.confidence > MIN_STILL_CONFIDENCE]:
            width = np.exp(pose[LOG_LENGTH] + pose[LOG_ASPECT])
            thickness = round(ERASED_WIDTHS * width) + ERASED_MARGIN_CELLS
            midline = np.rint(model.body.midline(pose)).astype(np.int32)
            cv2.polylines(mask, [midline], isClosed=False, color=1, thickness=thickness)
        return scene.without(mask) if mask.any() else scene


def _is_same_length(first_px: float, second_px: float) -> bool:
    return abs(np.log(first_px / second_px)) < SAME_LENGTH
