"""The set-up as one video has it. A change goes to the recipe, or to the video's row if it is its own."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from cprtrack._util.files import write_whole
from cprtrack.errors import InputError
from cprtrack.imaging.drawing import png
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.pose.algebra import as_complex, as_points
from cprtrack.study.sheet import Cell
from cprtrack.tracking.fitting import view_of
from cprtrack.tracking.layout import Layout, keys_that_follow, needs_camera_fit
from cprtrack.tracking.measuring import DRAWN_KEYS
from cprtrack.tracking.plates import well_share_in
from cprtrack.tracking.recipe import Recipe, make_recipe
from cprtrack.tracking.settings import read_settings
from cprtrack.webapp import shapes, sights
from cprtrack.webapp.project import Project
from cprtrack.webapp.shapes import LIST_KEYS, Drawn
from cprtrack.webapp.states import settings_of

SCALE_BARS_FILE = "scale_bars.json"
DRAWN_ON_FILE = "drawn_on.png"
SCALE_KEY = "px_per_cm"
SCALE_DIGITS = 5
SHARED = "shared"


class ScaleBar(Struct):
    """It is kept only to be shown again. The recipe or the sheet has the scale."""

    ends: list[tuple[float, float]]
    length_cm: float
    px_per_cm: float


class ScaleBars(Struct):
    format_version: int = 1
    bars: dict[str, ScaleBar] = {}  # by the fingerprint of the video whose own it is, or else `SHARED`


class Drawing:
    """With `alone`, every change is this video's own. Make a new one after each change."""

    def __init__(self, project: Project, video: str, alone: bool = False):
        project.video_path(video)  # raises if there is no such video
        self._project = project
        self._video = video
        self._alone = alone

    @cached_property
    def recipe(self) -> Recipe:
        """With the video's own settings in place of the shared ones."""
        return read_settings(**settings_of(self._project, self._video)).recipe

    @cached_property
    def _fit(self) -> sights.CameraFit:
        return sights.camera_fit(self._project, self._video, self.recipe)

    @property
    def problem(self) -> str:
        """Why the shared shapes cannot be placed in this video. They are then shown as they were drawn."""
        return self._fit.problem if needs_camera_fit(self.recipe) else ""

    @cached_property
    def layout(self) -> Layout:
        layout = sights.layout_after(self._fit.move, self._project, self._video, self.recipe)
        if not (self.recipe.wells and self.recipe.zone_names() and layout.floors):
            return layout
        return replace(layout, well_share=well_share_in(self._project.reader(self._video).source, layout))

    def described(self) -> list[dict[str, Any]]:
        found = list(shapes.shapes_in(self.layout))
        if bar := self._scale_bar():
            found.append({"drawn": bar, "text": str(self.recipe.px_per_cm), "index": 0, "outlines": []})
        return found

    def _scale_bar(self) -> Drawn | None:
        """None if the scale was typed."""
        bars = self._project.read_json(SCALE_BARS_FILE, ScaleBars).bars
        bar = bars.get(self._name_of_bar(SCALE_KEY in self.recipe.own_keys))
        if bar is None or bar.px_per_cm != self.recipe.px_per_cm:
            return None
        ends = self.layout.move_of(SCALE_KEY).apply(as_complex(np.array(bar.ends)))
        return Drawn("px_per_cm", "bar", points=as_points(ends).tolist(), length_cm=bar.length_cm)

    def _name_of_bar(self, is_own: bool) -> str:
        return self._project.fingerprint(self._video) if is_own else SHARED

    # Changes

    def put(self, shapes_by_key: dict[str, list[Drawn | int]]) -> None:
        """Give these keys new shapes. A number stands for the shape that has this place in the key now."""
        values: dict[str, Any] = {}
        for key, items in shapes_by_key.items():
            texts = [self._value_of(key, item) for item in items]
            values[key] = texts if key in LIST_KEYS else next(iter(texts), None)
        self._save(values)

    def put_scale(self, px_per_cm: float | None) -> None:
        """In this video's pixels."""
        self._save({SCALE_KEY: px_per_cm and _rounded(px_per_cm / self._move_for(SCALE_KEY).zoom)})

    def _value_of(self, key: str, item: Drawn | int) -> str | float:
        move = self._move_for(key)
        if isinstance(item, int):
            if key in LIST_KEYS and move == self.layout.move_of(key):
                return getattr(self.recipe, key)[item]
            item = next(
                one["drawn"] for one in self.described() if (one["drawn"].key, one["index"]) == (key, item)
            )
        assert isinstance(item, Drawn)
        return self._keep_bar(item, move) if key == SCALE_KEY else shapes.as_text(item, move)

    def _keep_bar(self, bar: Drawn, move: CameraMove) -> float:
        """Return its scale. Where pixels are not square, that counts their height."""
        if bar.length_cm is None:
            raise InputError("give the scale bar's length in cm")
        ends = bar.places(move)
        along = ends[1] - ends[0]
        length_px = math.hypot(along.real * self._project.reader(self._video).pixel_aspect, along.imag)
        kept = ScaleBar(as_points(ends).tolist(), bar.length_cm, _rounded(length_px / bar.length_cm))
        bars = self._project.read_json(SCALE_BARS_FILE, ScaleBars)
        bars.bars[self._name_of_bar(self._is_own(SCALE_KEY))] = kept
        self._project.write_json(SCALE_BARS_FILE, bars)
        return kept.px_per_cm

    def _is_own(self, key: str) -> bool:
        """Shared shapes cannot be changed from a video in which they have no known place."""
        return self._alone or key in self.recipe.own_keys or bool(self._fit.problem)

    def _move_for(self, key: str) -> CameraMove:
        """To this video, from the one in whose pixels the key is going to be written."""
        has_own_pixels = self._is_own(key) and "drawn_on" not in self.recipe.own_keys
        return NO_MOVE if has_own_pixels else self._fit.move

    def _save(self, values: dict[str, Any]) -> None:
        project = self._project
        shared = {key: value for key, value in values.items() if not self._is_own(key)}
        if shared:
            was_blank = not keys_that_follow(project.recipe)
            project.change_recipe(shared)
            self._follow_camera(was_blank)
        sheet = project.sheet()
        for key in values.keys() - shared.keys():
            if not values[key] and getattr(project.recipe, key):
                raise InputError("one video can adjust what all videos have, but cannot go without it")
            text = "; ".join(values[key]) if key in LIST_KEYS else str(values[key] or "")
            sheet.set(Cell(self._video, key), text)
        if len(shared) < len(values):
            sheet.save()
        for video, task in sheet.tasks().items():
            own = {key: value for key, value in task.settings.items() if key in DRAWN_KEYS}
            try:
                make_recipe(project.recipe_path if own else None, **own)
            except InputError as error:
                raise InputError(f"that does not go with the shapes of {video} alone: {error}") from None

    def _follow_camera(self, was_blank: bool) -> None:
        """The first shape makes its video the one that all others follow."""
        project = self._project
        if not keys_that_follow(project.recipe):
            project.change_recipe({"drawn_on": None})
        elif was_blank and not project.recipe.drawn_on:
            follow_from(project, self._video)


def follow_from(project: Project, video: str) -> None:
    """The shapes are tied to a picture of the video's rig, so that they do not need the video itself."""
    write_whole(project.app_path(DRAWN_ON_FILE), png(view_of(project.reader(video).source)))
    project.change_recipe({"drawn_on": DRAWN_ON_FILE})


def _rounded(scale: float) -> float:
    return float(f"{scale:.{SCALE_DIGITS}g}")
