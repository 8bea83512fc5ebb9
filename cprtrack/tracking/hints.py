"""The user's help, matched to the video: clicks on the animals, and a picture of the empty arena."""

from collections import defaultdict
from functools import partial

import numpy as np

from cprtrack.errors import InputError
from cprtrack.records import Frame
from cprtrack.sources.images import as_colour, as_grey, is_colour
from cprtrack.sources.seeking import numbered_frames
from cprtrack.stages import Source
from cprtrack.tracking.clicks import Click
from cprtrack.tracking.settings import Settings

HALF_A_PIXEL = 0.5  # the picture reaches this far beyond the centres of its outer pixels


def read_clicks(settings: Settings, source: Source) -> list[tuple[Frame, np.ndarray]]:
    """Each clicked frame in order, with its (n, 2) places. It may lie outside the time that is tracked."""
    clicks_by_frame: dict[int, list[Click]] = defaultdict(list)
    for click in settings.clicks:
        clicks_by_frame[click.frame].append(click)

    clicked = []
    for frame in numbered_frames(source, sorted(clicks_by_frame)):
        clicks = clicks_by_frame.pop(frame.index)
        for click in clicks:
            _require_inside(click, frame)
        clicked.append((frame, np.array([(click.x, click.y) for click in clicks])))
    if clicks_by_frame:
        missing = clicks_by_frame[min(clicks_by_frame)][0]
        raise InputError(
            f"{missing.where}: the video has no frame {missing.frame}, counting from 0; "
            "is it past the end, or are the clicks for another video?"
        )
    return clicked


def _require_inside(click: Click, frame: Frame) -> None:
    height, width = frame.image.shape
    if not (0 <= click.x + HALF_A_PIXEL <= width and 0 <= click.y + HALF_A_PIXEL <= height):
        raise InputError(
            f"{click.where}: ({click.x:g}, {click.y:g}) is outside the picture of {width} x {height}; "
            "give pixels of the video at its full size"
        )


def read_empty_arena(settings: Settings, source: Source) -> Frame | None:
    """The picture as a frame, with its colour if it has any. None if none was given."""
    picture = settings.empty_arena
    if picture is None:
        return None
    frame = next(iter(source.sample(1)), None) or next(iter(source.frames()))
    height, width = frame.image.shape
    if picture.shape[:2] != (height, width):
        name = settings.recipe.empty_arena or "the empty arena"
        raise InputError(
            f"{name}: is {picture.shape[1]} x {picture.shape[0]}, "
            f"and the video is {width} x {height}; save a frame from the same camera, at the video's size"
        )
    read_colour = partial(as_colour, picture) if is_colour(picture) else None
    return Frame(0, 0.0, as_grey(picture), pixel_aspect=frame.pixel_aspect, read_colour=read_colour)
