"""Let a given model take part in finding the animals, and see how well it fits the video."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from cprtrack._util.threads import map_on_threads
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.discovery.evidence import Guess
from cprtrack.detectors.discovery.reading import Wanted
from cprtrack.detectors.discovery.refining import refine
from cprtrack.detectors.discovery.sample import Sample
from cprtrack.detectors.discovery.teaching import Teaching, step_for
from cprtrack.detectors.matte import View
from cprtrack.detectors.scene import Scene
from cprtrack.imaging.grids import to_cells
from cprtrack.imaging.patches import cut
from cprtrack.models.cpr import search
from cprtrack.models.model import Model
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.pose.compare import spines
from cprtrack.records import Frame
from cprtrack.sources.common import spread
from cprtrack.tracking.stills import likely_poses

# Scores are the verifier's log odds.
SURE_SCORE = 0.5  # a pose that scores more is taught as an animal
POSES_WANTED = 24  # the frames that are searched hold about so many animals
MIN_FRAMES = 10
MIN_SURE_POSES = 3
BODY_AREA_SHARE = 0.7  # of length times width
DRAWING_BITS = 4  # of a circle's coordinates that lie after the point

SAME_LENGTH = 0.2  # a log ratio of lengths that training covers
BLOB_TO_POSE_LENGTHS = (1.0, 1.5)  # a blob may be only the plainest part of an animal
MIN_SCORE_GAIN = 1.5  # by which another length or view must beat the model's own
EVEN_ODDS = 0.0
GOOD_SCORE = 1.0  # with this, nothing else is tried
FIT_QUANTILE = 0.6  # of the blobs' scores, since some are no animals or are partly hidden
MIN_ANIMAL_SIZE = 0.5


class Fit(NamedTuple):
    """How a model is best used on a scene, and the typical score that it then gives to the animals."""

    score: float
    length_px: float
    view: View | None = None


def guess_by_model(
    model: Model, sample: Sample, wanted: Wanted, poses_wanted: int = POSES_WANTED
) -> Guess | None:
    """What is learned from the animals that the model finds by itself. None if it finds hardly any."""
    animals = wanted.animals or 1
    frames = spread(len(sample.frames), max(MIN_FRAMES, poses_wanted // animals), 1)
    length_px = model.length_px / sample.shrunk_by
    if model.cpr is not None:
        model = Model(replace(model.cpr, keypoints=None))  # which is far quicker, and enough for this
    found = list(
        map_on_threads(
            lambda frame: likely_poses(model, sample.frames[frame], animals + 1, length_px), frames
        )
    )

    area_px = BODY_AREA_SHARE * model.length_px**2 * np.exp(model.typical[LOG_ASPECT])
    grid = sample.grid(step_for(sample, area_px))
    step = grid.step / sample.shrunk_by
    taught = np.zeros((len(frames), *grid.shape), np.uint8)
    unsure = np.zeros_like(taught)
    # Where it finds more than there are, one may be a reflection, and it cannot say which.
    is_ambiguous = np.array([(scores > SURE_SCORE).sum() > animals for _, scores in found])
    if wanted.animals is None or is_ambiguous.sum() > len(frames) - MIN_SURE_POSES:
        is_ambiguous[:] = False
    sure_counts = np.zeros(len(frames), int)
    for index, (poses, scores) in enumerate(found):
        is_sure = (scores > SURE_SCORE) & ~is_ambiguous[index]
        sure_counts[index] = is_sure.sum()
        _draw_bodies(taught[index], poses[is_sure], step, enlarged=1.0)
        _draw_bodies(
            unsure[index], poses[~is_sure] if is_sure.sum() < animals else poses[:0], step, enlarged=1.5
        )
    if sure_counts.sum() < MIN_SURE_POSES:
        return None
    return refine(
        Teaching(grid, frames, taught, taught | unsure, sure_counts < animals), "the model", sample, wanted
    )


def _draw_bodies(mask: np.ndarray, poses: np.ndarray, step: float, enlarged: float) -> None:
    for x, y, radius in spines(poses).reshape(-1, 3).tolist():
        centre = [round(to_cells(value, step) * 2**DRAWING_BITS) for value in (x, y)]
        radius = round(max(0.5, enlarged * radius / step) * 2**DRAWING_BITS)
        cv2.circle(mask, centre, radius, 1, cv2.FILLED, shift=DRAWING_BITS)


def best_fit(model: Model, scene: Scene, sample: Sample, frames: list[Frame]) -> Fit:
    """The model at its own length on the frames as they are, unless it plainly does better otherwise.

    `frames` are a few of the video's, at their full size.
    """
    detector = BackgroundDetector(scene, sample.arenas, memory_s=np.inf)
    places = []
    for frame in frames:
        found = detector.detect(frame)
        sizes = np.asarray(found.sizes)
        nearest_to_one = np.argsort(np.abs(np.log(sizes)))[: min(scene.animals, POSES_WANTED)]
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
        fit = max((_fit(model, pictures, places, length) for length in [model.length_px, *lengths_px]))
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
