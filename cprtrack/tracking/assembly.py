"""Turn a recipe's stage tables into stages: the built-in ones by name, and users' by `module:name`."""

import inspect
import logging
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from cprtrack import stages
from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.learned import LearnedDetector
from cprtrack.detectors.voting import VotingDetector
from cprtrack.errors import InputError
from cprtrack.estimators.restarts import RestartEstimator
from cprtrack.results.files import partial_path
from cprtrack.selectors.kalman import KalmanSelector
from cprtrack.selectors.single_frame import Clustering, FirstRestart
from cprtrack.tracking.job import Job
from cprtrack.tracking.recipe import Positive, Seconds, Stage
from cprtrack.writers.overlay import OverlayWriter

log = logging.getLogger(__name__)


def _background(job: Job, memory_s: Positive = 30) -> stages.Detector:
    if job.scene is None:
        log.info(f"Nothing in {job.name} moves, so the model's own detector looks for the animals.")
        return _learned(job)
    return BackgroundDetector(job.scene, job.arenas, memory_s)


def _learned(job: Job) -> stages.Detector:
    return (
        LearnedDetector(job.model.cpr, job.length_px, 2 * job.animals + 1) if job.model.cpr else _voting(job)
    )


def _voting(job: Job) -> stages.Detector:
    if job.model.voter is None:
        raise InputError("the voting detector needs a model trained with --method voting or voting+cpr")
    return VotingDetector(job.model.voter, job.length_px, job.animals)


def _kalman(job: Job, look_ahead_s: Seconds = 1.5, max_gap_s: Seconds = 0.25) -> stages.Selector:
    ahead_s = 0 if job.recipe.causal else look_ahead_s
    return KalmanSelector(job.model.body, job.animals, job.length_px, ahead_s, max_gap_s, job.arena_of_animal)


def _overlay(job: Job) -> stages.Writer:
    if job.output is None:
        raise InputError("an overlay video is written beside the CSV; give an output")
    return OverlayWriter(partial_path(job.files.overlay), job.source, job.model.body)


# Each role's protocol and built-in stages. The first is the default.
ROLES: dict[str, tuple[type, dict[str, Callable[..., Any]]]] = {
    "source": (stages.Source, {}),
    "detector": (stages.Detector, {"background": _background, "learned": _learned, "voting": _voting}),
    "estimator": (
        stages.Estimator,
        {"restarts": lambda job: RestartEstimator(job.model, job.length_px, job.arenas)},
    ),
    "selector": (
        stages.Selector,
        {
            "kalman": _kalman,
            "clustering": lambda job: Clustering(job.model.body, job.animals),
            "first": lambda job: FirstRestart(job.model.body, job.animals),
        },
    ),
    "refiner": (
        stages.Refiner,
        {"keypoints": lambda job: job.model if job.model.point_names else None, "none": lambda: None},
    ),
    "writer": (stages.Writer, {"overlay": _overlay}),
}


def stage_name(role: str, table: Stage) -> str:
    """What the table's `use` says, or else the role's default."""
    return str(table.get("use", next(iter(ROLES[role][1]), "")))


def make_stage(role: str, table: Stage, folder: Path | None, **context: object) -> Any:
    """Call the stage's factory with the table's options, and with whatever of `context` it names."""
    protocol, built_in = ROLES[role]
    name = stage_name(role, table)
    options = {key: value for key, value in table.items() if key != "use"}
    factory = _import(name, folder) if ":" in name else built_in.get(name.lower())
    if factory is None:
        raise InputError(f"no {role} is called {name!r}; use {', '.join([*built_in, 'module:name'])}")
    signature = inspect.signature(factory)
    given = {key: value for key, value in context.items() if key in signature.parameters}
    try:
        signature.bind(**given, **options)
        for key in options if name.lower() in built_in else ():
            options[key] = msgspec.convert(options[key], signature.parameters[key].annotation)
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"the options {options} do not suit the {role} {name}: {error}") from None
    stage = factory(**given, **options)
    if not isinstance(stage, protocol) and not (stage is None and role == "refiner"):
        raise InputError(f"{name} does not have the methods of a {role}; see docs/stages.md")
    return stage


def _import(name: str, folder: Path | None) -> Callable[..., Any]:
    """A module may be installed, or lie beside the recipe."""
    if folder is not None and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load the stage {name}: {error}; put its module beside the recipe") from None
