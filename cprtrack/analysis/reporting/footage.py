"""The pictures that a report takes from a result's video."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cprtrack.analysis.doubts import Doubt
from cprtrack.analysis.reporting.pictures import doubtful_frame
from cprtrack.analysis.reporting.request import source_of
from cprtrack.analysis.reporting.trials import REPLACED
from cprtrack.errors import InputError
from cprtrack.results.table import Results
from cprtrack.results.videos import is_video_of, video_was_replaced
from cprtrack.sources.seeking import FrameReader
from cprtrack.tracking.fitting import first_image

PIXEL_ASPECT_TOLERANCE = 1e-3  # relative; videos store the aspect as a rounded fraction


@dataclass
class Footage:
    """What could be taken from a result's video."""

    video: Path | None = None
    backdrop: np.ndarray | None = None
    warnings: list[str] = field(default_factory=list)


def footage_of(results: Results, given_video: Path | None) -> Footage:
    """A video that is gone or unreadable costs only the pictures."""
    footage = Footage()
    video = given_video or results.video
    if video is None:
        if video_was_replaced(results.path, results.record):
            footage.warnings.append(REPLACED)
        return footage
    if given_video is not None and not is_video_of(results.record, given_video):
        footage.warnings.append(f"its pictures are from {video.name}, which is not the file that was tracked")

    try:
        source = source_of(results, video)
        footage.backdrop = first_image(source)
    except InputError as error:
        footage.warnings.append(f"its frames cannot be shown: {error}")
        return footage
    footage.video = video
    pixel_aspect = getattr(source, "pixel_aspect", 1.0)
    if not math.isclose(pixel_aspect, results.pixel_aspect, rel_tol=PIXEL_ASPECT_TOLERANCE):
        footage.warnings.append(
            "its video's pixels have another shape than its measures assume; track it again"
        )
    return footage


def close_ups(results: Results, footage: Footage, episodes: list[Doubt]) -> list[bytes | None]:
    if footage.video is not None and episodes:
        try:
            reader = FrameReader(footage.video)
            return [doubtful_frame(reader, results, doubt) for doubt in episodes]
        except InputError as error:
            footage.warnings.append(f"its frames cannot be shown: {error}")
    return [None] * len(episodes)
