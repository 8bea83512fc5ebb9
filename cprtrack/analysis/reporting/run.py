"""Write the report of one result or many."""

import logging
from collections.abc import Iterable, Sequence
from os.path import commonpath
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from cprtrack._util.claims import claimed
from cprtrack._util.files import relative_path, write_whole
from cprtrack._util.text import guarded
from cprtrack.analysis.reporting.page import render_page
from cprtrack.analysis.reporting.section import MEASURE_TABLES, Request, Section, section_of
from cprtrack.analysis.reporting.trials import Trial, trials_in
from cprtrack.errors import InputError
from cprtrack.results.table import load
from cprtrack.tracking.recipe import make_recipe

DEFAULT_BIN_S = 60.0
DOUBTS_SHOWN_OF_ONE_RESULT = 8
DOUBTS_SHOWN_OF_EACH_OF_MANY = 4
CSV_DECIMALS = 4
TABLES = (*MEASURE_TABLES, "by-video")

log = logging.getLogger(__name__)


def report(
    poses: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    bin_s: float = DEFAULT_BIN_S,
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
    trials = _trials(poses)
    counted = [trial.path for trial in trials if not trial.left_out]
    request = Request(
        bin_s=bin_s,
        recipe=recipe,
        point=point,
        video=_checked_video(video, len(counted)),
        set_up=set_up,
        doubts_shown=DOUBTS_SHOWN_OF_ONE_RESULT if len(counted) == 1 else DOUBTS_SHOWN_OF_EACH_OF_MANY,
    )
    # A trial's name is its path below the folder that holds all that are counted.
    root = Path(commonpath([path.parent for path in counted]))
    left_out = {relative_path(trial.path, root): trial.left_out for trial in trials if trial.left_out}

    files = {title: page.with_suffix(f".{title}.csv") for title in TABLES}
    with claimed(page, ".html", overwrite, beside=list(files.values()), inputs=counted) as staged:
        sections = _sections(counted, root, request, progress)
        warnings = _warnings(sections, left_out)
        # Arrow's strings, which pandas prefers, cannot hold a file name that is not UTF-8.
        with pd.option_context("mode.string_storage", "python"):
            tables = _tables_of_measures(sections)
            tables["by-video"] = _table_of_trials(sections, left_out)
            for title, table in tables.items():
                write_whole(staged(files[title]), _as_csv(table))
        table_files = [files[title].name for title in tables]
        content = render_page(sections, warnings=warnings, table_files=table_files, bin_s=bin_s)
        write_whole(staged(page), content)
    for warning in warnings:
        log.warning(warning)
    return tables


def _trials(poses: str | Path | Iterable[str | Path]) -> list[Trial]:
    """The trials of the given folders and CSVs. A CSV that is given by its name always counts."""
    if isinstance(poses, str | Path):
        poses = [poses]
    given = [Path(path) for path in poses]
    folders = [path for path in given if path.is_dir()]
    files = [path for path in given if not path.is_dir()]

    by_path: dict[Path, Trial] = {}
    for folder in folders:
        for trial in trials_in(folder.resolve()):
            by_path[trial.path] = trial
    for file in files:
        path = file.parent.resolve() / file.name
        by_path[path] = Trial(path)

    trials = list(by_path.values())
    if all(trial.left_out for trial in trials):
        cause = f" ({trials[0].path.name}: {trials[0].left_out})" if trials else ""
        raise InputError(f"{', '.join(map(str, given))}: holds no finished pose CSV that counts{cause}")
    return trials


def _checked_video(video: str | Path | None, result_count: int) -> Path | None:
    if not video:
        return None
    if result_count > 1:
        raise InputError("--video suits one result only")
    if not Path(video).exists():
        raise InputError(f"{video}: no such video")
    return Path(video)


def _sections(paths: list[Path], root: Path, request: Request, progress: bool) -> dict[str, Section]:
    """Each result's section, by the name of its trial."""
    hide_bar = None if progress else True  # with None, tqdm shows the bar only on a terminal
    sections = {}
    for path in tqdm(paths, unit=" videos", leave=False, disable=hide_bar):
        name = path.relative_to(root).as_posix()
        sections[name] = section_of(load(path), request)
    return sections


def _warnings(sections: dict[str, Section], left_out: dict[str, str]) -> list[str]:
    warnings = [f"Not counted: {name}: {reason}." for name, reason in left_out.items()]
    for name, section in sections.items():
        if section.concerns:
            warnings.append(f"{name}: {' '.join(section.concerns)}")
        warnings += [f"{name}: {warning}." for warning in section.warnings]

    scales = {section.px_per_cm for section in sections.values()}
    if len(scales) > 1:
        warnings.append("The trials have different scales. If they should have one, give --px-per-cm.")
    sets_of_zones = {frozenset(section.zones) for section in sections.values()}
    if len(sets_of_zones) > 1:
        warnings.append("The trials have different zones. If they should have the same, give --zone.")
    return warnings


def _tables_of_measures(sections: dict[str, Section]) -> dict[str, pd.DataFrame]:
    """Each table with the rows of all trials, and the trial's name in a first column."""
    tables = {}
    for title in MEASURE_TABLES:
        parts = {name: section.tables[title] for name, section in sections.items() if title in section.tables}
        if parts:
            joined = pd.concat(parts, names=["video"])
            tables[title] = joined.reset_index(level="video").reset_index(drop=True)
    return tables


def _table_of_trials(sections: dict[str, Section], left_out: dict[str, str]) -> pd.DataFrame:
    rows = []
    for name, section in sections.items():
        row = {
            "video": name,
            "counted": True,
            "px_per_cm": section.px_per_cm,
            "zones": "; ".join(section.zones),
            "note": "; ".join(section.warnings),
            "concerns": " ".join(section.concerns),
        }
        rows.append(row)
    for name, reason in left_out.items():
        rows.append(
            {"video": name, "counted": False, "px_per_cm": None, "zones": "", "note": reason, "concerns": ""}
        )
    return pd.DataFrame(rows).astype({"px_per_cm": float})


def _as_csv(table: pd.DataFrame) -> bytes:
    """Text is guarded, so that a spreadsheet does not run a name as a formula."""
    text_columns = {name: column.map(guarded) for name, column in table.items() if column.dtype.kind == "O"}
    table = table.assign(**text_columns).round(CSV_DECIMALS)
    return table.to_csv(index=False, lineterminator="\n").encode(errors="surrogateescape")
