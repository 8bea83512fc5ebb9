"""How every kernel is compiled, and when its cached machine code is out of date."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import numba
from numba.extending import is_jitted, register_jitable

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels are serial and release the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    if not is_jitted(compiled):  # NUMBA_DISABLE_JIT is set
        return function
    with suppress(RuntimeError):  # nowhere to cache: a read-only install and home, as in a container
        compiled.enable_caching()
        # numba watches only the kernel's own file, but also compiles in what the kernel imports.
        # It has no public way to say so.
        compiled._cache._cache_file._source_stamp = _source_digest(function)
    return compiled


def helper(function: Function) -> Function:
    """Let kernels call a function, which stays plain Python for other callers."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


def _source_digest(function: Callable[..., object]) -> str:
    """It changes with the function's file, and with any file of its package that this one depends on."""
    path = Path(function.__code__.co_filename)
    package, *submodules = function.__module__.split(".")
    root = path.parents[len(submodules)]  # the folder that holds the package
    digest = hashlib.sha256()
    waiting = [path]
    seen = {path}
    while waiting:
        source, imported = _source_and_imports(waiting.pop(), root, package)
        digest.update(source)
        waiting += [file for file in imported if file not in seen]
        seen.update(imported)
    return digest.hexdigest()


@cache
def _source_and_imports(path: Path, root: Path, package: str) -> tuple[bytes, list[Path]]:
    """The file's content, and the package's files that it imports with `from package... import`."""
    source = path.read_bytes()
    statement = rf"^from ({package}[\w.]*) import (\([^)]*\)|.*)"
    modules = []
    for module, names in re.findall(statement, source.decode(), re.MULTILINE):
        modules.append(module)
        modules += [f"{module}.{name}" for name in re.findall(r"\w+", names)]  # a name may be a module
    files = [root / f"{module.replace('.', '/')}.py" for module in modules]
    return source, [file for file in files if file.is_file()]
