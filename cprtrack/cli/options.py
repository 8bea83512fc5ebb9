"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from cprtrack.pose.species import DEFAULT_SPECIES, SPECIES

PATH = click.Path(path_type=Path)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    """One decorator that adds all of `options` to a command. Its help lists them in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def none_if_left_out(context: click.Context, option: click.Parameter, value: Any) -> Any:
    """Turn the () or False of an option that was left out into None, which does not override the recipe."""
    return value or None


overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace an existing result, once this run succeeds."
)


class _Start(click.ParamType):
    name = "S|auto"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float | str:
        return "auto" if str(value).lower() == "auto" else click.FLOAT.convert(value, param, ctx)


def _zone_option(flag: str, key: str, text: str) -> Decorator:
    return click.option(flag, key, multiple=True, metavar="NAME=SHAPE", callback=none_if_left_out, help=text)


start = click.option(
    "--start",
    "start_s",
    type=_Start(),
    metavar="S|auto",
    help="Begin this many seconds in, or when the animal is in and the hand is gone.",
)
arena = click.option(
    "--arena",
    multiple=True,
    metavar="SHAPE",
    callback=none_if_left_out,
    help="The floor: rectangle:LEFT,TOP,RIGHT,BOTTOM, circle:X,Y,RADIUS or polygon:X1,Y1,X2,Y2,... "
    "(pixels; may be repeated). Tracking keeps within it.",
)
zones = _zone_option(
    "--zone",
    "zones",
    "A zone, for the report and for live triggers. Also ring:50%,100%, or in % of the arena.",
)
px_per_cm = click.option("--px-per-cm", type=float, help="The scale, for measures in centimetres.")
study_options = together(
    _zone_option("--hidden-zone", "hidden_zones", "A zone in which the animal cannot be seen."),
    _zone_option("--object-zone", "object_zones", "An object, which the animal investigates with its nose."),
    click.option(
        "--drawn-on", type=PATH, metavar="VIDEO", help="Shapes and scale follow the camera from this video."
    ),
    click.option("--duration", "duration_s", type=float, help="A trial lasts this many seconds."),
    click.option("--until", "until_zone", metavar="ZONE", help="A trial ends on reaching this zone."),
    click.option(
        "--epochs", type=PATH, metavar="TABLE", help="Named times, in the columns epoch,start_s,end_s."
    ),
    click.option("--plate-map", type=PATH, metavar="TABLE", help="Each well's group, as a list or a grid."),
)
recipe_options = together(
    click.option("--model", type=PATH, help="A trained model. Without it, one is learned from the video."),
    click.option(
        "--animals",
        metavar="N|auto",
        help="How many there are in each arena; auto is not for live.  [default: 1]",
    ),
    click.option(
        "--species",
        type=click.Choice(list(SPECIES), case_sensitive=False),
        help=f"What to learn, without a model.  [default: {DEFAULT_SPECIES.name}]",
    ),
    click.option(
        "--clicks",
        type=PATH,
        metavar="CLICKS.csv",
        help="A place on each animal of a few frames, in the columns frame,x,y. Not for live.",
    ),
    click.option(
        "--empty-arena", type=PATH, metavar="PICTURE", help="The arena with no animal, at the video's size."
    ),
    arena,
    click.option(
        "--hole",
        "holes",
        multiple=True,
        metavar="SHAPE",
        callback=none_if_left_out,
        help="Leave out this part.",
    ),
    click.option(
        "--wells",
        metavar="PLATE",
        help="A plate: ROWSxCOLUMNS finds it. :X,Y,X,Y adds the centres of A1 and the last, as live needs.",
    ),
    click.option(
        "--region",
        "regions",
        multiple=True,
        metavar="NAME=SHAPE",
        callback=none_if_left_out,
        help="One of several arenas.",
    ),
    zones,
    px_per_cm,
    click.option("--seed", type=int, help="For learning without a model.  [default: 0]"),
    click.option("--pipeline", type=PATH, help="A TOML recipe of settings and stages. Options override it."),
    overwrite,
)
