"""What the user asked of a report, and how that combines with the settings of each result."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from cprtrack.analysis.reporting.sheets import SheetRow
from cprtrack.errors import InputError
from cprtrack.imaging.moves import NO_MOVE
from cprtrack.results.files import set_up_of
from cprtrack.results.table import Results
from cprtrack.sources.fingerprint import fingerprint_of
from cprtrack.sources.seeking import open_for_pictures
from cprtrack.stages import Source
from cprtrack.tracking.fitting import CameraFit, fit_to
from cprtrack.tracking.layout import ARENA_KEYS, Layout, keys_that_follow, needs_camera_fit
from cprtrack.tracking.measuring import MEASURING_KEYS, Measuring
from cprtrack.tracking.recipe import Recipe, given_settings, recipe_of

REPORT_KEYS = (*(key for key in MEASURING_KEYS if key != "own_keys"), "start_s", "arena")
_NOTHING_TO_MEASURE = {
    key: value for key, value in msgspec.to_builtins(Measuring()).items() if key in REPORT_KEYS
}
_TRACKED_KEYS = (*MEASURING_KEYS, *ARENA_KEYS, "holes", "start_s", "species")


class FitError(InputError):
    """The shapes cannot be placed on one trial's video. The other trials can still be reported."""


@dataclass(frozen=True)
class Request:
    options: dict[str, Any] = field(default_factory=dict)  # these override everything
    from_recipe: dict[str, Any] = field(default_factory=dict)  # these, all but a trial's own settings
    video: Path | None = None
    from_row: dict[str, Any] | None = None  # the settings of the trial's row, if no batch has passed them on

    @classmethod
    def of(cls, pipeline: str | Path | None, options: dict[str, Any], video: Path | None = None) -> Request:
        options = given_settings(**options)
        for key in options:
            if key not in REPORT_KEYS:
                raise InputError(f"a report has no setting {key!r}; see docs/studies.md")
        recipe_of(options)
        return cls(options, _to_measure(pipeline), video)

    def with_row(self, row: SheetRow) -> Request:
        return replace(self, from_row=row.settings)

    def layout_of(self, results: Results, video: Path | None) -> tuple[Layout, CameraFit | None]:
        """The settings that hold for this result, placed in its video; and the fit that placed them."""
        tracked = _as_tracked(results)
        asked = self._asked_of(results, tracked)
        recipe = recipe_of(msgspec.to_builtins(tracked) | asked, str(results.path))
        _require_named_zones(recipe)

        tracked_fit = msgspec.convert(results.record.get("camera_fit"), CameraFit | None)
        moves = dict.fromkeys(keys_that_follow(tracked), tracked_fit.move) if tracked_fit else {}
        moving_keys = set(asked)
        if tracked_fit is None:  # then `drawn_on` also tells of the run's zones and scale
            moving_keys |= set(keys_that_follow(tracked)) & set(MEASURING_KEYS)
        own_keys = tuple(key for key in self.from_row or () if key not in self.options)
        with_own_keys = structs.replace(recipe, own_keys=own_keys)
        fit = None if "drawn_on" in asked else tracked_fit
        if asked.get("drawn_on") and needs_camera_fit(with_own_keys):
            fit = _fit(Path(asked["drawn_on"]), tracked_fit, results, video)
        for key in moving_keys:
            moves[key] = fit.move if fit and with_own_keys.follows_camera(key) else NO_MOVE
        return Layout(recipe, moves, results.found_wells, results.record.get("well_share", 1.0)), fit

    def _asked_of(self, results: Results, tracked: Recipe) -> dict[str, Any]:
        set_up = set_up_of(results.path, results.record)
        asked: dict[str, Any] = {}
        tracked_own_keys = tracked.own_keys
        if set_up is not None and set_up.exists():
            asked = _NOTHING_TO_MEASURE | {"start_s": tracked.tracks_from_s} | _to_measure(set_up)
            if self.from_row is not None:  # the row now says what is the video's own
                tracked_own_keys = ()
        asked |= self.from_recipe
        asked = {key: value for key, value in asked.items() if key not in tracked_own_keys}
        asked |= _for_report(self.from_row or {})
        if tracked.arena:  # a recipe's arena is for tracking, and serves only a run that had none
            asked.pop("arena", None)
        asked |= self.options
        if tracked.wells or tracked.regions:
            asked.pop("arena", None)
        return asked


def source_of(results: Results, video: Path) -> Source:
    """The part of the video that was tracked."""
    start_s = float(results.times_s[0])
    end_s = results.settings.get("end_s") or float("inf")
    return open_for_pictures(video, results.settings.get("fps"), (start_s, end_s))


def _to_measure(recipe: str | Path | None) -> dict[str, Any]:
    return _for_report(given_settings(recipe))


def _for_report(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that a report takes. A start in seconds only says what to track."""
    fields = {key: value for key, value in settings.items() if key in REPORT_KEYS}
    if str(fields.get("start_s")).lower() != "auto":
        fields.pop("start_s", None)
    return fields


def _as_tracked(results: Results) -> Recipe:
    fields = {key: value for key, value in results.settings.items() if key in _TRACKED_KEYS}
    for key, relative in results.record.get("tables_from_here", {}).items():
        if (results.path.parent / relative).exists():
            fields[key] = results.path.parent / relative
    if results.body.bends:  # a given model has its own species, whatever the settings say
        fields["species"] = "fish"
    return recipe_of(fields, f"the record of {results.path}")


def _require_named_zones(recipe: Recipe) -> None:
    names = recipe.zone_names()
    for name in (recipe.until_zone, *recipe.alternation, *recipe.zone_points):
        if name is not None and name not in names:
            known = f"there are {', '.join(names)}" if names else "there are none"
            raise InputError(f"the settings name the zone {name!r}, but {known}; give --zone {name}=SHAPE")


def _fit(drawn_on: Path, known: CameraFit | None, results: Results, video: Path | None) -> CameraFit:
    if not drawn_on.exists():
        raise InputError(f"{drawn_on}: no such video")
    if known is not None and known.fingerprint == fingerprint_of(drawn_on):
        return known
    if video is None:
        raise FitError(f"its video is gone, so the shapes of {drawn_on.name} cannot be fitted to it")
    try:
        return fit_to(drawn_on, source_of(results, video), video.name)
    except InputError as error:
        raise FitError(str(error)) from None
