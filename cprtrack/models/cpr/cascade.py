"""A trained cascade of ferns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cprtrack._util.threads import by_rows
from cprtrack.errors import InputError
from cprtrack.models.cpr.kernels import BINS, MAX_DEPTH, MAX_OUTPUTS, CascadeTables, run_cascade
from cprtrack.models.cpr.pixels import POINT_FIELDS, POINT_PART
from cprtrack.pose.bodies import Body
from cprtrack.records import WHITE, Patches

ARRAY_DTYPES = {"points": np.float32, "pairs": np.uint16, "thresholds": np.float32, "leaves": np.float32}


@dataclass(frozen=True, eq=False)
class Cascade:
    """Phases of ferns on pixels that are fixed to a pose. `kernels` says what the arrays hold.

    A cascade is trained either to move a pose (`run`) or to judge one (`score`).
    """

    body: Body
    points: np.ndarray  # (T, P, 3)
    pairs: np.ndarray  # (T, M, S, 2)
    thresholds: np.ndarray  # (T, M, S)
    leaves: np.ndarray  # (T, M, O, 32)

    @property
    def ferns(self) -> int:
        """In each phase."""
        return self.leaves.shape[1]

    @property
    def outputs(self) -> int:
        return self.leaves.shape[2]

    def run(self, patches: Patches, poses: np.ndarray) -> np.ndarray:
        """Improve poses (G, K, D), each on its patch."""
        return self._apply(patches, poses, self.body.columns)

    def score(self, patches: Patches, poses: np.ndarray) -> np.ndarray:
        """The summed outputs (G, K, O) for poses (G, K, D)."""
        # The ferns move the last columns, so further columns collect the outputs and the pose stays put.
        pose_columns = self.body.columns
        return self._apply(patches, poses, pose_columns + self.outputs)[..., pose_columns:]

    def first_phases(self, count: int) -> Cascade:
        return replace(self, **{name: getattr(self, name)[:count] for name in ARRAY_DTYPES})

    def check(self, outputs: int) -> None:
        """Raise ValueError unless the kernels, which check no bounds, can run this safely."""
        for name, dtype in ARRAY_DTYPES.items():
            array = getattr(self, name)
            if array.dtype != dtype or not array.flags.c_contiguous or not np.isfinite(array).all():
                raise ValueError(f"its {name} are not finite {np.dtype(dtype)} numbers")

        phases, ferns, depth = self.thresholds.shape
        point_count = self.points.shape[1] if self.points.ndim == 3 else 0
        shapes_agree = (
            self.points.shape == (phases, point_count, POINT_FIELDS)
            and self.pairs.shape == (phases, ferns, depth, 2)
            and self.leaves.shape == (phases, ferns, outputs, BINS)
        )
        if not shapes_agree or depth > MAX_DEPTH:
            raise ValueError("its arrays do not fit together")

        parts = self.points[..., POINT_PART]
        parts_exist = (parts >= 0).all() and (parts < len(self.body.parts)).all()
        points_exist = (self.pairs < point_count).all()
        if not (parts_exist and points_exist):
            raise ValueError("a fern refers to a control point or part that does not exist")

    def _apply(self, patches: Patches, poses: np.ndarray, columns: int) -> np.ndarray:
        images = patches.images
        placement = patches.placement
        if poses.shape[0] != len(images) or poses.shape[2] != self.body.columns:
            raise ValueError(f"poses of shape {poses.shape} for {len(images)} {self.body.name} patches")
        tables = self._tables
        poses = np.ascontiguousarray(poses, np.float32)
        return by_rows(
            lambda rows: run_cascade(images[rows], placement[rows], poses[rows], columns, *tables), len(poses)
        )

    @cached_property
    def _tables(self) -> CascadeTables:
        if self.outputs > MAX_OUTPUTS:
            raise InputError(f"a model can have at most {MAX_OUTPUTS // 2} keypoints")
        points = self.points.copy()
        pairs = self.pairs.copy()
        points_used = np.zeros(len(pairs), np.intp)
        for phase, phase_pairs in enumerate(self.pairs):
            used, renumbered_pairs = np.unique(phase_pairs, return_inverse=True)
            points[phase, : len(used)] = self.points[phase, used]
            pairs[phase] = renumbered_pairs
            points_used[phase] = len(used)

        # A shallow fern gets further tests in front, which no pixel passes.
        missing = ((0, 0), (0, 0), (MAX_DEPTH - pairs.shape[2], 0))
        pairs = np.pad(pairs, (*missing, (0, 0)))
        thresholds = np.floor(np.pad(self.thresholds, missing).clip(-WHITE - 1, WHITE)).astype(np.int16)
        leaves = np.pad(self.leaves.swapaxes(2, 3), ((0, 1), (0, 0), (0, 0), (0, 0)))
        return CascadeTables(
            self.body.part_table, points, points_used, pairs, thresholds, np.ascontiguousarray(leaves)
        )
