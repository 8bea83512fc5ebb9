"""Run passes one after another, each on the whole result of the one before."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import zip_longest

from cprtrack.errors import InputError
from cprtrack.passes.spool import Spool
from cprtrack.stages import Pass


@contextmanager
def revised(video: Spool, passes: Sequence[Pass]) -> Iterator[Spool]:
    """The poses after all passes. `video` stays as it is, so a pass that fails loses nothing."""
    folder = video.path.parent if video.path else None
    with ExitStack() as spools:
        for stage in passes:
            result = spools.enter_context(closing(Spool(folder=folder)))
            for new, old in zip_longest(stage.revise(video) or (), video):
                if new is None or old is None or new.frame != old.frame:
                    raise InputError(
                        f"the pass {type(stage).__name__} must give every frame once and in order; "
                        "to drop a pose, make it absent"
                    )
                result.add(new)
            video = result
        yield video
