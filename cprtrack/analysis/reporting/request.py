"""What the user asked of a report, and how that combines with the settings of each result."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from cprtrack.errors import InputError
from cprtrack.imaging.moves import NO_MOVE
from cprtrack.results.table import Results
from cprtrack.sources.fingerprint import fingerprint_of
from cprtrack.sources.seeking import open_for_pictures
from cprtrack.stages import Source
from cprtrack.tracking.fitting import CameraFit, fit_to
from cprtrack.tracking.layout import ARENA_KEYS, Layout, keys_that_follow
from cprtrack.tracking.measuring import MEASURING_KEYS
from cprtrack.tracking.recipe import Recipe, given_settings, recipe_of

REPORT_KEYS = (*(key for key in MEASURING_KEYS if key != "own_keys"), "start_s", "arena")
_TRACKED_KEYS = (*MEASURING_KEYS, *ARENA_KEYS, "holes", "start_s", "species")


class FitError(InputError):
    """The shapes cannot be placed on one trial's video. The other trials can still be reported."""


@dataclass(frozen=True)
class Request:
    options: dict[str, Any] = field(default_factory=dict)  # these override everything
    from_recipe: dict[str, Any] = field(default_factory=dict)  # these, all but a trial's own settings
    set_up: Path | None = None  # a recipe that stands for what the run was told to measure
    video: Path | None = None

    @classmethod
    def of(cls, pipeline: str | Path | None, options: dict[str, Any], **others: Path | None) -> Request:
        options = given_settings(**options)
        for key in options:
            if key not in REPORT_KEYS:
                raise InputError(f"a report has no setting {key!r}; see docs/studies.md")
        recipe_of(options)
        return cls(options, _to_measure(pipeline), **others)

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
        fit = tracked_fit
        if asked.get("drawn_on"):
            fit = _fit(Path(asked["drawn_on"]), tracked_fit, results, video)
        moves |= dict.fromkeys(moving_keys, fit.move if fit else NO_MOVE)
        return Layout(recipe, moves, results.found_wells, results.record.get("well_share", 1.0)), fit

    def _asked_of(self, results: Results, tracked: Recipe) -> dict[str, Any]:
        set_up = self.set_up
        if set_up is None and "set_up" in results.record:
            set_up = results.path.parent / results.record["set_up"]
        asked: dict[str, Any] = {}
        if set_up is not None and set_up.exists():
            asked = {"zones": (), "px_per_cm": None} | _to_measure(set_up)
        asked |= {key: value for key, value in self.from_recipe.items() if key not in tracked.own_keys}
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
    """The keys of a recipe file that a report takes. A start in seconds only says what to track."""
    fields = {key: value for key, value in given_settings(recipe).items() if key in REPORT_KEYS}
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
