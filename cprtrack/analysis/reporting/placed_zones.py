"""The zones of one result in each of its arenas, and which of them cannot be measured."""

from collections.abc import Sequence

from cprtrack.imaging.arenas import Shape
from cprtrack.imaging.zones import Zone, ZoneText, in_pixels, place_zones
from cprtrack.tracking.layout import Layout, off_the_picture
from cprtrack.tracking.measuring import ZONE_KEYS

Borders = dict[str, list[Shape]]  # by the name of their zone


class PlacedZones:
    """`size` is the picture's width and height, if known. A zone that cannot be measured is None."""

    def __init__(self, layout: Layout, arenas: Sequence[str], size: Sequence[int] | None):
        self.by_arena = {arena: _zones_in(layout, arena) for arena in dict.fromkeys(arenas)}
        all_zones = [named for zones in self.by_arena.values() for named in zones.items()]
        self.unmet_needs = [
            f"The zone {name} is in percent of the arena, and is empty without one. Give --arena."
            for name, zone in dict(all_zones).items()
            if zone is None
        ]
        self.warnings: list[str] = []
        if size is not None:
            self._drop_those_off_the_picture(size)

    @property
    def borders(self) -> Borders:
        """Those of all arenas, each once."""
        shapes: Borders = {}
        for zones in self.by_arena.values():
            for name, zone in zones.items():
                shapes.setdefault(name, []).extend(zone.borders if zone else ())
        return {name: list(dict.fromkeys(own)) for name, own in shapes.items()}

    def _drop_those_off_the_picture(self, size: Sequence[int]) -> None:
        for zones in self.by_arena.values():
            for name, zone in zones.items():
                if zone is None or zone.is_in_picture(size):
                    continue
                zones[name] = None
                warning = f"{off_the_picture(name, size)}, and is not measured"
                if warning not in self.warnings:
                    self.warnings.append(warning)


def _zones_in(layout: Layout, arena: str) -> dict[str, Zone | None]:
    floor = layout.floors.get(arena)
    zones: dict[str, Zone | None] = dict.fromkeys(layout.recipe.zone_names())
    for key in ZONE_KEYS:
        texts = getattr(layout.recipe, key)
        zones |= place_zones(texts if floor else in_pixels(texts), floor, layout.move_of(key))
        if floor is None:
            zones |= {text.name: None for text in map(ZoneText.parse, texts) if text.in_percent}
    return zones
