"""The built-in stages, by the names that recipes use. A function's parameters are the stage's options."""

import logging

from cprtrack import stages
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.learned import LearnedDetector
from cprtrack.detectors.voting import VotingDetector
from cprtrack.errors import InputError
from cprtrack.estimators.as_detected import AsDetected
from cprtrack.estimators.positions import PositionEstimator
from cprtrack.estimators.restarts import RestartEstimator
from cprtrack.pipeline import point_names_of
from cprtrack.results.files import partial_path
from cprtrack.selectors.kalman import KalmanSelector
from cprtrack.selectors.positions import PositionSelector
from cprtrack.selectors.single_frame import Clustering, FirstRestart
from cprtrack.tracking.factories import Factory
from cprtrack.tracking.job import Job
from cprtrack.tracking.measuring import Positive
from cprtrack.tracking.recipe import Seconds
from cprtrack.writers.overlay import OverlayWriter

PLACES_PER_ANIMAL = 2  # that the model's own detector offers, besides one spare

log = logging.getLogger(__name__)


def _background(job: Job, memory_s: Positive = 30) -> stages.Detector:
    if job.scene is None and job.model_is_given:
        log.info(
            f"The floor of {job.name} cannot be learned, so the model's own detector looks for the animals."
        )
        return _learned(job)
    view = job.view if job.uses_model else None
    return BackgroundDetector(job.required_scene, job.arenas, memory_s, view, job.arena_of_animal)


def _learned(job: Job) -> stages.Detector:
    if job.model.cpr is None:
        return _voting(job)
    return LearnedDetector(job.model.cpr, job.length_px, PLACES_PER_ANIMAL * job.animals + 1)


def _voting(job: Job) -> stages.Detector:
    if job.model.voter is None:
        raise InputError("the voting detector needs a model trained with --method voting or voting+cpr")
    return VotingDetector(job.model.voter, job.length_px, job.animals)


def _restarts(job: Job, all_restarts: bool = False) -> stages.Estimator:
    has_kalman_selector = (
        job.recipe.stage_name("selector") == "kalman" and "selector" not in job.settings.objects
    )
    needs_all = job.model.needs_all_restarts or not has_kalman_selector  # others may count on all 16
    return RestartEstimator(job.model, job.length_px, job.arenas, all_restarts or needs_all)


def _positions(job: Job) -> stages.Estimator:
    return PositionEstimator(job.length_px, job.arenas)


def _as_detected(
    job: Job,
    detector: stages.Detector,
    axis: tuple[str, str] | None = None,
    width_to_length: Positive | None = None,
) -> stages.Estimator:
    return AsDetected(point_names_of(detector), axis, width_to_length, job.arenas)


def _kalman(job: Job, look_ahead_s: Seconds = 1.5, max_gap_s: Seconds = 0.25) -> stages.Selector:
    if job.positions_only:
        return PositionSelector(job.body, job.animals, job.length_px, max_gap_s)
    return KalmanSelector(
        job.body,
        job.animals,
        length_px=job.length_px if job.uses_model else None,
        look_ahead_s=0 if job.recipe.causal else look_ahead_s,
        max_gap_s=max_gap_s,
        arena_of_animal=job.arena_of_animal,
        recognises=not job.settles_whole_video,
    )


def _clustering(job: Job) -> stages.Selector:
    return Clustering(job.body, job.animals)


def _first(job: Job) -> stages.Selector:
    return FirstRestart(job.body, job.animals)


def _keypoints(job: Job, estimator: stages.Estimator) -> stages.Refiner | None:
    """The model's keypoints, unless there are none or the estimator brings its own."""
    keeps_its_own = isinstance(estimator, AsDetected) or point_names_of(estimator)
    if job.uses_model and job.model.point_names and not keeps_its_own and not job.positions_only:
        return job.model
    return None


def _no_refiner() -> None:
    return None


def _overlay(job: Job) -> stages.Writer:
    if job.output is None:
        raise InputError("an overlay video is written beside the CSV; give an output")
    return OverlayWriter(partial_path(job.files.overlay), job.source, job.body)


BUILT_IN: dict[str, dict[str, Factory]] = {
    "detector": {"background": _background, "learned": _learned, "voting": _voting},
    "estimator": {"restarts": _restarts, "positions": _positions, "as-detected": _as_detected},
    "selector": {"kalman": _kalman, "clustering": _clustering, "first": _first},
    "refiner": {"keypoints": _keypoints, "none": _no_refiner},
    "pass": {},
    "writer": {"overlay": _overlay},
}
