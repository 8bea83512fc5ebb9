"""Turn what PyAV decodes into grey or colour pictures, for files and cameras alike."""

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from cprtrack.records import Chroma
from cprtrack.sources.common import to_8_bits

# FFmpeg names the layouts of pixels. A "j" marks the full range of 0 to 255, as in JPEG.
_SUBSAMPLINGS = ("410", "411", "420", "422", "440", "444")
_PLANAR_YUV_FORMATS = {
    *(f"yuv{subsampling}p" for subsampling in _SUBSAMPLINGS),
    *(f"yuvj{subsampling}p" for subsampling in _SUBSAMPLINGS),
}
_FORMATS_WITH_GREY_PLANE_FIRST = {*_PLANAR_YUV_FORMATS, "gray", "nv12", "nv21"}
_GREY_PLANE, _BLUE_PLANE, _RED_PLANE = range(3)
_FULL_RANGE_PREFIXES = ("yuvj", "gray")
_COLOURLESS_PREFIXES = ("gray", "ya", "mono")  # grey, grey with alpha, and black and white
_FULL_RANGE = int(ColorRange.JPEG)


def is_16_bit_grey(decoded: av.VideoFrame) -> bool:
    """Such frames often hold only 10, 12 or 14 bits, so they need a white level."""
    return decoded.format.name.startswith("gray16")


def as_16_bits(decoded: av.VideoFrame) -> np.ndarray:
    return decoded.to_ndarray(format="gray16le")


def grey_plane(decoded: av.VideoFrame, white: int = 0) -> tuple[np.ndarray, bool]:
    """A frame's brightness as (height, width) uint8, and whether that spans only 16 to 235.

    It is not copied where that can be avoided. `white` is the white level of 16-bit grey, and otherwise 0.
    """
    format_name = decoded.format.name
    if format_name in _FORMATS_WITH_GREY_PLANE_FIRST:
        is_full_range = decoded.color_range == _FULL_RANGE or format_name.startswith(_FULL_RANGE_PREFIXES)
        return _view_of_plane(decoded, _GREY_PLANE), not is_full_range
    if white:
        return to_8_bits(as_16_bits(decoded), white), False
    if format_name == "bgr24":
        return cv2.cvtColor(decoded.to_ndarray(), cv2.COLOR_BGR2GRAY), False
    return decoded.to_ndarray(format="gray"), False


def has_chroma_planes(decoded: av.VideoFrame) -> bool:
    """Whether a frame stores its colour as two planes of 8 bits, as most compressed video does."""
    return decoded.format.name in _PLANAR_YUV_FORMATS


def chroma_planes(decoded: av.VideoFrame) -> Chroma:
    """Views of those two planes."""
    return _view_of_plane(decoded, _BLUE_PLANE), _view_of_plane(decoded, _RED_PLANE)


def _view_of_plane(decoded: av.VideoFrame, index: int) -> np.ndarray:
    plane = av.video.plane.VideoPlane(decoded, index)
    padded = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
    return padded[: plane.height, : plane.width]


def has_colour(decoded: av.VideoFrame) -> bool:
    """Whether a frame's format can hold colour. Most codecs store even grey video in such a format."""
    return not decoded.format.name.startswith(_COLOURLESS_PREFIXES)


def colour_picture(decoded: av.VideoFrame) -> np.ndarray:
    """A frame as a new (height, width, 3) uint8 array of blue, green and red, each from 0 to 255.

    FFmpeg follows the range and the colour space that the frame is tagged with.
    """
    # A converter of its own lets any thread call this. One thread keeps it within CPRTRACK_THREADS.
    converter = VideoReformatter()
    try:
        converted = converter.reformat(decoded, format="bgr24", threads=1)
    except av.FFmpegError, OSError:
        # FFmpeg refuses a colour space that it cannot convert, such as "reserved". Take the usual one.
        converted = converter.reformat(decoded, format="bgr24", src_colorspace=Colorspace.ITU601, threads=1)
    return converted.to_ndarray(copy=True)


def is_tagged_as_mirrored(decoded: av.VideoFrame) -> bool:
    """Whether players show it mirrored, which is the same as upside down and then turned by its rotation."""
    tag = decoded.side_data.get("DISPLAYMATRIX")
    if tag is None:
        return False
    matrix = np.frombuffer(bytes(tag), np.int32).reshape(3, 3)
    return bool(np.linalg.det(matrix[:2, :2]) < 0)


def pixel_aspect_of(stream: av.VideoStream) -> float:
    """A pixel's width over its height. A stream that does not say has square pixels."""
    return float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
