"""Reserve a run's output files before its work starts, and publish them all together or not at all."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cprtrack._util.files import hidden_path, write_whole
from cprtrack.errors import InputError

_REPLACED = "replaced"  # the ending under which an old file waits until its successor is in place


class Claim:
    """The right to write `main` and the files `beside` it, which lie in the same folder.

    A run writes each file under the name that `staged` gives, and `publish` then gives them their own.
    `inputs` are what the run reads; those of them that are paths are never replaced.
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
        for path in (*self.paths, *map(self.staged, self.paths)):
            if self.is_input(path):
                raise InputError(f"{path}: this run reads it, and would replace it; choose another output")
        self.main.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as locks:
            for path in self.paths:
                locks.enter_context(locked(path))
            _settle(self.main)
            self._locks = locks.pop_all()

    def release(self) -> None:
        if self._locks is not None:
            self._locks.close()
        self._locks = None

    def is_input(self, path: Path) -> bool:
        # os.path takes any text, such as a URL that is too long for a file name.
        files = filter(os.path.exists, self._inputs)
        return path.exists() and any(map(path.samefile, files))

    def check(self, overwrite: bool, own: Sequence[Path] = ()) -> None:
        """Refuse files that exist, but for the run's `own`, and files that could not be replaced."""
        for path in filter(Path.exists, self.paths):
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
        """Give the staged files their names, and remove the `outdated` ones.

        The main file is replaced last, in one step. Until then every change can be undone, and a
        journal lists the changes, so that the next run can undo those of a run that was killed.
        """
        made = [path for path in self.beside if self.staged(path).exists()]
        old = [path for path in (*made, *outdated) if path.exists()]
        renames = [(path, hidden_path(path, _REPLACED)) for path in old]
        renames += [(self.staged(path), path) for path in (*made, self.main)]
        names = [(source.name, target.name) for source, target in renames]
        write_whole(_journal(self.main), json.dumps(names).encode())
        try:
            for source, target in renames:
                try:
                    source.replace(target)
                except OSError as error:
                    blocked = source if source in old else target
                    cause = f"{blocked} cannot be replaced: {error.strerror}; is it open in another program?"
                    raise OSError(cause) from error
        finally:
            _settle(self.main)


def _journal(main: Path) -> Path:
    return hidden_path(main, "publishing")


def is_half_published(main: Path) -> bool:
    """Whether the files beside `main` may belong to two runs."""
    return _journal(main).exists()


def _settle(main: Path) -> None:
    """End a publication: drop the old files if the main one was replaced, and otherwise put all back."""
    if not is_half_published(main):
        return
    names = json.loads(_journal(main).read_bytes())
    *renames, (staged_main, _) = [
        (main.with_name(source), main.with_name(target)) for source, target in names
    ]
    succeeded = not staged_main.exists()
    for source, target in reversed(renames):
        if succeeded and target == hidden_path(source, _REPLACED):
            target.unlink(missing_ok=True)
        elif not succeeded and target.exists() and not source.exists():
            target.replace(source)
    _journal(main).unlink()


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
    """It keeps its ending, from which some libraries take the format."""
    return hidden_path(path, f"draft{path.suffix}")


@contextmanager
def claimed(
    main: Path, ending: str, overwrite: bool, *, beside: Sequence[Path] = (), inputs: Iterable[object] = ()
) -> Iterator[Callable[[Path], Path]]:
    """For outputs that are worthless until whole. This yields the function that says where to write each.

    When the block ends well they are published. One that was not written is then removed, so that an
    earlier run's file cannot pass for this one's.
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
        claim.publish(outdated=[path for path in beside if not _draft_path(path).exists()])
