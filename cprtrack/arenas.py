"""Where in the picture the animals may be."""

from dataclasses import dataclass

import numpy as np

from cprtrack.errors import InputError

SHAPES = "rectangle:LEFT,TOP,RIGHT,BOTTOM, circle:X,Y,RADIUS or polygon:X1,Y1,X2,Y2,X3,Y3,..."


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
    """The union of `shapes`, or the whole frame if there are none, less the `holes`."""

    shapes: tuple[Shape, ...] = ()
    holes: tuple[Shape, ...] = ()

    def grid(self, shape: tuple[int, ...], step: float) -> np.ndarray:
        """For cells of `step` pixels: 1 inside, 0 outside."""
        y, x = ((index + 0.5) * step - 0.5 for index in np.indices(shape, sparse=True))
        cells = np.full(shape, not self.shapes, np.int16)
        for value, shapes in ((1, self.shapes), (0, self.holes)):
            for region in shapes:
                cells[region.contains(x, y)] = value
        if not cells.any():
            raise InputError(
                f"the arena leaves nothing of the {shape[1] * step} x {shape[0] * step} px frame"
            )
        return cells
