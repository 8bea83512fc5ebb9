"""The reference patches, each with its animal's pose relative to it, and the search for the nearest ones.

Places and axes are complex numbers. "The body's frame" has its origin at the animal's centre, the head's
end of the axis at 0.5 and the tail's at -0.5.
"""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from cprtrack.models.voting.features import DESCRIPTOR_BYTES, Features

# The pose index of a patch off the animal. It votes for nothing, and so takes weight from chance matches.
BACKGROUND = -1
NEAREST_PATCHES = 12  # that vote for each feature
KERNEL_SHARPNESS = 5.0  # the e-folds that a weight falls by, at twice the nearest patch's squared distance
MAX_LENGTH_RATIO = 1.7  # by which the animal that is voted for may be longer or shorter than expected

COMPONENTS = 32  # principal components kept of each descriptor: as accurate as all, and thrice as fast
COMPONENT_DIVISOR = np.float32(4)  # makes a component fit a signed byte

# Each descriptor has a vocabulary tree: FLANN's hierarchical k-means, which is its algorithm 2.
TREE_SETTINGS: dict[str, Any] = {"algorithm": 2, "branching": 16, "iterations": 2}
TREE_SEED = 1
TREE_CHECKS = 48  # the patches that one search looks at

# Trees do not pickle, so they are kept apart from their database.
_TREES: WeakKeyDictionary[Database, dict[str, Any]] = WeakKeyDictionary()
_TREES_LOCK = threading.Lock()


def project(descriptors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The principal components (n, COMPONENTS) of descriptors (n, bytes), at a scale that fits a byte."""
    mean = basis[:1]
    components = basis[1:]
    return cv2.PCAProject(descriptors.astype(np.float32), mean, components) / COMPONENT_DIVISOR


class Votes(NamedTuple):
    """Each array has a row for each match of an image's feature with a reference patch."""

    places: np.ndarray  # complex: of the feature, in the image
    axes: np.ndarray  # complex: of the pose that it votes for, from tail to head
    body_places: np.ndarray  # complex: of the patch, in its body's frame
    pose_indices: np.ndarray  # the reference pose that the patch comes from
    descriptor_indices: np.ndarray  # the descriptor that matched
    weights: np.ndarray  # the match's kernel, which sums to 1 over the feature's nearest patches


@dataclass(frozen=True, eq=False)
class Database:
    """P patches of E reference poses. A pose has M parts: its midline's joints, then its keypoints."""

    body_places: np.ndarray  # (P,) complex64: where each patch lies, in its body's frame
    relative_axes: np.ndarray  # (P,) complex64: the pose's axis divided by the feature's
    pose_indices: np.ndarray  # (P,) int32: a row of `shapes`, or BACKGROUND
    shapes: np.ndarray  # (E, M) complex64: the parts in the body's frame; NaN if unlabelled
    log_aspects: np.ndarray  # (E,) float32
    descriptors: dict[str, np.ndarray]  # by name, each (P, COMPONENTS) int8
    bases: dict[str, np.ndarray]  # by name, each (1 + COMPONENTS, bytes) float32: the mean, then components

    @cached_property
    def mean_shape(self) -> np.ndarray:
        """(M,) the usual place of each part, in the body's frame."""
        return np.ma.masked_invalid(self.shapes).mean(axis=0).filled(0)

    def match(self, features: Features, length_px: float) -> Votes:
        """The votes of each feature's nearest patches, less those for an animal of another size."""
        by_descriptor = []
        for descriptor_index, (name, descriptors) in enumerate(features.descriptors.items()):
            nearest, weights = self._nearest_patches(name, descriptors)
            axes = features.axes[:, None] * self.relative_axes[nearest]
            lengths = np.abs(axes)
            fits = (lengths < length_px * MAX_LENGTH_RATIO) & (lengths > length_px / MAX_LENGTH_RATIO)
            feature, rank = np.nonzero(fits & (self.pose_indices[nearest] != BACKGROUND))
            patch = nearest[feature, rank]
            votes = Votes(
                places=features.places[feature],
                axes=axes[feature, rank],
                body_places=self.body_places[patch].astype(complex),
                pose_indices=self.pose_indices[patch],
                descriptor_indices=np.full(len(patch), descriptor_index),
                weights=weights[feature, rank],
            )
            by_descriptor.append(votes)
        return Votes(*map(np.concatenate, zip(*by_descriptor, strict=True)))

    def _nearest_patches(self, name: str, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The indices (n, k) of the patches most like each of n descriptors, and their weights (n, k)."""
        count = min(NEAREST_PATCHES, len(self.pose_indices))
        if not len(descriptors):
            return np.empty((0, count), int), np.empty((0, count))
        query = project(descriptors, self.bases[name])
        nearest, squared_distances = self._tree(name).knnSearch(query, count, params={"checks": TREE_CHECKS})
        # Adding 1 keeps an exact match from dividing by zero.
        ratio_to_nearest = (squared_distances + 1) / (squared_distances[:, :1] + 1)
        weights = np.exp(KERNEL_SHARPNESS * (1 - ratio_to_nearest).astype(float))
        weights /= weights.sum(axis=1, keepdims=True)
        return nearest, weights

    def _tree(self, name: str) -> Any:
        """A descriptor's search tree, which is built on first use."""
        with _TREES_LOCK:
            trees = _TREES.setdefault(self, {})
            if name not in trees:
                cv2.setRNGSeed(TREE_SEED)
                trees[name] = cv2.flann.Index(self.descriptors[name].astype(np.float32), TREE_SETTINGS)
            return trees[name]

    def check(self, parts: int) -> None:
        """Raise ValueError unless the compiled kernels, which check no bounds, can use this safely."""
        patches = len(self.pose_indices)
        poses = len(self.shapes)
        expected = [
            (self.body_places, np.complex64, (patches,)),
            (self.relative_axes, np.complex64, (patches,)),
            (self.pose_indices, np.int32, (patches,)),
            (self.shapes, np.complex64, (poses, parts)),
            (self.log_aspects, np.float32, (poses,)),
        ]
        for rows in self.descriptors.values():
            expected.append((rows, np.int8, (patches, COMPONENTS)))
        for name, basis in self.bases.items():
            expected.append((basis, np.float32, (1 + COMPONENTS, DESCRIPTOR_BYTES[name])))
        for array, dtype, shape in expected:
            if array.dtype != dtype or array.shape != shape:
                raise ValueError("its patches' arrays do not fit together")

        if not patches or self.pose_indices.min() < BACKGROUND or self.pose_indices.max() >= poses:
            raise ValueError("a patch refers to a pose that does not exist")

        for array in (self.body_places, self.relative_axes, self.log_aspects, *self.bases.values()):
            if not np.isfinite(array).all():
                raise ValueError("its patches are not finite numbers")
