"""A recipe: every setting of a tracking run, from TOML, from options, or from both (docs/recipes.md)."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, named_shapes, split_shapes

FORMAT_VERSION = 1
MAX_ANIMALS = 1000
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Stage = dict[str, Any]  # `use` names it, and the other keys are its options


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    format_version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    model: str | None = None
    species: Literal["mouse", "fish"] = "mouse"
    animals: Annotated[int, Meta(ge=1, le=MAX_ANIMALS)] | Literal["auto"] = 1  # in each arena
    fps: Positive | None = None
    start_s: Seconds = 0
    end_s: Positive | None = None
    arena: tuple[str, ...] = ()
    holes: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()
    wells: str | None = None
    px_per_cm: Positive | None = None
    causal: bool = False
    seed: Annotated[int, Meta(ge=0)] = 0
    source: Stage = {}
    detector: Stage = {}
    estimator: Stage = {}
    selector: Stage = {}
    refiner: Stage = {}
    writers: tuple[Stage, ...] = ()

    def __post_init__(self) -> None:
        if self.end_s is not None and self.end_s <= self.start_s:
            raise ValueError("the end must come after the start")

    @property
    def arenas(self) -> Arenas | None:
        return Arenas.parse(self.arena, self.holes, self.regions, self.wells)


def make_recipe(path: str | Path | None = None, **settings: Any) -> Recipe:
    """The file's settings, overridden by those of `settings` that are not None."""
    fields = _read(Path(path)) if path else {}
    recipe = _convert(fields, str(path))
    if recipe.model and path:
        fields["model"] = str(Path(path).parent / recipe.model)
    given = {key: value for key, value in settings.items() if value is not None}
    recipe = _convert(fields | given, "the settings")
    _ = recipe.arenas, named_shapes(recipe.zones)  # a wrong shape is refused now, and not hours later
    return recipe


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such recipe")
    try:
        fields = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    if not fields:
        raise InputError(f"{path}: holds no settings; see docs/recipes.md")
    return fields


def _convert(fields: dict[str, Any], where: str) -> Recipe:
    fields = {key.lower(): value for key, value in fields.items()}
    for key in ("arena", "holes", "regions", "zones"):
        if isinstance(fields.get(key), str):
            fields[key] = [fields[key]]
        if isinstance(texts := fields.get(key), list | tuple) and all(isinstance(t, str) for t in texts):
            fields[key] = split_shapes(texts)
    for key in ("species", "animals", "seed"):
        if isinstance(word := fields.get(key), str):
            fields[key] = int(word) if word.isdecimal() else word.lower()
    try:
        return msgspec.convert(
            msgspec.to_builtins(
                fields, enc_hook=lambda value: value.item() if hasattr(value, "item") else str(value)
            ),
            Recipe,
        )
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {str(error).replace('$.', '')}; see docs/recipes.md") from None
