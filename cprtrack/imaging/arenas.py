"""Where in the picture the animals may be."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cprtrack.errors import InputError

SHAPES = "rectangle:LEFT,TOP,RIGHT,BOTTOM, circle:X,Y,RADIUS or polygon:X1,Y1,X2,Y2,X3,Y3,..."
MOST_ROWS, MOST_COLUMNS = 26, 48
HYSTERESIS = 0.15  # body lengths outside a zone, at which an animal has left it
_KIND = r"\s*(?:circle|rectangle|rect|polygon)[:\s]"
# A separator after a number, and before the next shape or its NAME=. Numbers may have semicolons too.
_BETWEEN_SHAPES = re.compile(rf"(?<=[\d.])\s*[;|\n](?=(?:[^;|\n]*=)?{_KIND})", re.IGNORECASE)
_NAMED_SHAPE = re.compile(rf"={_KIND}", re.IGNORECASE)


@dataclass(frozen=True)
class Shape:
    """A circle (x, y, radius), or the corners of a polygon (x1, y1, x2, y2, ...), in pixels."""

    numbers: tuple[float, ...]

    @classmethod
    def parse(cls, text: str) -> "Shape":
        kind, _, rest = (
            text.strip().lower().replace(":", " ").replace(";", " ").replace(",", " ").partition(" ")
        )
        try:
            numbers = tuple(float(word) for word in rest.split())
        except ValueError:
            numbers = ()
        if np.isfinite(numbers).all():
            if kind == "circle" and len(numbers) == 3 and numbers[2] > 0:
                return cls(numbers)
            if kind in ("rectangle", "rect") and len(numbers) == 4:
                left, top, right, bottom = numbers
                if left < right and top < bottom:
                    return cls((left, top, right, top, right, bottom, left, bottom))
            if kind == "polygon" and len(numbers) >= 6 and len(numbers) % 2 == 0:
                return cls(numbers)
        raise InputError(f"{text!r} is not a shape; write {SHAPES}")

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest x and y."""
        return self.outline().min(axis=0), self.outline().max(axis=0)

    def outline(self) -> np.ndarray:
        """Corners (n, 2)."""
        if len(self.numbers) > 3:
            return np.reshape(self.numbers, (-1, 2))
        turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        return self.numbers[:2] + self.numbers[2] * np.stack([np.cos(turn), np.sin(turn)], axis=-1)

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How far inside each place is; negative outside."""
        if len(self.numbers) == 3:
            return self.numbers[2] - np.hypot(x - self.numbers[0], y - self.numbers[1])
        places, nearest = x + 1j * y, np.full(np.shape(x), np.inf)
        for start, end in pairwise(complex(*corner) for corner in (*self.outline(), self.outline()[0])):
            along = np.clip(((places - start) / (end - start)).real, 0, 1) if end != start else 0
            nearest = np.minimum(nearest, np.abs(places - start - along * (end - start)))
        return np.where(self.contains(x, y), nearest, -nearest)

    def contains(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if len(self.numbers) == 3:
            return np.hypot(x - self.numbers[0], y - self.numbers[1]) <= self.numbers[2]
        corners, inside = np.reshape(self.numbers, (-1, 2)), np.zeros(np.broadcast(x, y).shape, bool)
        for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (x1 - x0) * (y - y0) / (y1 - y0))
        return inside


@dataclass(frozen=True)
class Arenas:
    """Shapes, less the `holes`. With `names`, each is an arena of its own; without, they form one.

    With no shapes, the arena is the whole frame.
    """

    shapes: tuple[Shape, ...] = ()
    holes: tuple[Shape, ...] = ()
    names: tuple[str, ...] = ()

    @classmethod
    def parse(
        cls, arena: Sequence[str], holes: Sequence[str], regions: Sequence[str], wells: str | None
    ) -> "Arenas | None":
        """From a recipe's settings. None if they set no limit."""
        named = named_shapes([*(_wells(wells) if wells else ()), *regions])
        if arena and named:
            raise InputError("give either one arena, or wells and regions")
        shapes = tuple(named.values()) or tuple(map(Shape.parse, arena))
        return cls(shapes, tuple(map(Shape.parse, holes)), tuple(named)) if shapes or holes else None

    def arena_of_animal(self, animals: int) -> np.ndarray:
        """The arena of each animal, as in `grid`, when every arena holds `animals`."""
        return np.repeat(np.arange(1, max(1, len(self.names)) + 1), animals)

    def grid(self, shape: tuple[int, ...], step: float) -> np.ndarray:
        """For cells of `step` pixels: the arena's number from 1, or 0 outside."""
        y, x = ((np.arange(count) + 0.5) * step - 0.5 for count in shape)
        cells = np.full(shape, not self.shapes, np.int16)
        numbers = [
            *(range(1, len(self.shapes) + 1) if self.names else [1] * len(self.shapes)),
            *[0] * len(self.holes),
        ]
        for number, region in zip(numbers, self.shapes + self.holes, strict=True):
            columns, rows = (
                slice(np.searchsorted(axis, low), np.searchsorted(axis, high, "right"))
                for axis, low, high in zip((x, y), *region.bounds(), strict=True)
            )
            cells[rows, columns][region.contains(x[columns], y[rows, None])] = number
        if (
            missing := np.flatnonzero(
                np.bincount(cells.ravel(), minlength=len(self.names) + 2)[1 : max(1, len(self.names)) + 1]
                == 0
            )
        ).size:
            name = self.names[missing[0]] if self.names else "the arena"
            raise InputError(
                f"{name} covers nothing of the {shape[1] * step:.0f} x {shape[0] * step:.0f} px frame"
            )
        return cells


