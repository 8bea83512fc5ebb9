"""Make a stage from its table in a recipe: a built-in one by name, or the user's own by `module:name`."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from cprtrack.errors import InputError
from cprtrack.tracking.recipe import StageTable, name_in
from cprtrack.tracking.stage_objects import require_methods

Factory = Callable[..., Any]


def make_stage(
    role: str,
    table: StageTable,
    *,
    built_in: Mapping[str, Factory],
    folder: Path | None,
    offered: Mapping[str, object],
) -> Any:
    """Call the stage's factory with the table's options, and with those of `offered` that it asks for.

    A factory asks for a thing by having a parameter of that name. `folder` is the recipe's.
    """
    name = name_in(table, role)
    factory = find_factory(role, table, built_in, folder)
    signature = inspect.signature(factory)
    asked_for = {key: value for key, value in offered.items() if key in signature.parameters}
    options = {key: value for key, value in table.items() if key != "use"}
    try:
        signature.bind(**asked_for, **options)
        if name in built_in:  # their annotations state the allowed values
            for key, value in options.items():
                options[key] = msgspec.convert(value, signature.parameters[key].annotation)
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"the options {options} do not suit the {role} {name}: {error}") from None

    stage = factory(**asked_for, **options)
    if stage is not None or role != "refiner":  # a pipeline can do without a refiner
        require_methods(role, stage, name)
    return stage


def find_factory(
    role: str, table: StageTable, built_in: Mapping[str, Factory], folder: Path | None
) -> Factory:
    name = name_in(table, role)
    if ":" in name:
        return _import(name, folder)
    if name not in built_in:
        raise InputError(f"no {role} is called {name!r}; use {', '.join([*built_in, 'module:name'])}")
    return built_in[name]


def _import(name: str, folder: Path | None) -> Factory:
    """A module may be installed, or lie beside the recipe."""
    if folder is not None and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load the stage {name}: {error}; put its module beside the recipe") from None
