"""One result's share of a report: its tables, its quality, its pictures, and what a reader should know."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cprtrack.analysis.doubts import Doubt, doubts
from cprtrack.analysis.measures import Measures
from cprtrack.analysis.reporting.pictures import doubtful_frame, overview
from cprtrack.analysis.reporting.trials import REPLACED
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Shape, named_shapes, split_shapes
from cprtrack.results.table import Results
from cprtrack.results.videos import is_video_of, video_was_replaced
from cprtrack.sources.seeking import FrameReader
from cprtrack.tracking.recipe import Recipe, make_recipe

MEASURES = ("by-animal", "by-zone", "by-group")
ONE_BIN_S = 1e12  # longer than any recording
_IF_ANY = ("arena", "nearest_neighbour")  # columns that the page shows only where they hold something


@dataclass(frozen=True)
class Request:
    """What the user asked of every result."""

    bin_s: float
    recipe: Recipe  # its zones and scale, where it has any, come before the result's own
    point: str | None
    video: Path | None
    set_up: Path | None  # a recipe that stands for the result's own zones and scale
    doubts_shown: int


@dataclass(frozen=True)
class Section:
    px_per_cm: float | None
    zones: list[str]  # each NAME=SHAPE
    warnings: list[str]
    tables: dict[str, pd.DataFrame]
    totals: dict[str, pd.DataFrame]
    quality: dict[str, Any]
    worst: list[tuple[Doubt, bytes | None]]
    overview: bytes


def section_of(results: Results, request: Request) -> Section:
    px_per_cm, zone_texts = _scale_and_zones(results, request)
    zones = named_shapes(zone_texts)
    measures = Measures(results, request.bin_s, px_per_cm)
    warnings = []
    if not results.record.get("finished", True):
        warnings.append("its run did not finish, so it covers only a part of its video")

    episodes = doubts(results, request.doubts_shown)
    worst: list[tuple[Doubt, bytes | None]] = [(doubt, None) for doubt in episodes]
    backdrop = None
    video = request.video or results.video
    if video is None and video_was_replaced(results.path, results.record):
        warnings.append(REPLACED)
    if request.video is not None and not is_video_of(results.record, request.video):
        warnings.append(f"its pictures are from {request.video.name}, which is not the file that was tracked")
    if video is not None:
        try:
            reader = FrameReader(video)
            backdrop = reader.image(int(results.frames[0]))
            worst = [(doubt, doubtful_frame(reader, results, doubt)) for doubt in episodes]
            if not math.isclose(reader.pixel_aspect, results.pixel_aspect, rel_tol=1e-3):
                warnings.append(
                    "its video's pixels have another shape than its measures assume; track it again"
                )
        except InputError as error:
            warnings.append(f"its frames cannot be shown: {error}")

    totals = _tables(replace(measures, bin_s=ONE_BIN_S), zones, request.point)
    return Section(
        px_per_cm=px_per_cm,
        zones=zone_texts,
        warnings=warnings,
        tables=_tables(measures, zones, request.point),
        totals={title: _for_the_page(table) for title, table in totals.items()},
        quality=_quality(results) | {"has_video": backdrop is not None},
        worst=worst,
        overview=overview(measures, backdrop, zones),
    )


def _scale_and_zones(results: Results, request: Request) -> tuple[float | None, list[str]]:
    own = results.settings
    set_up = request.set_up
    if set_up is None and "set_up" in results.record:
        set_up = results.path.parent / results.record["set_up"]
    if set_up is not None and set_up.exists():
        recipe = make_recipe(set_up)
        own = {"px_per_cm": recipe.px_per_cm, "zones": recipe.zones}
    px_per_cm = request.recipe.px_per_cm or own.get("px_per_cm")
    return px_per_cm, split_shapes(request.recipe.zones or own.get("zones", ()))


def _tables(measures: Measures, zones: dict[str, Shape], point: str | None) -> dict[str, pd.DataFrame]:
    """Those that have rows."""
    tables = measures.by_animal(), measures.by_zone(zones, point), measures.by_group()
    return {name: table for name, table in zip(MEASURES, tables, strict=True) if len(table)}


def _for_the_page(totals: pd.DataFrame) -> pd.DataFrame:
    empty = [
        name for name in _IF_ANY if name in totals and (totals[name].isna() | (totals[name] == "")).all()
    ]
    return totals.drop(columns=["start_s", "end_s", *empty])


def _quality(results: Results) -> dict[str, Any]:
    measured = results.has_status("tracked", "contact")
    confidence = results.array("confidence")[..., 0][measured]
    return {
        "animals": results.animals,
        "seconds": results.times_s[-1] - results.times_s[0],
        "found": 100 * measured.mean(),
        "contact": 100 * results.has_status("contact").mean(),
        "confidence": confidence.mean() if len(confidence) else None,
        "sure": 100 * np.mean(confidence >= 0.9) if len(confidence) else None,
        "edits": len(results.edits),
        "finished": results.record.get("finished", True),
    }
