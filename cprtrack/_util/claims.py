"""Reserve a run's output files before its work starts, and publish them all together or not at all."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from cprtrack._util.files import hidden_path, write_whole
from cprtrack.errors import InputError

_REPLACED = "replaced"  # the ending under which an old file waits until its successor is in place


class _Rename(NamedTuple):
    source: Path
    target: Path


class Claim:
    """The right to write `main` and the files `beside` it, which lie in the same folder.

    A run writes each file under the name that `staged` gives, and `publish` then gives the files their
    final names. `inputs` are what the run reads; those of them that are paths are never replaced.
    """

    def __init__(
        self, main: Path, beside: Sequence[Path], inputs: Iterable[object], staged: Callable[[Path], Path]
    ):
        self.main = main
        self.beside = beside
        self.staged = staged
        self._inputs = [given for given in inputs if isinstance(given, str | Path)]
        self._locks: ExitStack | None = None

    @property
    def paths(self) -> list[Path]:
        return [self.main, *self.beside]

    def acquire(self) -> None:
        """Lock every file against other runs. The system frees the locks of a run that is killed."""
        if self._locks is not None:
            return
        staged_paths = [self.staged(path) for path in self.paths]
        for path in self.paths + staged_paths:
            if self.is_input(path):
                raise InputError(f"{path}: this run reads it, and would replace it; choose another output")
        self.main.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as locks:
            for path in self.paths:
                locks.enter_context(locked(path))
            _finish_or_undo(self.main)  # an earlier run may have been killed while it published
            self._locks = locks.pop_all()

    def release(self) -> None:
        if self._locks is not None:
            self._locks.close()
        self._locks = None

    def is_input(self, path: Path) -> bool:
        if not path.exists():
            return False
        # Unlike pathlib, os.path takes any text, such as a URL that is too long for a file name.
        existing_inputs = filter(os.path.exists, self._inputs)
        return any(path.samefile(given) for given in existing_inputs)

    def check(self, overwrite: bool, own: Sequence[Path] = ()) -> None:
        """Refuse to start if a file is in the way.

        A file that exists may be replaced only with `overwrite`, or if it is one of the run's `own`.
        """
        for path in self.paths:
            if not path.exists():
                continue
            if path.is_dir():
                raise InputError(f"{path}: is a folder; choose another output")
            if not overwrite and path not in own:
                raise InputError(
                    f"{path}: already exists; give --overwrite to replace it, or choose another name"
                )
            try:
                path.open("r+b").close()
            except PermissionError:
                raise InputError(
                    f"{path}: is read-only, or open in another program; close it, or choose another name"
                ) from None

    def publish(self, outdated: Sequence[Path] = ()) -> None:
        """Give the staged files their final names, and remove the `outdated` ones.

        The main file is replaced last, in one step. Until then every change can be undone, and a
        journal lists the changes, so that the next run can undo those of a run that was killed.
        """
        written = [path for path in self.beside if self.staged(path).exists()]
        old_files = [path for path in (*written, *outdated) if path.exists()]
        set_aside = [_Rename(path, hidden_path(path, _REPLACED)) for path in old_files]
        put_in_place = [_Rename(self.staged(path), path) for path in (*written, self.main)]
        _write_journal(self.main, set_aside + put_in_place)
        try:
            for rename in set_aside:
                _carry_out(rename, users_file=rename.source)
            for rename in put_in_place:
                _carry_out(rename, users_file=rename.target)
        finally:
            _finish_or_undo(self.main)


def _carry_out(rename: _Rename, users_file: Path) -> None:
    """A failure names `users_file`: whichever of the two names the user knows."""
    try:
        rename.source.replace(rename.target)
    except OSError as error:
        message = f"{users_file} cannot be replaced: {error.strerror}; is it open in another program?"
        raise OSError(message) from error


def _journal_path(main: Path) -> Path:
    return hidden_path(main, "publishing")


def _write_journal(main: Path, renames: list[_Rename]) -> None:
    names = [(rename.source.name, rename.target.name) for rename in renames]
    write_whole(_journal_path(main), json.dumps(names).encode())


def _read_journal(main: Path) -> list[_Rename]:
    names = json.loads(_journal_path(main).read_bytes())
    return [_Rename(main.with_name(source), main.with_name(target)) for source, target in names]


def is_half_published(main: Path) -> bool:
    """Whether the files beside `main` may belong to two runs."""
    return _journal_path(main).exists()


def _finish_or_undo(main: Path) -> None:
    """End a publication: remove the old files if the main one was replaced, and otherwise put all back."""
    if not is_half_published(main):
        return
    *renames, main_rename = _read_journal(main)
    if main_rename.source.exists():
        _undo(renames)
    else:
        _remove_old_files(renames)
    _journal_path(main).unlink()


def _undo(renames: list[_Rename]) -> None:
    for rename in reversed(renames):
        was_carried_out = rename.target.exists() and not rename.source.exists()
        if was_carried_out:
            rename.target.replace(rename.source)


def _remove_old_files(renames: list[_Rename]) -> None:
    for rename in reversed(renames):
        if rename.target == hidden_path(rename.source, _REPLACED):
            rename.target.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, wait_s: float = 0) -> Iterator[None]:
    """Keep other runs, in this process or any other, from writing `path`."""
    lock_path = hidden_path(path, "lock")
    lock = FileLock(lock_path, timeout=wait_s, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{path}: another run is writing it; wait for that, or choose another name"
        ) from None
    try:
        yield
    finally:
        if sys.platform != "win32":  # Windows cannot remove a file that is open
            lock_path.unlink(missing_ok=True)
        lock.release()


def require_ending(path: Path, ending: str) -> None:
    if path.suffix.lower() != ending or path.is_dir():
        raise InputError(f"{path}: the output must be a file whose name ends in {ending}")


def _draft_path(path: Path) -> Path:
    """Where a file is written until it is whole. Some libraries take the format from its ending."""
    return hidden_path(path, f"draft{path.suffix}")


@contextmanager
def claimed(
    main: Path, ending: str, overwrite: bool, *, beside: Sequence[Path] = (), inputs: Iterable[object] = ()
) -> Iterator[Callable[[Path], Path]]:
    """Claim outputs that are worthless until whole, and publish them if the block ends without an error.

    This yields the function that says where to write each output. If one of those `beside` is not
    written, an earlier run's file of that name is removed, so that it cannot pass for this run's.
    """
    require_ending(main, ending)
    claim = Claim(main, beside, inputs, _draft_path)

    def remove_drafts() -> None:
        for path in claim.paths:
            _draft_path(path).unlink(missing_ok=True)

    with ExitStack() as closing:
        claim.acquire()
        closing.callback(claim.release)
        claim.check(overwrite)
        remove_drafts()
        closing.callback(remove_drafts)
        yield _draft_path
        not_written = [path for path in beside if not _draft_path(path).exists()]
        claim.publish(outdated=not_written)
