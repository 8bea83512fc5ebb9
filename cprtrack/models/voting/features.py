"""Local features: where they are, and three ways to describe them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

MAX_FEATURES = 20_000  # of one image
# These two limits are laxer than SIFT's own, because fur is smooth and an outline says much about a pose.
MIN_CONTRAST = 0.02
MAX_EDGE_RATIO = 20.0
# These two are OpenCV's defaults.
SIFT_LAYERS_PER_OCTAVE = 3
SIFT_BLUR_PX = 1.6

# Shape context and correlation describe a square patch that is turned and scaled with its feature.
PATCH_SAMPLES = 16  # along each side
PATCH_REACH = 5.0  # from its centre to its edge, in feature sizes

# The bins of the shape context's histogram.
RINGS = 4
SECTORS = 12
OUTER_RING_RADIUS = 0.9  # as a share of the patch's reach
RING_RADIUS_RATIO = 1.7  # of each ring to the next one inwards

# A descriptor of unit length is stored in bytes, as an offset plus a gain times each component.
SHAPE_CONTEXT_GAIN = 512.0
CORRELATION_GAIN = 320.0
CORRELATION_OFFSET = 128  # its components may be negative
MAX_BYTE = 255
TINY_LENGTH = 1e-6  # keeps a flat patch from dividing by zero

DESCRIPTOR_BYTES = {
    "sift": 128,
    "shape_context": RINGS * SECTORS,
    "correlation": (PATCH_SAMPLES // 2) ** 2,
}

# Where a patch is sampled, row by row, as complex numbers whose parts run from -1 to 1.
_SAMPLE_STEPS = (np.arange(PATCH_SAMPLES) + 0.5) / PATCH_SAMPLES * 2 - 1
_SAMPLE_GRID = (_SAMPLE_STEPS + 1j * _SAMPLE_STEPS[:, None]).ravel()


@dataclass(frozen=True)
class Features:
    """The n features of an image."""

    places: np.ndarray  # (n,) complex, in pixels
    axes: np.ndarray  # (n,) complex: size and orientation
    descriptors: dict[str, np.ndarray]  # by name, each (n, bytes) uint8


def detector() -> cv2.SIFT:
    """OpenCV's SIFT, with our settings."""
    return cv2.SIFT.create(
        nfeatures=MAX_FEATURES,
        nOctaveLayers=SIFT_LAYERS_PER_OCTAVE,
        contrastThreshold=MIN_CONTRAST,
        edgeThreshold=MAX_EDGE_RATIO,
        sigma=SIFT_BLUR_PX,
        descriptorType=cv2.CV_8U,
        enable_precise_upscale=True,
    )


def find_features(image: np.ndarray, names: Sequence[str], upright: bool) -> Features:
    """Find the extrema of the difference of Gaussians, and give each the descriptors that are named.

    Unless `upright`, each feature is turned to its own gradient, so that it is recognised at any heading.
    """
    if upright:
        spots, sift_rows = _upright_sift(image)
    else:
        spots, sift_rows = detector().detectAndCompute(image, None)

    if not spots:
        no_rows = {name: np.empty((0, DESCRIPTOR_BYTES[name]), np.uint8) for name in names}
        return Features(np.empty(0, complex), np.empty(0, complex), no_rows)

    x, y, size, degrees = np.array([(*spot.pt, spot.size, spot.angle) for spot in spots]).T
    places = x + 1j * y
    axes = size * np.exp(1j * np.radians(degrees))

    descriptors = {"sift": sift_rows}
    if set(names) != {"sift"}:
        patches = _normalised_patches(image, places, axes)
        descriptors["shape_context"] = _shape_context(patches)
        descriptors["correlation"] = _correlation(patches)
    return Features(places, axes, {name: descriptors[name] for name in names})


