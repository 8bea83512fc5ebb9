"""One result's share of a report: its tables, its quality, its pictures, and what a reader should know."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from cprtrack.analysis.doubts import Doubt, doubts
from cprtrack.analysis.measures import Measures
from cprtrack.analysis.reporting.concerns import concerns_about
from cprtrack.analysis.reporting.pictures import doubtful_frame, overview
from cprtrack.analysis.reporting.trials import REPLACED
from cprtrack.analysis.tables import WHOLE_RECORDING_S, by_animal, by_group, by_zone
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import named_shapes, split_shapes
from cprtrack.results.table import Results
from cprtrack.results.videos import is_video_of, video_was_replaced
from cprtrack.sources.seeking import FrameReader
from cprtrack.tracking.recipe import Recipe, make_recipe

MEASURE_TABLES = {"by-animal": by_animal, "by-zone": by_zone, "by-group": by_group}
HIGH_CONFIDENCE = 0.9
PIXEL_ASPECT_TOLERANCE = 1e-3  # relative; videos store the aspect as a rounded fraction
_OPTIONAL_COLUMNS = ("arena", "nearest_neighbour")  # the page shows these only where they hold something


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
class Quality:
    """A result's row in the page's first table."""

    animals: int
    seconds: float
    found_percent: float  # of all rows, those with a measured pose
    contact_percent: float
    mean_confidence: float | None  # of the measured rows; None if there are none
    high_confidence_percent: float | None  # likewise
    identity_accuracy: float | None  # the tracker's estimate, before any edit; None if it made none
    edits: int
    finished: bool


@dataclass(frozen=True)
class Section:
    px_per_cm: float | None
    zones: list[str]  # each NAME=SHAPE
    concerns: list[str]  # of its run, as whole sentences
    warnings: list[str]
    tables: dict[str, pd.DataFrame]  # by time bin, for the CSVs
    totals: dict[str, pd.DataFrame]  # over the whole recording, for the page
    quality: Quality
    has_video: bool
    worst: list[tuple[Doubt, bytes | None]]  # each with its close-up, if the video could be read
    overview: bytes


@dataclass
class _Footage:
    """What could be taken from a result's video."""

    backdrop: np.ndarray | None = None
    close_ups: dict[Doubt, bytes] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def section_of(results: Results, request: Request) -> Section:
    px_per_cm, zone_texts = _scale_and_zones(results, request)
    measures = Measures(results, px_per_cm, named_shapes(zone_texts), request.point)
    quality = _quality(results)
    episodes = doubts(results, request.doubts_shown)
    footage = _footage(results, request.video, episodes)

    warnings = []
    if not quality.finished:
        warnings.append("its run did not finish, so it covers only a part of its video")
    totals = _tables(measures, WHOLE_RECORDING_S)
    return Section(
        px_per_cm=px_per_cm,
        zones=zone_texts,
        concerns=concerns_about(results),
        warnings=warnings + footage.warnings,
        tables=_tables(measures, request.bin_s),
        totals={title: _for_the_page(table) for title, table in totals.items()},
        quality=quality,
        has_video=footage.backdrop is not None,
        worst=[(doubt, footage.close_ups.get(doubt)) for doubt in episodes],
        overview=overview(measures, footage.backdrop),
    )


def _scale_and_zones(results: Results, request: Request) -> tuple[float | None, list[str]]:
    """Those that the user asked for, or else those of the set-up, or else those of the tracking run."""
    set_up = request.set_up
    if set_up is None and "set_up" in results.record:
        set_up = results.path.parent / results.record["set_up"]
    if set_up is not None and set_up.exists():
        recipe = make_recipe(set_up)
        px_per_cm = recipe.px_per_cm
        zones = recipe.zones
    else:
        px_per_cm = results.settings.get("px_per_cm")
        zones = results.settings.get("zones", ())
    return request.recipe.px_per_cm or px_per_cm, split_shapes(request.recipe.zones or zones)


def _footage(results: Results, given_video: Path | None, episodes: list[Doubt]) -> _Footage:
    """A video that is gone or unreadable costs only the pictures."""
    footage = _Footage()
    video = given_video or results.video
    if video is None:
        if video_was_replaced(results.path, results.record):
            footage.warnings.append(REPLACED)
        return footage
    if given_video is not None and not is_video_of(results.record, given_video):
        footage.warnings.append(f"its pictures are from {video.name}, which is not the file that was tracked")

    try:
        reader = FrameReader(video)
        footage.backdrop = reader.image(int(results.frames[0]))
        footage.close_ups = {doubt: doubtful_frame(reader, results, doubt) for doubt in episodes}
        if not math.isclose(reader.pixel_aspect, results.pixel_aspect, rel_tol=PIXEL_ASPECT_TOLERANCE):
            footage.warnings.append(
                "its video's pixels have another shape than its measures assume; track it again"
            )
    except InputError as error:
        footage.warnings.append(f"its frames cannot be shown: {error}")
    return footage


def _tables(measures: Measures, bin_s: float) -> dict[str, pd.DataFrame]:
    """The tables of measures that have any rows."""
    tables = {title: tabulate(measures, bin_s) for title, tabulate in MEASURE_TABLES.items()}
    return {title: table for title, table in tables.items() if len(table)}


def _for_the_page(totals: pd.DataFrame) -> pd.DataFrame:
    hidden = ["start_s", "end_s"]
    for name in _OPTIONAL_COLUMNS:
        if name in totals:
            is_empty = totals[name].isna() | (totals[name] == "")
            if is_empty.all():
                hidden.append(name)
    return totals.drop(columns=hidden)


def _quality(results: Results) -> Quality:
    measured = results.has_status("tracked", "contact")
    mean_confidence = None
    high_confidence_percent = None
    if measured.any():
        confidences = results.column("confidence")[measured]
        mean_confidence = float(confidences.mean())
        high_confidence_percent = 100 * float(np.mean(confidences >= HIGH_CONFIDENCE))
    return Quality(
        animals=results.animals,
        seconds=results.times_s[-1] - results.times_s[0],
        found_percent=100 * measured.mean(),
        contact_percent=100 * results.has_status("contact").mean(),
        mean_confidence=mean_confidence,
        high_confidence_percent=high_confidence_percent,
        identity_accuracy=results.record.get("identity_accuracy"),
        edits=len(results.edits),
        finished=results.record.get("finished", True),
    )
