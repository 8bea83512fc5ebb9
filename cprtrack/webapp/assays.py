"""The assays that can be chosen: each one's recipe, and the template of its shapes."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from cprtrack.errors import InputError
from cprtrack.imaging.zones import ZoneText
from cprtrack.tracking.measuring import ZONE_KEYS
from cprtrack.tracking.recipe import Recipe

TEMPLATES = Path(__file__).with_name("templates.toml")
# Beside the package: where the recipes lie in a checkout, and where they are installed.
RECIPE_FOLDERS = ("pipelines/assays", "cprtrack_assays")
# The keys that say what an assay measures. Another assay takes none of them over.
ASSAY_KEYS = ("start_s", "point", "until_zone", "alternation", "indices")


@cache
def templates() -> dict[str, dict[str, Any]]:
    """By the name of their recipe."""
    return tomllib.loads(TEMPLATES.read_text(encoding="utf-8"))


@cache
def recipe_of_assay(name: str) -> dict[str, Any]:
    if name not in templates():
        raise InputError(f"no assay is called {name!r}")
    paths = [Path(__file__).parents[2] / folder / f"{name}.toml" for folder in RECIPE_FOLDERS]
    settings = tomllib.loads(next(filter(Path.exists, paths)).read_text(encoding="utf-8"))
    del settings["format_version"]
    return settings


def assay_of(recipe: Recipe) -> str | None:
    """The one whose columns the recipe gives."""
    for name in templates():
        settings = recipe_of_assay(name)
        if (settings.get("indices", {}), settings.get("alternation", [])) == (
            recipe.indices,
            list(recipe.alternation),
        ):
            return name
    return None


def changes_for(name: str | None, recipe: Recipe) -> dict[str, Any]:
    """What has to change in the recipe for this assay, or for none. The last one's zones go."""
    old_name = assay_of(recipe)
    old = recipe_of_assay(old_name) if old_name else {}
    new = recipe_of_assay(name) if name else {}
    changes: dict[str, Any] = dict.fromkeys(key for key in (*ASSAY_KEYS, "animals") if key in old) | new
    replaced = set(zones_needed(old_name)) - set(zones_needed(name)) | set(_relative_zones(new))
    for key in ZONE_KEYS:
        changes[key] = [text for text in getattr(recipe, key) if ZoneText.parse(text).name not in replaced]
    return changes | {"zones": [*new.get("zones", ()), *changes["zones"]]}


def _relative_zones(settings: dict[str, Any]) -> list[str]:
    """The names of those that an assay's recipe has, in percent of the arena."""
    return [ZoneText.parse(text).name for text in settings.get("zones", ())]


def zones_needed(name: str | None) -> list[str]:
    if name is None:
        return []
    relative = _relative_zones(recipe_of_assay(name))
    drawn = [shape["name"] for shape in templates()[name].get("shapes", ()) if "name" in shape]
    return list(dict.fromkeys(relative + drawn))
