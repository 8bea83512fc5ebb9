"""How every kernel is compiled, and when its cached machine code is out of date.

A *kernel* is a function that numba compiles to machine code. To step through one in a debugger, set
`NUMBA_DISABLE_JIT=1`: every kernel then runs as plain Python, hundreds of times slower.

Compiling takes seconds, so numba keeps the machine code on disk. That code also contains the helpers and
constants that the kernel imports, but numba notices only an edit to the kernel's own file. So we also key
the cache on every file that this one imports, directly or not, from its own package or from cprtrack.
Those files are read once, so restart Python after you edit one.
"""

import hashlib
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import IndexDataCacheFile
from numba.extending import is_jitted, register_jitable

_CPRTRACK_FOLDER = Path(__file__).parents[1]

# Searching for imports is many times faster than parsing. It may find one in a string, which does no harm.
_IMPORT = re.compile(
    rb"""\n[ \t]*
    (?: from [ ]+ (?P<source>[\w.]+) [ ]+ )?
    import [ ]+ (?P<names> \( (?: \#.* | [^)] )* | (?: \\\r?\n | [^\#\n] )* )""",
    re.VERBOSE,
)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels are serial and release the GIL.

    A kernel outside any package, as in a script or a notebook, is compiled again in every process.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if not is_jitted(compiled):
        # NUMBA_DISABLE_JIT is set. Compiled code makes NaN and infinity without a warning, so do the same.
        return np.errstate(divide="ignore", invalid="ignore")(function)

    # There may be no source to read, or nowhere to write, as in a container with a read-only home.
    with suppress(OSError, RuntimeError):
        package_folder = _package_folder(function)
        if package_folder is not None:
            _enable_cache(compiled, _source_digest(Path(function.__code__.co_filename), package_folder))
    return compiled


def helper[Function: Callable[..., object]](function: Function) -> Function:
    """Let kernels call a function, which is compiled into them and stays plain Python for other callers."""
    return register_jitable(error_model="numpy", forceinline=True, no_cfunc_wrapper=True)(function)


@helper
def copy_row(source: np.ndarray, into: np.ndarray) -> None:
    """`into[:] = source`. That would take seconds to compile, for the sake of its error message."""
    for index in range(len(source)):
        into[index] = source[index]


class _CacheFile(IndexDataCacheFile):
    def save(self, key: tuple[Any, ...], data: Any) -> None:
        # numba gives each new version of a kernel the next free number. Two processes that compile at once,
        # as on a cluster, can take the same one, and later load code for other types or another processor.
        argument_types, processor, *_ = key
        name = self._data_name(zlib.crc32(repr((argument_types, processor)).encode()))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})

    def _load_index(self) -> dict[Any, str]:
        # numba unpickles the types of a kernel's arguments before it checks that the cache is up to date.
        # That fails if one is a NamedTuple that has since been renamed or moved.
        try:
            return super()._load_index()
        except AttributeError, ImportError:
            return {}


def _enable_cache(compiled: Any, digest: bytes) -> None:
    """numba has no public way to add to the key of its cache, so this uses its private attributes."""
    compiled.enable_caching()
    numba_cache = compiled._cache
    numba_cache._cache_file = _CacheFile(
        cache_path=numba_cache.cache_path,
        filename_base=numba_cache._impl.filename_base,
        source_stamp=(numba_cache._cache_file._source_stamp, digest),
    )


def _package_folder(function: Callable[..., object]) -> Path | None:
    """The folder of the outermost package that holds the function, if there is one."""
    spec = function.__globals__.get("__spec__")
    if spec is None or not spec.parent:
        return None
    depth = spec.parent.count(".")
    folders = Path(function.__code__.co_filename).parents
    return folders[depth] if depth < len(folders) else None


@cache
def _source_digest(path: Path, package_folder: Path) -> bytes:
    """A hash of a file, and of the files that it imports, directly or not."""
    file_digests = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if file not in file_digests:
            file_digests[file], imported = _digest_and_imports(file, package_folder)
            waiting += imported
    return hashlib.sha256(b"".join(file_digests.values())).digest()


@cache
def _digest_and_imports(path: Path, package_folder: Path) -> tuple[bytes, list[Path]]:
    """A hash of one file, and the files that it imports from its package or from cprtrack."""
    source = path.read_bytes()
    imported = []
    for module, names in _imports(source):
        if module.startswith("."):
            dots = len(module) - len(module.lstrip("."))
            folder = path.parents[min(dots, len(path.parents)) - 1]
            submodule = module[dots:]
        else:
            package, _, submodule = module.partition(".")
            if package == package_folder.name:
                folder = package_folder
            elif package == _CPRTRACK_FOLDER.name:
                folder = _CPRTRACK_FOLDER
            else:
                continue

        file = _module_file(folder, submodule)
        imported.append(file)
        if file is None or file.name == "__init__.py":  # The names that a package gives may be modules.
            imported += [_module_file(folder, f"{submodule}.{name}") for name in re.findall(r"\w+", names)]
    return hashlib.sha256(source).digest(), [file for file in imported if file is not None]


def _imports(source: bytes) -> Iterator[tuple[str, str]]:
    """Each module that the source imports, with the text that lists the names it takes from it."""
    for statement in _IMPORT.finditer(b"\n" + source):
        names = statement["names"].decode(errors="replace")
        if statement["source"]:
            yield statement["source"].decode(), names
        else:
            for module in re.findall(r"\w[\w.]*", names):
                yield module, ""


@cache
def _module_file(folder: Path, dotted_name: str) -> Path | None:
    """The source of a module or package under `folder`. An empty name is the folder's own package."""
    place = folder.joinpath(*dotted_name.split("."))
    for file in (place / "__init__.py", place.parent / f"{place.name}.py"):
        if file.is_file():
            return file
    return None
