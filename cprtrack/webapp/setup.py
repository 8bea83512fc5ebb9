"""The set-up screen's requests. Each change is one step, and is answered with the new overview."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from cprtrack._util.files import write_whole
from cprtrack.analysis.epochs import read_epochs
from cprtrack.analysis.plate_maps import read_plate_map
from cprtrack.errors import InputError
from cprtrack.pose.species import SPECIES
from cprtrack.study.sheet import Cell
from cprtrack.tracking.clicks import clicks_from_rows, load_clicks
from cprtrack.tracking.layout import ARENA_KEYS
from cprtrack.tracking.measuring import DRAWN_KEYS, ZONE_KEYS
from cprtrack.webapp import assays, models
from cprtrack.webapp.drawing import DRAWN_ON_FILE, SCALE_BARS_FILE, SCALE_KEY, Drawing, follow_from
from cprtrack.webapp.frames import VideoRequest
from cprtrack.webapp.project import Project
from cprtrack.webapp.shapes import LIST_KEYS, Coordinate, Drawn
from cprtrack.webapp.steps import one_step
from cprtrack.webapp.uploads import Upload

CLICKS_FOLDER = "clicks"
KEYS_THAT_TEACH = ("species", "animals", *ARENA_KEYS, "holes")  # with others, a model is learned anew
TABLE_READERS = {"epochs": read_epochs, "plate_map": read_plate_map}

# The recipe's keys that the page may set to a value.
SettingKey = Literal["species", "animals", "fps", "px_per_cm", "start_s", "duration_s", "bin_s", "point"]


class SettingsRequest(VideoRequest):
    values: dict[SettingKey, str | float | int | None]  # None removes a setting
    alone: bool = False  # whether the scale and the number of animals are this video's own


class Existing(Struct):
    """A shape as the page last saw it."""

    key: str
    index: int
    text: str


class ShapeRequest(VideoRequest):
    old: Existing | None = None  # None adds a shape
    new: Drawn | None = None  # None removes one
    alone: bool = False


class AssayRequest(VideoRequest):
    assay: str | None


class TemplateRequest(VideoRequest):
    shapes: list[Drawn]  # where the template was laid on the picture
    alone: bool = False


class SwitchRequest(VideoRequest):
    is_on: bool


class ClicksRequest(VideoRequest):
    clicks: list[tuple[Annotated[int, Meta(ge=0)], Coordinate, Coordinate]]  # frame, x and y


class TableRequest(VideoRequest):
    key: Literal["epochs", "plate_map"]
    table: Upload | None  # None removes it


def overview(project: Project, request: VideoRequest) -> dict[str, Any]:
    drawing = Drawing(project, request.video)
    recipe = drawing.recipe
    assay = assays.assay_of(recipe)
    clicks = load_clicks(Path(recipe.clicks)) if recipe.clicks and Path(recipe.clicks).exists() else ()
    return {
        "recipe": project.recipe,
        "shapes": drawing.described(),
        "px_per_cm": drawing.layout.px_per_cm,
        "animals": recipe.animals,
        "own_keys": [key for key in (*DRAWN_KEYS, "animals") if key in recipe.own_keys],
        "follows_camera": bool(project.recipe.drawn_on),
        "problem": drawing.problem,
        "clicks": [(click.frame, click.x, click.y) for click in clicks],
        "assay": assay,
        "missing_zones": [name for name in assays.zones_needed(assay) if name not in recipe.zone_names()],
        "templates": assays.templates(),
        "species": list(SPECIES),
        "points": model.point_names if (model := models.chosen_model(project)) else (),
    }


@contextmanager
def _changing(project: Project, request: VideoRequest, *files: Path) -> Iterator[dict[str, Any]]:
    """It gives the answer, which is filled in after the block. One that cannot be given undoes the change."""
    answer: dict[str, Any] = {}
    own_files = map(project.app_path, (SCALE_BARS_FILE, DRAWN_ON_FILE, models.LEARNED_FILE))
    with one_step(project, *own_files, *files) as step:
        before = project.recipe
        yield answer
        after = project.recipe
        if any(getattr(before, key) != getattr(after, key) for key in KEYS_THAT_TEACH):
            models.forget_learned(project)
        answer |= {"step": step.name, "overview": overview(project, request)}


def change_settings(project: Project, request: SettingsRequest) -> dict[str, Any]:
    values = dict[str, Any](request.values.items())
    with _changing(project, request) as answer:
        if SCALE_KEY in values:
            Drawing(project, request.video, request.alone).put_scale(_scale_in(values.pop(SCALE_KEY)))
        if "animals" in values and (request.alone or "animals" in project.sheet().row(request.video)):
            sheet = project.sheet()
            sheet.set(Cell(request.video, "animals"), str(values.pop("animals") or ""))
            sheet.save()
        project.change_recipe(values)
    return answer


def _scale_in(value: object) -> float | None:
    if value is not None and not (isinstance(value, int | float) and value > 0):
        raise InputError("the pixels per cm must be a number above 0")
    return value


def change_shape(project: Project, request: ShapeRequest) -> dict[str, Any]:
    with _changing(project, request) as answer:
        drawing = Drawing(project, request.video, request.alone)
        old, new = request.old, request.new
        described = drawing.described()
        keys = [shape.key for shape in (old, new) if shape is not None]
        items = {key: _present(described, key) for key in keys}
        if old is not None:
            seen = [(shape["drawn"].key, shape["index"], shape["text"]) for shape in described]
            if (old.key, old.index, old.text) not in seen:
                raise InputError("another tab has changed that shape. Look at it again first")
            items[old.key] = _with_neighbouring_rings(described, old, new)
            del items[old.key][old.index]
        if new is not None and new.key not in LIST_KEYS:
            items[new.key] = [new]
        elif new is not None:
            place = old.index if old and old.key == new.key else len(items[new.key])
            items[new.key].insert(place, new)
        drawing.put(items)
    return answer


def _with_neighbouring_rings(
    described: list[dict[str, Any]], old: Existing, new: Drawn | None
) -> list[Drawn | int]:
    """The shapes of the old one's key. A ring's edge takes along that of the next, so that no gap opens."""
    drawn = [shape["drawn"] for shape in described if shape["drawn"].key == old.key]
    items = _present(described, old.key)
    if new is None or not new.relative_kind == drawn[old.index].relative_kind == "ring":
        return items
    (old_inner, old_outer), (inner, outer) = drawn[old.index].percents, new.percents
    for index, ring in enumerate(drawn):
        if ring.relative_kind == "ring" and ring.percents[0] == old_outer:
            items[index] = structs.replace(ring, percents=(outer, ring.percents[1]))
        elif ring.relative_kind == "ring" and ring.percents[1] == old_inner:
            items[index] = structs.replace(ring, percents=(ring.percents[0], inner))
    return items


def _present(described: list[dict[str, Any]], key: str) -> list[Drawn | int]:
    return [shape["index"] for shape in described if shape["drawn"].key == key]


def choose_assay(project: Project, request: AssayRequest) -> dict[str, Any]:
    changes = assays.changes_for(request.assay, project.recipe)
    with _changing(project, request) as answer:
        project.change_recipe(changes)
    return answer


def lay_template(project: Project, request: TemplateRequest) -> dict[str, Any]:
    with _changing(project, request) as answer:
        _lay_template(Drawing(project, request.video, request.alone), request.shapes)
    return answer


def _lay_template(drawing: Drawing, template: list[Drawn]) -> None:
    """It takes the place of the arena, if it has one, and of the zones that have its names."""
    names = {shape.name for shape in template}
    has_arena = any(shape.key == "arena" for shape in template)
    items: dict[str, list[Drawn | int]] = {shape.key: [] for shape in template}
    present = drawing.described()
    for shape in present:
        drawn = shape["drawn"]
        if (drawn.key in ZONE_KEYS and drawn.name in names) or (drawn.key in ARENA_KEYS and has_arena):
            items[drawn.key] = []
    for shape in present:
        drawn = shape["drawn"]
        if drawn.key in items and drawn.key in ZONE_KEYS and drawn.name not in names:
            items[drawn.key].append(shape["index"])
    for drawn in template:
        items[drawn.key].append(drawn)
    drawing.put(items)


def set_alone(project: Project, request: SwitchRequest) -> dict[str, Any]:
    """Make all shapes and the scale this video's own, where they now lie; or give up those that are."""
    with _changing(project, request) as answer:
        if request.is_on:
            drawing = Drawing(project, request.video, alone=True)
            described = drawing.described()
            drawing.put({shape["drawn"].key: _present(described, shape["drawn"].key) for shape in described})
            drawing.put_scale(drawing.layout.px_per_cm)
        else:
            sheet = project.sheet()
            for key in (*DRAWN_KEYS, "drawn_on", "animals"):
                sheet.set(Cell(request.video, key), "")
            sheet.save()
    return answer


