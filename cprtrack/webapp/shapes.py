"""Shapes as the page has them, with points to drag in one video, and as the texts of a recipe."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, get_args

import numpy as np
from msgspec import Meta, Struct

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import (
    Arenas,
    Shape,
    kind_and_numbers,
    name_and_shape,
    parse_plate,
    plate_to_find,
)
from cprtrack.imaging.moves import CameraMove
from cprtrack.imaging.zones import ZoneText, place_zones
from cprtrack.pose.algebra import as_complex, as_points
from cprtrack.tracking.layout import Layout
from cprtrack.tracking.measuring import ZONE_KEYS

ListKey = Literal["arena", "holes", "regions", "zones", "hidden_zones", "object_zones"]
LIST_KEYS = get_args(ListKey)  # the recipe's keys that list shapes
NAMED_KEYS = ("regions", *ZONE_KEYS)
DECIMALS = 1
MAX_SLANT_PX = 0.15  # a rectangle's side that slants by less has only been rounded
MAX_COORDINATE_PX = 1e5  # far outside any frame
MIN_POINTS = {"rectangle": 4, "polygon": 3, "circle": 2, "bar": 2}

Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE_PX, le=MAX_COORDINATE_PX)]


class Drawn(Struct):
    """What its `points` are depends on its kind.

    rectangle, polygon    the corners
    circle                the centre, and a place on the edge
    plate                 the centres of the first well and the last; none if the wells are to be found
    bar                   the ends of the scale bar
    relative              none, as it is in `percents` of each arena
    """

    key: ListKey | Literal["wells", "px_per_cm"]
    kind: Literal["rectangle", "polygon", "circle", "plate", "bar", "relative"]
    name: str = ""
    points: list[tuple[Coordinate, Coordinate]] = []
    rows: int = 0
    columns: int = 0
    length_cm: Annotated[float, Meta(gt=0)] | None = None
    relative_kind: str = ""  # such as "ring"
    percents: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self.points) < MIN_POINTS.get(self.kind, 0):
            raise ValueError(f"a {self.kind} needs more points")

    def places(self, move: CameraMove) -> np.ndarray:
        """Its points as x + iy, in the video from which `move` leads to this one."""
        return move.undone().apply(as_complex(np.reshape(self.points, (-1, 2)).astype(float)))


def as_text(drawn: Drawn, move: CameraMove) -> str:
    """As the recipe has it. `move` leads from the video whose pixels that is in."""
    text = _shape_text(drawn, drawn.places(move))
    if drawn.key not in NAMED_KEYS:
        return text
    if not drawn.name.strip():
        raise InputError("give it a name")
    return f"{drawn.name.strip()}={text}"


def _shape_text(drawn: Drawn, places: np.ndarray) -> str:
    if drawn.kind == "relative":
        return f"{drawn.relative_kind}:{','.join(f'{percent:g}%' for percent in drawn.percents)}"
    if drawn.kind == "plate":
        size = f"{drawn.rows}x{drawn.columns}"
        return f"{size}:{_numbers(as_points(places).ravel())}" if len(places) else size
    if drawn.kind == "circle":
        centre, edge = places[:2]
        return f"circle:{_numbers([centre.real, centre.imag, abs(edge - centre)])}"
    slants_px = np.abs(as_points(places - np.roll(places, 1))).min(axis=1)
    if drawn.kind == "rectangle" and slants_px.max() < MAX_SLANT_PX:
        corners = as_points(places)
        return f"rectangle:{_numbers([*corners.min(axis=0), *corners.max(axis=0)])}"
    return f"polygon:{_numbers(as_points(places).ravel())}"


def _numbers(values: Sequence[float] | np.ndarray) -> str:
    return ",".join(f"{round(value, DECIMALS):g}" for value in values)


def shapes_in(layout: Layout) -> Iterator[dict[str, Any]]:
    """Each shape of the recipe as a `Drawn`, with its text, its place in its list, and outlines to draw."""
    recipe = layout.recipe
    for key in LIST_KEYS:
        for index, text in enumerate(getattr(recipe, key)):
            drawn, shapes = _read(key, text, layout)
            yield _described(drawn, text, index, [(drawn.name, shape) for shape in shapes])
    if recipe.wells:
        wells = layout.arenas or Arenas()
        well_count = len(wells.names) - len(recipe.regions)
        named = list(zip(wells.names, wells.shapes, strict=False))[:well_count]
        yield _described(_plate(recipe.wells, layout.move_of("wells")), recipe.wells, 0, named)


def _described(drawn: Drawn, text: str, index: int, shapes: list[tuple[str, Shape]]) -> dict[str, Any]:
    outlines = [{"name": name, "corners": shape.outline()} for name, shape in shapes]
    return {"drawn": drawn, "text": text, "index": index, "outlines": outlines}


def _read(key: ListKey, text: str, layout: Layout) -> tuple[Drawn, list[Shape]]:
    name, shape_text = name_and_shape(text) if key in NAMED_KEYS else ("", text)
    kind, numbers = kind_and_numbers(shape_text.replace("%", " "))
    move = layout.move_of(key)
    if key in ZONE_KEYS and ZoneText.parse(text).in_percent:
        zones = [place_zones([text], floor, move)[name] for floor in layout.floors.values()]
        borders = [border for zone in zones for border in zone.borders]
        return Drawn(key, "relative", name, relative_kind=kind, percents=numbers), borders
    shape = Shape.parse(shape_text).moved(move)
    if shape.is_circle:
        x, y, radius = shape.numbers
        return Drawn(key, "circle", name, [(x, y), (x + radius, y)]), [shape]
    corners = shape.outline().tolist()
    return Drawn(key, "polygon" if kind == "polygon" else "rectangle", name, corners), [shape]


def _plate(text: str, move: CameraMove) -> Drawn:
    if size := plate_to_find(text):
        return Drawn("wells", "plate", rows=size[0], columns=size[1])
    rows, columns, first_centre, last_centre = parse_plate(text)
    centres = move.apply(as_complex(np.array([first_centre, last_centre])))
    return Drawn("wells", "plate", points=as_points(centres).tolist(), rows=rows, columns=columns)
