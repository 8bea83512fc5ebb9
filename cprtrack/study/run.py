"""Track many videos, on local processes or on Dask. One video's failure spoils no other."""

import pickle
from contextlib import closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cprtrack._util.threads import cores
from cprtrack.errors import InputError
from cprtrack.models.storage import load_model
from cprtrack.results import roster
from cprtrack.study.on_dask import track_on_dask
from cprtrack.study.on_this_machine import track_locally
from cprtrack.study.outcomes import Ledger, Outcome
from cprtrack.study.tasks import PATH_COLUMNS, list_tasks, refuse_shared_clicks, with_shared_settings
from cprtrack.study.workers import usable_workers
from cprtrack.tracking.settings import lists_settings, read_settings


@lists_settings
def batch(
    videos: str | Path,
    output: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> list[Outcome]:
    """Track a folder tree or a sheet into the folder `output`, and write `batch.csv` there.

    Arguments (docs/clusters.md):
        workers: how many local processes; by default one per core.
        scheduler: the address of a Dask scheduler, to use in their place.
        progress: show a progress bar.

    A sheet's cells override the settings. Each video gets its own copy of any stage that is an object.
    Local workers import the main module, so call this under `if __name__ == "__main__":`.
    """
    listed_in = Path(videos)
    folder = Path(output).resolve()
    if listed_in.resolve() == folder / roster.TABLE:
        raise InputError(f"{videos}: the closing table would replace this sheet; rename it")
    settings = _checked(settings)
    if not scheduler:
        _require_copyable(settings)

    tasks = [with_shared_settings(task, settings) for task in list_tasks(listed_in, folder)]
    refuse_shared_clicks(tasks)
    ledger = Ledger(folder, listed_in, tasks, settings.get("overwrite", False))
    if scheduler:
        outcomes = track_on_dask(tasks, folder, scheduler)
    else:
        workers = min(workers or cores(), len(tasks))
        outcomes = track_locally(tasks, folder, usable_workers(workers))
    try:
        with closing(outcomes):
            hidden = None if progress else True  # None hides it unless the output is a terminal
            for outcome in tqdm(outcomes, total=len(tasks), unit=" videos", leave=False, disable=hidden):
                ledger.add(outcome)
    finally:
        ledger.save()
    return ledger.outcomes


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    """With paths that hold on any worker. What would fail every video is refused here, once."""
    settings = {key: value for key, value in given.items() if value is not None}
    for key in PATH_COLUMNS:
        if isinstance(settings.get(key), str | Path):
            settings[key] = Path(settings[key]).resolve()
    if isinstance(settings.get("model"), Path):
        load_model(settings["model"])
    recipe = read_settings(**settings).recipe
    for path in (recipe.drawn_on, recipe.epochs, recipe.plate_map):
        if path and not Path(path).exists():
            raise InputError(f"{path}: no such file")
    return settings


def _require_copyable(settings: dict[str, Any]) -> None:
    """Settings reach the workers through a pipe, which takes only what Python can pickle."""
    for key, value in settings.items():
        try:
            pickle.dumps(value)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(
                f"the {key} cannot be copied to the workers ({error}); define its class at the top of a "
                'module, or name it as {"use": "module:name"}'
            ) from None