def set_following(project: Project, request: SwitchRequest) -> dict[str, Any]:
    """Whether the shared shapes follow the camera. When they begin to, it is from where they lie here."""
    with _changing(project, request) as answer:
        if request.is_on:
            follow_from(project, request.video)
        else:
            project.change_recipe({"drawn_on": None})
    return answer


def set_clicks(project: Project, request: ClicksRequest) -> dict[str, Any]:
    stem = project.video_path(request.video).stem
    path = project.app_path(CLICKS_FOLDER, f"{stem}~{project.mark_of(request.video)}.csv")
    with _changing(project, request, path) as answer:
        if models.was_learned_from(project, request.video):  # it may have taken something else for the animal
            models.forget_learned(project)
        sheet = project.sheet()
        if request.clicks:
            lines = [
                f"{click.frame},{click.x:.1f},{click.y:.1f}\n" for click in clicks_from_rows(request.clicks)
            ]
            write_whole(path, "".join(["frame,x,y\n", *lines]).encode())
        else:
            path.unlink(missing_ok=True)
        sheet.set(
            Cell(request.video, "clicks"), sheet.as_written(project.name_of(path)) if request.clicks else ""
        )
        sheet.save()
    return answer


def set_table(project: Project, request: TableRequest) -> dict[str, Any]:
    path = project.app_path(f"{request.key}.csv")
    with _changing(project, request, path) as answer:
        if request.table is not None:
            with request.table.as_file() as file:
                TABLE_READERS[request.key](file)  # raises if it is wrong
            write_whole(path, request.table.content)
        project.change_recipe({request.key: request.table and path.name})
    return answer
