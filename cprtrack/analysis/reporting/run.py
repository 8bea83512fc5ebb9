"""Write the report of one result or many."""

import base64
import logging
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from os.path import commonpath
from pathlib import Path

import jinja2
import pandas as pd
from tqdm import tqdm

from cprtrack._util.claims import claimed
from cprtrack._util.files import relative_path, write_whole
from cprtrack._util.text import guarded
from cprtrack.analysis.measures import DEFINITIONS
from cprtrack.analysis.reporting.section import MEASURES, Request, Section, section_of
from cprtrack.analysis.reporting.trials import Trial, trials_in
from cprtrack.errors import InputError
from cprtrack.results.table import load
from cprtrack.tracking.recipe import make_recipe

WORST_FRAMES = 8  # of one video; a batch shows half as many of each
TABLES = (*MEASURES, "by-video")

log = logging.getLogger(__name__)


def report(
    poses: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    bin_s: float = 60.0,
    zones: Sequence[str] | None = None,
    point: str | None = None,
    px_per_cm: float | None = None,
    pipeline: str | Path | None = None,
    set_up: Path | None = None,
    video: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> dict[str, pd.DataFrame]:
    """Write the page, and beside it the tables, which are also returned. `poses` are CSVs or folders.

    `zones` and `px_per_cm` override those of the recipe `pipeline`, and those the tracking run's.
    The recipe `set_up` takes the place of the tracking run's, even where it has no zones or no scale.
    """
    page = Path(output)
    recipe = make_recipe(pipeline, zones=zones, px_per_cm=px_per_cm)
    if not bin_s > 0:
        raise InputError(f"a time bin must be longer than 0 s, not {bin_s}")
    given = [Path(poses)] if isinstance(poses, str | Path) else [Path(path) for path in poses]
    trials = _trials(given)
    counted = [trial.path for trial in trials if not trial.left_out]
    if video and len(counted) > 1:
        raise InputError("--video suits one result only")
    if video and not Path(video).exists():
        raise InputError(f"{video}: no such video")
    request = Request(
        bin_s=bin_s,
        recipe=recipe,
        point=point,
        video=Path(video) if video else None,
        set_up=set_up,
        doubts_shown=WORST_FRAMES // min(len(counted), 2),
    )
    # A trial's name is its path below the folder that holds all that are counted.
    root = Path(commonpath([path.parent for path in counted]))
    left_out = {relative_path(trial.path, root): trial.left_out for trial in trials if trial.left_out}
    files = {name: page.with_suffix(f".{name}.csv") for name in TABLES}
    with claimed(page, ".html", overwrite, beside=list(files.values()), inputs=counted) as staged:
        sections = {
            path.relative_to(root).as_posix(): section_of(load(path), request)
            for path in tqdm(counted, unit=" videos", leave=False, disable=None if progress else True)
        }
        warnings = _warnings(sections, left_out)
        # Arrow's strings, which pandas prefers, cannot hold a file name that is not UTF-8.
        with pd.option_context("mode.string_storage", "python"):
            tables = _joined(sections) | {"by-video": _table_of_trials(sections, left_out)}
            for name, table in tables.items():
                write_whole(staged(files[name]), _as_csv(table))
        content = _page_template().render(
            sections=sections,
            warnings=warnings,
            tables=[files[name].name for name in tables],
            bin_s=bin_s,
            definitions=DEFINITIONS,
            version=version("cprtrack"),
        )
        write_whole(staged(page), content.encode(errors="replace"))
    for warning in warnings:
        log.warning(warning)
    return tables


def _trials(given: list[Path]) -> list[Trial]:
    """A CSV that is given by its name always counts."""
    by_path: dict[Path, Trial] = {}
    for folder in filter(Path.is_dir, given):
        by_path |= {trial.path: trial for trial in trials_in(folder.resolve())}
    for file in given:
        if not file.is_dir():
            path = file.parent.resolve() / file.name
            by_path[path] = Trial(path)
    trials = list(by_path.values())
    if all(trial.left_out for trial in trials):
        cause = f" ({trials[0].path.name}: {trials[0].left_out})" if trials else ""
        raise InputError(f"{', '.join(map(str, given))}: holds no finished pose CSV that counts{cause}")
    return trials


def _warnings(sections: dict[str, Section], left_out: dict[str, str]) -> list[str]:
    warnings = [f"Not counted: {name}: {reason}." for name, reason in left_out.items()]
    warnings += [f"{name}: {warning}." for name, own in sections.items() for warning in own.warnings]
    if len({section.px_per_cm for section in sections.values()}) > 1:
        warnings.append("The trials have different scales. If they should have one, give --px-per-cm.")
    if len({frozenset(section.zones) for section in sections.values()}) > 1:
        warnings.append("The trials have different zones. If they should have the same, give --zone.")
    return warnings


def _joined(sections: dict[str, Section]) -> dict[str, pd.DataFrame]:
    """Each table of measures, with the rows of all trials."""
    tables = {}
    for title in MEASURES:
        if parts := {name: own.tables[title] for name, own in sections.items() if title in own.tables}:
            tables[title] = pd.concat(parts, names=["video"]).reset_index(0).reset_index(drop=True)
    return tables


def _table_of_trials(sections: dict[str, Section], left_out: dict[str, str]) -> pd.DataFrame:
    rows = [
        (name, True, own.px_per_cm, "; ".join(own.zones), "; ".join(own.warnings))
        for name, own in sections.items()
    ]
    rows += [(name, False, None, "", reason) for name, reason in left_out.items()]
    return pd.DataFrame(rows, columns=["video", "counted", "px_per_cm", "zones", "note"]).astype(
        {"px_per_cm": float}
    )


def _as_csv(table: pd.DataFrame) -> bytes:
    text = {name: column.map(guarded) for name, column in table.items() if column.dtype.kind == "O"}
    content = table.assign(**text).round(4).to_csv(index=False, lineterminator="\n")
    return content.encode(errors="surrogateescape")


def _page_template() -> jinja2.Template:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    templates.filters["jpeg"] = lambda content: "data:image/jpeg;base64," + base64.b64encode(content).decode()
    templates.filters["cell"] = lambda value: (
        "" if pd.isna(value) else f"{value:.2f}" if isinstance(value, float) else value
    )
    return templates.get_template("page.html")
