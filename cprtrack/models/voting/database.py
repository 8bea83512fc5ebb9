"""The reference patches, each with the pose relative to it, and a vocabulary tree per descriptor."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from cprtrack.models.voting.features import DESCRIPTORS, Features

BACKGROUND = -1  # the owner of a patch that votes for nothing, and so takes weight from chance matches
NEIGHBOURS, CHECKS = 12, 48
DIMENSIONS = 32  # principal components kept of each descriptor: as accurate, and thrice as fast
_TREE: dict[str, Any] = {"algorithm": 2, "branching": 16, "iterations": 2}  # FLANN's hierarchical k-means
SHARPNESS = 5.0  # a kernel falls by this many e-folds as the squared distance doubles from the nearest's
_TREES: WeakKeyDictionary["Database", dict[str, Any]] = WeakKeyDictionary()  # apart, since they do not pickle
_PLANTING = threading.Lock()
SCALES = 1.7  # the factor by which a vote's length may differ from the one expected


def project(described: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Descriptors' principal components, at a scale that fits a byte."""
    return cv2.PCAProject(described.astype(np.float32), basis[:1], basis[1:]) / np.float32(4)


class Votes(NamedTuple):
    """A row per match of an image's feature with a reference patch. Places and axes are complex."""

    places: np.ndarray  # of the feature, in the image
    axes: np.ndarray  # of the pose that it votes for, from tail to head
    seats: np.ndarray  # of the patch, in its body's frame
    owners: np.ndarray  # the reference pose
    descriptors: np.ndarray  # the index of the one that matched
    weights: np.ndarray  # its kernel, which sums to 1 over the feature's neighbours


@dataclass(frozen=True, eq=False)
class Database:
    """P patches of E reference poses, which have M parts each."""

    seats: np.ndarray  # (P,) complex64
    turns: np.ndarray  # (P,) complex64: the pose's axis over the feature's
    owners: np.ndarray  # (P,) int32
    shapes: (
        np.ndarray
    )  # (E, M) complex64, in the body's frame: the midline, then keypoints; NaN if unlabelled
    log_aspects: np.ndarray  # (E,) float32
    descriptors: dict[str, np.ndarray]  # each (P, DIMENSIONS) int8
    bases: dict[str, np.ndarray]  # each (1 + DIMENSIONS, bytes) float32: the mean, then the components

    @cached_property
    def mean_shape(self) -> np.ndarray:
        return np.ma.masked_invalid(self.shapes).mean(axis=0).filled(0)

    def _tree(self, name: str) -> Any:
        with _PLANTING:
            if name not in (trees := _TREES.setdefault(self, {})):
                cv2.setRNGSeed(1)
                trees[name] = cv2.flann.Index(self.descriptors[name].astype(np.float32), _TREE)
            return trees[name]

    def match(self, features: Features, length_px: float) -> Votes:
        """The votes of each feature's nearest patches, less those for an animal of another size."""
        count, found = min(NEIGHBOURS, len(self.owners)), []
        for index, (name, described) in enumerate(features.descriptors.items()):
            nearest, squared = np.empty((0, count), int), np.empty((0, count))
            if len(described):
                query = project(described, self.bases[name])
                nearest, squared = self._tree(name).knnSearch(query, count, params={"checks": CHECKS})
            kernels = np.exp(SHARPNESS * (1 - (squared + 1) / (squared[:, :1] + 1)).astype(float))
            kernels /= kernels.sum(axis=1, keepdims=True)
            axes = features.axes[:, None] * self.turns[nearest]
            fitting = (np.abs(axes) < length_px * SCALES) & (np.abs(axes) > length_px / SCALES)
            feature, rank = np.nonzero(fitting & (self.owners[nearest] != BACKGROUND))
            patch = nearest[feature, rank]
            found.append(
                Votes(
                    features.places[feature],
                    axes[feature, rank],
                    self.seats[patch].astype(complex),
                    self.owners[patch],
                    np.full(len(patch), index),
                    kernels[feature, rank],
                )
            )
        return Votes(*map(np.concatenate, zip(*found, strict=True)))

    def check(self, parts: int) -> None:
        """Raise ValueError unless the kernels, which check no bounds, can use this safely."""
        count, poses = len(self.owners), len(self.shapes)
        expected = [
            (self.seats, np.complex64, (count,)),
            (self.turns, np.complex64, (count,)),
            (self.owners, np.int32, (count,)),
            (self.shapes, np.complex64, (poses, parts)),
            (self.log_aspects, np.float32, (poses,)),
            *((rows, np.int8, (count, DIMENSIONS)) for rows in self.descriptors.values()),
            *((basis, np.float32, (1 + DIMENSIONS, DESCRIPTORS[name])) for name, basis in self.bases.items()),
        ]
        if any((array.dtype, array.shape) != (dtype, shape) for array, dtype, shape in expected):
            raise ValueError("its patches' arrays do not fit together")
        if not (count and self.owners.min() >= BACKGROUND and self.owners.max() < poses):
            raise ValueError("a patch refers to a pose that does not exist")
        if not all(
            np.isfinite(array).all()
            for array in (self.seats, self.turns, self.log_aspects, *self.bases.values())
        ):
            raise ValueError("its patches are not finite numbers")
