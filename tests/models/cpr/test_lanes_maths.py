import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.models.cpr.lanes import LANES, load, store
from cprtrack.models.cpr.lanes_maths import cos_sin, exp


@kernel
def exp_cos_sin(values):
    results = np.empty((3, len(values)), np.float32)
    for offset in range(0, len(values), LANES):
        lanes = load(values, offset)
        cos, sin = cos_sin(lanes)
        store(results[0], offset, exp(lanes))
        store(results[1], offset, cos)
        store(results[2], offset, sin)
    return results


def test_exp_is_accurate_for_lengths_and_aspects():
    values = np.linspace(-4, 8, 100 * LANES, dtype=np.float32)
    found, _, _ = exp_cos_sin(values)
    np.testing.assert_allclose(found, np.exp(values), rtol=1e-4)


def test_cos_and_sin_are_accurate_over_several_turns():
    angles = np.linspace(-5 * np.pi, 5 * np.pi, 100 * LANES, dtype=np.float32)
    _, cos, sin = exp_cos_sin(angles)
    np.testing.assert_allclose(cos, np.cos(angles), atol=1e-4)
    np.testing.assert_allclose(sin, np.sin(angles), atol=1e-4)
