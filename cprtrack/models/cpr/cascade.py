"""A trained cascade of ferns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cprtrack._util.threads import by_rows
from cprtrack.models.cpr.kernels import BINS, MAX_DEPTH, run_cascade, scratch
from cprtrack.models.cpr.lanes import WIDTH
from cprtrack.pose.bodies import Body
from cprtrack.records import Patches

ARRAYS = {"points": np.float32, "pairs": np.uint16, "thresholds": np.float32, "leaves": np.float32}


@dataclass(frozen=True, eq=False)
class Cascade:
    """Phases of ferns on pose-indexed pixels. `cprtrack.cpr.kernels` gives the arrays' shapes.

    It either moves a pose (`run`) or, with its outputs appended to the pose, judges one (`score`).
    """

    body: Body
    points: np.ndarray
    pairs: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray

    def run(self, patches: Patches, poses: np.ndarray) -> np.ndarray:
        """Regress poses (G, K, D), each on its patch."""
        return self._apply(patches, poses, self.body.columns)

    def score(self, patches: Patches, poses: np.ndarray) -> np.ndarray:
        """The summed outputs for poses (G, K, D), as (G, K, outputs)."""
        return self._apply(patches, poses, self.body.columns + self.outputs)[..., self.body.columns :]

    @property
    def outputs(self) -> int:
        return self.leaves.shape[2]

    def first_phases(self, count: int) -> "Cascade":
        return replace(self, **{name: getattr(self, name)[:count] for name in ARRAYS})

    @cached_property
    def _arranged(self) -> Any:
        """For `run_cascade`: the points that some fern reads come first, and leaves in the order of use."""
        points, pairs, used = self.points.copy(), self.pairs.copy(), np.zeros(len(self.pairs), np.intp)
        for phase, own in enumerate(self.pairs):
            read, renumbered = np.unique(own, return_inverse=True)
            points[phase, : len(read)], pairs[phase], used[phase] = points[phase, read], renumbered, len(read)
        by_output = self.leaves.swapaxes(1, 2)
        leaves = scratch(by_output.size // WIDTH).reshape(by_output.shape)
        leaves[...] = by_output
        return self.body.part_table, points, used, pairs, self.thresholds, leaves

    def _apply(self, patches: Patches, poses: np.ndarray, columns: int) -> np.ndarray:
        if poses.shape[0] != len(patches.images) or poses.shape[2] != self.body.columns:
            raise ValueError(
                f"poses of shape {poses.shape} for {len(patches.images)} {self.body.name} patches"
            )
        arrays = self._arranged
        poses = np.ascontiguousarray(poses, np.float32)
        images, placement = patches.images, patches.placement
        return by_rows(
            lambda rows: run_cascade(images[rows], placement[rows], poses[rows], columns, *arrays), len(poses)
        )

    def check(self, outputs: int) -> None:
        """Raise ValueError unless the kernels, which check no bounds, can run this safely."""
        for name, dtype in ARRAYS.items():
            array = getattr(self, name)
            if array.dtype != dtype or not array.flags.c_contiguous or not np.isfinite(array).all():
                raise ValueError(f"its {name} are not finite {np.dtype(dtype)} numbers")
        phases, ferns, depth = self.thresholds.shape
        pool = self.points.shape[1] if self.points.ndim == 3 else 0
        expected = (phases, pool, 3), (phases, ferns, depth, 2), (phases, ferns, outputs, BINS)
        if (self.points.shape, self.pairs.shape, self.leaves.shape) != expected or depth > MAX_DEPTH:
            raise ValueError("its arrays do not fit together")
        parts = self.points[..., 0]
        if (self.pairs >= pool).any() or (parts < 0).any() or (parts >= len(self.body.parts)).any():
            raise ValueError("a fern refers to a control point or part that does not exist")
