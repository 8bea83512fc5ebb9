"""Find and read single images, and convert them to 8 bits."""

from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from cprtrack.errors import InputError
from cprtrack.sources.common import check_size, to_8_bits, white_level

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp", ".jp2"}
TIFF_SUFFIXES = {".tif", ".tiff", ".btf"}  # such a file may hold a whole stack of images

_DTYPES = (np.uint8, np.uint16)
_CHANNEL_COUNTS = (1, 3, 4)  # grey, BGR and BGRA


def read_image(path: Path) -> np.ndarray:
    """An image file as (height, width) uint8."""
    return as_grey(decode_image(path))


def decode_image(path: Path, keep_colour: bool = False) -> np.ndarray:
    """An image file with its own 8 or 16 bits, as (height, width).

    With `keep_colour`, a colour file gives (height, width, 3) BGR.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such image")
    content = np.fromfile(path, np.uint8)  # cv2.imread cannot open every legal name on Windows
    channels = cv2.IMREAD_ANYCOLOR if keep_colour else cv2.IMREAD_GRAYSCALE
    try:
        image = cv2.imdecode(content, channels | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        image = None
    if image is None or image.dtype not in _DTYPES:
        raise InputError(f"{path}: damaged, or not an image of 8 or 16 bits; replace or remove it")
    check_size(path, image.shape)
    return image


def images_in(folder: Path) -> list[Path]:
    """A folder's images in natural order (2 before 10), without hidden files."""
    files = []
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("."):
            files.append(file)
    if not files:
        raise InputError(f"{folder}: holds no images")
    return natsorted(files, key=lambda file: file.stem, alg=ns.IGNORECASE)


def is_colour(image: np.ndarray) -> bool:
    return image.ndim == 3 and image.shape[2] > 1


def as_grey(image: np.ndarray, white: int | None = None) -> np.ndarray:
    """A grey, BGR or BGRA image of 8 or 16 bits as (height, width) uint8.

    `white` is the 16-bit value that becomes 255. By default, the image itself shows it.
    """
    check_layout(image)
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if is_colour(image) else image[..., 0]
    return _in_8_bits(image, white)


def as_colour(image: np.ndarray, white: int | None = None) -> np.ndarray:
    """Like `as_grey`, but it gives a new (height, width, 3) uint8 array of blue, green and red."""
    check_layout(image)
    conversion = cv2.COLOR_BGRA2BGR if is_colour(image) else cv2.COLOR_GRAY2BGR  # BGRA2BGR also takes BGR
    return _in_8_bits(cv2.cvtColor(image, conversion), white)


def check_layout(image: np.ndarray) -> None:
    has_known_shape = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in _CHANNEL_COUNTS)
    if image.dtype not in _DTYPES or not has_known_shape:
        raise InputError(f"an image must be grey or colour, of 8 or 16 bits, not {image.dtype} {image.shape}")


def _in_8_bits(image: np.ndarray, white: int | None) -> np.ndarray:
    if image.dtype == np.uint8:
        return image
    return to_8_bits(image, white or white_level([image]))
