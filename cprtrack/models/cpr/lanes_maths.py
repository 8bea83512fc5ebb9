"""The exponential, cosine and sine of lanes, for which processors have no instruction.

Each is a Taylor series. Its terms are grouped in pairs, which the processor can compute at the same time.
"""

from math import factorial

import numpy as np

from cprtrack._util.compiling import helper
from cprtrack.models.cpr.lanes import Lanes, nearest

_TAYLOR = tuple(1 / factorial(power) for power in range(10))  # the coefficient of each power
_EXP_SHRINK = 2**4  # `exp` squares its series four times


@helper
def exp(values: Lanes) -> Lanes:
    """Good to about 1e-4 of the result from -4 to 8, which covers the logarithms of lengths and aspects."""
    # The series is only accurate near zero, so use exp(x) = exp(x / 16) ** 16.
    x = values * (1 / _EXP_SHRINK)
    x2 = x * x
    from_power_4 = (_TAYLOR[4] + x * _TAYLOR[5]) + x2 * _TAYLOR[6]
    from_power_2 = (_TAYLOR[2] + x * _TAYLOR[3]) + x2 * from_power_4
    result = (1 + x) + x2 * from_power_2
    result *= result
    result *= result
    result *= result
    return result * result


@helper
def cos_sin(angles: Lanes) -> tuple[Lanes, Lanes]:
    # The series are only accurate near zero, so remove whole turns and work with half of the angle.
    turns = nearest(angles * (0.5 / np.pi))
    x = (angles - turns * (2 * np.pi)) * 0.5
    x2 = x * x
    x4 = x2 * x2
    cos = (1 - x2 * _TAYLOR[2]) + x4 * ((_TAYLOR[4] - x2 * _TAYLOR[6]) + x4 * _TAYLOR[8])
    sin = x * ((1 - x2 * _TAYLOR[3]) + x4 * ((_TAYLOR[5] - x2 * _TAYLOR[7]) + x4 * _TAYLOR[9]))
    return cos * cos - sin * sin, 2 * sin * cos
