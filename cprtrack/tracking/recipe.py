"""A recipe: every setting of a tracking run, from TOML, from options, or from both (docs/recipes.md)."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, split_shapes
from cprtrack.pose.species import DEFAULT_SPECIES, SPECIES
from cprtrack.tracking.measuring import TABLE_KEYS, ZONE_KEYS, Measuring, Positive

FORMAT_VERSION = 1
MAX_ANIMALS = 1000
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
StageTable = dict[str, Any]  # `use` names the stage, and the other keys are its options

DEFAULT_STAGES = {
    "detector": "background",
    "estimator": "restarts",
    "selector": "kalman",
    "refiner": "keypoints",
}
# In a file, these are relative to it.
PATH_KEYS = ("model", "clicks", "empty_arena", "drawn_on", *TABLE_KEYS)
_SHAPE_KEYS = ("arena", "holes", "regions", *ZONE_KEYS)
_WORD_KEYS = ("species", "animals", "seed", "start_s")  # which may be typed in any case, or in quotes


class Recipe(Measuring, frozen=True, kw_only=True):
    """The keys below decide the poses, and those of `Measuring` what is made of them."""

    format_version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    model: str | None = None
    species: str = DEFAULT_SPECIES.name
    animals: Annotated[int, Meta(ge=1, le=MAX_ANIMALS)] | Literal["auto"] = 1  # in each arena
    fps: Positive | None = None
    start_s: Seconds | Literal["auto"] = 0
    end_s: Positive | None = None
    arena: tuple[str, ...] = ()
    holes: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()
    wells: str | None = None
    causal: bool = False
    whole_video: bool | None = None  # see `Job.settles_whole_video`
    seed: Annotated[int, Meta(ge=0)] = 0
    clicks: str | None = None
    empty_arena: str | None = None
    source: StageTable = field(default_factory=dict)
    detector: StageTable = field(default_factory=dict)
    estimator: StageTable = field(default_factory=dict)
    selector: StageTable = field(default_factory=dict)
    refiner: StageTable = field(default_factory=dict)
    passes: tuple[StageTable, ...] = ()
    writers: tuple[StageTable, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.species not in SPECIES:
            raise ValueError(f"the species must be {' or '.join(SPECIES)}, not {self.species!r}")
        if self.end_s is not None and self.end_s <= self.tracks_from_s:
            raise ValueError("the end must come after the start")
        if self.causal and (self.passes or self.whole_video):
            raise ValueError("passes look at the whole video, so a causal or live run can have none")

    @property
    def tracks_from_s(self) -> float:
        """An automatic start is found in the rows, so they are tracked from the first frame."""
        return 0 if self.start_s == "auto" else self.start_s

    @property
    def arenas(self) -> Arenas | None:
        return Arenas.parse(self.arena, self.holes, self.regions, self.wells)

    def stage_name(self, role: str) -> str:
        """The detector, estimator, selector or refiner that is to be used."""
        return name_in(getattr(self, role), role)


def name_in(table: StageTable, role: str) -> str:
    """What the table's `use` says, or else the role's default. A built-in name may be in any case."""
    name = str(table.get("use", DEFAULT_STAGES.get(role, "")))
    return name if ":" in name else name.lower()


def make_recipe(path: str | Path | None = None, **settings: Any) -> Recipe:
    """The file's settings, overridden by those of `settings` that are not None."""
    return recipe_of(given_settings(path, **settings))


def given_settings(path: str | Path | None = None, **settings: Any) -> dict[str, Any]:
    """As `make_recipe`, but only the keys that were set."""
    fields: dict[str, Any] = {}
    if path:
        fields = {key.lower(): value for key, value in _read(Path(path)).items()}
        stored = recipe_of(fields, str(path))  # on its own first, so that an error names the file
        for key in PATH_KEYS:
            if relative := getattr(stored, key):
                fields[key] = str(Path(path).parent / relative)
    return fields | {key: value for key, value in settings.items() if value is not None}


def recipe_of(fields: dict[str, Any], where: str = "the settings") -> Recipe:
    recipe = _convert(fields, where)
    # Read the shapes and formulas now, so that a wrong one is refused at once and not hours later.
    _ = recipe.arenas
    recipe.formulas()
    names = [name for key in ZONE_KEYS for name in recipe.zone_names(key)]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{where}: {name!r} names zones of two kinds; rename one")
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
    for key, value in fields.items():
        if key in _SHAPE_KEYS:
            fields[key] = _one_text_per_shape(value)
        elif key in _WORD_KEYS and isinstance(value, str):
            fields[key] = int(value) if value.isdecimal() else value.lower()
    try:
        return msgspec.convert(msgspec.to_builtins(fields, enc_hook=_plain), Recipe)
    except msgspec.ValidationError as error:
        cause = str(error).replace("$.", "")  # msgspec puts that before the name of a key
        raise InputError(f"{where}: {cause}; see docs/recipes.md") from None


def _one_text_per_shape(value: object) -> object:
    """Anything but texts is left as it is, for the recipe's own check to refuse."""
    texts = [value] if isinstance(value, str) else value
    if isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts):
        return split_shapes(texts)
    return value


def _plain(value: Any) -> object:
    """A numpy number as a Python one, and anything else, such as a path, as text."""
    return value.item() if hasattr(value, "item") else str(value)