def _upright_sift(image: np.ndarray) -> tuple[Sequence[cv2.KeyPoint], np.ndarray]:
    """SIFT's features and their descriptors, all at an angle of zero."""
    sift = detector()
    # SIFT lists a spot once for each of its strong orientations. Keep one of each, in their order.
    unique = dict.fromkeys((spot.pt, spot.size, spot.octave) for spot in sift.detect(image, None))
    spots = [cv2.KeyPoint(x, y, size, angle=0, response=0, octave=octave) for (x, y), size, octave in unique]
    return sift.compute(image, spots)


def _normalised_patches(image: np.ndarray, places: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The patch around each feature, (n, PATCH_SAMPLES, PATCH_SAMPLES) float32.

    A large feature is sampled from a smaller copy of the image, so that it does not alias.
    """
    sample_spacing_px = 2 * PATCH_REACH * np.abs(axes) / PATCH_SAMPLES
    levels = np.log2(np.maximum(sample_spacing_px, 1)).astype(int)
    patches = np.empty((len(places), PATCH_SAMPLES**2), np.float32)
    level_image: np.ndarray = image.astype(np.float32)
    for level in range(levels.max() + 1):
        at_level = levels == level
        if at_level.any():
            samples = places[at_level, None] + PATCH_REACH * axes[at_level, None] * _SAMPLE_GRID
            samples = (samples / 2**level).astype(np.complex64)
            patches[at_level] = cv2.remap(
                level_image,
                samples.real.copy(),
                samples.imag.copy(),
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )
        level_image = cv2.pyrDown(level_image)
    return patches.reshape(-1, PATCH_SAMPLES, PATCH_SAMPLES)


def _log_polar_shares() -> np.ndarray:
    """(PATCH_SAMPLES**2, bins): how each sample is shared among its two nearest rings and sectors."""
    rings_from_outer = np.log(np.abs(_SAMPLE_GRID) / OUTER_RING_RADIUS) / np.log(RING_RADIUS_RATIO)
    ring = np.clip(RINGS - 1 + rings_from_outer, 0, RINGS - 1)
    ring_shares = np.maximum(0, 1 - np.abs(ring[:, None] - np.arange(RINGS)))

    sector = np.angle(_SAMPLE_GRID)[:, None] / (2 * np.pi) * SECTORS
    sectors_away = (sector - np.arange(SECTORS) + SECTORS / 2) % SECTORS - SECTORS / 2
    sector_shares = np.maximum(0, 1 - np.abs(sectors_away))

    shares = ring_shares[:, :, None] * sector_shares[:, None]
    return shares.reshape(PATCH_SAMPLES**2, -1).astype(np.float32)


_LOG_POLAR_SHARES = _log_polar_shares()


def _shape_context(patches: np.ndarray) -> np.ndarray:
    """A log-polar histogram of the edges around each feature, each counted by its strength."""
    edges = np.hypot(*np.gradient(patches, axis=(1, 2))).reshape(len(patches), -1)
    histograms = cv2.gemm(edges**2, _LOG_POLAR_SHARES, 1, np.empty(0), 0)  # a matrix product
    return _unit_length_bytes(np.sqrt(histograms), SHAPE_CONTEXT_GAIN, offset=0)


def _correlation(patches: np.ndarray) -> np.ndarray:
    """Each patch at half its size, with zero mean and unit length.

    The nearest of such descriptors is the patch of greatest normalised cross-correlation.
    """
    half = PATCH_SAMPLES // 2
    blocks = patches.reshape(len(patches), half, 2, half, 2)
    halved = blocks.sum(axis=(2, -1)).reshape(len(patches), -1)
    centred = halved - halved.mean(axis=1, keepdims=True)
    return _unit_length_bytes(centred, CORRELATION_GAIN, CORRELATION_OFFSET)


def _unit_length_bytes(vectors: np.ndarray, gain: float, offset: int) -> np.ndarray:
    """Scale each row to unit length, and store it as uint8."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True) + TINY_LENGTH
    return np.clip(np.rint(offset + gain * vectors / lengths), 0, MAX_BYTE).astype(np.uint8)
