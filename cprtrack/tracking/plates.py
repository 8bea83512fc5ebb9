"""Find the wells of a video whose plate was given with no coordinates, and their walls."""

import logging

import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Shape
from cprtrack.imaging.well_walls import well_share
from cprtrack.imaging.wells import find_wells
from cprtrack.stages import Source
from cprtrack.tracking.fitting import first_image, sampled_images
from cprtrack.tracking.layout import Layout

PLATE_FRAMES = 5  # their median leaves out a hand, and most of the animals

log = logging.getLogger(__name__)


def wells_of(source: Source, name: str, rows: int, columns: int) -> dict[str, Shape]:
    """`name` is that of the input, for messages."""
    try:
        picture = np.median(sampled_images(source, PLATE_FRAMES), axis=0).astype(np.uint8)
        wells = find_wells(picture, rows, columns)
    except InputError as error:
        raise InputError(
            f"{name}: cannot find {rows}x{columns} wells: {error}. Check the rows and columns, or give the "
            f"centres of A1 and of the last well, as in --wells {rows}x{columns}:X,Y,X,Y"
        ) from None
    x, y = wells["A1"].outline().mean(axis=0)
    log.info(f"Found {len(wells)} wells, with A1 at ({x:.0f}, {y:.0f}).")
    return wells


def well_share_in(source: Source, layout: Layout) -> float:
    """How much of its cell each well spans."""
    floors = list(layout.floors.values())
    wells = floors[: len(floors) - len(layout.recipe.regions)]
    return well_share(first_image(source), wells)
