"""Image files, and folders of them as a video."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from cprtrack.errors import InputError
from cprtrack.records import Frame
from cprtrack.sources.common import (
    LEVEL_SAMPLES,
    WHOLE,
    Span,
    check_size,
    needs_rate,
    spread,
    to_8_bits,
    white_level,
)

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp", ".jp2"}

log = logging.getLogger(__name__)


def as_grey(image: np.ndarray, white: int | None = None) -> np.ndarray:
    """Grey or BGR(A), of 8 or 16 bits, as (height, width) uint8."""
    if (
        image.dtype not in (np.uint8, np.uint16)
        or image.shape[2:] not in ((), (1,), (3,), (4,))
        or image.ndim < 2
    ):
        raise InputError(f"an image must be grey or colour, of 8 or 16 bits, not {image.dtype} {image.shape}")
    if image.ndim == 3:
        image = image[..., 0] if image.shape[2] == 1 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return image if image.dtype == np.uint8 else to_8_bits(image, white or white_level([image]))


def _decode(path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path}: no such image")
    content = np.fromfile(path, np.uint8)  # cv2.imread cannot open every legal name on Windows
    try:
        image = cv2.imdecode(content, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        image = None
    if image is None or image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path}: damaged, or not an image of 8 or 16 bits; replace or remove it")
    check_size(path, image.shape)
    return image


def read_image(path: Path) -> np.ndarray:
    return as_grey(_decode(path))


def images_in(folder: Path) -> list[Path]:
    """In natural order, without hidden files and files of other kinds."""
    files = [file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] != "."]
    if not files:
        raise InputError(f"{folder}: holds no images")
    return natsorted(sorted(files), key=lambda file: file.stem, alg=ns.IGNORECASE)


class ImageSequence:
    """A source of images that can be read in any order, at a steady rate."""

    frame_count: int | None
    pixel_aspect = 1.0

    def __init__(
        self,
        name: object,
        count: int,
        read: Callable[[int], np.ndarray],
        fps: float | None,
        span: Span = WHOLE,
    ):
        self.name, self._read, self.fps = name, read, needs_rate(name, fps)
        self._indices = range(*(int(min(count, np.ceil(time_s * self.fps - 1e-6))) for time_s in span))
        self.frame_count = len(self._indices)
        if not self._indices:
            raise InputError(
                f"{name}: holds no frames in the time asked for; it lasts {count / self.fps:g} s"
            )
        self._told_of_damage = False
        first = read(0)
        check_size(name, as_grey(first).shape)
        self._shape, self._white = first.shape[:2], None
        if first.dtype == np.uint16:
            self._white = white_level(read(index) for index in spread(count, LEVEL_SAMPLES, 1))

    @classmethod
    def of_folder(cls, folder: Path, fps: float | None, span: Span = WHOLE) -> "ImageSequence":
        files = images_in(folder)
        return cls(folder, len(files), lambda index: _decode(files[index]), fps, span)

    @classmethod
    def of_array(
        cls, images: Sequence[np.ndarray] | np.ndarray, fps: float | None, span: Span = WHOLE
    ) -> "ImageSequence":
        return cls("the array", len(images), lambda index: np.asarray(images[index]), fps, span)

    def frames(self) -> Iterator[Frame]:
        return map(self._frame, self._indices)

    def timetable(self) -> np.ndarray:
        return np.array(self._indices) / self.fps

    def frames_from(self, index: int, time_s: float) -> Iterator[Frame]:
        return map(self._frame, range(index, self._indices.stop))

    def sample(self, places: int, run: int = 1) -> Iterator[Frame]:
        """Damaged images are passed over, so that a run still gives the rows before the damage."""
        for index in spread(len(self._indices), places, run):
            try:
                yield self._frame(self._indices[index])
            except InputError as error:
                if not self._told_of_damage:
                    log.warning(error)
                self._told_of_damage = True

    def _frame(self, index: int) -> Frame:
        image = self._read(index)
        if image.shape[:2] != self._shape:
            raise InputError(f"{self.name}: image {index} differs in size from the first; move it out")
        return Frame(index, index / self.fps, as_grey(image, self._white))
