"""Turn what PyAV decodes into grey pictures, for files and cameras alike."""

import av
import cv2
import numpy as np

from cprtrack.sources.common import to_8_bits

_PLANAR_YUV = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (410, 411, 420, 422, 440, 444)}
_LUMA_FIRST = _PLANAR_YUV | {"gray", "nv12", "nv21"}
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG


def is_16_bit_grey(decoded: av.VideoFrame) -> bool:
    """Such frames often hold only 10, 12 or 14 bits, so they need a white level."""
    return decoded.format.name.startswith("gray16")


def as_16_bits(decoded: av.VideoFrame) -> np.ndarray:
    return decoded.to_ndarray(format="gray16le")


def grey_plane(decoded: av.VideoFrame, white: int = 0) -> tuple[np.ndarray, bool]:
    """Its brightness, without a copy where possible, and whether that spans only 16 to 235."""
    name = decoded.format.name
    if name in _LUMA_FIRST:
        plane = av.video.plane.VideoPlane(decoded, 0)
        rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
        limited = decoded.color_range != _FULL_RANGE and not name.startswith(("yuvj", "gray"))
        return rows[: decoded.height, : decoded.width], limited
    if white:
        return to_8_bits(as_16_bits(decoded), white), False
    if name == "bgr24":
        return cv2.cvtColor(decoded.to_ndarray(), cv2.COLOR_BGR2GRAY), False
    return decoded.to_ndarray(format="gray"), False


def pixel_aspect_of(stream: av.VideoStream) -> float:
    """A pixel's width over its height. A stream that does not say has square pixels."""
    return float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
