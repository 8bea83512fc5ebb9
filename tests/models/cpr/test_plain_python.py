"""With NUMBA_DISABLE_JIT=1 the kernels run as plain Python, so that one can step through them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cpr_support import random_cascade, random_poses, smooth_image

import cprtrack
from cprtrack.imaging.patches import unplaced
from cprtrack.models.cpr.keypoints import KeypointModel
from cprtrack.models.cpr.settings import CascadeSettings
from cprtrack.models.cpr.training import train_cascade, train_scorer
from cprtrack.pose.bodies import ELLIPSE, THREE_PART, keypoint_body
from cprtrack.pose.skeleton import Skeleton

IMPORT_EVERY_MODULE = """
import importlib, pkgutil, cprtrack

for module in pkgutil.walk_packages(cprtrack.__path__, "cprtrack."):
    if module.name != "cprtrack.__main__":
        importlib.import_module(module.name)
        print(module.name)
"""


def run_without_jit(*arguments):
    folders = [Path(cprtrack.__file__).parents[1], Path(__file__).parents[2]]
    python_path = os.pathsep.join(str(folder) for folder in folders)
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": python_path}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def results_of_the_kernels():
    rng = np.random.default_rng(0)
    patches = unplaced(smooth_image(rng)[None])
    results = {}
    for body in (ELLIPSE, THREE_PART, keypoint_body(3)):
        poses = random_poses(body, rng, 20, scatter_px=30)[None]
        results[body.name] = random_cascade(body, rng, phases=2).run(patches, poses)
    results["senseless"] = random_cascade(ELLIPSE, rng).run(patches, np.full((1, 1, 5), np.nan))

    starts = random_poses(ELLIPSE, rng, 320)[None]
    truth = starts[:, :1]
    for search in ("greedy", "random"):
        # So many points that their offsets in the kernels pass 16 bits.
        settings = CascadeSettings(phases=1, ferns=2, depth=2, tries=16, features=256, search=search)
        results[search] = train_cascade(ELLIPSE, patches, starts, truth, settings, rng).leaves
    settings = CascadeSettings(phases=1, ferns=2, depth=2, tries=16, features=16)
    results["scorer"] = train_scorer(ELLIPSE, patches, starts, rng.random((1, 320, 1)), settings, rng).leaves

    keypoints = KeypointModel(
        skeleton=Skeleton.named(("snout", "tailbase")),
        cascade=random_cascade(keypoint_body(2), rng, phases=2),
        verifier=None,
        shape=np.array([[0.5, 0], [-0.5, 0]]),
        calibration=rng.normal(size=(2, 2, 4)),
        mirror=None,
    )
    pose = truth[0].astype(float)
    results["points"] = keypoints.locate(patches, pose, np.ones(1))
    results["on ends"] = keypoints.on_ends(pose, results["points"])
    return results


def test_the_kernels_give_the_same_results_as_plain_python(tmp_path):
    done = run_without_jit(__file__, tmp_path / "plain.npz")
    assert "RuntimeWarning" not in done.stderr
    with np.load(tmp_path / "plain.npz") as plain:
        for name, compiled in results_of_the_kernels().items():
            np.testing.assert_allclose(plain[name], compiled, rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.mark.slow
def test_every_module_imports_without_the_compiler():
    assert "cprtrack.models.cpr.lanes" in run_without_jit("-c", IMPORT_EVERY_MODULE).stdout.split()


if __name__ == "__main__":
    np.savez(sys.argv[1], **results_of_the_kernels())
