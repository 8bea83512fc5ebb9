"""Local features: where they are, and three ways to describe them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

SAMPLES = 16  # across a normalised patch
REACH = 5.0  # feature sizes from its centre to its edge
RINGS, SECTORS = 4, 12
DESCRIPTORS = {"sift": 128, "shape_context": RINGS * SECTORS, "correlation": (SAMPLES // 2) ** 2}  # bytes
CONTRAST, EDGE = 0.02, 20.0  # laxer than SIFT's own limits: fur is smooth, and an outline says much
MOST_FEATURES = 20_000
_STEPS = (np.arange(SAMPLES) + 0.5) / SAMPLES * 2 - 1
_GRID = (_STEPS + 1j * _STEPS[:, None]).ravel()


@dataclass(frozen=True)
class Features:
    places: np.ndarray  # (n,) complex
    axes: np.ndarray  # (n,) complex: size and orientation
    descriptors: dict[str, np.ndarray]  # each (n, bytes) uint8


def detector() -> cv2.SIFT:
    return cv2.SIFT.create(MOST_FEATURES, 3, CONTRAST, EDGE, 1.6, cv2.CV_8U, True)


def find_features(image: np.ndarray, names: Sequence[str], upright: bool) -> Features:
    """Extrema of the difference of Gaussians. Unless `upright`, each is turned to its own gradient."""
    sift = detector()
    if upright:
        spots = dict.fromkeys(
            ((point.pt[0], point.pt[1]), point.size, point.octave) for point in sift.detect(image, None)
        )
        points, described = sift.compute(
            image, [cv2.KeyPoint(*xy, size, 0, 0, octave) for xy, size, octave in spots]
        )
    else:
        points, described = sift.detectAndCompute(image, None)
    x, y, size, degrees = np.array([(*p.pt, p.size, p.angle) for p in points]).reshape(-1, 4).T
    places, axes = x + 1j * y, size * np.exp(1j * np.radians(degrees))
    if not len(places):
        return Features(places, axes, {name: np.empty((0, DESCRIPTORS[name]), np.uint8) for name in names})
    descriptors = {"sift": described}
    if set(names) != {"sift"}:
        patches = _normalised_patches(image, places, axes)
        descriptors |= {"shape_context": _shape_context(patches), "correlation": _correlation(patches)}
    return Features(places, axes, {name: descriptors[name] for name in names})


def _normalised_patches(image: np.ndarray, places: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(n, SAMPLES, SAMPLES) float32, each from the level of a pyramid that does not alias."""
    levels = np.log2(np.maximum(2 * REACH * np.abs(axes) / SAMPLES, 1)).astype(int)
    patches = np.empty((len(places), SAMPLES**2), np.float32)
    level_image: np.ndarray = image.astype(np.float32)
    for level in range(levels.max() + 1):
        if (own := levels == level).any():
            where = ((places[own, None] + REACH * axes[own, None] * _GRID) / 2**level).astype(np.complex64)
            maps = where.real.copy(), where.imag.copy()
            patches[own] = cv2.remap(level_image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        level_image = cv2.pyrDown(level_image)
    return patches.reshape(-1, SAMPLES, SAMPLES)


def _log_polar() -> np.ndarray:
    """(SAMPLES**2, bins): each sample's share in the two nearest rings and sectors."""
    ring = np.clip(RINGS - 1 + np.log(np.abs(_GRID) / 0.9) / np.log(1.7), 0, RINGS - 1)
    sector = np.angle(_GRID)[:, None] / (2 * np.pi) * SECTORS - np.arange(SECTORS)
    rings = np.maximum(0, 1 - np.abs(ring[:, None] - np.arange(RINGS)))
    sectors = np.maximum(0, 1 - np.abs((sector + SECTORS / 2) % SECTORS - SECTORS / 2))
    return (rings[:, :, None] * sectors[:, None]).reshape(SAMPLES**2, -1).astype(np.float32)


_BINS = _log_polar()


def _shape_context(patches: np.ndarray) -> np.ndarray:
    """A log-polar histogram of the edges around the feature, each counted by its strength."""
    edges = np.hypot(*np.gradient(patches, axis=(1, 2))).reshape(len(patches), -1)
    return _unit_bytes(np.sqrt(cv2.gemm(edges**2, _BINS, 1, np.empty(0), 0)), 0)


def _correlation(patches: np.ndarray) -> np.ndarray:
    """Zero mean and unit length, so that the nearest patch is the one of greatest cross-correlation."""
    small = patches.reshape(len(patches), SAMPLES // 2, 2, -1, 2).sum(axis=(2, 4)).reshape(len(patches), -1)
    return _unit_bytes(small - small.mean(axis=1, keepdims=True), 128)


def _unit_bytes(vectors: np.ndarray, zero: int) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    return np.clip(np.rint(zero + (512 - zero * 1.5) * vectors / lengths), 0, 255).astype(np.uint8)
