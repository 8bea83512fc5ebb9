"""Where a recipe's shapes lie in one video, and what its scale is there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, Shape, plate_to_find
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.imaging.zones import Floor, floors_of, in_pixels, place_zones
from cprtrack.tracking.measuring import DRAWN_KEYS, ZONE_KEYS
from cprtrack.tracking.recipe import Recipe

ARENA_KEYS = ("arena", "regions", "wells")


@dataclass(frozen=True)
class Layout:
    """Each key's move leads from the video on which it was drawn to this one. It may have none."""

    recipe: Recipe
    moves: Mapping[str, CameraMove] = field(default_factory=dict)
    found_wells: Mapping[str, Shape] = field(default_factory=dict)  # in this video
    well_share: float = 1.0  # of its cell, that each well spans

    @cached_property
    def arenas(self) -> Arenas | None:
        drawn = self._drawn_arenas
        if drawn is None:
            return None
        holes = drawn.moved(self.move_of("holes")).holes
        return replace(drawn.moved(self.move_of(*ARENA_KEYS)), holes=holes)

    @cached_property
    def floors(self) -> dict[str, Floor]:
        """By the arena's name."""
        drawn = self._drawn_arenas
        well_count = len(drawn.names) - len(self.recipe.regions) if drawn else 0
        return floors_of(drawn, self.move_of(*ARENA_KEYS), well_count, self.well_share)

    @property
    def px_per_cm(self) -> float | None:
        scale = self.recipe.px_per_cm
        return scale and scale * self.move_of("px_per_cm").zoom

    @property
    def moves_arenas(self) -> bool:
        """Whether the poses depend on the move."""
        return any(self.move_of(key) != NO_MOVE for key in (*ARENA_KEYS, "holes"))

    def require_zones_in_picture(self, size: Sequence[int], name: str) -> None:
        """`size` is the width and height of the video `name`."""
        for key in ZONE_KEYS:
            zones = place_zones(in_pixels(getattr(self.recipe, key)), None, self.move_of(key))
            for zone_name, zone in zones.items():
                if not zone.is_in_picture(size):
                    raise InputError(f"{name}: {off_the_picture(zone_name, size)}; draw it again")

    @cached_property
    def _drawn_arenas(self) -> Arenas | None:
        recipe = self.recipe
        back = self.move_of(*ARENA_KEYS).undone()
        wells = {name: shape.moved(back) for name, shape in self.found_wells.items()}
        return Arenas.parse(recipe.arena, recipe.holes, recipe.regions, recipe.wells, wells)

    def move_of(self, *keys: str) -> CameraMove:
        """That of the first key that has one."""
        return next((self.moves[key] for key in keys if key in self.moves), NO_MOVE)


def keys_that_follow(recipe: Recipe) -> list[str]:
    """Those that hold pixels of the video on which the shapes were drawn."""
    keys = [key for key in DRAWN_KEYS if getattr(recipe, key) and recipe.follows_camera(key)]
    return [key for key in keys if _is_in_pixels(recipe, key)]


def _is_in_pixels(recipe: Recipe, key: str) -> bool:
    if key in ZONE_KEYS:
        return bool(in_pixels(getattr(recipe, key)))
    return not (key == "wells" and plate_to_find(recipe.wells))


def needs_camera_fit(recipe: Recipe) -> bool:
    """It does if it names a video on which the shapes were drawn, unless all of them are its own."""
    has_own_shapes = bool(set(recipe.own_keys) & set(DRAWN_KEYS))
    return bool(recipe.drawn_on) and (not has_own_shapes or bool(keys_that_follow(recipe)))


def off_the_picture(zone_name: str, size: Sequence[int]) -> str:
    width, height = size
    return f"the zone {zone_name!r} lies off the picture of {width} x {height} px"
