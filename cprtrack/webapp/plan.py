"""What a project labels. It has a file of its own, since DeepLabCut allows no other keys in config.yaml."""

from typing import Annotated, Any, Literal

import msgspec
import yaml
from msgspec import Meta, Struct

from cprtrack._util.files import write_whole
from cprtrack._util.text import read_text
from cprtrack.errors import InputError
from cprtrack.webapp import handles
from cprtrack.webapp.project import Project

FORMAT_VERSION = 2
PLAN_FILE = "labelling.json"
CONFIG_FILE = "config.yaml"
VERSION_1_KEY = "cprtrack"  # in config.yaml
MOST_POINTS = 200
Name = Annotated[str, Meta(pattern=r"^[^\s\x00-\x1f]([^\x00-\x1f]{0,58}[^\s\x00-\x1f])?\Z")]


class Plan(Struct, frozen=True):
    kind: Literal["keypoints", "ellipse", "three-part"]
    points: Annotated[tuple[Name, ...], Meta(max_length=MOST_POINTS)] = ()
    axis: tuple[str, str] | None = None
    format_version: Annotated[int, Meta(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION

    @property
    def names(self) -> tuple[str, ...]:
        return self.points if self.kind == "keypoints" else handles.NAMES[self.kind]


def read_plan(project: Project) -> Plan | None:
    """None until the user has chosen."""
    path = project.own(PLAN_FILE)
    try:
        if path.exists():
            return msgspec.json.decode(read_text(path), type=Plan)
        path = project.own(CONFIG_FILE)
        return msgspec.convert(read_config(project).get(VERSION_1_KEY), Plan | None)
    except msgspec.MsgspecError as error:
        raise InputError(f"{path}: not a project of this cprtrack ({error}); mend it") from None


def write_plan(project: Project, plan: Plan) -> None:
    current = msgspec.structs.replace(plan, format_version=FORMAT_VERSION)
    write_whole(project.own(PLAN_FILE), msgspec.json.format(msgspec.json.encode(current)) + b"\n")


def read_config(project: Project) -> dict[str, Any]:
    path = project.own(CONFIG_FILE)
    try:
        return dict(yaml.safe_load(read_text(path))) if path.exists() else {}
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a project of this cprtrack ({error}); mend it") from None


def write_config(project: Project, fields: dict[str, Any]) -> None:
    write_whole(project.own(CONFIG_FILE), yaml.safe_dump(fields, sort_keys=False).encode())


def migrate(project: Project) -> None:
    """From version 1, which kept the plan in config.yaml. The new file comes first, so no stop loses it."""
    if VERSION_1_KEY not in read_config(project):
        return
    with project.locked():
        if plan := read_plan(project):
            write_plan(project, plan)
        fields = read_config(project)
        fields.pop(VERSION_1_KEY, None)
        write_config(project, fields)
