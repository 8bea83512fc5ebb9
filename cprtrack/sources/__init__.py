"""Where frames come from. `open_source` chooses the reader that suits the input."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cprtrack.errors import InputError
from cprtrack.sources.common import WHOLE, Span
from cprtrack.sources.images import TIFF_SUFFIXES
from cprtrack.sources.sequence import ImageSequence
from cprtrack.sources.video import VideoFile
from cprtrack.stages import Source

Video = str | Path | np.ndarray | Sequence[np.ndarray] | Source


def open_source(video: Video, fps: float | None = None, span: Span = WHOLE) -> Source:
    """Open a video file, a folder of numbered images, a TIFF stack, images in memory, or your own source.

    `fps` is required for input that records no times, and replaces the times of input that does.
    `span` is the part to read: its start and end, in seconds.
    """
    if isinstance(video, Source):
        if fps is not None or span != WHOLE:
            raise InputError("a ready source keeps its own times; give it the rate and range yourself")
        return video
    if not isinstance(video, str | Path):
        return ImageSequence.of_array(video, fps, span)

    path = Path(video)
    if path.is_dir():
        return ImageSequence.of_folder(path, fps, span)
    if path.suffix.lower() in TIFF_SUFFIXES and path.is_file():
        from cprtrack.sources.tiff import open_stack  # so that other input does not wait for tifffile

        return open_stack(path, fps, span)
    return VideoFile(path, fps, span)
