"""Zones: how they are written, and where they lie in each arena (docs/studies.md).

A zone is all the shapes that share its name. A shape is in pixels, or in percent of its arena, so that
one text serves every well of a plate. A place is a complex number here, x + iy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas, Shape, kind_and_numbers, name_and_shape
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.pose.algebra import as_complex, as_points

PERCENT = 100
BOX_CORNERS = 4
PICTURE_CELLS = 200  # along each side of the grid on which a zone is looked for in the picture
RELATIVE_SYNTAX = "ring:INNER%,OUTER%, or a shape with % after every number, as in rectangle:0%,0%,100%,50%"


@dataclass(frozen=True)
class Area:
    """What lies inside `outer` and outside `inner`. A ring that reaches the wall has no outer limit."""

    outer: Shape
    inner: Shape | None = None
    reaches_wall: bool = False

    def depth(self, places: np.ndarray) -> np.ndarray:
        depths = self.outer.depth(places.real, places.imag)
        if self.reaches_wall:
            depths = np.where(np.isnan(depths), np.nan, np.inf)
        if self.inner is None:
            return depths
        return np.minimum(depths, -self.inner.depth(places.real, places.imag))


@dataclass(frozen=True)
class Zone:
    areas: tuple[Area, ...]

    def depth(self, places: np.ndarray) -> np.ndarray:
        """How far inside each place is, in pixels; negative outside, and NaN for an unknown place."""
        return reduce(np.maximum, (area.depth(places) for area in self.areas))

    @property
    def borders(self) -> list[Shape]:
        return [shape for area in self.areas for shape in (area.outer, area.inner) if shape is not None]

    def holds(self, other: Zone) -> bool:
        """Whether all of the other zone lies in this one, to within a pixel."""
        corners = np.concatenate([as_complex(area.outer.outline()) for area in other.areas])
        return bool((self.depth(corners) > -1).all())

    def is_in_picture(self, size: Sequence[int]) -> bool:
        """Whether each of its shapes covers some of a picture (width, height)."""
        return all(_is_in_picture(area.outer, size) for area in self.areas)


def _is_in_picture(shape: Shape, size: Sequence[int]) -> bool:
    width, height = size
    x, y = shape.outline().T
    if ((x > 0) & (x < width - 1) & (y > 0) & (y < height - 1)).any():
        return True
    across = np.linspace(0, width - 1, PICTURE_CELLS)
    down = np.linspace(0, height - 1, PICTURE_CELLS)
    return bool(shape.contains(across, down[:, None]).any())


@dataclass(frozen=True)
class Floor:
    """One arena, as the zones that are given in percent see it."""

    wall: Shape  # what rings follow
    box: np.ndarray  # (4,) the places of 0% and 100%: top left, top right, bottom right and bottom left

    @classmethod
    def of(cls, shapes: Sequence[Shape], move: CameraMove, well_share: float | None = None) -> Floor:
        """`shapes` are the arena as it was drawn, before the camera's `move`.

        A well is round, and spans the `well_share` of its shape.
        """
        corners = np.concatenate([as_complex(shape.outline()) for shape in shapes])
        box = _box_around(corners)
        if well_share is not None:
            centre = box.mean()
            box = centre + well_share * (box - centre)
            radius = np.abs(box - np.roll(box, 1)).min() / 2
            wall = Shape((centre.real, centre.imag, radius))
        elif len(shapes) == 1:
            wall = shapes[0]
        else:
            hull = cv2.convexHull(as_points(corners).astype(np.float32)).reshape(-1, 2)
            wall = Shape.of_corners(as_complex(hull))
        return cls(wall.moved(move), move.apply(box))

    def place(self, percents: np.ndarray) -> np.ndarray:
        """Where places lie that are given in percent, across and down."""
        top_left, top_right, bottom_right, bottom_left = self.box
        across = percents.real / PERCENT
        top = top_left + across * (top_right - top_left)
        bottom = bottom_left + across * (bottom_right - bottom_left)
        return top + percents.imag / PERCENT * (bottom - top)

    def shrunk_wall(self, percent: float) -> Shape:
        zoom = percent / PERCENT
        shift = (1 - zoom) * self.box.mean()
        return self.wall.moved(CameraMove(shift.real, shift.imag, zoom=zoom))


def _box_around(corners: np.ndarray) -> np.ndarray:
    """An arena of four corners is its own box, so that it may be turned or seen at a slant."""
    if len(corners) == BOX_CORNERS:
        clockwise = corners[np.argsort(np.angle(corners - corners.mean()))]
        top_left = np.argmin(clockwise.real + clockwise.imag)
        return np.roll(clockwise, -top_left)
    left, right = corners.real.min(), corners.real.max()
    top, bottom = corners.imag.min(), corners.imag.max()
    return np.array([left, right, right, left]) + 1j * np.array([top, top, bottom, bottom])


def floors_of(
    arenas: Arenas | None, move: CameraMove, well_count: int, well_share: float
) -> dict[str, Floor]:
    """Each arena's floor, by its name; a lone arena's is empty. The first `well_count` are wells."""
    if arenas is None or not arenas.shapes:
        return {}
    if not arenas.names:
        return {"": Floor.of(arenas.shapes, move)}
    return {
        name: Floor.of([shape], move, well_share if index < well_count else None)
        for index, (name, shape) in enumerate(zip(arenas.names, arenas.shapes, strict=True))
    }


@dataclass(frozen=True)
class ZoneText:
    """One text NAME=SHAPE, as it was read."""

    name: str
    shape: Shape | None = None
    in_percent: bool = False
    ring: tuple[float, ...] = ()  # its inner and outer edge, in percent of the way to the wall

    @classmethod
    def parse(cls, text: str) -> ZoneText:
        name, shape_text = name_and_shape(text)
        plain = shape_text.replace("%", " ")
        kind, numbers = kind_and_numbers(plain)
        if kind != "ring" and "%" not in shape_text:
            return cls(name, Shape.parse(shape_text))
        if shape_text.count("%") == len(numbers):
            if kind != "ring":
                return cls(name, Shape.parse(plain), in_percent=True)
            if len(numbers) == 2 and 0 <= numbers[0] < numbers[1] <= PERCENT:
                return cls(name, in_percent=True, ring=numbers)
        raise InputError(f"{shape_text!r} is not a part of an arena; write {RELATIVE_SYNTAX}")

    def area(self, floor: Floor | None, move: CameraMove) -> Area:
        if self.shape is not None and not self.in_percent:
            return Area(self.shape.moved(move))
        if floor is None:
            raise InputError(f"the zone {self.name!r} is in percent of the arena, so it needs an --arena")
        if self.shape is not None:
            return Area(Shape.of_corners(floor.place(as_complex(self.shape.outline()))))
        inner, outer = self.ring
        return Area(floor.shrunk_wall(outer), floor.shrunk_wall(inner) if inner else None, outer == PERCENT)


def place_zones(texts: Sequence[str], floor: Floor | None, move: CameraMove = NO_MOVE) -> dict[str, Zone]:
    """The zones of one arena, by name. Those in pixels follow the camera's `move`, as the floor has."""
    areas: dict[str, list[Area]] = {}
    for text in map(ZoneText.parse, texts):
        areas.setdefault(text.name, []).append(text.area(floor, move))
    return {name: Zone(tuple(own)) for name, own in areas.items()}


def in_pixels(texts: Sequence[str]) -> list[str]:
    """The texts that need no arena."""
    return [text for text in texts if not ZoneText.parse(text).in_percent]