def split_shapes(texts: Sequence[str]) -> list[str]:
    """One text per shape. A sheet's cell may hold several, with semicolons or on lines of their own."""
    shapes: list[str] = []
    for text in texts:
        pieces = _BETWEEN_SHAPES.split(text)
        # A separator counts only after a whole shape, and not within a name.
        several = all(re.search(_KIND, piece, re.IGNORECASE) for piece in pieces) and len(pieces) > 1
        shapes += [piece.strip() for piece in pieces] if several else [text]
    return shapes


def named_shapes(texts: Sequence[str]) -> dict[str, Shape]:
    """From texts of the form NAME=SHAPE."""
    named: dict[str, Shape] = {}
    for text in texts:
        name, _, shape = (part.strip() for part in text.rpartition("="))
        if _NAMED_SHAPE.search(name):
            raise InputError(f"{text!r} holds several shapes; put a semicolon between them")
        if not name or name in named:
            raise InputError(f"{text!r} must be NAME=SHAPE, with a name of its own")
        named[name] = Shape.parse(shape)
    return named


def _wells(text: str) -> list[str]:
    """Square cells, named A1, A2, ..., between the centres of the first well and the last."""
    found = re.fullmatch(r"\s*(\d+)\s*x\s*(\d+)" + r"[\s:,;]+(\d+\.?\d*)" * 4 + r"\s*", text.lower())
    rows, columns, *corners = map(float, found.groups()) if found else (0, 0)
    if not (1 <= rows <= MOST_ROWS and 1 <= columns <= MOST_COLUMNS and rows * columns > 1):
        raise InputError(
            f"{text!r} is not a plate; write ROWSxCOLUMNS:X,Y,X,Y, with the first and last centres"
        )
    first, counts = np.array(corners[:2]), np.array([columns, rows])
    pitch = (corners[2:] - first) / np.maximum(counts - 1, 1)
    half_x, half_y = np.where(counts > 1, np.abs(pitch), np.abs(pitch).max()) / 2
    wells = []
    for row, column in np.ndindex(int(rows), int(columns)):
        x, y = first + pitch * (column, row)
        name = f"{chr(ord('A') + row)}{column + 1}"
        wells.append(f"{name}=rectangle:{x - half_x},{y - half_y},{x + half_x},{y + half_y}")
    return wells
