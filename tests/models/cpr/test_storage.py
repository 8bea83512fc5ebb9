import json

import numpy as np
import pytest

import cprtrack
from cprtrack.models.storage import to_bytes


def test_a_model_comes_back_whole(model_file):
    assert to_bytes(cprtrack.load_model(model_file)) == model_file.read_bytes()


def header(**changes):
    """A function that changes some fields of a stored header."""

    def change(stored):
        fields = json.loads(stored.tobytes()) | changes
        return np.frombuffer(json.dumps(fields).encode(), np.uint8)

    return change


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
    arrays[key] = change(arrays[key])
    path = tmp_path / "bad.npz"
    np.savez(path, **arrays)
    with pytest.raises(cprtrack.InputError, match=rf"bad\.npz.*{cause}"):
        cprtrack.load_model(path)
