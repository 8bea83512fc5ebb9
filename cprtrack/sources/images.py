"""Image files, and folders of them as a video."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from cprtrack.errors import InputError
from cprtrack.records import Frame
from cprtrack.sources.common import check_size, needs_rate, spread, to_8_bits, white_level

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp", ".jp2"}
LEVEL_SAMPLES = 8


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
