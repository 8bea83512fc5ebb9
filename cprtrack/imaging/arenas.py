"""Where in the picture the animals may be: shapes, the arenas made of them, and how both are written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from string import ascii_uppercase

import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.grids import to_pixels
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.pose.algebra import as_complex, as_points

SHAPE_SYNTAX = "rectangle:LEFT,TOP,RIGHT,BOTTOM, circle:X,Y,RADIUS or polygon:X1,Y1,X2,Y2,X3,Y3,..."
MAX_PLATE_ROWS = len(ascii_uppercase)  # each row is named by a letter
MAX_PLATE_COLUMNS = 48
OUTSIDE = 0  # in `Arenas.grid`, a cell that belongs to no arena
CIRCLE_OUTLINE_CORNERS = 64

# How many numbers describe a shape.
_CIRCLE_NUMBERS = 3
_RECTANGLE_NUMBERS = 4
_MIN_POLYGON_NUMBERS = 6

_KIND = r"\s*(?:circle|rectangle|rect|polygon|ring)[:\s]"
_ANY_SHAPE = re.compile(_KIND, re.IGNORECASE)
_NAMED_SHAPE = re.compile(rf"={_KIND}", re.IGNORECASE)
# Numbers may have semicolons between them too, so what follows the separator decides.
_BETWEEN_SHAPES = re.compile(
    rf"""
    (?<=[\d.%])                 # after a number,
    \s*[;|\n]                   # a separator,
    (?=(?:[^;|\n]*=)?{_KIND})   # and then the next shape, perhaps with its NAME=
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PLATE_SIZE = re.compile(r"\s*(\d{1,9})\s*x\s*(\d{1,9})\s*", re.IGNORECASE)
_PLATE = re.compile(
    r"""
    \s*(\d+)\s*x\s*(\d+)                        # rows x columns
    [\s:,;]+(\d+\.?\d*) [\s:,;]+(\d+\.?\d*)     # the centre of the first well
    [\s:,;]+(\d+\.?\d*) [\s:,;]+(\d+\.?\d*)\s*  # the centre of the last well
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Shape:
    """A circle (x, y, radius), or the corners of a polygon (x1, y1, x2, y2, ...), in pixels."""

    numbers: tuple[float, ...]

    @classmethod
    def parse(cls, text: str) -> Shape:
        """Read a text such as "circle:200,150,70". A rectangle becomes a polygon."""
        kind, numbers = kind_and_numbers(text)
        if kind == "circle" and len(numbers) == _CIRCLE_NUMBERS:
            _, _, radius = numbers
            if radius > 0:
                return cls(numbers)
        if kind in ("rectangle", "rect") and len(numbers) == _RECTANGLE_NUMBERS:
            left, top, right, bottom = numbers
            if left < right and top < bottom:
                return cls((left, top, right, top, right, bottom, left, bottom))
        if kind == "polygon" and len(numbers) >= _MIN_POLYGON_NUMBERS and len(numbers) % 2 == 0:
            return cls(numbers)
        raise InputError(f"{text!r} is not a shape; write {SHAPE_SYNTAX}")

    @classmethod
    def of_corners(cls, corners: np.ndarray) -> Shape:
        """The polygon through these places, each x + iy."""
        return cls(tuple(as_points(corners).ravel().tolist()))

    def moved(self, move: CameraMove) -> Shape:
        if move == NO_MOVE:
            return self
        if not self.is_circle:
            return self.of_corners(move.apply(as_complex(self.outline())))
        x, y, radius = self.numbers
        centre = move.apply(complex(x, y))
        return Shape((centre.real, centre.imag, move.zoom * radius))

    def __str__(self) -> str:
        """The text that `parse` reads."""
        kind = "circle" if self.is_circle else "polygon"
        return f"{kind}:{','.join(map(str, self.numbers))}"

    @property
    def is_circle(self) -> bool:
        return len(self.numbers) == _CIRCLE_NUMBERS

    def outline(self) -> np.ndarray:
        """The corners (n, 2). A circle is given as a polygon with many."""
        if not self.is_circle:
            return np.reshape(self.numbers, (-1, 2))
        centre_x, centre_y, radius = self.numbers
        angles = np.linspace(0, 2 * np.pi, CIRCLE_OUTLINE_CORNERS, endpoint=False)
        return np.stack([centre_x + radius * np.cos(angles), centre_y + radius * np.sin(angles)], axis=-1)

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the box around it: (left, top) and (right, bottom)."""
        outline = self.outline()
        return outline.min(axis=0), outline.max(axis=0)

    def contains(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether each place is inside. `x` and `y` broadcast against each other."""
        if self.is_circle:
            centre_x, centre_y, radius = self.numbers
            return np.hypot(x - centre_x, y - centre_y) <= radius
        # A place is inside if a ray from it to the right crosses an odd number of edges.
        inside = np.zeros(np.broadcast(x, y).shape, bool)
        for (x0, y0), (x1, y1) in self._edges():
            if y0 != y1:
                is_level_with_edge = (y0 > y) != (y1 > y)
                crossing_x = x0 + (x1 - x0) * (y - y0) / (y1 - y0)
                inside ^= is_level_with_edge & (x < crossing_x)
        return inside

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How far inside each place is, in pixels; negative outside."""
        if self.is_circle:
            centre_x, centre_y, radius = self.numbers
            return radius - np.hypot(x - centre_x, y - centre_y)
        places = x + 1j * y
        nearest = np.full(np.shape(x), np.inf)
        for start, end in self._edges():
            nearest = np.minimum(nearest, _distance_to_edge(places, complex(*start), complex(*end)))
        return np.where(self.contains(x, y), nearest, -nearest)

    def _edges(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The start (x, y) and the end of each side of a polygon."""
        corners = list(self.outline())
        return list(pairwise([*corners, corners[0]]))


def kind_and_numbers(text: str) -> tuple[str, tuple[float, ...]]:
    """Split a shape's text. It has no numbers unless all the words after the first are finite numbers."""
    words = re.sub("[:;,]", " ", text.strip().lower())
    kind, _, rest = words.partition(" ")
    try:
        numbers = tuple(float(word) for word in rest.split())
    except ValueError:
        return kind, ()
    if not np.isfinite(numbers).all():
        return kind, ()
    return kind, numbers


def _distance_to_edge(places: np.ndarray, start: complex, end: complex) -> np.ndarray:
    """Places are complex numbers here: x + iy."""
    offsets = places - start
    edge = end - start
    if edge == 0:
        return np.abs(offsets)
    share_along_edge = np.clip((offsets / edge).real, 0, 1)
    return np.abs(offsets - share_along_edge * edge)


@dataclass(frozen=True)
class Arenas:
    """Shapes, less the `holes`. With `names`, each is an arena of its own; without, they form one.

    With no shapes, the arena is the whole frame. Arenas are numbered from 1.
    """

    shapes: tuple[Shape, ...] = ()
    holes: tuple[Shape, ...] = ()
    names: tuple[str, ...] = ()

    @classmethod
    def parse(
        cls,
        arena: Sequence[str],
        holes: Sequence[str],
        regions: Sequence[str],
        wells: str | None,
        found_wells: Mapping[str, Shape] | None = None,
    ) -> Arenas | None:
        """Read a recipe's settings. The result is None if they set no limit.

        A plate with no coordinates has the `found_wells`. Until they are given, it is left out.
        """
        if wells and not plate_to_find(wells):
            well_regions = _well_regions(wells)
        else:
            well_regions = shape_texts(found_wells or {})
        named = named_shapes([*well_regions, *regions])
        if arena and (wells or regions):
            raise InputError("give either one arena, or wells and regions")
        shapes = tuple(named.values()) if named else tuple(map(Shape.parse, arena))
        if not shapes and not holes:
            return None
        return cls(shapes, holes=tuple(map(Shape.parse, holes)), names=tuple(named))

    def moved(self, move: CameraMove) -> Arenas:
        shapes = tuple(shape.moved(move) for shape in self.shapes)
        return replace(self, shapes=shapes, holes=tuple(hole.moved(move) for hole in self.holes))

    @property
    def count(self) -> int:
        """How many separate arenas there are."""
        return max(1, len(self.names))

    def arena_of_animal(self, animals: int) -> np.ndarray:
        """The number of each animal's arena, when every arena holds `animals`."""
        return np.repeat(np.arange(1, self.count + 1), animals)

    def contain(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether each place is in an arena, and in no hole."""
        inside = np.full(np.shape(x), not self.shapes)
        for shape in self.shapes:
            inside |= shape.contains(x, y)
        for hole in self.holes:
            inside &= ~hole.contains(x, y)
        return inside

    def grid(self, shape: tuple[int, ...], step: float, knock: CameraMove = NO_MOVE) -> np.ndarray:
        """The arena's number, or `OUTSIDE`, for each of (rows, columns) cells of `step` pixels.

        Each arena must be in view, unless a `knock` to the camera has taken it out.
        """
        cells = np.full(shape, OUTSIDE if self.shapes else 1, np.int16)
        for number, region in enumerate(self.shapes, start=1):
            _fill(cells, step, region.moved(knock), number if self.names else 1)
        for hole in self.holes:
            _fill(cells, step, hole.moved(knock), OUTSIDE)
        if knock == NO_MOVE:
            self._check_each_is_in_view(cells, step)
        return cells

    def _check_each_is_in_view(self, cells: np.ndarray, step: float) -> None:
        cell_counts = np.bincount(cells.ravel(), minlength=self.count + 1)
        for number, name in enumerate(self.names or ["the arena"], start=1):
            if cell_counts[number] == 0:
                rows, columns = cells.shape
                raise InputError(
                    f"{name} covers nothing of the {columns * step:.0f} x {rows * step:.0f} px frame"
                )


def _fill(cells: np.ndarray, step: float, region: Shape, number: int) -> None:
    """Set the cells whose centres lie in the region. Only those in the box around it are tested."""
    row_count, column_count = cells.shape
    x = to_pixels(np.arange(column_count), step)
    y = to_pixels(np.arange(row_count), step)
    (left, top), (right, bottom) = region.bounds()
    columns = slice(np.searchsorted(x, left), np.searchsorted(x, right, side="right"))
    rows = slice(np.searchsorted(y, top), np.searchsorted(y, bottom, side="right"))
    box = cells[rows, columns]
    box[region.contains(x[columns], y[rows, None])] = number


def split_shapes(texts: Sequence[str]) -> list[str]:
    """Give one text per shape. A sheet's cell may hold several, with semicolons or on lines of their own."""
    shapes: list[str] = []
    for text in texts:
        pieces = _BETWEEN_SHAPES.split(text)
        # A separator counts only after a whole shape, and not within a name.
        if len(pieces) > 1 and all(_ANY_SHAPE.search(piece) for piece in pieces):
            shapes += [piece.strip() for piece in pieces]
        else:
            shapes.append(text)
    return shapes


def name_and_shape(text: str) -> tuple[str, str]:
    """The two parts of a text of the form NAME=SHAPE."""
    name, _, shape_text = text.rpartition("=")
    if _NAMED_SHAPE.search(name):
        raise InputError(f"{text!r} holds several shapes; put a semicolon between them")
    if not name.strip():
        raise InputError(f"{text!r} must be NAME=SHAPE")
    return name.strip(), shape_text.strip()


def named_shapes(texts: Sequence[str]) -> dict[str, Shape]:
    """Read texts of the form NAME=SHAPE, each with a name of its own."""
    named: dict[str, Shape] = {}
    for text in texts:
        name, shape_text = name_and_shape(text)
        if name in named:
            raise InputError(f"{text!r} must be NAME=SHAPE, with a name of its own")
        named[name] = Shape.parse(shape_text)
    return named


def shape_texts(named: Mapping[str, Shape]) -> list[str]:
    """The inverse of `named_shapes`."""
    return [f"{name}={shape}" for name, shape in named.items()]


def well_name(row: int, column: int) -> str:
    """Both count from 0, which is A1."""
    return f"{ascii_uppercase[row]}{column + 1}"


def plate_to_find(wells: str | None) -> tuple[int, int] | None:
    """The rows and columns of a plate that is given with no coordinates, such as "6x8". Otherwise None."""
    match = _PLATE_SIZE.fullmatch(wells or "")
    if not match:
        return None
    rows, columns = map(int, match.groups())
    if not (1 < rows <= MAX_PLATE_ROWS and 1 < columns <= MAX_PLATE_COLUMNS):
        raise InputError(
            f"{wells!r}: wells are found in 2 to {MAX_PLATE_ROWS} rows and 2 to {MAX_PLATE_COLUMNS} columns; "
            "for a single row or column, add the first and last centres, as in 1x6:X,Y,X,Y"
        )
    return rows, columns


def _well_regions(text: str) -> list[str]:
    """A plate's wells as NAME=SHAPE texts: rectangles that touch each other, named A1, A2 and so on."""
    rows, columns, first_centre, last_centre = parse_plate(text)
    counts = np.array([columns, rows])
    pitch = (last_centre - first_centre) / np.maximum(counts - 1, 1)
    # A single row or column has no pitch across it, so its wells are taken to be square.
    well_size = np.where(counts > 1, np.abs(pitch), np.abs(pitch).max())

    regions = []
    for row, column in np.ndindex(rows, columns):
        centre = first_centre + pitch * (column, row)
        left, top = centre - well_size / 2
        right, bottom = centre + well_size / 2
        regions.append(f"{well_name(row, column)}=rectangle:{left},{top},{right},{bottom}")
    return regions


def parse_plate(text: str) -> tuple[int, int, np.ndarray, np.ndarray]:
    """The rows, the columns, and the centres (x, y) of the first well and the last."""
    match = _PLATE.fullmatch(text.lower())
    if match:
        rows, columns, first_x, first_y, last_x, last_y = map(float, match.groups())
        if 1 <= rows <= MAX_PLATE_ROWS and 1 <= columns <= MAX_PLATE_COLUMNS and rows * columns > 1:
            return int(rows), int(columns), np.array([first_x, first_y]), np.array([last_x, last_y])
    raise InputError(
        f"{text!r} is not a plate; write ROWSxCOLUMNS, or ROWSxCOLUMNS:X,Y,X,Y "
        "with the first and last centres"
    )
