import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from cpr_support import bins_of, for_each_body, random_cascade, random_poses, smooth_image
from numba.core.codegen import CPUCodeLibrary

from cprtrack.imaging.patches import unplaced
from cprtrack.models.cpr.kernels import run_cascade
from cprtrack.pose.algebra import LOG_ASPECT, as_complex, axis, compose
from cprtrack.pose.bodies import ELLIPSE, NO_COLUMN

RELEASE = re.compile(r"define [^\n]*@NRT_decref\(.*?\n}", re.DOTALL)


def reference_pixels(image, body, pose, points):
    greys = []
    for part_index, forward, rightward in points:
        part = body.parts[int(part_index)]
        joint = part.joint
        if part.shift_column != NO_COLUMN:
            joint = complex(pose[part.shift_column], pose[part.shift_column + 1])
        from_joint = complex(forward, rightward * np.exp(pose[LOG_ASPECT]))
        if part.bend_column != NO_COLUMN:
            from_joint *= np.exp(1j * pose[part.bend_column])
        place = as_complex(pose) + axis(pose) * (joint + from_joint)
        row, column = np.rint([place.imag, place.real]).clip(0, len(image) - 1).astype(int)
        greys.append(image[row, column])
    return np.array(greys, int)


def reference_run(cascade, image, pose):
    for phase, pairs in enumerate(cascade.pairs):
        pixels = reference_pixels(image, cascade.body, pose, cascade.points[phase])
        differences = pixels[pairs[..., 0]] - pixels[pairs[..., 1]]
        bins = bins_of(differences > cascade.thresholds[phase])
        steps = cascade.leaves[phase, np.arange(len(bins)), :, bins]
        pose = compose(pose, steps.sum(axis=0))
    return pose


@for_each_body
@pytest.mark.parametrize("scatter_px", [8, 80], ids=["inside", "across the edge"])
def test_the_cascade_agrees_with_numpy(body, scatter_px):
    rng = np.random.default_rng(0)
    image = smooth_image(rng)
    cascade = random_cascade(body, rng)
    poses = random_poses(body, rng, 53, scatter_px)
    found = cascade.run(unplaced(image[None]), poses[None])[0]
    expected = np.array([reference_run(cascade, image, pose.astype(float)) for pose in poses])
    assert np.mean(body.distance(expected, found) < 0.02) > 0.95  # a point may round to the next pixel


@for_each_body
@pytest.mark.parametrize("poses_per_patch", [1, 3, 4, 20])
def test_a_pose_does_not_depend_on_the_others_in_its_block(body, poses_per_patch):
    rng = np.random.default_rng(0)
    patches = unplaced(np.array([smooth_image(rng) for _ in range(7)]))
    cascade = random_cascade(body, rng)
    poses = random_poses(body, rng, 7 * poses_per_patch).reshape(7, poses_per_patch, -1)
    alone = [cascade.run(patches.of([row]), poses[[row]])[0] for row in range(7)]
    np.testing.assert_array_equal(cascade.run(patches, poses), alone)


@pytest.fixture
def portable_code(monkeypatch):
    """The cascade in LLVM's language, just before numba fits it to this machine's processor."""
    codes = []
    finalize = CPUCodeLibrary._finalize_final_module

    def keep_code(library):
        # numba's own count of references has been fitted already. It is no part of the cascade.
        codes.append(RELEASE.sub("declare void @NRT_decref(ptr)", str(library._final_module)))
        finalize(library)

    monkeypatch.setattr(CPUCodeLibrary, "_finalize_final_module", keep_code)
    rng = np.random.default_rng(0)
    patches = unplaced(smooth_image(rng)[None])
    poses = np.float32(random_poses(ELLIPSE, rng, 1)[None])
    uncached = numba.njit(error_model="numpy")(run_cascade.py_func)
    uncached(patches.images, patches.placement, poses, ELLIPSE.columns, *random_cascade(ELLIPSE, rng)._tables)
    return codes[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("triple", "processor", "vector_instructions"),
    [
        ("arm64-apple-macosx", "apple-m1", ["fmla.4s", "frintx.4s", "cmgt.8h", "ld1.b"]),
        ("x86_64-unknown-linux-gnu", "haswell", ["vroundps", "vpcmpgtw", "vpinsrb"]),
    ],
)
def test_the_cascade_compiles_to_vector_instructions(portable_code, triple, processor, vector_instructions):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu=processor)
    module = llvm.parse_assembly(portable_code)
    module.triple = triple
    module.data_layout = str(machine.target_data)
    assembly = machine.emit_assembly(module)
    assert [name for name in vector_instructions if name not in assembly] == []
