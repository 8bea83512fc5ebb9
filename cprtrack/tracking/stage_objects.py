"""Describe a stage that was given as an object, so that a result records what made it."""

from contextlib import suppress
from pathlib import PurePath
from typing import Any

import numpy as np

from cprtrack import stages
from cprtrack._util.files import digest
from cprtrack.errors import InputError
from cprtrack.tracking.recipe import StageTable

OBJECT = "object"  # the name that such a stage has in a recipe
PROTOCOLS: dict[str, type] = {
    "source": stages.Source,
    "detector": stages.Detector,
    "estimator": stages.Estimator,
    "selector": stages.Selector,
    "refiner": stages.Refiner,
    "pass": stages.Pass,
    "writer": stages.Writer,
}
MAX_DEPTH = 4  # of lists and dicts within one another, so that a circle of them ends


def require_methods(role: str, stage: object, name: str) -> None:
    if isinstance(stage, type):
        raise InputError(f"the {role} {stage.__name__} is a class; give an object, {stage.__name__}()")
    if not isinstance(stage, PROTOCOLS[role]):
        raise InputError(f"{name} does not have the methods of a {role}; see docs/stages.md")


def describe_object(stage: object) -> StageTable:
    """Its class, and a digest of its options. The options themselves may be large, or private."""
    options = _as_text(_options_of(stage))
    return {"use": OBJECT, "class": _class_name(stage), "options": digest(options.encode(errors="replace"))}


def _options_of(stage: object) -> dict[str, Any]:
    """Its attributes, but for those that its state names, which change as it works."""
    remembered: stages.State = {}
    if isinstance(stage, stages.Stateful):
        with suppress(Exception):  # a stage may have no state to give before its first frame
            remembered = stage.state()
    names = getattr(stage, "__dict__", None) or getattr(stage, "__slots__", ())
    return {
        name: getattr(stage, name, None)
        for name in names
        if name not in remembered and name.lstrip("_") not in remembered
    }


def _as_text(value: object, depth: int = 0) -> str:
    """The same in every process. Of an object that is not plain data, only the class counts."""
    if isinstance(value, bool | int | float | str | bytes | PurePath | np.generic | None):
        return str(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return digest(value.tobytes())
    if isinstance(value, dict) and depth < MAX_DEPTH:
        return str(sorted(_as_text(item, depth) for item in value.items()))
    if isinstance(value, list | tuple) and depth < MAX_DEPTH:
        return str([_as_text(item, depth + 1) for item in value])
    return getattr(value, "__qualname__", _class_name(value))


def _class_name(value: object) -> str:
    module = type(value).__module__.replace("__mp_main__", "__main__")  # a batch's workers rename it
    return f"{module}:{type(value).__qualname__}"
