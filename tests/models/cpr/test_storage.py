import json

import numpy as np
import pytest

import cprtrack
from cprtrack.models.storage import to_bytes


def test_a_model_comes_back_whole(model_file):
    assert to_bytes(cprtrack.load_model(model_file)) == model_file.read_bytes()


def header(**changes):
    return lambda old: np.frombuffer(json.dumps(json.loads(old.tobytes()) | changes).encode(), np.uint8)


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("pose.pairs", lambda old: old + 9999, "control point"),
        ("pose.points", lambda old: old + 7, "part"),
        ("verifier.leaves", lambda old: old * np.nan, "finite"),
        ("keypoints.leaves", lambda old: old[..., :16], "fit together"),
        ("finder.thresholds", lambda old: old.astype(float), "float32"),
        ("pose.leaves", lambda old: np.array([print], object), "pickle"),
        ("header", header(format_version=99), "newer"),
        ("header", header(sigmas=[1, 1]), "typical pose"),
    ],
)
def test_a_model_that_the_kernels_cannot_trust_is_refused(model_file, tmp_path, key, change, cause):
    arrays = dict(np.load(model_file))
    np.savez(path := tmp_path / "bad.npz", **arrays | {key: change(arrays[key])})
    with pytest.raises(cprtrack.InputError, match=rf"bad\.npz.*{cause}"):
        cprtrack.load_model(path)
