"""Make a change to the set-up or the sheet as one step: it is made whole or not at all, and can be undone."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from cprtrack._util.files import write_whole
from cprtrack.errors import InputError
from cprtrack.study.sheet import Cell
from cprtrack.webapp.project import RECIPE_FILE, Project

MAX_STEPS = 500  # that can be undone

type _Contents = dict[Path | Cell, bytes | None]  # None for a file that is missing, or an empty cell


class ReverseRequest(Struct):
    step: str


@dataclass
class Step:
    name: str = field(default_factory=secrets.token_hex)  # by which the page asks to reverse it
    before: _Contents = field(default_factory=dict)  # of what it changed
    after: _Contents = field(default_factory=dict)


_steps: dict[str, Step] = {}  # the oldest first


@contextmanager
def one_step(project: Project, *other_files: Path) -> Iterator[Step]:
    """The block may change the recipe, the sheet's cells and these files."""
    files = [project.app_path(RECIPE_FILE), *other_files]
    with project.locked():
        step = Step()
        before = _contents(project, files)
        try:
            yield step
        except Exception:
            _put(project, _differing(before, _contents(project, files)))
            raise
        after = _contents(project, files)
        step.before = _differing(before, after)
        step.after = _differing(after, before)
        _steps[step.name] = step
        if len(_steps) > MAX_STEPS:
            del _steps[next(iter(_steps))]


def reverse(project: Project, request: ReverseRequest) -> None:
    """Undo a step, or redo one that was undone."""
    with project.locked():
        step = _steps.get(request.step)
        if step is None:
            raise InputError("that change is too old to be undone")
        now = _contents(project, [place for place in step.after if isinstance(place, Path)])
        if any(now.get(place) != content for place, content in step.after.items()):
            raise InputError("that has been changed again since, so it is left as it is now")
        _put(project, step.before)
        step.before, step.after = step.after, step.before


def _contents(project: Project, files: list[Path]) -> _Contents:
    contents: _Contents = {place: text.encode() for place, text in project.sheet().cells().items()}
    contents.update({file: file.read_bytes() for file in files if file.exists()})
    return contents


def _differing(contents: _Contents, others: _Contents) -> _Contents:
    places = contents | others
    return {place: contents.get(place) for place in places if contents.get(place) != others.get(place)}


def _put(project: Project, contents: _Contents) -> None:
    sheet = project.sheet()
    for place, content in contents.items():
        if isinstance(place, Cell):
            sheet.set(place, (content or b"").decode())
        elif content is None:
            place.unlink(missing_ok=True)
        else:
            write_whole(place, content)
    if any(isinstance(place, Cell) for place in contents):
        sheet.save()
