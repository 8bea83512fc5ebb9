"""TIFF stacks, read a page at a time, so that they may be larger than memory."""

import threading
from pathlib import Path

import numpy as np
import tifffile

from cprtrack.errors import InputError
from cprtrack.sources.common import Span, check_size
from cprtrack.sources.sequence import ImageSequence

# tifffile names axes by letters. A picture has rows (Y), columns (X), and perhaps colours (S).
_PICTURE_AXES = "YXS"
_COLOUR_AXIS = "S"


def open_stack(path: Path, fps: float | None, span: Span) -> ImageSequence:
    stack = _Stack(path)
    return ImageSequence(path, stack.count, stack.read, fps, span)


class _Stack:
    """An open TIFF file. Threads may share it."""

    def __init__(self, path: Path):
        self._path = path
        self._lock = threading.Lock()
        try:
            self._file = tifffile.TiffFile(path)
            self._series = self._file.series[0]
            self._first_page = self._series.keyframe
            self.count = self._count_images()
        except (tifffile.TiffFileError, ValueError, IndexError, ArithmeticError) as error:
            raise InputError(
                f"{path}: cannot be read as a TIFF stack ({error}); copy or export it again"
            ) from None
        check_size(path, (self._first_page.imagelength, self._first_page.imagewidth))
        self._check_is_plain_movie()

    def read(self, index: int) -> np.ndarray:
        """One image: (height, width) if it is grey, and otherwise (height, width, 3) BGR."""
        try:
            with self._lock:
                image = self._read_page(index)
        except (ValueError, IndexError, RuntimeError) as error:
            raise InputError(
                f"{self._path}: damaged after {index} frames ({error}); copy or export it again"
            ) from None
        if image.ndim == 3:
            if self._first_page.axes.startswith(_COLOUR_AXIS):
                image = np.moveaxis(image, 0, -1)
            image = image[..., 2::-1]  # from RGB or RGBA to BGR
        return np.ascontiguousarray(image)

    def _read_page(self, index: int) -> np.ndarray:
        if not self._series.is_truncated:
            return self._file.pages[index].asarray()
        # Past 4 GB, ImageJ lists only the first page. The other images follow it directly.
        first = self._first_page
        self._file.filehandle.seek(first.dataoffsets[0] + index * first.nbytes)
        dtype = self._file.byteorder + self._series.dtype.char
        return self._file.filehandle.read_array(dtype, first.size).reshape(first.shape)

    def _count_images(self) -> int:
        """The most that any part of the file claims."""
        imagej_metadata = self._file.imagej_metadata or {}
        count = max(
            len(self._file.pages),
            self._series.size // self._first_page.size,
            imagej_metadata.get("images", 0),
        )
        if not self._series.is_truncated and self._last_page_points_to_another():
            # The file was cut short. Count the missing page, so that reading it reports the damage.
            count += 1
        return count

    def _last_page_points_to_another(self) -> bool:
        self._file.filehandle.seek(self._file.pages.next_page_offset or 0)
        pointer = self._file.filehandle.read(self._file.tiff.offsetsize)
        return any(pointer)

    def _check_is_plain_movie(self) -> None:
        """Refuse a stack whose pages run through channels or depths as well as time."""
        axes = self._series.axes
        sizes = zip(axes, self._series.shape, strict=True)
        page_axes = [axis for axis, size in sizes if size > 1 and axis not in _PICTURE_AXES]
        if len(page_axes) > 1:
            raise InputError(
                f"{self._path}: its pages are {axes}, not a plain movie; export one channel and plane"
            )
