"""One picture with the zones and the path on every video, to see at a glance that they fit."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from cprtrack.analysis.measures.trial import Measures
from cprtrack.analysis.reporting.placed_zones import Borders
from cprtrack.imaging.drawing import (
    TEXT_COLOUR,
    Colour,
    colour_of,
    draw_text,
    in_colour,
    sheet,
)
from cprtrack.pose.algebra import as_points
from cprtrack.tracking.layout import Layout

TILE_PX = 400  # the longer side
CAPTION_PX = 24
MIN_COLUMNS = 3
MAX_PATH_POINTS = 3000  # of all animals together
PATH_OPACITY = 0.5
LEGEND_LINE_PX = 16
LEGEND_TEXT_SIZE = 0.5
MAX_CAPTION_LETTERS = 44
JPEG_QUALITY = 85
# Colours are blue, green and red.
ARENA_COLOUR = (255, 255, 255)
PATH_COLOUR = (255, 160, 60)
DOUBT_COLOUR = (80, 80, 255)


def zone_tile(backdrop: np.ndarray, borders: Borders, layout: Layout, trials: list[Measures]) -> np.ndarray:
    scale = TILE_PX / max(backdrop.shape)
    size = [max(1, round(scale * side)) for side in backdrop.shape[::-1]]
    plain = in_colour(cv2.resize(backdrop, size, interpolation=cv2.INTER_AREA))
    with_paths = plain.copy()
    stride = sum(trial.track.centres.size for trial in trials) // MAX_PATH_POINTS + 1
    for trial in trials:
        paths = trial.track.centres[::stride]
        steps = np.stack([paths[:-1], paths[1:]], axis=-1).reshape(-1, 2)
        _draw_lines(with_paths, list(scale * as_points(steps[np.isfinite(steps).all(axis=1)])), PATH_COLOUR)
    tile = cv2.addWeighted(with_paths, PATH_OPACITY, plain, 1 - PATH_OPACITY, 0)

    arenas = layout.arenas.shapes if layout.arenas else ()
    _draw_lines(tile, [scale * shape.outline() for shape in arenas], ARENA_COLOUR, closed=True)
    for index, (name, shapes) in enumerate(borders.items()):
        _draw_lines(tile, [scale * shape.outline() for shape in shapes], colour_of(index), closed=True)
        corner = (LEGEND_LINE_PX // 2, len(tile) - LEGEND_LINE_PX * (index + 0.5))
        draw_text(tile, _drawable(name), corner, colour_of(index), LEGEND_TEXT_SIZE)
    return tile


def zone_sheet(tiles: Mapping[str, np.ndarray], doubtful: set[str]) -> bytes:
    """A JPEG of the tiles, each under its trial's name."""
    height = max(tile.shape[0] for tile in tiles.values())
    width = max(tile.shape[1] for tile in tiles.values())
    framed = []
    for name, tile in tiles.items():
        margins = (CAPTION_PX, height - tile.shape[0], 1, 1 + width - tile.shape[1])
        framed.append(cv2.copyMakeBorder(tile, *margins, cv2.BORDER_CONSTANT))
        draw_text(framed[-1], _drawable(name), colour=DOUBT_COLOUR if name in doubtful else TEXT_COLOUR)
    columns = min(len(framed), max(MIN_COLUMNS, math.isqrt(len(framed))))
    _, jpeg = cv2.imencode(".jpg", sheet(framed, columns), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return jpeg.tobytes()


def _drawable(text: str) -> str:
    """A file's name may be long, and need not be UTF-8."""
    return text[-MAX_CAPTION_LETTERS:].encode(errors="replace").decode()


def _draw_lines(picture: np.ndarray, lines: list[np.ndarray], colour: Colour, closed: bool = False) -> None:
    rounded = [np.rint(line).astype(np.int32) for line in lines]
    cv2.polylines(picture, rounded, closed, colour, lineType=cv2.LINE_AA)
