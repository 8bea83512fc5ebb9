"""Find how the camera has moved between the video on which shapes were drawn and another."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from msgspec import Struct

from cprtrack.errors import InputError
from cprtrack.imaging.grids import to_pixels
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.imaging.registration import camera_motion, motion_between_recordings
from cprtrack.sources.fingerprint import fingerprint_of
from cprtrack.sources.images import IMAGE_SUFFIXES, TIFF_SUFFIXES, read_image
from cprtrack.sources.seeking import open_for_pictures
from cprtrack.stages import Source

VIEW_FRAMES = 7  # their median leaves out the animal and a hand
MAX_ASPECT_ERROR = 0.01  # of two pictures that differ only in resolution


class CameraFit(Struct, frozen=True):
    """As a result's record stores it."""

    drawn_on: str  # the name of that video
    fingerprint: str  # of its content
    size: tuple[int, int]  # its width and height
    move: CameraMove  # from its first frame to the first of this video's that was tracked


def fit_to(drawn_on: Path, source: Source, name: str) -> CameraFit:
    """`name` is that of the source. A fit that the pictures do not prove is refused."""
    if not drawn_on.exists():
        raise InputError(f"{drawn_on}: no such video; it is needed as that on which the shapes were drawn")
    fingerprint = fingerprint_of(drawn_on)
    reference = _view_of_file(drawn_on, fingerprint)
    move = _move_between(reference, view_of(source))
    if move is None:
        raise InputError(
            f"{name}: its picture does not match that of {drawn_on.name}, on which the shapes were drawn. "
            "If the rig has changed, draw them again, and name that video in this row's column drawn_on"
        )
    height, width = reference.shape
    return CameraFit(drawn_on.name, fingerprint, (width, height), move)


def view_of(source: Source) -> np.ndarray:
    """The rig without its animals, as the camera saw it in the first frame."""
    first, *later = sampled_images(source, VIEW_FRAMES)
    images = [first]
    for image in later:
        knock = camera_motion(first, image)
        if knock is not None:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            image = cv2.warpAffine(
                image, knock, first.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
            )
        images.append(image)
    return np.sort(images, axis=0)[len(images) // 2]


def sampled_images(source: Source, count: int) -> list[np.ndarray]:
    """In grey. A source that cannot be sampled gives its first frame."""
    return [np.array(frame.grey()) for frame in source.sample(count)] or [first_image(source)]


def first_image(source: Source) -> np.ndarray:
    frame = next(iter(source.sample(1)), None) or next(iter(source.frames()))
    return np.array(frame.grey())


@lru_cache(maxsize=4)
def _view_of_file(path: Path, fingerprint: str) -> np.ndarray:
    """The fingerprint is for the cache, which must not give the view of a file that has been replaced."""
    if path.suffix.lower() in IMAGE_SUFFIXES - TIFF_SUFFIXES:
        return read_image(path)
    return view_of(open_for_pictures(path))


def _move_between(reference: np.ndarray, view: np.ndarray) -> CameraMove | None:
    if np.array_equal(reference, view):  # the same video, which may be too plain to be matched
        return NO_MOVE
    resizing = NO_MOVE
    if reference.shape != view.shape:
        down, across = np.divide(view.shape, reference.shape).tolist()
        if abs(across / down - 1) > MAX_ASPECT_ERROR:
            return None
        reference = cv2.resize(reference, view.shape[::-1], interpolation=cv2.INTER_AREA)
        first_centre = to_pixels(0.0, across)
        resizing = CameraMove(first_centre, first_centre, zoom=across)
    motion = motion_between_recordings(reference, view)
    return None if motion is None else resizing.then(CameraMove.of_matrix(motion))
