"""Pose tracking of mice and fish by Cascaded Pose Regression. Names load when first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cprtrack.batching.run import batch
    from cprtrack.checking import check
    from cprtrack.errors import InputError
    from cprtrack.evaluation import evaluate
    from cprtrack.exports.run import export
    from cprtrack.models.storage import load_model, save_model
    from cprtrack.pipeline import Pipeline
    from cprtrack.prediction import predict
    from cprtrack.realtime.run import live
    from cprtrack.records import Frame, Poses, Status
    from cprtrack.reporting.run import report
    from cprtrack.results.table import load
    from cprtrack.scoring import evaluate_tracks
    from cprtrack.tracking import prepare, track
    from cprtrack.training import train
    from cprtrack.webapp.run import gui

__all__ = [
    "Frame",
    "InputError",
    "Pipeline",
    "Poses",
    "Status",
    "batch",
    "check",
    "evaluate",
    "evaluate_tracks",
    "export",
    "gui",
    "live",
    "load",
    "load_model",
    "predict",
    "prepare",
    "report",
    "save_model",
    "track",
    "train",
]
_MODULES = {
    "batching.run": ("batch",),
    "exports.run": ("export",),
    "results.table": ("load",),
    "reporting.run": ("report",),
    "webapp.run": ("gui",),
    "checking": ("check",),
    "models.storage": ("load_model", "save_model"),
    "errors": ("InputError",),
    "evaluation": ("evaluate",),
    "pipeline": ("Pipeline",),
    "prediction": ("predict",),
    "realtime.run": ("live",),
    "records": ("Frame", "Poses", "Status"),
    "scoring": ("evaluate_tracks",),
    "tracking": ("prepare", "track"),
    "training": ("train",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"cprtrack.{module}"), name)
    raise AttributeError(f"module 'cprtrack' has no attribute {name!r}")
