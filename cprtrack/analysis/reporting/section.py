"""One result's share of a report: its tables, its quality, its pictures, and what a reader should know."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cprtrack.analysis.doubts import Doubt, doubts
from cprtrack.analysis.epochs import read_epochs
from cprtrack.analysis.measures.track import tracks_of
from cprtrack.analysis.measures.trial import Measures, measure_trial
from cprtrack.analysis.measures.zones import keypoints_needed
from cprtrack.analysis.plate_maps import read_plate_map
from cprtrack.analysis.reporting.concerns import concerns_of_trials
from cprtrack.analysis.reporting.footage import close_ups, footage_of
from cprtrack.analysis.reporting.occupancy import Occupancy, occupancy_of
from cprtrack.analysis.reporting.pictures import overview
from cprtrack.analysis.reporting.placed_zones import PlacedZones
from cprtrack.analysis.reporting.quality import Quality, doubts_about, grades_of, quality_of
from cprtrack.analysis.reporting.request import Request
from cprtrack.analysis.reporting.zone_sheet import zone_tile
from cprtrack.analysis.tables import MAX_ROWS, ArenaTables
from cprtrack.errors import InputError
from cprtrack.results.events import read_events
from cprtrack.results.table import Results
from cprtrack.tracking.measuring import ZONE_KEYS
from cprtrack.tracking.recipe import Recipe

MEASURE_TABLES = {
    "by-trial": ArenaTables.by_trial,
    "by-animal": ArenaTables.by_animal,
    "by-zone": ArenaTables.by_zone,
    "by-group": ArenaTables.by_group,
    "by-epoch": ArenaTables.by_epoch,
    "by-frame": ArenaTables.by_frame,
    "visits": ArenaTables.visits,
    "bouts": ArenaTables.bouts,
}


@dataclass(frozen=True)
class Details:
    """These take a while to draw, so a large study has them only for some trials."""

    worst: list[tuple[Doubt, bytes | None]]  # each with its close-up, if the video could be read
    overview: bytes


@dataclass
class Section:
    recipe: Recipe
    px_per_cm: float | None
    quality: Quality
    grades: dict[str, str]  # by arena
    concerns: list[str]  # of its run, as whole sentences
    warnings: list[str]
    unmet_needs: list[str]  # sentences on what the settings lack, which all trials may share
    tables: dict[str, pd.DataFrame]
    wells: dict[str, dict[str, str]]  # by arena, its cells of the plate map
    empty_arenas: set[str]  # by that map
    occupancy: dict[str, Occupancy]  # by arena
    has_video: bool
    tile: np.ndarray | None  # for the picture of the zones on every video
    details: Details | None = None

    @property
    def unit(self) -> str:
        return _unit(self.px_per_cm)

    @property
    def zones(self) -> list[str]:
        return [text for key in ZONE_KEYS for text in getattr(self.recipe, key)]

    @property
    def is_doubtful(self) -> bool:
        return bool(self.concerns or self.warnings)


def section_of(results: Results, request: Request, doubts_shown: int = 0, for_page: bool = False) -> Section:
    """With no `doubts_shown`, it has no details. Unless it is `for_page`, it has no pictures."""
    footage = footage_of(results, request.video)
    layout, fit = request.layout_of(results, footage.video)
    recipe = layout.recipe
    size = results.record.get("size") if footage.backdrop is None else footage.backdrop.shape[::-1]
    zones = PlacedZones(layout, results.arenas, size)
    wells, empty_arenas = _plate_map_of(recipe, results)

    # Without a scale, lengths are in the pixels of the video on which the shapes were drawn.
    px_per_unit = layout.px_per_cm or (fit.move.zoom if fit else 1)
    events = read_events(results.path)
    trials = {
        track.arena: measure_trial(track, recipe, zones.by_arena[track.arena], events, px_per_unit)
        for track in tracks_of(results, events, keypoints_needed(recipe))
    }
    begun = [trial for trial in trials.values() if trial is not None]
    tables, unmet_needs = _tables(results, trials, recipe)

    details = None
    if doubts_shown:
        episodes = doubts(results, doubts_shown)
        worst = list(zip(episodes, close_ups(results, footage, episodes), strict=True))
        picture = overview(results, begun, zones.borders, footage.backdrop, _unit(layout.px_per_cm))
        details = Details(worst, picture)

    tile = None
    if for_page and footage.backdrop is not None:
        tile = zone_tile(footage.backdrop, zones.borders, layout, begun)

    concerns = concerns_of_trials(results, recipe, [t for t in begun if t.track.arena not in empty_arenas])
    warnings = zones.warnings + footage.warnings
    if not results.record.get("finished", True):
        warnings.append("its run did not finish, so it covers only a part of its video")
    with_animals = {arena: trial for arena, trial in trials.items() if arena not in empty_arenas}
    return Section(
        recipe=recipe,
        px_per_cm=layout.px_per_cm,
        quality=quality_of(results, begun),
        grades=grades_of(trials, concerns, warnings),
        concerns=concerns,
        warnings=warnings + doubts_about(with_animals),
        unmet_needs=zones.unmet_needs + unmet_needs,
        tables=tables,
        wells=wells,
        empty_arenas=empty_arenas,
        occupancy={
            trial.track.arena: occupancy
            for trial in begun
            if for_page
            and (occupancy := occupancy_of(trial, zones.by_arena[trial.track.arena], layout, fit, size))
        },
        has_video=footage.backdrop is not None,
        tile=tile,
        details=details,
    )


def _unit(px_per_cm: float | None) -> str:
    return "cm" if px_per_cm else "px"


def _plate_map_of(recipe: Recipe, results: Results) -> tuple[dict[str, dict[str, str]], set[str]]:
    if recipe.plate_map is None:
        return {}, set()
    plate_map = read_plate_map(Path(recipe.plate_map))
    plate_map.require_only(results.arenas, results.path.name)
    cells = {arena: plate_map.cells_of(arena) for arena in results.arenas}
    return cells, set(filter(plate_map.is_empty, results.arenas))


def _tables(
    results: Results, trials: dict[str, Measures | None], recipe: Recipe
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Those that have any rows, and their unmet needs. A trial that never began has an empty row."""
    unmet_needs = []
    epochs = read_epochs(Path(recipe.epochs)) if recipe.epochs else []
    arena_of_animal = np.array(results.arenas)
    parts: dict[str, list[pd.DataFrame]] = {title: [] for title in MEASURE_TABLES}
    for arena, trial in trials.items():
        if trial is None:
            animals = np.flatnonzero(arena_of_animal == arena)
            parts["by-trial"].append(pd.DataFrame({"arena": arena, "animal": animals}))
            continue
        tables = ArenaTables(trial, recipe, epochs)
        if tables.bin_count * results.animals > MAX_ROWS:
            raise InputError(
                f"bins of {recipe.bin_s:g} s give more than {MAX_ROWS:,} rows; choose longer ones"
            )
        for title, tabulate in MEASURE_TABLES.items():
            if len(table := tabulate(tables)):
                parts[title].append(table)
        unmet_needs = tables.unmet_needs
    joined = {title: pd.concat(tables, ignore_index=True) for title, tables in parts.items() if tables}
    return joined, unmet_needs
