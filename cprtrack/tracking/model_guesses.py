"""Let a model take part in finding the animals: its poses teach the detector."""

from dataclasses import replace

import cv2
import numpy as np

from cprtrack._util.threads import map_on_threads
from cprtrack.detectors.discovery.evidence import Guess
from cprtrack.detectors.discovery.reading import Wanted
from cprtrack.detectors.discovery.refining import refine
from cprtrack.detectors.discovery.sample import Sample
from cprtrack.detectors.discovery.teaching import Teaching, step_for
from cprtrack.imaging.grids import to_cells
from cprtrack.models.model import Model
from cprtrack.pose.algebra import LOG_ASPECT
from cprtrack.pose.compare import spines
from cprtrack.sources.common import spread
from cprtrack.tracking.stills import likely_poses

SURE_SCORE = 0.5  # the verifier's log odds; a pose that scores more is taught as an animal
POSES_WANTED = 24  # the frames that are searched hold about so many animals
ANIMALS_IF_UNKNOWN = 4  # that are looked for in a frame
MIN_FRAMES = 10
MIN_SURE_POSES = 3
USUAL_COUNT_QUANTILE = 0.8
MAX_PLAINLY_FEWER_SHARE = 0.5
BODY_AREA_SHARE = 0.7  # of length times width
UNSURE_ENLARGEMENT = 1.5
DRAWING_BITS = 4  # of a circle's coordinates that lie after the point


def guess_by_model(model: Model, sample: Sample, wanted: Wanted) -> Guess | None:
    """What is learned from the animals that the model finds by itself. None if it finds hardly any."""
    animals = wanted.animals or ANIMALS_IF_UNKNOWN
    frames = spread(len(sample.frames), max(MIN_FRAMES, POSES_WANTED // animals), 1)
    found = _poses_in(frames, model, sample, animals + 1)
    sure_counts = np.array([np.count_nonzero(scores > SURE_SCORE) for _, scores in found])
    # Where it finds more than there are, one may be a reflection, and it cannot say which.
    is_ambiguous = sure_counts > animals
    if wanted.animals is not None and np.count_nonzero(~is_ambiguous & (sure_counts > 0)) >= MIN_SURE_POSES:
        sure_counts[is_ambiguous] = 0
    if sure_counts.sum() < MIN_SURE_POSES:
        return None
    # If it plainly finds fewer than the user expects, a reflection must not be learned to make up the number.
    usual_count = max(1, round(np.quantile(sure_counts, USUAL_COUNT_QUANTILE)))
    if wanted.animals and sample.arenas.count == 1 and usual_count <= MAX_PLAINLY_FEWER_SHARE * animals:
        animals = usual_count
        wanted = wanted._replace(animals=animals)

    area_px = BODY_AREA_SHARE * model.length_px**2 * np.exp(model.typical[LOG_ASPECT])
    grid = sample.grid(step_for(sample, area_px))
    step = grid.step / sample.shrunk_by
    taught = np.zeros((len(frames), *grid.shape), np.uint8)
    unsure = np.zeros_like(taught)
    for index, ((poses, _), sure_count) in enumerate(zip(found, sure_counts, strict=True)):
        _draw_bodies(taught[index], poses[:sure_count], step)
        if sure_count < animals:
            _draw_bodies(unsure[index], poses[sure_count:], step, UNSURE_ENLARGEMENT)
    return refine(
        Teaching(grid, frames, taught, taught | unsure, (sure_counts < animals) | (wanted.animals is None)),
        sample,
        wanted,
    )


def guess_with_poses(guess: Guess, model: Model, sample: Sample, wanted: Wanted) -> Guess | None:
    """What is learned when the model adds the animals that a guess has missed. None if it adds none."""
    teaching = Teaching.of(guess.reading, sample)
    lacking = np.flatnonzero(teaching.lacks_some)[: max(MIN_FRAMES, POSES_WANTED // guess.reading.animals)]
    found = _poses_in([teaching.frames[index] for index in lacking], model, sample, guess.reading.animals)
    taught = teaching.animals.copy()
    for index, (poses, scores) in zip(lacking, found, strict=True):
        _draw_bodies(taught[index], poses[scores > SURE_SCORE], teaching.grid.step / sample.shrunk_by)
    if np.array_equal(taught, teaching.animals):
        return None
    return refine(replace(teaching, animals=taught, covered=taught), sample, wanted)


def _poses_in(
    frames: list[int], model: Model, sample: Sample, most: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each of the sample's `frames`, poses in its pixels and their scores, the best first."""
    length_px = model.length_px / sample.shrunk_by
    if model.cpr is not None:
        model = Model(replace(model.cpr, keypoints=None))  # which is far quicker, and enough for this
    return list(
        map_on_threads(lambda frame: likely_poses(model, sample.frames[frame], most, length_px), frames)
    )


def _draw_bodies(mask: np.ndarray, poses: np.ndarray, step: float, enlarged: float = 1.0) -> None:
    for x, y, radius in spines(poses).reshape(-1, 3).tolist():
        centre = [round(to_cells(value, step) * 2**DRAWING_BITS) for value in (x, y)]
        radius = round(max(0.5, enlarged * radius / step) * 2**DRAWING_BITS)
        cv2.circle(mask, centre, radius, 1, cv2.FILLED, shift=DRAWING_BITS)
