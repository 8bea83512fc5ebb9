"""TIFF stacks, read a page at a time, so that they may be larger than memory."""

import threading
from pathlib import Path

import numpy as np
import tifffile

from cprtrack.errors import InputError
from cprtrack.sources.common import Span, check_size
from cprtrack.sources.images import ImageSequence


def open_stack(path: Path, fps: float | None, span: Span) -> ImageSequence:
    try:
        file, lock = tifffile.TiffFile(path), threading.Lock()
        series, pages = file.series[0], len(file.pages)
        first = series.keyframe
        count = max(pages, series.size // first.size, (file.imagej_metadata or {}).get("images", 0))
        whole = series.is_truncated or _ends_properly(file)
    except (tifffile.TiffFileError, ValueError, IndexError, ArithmeticError) as error:
        raise InputError(
            f"{path}: cannot be read as a TIFF stack ({error}); copy or export it again"
        ) from None
    check_size(path, (first.imagelength, first.imagewidth))
    if sum(size > 1 for size, axis in zip(series.shape, series.axes, strict=True) if axis not in "YXS") > 1:
        raise InputError(
            f"{path}: its pages are {series.axes}, not a plain movie; export one channel and plane"
        )

    def read(index: int) -> np.ndarray:
        try:
            with lock:
                if series.is_truncated:  # past 4 GB, ImageJ lists the first page only
                    file.filehandle.seek(first.dataoffsets[0] + index * first.nbytes)
                    image = file.filehandle.read_array(
                        file.byteorder + series.dtype.char, first.size
                    ).reshape(first.shape)
                else:
                    image = file.pages[index].asarray()
        except (ValueError, IndexError, RuntimeError) as error:
            raise InputError(
                f"{path}: damaged after {index} frames ({error}); copy or export it again"
            ) from None
        colour_last = np.moveaxis(image, 0, -1) if first.axes.startswith("S") else image
        return np.ascontiguousarray(colour_last[..., 2::-1] if image.ndim == 3 else image)

    return ImageSequence(path, count + (not whole), read, fps, span)


def _ends_properly(file: tifffile.TiffFile) -> bool:
    """The last page points to no other. If it does, the file was cut, and reading that one says so."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    return not any(file.filehandle.read(file.tiff.offsetsize))
