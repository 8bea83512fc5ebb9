"""Write the report of one result or many."""

import base64
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from tqdm import tqdm

from cprtrack.arenas import Shape, named_shapes
from cprtrack.errors import InputError
from cprtrack.outputs import claim, write_whole
from cprtrack.recipe import make_recipe
from cprtrack.reporting.pictures import doubtful_frame, overview
from cprtrack.results.doubts import Doubt, doubts
from cprtrack.results.measures import DEFINITIONS, Measures
from cprtrack.results.table import Results, load, results_in
from cprtrack.sources.seeking import FrameReader
from cprtrack.text import guarded

WORST_FRAMES = 8  # of one video; a batch shows half as many of each
TABLES = ("by-animal", "by-zone", "by-group")


@dataclass(frozen=True)
class Section:
    """One video's part of the page."""

    name: str
    quality: dict[str, Any]
    totals: dict[str, pd.DataFrame]
    worst: list[tuple[Doubt, bytes | None]]
    overview: bytes


def report(
    poses: str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    bin_s: float = 60.0,
    zones: Sequence[str] | None = None,
    point: str | None = None,
    px_per_cm: float | None = None,
    pipeline: str | Path | None = None,
    video: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> dict[str, pd.DataFrame]:
    """Write the page, and beside it the tables, which are also returned. `poses` are CSVs or folders.

    `zones` and `px_per_cm` override those of the recipe `pipeline`, and those the tracking run's.
    """
    page, recipe = Path(output), make_recipe(pipeline, zones=zones, px_per_cm=px_per_cm)
    claim(page, ".html", overwrite)
    for name in TABLES:
        claim(page.with_suffix(f".{name}.csv"), ".csv", overwrite)
    if not bin_s > 0:
        raise InputError(f"a time bin must be longer than 0 s, not {bin_s}")
    files = _named([poses] if isinstance(poses, str | Path) else list(poses))
    if video and len(files) > 1:
        raise InputError("--video suits one result only")
    if video and not Path(video).exists():
        raise InputError(f"{video}: no such video")
    sections, parts = [], []
    for name, file in tqdm(files.items(), unit=" videos", leave=False, disable=None if progress else True):
        results = load(file)
        measures = Measures(results, bin_s, recipe.px_per_cm or results.settings.get("px_per_cm"))
        shapes = named_shapes(recipe.zones or results.settings.get("zones", ()))
        parts.append(_tables(measures, shapes, point))
        film = Path(video) if video else results.video
        sections.append(_section(name, measures, shapes, point, film, WORST_FRAMES // min(len(files), 2)))
    tables = {
        name: pd.concat({v: p[name] for v, p in zip(files, parts, strict=True)}, names=["video"])
        for name in TABLES
    }
    tables = {
        name: table.reset_index(0).reset_index(drop=True) for name, table in tables.items() if len(table)
    }
    for name in TABLES:
        if name in tables:
            text = {column: own.map(guarded) for column, own in tables[name].items() if own.dtype.kind == "O"}
            content = tables[name].assign(**text).round(4).to_csv(index=False, lineterminator="\n")
            write_whole(page.with_suffix(f".{name}.csv"), content.encode(errors="surrogateescape"))
        else:  # or an earlier report's table would pass for this one's
            page.with_suffix(f".{name}.csv").unlink(missing_ok=True)
    written = [page.with_suffix(f".{name}.csv").name for name in tables]
    write_whole(page, _render(sections, written, bin_s).encode(errors="replace"))
    return tables


def _named(given: list[str | Path]) -> dict[str, Path]:
    """Each result under its path below the folder that holds them all."""
    files = [file for path in map(Path, given) for file in (results_in(path) if path.is_dir() else [path])]
    if not files:
        raise InputError(f"{', '.join(map(str, given))}: holds no finished pose CSV")
    root = os.path.commonpath([file.absolute().parent for file in files])
    return {file.absolute().relative_to(root).as_posix(): file for file in files}


def _tables(measures: Measures, zones: Mapping[str, Shape], point: str | None) -> dict[str, pd.DataFrame]:
    tables = measures.by_animal(), measures.by_zone(zones, point), measures.by_group()
    return dict(zip(TABLES, tables, strict=True))


def _section(
    name: str,
    measures: Measures,
    zones: Mapping[str, Shape],
    point: str | None,
    film: Path | None,
    shown: int,
) -> Section:
    results, backdrop, episodes = measures.results, None, doubts(measures.results, shown)
    worst: list[tuple[Doubt, bytes | None]] = [(doubt, None) for doubt in episodes]
    with suppress(InputError):  # the page says that the video is missing
        if film is not None:
            backdrop = (reader := FrameReader(film)).image(int(results.frames[0]))
            worst = [(doubt, doubtful_frame(reader, results, doubt)) for doubt in episodes]
    totals = {
        title: table.drop(columns=["start_s", "end_s"]).replace("", math.nan).dropna(axis=1, how="all")
        for title, table in _tables(replace(measures, bin_s=1e12), zones, point).items()
        if len(table)
    }
    quality = _quality(results) | {"has_video": backdrop is not None}
    return Section(name, quality, totals, worst, overview(measures, backdrop, zones))


def _quality(results: Results) -> dict[str, Any]:
    measured = results.has_status("tracked", "contact")
    confidence = results.array("confidence")[..., 0][measured]
    return {
        "animals": results.animals,
        "seconds": results.times_s[-1] - results.times_s[0],
        "found": 100 * measured.mean(),
        "contact": 100 * results.has_status("contact").mean(),
        "confidence": confidence.mean() if len(confidence) else 0,
        "sure": 100 * (confidence >= 0.9).sum() / max(1, len(confidence)),
        "edits": len(results.edits),
        "finished": results.record.get("finished", True),
    }


def _render(sections: list[Section], tables: list[str], bin_s: float) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    templates.filters["jpeg"] = lambda content: "data:image/jpeg;base64," + base64.b64encode(content).decode()
    templates.filters["cell"] = lambda value: (
        "" if pd.isna(value) else f"{value:.2f}" if isinstance(value, float) else value
    )
    return templates.get_template("page.html").render(
        sections=sections, tables=tables, bin_s=bin_s, definitions=DEFINITIONS, version=version("cprtrack")
    )
