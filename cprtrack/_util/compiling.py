"""How every kernel is compiled."""

from collections.abc import Callable
from typing import TypeVar

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels are serial and release the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # a read-only install and home, as in a cluster's container
        return compiled
    return compiled


def helper(function: Function) -> Function:
    """Let kernels call a function, which stays plain Python for other callers."""
    return register_jitable(error_model="numpy", forceinline=True)(function)
