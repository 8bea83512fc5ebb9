"""See how well a given model fits the animals of a scene, and at what size and in what view it does best."""

from typing import NamedTuple

import numpy as np

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.matte import View
from cprtrack.detectors.scene import Scene
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.patches import cut
from cprtrack.models.cpr import search
from cprtrack.models.model import Model
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.records import Frame

# Scores are the verifier's log odds. The values are empirical.
SAME_LENGTH = 0.2  # a log ratio of lengths that training covers
BLOB_TO_POSE_LENGTHS = (1.0, 1.5)  # a blob may be only the plainest part of an animal
MIN_SCORE_GAIN = 1.5  # by which another length or view must beat the model's own
EVEN_ODDS = 0.0
GOOD_SCORE = 1.0  # with this, nothing else is tried
FIT_QUANTILE = 0.6  # of the blobs' scores, since some are no animals or are partly hidden
MIN_FITTING_SCORE = -3.0
MIN_LENGTH_SHARE = 0.65  # of a blob's
WHOLE_BLOB_SHARE = 0.75  # of a pose's length
MIN_WIDTH_SHARE = 0.45
MAX_BLOBS_PER_FRAME = 8
MIN_ANIMAL_SIZE = 0.5


class Fit(NamedTuple):
    """How a model is best used on a scene, and the typical score that it then gives to the animals."""

    score: float
    length_px: float
    view: View | None = None


def is_poor(fit: Fit, model: Model, scene: Scene) -> bool:
    """Whether the model dislikes the animals, or likes only a part of each, as one of another species may."""
    if fit.score >= GOOD_SCORE and fit.view is None and fit.length_px == model.length_px:
        return False
    width_px = fit.length_px * np.exp(model.typical[LOG_ASPECT])
    is_part = (
        fit.length_px < MIN_LENGTH_SHARE * scene.length_px or width_px < MIN_WIDTH_SHARE * scene.width_px
    )
    return fit.score < MIN_FITTING_SCORE or is_part


def wholeness(fit: Fit, model: Model, scene: Scene) -> float:
    """1 if the scene's blobs are whole animals, and less if they are parts, to which poses would be held."""
    if model.body.bends:
        return 1.0  # a swimmer's blob may well be only its head, and poses are allowed for that
    return min(1.0, scene.length_px / (WHOLE_BLOB_SHARE * fit.length_px)) ** 2


def best_fit(model: Model, scene: Scene, arenas: Arenas, frames: list[Frame]) -> Fit:
    """The model at its own length on the frames as they are, unless it plainly does better otherwise.

    `frames` are a few of the video's, at their full size.
    """
    detector = BackgroundDetector(scene, arenas, memory_s=np.inf)
    places = []
    for frame in frames:
        found = detector.detect(frame)
        sizes = np.asarray(found.sizes)
        nearest_to_one = np.argsort(np.abs(np.log(sizes)))[: min(scene.animals, MAX_BLOBS_PER_FRAME)]
        places.append(found.positions[nearest_to_one[sizes[nearest_to_one] > MIN_ANIMAL_SIZE]])

    own = _fit(model, frames, places, model.length_px)._replace(length_px=model.length_px)
    lengths_px = [factor * scene.length_px for factor in BLOB_TO_POSE_LENGTHS]
    if own.score >= GOOD_SCORE and any(_is_same_length(length, model.length_px) for length in lengths_px):
        return own

    best = own
    for view in (None, *View):
        pictures = frames
        if view is not None:
            pictures = [
                scene.matte.picture(*pair, scene.length_px, view) for pair in zip(frames, places, strict=True)
            ]
        fit = max(_fit(model, pictures, places, length) for length in [model.length_px, *lengths_px])
        # A fit that is itself unlikely to be an animal says only that the blobs are something else.
        if fit.score >= max(best.score + MIN_SCORE_GAIN, EVEN_ODDS if view is None else -MIN_SCORE_GAIN):
            length_px = model.length_px if _is_same_length(fit.length_px, model.length_px) else fit.length_px
            best = Fit(fit.score, length_px, view)
        if best.score >= GOOD_SCORE:
            break
    return best


def _fit(model: Model, frames: list[Frame], places: list[np.ndarray], start_length_px: float) -> Fit:
    scores: list[float] = []
    lengths_px: list[float] = []
    for frame, positions in zip(frames, places, strict=True):
        if len(positions):
            patches = cut(frame, positions, start_length_px)
            starts = model.all_headings(positions, start_length_px)
            best_poses, best_scores = search.best(model.body, *model.regress(patches, starts))
            scores.extend(best_scores)
            lengths_px.extend(np.exp(best_poses[:, LOG_LENGTH]))
    if not scores:
        return Fit(-np.inf, start_length_px)
    return Fit(float(np.quantile(scores, FIT_QUANTILE)), float(np.median(lengths_px)))


def _is_same_length(first_px: float, second_px: float) -> bool:
    return abs(np.log(first_px / second_px)) < SAME_LENGTH
