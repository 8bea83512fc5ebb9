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
    """A video file, a folder of numbered images, a TIFF stack, images in memory, or your own source."""
    if isinstance(video, Source):
        if fps is not None or span != WHOLE:
            raise ValueError("a ready source keeps its own times; give it the rate and range yourself")
        return video
    if not isinstance(video, str | Path):
        return ImageSequence.of_array(video, fps, span)
    path = Path(video)
    if path.suffix.lower() in (".tif", ".tiff", ".btf") and path.is_file():
        from cprtrack.sources.tiff import open_stack

        return open_stack(path, fps, span)
    return ImageSequence.of_folder(path, fps, span) if path.is_dir() else VideoFile(path, fps, span)
