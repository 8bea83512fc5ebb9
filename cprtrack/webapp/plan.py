"""The plan says what a project labels: named points, or a kind of pose.

It has a file of its own, because DeepLabCut allows no keys but its own in config.yaml.
"""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from cprtrack._util.files import write_whole
from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.pose.bodies import BODIES, ELLIPSE, THREE_PART, Body
from cprtrack.pose.species import SPECIES
from cprtrack.webapp import handles
from cprtrack.webapp.label_folder import CONFIG_FILE, PLAN_FILE, LabelFolder
from cprtrack.webapp.project import Project

FORMAT_VERSION = 2
VERSION_1_KEY = "cprtrack"  # under which format version 1 has the plan in config.yaml
MAX_POINTS = 200
_BODY_TITLES = {ELLIPSE.name: "Ellipse", THREE_PART.name: "Three parts"}
# From 1 to 60 characters, with no control characters, and no white space at either end.
PointName = Annotated[str, Meta(pattern=r"^[^\s\x00-\x1f]([^\x00-\x1f]{0,58}[^\s\x00-\x1f])?\Z")]


class Plan(Struct, frozen=True):
    kind: Literal["keypoints", "ellipse", "three-part"]
    points: Annotated[tuple[PointName, ...], Meta(max_length=MAX_POINTS)] = ()
    axis: tuple[str, str] | None = None  # the points at the front and at the back of the body
    format_version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION

    @property
    def body(self) -> Body | None:
        """The body whose poses are labelled, or None if keypoints are."""
        return BODIES.get(self.kind)

    @property
    def names(self) -> tuple[str, ...]:
        """Of what the user places on each animal: its keypoints, or its pose's handles."""
        return self.points if self.body is None else handles.NAMES[self.kind]


def choices_of_kind() -> dict[str, str]:
    """The text that the page shows for each kind of plan. A kind of pose lists the species that have it."""
    choices = {"keypoints": "Named points"}
    for body_name, title in _BODY_TITLES.items():
        names = [species.name for species in SPECIES.values() if species.body_name == body_name]
        choices[body_name] = f"{title} ({', '.join(names)})"
    return choices


def read_plan(folder: LabelFolder) -> Plan | None:
    """None until the user has chosen what to label."""
    path = folder.inside(PLAN_FILE)
    if not path.exists():
        return _read_version_1_plan(folder)
    try:
        return msgspec.json.decode(read_text(path), type=Plan)
    except msgspec.MsgspecError as error:
        raise _damaged(path, error) from None


def _read_version_1_plan(folder: LabelFolder) -> Plan | None:
    try:
        return msgspec.convert(msgspec.to_builtins(folder.read_config().get(VERSION_1_KEY)), Plan | None)
    except (msgspec.MsgspecError, TypeError) as error:
        raise _damaged(folder.inside(CONFIG_FILE), error) from None


def write_plan(folder: LabelFolder, plan: Plan) -> None:
    current = msgspec.structs.replace(plan, format_version=FORMAT_VERSION)
    content = msgspec.json.format(msgspec.json.encode(current))
    write_whole(folder.inside(PLAN_FILE), content + b"\n")


def migrate(project: Project) -> None:
    """Move the plan of a version 1 project from config.yaml to its own file."""
    folder = LabelFolder(project, project.app_path())
    if VERSION_1_KEY not in folder.read_config():
        return
    with project.locked():
        # The new file is written first, so that a crash between the two steps cannot lose the plan.
        plan = read_plan(folder)
        if plan is not None:
            write_plan(folder, plan)
        config = folder.read_config()
        config.pop(VERSION_1_KEY, None)
        folder.write_config(config)


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path}: not a project of this cprtrack ({error}); mend it")
