"""Where frames come from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cprtrack.sources.common import WHOLE, Span
from cprtrack.sources.images import ImageSequence
from cprtrack.sources.video import VideoFile
from cprtrack.stages import Source

Video = str | Path | np.ndarray | Sequence[np.ndarray] | Source


def open_source(video: Video, fps: float | None = None, span: Span = WHOLE) -> Source:
    """A video file, a folder of numbered images, images in memory, or a source of your own."""
    if isinstance(video, Source):
        if fps is not None or span != WHOLE:
            raise ValueError("a ready source keeps its own times; give it the rate and range yourself")
        return video
    if not isinstance(video, str | Path):
        return ImageSequence.of_array(video, fps, span)
    path = Path(video)
    return ImageSequence.of_folder(path, fps, span) if path.is_dir() else VideoFile(path, fps, span)
